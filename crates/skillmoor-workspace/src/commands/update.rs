//! `skillmoor update`: moves pins to what their sources have now.

mod news;

pub(super) use news::word_news;
use skillmoor_core::{Hint, SkillName};
use skillmoor_install::{Hold, InstallError, Installer, Options, Plan, Side, SkillDiff, Status};

use super::words::Words;
use crate::{Changes, CheckOptions, Error, PlannedChanges, Report, Workspace};

/// What to update.
#[derive(Debug, Clone, Default)]
pub struct UpdateOptions {
    /// The skills to update, or sources for all of their skills. With none, all.
    pub names: Vec<String>,
    /// Refuses every lint error, and an index or archive that isn't exact v0.2.
    pub strict: bool,
    /// What a new version must pass.
    pub checks: CheckOptions,
    /// Which side wins where a patch conflicts with a new version. With none, the skill is refused.
    pub prefer: Option<Side>,
    /// Replaces hand edits, and keeps them aside.
    pub force: bool,
    /// Whether to hold the pins at a commit or tag, or to let go of them.
    pub hold: Hold,
    /// Leaves the diffs out of the report.
    pub stat: bool,
}

impl Workspace {
    /// `skillmoor update`. `review` sees each change that has passed the checks, and says whether to make it.
    pub fn update(
        &self,
        options: &UpdateOptions,
        mut review: impl FnMut(&SkillDiff) -> bool,
    ) -> Result<Report<Changes>, Error> {
        let mut planned = self.plan_update(options)?;
        let diffs = planned.plan.reviews.iter().map(|it| &it.diff);
        let declined: Vec<_> =
            diffs.filter(|diff| !review(diff)).map(|diff| diff.name.clone()).collect();
        declined.iter().for_each(|name| planned.plan.decline(name));
        planned.apply()
    }

    /// What [`update`](Self::update) would do, with a review of each change.
    pub fn plan_update(&self, options: &UpdateOptions) -> Result<PlannedChanges<'_>, Error> {
        self.plan(|| {
            plan(self, options, |installer, names| installer.plan_update(names, &options.hold))
        })
    }

    /// `skillmoor update --check`: changes nothing, and fails if any pin is behind its source.
    pub fn check_for_updates(&self, options: &UpdateOptions) -> Result<Report<Changes>, Error> {
        let planned = self
            .plan(|| plan(self, options, |installer, names| installer.check_for_updates(names)))?;
        let is_current = planned.plan.skills().all(|outcome| outcome.status != Status::Outdated);
        Ok(planned.unapplied(false).passed_if(is_current))
    }
}

fn plan<'a>(
    workspace: &'a Workspace,
    options: &UpdateOptions,
    make: impl FnOnce(&Installer, &[&str]) -> Result<Plan, InstallError>,
) -> Result<PlannedChanges<'a>, Error> {
    let sources = workspace.sources()?.strict(options.strict);
    let lock = workspace.project.read_lock()?.unwrap_or_default();
    if let Some((name, reference)) = options
        .names
        .iter()
        .find_map(|word| word.split_once(['@', '#']).filter(|it| lock.find(it.0).is_some()))
    {
        let hint = Hint::new("to move it there and hold it, run ")
            .command(["update", name, "--to", reference]);
        let hint =
            hint.text(format!("; to follow a branch or tag, install from SOURCE#{reference}"));
        return Err(Error::usage(format!("a version can't follow the name {name}"), hint));
    }
    if options.names.is_empty() && matches!(options.hold, Hold::At(_)) {
        return Err(Error::usage("--to needs a skill or a source", "name the skill to move"));
    }
    let words = Words::sort(workspace, &options.names, &lock)?;
    for spec in &words.sources {
        sources.name_place(spec)?;
    }
    let mut names = words.named(&lock)?;
    if names.is_empty() {
        names.extend(words.of_sources.into_iter().map(SkillName::as_str));
    }
    let installer = Options {
        prefer: options.prefer,
        force: options.force,
        ..workspace.installer_options(&[], &options.checks, options.strict)?
    };
    let command = [&["update"], &names[..]].concat();
    let mut planned =
        PlannedChanges::make(workspace, (sources, installer), &command, |installer, _| {
            Ok(make(installer, &names)?)
        })?;
    planned.stat = options.stat;
    Ok(planned)
}
