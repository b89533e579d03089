use std::sync::LazyLock;

use miette::Diagnostic;
use skillmoor_core::{Fault, FaultClass, RelPath};
use thiserror::Error;

static ALL: LazyLock<Vec<Agent>> = LazyLock::new(|| {
    let rows = include_str!("../data/folders.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| Agent::from_row(row).expect("the table is tested")).collect()
});

/// The names of two agents' commands.
const ALIASES: [(&str, &str); 2] = [("claude", "claude-code"), ("gemini", "gemini-cli")];

/// A coding agent, and the folders that it reads skills from.
#[derive(Debug, PartialEq, Eq)]
pub struct Agent {
    id: &'static str,
    pub(crate) project_folders: Vec<RelPath>,
    pub(crate) user_folders: Vec<RelPath>,
    /// An environment variable, and the folder of the home that it moves.
    pub(crate) variable: Option<(&'static str, &'static str)>,
}

/// Why an agent can't be served.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum AgentError {
    /// No agent has this id. Holds it, and the nearest.
    #[error("there is no agent {0:?}")]
    #[diagnostic(
        code("unknown-agent"),
        help("the nearest is `{1}`; docs/agents.md lists them all")
    )]
    Unknown(String, &'static str),
    /// The agent reads no folder of the user's.
    #[error("{0} has no skills folder in the home folder")]
    #[diagnostic(code("no-user-folder"), help("install it in a project, without --global"))]
    NoUserFolder(&'static str),
}

impl Fault for AgentError {
    fn class(&self) -> FaultClass {
        FaultClass::Usage
    }
}

impl Agent {
    /// Every known agent, sorted by id.
    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// The agent with this id, in any letter case.
    pub fn named(id: &str) -> Result<&'static Self, AgentError> {
        let lower = id.trim().to_lowercase();
        let wanted =
            ALIASES.iter().find(|(alias, _)| *alias == lower).map_or(&*lower, |(_, id)| id);
        ALL.iter().find(|agent| agent.id == wanted).ok_or_else(|| {
            let nearest = ALL.iter().min_by_key(|agent| {
                (!agent.id.contains(wanted), strsim::levenshtein(agent.id, wanted))
            });
            AgentError::Unknown(id.to_owned(), nearest.map_or("", Self::id))
        })
    }

    /// Its id, such as `claude-code`.
    pub fn id(&self) -> &'static str {
        self.id
    }

    /// The folders that it reads in a project, its own first.
    pub fn project_folders(&self) -> &[RelPath] {
        &self.project_folders
    }

    /// The folders that it reads in the home folder, its own first, before any variable moves them.
    pub fn user_folders(&self) -> &[RelPath] {
        &self.user_folders
    }

    fn from_row(row: &'static str) -> Option<Self> {
        let [id, project, user, variable] = row.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let folders = |list: &str| {
            list.split(' ')
                .filter(|folder| *folder != "-")
                .map(|folder| folder.parse().ok())
                .collect::<Option<_>>()
        };
        Some(Self {
            id,
            project_folders: folders(project)?,
            user_folders: folders(user)?,
            variable: variable.split_once('='),
        })
    }
}
