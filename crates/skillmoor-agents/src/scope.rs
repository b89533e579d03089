use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::RelPath;

use crate::{Agent, AgentError};

/// The environment variables that change what a measured agent lists.
const VARIABLES: [&str; 13] = [
    "ANTHROPIC_MODEL",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "SLASH_COMMAND_TOOL_CHAR_BUDGET",
    "XDG_CONFIG_HOME",
];

/// A user's home folder, and where their environment has moved agents' folders.
#[derive(Debug, Clone)]
pub struct Home {
    path: Utf8PathBuf,
    folders: BTreeMap<RelPath, Utf8PathBuf>,
    variables: BTreeMap<&'static str, String>,
}

impl Home {
    /// `variable` gives an environment variable's value, such as that of `CLAUDE_CONFIG_DIR`.
    pub fn new(path: impl Into<Utf8PathBuf>, variable: impl Fn(&str) -> Option<String>) -> Self {
        let path = path.into();
        let all = Agent::all().iter().flat_map(Agent::user_folders);
        let mut folders: BTreeMap<_, _> =
            all.map(|folder| (folder.clone(), path.join(folder.as_str()))).collect();
        folders.extend(Agent::all().iter().filter_map(|agent| {
            let ((name, moved), own) = (agent.variable?, agent.user_folders.first()?);
            let value = variable(name).filter(|value| !value.trim().is_empty())?;
            Some((
                own.clone(),
                Utf8Path::new(value.trim())
                    .join(Utf8Path::new(own.as_str()).strip_prefix(moved).ok()?),
            ))
        }));
        let set = |name| Some((name, variable(name).filter(|value| !value.trim().is_empty())?));
        Self { path, folders, variables: VARIABLES.into_iter().filter_map(set).collect() }
    }

    /// The variables that are set, of those that change what an agent lists. None is a secret.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.variables.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The home folder.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// Where each of the user's skills folders is, by its usual place in the home folder.
    pub fn folders(&self) -> &BTreeMap<RelPath, Utf8PathBuf> {
        &self.folders
    }

    fn is_moved(&self, folder: &RelPath) -> bool {
        self.folders.get(folder).is_some_and(|path| *path != self.path.join(folder.as_str()))
    }
}

/// Whose skills are meant.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Scope<'a> {
    /// One project's.
    Project,
    /// One user's, for all of their projects.
    User(&'a Home),
}

impl Scope<'_> {
    /// Every folder that some agent reads.
    pub fn known_folders(self) -> BTreeSet<RelPath> {
        Agent::all().iter().flat_map(|agent| self.read_by(agent)).cloned().collect()
    }

    /// As few folders as give each of `agents` one to read. Of equals, an agent's own wins.
    pub fn fewest_folders(self, agents: &[&Agent]) -> Result<BTreeSet<RelPath>, AgentError> {
        if let Some(agent) = agents.iter().find(|agent| self.read_by(agent).is_empty()) {
            return Err(AgentError::NoUserFolder(agent.id()));
        }
        let mut unserved: Vec<_> = agents.iter().map(|agent| self.read_by(agent)).collect();
        let mut chosen = BTreeSet::new();
        // The agent with the least choice goes first, and takes what serves the most others.
        while let Some(choices) = unserved.iter().min_by_key(|choices| choices.len()) {
            let served =
                |folder: &&RelPath| unserved.iter().filter(|other| other.contains(folder)).count();
            let best = choices.iter().copied().rev().max_by_key(served);
            unserved.retain(|other| best.is_some_and(|best| !other.contains(&best)));
            chosen.extend(best.cloned());
        }
        Ok(chosen)
    }

    fn read_by(self, agent: &Agent) -> Vec<&RelPath> {
        match self {
            Self::Project => agent.project_folders.iter().collect(),
            // One agent doesn't follow the variable that moves another's folder.
            Self::User(home) => {
                let folders = agent.user_folders.iter().enumerate();
                folders
                    .filter(|(at, folder)| *at == 0 || !home.is_moved(folder))
                    .map(|(_, folder)| folder)
                    .collect()
            }
        }
    }
}
