//! The agents that a project's own skills folders stand for, where nothing names any.

use std::collections::BTreeSet;

use skillmoor_agents::Agent;
use skillmoor_core::{FaultClass, Limits, RelPath};
use skillmoor_edit::{SettingsFile, Syntax};

use crate::{Error, Workspace};

const CONFIG: &str = "skillmoor.toml";
/// Of the many agents that share `.agents/skills`, the one that stands for it if none is installed.
const FIRST_TO_SHARE: &str = "codex";

/// The agents' skills folders that the project has. There are none if `skillmoor.toml` names agents.
pub(super) fn existing_folders(workspace: &Workspace) -> BTreeSet<RelPath> {
    let (root, mut folders) = (workspace.project.root(), BTreeSet::new());
    if workspace.settings.global || !workspace.config.agents.is_empty() {
        return folders;
    }
    for folder in BTreeSet::from_iter(Agent::all().iter().flat_map(Agent::project_folders)) {
        // A folder with no dot, such as `skills`, is more likely the project's own.
        let path = root.join(folder.as_str());
        if folder.as_str().starts_with('.')
            && path.is_dir()
            && skillmoor_os::resolve_inside(root, &path).is_ok_and(|real| real == path)
        {
            folders.insert(folder.clone());
        }
    }
    folders
}

impl Workspace {
    /// The agents that an install with no `-a` serves, if those are more than the default one and
    /// `skillmoor.toml` doesn't name them.
    pub fn unsaved_agents(&self) -> Result<Vec<&'static str>, Error> {
        let mut agents = self.agents(&[])?;
        for folder in existing_folders(self) {
            let rank = |agent: &Agent| agent.project_folders().iter().position(|it| *it == folder);
            let best = Agent::all().iter().filter_map(rank).min();
            let owns = |agent: &Agent| rank(agent) == best;
            let served = self.scope().fewest_folders(&agents)?;
            let likeliest = Agent::all().iter().filter(|agent| owns(agent)).max_by_key(|agent| {
                // With one that is served already, this folder would get no more skills.
                (
                    !served.iter().any(|it| agent.project_folders().contains(it)),
                    self.is_on_this_machine(agent),
                    agent.id() == FIRST_TO_SHARE,
                    agent.measured_version().is_some(),
                )
            });
            if !agents.iter().any(|agent| owns(agent)) {
                agents.extend(likeliest);
            }
        }
        let is_news = agents.len() > 1 && self.config.agents.is_empty();
        Ok(agents.iter().filter(|_| is_news).map(|agent| agent.id()).collect())
    }

    /// Writes `agents` to the project's `skillmoor.toml`, and keeps the rest of that file.
    pub fn save_agents(&self, ids: &[&str]) -> Result<(), Error> {
        let path = self.project.resolve_file(CONFIG)?;
        let bytes =
            skillmoor_os::read_if_present(&path, Limits::DOCUMENT_SIZE)?.unwrap_or_default();
        let invalid = |problem: String| {
            let message = format!("{CONFIG} can't be edited: {problem}");
            Error::new(
                FaultClass::Refused,
                "config-invalid",
                message,
                "add `agents = […]` to it by hand",
            )
        };
        let text = str::from_utf8(&bytes).map_err(|_| invalid("it isn't UTF-8".to_owned()))?;
        let mut file =
            SettingsFile::parse(text, Syntax::Toml).map_err(|error| invalid(error.to_string()))?;
        file.set(&["agents"], &ids.into()).map_err(|error| invalid(error.to_string()))?;
        skillmoor_os::replace_file(&path, file.text().as_bytes()).map_err(Error::io)
    }
}
