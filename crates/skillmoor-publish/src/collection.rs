use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{Limits, SKILL_MD, Tree};
use skillmoor_lint::{Linter, Report, Subject};
use skillmoor_os::EntryKind;

use crate::PublishError;

/// They have done their work once the skill is read.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// One skill to publish.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Skill {
    /// Its folder.
    pub folder: Utf8PathBuf,
    /// The files that are shipped.
    pub tree: Tree,
    /// What the linter found.
    pub report: Report,
}

/// The skills of one folder, read and linted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Collection {
    /// Sorted by folder.
    pub skills: Vec<Skill>,
}

impl Collection {
    /// Reads `folder` if it is a skill, and otherwise every skill below it. It leaves out `.git`
    /// and what ignore files inside `folder` name, and follows no link out of a skill.
    pub fn read(folder: &Utf8Path, linter: &Linter) -> Result<Self, PublishError> {
        if !folder.is_dir() {
            return Err(PublishError::NoSkills(folder.to_owned()));
        }
        let mut entries = skillmoor_os::walk_unignored(folder)?;
        // A web root may lie in the folder, with copies of the very same skills.
        entries.retain(|entry| !entry.path.contains(".well-known/agent-skills/"));
        let is_searched = |prefix: &&str| {
            !prefix.split('/').any(|name| name == ".well-known" || name == "node_modules")
        };
        let prefixes = entries.iter().filter_map(|entry| {
            let (prefix, name) = entry.path.split_at(entry.path.rfind('/').map_or(0, |at| at + 1));
            name.eq_ignore_ascii_case(SKILL_MD).then_some(prefix)
        });
        let mut groups: BTreeMap<_, _> =
            prefixes.filter(is_searched).map(|prefix| (prefix.to_owned(), Vec::new())).collect();
        for mut entry in entries {
            // The outermost skill takes the file, so a SKILL.md inside a skill is only a file of it.
            let ends = [0].into_iter().chain(entry.path.match_indices('/').map(|(at, _)| at + 1));
            let Some(end) = ends.into_iter().find(|end| groups.contains_key(&entry.path[..*end]))
            else {
                let path = folder.join(&entry.path);
                if entry.kind == EntryKind::Link
                    && path.join(SKILL_MD).exists()
                    && !is_inside(&path, folder)
                {
                    return Err(PublishError::LinkedSkill(path));
                }
                continue;
            };
            let prefix: String = entry.path.drain(..end).collect();
            if !IGNORE_FILES.contains(&entry.path.rsplit('/').next().unwrap_or_default()) {
                groups.entry(prefix).or_default().push(entry);
            }
        }
        groups.retain(|_, entries| !entries.is_empty());
        if groups.is_empty() {
            return Err(PublishError::NoSkills(folder.to_owned()));
        }
        let read = |(prefix, entries): (String, _)| {
            let folder: Utf8PathBuf = folder.join(prefix).components().collect();
            let tree = skillmoor_os::read_entries(&folder, entries, Limits::default())
                .map_err(|error| PublishError::Files(folder.clone(), error))?;
            let name = skillmoor_os::canonical(&folder)?;
            let report =
                linter.check(&Subject::tree(&tree).in_folder(name.file_name().unwrap_or_default()));
            Ok(Skill { folder, tree, report })
        };
        Ok(Self { skills: groups.into_iter().map(read).collect::<Result<_, PublishError>>()? })
    }
}

fn is_inside(path: &Utf8Path, folder: &Utf8Path) -> bool {
    let [path, folder] = [path, folder].map(|path| skillmoor_os::canonical(path).ok());
    path.zip(folder).is_some_and(|(path, folder)| path.starts_with(folder))
}
