//! The few things that the counts show to be worth doing.

use serde::Serialize;
use skillmoor_agents::{Origin, SkillEntry};
use skillmoor_core::Hint;
use skillmoor_usage::{Conversation, Miss, Offer, Tally};

use super::{
    SkillUsage,
    installed::{Installed, InstalledSkill},
};
use crate::Workspace;

/// With fewer conversations, a skill may just not have come up yet.
const ENOUGH_TO_CALL_UNUSED: usize = 20;

/// Something to do about one skill.
#[derive(Debug, Clone, Serialize)]
pub struct UsageFinding {
    /// `missed-undescribed`, `missed-described` or `unused`.
    pub code: &'static str,
    /// The skill.
    pub skill: String,
    /// What the transcripts show, in one line.
    pub message: String,
    /// The next step.
    pub hint: Hint,
}

/// Misses first, and then the unused skills that cost most.
pub(super) fn find(
    workspace: &Workspace,
    skills: &[SkillUsage],
    tally: &Tally,
    installed: &Installed,
) -> Vec<UsageFinding> {
    let mut by_cost = Vec::from_iter(skills);
    by_cost.sort_by_key(|skill| std::cmp::Reverse((skill.missed.unwrap_or(0), skill.tokens)));
    let mut findings = Vec::new();
    for usage in by_cost {
        let Some(skill) = installed.get(&usage.name) else { continue };
        let subject = Subject { usage, skill, tally };
        let misses = tally.skills[&usage.name].misses.iter().flatten();
        let (described, mut undescribed): (Vec<_>, Vec<_>) =
            misses.partition(|miss| subject.offer(miss) == Offer::Described);
        // Each agent has a cause of its own.
        undescribed.sort_by_key(|miss| subject.agent(miss));
        let by_agent = undescribed.chunk_by(|a, b| subject.agent(a) == subject.agent(b));
        let found = by_agent.map(|misses| subject.undescribed(misses));
        for (code, message, hint) in
            found.chain([subject.described(&described), subject.unused()]).flatten()
        {
            let hint = in_its_scope(workspace, skill, hint);
            findings.push(UsageFinding { code, skill: usage.name.clone(), message, hint });
        }
    }
    findings
}

/// Under `-g`, a project's skill is still dealt with in that project.
fn in_its_scope(workspace: &Workspace, skill: &InstalledSkill, hint: Hint) -> Hint {
    match skill.projects.first() {
        Some(project) if workspace.cwd().starts_with(project) => hint,
        Some(project) => hint.in_folder(project),
        None => workspace.invocation().hint(hint),
    }
}

/// A code, a message and a hint.
type Found = (&'static str, String, Hint);

struct Subject<'a> {
    usage: &'a SkillUsage,
    skill: &'a InstalledSkill,
    tally: &'a Tally,
}

impl Subject<'_> {
    fn agent(&self, miss: &Miss) -> &'static str {
        self.tally.conversations[miss.conversation].agent
    }

    /// What the transcript says, or where it doesn't, what the agent would be told today.
    fn offer(&self, miss: &Miss) -> Offer {
        miss.offer.unwrap_or(match self.skill.entries.get(self.agent(miss)) {
            Some(entry) if entry.shown.is_some() => Offer::Described,
            Some(entry) if entry.is_listed() => Offer::NameOnly,
            _ => Offer::Absent,
        })
    }

    fn undescribed(&self, misses: &[&Miss]) -> Option<Found> {
        let (latest, name) = (misses.last()?, self.usage.name.as_str());
        let agent = self.agent(latest);
        let had =
            if self.offer(latest) == Offer::NameOnly { "only its name" } else { "nothing of it" };
        let cause = match self.skill.entries.get(agent) {
            None => format!("it is in no folder that {agent} reads"),
            Some(SkillEntry { cause: Some(cause), .. }) => cause.to_string(),
            Some(_) => "it is listed with its description now".to_owned(),
        };
        let message = format!(
            "missed in {}, where the model had {had}: {cause}",
            conversations(misses.len())
        );
        let hint = Hint::default().command(["doctor", name, "-a", agent]).text(" says what to do");
        Some(("missed-undescribed", message, hint))
    }

    fn described(&self, misses: &[&Miss]) -> Option<Found> {
        let (agent, name) = (self.agent(misses.last()?), self.usage.name.as_str());
        let how = match misses.iter().any(|miss| miss.offer.is_some()) {
            true => "the model had its description",
            false => "the agent lists it with its description today",
        };
        let message = format!("missed in {}, though {how}", conversations(misses.len()));
        if self.skill.has_rule {
            let doctor =
                Hint::new("it has an autoload rule now, and ").command(["doctor", "-a", agent]);
            return Some(("missed-described", message, doctor.text(" checks its hooks")));
        }
        let hint = Hint::default()
            .command(["autoload", name, "-a", agent])
            .text(", or a better description");
        Some(("missed-described", message, hint))
    }

    fn unused(&self) -> Option<Found> {
        let SkillUsage { name, loads, missed, listed, tokens, .. } = self.usage;
        let tokens = tokens.filter(|tokens| *tokens > 0)?;
        let unrecorded = self.tally.conversations.iter().filter(|it| self.was_likely_listed(it));
        let chances = listed.unwrap_or(0) + unrecorded.count();
        let is_unused = loads.total() == 0 && missed.unwrap_or(0) == 0;
        if !is_unused || chances < ENOUGH_TO_CALL_UNUSED || !self.tally.unreadable.is_empty() {
            return None;
        }
        let message = format!(
            "never used in {}, and takes about {tokens} tokens of each",
            conversations(chances)
        );
        // A skill of the user's own may be in use in other projects.
        let (agent, entry) = self.skill.entries.iter().find(|(_, entry)| entry.is_listed())?;
        let is_projects =
            entry.origin == Origin::Project && self.skill.pinned_globally == Some(false);
        let disable =
            Hint::default().command(["disable", name, "-a", agent]).text(" switches it off");
        let hint = match is_projects {
            true => {
                Hint::default().command(["remove", name]).text(" removes it, or ").then(disable)
            }
            false => disable,
        };
        Some(("unused", message, hint))
    }

    /// For a transcript with no listing: the skill was there already, and its agent lists it today.
    fn was_likely_listed(&self, conversation: &Conversation) -> bool {
        let projects = &self.skill.projects;
        let is_in =
            |cwd: &camino::Utf8PathBuf| projects.iter().any(|project| cwd.starts_with(project));
        !conversation.has_listing
            && self.skill.entries.get(conversation.agent).is_some_and(SkillEntry::is_listed)
            && self.skill.written.is_some_and(|written| written <= conversation.started)
            && (projects.is_empty() || conversation.cwd.as_ref().is_some_and(is_in))
    }
}

fn conversations(count: usize) -> String {
    format!("{count} conversation{}", if count == 1 { "" } else { "s" })
}
