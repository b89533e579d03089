//! Entries that list their files. Wherever the list puts SKILL.md is the skill's folder, and
//! every other file must be inside it.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use skillmoor_core::{Digest, Limits, RelPath, SKILL_MD, SkillName, TreeError};
use url::Url;

use crate::{EntryError, RemoteFile, digest};

pub(crate) fn read(
    entry: &Value,
    name: &SkillName,
    entry_digest: Option<Digest>,
    base: &Url,
) -> Result<Vec<RemoteFile>, EntryError> {
    let listed = listed(entry)?;
    let (skill_md, _) = listed
        .iter()
        .filter(|(written, _)| location(written).rsplit('/').next() == Some(SKILL_MD))
        .min_by_key(|(written, _)| written.matches('/').count())
        .ok_or(TreeError::NoSkillMd(None))?;
    let prefix = location(skill_md).strip_suffix(SKILL_MD).unwrap_or_default();
    let folder = match (prefix, entry["path"].as_str()) {
        ("", Some(path)) if entry["files"].is_array() => folder_of(path),
        ("", _) if entry["files"].is_array() => format!("{name}/"),
        _ => prefix.to_owned(),
    };
    let own_folder = prefix.is_empty() || is_absolute(prefix) || entry["path"].is_string();
    if !own_folder && prefix.trim_end_matches('/').rsplit('/').next() != Some(name.as_str()) {
        return Err(EntryError::ForeignFile(skill_md.clone()));
    }
    if !is_absolute(&folder) && folder.split('/').any(|segment| segment == "..") {
        return Err(EntryError::ForeignFile(folder));
    }
    let not_a_url = |_| EntryError::Malformed("lists a file that isn't a URL");
    let folder = base.join(&folder).map_err(not_a_url)?;

    let mut files = Vec::new();
    for (written, digest) in &listed {
        let foreign = || EntryError::ForeignFile(written.chars().take(200).collect());
        let (path, url) = if is_absolute(written) {
            let url = base.join(written).map_err(not_a_url)?;
            let inside = url
                .path()
                .strip_prefix(folder.path())
                .filter(|_| url.authority() == folder.authority());
            let path = percent_decode_str(inside.ok_or_else(foreign)?).decode_utf8_lossy();
            (path.parse::<RelPath>().map_err(TreeError::from)?, url.clone())
        } else {
            let inside = written.strip_prefix(prefix).ok_or_else(foreign)?;
            let path: RelPath = inside.parse().map_err(TreeError::from)?;
            let mut url = folder.clone();
            url.path_segments_mut()
                .map_err(|()| foreign())?
                .pop_if_empty()
                .extend(inside.split('/'));
            (path, url)
        };
        files.push(RemoteFile { path, url, digest: *digest });
    }
    RelPath::check_distinct(files.iter().map(|file| &file.path))?;
    attach(entry_digest, &mut files);
    Ok(files)
}

/// Each file as written, with its own digest if it has one.
fn listed(entry: &Value) -> Result<Vec<(String, Option<Digest>)>, EntryError> {
    let Some(files) = entry["files"].as_array() else {
        let path =
            entry["path"].as_str().ok_or(EntryError::Malformed("has no `url` and no `files`"))?;
        return Ok(vec![(format!("{}{SKILL_MD}", folder_of(path)), None)]);
    };
    if files.len() > Limits::default().files {
        return Err(TreeError::TooManyFiles(Limits::default().files).into());
    }
    let read = |file: &Value| {
        let written = file.as_str().or(file["path"].as_str());
        let written = written.ok_or(EntryError::Malformed("lists a file with no path"))?;
        Ok((written.trim_start_matches("./").to_owned(), digest::read(file)?))
    };
    files.iter().map(read).collect()
}

/// Unless SKILL.md has a digest of its own, the entry's can only be meant for it.
fn attach(entry_digest: Option<Digest>, files: &mut [RemoteFile]) {
    for file in files.iter_mut().filter(|file| file.path.as_str() == SKILL_MD) {
        file.digest = file.digest.or(entry_digest);
    }
}

/// The folder that a `path` field names, with its closing slash.
fn folder_of(path: &str) -> String {
    match path.trim_start_matches("./").trim_end_matches(SKILL_MD).trim_end_matches('/') {
        "" => String::new(),
        folder => format!("{folder}/"),
    }
}

fn location(written: &str) -> &str {
    if is_absolute(written) { written.split(['?', '#']).next().unwrap_or(written) } else { written }
}

fn is_absolute(written: &str) -> bool {
    written.starts_with('/') || written.contains("://")
}
