//! `skillmoor verify` and `skillmoor diff`: how the copies on disk differ from the lock.

mod nested;
mod notes;
mod unpinned;

use std::collections::BTreeSet;

pub(super) use notes::agents_without_copies;
use serde::Serialize;
use skillmoor_core::{Hint, Warning};
use skillmoor_install::{Drift, DriftKind, DriftPlace, Installer, SkillDiff, Verdict};
use skillmoor_lock::FILE_NAME;
use unpinned::Reach;

use super::{changes::in_global_lock, packages::changed_sources};
use crate::{Error, Report, Workspace};

/// The files that differ from the lock.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Verification {
    /// Each such file.
    pub changes: Vec<Drift>,
    /// What the policy refuses, and each nested lock that can't be checked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// The locks that a recursive run covered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<String>,
    /// What to do about the changes, if there are any. The JSON has it under `warnings`.
    #[serde(skip)]
    pub hint: Option<Hint>,
}

/// Something that the policy refuses, a pin that its package or folder has left behind, or a nested
/// lock that can't be checked.
#[derive(Debug, Clone, Serialize)]
pub struct Violation {
    /// The skill, unless it is about a whole lock.
    pub skill: Option<String>,
    /// The lock, or the folder of a skill that isn't pinned: from the project's root, or absolute if it is outside.
    pub path: String,
    /// What is wrong.
    #[serde(flatten)]
    pub error: Error,
}

/// Local edits, against the pinned bytes.
#[derive(Debug, Clone, Serialize)]
pub struct Edits {
    /// Each skill that has any.
    pub skills: Vec<SkillDiff>,
}

impl Workspace {
    /// `skillmoor verify`: fails if any file differs from the lock, or the policy is broken. It makes no request.
    pub fn verify(&self) -> Result<Report<Verification>, Error> {
        self.run(|| verify(self, Reach::WholeTree))
    }

    /// `skillmoor verify --recursive`: verifies the project's lock and every lock below it. Paths
    /// are from the project's root, and one lock's failure doesn't stop the others.
    pub fn verify_recursively(&self) -> Result<Report<Verification>, Error> {
        nested::verify(self)
    }

    /// `skillmoor diff`: the local edits to the skills that are named, or to all.
    pub fn diff(&self, names: &[String]) -> Result<Report<Edits>, Error> {
        self.run(|| {
            let sources = self.sources()?;
            let installer = Installer::new(&self.project, &sources, self.options_with_own()?);
            let (skills, warnings) = installer.diff(&super::borrowed(names)).map_err(|error| {
                let error = Error::from(error);
                let is_unknown = matches!(error.code.as_str(), "no-lock" | "no-such-skill");
                match names.iter().find_map(|name| in_global_lock(self, "diff", name)) {
                    Some(hint) if is_unknown => error.with_hint(hint),
                    _ => error,
                }
            })?;
            warnings.into_iter().for_each(|warning| self.reporter.warn(warning));
            Ok(Report::new(Edits { skills }))
        })
    }

    /// Compares the copies with the lock, and passes the warnings on.
    pub(super) fn verdict(&self) -> Result<Verdict, Error> {
        let verdict =
            Installer::new(&self.project, &self.offline_sources(), self.options_with_own()?)
                .verify()?;
        verdict.warnings.iter().for_each(|warning| self.reporter.warn(warning.clone()));
        Ok(verdict)
    }
}

fn verify(workspace: &Workspace, reach: Reach) -> Result<Report<Verification>, Error> {
    let Verdict { drift: changes, refusals, .. } = workspace.verdict()?;
    let hint = drift_hint(&changes).and_then(|hint| {
        let warning = Warning::new("drifted", "the copies differ from the lock");
        workspace.reporter.record(warning.with_hint(hint)).hint
    });
    let lock = workspace.project.read_lock()?.unwrap_or_default();
    for warning in agents_without_copies(workspace, &workspace.config.agents, &lock) {
        workspace.reporter.warn(warning);
    }
    notes::unpinned_patches(workspace, &lock);

    let mut violations = Vec::new();
    let changed = changed_sources(workspace, &lock)
        .into_iter()
        .map(|(name, error)| (name.to_string(), error));
    for (name, error) in
        refusals.into_iter().map(|(name, error)| (name, error.into())).chain(changed)
    {
        let file = if lock.skills.contains_key(name.as_str()) {
            FILE_NAME
        } else {
            crate::config::FILE_NAME
        };
        violations.push(Violation {
            skill: Some(name),
            path: file.to_owned(),
            error: workspace.reporter.error(error),
        });
    }
    violations.extend(unpinned::violations(workspace, reach)?);
    let passed = changes.is_empty() && violations.is_empty();
    Ok(Report::new(Verification { changes, violations, locks: Vec::new(), hint }).passed_if(passed))
}

/// `None` if no copy differs. A damaged patch or lock has a warning with a hint of its own.
fn drift_hint(changes: &[Drift]) -> Option<Hint> {
    let in_copies = changes.iter().filter(|file| file.place == DriftPlace::Copy);
    if in_copies.clone().next().is_none() {
        let hint = Hint::default()
            .command(["install"])
            .text(" gives each agent your own skills as they are now; ")
            .command(["diff"])
            .text(" shows an edit that belongs in the original");
        return changes.iter().any(|file| file.place == DriftPlace::OwnCopy).then_some(hint);
    }
    let edited = in_copies.filter(|file| file.kind != DriftKind::Missing);
    let edited: BTreeSet<_> = edited.map(|file| file.skill.as_str()).collect();
    let mut hint = Hint::default().command(["diff"]).text(" shows edits");
    if !edited.is_empty() {
        hint =
            hint.text(", and ").command(["patch"].into_iter().chain(edited)).text(" records them");
    }
    Some(
        hint.text("; ")
            .command(["install"])
            .text(" restores what is missing, and with --force the rest"),
    )
}
