//! What `install`, `update`, `patch`, `remove` and `import` share: a plan, and the report of it.

use std::collections::BTreeMap;

use serde::Serialize;
use skillmoor_agents::Agent;
use skillmoor_core::{Digest, Hint, SkillName, Warning};
use skillmoor_install::{
    CopyOutcome, InstallError, Installer, Options, Outcome, PatchOutcome, Plan, Review, Status,
    Summary,
};
use skillmoor_lint::Finding;
use skillmoor_source::{Power, Sources};

use super::{install::warn_if_not_shown, update::word_news};
use crate::{Error, Report, Workspace, report::Collected, workspace::user_project};

/// What happened to each skill. In a dry run, what would.
#[derive(Debug, Clone, Serialize)]
pub struct Changes {
    /// One for each skill.
    pub skills: Vec<SkillChange>,
    /// Whether nothing was really changed.
    pub dry_run: bool,
    /// What else an update found in the sources. The JSON has these under `warnings`.
    #[serde(skip)]
    pub news: Vec<Warning>,
}

/// What happened to one skill.
#[derive(Debug, Clone, Serialize)]
pub struct SkillChange {
    /// Its name as it was asked for or offered, which may be unsafe.
    pub name: String,
    /// What happened.
    pub status: Status,
    /// Its pin's digest, afterwards.
    pub digest: Option<Digest>,
    /// The SKILL.md of each copy.
    pub paths: Vec<String>,
    /// Where the files that it displaced are kept.
    pub displaced: Vec<String>,
    /// What the linter found.
    pub findings: Vec<Finding>,
    /// What it can do besides giving advice. `None` if nothing was fetched or written for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub powers: Option<Vec<Power>>,
    /// Why it was refused or failed.
    pub error: Option<Error>,
    /// What its source has, if it is outdated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<Digest>,
    /// How many commits its source is ahead, if it is held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<usize>,
    /// The skills for whose sake it is installed, if the user didn't name it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needed_by: Vec<SkillName>,
    /// What an update comes to, in short.
    #[serde(flatten)]
    pub summary: Option<Summary>,
    /// What an update changes, as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// What happened to its patch file, if anything did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<PatchOutcome>,
    /// What happened to each copy.
    #[serde(skip)]
    pub copies: Vec<CopyOutcome>,
}

/// What a command would do to a project. [`apply`](Self::apply) does it, and a dry run only
/// [previews](Self::preview) it.
#[derive(Debug)]
pub struct PlannedChanges<'a> {
    /// Each skill's outcome, the reviews and the proposed lock. A skill can still be declined.
    pub plan: Plan,
    /// The names that the source offers, if one was opened.
    pub offered: Vec<String>,
    /// Leaves the diffs out of the report.
    pub(super) stat: bool,
    /// The agents that are meant to see the skills.
    pub(super) agents: Vec<&'static Agent>,
    workspace: &'a Workspace,
    sources: Sources,
    options: Options,
    collected: Collected,
}

impl<'a> PlannedChanges<'a> {
    /// Makes a plan with an installer, and passes its warnings on. `command` is what the user ran,
    /// with the skills that they named.
    pub(super) fn make(
        workspace: &'a Workspace,
        (sources, options): (Sources, Options),
        command: &[&str],
        plan: impl FnOnce(&Installer, &Sources) -> Result<Plan, Error>,
    ) -> Result<Self, Error> {
        let installer = Installer::new(&workspace.project, &sources, options.clone());
        let mut plan = plan(&installer, &sources).map_err(|error| {
            let elsewhere =
                command.iter().skip(1).find_map(|name| in_global_lock(workspace, command[0], name));
            match elsewhere.filter(|_| error.code == "no-lock") {
                Some(hint) => error.with_hint(hint),
                None => error,
            }
        })?;
        for outcome in plan.skills_mut() {
            if let Some(InstallError::NotInstalled { typed, .. }) = &outcome.error {
                outcome.hint = in_global_lock(workspace, command[0], typed);
            }
        }
        let of_skills = plan.skills().flat_map(|outcome| &outcome.warnings);
        plan.warnings.iter().chain(of_skills).for_each(|it| workspace.reporter.warn(it.clone()));
        let (offered, agents, collected) = Default::default();
        Ok(Self { plan, offered, stat: false, agents, workspace, sources, options, collected })
    }

    /// What the user should know so far.
    pub fn warnings(&self) -> &[Warning] {
        &self.collected.warnings
    }

    /// Reports what would happen, and changes nothing.
    pub fn preview(self) -> Report<Changes> {
        self.unapplied(true)
    }

