use serde_json::{Value, json};
use skillmoor_core::{Digest, SkillName};

use crate::{ArtifactKind, SCHEMA};

/// An entry to publish.
#[derive(Debug, Clone)]
pub struct Listing {
    name: SkillName,
    kind: ArtifactKind,
    description: String,
    url: String,
    digest: Digest,
}

impl Listing {
    /// `url` may be relative to the index.
    pub fn new(
        name: SkillName,
        kind: ArtifactKind,
        description: impl Into<String>,
        url: impl Into<String>,
        digest: Digest,
    ) -> Self {
        Self { name, kind, description: description.into(), url: url.into(), digest }
    }
}

/// Writes an exact v0.2 index.
pub fn write(skills: &[Listing]) -> String {
    let entry = |Listing { name, kind, description, url, digest }: &Listing| json!({"name": name, "type": kind.as_str(), "description": description, "url": url, "digest": digest});
    format!(
        "{:#}\n",
        json!({"$schema": SCHEMA, "skills": skills.iter().map(entry).collect::<Value>()})
    )
}

/// Writes the bare-array dialect, which some site scanners demand.
pub fn write_array(skills: &[Listing]) -> String {
    let entry = |Listing { name, description, url, digest, .. }: &Listing| json!({"name": name, "type": "skill", "description": description, "url": url, "sha256": digest.hex()});
    format!("{:#}\n", skills.iter().map(entry).collect::<Value>())
}
