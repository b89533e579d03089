//! Skills that are listed, but that a model would pass over, confuse or fail to load.

use std::collections::HashMap;

use skillmoor_core::Hint;
use skillmoor_lint::{Finding, Linter, Severity, Subject};

use super::{AgentProblem, Doctor};
use crate::{Listing, Origin, SkillEntry, find};

/// The lint rules that find a description which no task would match.
const GENERIC: [&str; 3] = ["description-terms", "description-welcome", "contributor-guide"];
/// The rule for a description that says what a skill does, but not when. Models choose many such.
const NO_WHEN: &str = "description-when";

impl Doctor<'_> {
    pub(super) fn content_problems(&self, listing: &Listing) -> Vec<AgentProblem> {
        let mut problems = Vec::new();
        let mut by_name = HashMap::<_, Vec<&SkillEntry>>::new();
        for entry in listing.entries.iter().filter(|entry| entry.is_listed() && !entry.is_command) {
            if self.is_supporting_file(entry) {
                continue;
            }
            let earlier = by_name.entry(name_without_plugin(entry)).or_default();
            problems.extend(earlier.iter().find_map(|first| self.listed_twice(first, entry)));
            earlier.push(entry);
            if entry.origin != Origin::Plugin {
                problems.extend(self.lint(entry));
            }
        }
        problems
    }

    /// The problem with two listed skills that have one name, but for a plugin's prefix.
    fn listed_twice(&self, first: &SkillEntry, second: &SkillEntry) -> Option<AgentProblem> {
        if first.plugin == second.plugin {
            let message =
                "the model is told of two skills of this name, with different text; the other is ";
            let message = Hint::new(message).path(&first.path);
            let remedy = self.keep_one(&first.path, &second.path);
            let differ = find::read(&first.path) != find::read(&second.path);
            return differ.then(|| AgentProblem::about(second, "listed-twice", message, remedy));
        }
        let (alone, in_plugin) =
            if first.plugin.is_none() { (first, second) } else { (second, first) };
        // Two plugins may well each have a `review` or a `setup`.
        if alone.plugin.is_some() && alone.description != in_plugin.description {
            return None;
        }
        let message =
            format!("the model is told of it twice, since a plugin brings {}", in_plugin.name);
        let remedy = Hint::new("keep one of the two: ")
            .command(["disable", self.setup.name_to_switch(alone)])
            .text(" or ")
            .command(["disable", self.setup.name_to_switch(in_plugin)]);
        Some(AgentProblem::about(alone, "listed-twice", message, remedy))
    }

    /// What the entry's own linter finds that bears on choosing and loading it.
    fn lint(&self, entry: &SkillEntry) -> Vec<AgentProblem> {
        let bytes = find::read(&entry.path).unwrap_or_default();
        let findings = self.linter_for(entry).check(&Subject::text(&bytes)).findings;
        let first = |rule: &str| findings.iter().find(|finding| finding.rule == rule);
        let problem = |code, finding: &Finding, message: String| AgentProblem {
            severity: finding.severity,
            ..AgentProblem::about(entry, code, message, self.advise(entry, &finding.help))
        };
        let mut problems = Vec::new();
        if let Some(finding) = GENERIC.into_iter().chain([NO_WHEN]).find_map(first)
            && entry.description.is_some()
        {
            let mut problem = problem("description-generic", finding, finding.message.clone());
            problem.is_advice = finding.rule == NO_WHEN && finding.severity != Severity::Error;
            if !problem.is_advice {
                problem.effect =
                    Some("a generic description gives the model no reason to choose it".into());
            }
            problems.push(problem);
        }
        if let Some(finding) = first("inline-shell")
            && self.setup.agent.id() == "claude-code"
            && self.setup.merged_settings()["disableSkillShellExecution"] != true
        {
            // The finding quotes the body, and a checkout's link may lead to a private skill.
            let is_linked_in = entry.origin == Origin::Project
                && skillmoor_os::resolve_inside(self.root, &entry.path).is_err();
            let what = if is_linked_in { "it has an inline command" } else { &finding.message };
            let message = format!("line {}: {what}", finding.position.line);
            let mut problem = problem("inline-shell", finding, message);
            if self.is_locked(&entry.path) {
                let other = ", or set `disableSkillShellExecution` in .claude/settings.json";
                problem.remedy = problem.remedy.text(other);
            }
            problems.push(problem);
        }
        problems
    }

    fn linter_for(&self, entry: &SkillEntry) -> Linter {
        if let Some((_, copy)) = self.lock_of(&entry.path) {
            return copy.linter.clone();
        }
        // The project's terms say nothing of the user's other skills.
        match entry.origin {
            Origin::Project => self.linter.clone(),
            _ => self.linter.clone().terms([""; 0]),
        }
    }

    /// Claude Code lists a skill that `permissions.deny` names, and then refuses to load it.
    pub(super) fn denied_calls(&self, listing: &Listing) -> Vec<AgentProblem> {
        let mut denials = HashMap::new();
        for file in &self.setup.settings {
            for rule in file.texts(&["permissions", "deny"]) {
                denials.entry(rule).or_insert(&file.path);
            }
        }
        let mut problems = Vec::new();
        for entry in listing.entries.iter().filter(|entry| entry.is_listed() && !entry.is_command) {
            let rule = format!("Skill({})", entry.name);
            if let Some(file) = denials.get(rule.as_str()) {
                let message = Hint::new("it is listed, but `permissions.deny` in ")
                    .path(file)
                    .text(" refuses every call");
                problems.push(AgentProblem::about(
                    entry,
                    "call-denied",
                    message,
                    format!("remove \"{rule}\" there"),
                ));
            }
        }
        problems
    }
}

fn name_without_plugin(entry: &SkillEntry) -> &str {
    let rest = entry.plugin.as_ref().and_then(|plugin| entry.name.strip_prefix(plugin));
    rest.and_then(|rest| rest.strip_prefix(':')).unwrap_or(&entry.name)
}
