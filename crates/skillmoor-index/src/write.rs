use std::collections::{BTreeMap, HashSet};

use miette::Diagnostic;
use serde_json::{Map, Value, json};
use skillmoor_core::{Digest, Fault, Limits, SkillName};
use thiserror::Error;
use url::Url;

use crate::{ArtifactKind, Content, Entry, EntryError, Index, IndexError, SCHEMA, entry};

/// An entry to publish.
#[derive(Debug, Clone)]
pub struct Listing {
    name: SkillName,
    kind: ArtifactKind,
    description: String,
    url: String,
    digest: Digest,
    extra: BTreeMap<String, Value>,
}

/// Why an index wasn't written: a client would refuse it, or one of its entries.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum WriteError {
    /// The entry of this name can't be used.
    #[error("{0}: {1}")]
    #[diagnostic(code("entry-invalid"), help("correct that entry, or leave it out"))]
    Entry(String, EntryError),
    /// The whole is past a limit.
    #[error(transparent)]
    #[diagnostic(code("too-large"), help("split the skills between several indexes"))]
    Index(#[from] IndexError),
}

impl Fault for WriteError {}

impl Listing {
    /// `url` may be relative to the index.
    pub fn new(
        name: SkillName,
        kind: ArtifactKind,
        description: impl Into<String>,
        url: impl Into<String>,
        digest: Digest,
    ) -> Self {
        let (description, url) = (description.into(), url.into());
        Self { name, kind, description, url, digest, extra: BTreeMap::new() }
    }

    /// Adds a field that the draft doesn't define, such as `version`.
    pub fn with_field(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra.insert(key.into(), value.into());
        self
    }

    fn to_json(&self) -> Value {
        let Self { name, kind, description, url, digest, extra } = self;
        let entry = json!({"name": name, "type": kind.as_str(), "description": description, "url": url, "digest": digest});
        with_extra(entry, extra)
    }

    /// Reads the entry back, so that writing and reading can't have different rules.
    fn check(&self, names: &mut HashSet<SkillName>) -> Result<(), WriteError> {
        let base = Url::parse("https://index.example/").expect("a valid address");
        let refuse = |error| WriteError::Entry(self.name.to_string(), error);
        entry::read(&self.to_json(), &base).content.map_err(refuse)?;
        if self.url.trim().is_empty() {
            return Err(refuse(EntryError::Malformed("has no `url`")));
        }
        if names.insert(self.name.clone()) { Ok(()) } else { Err(refuse(EntryError::Duplicate)) }
    }
}

impl Entry {
    /// This entry in v0.2, with its address and its other fields as they were written.
    fn to_listing(&self) -> Result<Listing, EntryError> {
        let (Content::Artifact(artifact), Some(url)) = (self.content.clone()?, &self.written_url)
        else {
            return Err(EntryError::Malformed("lists files, which v0.2 can't hold"));
        };
        Ok(Listing {
            name: self.name.parse()?,
            kind: artifact.kind,
            description: self.description.clone().unwrap_or_default(),
            url: url.0.clone(),
            digest: artifact.digest.ok_or(EntryError::Malformed("has no `digest`"))?,
            extra: self.extra.clone(),
        })
    }
}

impl Index {
    /// Writes this index again as exact v0.2, with every field that it had. Each of `changes` takes
    /// the place of the entry with its name, or is added.
    pub fn rewrite(&self, changes: &[Listing]) -> Result<String, WriteError> {
        let mut unused = BTreeMap::from_iter(changes.iter().map(|it| (it.name.as_str(), it)));
        let mut skills = Vec::new();
        for entry in &self.entries {
            skills.push(match unused.remove(entry.name.as_str()) {
                Some(change) => change.clone(),
                None => {
                    entry.to_listing().map_err(|it| WriteError::Entry(entry.name.clone(), it))?
                }
            });
        }
        skills.extend(unused.into_values().cloned());
        checked(&skills, &self.extra)
    }
}

/// Writes an exact v0.2 index, unless [`Index::parse`] would refuse it or one of its entries.
pub fn try_write(skills: &[Listing]) -> Result<String, WriteError> {
    checked(skills, &BTreeMap::new())
}

/// As [`try_write`], but leaves out each entry that a client would refuse. Of two with one name,
/// the first is kept.
pub fn write(skills: &[Listing]) -> String {
    let mut names = HashSet::new();
    let usable = skills.iter().filter(|skill| skill.check(&mut names).is_ok());
    document(usable, &BTreeMap::new())
}

/// Writes the bare-array dialect, which some site scanners demand.
pub fn write_array(skills: &[Listing]) -> String {
    let entry = |Listing { name, description, url, digest, .. }: &Listing| json!({"name": name, "type": "skill", "description": description, "url": url, "sha256": digest.hex()});
    format!("{:#}\n", skills.iter().map(entry).collect::<Value>())
}

fn checked(skills: &[Listing], extra: &BTreeMap<String, Value>) -> Result<String, WriteError> {
    let mut names = HashSet::new();
    skills.iter().try_for_each(|skill| skill.check(&mut names))?;
    let text = document(skills.iter(), extra);
    // An entry takes over 100 bytes, so this limit comes before the one on their number.
    if text.len() as u64 > Limits::DOCUMENT_SIZE.0 {
        return Err(IndexError::TooLarge.into());
    }
    Ok(text)
}

fn document<'a>(
    skills: impl Iterator<Item = &'a Listing>,
    extra: &BTreeMap<String, Value>,
) -> String {
    let index =
        json!({"$schema": SCHEMA, "skills": skills.map(Listing::to_json).collect::<Value>()});
    format!("{:#}\n", with_extra(index, extra))
}

/// No extra field takes the place of one of the draft's.
fn with_extra(object: Value, extra: &BTreeMap<String, Value>) -> Value {
    let mut fields = if let Value::Object(fields) = object { fields } else { Map::new() };
    for (key, value) in extra {
        fields.entry(key).or_insert_with(|| value.clone());
    }
    fields.into()
}
