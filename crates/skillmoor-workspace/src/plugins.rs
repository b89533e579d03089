//! How much of a pinned plugin each agent gets.

use std::collections::BTreeSet;

use skillmoor_agents::Agent;
use skillmoor_core::{PLUGIN_MANIFEST, RelPath, SKILL_MD, Warning};
use skillmoor_install::{Plan, Status};
use skillmoor_lock::Manifest;
use skillmoor_skill::{Lack, Surroundings};
use skillmoor_source::StoredTree;

use crate::{Error, Workspace};

/// It loads every part of a plugin that lies in its skills folder.
const LOADS_WHOLE: &str = "claude-code";
/// They load only the skills of such a plugin, which then still find its scripts.
const LOAD_ITS_SKILLS: [&str; 2] = ["codex", "github-copilot"];
/// A plugin's parts, by their usual places.
const PARTS: [(&str, &str); 6] = [
    ("agents", "subagents"),
    ("commands", "commands"),
    ("hooks", "hooks"),
    (".mcp.json", "MCP servers"),
    ("mcp.json", "MCP servers"),
    ("scripts", "scripts"),
];

impl Workspace {
    /// The folders in which some of `agents` can find a plugin's skills only one by one.
    pub(crate) fn skills_only_folders(
        &self,
        agents: &[&'static Agent],
    ) -> Result<BTreeSet<RelPath>, Error> {
        let (whole, mut others): (Vec<_>, Vec<_>) =
            agents.iter().copied().partition(|it| it.id() == LOADS_WHOLE);
        others.retain(|agent| !LOAD_ITS_SKILLS.contains(&agent.id()));
        let mut folders = BTreeSet::from_iter(self.scope().fewest_folders(&others)?);
        for folder in self.scope().fewest_folders(&whole)? {
            folders.remove(&folder);
        }
        Ok(folders)
    }

    /// Adds to each plugin's outcome what `agents` don't get of it.
    pub(crate) fn say_what_agents_go_without(&self, agents: &[&'static Agent], plan: &mut Plan) {
        let lock = plan.proposed_lock();
        let with_root = plan.incoming().filter(|(.., files)| uses_its_root(files.tree()));
        let with_root = BTreeSet::from_iter(with_root.map(|(name, ..)| name.clone()));
        for outcome in
            plan.skills_mut().filter(|it| matches!(it.status, Status::Installed | Status::Updated))
        {
            let Some((name, pin)) =
                lock.find(&outcome.name).filter(|(_, pin)| pin.plugin.is_some())
            else {
                continue;
            };
            for agent in agents {
                let id = agent.id();
                let keeps_scripts =
                    LOAD_ITS_SKILLS.contains(&id) && pin.loose_skills().next().is_none();
                let mut parts = parts(pin.copy_files(), keeps_scripts);
                if with_root.contains(name) {
                    parts.push("${CLAUDE_PLUGIN_ROOT} paths");
                }
                let message = match parts {
                    _ if id == LOADS_WHOLE && self.settings.global => continue,
                    _ if id == LOADS_WHOLE => {
                        format!("{id} loads {name} once you have trusted this folder")
                    }
                    parts if parts.is_empty() => continue,
                    parts => format!(
                        "{id} gets the skills of {name}, and goes without its {}",
                        parts.join(", ")
                    ),
                };
                outcome.warnings.push(Warning::new("plugin-partial", message));
            }
        }
    }
}

fn parts(files: &Manifest, keeps_scripts: bool) -> Vec<&'static str> {
    let present = PARTS.iter().filter(|(path, _)| files.contains(path));
    let mut parts: Vec<_> = present.map(|(_, part)| *part).collect();
    parts.retain(|part| !(keeps_scripts && *part == "scripts"));
    parts.dedup();
    parts
}

/// Whether a skill of this plugin has a path that only Claude Code expands.
fn uses_its_root(plugin: &StoredTree) -> bool {
    if !plugin.manifest().contains(PLUGIN_MANIFEST) {
        return false;
    }
    let files = plugin.skills_of_plugin().into_values().map(|it| format!("{it}/{SKILL_MD}"));
    let files = Vec::from_iter(files);
    let read = |path: &str| plugin.read(path).ok();
    !Lack::find(files.iter().map(String::as_str), read, Surroundings::UNKNOWN).is_empty()
}
