//! `gh skill` keeps no lock. It writes where a copy came from into the copy's own frontmatter.

use skillmoor_core::{Limits, SKILL_MD};
use skillmoor_lock::Lockfile;
use skillmoor_skill::Document;

use super::{
    record::{Origin, Record},
    unpinned_skills,
};
use crate::Project;

/// One for each copy that has no pin, and such frontmatter.
pub(super) fn records(project: &Project, lock: &Lockfile) -> Vec<Record> {
    let mut records = Vec::new();
    for skill in unpinned_skills(project, lock) {
        if !lock.skills.contains_key(skill.name.as_str())
            && let Ok(bytes) =
                skillmoor_os::read(&skill.path.join(SKILL_MD), Limits::LOCAL_SKILL_SIZE)
        {
            records.extend(parse(&skill.name, &String::from_utf8_lossy(&bytes)));
        }
    }
    records
}

pub(super) fn parse(name: &str, skill_md: &str) -> Option<Record> {
    let document = Document::parse(skill_md);
    let metadata = &document.field("metadata")?.node;
    let field = |key| metadata.get(key)?.as_text();
    let Some(repository) = field("github-repo") else {
        return Some(Record::new(name, Origin::Folder(field("local-path")?.to_owned())));
    };
    let reference = field("github-ref").map(|full| {
        full.strip_prefix("refs/heads/").or(full.strip_prefix("refs/tags/")).unwrap_or(full)
    });
    Some(Record {
        path: field("github-path").map(str::to_owned),
        tree_id: field("github-tree-sha").map(str::to_owned),
        ..Record::new(name, Origin::git(repository, reference))
    })
}
