use std::sync::LazyLock;

use miette::Diagnostic;
use serde::{Serialize, Serializer};
use skillmoor_core::{Fault, FaultClass, RelPath};
use thiserror::Error;

use crate::measured::Rules;

static ALL: LazyLock<Vec<Agent>> = LazyLock::new(|| {
    let rows = include_str!("../data/agents.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| Agent::from_row(row).expect("the table is tested")).collect()
});

/// A coding agent, and the folders that it reads skills from. It serializes as its id.
#[derive(Debug, PartialEq, Eq)]
pub struct Agent {
    id: &'static str,
    command: Option<&'static str>,
    pub(crate) project: Folders,
    pub(crate) user: Folders,
    pub(crate) folder_variables: Vec<FolderVariable>,
}

/// An agent's skills folders in one scope, in two orders.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Folders {
    /// In the order in which they claim a skill's name.
    pub(crate) by_precedence: Vec<RelPath>,
    own_first: Vec<RelPath>,
}

/// An environment variable that changes where an agent looks.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct FolderVariable {
    pub(crate) name: &'static str,
    pub(crate) effect: Effect,
    /// The folder of the home that it applies to. Empty for all of the home.
    pub(crate) folder: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Moves,
    Hides,
}

/// Why an agent can't be served.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum AgentError {
    /// No agent has this id.
    #[error("there is no agent {id:?}")]
    #[diagnostic(
        code("unknown-agent"),
        help("the nearest is `{nearest}`; `skillmoor install --help` lists them all")
    )]
    Unknown {
        /// What was asked for.
        id: String,
        /// The id that is most like it.
        nearest: &'static str,
    },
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

    /// The agent with this id or command, in any letter case.
    pub fn named(id: &str) -> Result<&'static Self, AgentError> {
        let wanted = id.trim().to_lowercase();
        if let Some(agent) =
            ALL.iter().find(|agent| agent.id == wanted || agent.command == Some(&wanted))
        {
            return Ok(agent);
        }
        let nearest = ALL.iter().min_by_key(|agent| {
            (!agent.id.contains(&wanted), strsim::levenshtein(agent.id, &wanted))
        });
        Err(AgentError::Unknown { id: id.to_owned(), nearest: nearest.map_or("", Self::id) })
    }

    /// Its id, such as `claude-code`.
    pub fn id(&self) -> &'static str {
        self.id
    }

    /// The name of its program, such as `claude`, where that is known.
    pub fn command(&self) -> Option<&'static str> {
        self.command
    }

    /// The folders that it reads in a project, its own first.
    pub fn project_folders(&self) -> &[RelPath] {
        &self.project.own_first
    }

    /// The folders that it reads in the home folder, its own first, before any variable moves them.
    pub fn user_folders(&self) -> &[RelPath] {
        &self.user.own_first
    }

    /// The environment variables that change what it lists.
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        let of_folders = self.folder_variables.iter().map(|variable| variable.name);
        let settings = &self.rules().settings;
        of_folders
            .chain(settings.portable_variables.iter().chain(settings.local_variables).copied())
    }

    /// Those of its [`variables`](Self::variables) whose value is a folder.
    pub fn path_variables(&self) -> impl Iterator<Item = &'static str> {
        let moves = |variable: &&FolderVariable| variable.effect == Effect::Moves;
        self.folder_variables.iter().filter(moves).map(|variable| variable.name)
    }

    /// The version that its listing rules were measured on. Without one, they are the specification's.
    pub fn measured_version(&self) -> Option<&'static str> {
        self.rules().version
    }

    /// Whether a rule is known to differ between its versions. See [`Launch::version`](crate::Launch::version).
    pub fn differs_by_version(&self) -> bool {
        self.rules().older.is_some()
    }

    /// Whether a measured version brings a skill of this name with it.
    pub fn has_built_in(&self, name: &str) -> bool {
        let rules = self.rules();
        let older = rules.older.iter().flat_map(|older| older.built_in);
        rules.built_in.iter().chain(older).any(|(built_in, _)| *built_in == name)
    }

    /// Whether it is known to load a skill whose folder is a link. Each measured agent does, though
    /// Kilo follows no link out of the project.
    pub fn follows_linked_folders(&self) -> bool {
        self.measured_version().is_some()
    }

    /// How a user grants trust, for an agent that reads a project's skills only once it has that.
    pub fn how_to_trust(&self) -> Option<&'static str> {
        self.rules().trust.as_ref().map(|trust| trust.how)
    }

    pub(crate) fn rules(&self) -> &'static Rules {
        Rules::of(self.id)
    }

    fn from_row(row: &'static str) -> Option<Self> {
        let columns: Vec<_> = row.split('\t').collect();
        let [id, project, user, variables, command] = columns.try_into().ok()?;
        Some(Self {
            id,
            command: words(command).next(),
            project: Folders::parse(project)?,
            user: Folders::parse(user)?,
            folder_variables: words(variables).map(FolderVariable::parse).collect::<Option<_>>()?,
        })
    }
}

impl Serialize for Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}

/// The words of one cell of the table, where `-` is none.
fn words(cell: &'static str) -> impl Iterator<Item = &'static str> {
    cell.split(' ').filter(|word| *word != "-")
}

impl Folders {
    fn parse(cell: &'static str) -> Option<Self> {
        let mut folders = Self { by_precedence: Vec::new(), own_first: Vec::new() };
        for word in words(cell) {
            let folder: RelPath = word.trim_start_matches('*').parse().ok()?;
            let position = if word.starts_with('*') { 0 } else { folders.own_first.len() };
            folders.own_first.insert(position, folder.clone());
            folders.by_precedence.push(folder);
        }
        Some(folders)
    }
}

impl FolderVariable {
    fn parse(word: &'static str) -> Option<Self> {
        let effect = if word.contains('!') { Effect::Hides } else { Effect::Moves };
        let (name, folder) = word.split_once(['=', '!'])?;
        Some(Self { name, effect, folder: folder.trim_start_matches('~') })
    }
}