    /// Makes the changes.
    pub fn apply(mut self) -> Result<Report<Changes>, Error> {
        let workspace = self.workspace;
        workspace.reporter.resume(self.collected);
        workspace.run(|| {
            let reviews = std::mem::take(&mut self.plan.reviews);
            let news = word_news(workspace, &self.plan);
            let applied =
                Installer::new(&workspace.project, &self.sources, self.options).apply(self.plan)?;
            let of_skills = applied.skills.iter().flat_map(|outcome| &outcome.warnings);
            applied
                .warnings
                .iter()
                .chain(of_skills)
                .for_each(|it| workspace.reporter.warn(it.clone()));
            let lock = workspace.project.read_lock()?.unwrap_or_default();
            let removed = applied.skills.iter().filter(|it| it.status == Status::Removed);
            let gone: Vec<_> =
                removed.map(|it| &*it.name).filter(|it| lock.find(it).is_none()).collect();
            if !gone.is_empty() {
                super::autoload::drop_rules(workspace, &gone, false)?;
            }
            for agent in self.agents {
                warn_if_not_shown(workspace, agent, &applied.skills);
            }
            Ok(with_reviews(
                workspace,
                report(workspace, applied.skills, false),
                reviews,
                self.stat,
                news,
            ))
        })
    }

    pub(super) fn unapplied(self, dry_run: bool) -> Report<Changes> {
        let workspace = self.workspace;
        workspace.reporter.resume(self.collected);
        let report = report(workspace, self.plan.skills().cloned().collect(), dry_run);
        let news = word_news(workspace, &self.plan);
        workspace.complete(with_reviews(workspace, report, self.plan.reviews, self.stat, news))
    }
}

impl Workspace {
    /// Runs the work that makes a plan. The warnings so far wait in the plan for its report.
    pub(super) fn plan<'a>(
        &'a self,
        work: impl FnOnce() -> Result<PlannedChanges<'a>, Error>,
    ) -> Result<PlannedChanges<'a>, Error> {
        let planned = work();
        let collected = self.reporter.take();
        match planned {
            Ok(planned) => Ok(PlannedChanges { collected, ..planned }),
            Err(error) => Err(self.explain(error)),
        }
    }
}

/// The same `command` for the user's own lock, if that has the skill which the project's lacks.
pub(super) fn in_global_lock(workspace: &Workspace, command: &str, name: &str) -> Option<Hint> {
    let lock = user_project(&workspace.environment, &workspace.home).ok()?.read_lock().ok()??;
    let (name, _) = lock.find(name).filter(|_| !workspace.settings.global)?;
    Some(Hint::new("it is one of your global skills: run ").command([command, "-g", name.as_str()]))
}

fn with_reviews(
    workspace: &Workspace,
    mut report: Report<Changes>,
    reviews: Vec<Review>,
    stat: bool,
    news: Vec<Warning>,
) -> Report<Changes> {
    let mut reviews: BTreeMap<_, _> =
        reviews.into_iter().map(|it| (it.diff.name.clone(), it)).collect();
    for skill in &mut report.result.skills {
        if let Some(review) = reviews.remove(skill.name.as_str()) {
            skill.summary = Some(review.summary);
            skill.diff = (!stat).then_some(review.diff.text);
        }
    }
    report.result.news = news.into_iter().map(|note| workspace.reporter.record(note)).collect();
    report
}

pub(super) fn report(
    workspace: &Workspace,
    outcomes: Vec<Outcome>,
    dry_run: bool,
) -> Report<Changes> {
    let mut report = Report::new(Changes { skills: Vec::new(), dry_run, news: Vec::new() });
    for outcome in outcomes {
        let change = skill_change(workspace, outcome);
        match &change.error {
            Some(error) => report = report.failed_with(error.class),
            None if change.status == Status::Unchanged => {}
            None => {
                for Finding { message, rule, .. } in &change.findings {
                    let message = format!("{message} [{rule}] ({})", change.name);
                    workspace.reporter.record(Warning::new(rule, message));
                }
            }
        }
        report.result.skills.push(change);
    }
    report
}

fn skill_change(workspace: &Workspace, outcome: Outcome) -> SkillChange {
    let error = outcome.error.map(Error::from).map(|error| match outcome.hint {
        Some(hint) => error.with_hint(hint),
        None => error,
    });
    let mut displaced: Vec<_> =
        outcome.copies.iter().filter_map(|copy| copy.displaced.clone()).collect();
    displaced.extend(outcome.patch.as_ref().and_then(|patch| patch.displaced.clone()));
    SkillChange {
        name: outcome.name,
        status: outcome.status,
        digest: outcome.digest,
        paths: outcome.copies.iter().map(|copy| copy.path.clone()).collect(),
        displaced,
        patch: outcome.patch,
        findings: outcome.findings,
        powers: outcome.powers,
        error: error.map(|error| workspace.explain(error)),
        available: outcome.available,
        behind: outcome.behind,
        needed_by: outcome.needed_by,
        summary: None,
        diff: None,
        copies: outcome.copies,
    }
}
