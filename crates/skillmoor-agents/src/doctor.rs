//! Why a skill wouldn't be seen or chosen, and what fixes it.

mod content;
mod misplaced;
mod problem;
mod project_files;
mod remedy;
mod repair;
mod sdk;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
pub use problem::AgentProblem;
use skillmoor_core::{Hint, SKILL_MD};
use skillmoor_lint::{Linter, Severity};

use crate::{Listing, Setup, SkillEntry};

/// Examines one agent's setup.
#[derive(Debug)]
pub struct Doctor<'a> {
    /// The agent, and where it is started.
    pub setup: &'a Setup,
    /// The project, whose workflows, rules and sources are read too. Repairs stay inside it.
    pub root: &'a Utf8Path,
    /// The terms and rules that descriptions are judged by.
    pub linter: Linter,
    /// The folders of locked skills, with links resolved. No repair touches them.
    pub locked: BTreeMap<Utf8PathBuf, LockedCopy>,
    /// Skills that the agent should list. Each that it doesn't list gets a problem, wherever it
    /// lies, and also if it is nowhere.
    pub expected: Vec<String>,
    /// Those of `expected` that the user asked about. They get a problem even if they hide on purpose.
    pub named: Vec<String>,
}

/// What a lockfile says of one installed copy. Its files aren't the user's to edit.
#[derive(Debug, Clone)]
pub struct LockedCopy {
    /// Its pin's name. For one skill of a plugin, that is the plugin's.
    pub pin: String,
    /// The rules that it was installed under.
    pub linter: Linter,
    /// Whether it is in the user's lock, and not the project's.
    pub is_global: bool,
    /// The user's own folder that it is a copy of, if it has no other publisher.
    pub original: Option<Utf8PathBuf>,
}

impl LockedCopy {
    /// A `skillmoor` command about it.
    fn command(&self, args: &[&str]) -> Hint {
        Hint::default().command(args.iter().chain(self.is_global.then_some(&"-g")))
    }
}

impl<'a> Doctor<'a> {
    /// One that knows of no lock, and expects no skill.
    pub fn new(setup: &'a Setup, root: &'a Utf8Path) -> Self {
        Self {
            setup,
            root,
            linter: Linter::default(),
            locked: BTreeMap::new(),
            expected: Vec::new(),
            named: Vec::new(),
        }
    }

    /// Every problem, errors first. It changes nothing.
    pub fn examine(&self) -> Vec<AgentProblem> {
        let listing = self.setup.predict();
        let mut problems = Vec::new();
        problems.extend(self.not_shown(&listing));
        problems.extend(self.misplaced(&listing));
        if self.setup.agent.measured_version().is_none() {
            // What such an agent reads is a guess.
            problems.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
        }
        problems.extend(self.content_problems(&listing));
        problems.extend(self.invalid_settings());
        problems.extend(project_files::plain_cursor_rules(self.root));
        if self.setup.agent.id() == "claude-code" {
            problems.extend(self.denied_calls(&listing));
            problems.extend(project_files::bare_in_ci(self.root));
            problems.extend(sdk::examine(self.root, &listing));
        }
        for problem in &mut problems {
            problem.agents.push(self.setup.agent.id());
            problem.root = self.root.to_owned();
            problem.repairs.retain(|repair| {
                !self.is_locked(&problem.path)
                    && !repair.target().is_some_and(|target| self.is_locked(target))
                    && repair.is_safe(self.root, &problem.path)
            });
        }
        problems.sort_by_key(|problem| problem.severity);
        problems
    }

    fn invalid_settings(&self) -> Vec<AgentProblem> {
        let mut problems = Vec::new();
        for file in &self.setup.settings {
            if let Some(problem) = &file.problem {
                let message = format!("the agent can't use any of these settings: {problem}");
                let remedy = "correct the file";
                problems.push(AgentProblem::warning(
                    "settings-invalid",
                    &file.path,
                    message,
                    remedy,
                ));
            }
        }
        problems
    }

    /// The locked copy that holds `file`: its folder's name, and its pin.
    fn lock_of(&self, file: &Utf8Path) -> Option<(&str, &LockedCopy)> {
        if self.locked.is_empty() {
            return None;
        }
        let file = skillmoor_os::canonical(file).ok()?;
        let (folder, copy) =
            file.ancestors().find_map(|folder| self.locked.get_key_value(folder))?;
        Some((folder.file_name()?, copy))
    }

    fn is_locked(&self, file: &Utf8Path) -> bool {
        self.lock_of(file).is_some()
    }

    /// Whether `entry` is a SKILL.md below a locked skill's own. `install` took it as one more file.
    fn is_supporting_file(&self, entry: &SkillEntry) -> bool {
        let above = entry.folder().ancestors().skip(1);
        let mut above = above.take_while(|folder| *folder != entry.root);
        above.any(|folder| folder.join(SKILL_MD).is_file() && self.is_locked(folder))
    }

    fn is_named(&self, entry: &SkillEntry) -> bool {
        self.named.iter().any(|name| entry.answers_to(name) || entry.plugin.as_ref() == Some(name))
    }

    /// `advice` for a file that the user may edit, or what they can do about a locked one.
    fn advise(&self, entry: &SkillEntry, advice: &str) -> Hint {
        let advice = Hint::new(advice);
        match self.lock_of(&entry.path) {
            Some((name, copy @ LockedCopy { original: Some(original), .. })) => {
                let advice = advice.text(", in ").path(original);
                advice.text("; then run ").then(copy.command(&["update", name]))
            }
            Some((name, copy)) => advice
                .text(", and record that with ")
                .then(copy.command(&["patch", name]))
                .text("; or report it to its publisher"),
            None => advice,
        }
    }

    /// A problem for each entry that the model isn't shown as its author wrote it.
    fn not_shown(&self, listing: &Listing) -> Vec<AgentProblem> {
        let budget_remedy = self.budget_remedy(listing);
        let mut problems = Vec::new();
        for entry in &listing.entries {
            if let Some(mut problem) = self.explain(entry, &budget_remedy) {
                if self.is_supporting_file(entry) {
                    problem.severity = Severity::Warning;
                }
                problems.push(problem);
            }
        }
        problems
    }
}
