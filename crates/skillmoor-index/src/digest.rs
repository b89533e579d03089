//! Accepts whatever is plainly a SHA-256.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde_json::Value;
use skillmoor_core::Digest;

use crate::EntryError;

/// The digest of an entry or of one of its files. Only an absent key means "none".
pub(crate) fn read(holder: &Value) -> Result<Option<Digest>, EntryError> {
    let mut found = None;
    for value in ["digest", "sha256", "integrity"].iter().filter_map(|key| holder.get(key)) {
        if value.is_null() {
            continue;
        }
        let digest = from_value(value).ok_or_else(|| {
            let shown: String = value.to_string().chars().take(100).collect();
            EntryError::BrokenDigest(format!("{shown} is not a SHA-256"))
        })?;
        if digest.is_placeholder() {
            return Err(EntryError::PlaceholderDigest);
        }
        if found.replace(digest).is_some_and(|other| other != digest) {
            return Err(EntryError::BrokenDigest("it gives two that disagree".to_owned()));
        }
    }
    Ok(found)
}

fn from_value(value: &Value) -> Option<Digest> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| value[key].as_str());
    if let Some(text) = value.as_str().or_else(|| first_of(&["sha256", "sha-256"])) {
        return from_text(text);
    }
    let algorithm = first_of(&["algorithm", "alg", "algo", "type"])?;
    from_text(&format!("{algorithm}:{}", first_of(&["value", "hash", "hex", "digest"])?))
}

fn from_text(text: &str) -> Option<Digest> {
    let text = text.trim();
    let labelled = ["sha256", "sha-256"].iter().find_map(|label| {
        let (head, rest) = text.split_at_checked(label.len())?;
        rest.strip_prefix([':', '-', '=']).filter(|_| head.eq_ignore_ascii_case(label))
    });
    let digits = labelled.unwrap_or(text).trim_matches([':', ' ']);
    format!("sha256:{digits}").parse().ok().or_else(|| {
        let standard = digits.trim_end_matches('=').replace('-', "+").replace('_', "/");
        let bytes: [u8; 32] = BASE64_STANDARD_NO_PAD.decode(standard).ok()?.try_into().ok()?;
        Some(bytes.into())
    })
}
