//! Where a pinned plugin goes, and what a skill lacks without its plugin.

use std::{borrow::Cow, collections::BTreeSet};

use skillmoor_core::{Hint, RelPath, SKILL_MD, SkillName, Warning, list_at_most};
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_skill::{Lack, Surroundings};
use skillmoor_source::Sources;

use crate::{
    InstallError, Options, Outcome,
    pinned::Pinned,
    plan::{Desired, Request},
};

const MAX_SHOWN: usize = 5;

/// Gives the agents that load no plugin its skills, if the user's agents get a copy now: `named`
/// has their folders, or `pin` is new.
pub(crate) fn place(options: &Options, pin: &mut Pin, is_new: bool, named: &BTreeSet<RelPath>) {
    let is_for_agents =
        (is_new && named.is_empty()) || !named.is_disjoint(&options.default_folders);
    // With a SKILL.md at its top, it is a skill to every agent.
    if is_for_agents
        && pin.copy_files().get(SKILL_MD).is_none()
        && let Some(plugin) = &mut pin.plugin
    {
        pin.folders.extend(options.skills_only.iter().cloned());
        plugin.skills_only.extend(options.skills_only.iter().cloned());
    }
}

/// Refuses a pin if one of its copies would have the folder of another pin's.
pub(crate) fn refuse_taken_names(desired: Desired, lock: &Lockfile) -> Request {
    for skill in desired.pin.iter().flat_map(Pin::loose_skills).chain([&desired.name]) {
        if let Some((owner, pin)) =
            lock.owner_of(skill).filter(|(owner, _)| **owner != desired.name)
        {
            let rival = match pin.plugin {
                Some(_) => format!("the plugin {owner}"),
                None => pin.source.to_string(),
            };
            let error = InstallError::SkillNameTaken { skill: skill.clone(), rival };
            let hint = Hint::new("to make room, run ").command(["remove", owner.as_str()]);
            return Err(
                Outcome { hint: Some(hint), ..Outcome::stopped(&desired.name, error) }.into()
            );
        }
    }
    Ok(desired)
}

/// Says what a pinned skill uses and doesn't have. `read` gives the files of its copy, and
/// `exists` says whether a path from that copy leads to a file.
pub fn what_it_lacks<'a>(
    sources: &Sources,
    (name, pin): Pinned,
    read: impl Fn(&str) -> Option<Cow<'a, [u8]>>,
    exists: impl Fn(&str) -> bool,
) -> Option<Warning> {
    if pin.plugin.is_some() {
        return None;
    }
    let [subagents, servers] = [&pin.lacks.subagents, &pin.lacks.servers]
        .map(|names| Vec::from_iter(names.iter().cloned()));
    let has_file = |path: &str| pin.lacks.files.contains(path) && !exists(path);
    let around = Surroundings { subagents: &subagents, servers: &servers, has_file: &has_file };
    let lacks = Lack::find(pin.copy_files().files().map(|(path, _)| path.as_str()), read, around);
    if lacks.is_empty() {
        return None;
    }
    let describe = |lack: &Lack| match &*lack.used_in {
        SKILL_MD => lack.to_string(),
        file => format!("{lack}, which {file} uses"),
    };
    let lacks = list_at_most(Vec::from_iter(lacks.iter().map(describe)), MAX_SHOWN);
    let message = format!("{name} can't work alone: it lacks {lacks}");
    Some(Warning::new("lacks", message).with_hint(cure(sources, name, pin)))
}

fn cure(sources: &Sources, name: &SkillName, pin: &Pin) -> Hint {
    let Some(plugin) = &pin.lacks.plugin else {
        return Hint::new("put what it lacks in its copy, correct the path to it, and run ")
            .command(["patch", name.as_str()]);
    };
    let source = sources.source_of_plugin_around(&pin.source);
    Hint::default()
        .command(["add", &source, "--plugin", plugin.as_str()])
        .text(" installs its whole plugin, after ")
        .command(["remove", name.as_str()])
}
