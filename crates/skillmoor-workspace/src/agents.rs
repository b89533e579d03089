//! Which agents a command is about.

use skillmoor_agents::{Agent, Cause, Launch, Listing, Setup};
use skillmoor_core::{FaultClass, RelPath, Warning};

use crate::{Error, Workspace};

const DEFAULT_AGENT: &str = "claude-code";
/// Stands for every skill of a source, or for the agents that are set up here.
pub(crate) const WILDCARD: &str = "*";

impl Workspace {
    /// The agents that `ids` name, else those of `skillmoor.toml`, else the default. Never none.
    pub(crate) fn agents(&self, ids: &[String]) -> Result<Vec<&'static Agent>, Error> {
        if ids.is_empty() && !self.config.agents.is_empty() {
            return Ok(self.config.agents.clone());
        }
        let mut agents = Vec::new();
        for id in ids {
            if id == WILDCARD {
                agents.extend(self.agents_set_up_here());
            } else {
                agents.push(Agent::named(id)?);
            }
        }
        if agents.is_empty() {
            agents.push(Agent::named(DEFAULT_AGENT)?);
        }
        Ok(agents)
    }

    /// The agents that `ids` name, else those of `skillmoor.toml`, else the default and any others here.
    pub(crate) fn agents_in_use(&self, ids: &[String]) -> Result<Vec<&'static Agent>, Error> {
        let mut agents = self.agents(ids)?;
        if ids.is_empty() && self.config.agents.is_empty() {
            agents.extend(self.agents_set_up_here());
        }
        let mut seen = std::collections::HashSet::new();
        agents.retain(|agent| seen.insert(agent.id()));
        Ok(agents)
    }

    /// Those of `skillmoor.toml`, and those that have left a trace in the project or on this machine.
    fn agents_set_up_here(&self) -> Vec<&'static Agent> {
        let mut agents = self.config.agents.clone();
        for agent in Agent::all() {
            if !agents.contains(&agent) && self.is_set_up(agent) {
                agents.push(agent);
            }
        }
        agents.retain(|agent| !(self.settings.global && agent.user_folders().is_empty()));
        agents
    }

    pub(crate) fn is_set_up(&self, agent: &Agent) -> bool {
        let in_project = own_folders(agent, Agent::project_folders)
            .any(|folder| self.project.root().join(folder).is_dir());
        in_project || self.is_on_this_machine(agent)
    }

    /// Whether its program is installed, or it has a folder of its own in the home.
    pub(crate) fn is_on_this_machine(&self, agent: &Agent) -> bool {
        let mut folders = own_folders(agent, Agent::user_folders);
        folders.any(|folder| self.home.path_for(agent, folder).is_dir()) || self.has_program(agent)
    }

    /// For a command that is about one agent.
    pub(crate) fn agent(&self, id: &Option<String>) -> Result<&'static Agent, Error> {
        Ok(self.agents(id.as_slice())?[0])
    }

    pub(crate) fn setup(&self, agent: &'static Agent, launch: Launch) -> Setup {
        Setup::read(agent, self.cwd(), &self.home, launch)
    }

    /// `cause` in words, with short paths.
    pub(crate) fn describe_cause(&self, cause: &Cause) -> String {
        self.invocation().hint(cause.describe()).to_string()
    }

    pub(crate) fn note_if_unmeasured(&self, agent: &Agent) {
        if agent.measured_version().is_none() {
            let message =
                format!("{} was not measured, so this follows the specification alone", agent.id());
            self.reporter.note(Warning::new("agent-unmeasured", message));
        }
    }
}

/// The folders whose presence shows that `agent` is used. Many agents read `.agents/skills` and
/// `.claude/skills`, so a skills folder counts only for the agent that it is named after, or else
/// for the one that prefers it most.
fn own_folders(agent: &Agent, folders: fn(&Agent) -> &[RelPath]) -> impl Iterator<Item = &str> {
    folders(agent).iter().enumerate().filter_map(move |(rank, folder)| {
        let is_rival = |other: &Agent| {
            other != agent && folders(other).iter().take(rank + 1).any(|theirs| theirs == folder)
        };
        let is_named_after_it = folder.as_str().starts_with(&format!(".{}/", agent.id()));
        if !is_named_after_it && Agent::all().iter().any(is_rival) {
            return None;
        }
        match folder.as_str().rsplit_once('/')? {
            (".github", _) => Some(folder.as_str()),
            // A folder with no dot, such as `data`, is more likely the project's own.
            (parent, _) => parent.starts_with('.').then_some(parent),
        }
    })
}

pub(crate) fn no_such_skill(name: &str, listing: &Listing) -> Error {
    let known = listing.entries.iter().map(|entry| entry.name.as_str());
    let hint = match skillmoor_source::nearest_names(name, known) {
        nearest if nearest.is_empty() => "name another agent with --agent; `match` and `cost` take --from DIR for a skill that isn't installed".to_owned(),
        nearest => format!("the nearest names are: {}", nearest.join(", ")),
    };
    let message = format!("no skill {name:?} is in {}'s folders", listing.agent.id());
    Error::new(FaultClass::Refused, "no-such-skill", message, hint)
}
