//! What a command would do, as a value. A dry run is a plan that is never applied.

mod apply;
mod change;
mod decide;
mod patch_file;
mod state;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use apply::apply;
use change::Change;
pub(crate) use change::overlaps;
pub(crate) use decide::OnConflict;
pub(crate) use patch_file::digest_of;
use skillmoor_adapt::Patch;
use skillmoor_core::{RelPath, SkillName, Warning};
use skillmoor_lint::Finding;
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_source::News;
pub(crate) use state::State;

use crate::{InstallError, Installer, Outcome, Project, Review, gate::Admitted, own::Original};

/// What a command would do. Nothing has changed yet, apart from the cache.
pub struct Plan {
    /// A review of each pin that would move to other files.
    pub reviews: Vec<Review>,
    /// What the user should know, apart from each skill's own [warnings](Outcome::warnings).
    pub warnings: Vec<Warning>,
    /// What else is new in the sources.
    pub news: Vec<News>,
    /// What the plan was made from.
    state: State,
    changes: Vec<Change>,
}

/// What a plan did.
#[derive(Debug, Clone)]
pub struct Applied {
    /// What happened to each skill.
    pub skills: Vec<Outcome>,
    /// What the user should know, apart from what the plan had.
    pub warnings: Vec<Warning>,
}

impl Plan {
    /// What would happen to each skill.
    pub fn skills(&self) -> impl Iterator<Item = &Outcome> {
        self.changes.iter().filter(|change| change.is_worth_reporting()).map(|it| &it.outcome)
    }

    /// The lock as it is now.
    pub fn current_lock(&self) -> &Lockfile {
        &self.state.lock
    }

    /// The lock as it would be.
    pub fn proposed_lock(&self) -> Lockfile {
        change::lock_after(&self.state.lock, &self.changes)
    }

    /// Leaves the pin `name` where it is, as one that is outdated.
    pub fn decline(&mut self, name: &SkillName) {
        for change in self.changes.iter_mut().filter(|it| it.outcome.name == name.as_str()) {
            change.decline(self.state.lock.skills.get(name));
        }
        self.drop_unneeded();
    }

    /// Leaves out each skill that would be installed only because another needs it.
    pub fn decline_dependencies(&mut self) {
        self.changes.retain(|Change { outcome, .. }| {
            outcome.needed_by.is_empty() || self.state.lock.find(&outcome.name).is_some()
        });
    }

    /// Refuses each skill that would gain a power. It is for when nobody has read the reviews.
    pub fn refuse_new_powers(&mut self) {
        let proposed = self.proposed_lock();
        let mut gains = BTreeMap::<_, BTreeSet<_>>::new();
        for Review { diff, summary } in &self.reviews {
            // A new need's powers count for the pins that would bring it.
            let (mut pending, mut seen) = (vec![&diff.name], BTreeSet::new());
            while let Some(name) = pending.pop() {
                if self.state.lock.skills.contains_key(name) {
                    let kinds = summary.new_powers.iter().map(|it| it.kind.name());
                    gains.entry(name).or_default().extend(kinds);
                } else if seen.insert(name) {
                    pending.extend(proposed.needing(name));
                }
            }
        }
        for (name, kinds) in gains.into_iter().filter(|(_, kinds)| !kinds.is_empty()) {
            for change in self.changes.iter_mut().filter(|it| it.outcome.name == name.as_str()) {
                let kinds = kinds.iter().copied().collect();
                change.stop(InstallError::NewPowers { name: name.clone(), kinds });
            }
        }
        self.drop_unneeded();
    }

    /// Leaves out each new dependency of skills that won't be installed after all, and says of
    /// the others which skills need them.
    fn drop_unneeded(&mut self) {
        let lock = self.proposed_lock();
        let mut unneeded = lock.orphans();
        unneeded.retain(|name| !self.state.lock.skills.contains_key(*name));
        self.changes
            .retain(|change| !unneeded.iter().any(|name| change.outcome.name == name.as_str()));
        for Change { desired, outcome, .. } in &mut self.changes {
            if let Some(Desired { name, pin: Some(Pin { is_dependency: true, .. }), .. }) = desired
            {
                outcome.needed_by = lock.needing(name).cloned().collect();
            }
        }
    }

    /// The skills that would get new files.
    pub fn incoming(&self) -> impl Iterator<Item = (&SkillName, &Pin, &Admitted)> {
        self.changes.iter().filter_map(|change| {
            let desired = change.desired.as_ref()?;
            Some((&desired.name, desired.pin.as_ref()?, desired.files.as_ref()?))
        })
    }

    /// As [`skills`](Self::skills), so that a caller who knows more can give a refusal a better hint.
    pub fn skills_mut(&mut self) -> impl Iterator<Item = &mut Outcome> {
        self.changes.iter_mut().map(|change| &mut change.outcome)
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.skills()).finish()
    }
}

/// What a command wants for one skill.
pub(crate) struct Desired {
    pub(crate) name: SkillName,
    /// `None` drops it from the lock.
    pub(crate) pin: Option<Pin>,
    /// The pin's files, once they are loaded.
    pub(crate) files: Option<Admitted>,
    /// Whether this very command got the pin's files from its source.
    pub(crate) is_confirmed: bool,
    /// The pin's patch, if it was just recorded.
    pub(crate) patch: Option<Patch>,
    /// Whether the old patch's file may be deleted. Otherwise it is kept for the user.
    pub(crate) supersedes_patch: bool,
    pub(crate) findings: Vec<Finding>,
    pub(crate) warnings: Vec<Warning>,
    /// Folders to remove it from, beside those that the lock or the receipt names.
    pub(crate) also_remove_from: BTreeSet<RelPath>,
    pub(crate) on_conflict: OnConflict,
    /// Set for one of the project's own skills, whose `pin` stays out of the lock.
    pub(crate) original: Option<Original>,
}

impl Desired {
    pub(crate) fn new(name: SkillName, pin: Option<Pin>) -> Self {
        Self {
            name,
            pin,
            files: None,
            is_confirmed: false,
            patch: None,
            supersedes_patch: false,
            findings: Vec::new(),
            warnings: Vec::new(),
            also_remove_from: BTreeSet::new(),
            on_conflict: OnConflict::Refuse,
            original: None,
        }
    }

    /// Gives its pin what the user chose for `old`, and the folders that they have `named` now.
    pub(crate) fn in_folders(
        mut self,
        project: &Project,
        old: Option<&Pin>,
        named: &BTreeSet<RelPath>,
    ) -> Self {
        if let Some(pin) = &mut self.pin {
            pin.folders.extend(old.into_iter().flat_map(|old| &old.folders).chain(named).cloned());
            // A folder is the user's own only if they said so, now or when it was first used.
            pin.dirs = old.map(|old| old.dirs.clone()).unwrap_or_default();
            pin.dirs.extend(named.iter().filter(|folder| !project.knows(folder)).cloned());
            if let Some(old) = old {
                pin.is_dependency = old.is_dependency;
                if old.source == pin.source {
                    (pin.needs, pin.held) = (old.needs.clone(), old.held.clone());
                }
                if let (Some(plugin), Some(old)) = (&mut pin.plugin, &old.plugin) {
                    plugin.skills_only.clone_from(&old.skills_only);
                }
            }
        }
        self
    }
}

/// What is wanted for a skill, or the outcome that it has already come to.
pub(crate) type Request = Result<Desired, Box<Outcome>>;

/// Decides what each of `requests` needs. `state` is what they were made from.
pub(crate) fn make(
    installer: &Installer,
    state: State,
    requests: Vec<Request>,
) -> Result<Plan, InstallError> {
    let changes = requests.into_iter().map(Change::from).collect();
    let mut warnings = state.warnings.clone();
    if state.is_merged {
        let warning = Warning::new(
            "lock-merged",
            "this merges both sides of the conflict in skills.lock.json",
        );
        warnings
            .push(warning.with_hint("once it is written, `git add` it and go on with the merge"));
    }
    let mut plan = Plan { reviews: Vec::new(), warnings, news: Vec::new(), state, changes };
    if plan.changes.iter().any(|change| change.desired.is_some()) {
        let (access, now) = State::lock_if_in_use(installer)?;
        plan.warnings.extend(now.warnings.iter().cloned());
        change::decide_all(installer, plan.changes.iter_mut().collect(), &plan.state, &now);
        // Other commands needn't wait for the downloads.
        drop(access);
        change::admit_all(installer, &mut plan.changes, &now);
        plan.state = now;
        plan.drop_unneeded();
    }
    Ok(plan)
}

/// Plans to replace each pin that is named by what `change` makes of it.
pub(crate) fn change_pins(
    installer: &Installer,
    state: State,
    names: &[&str],
    change: impl Fn(&SkillName, &Pin) -> Request,
) -> Result<Plan, InstallError> {
    let (pins, unknown) = state.select(names);
    let mut requests: Vec<_> = pins.into_iter().map(|(name, pin)| change(name, pin)).collect();
    requests.extend(unknown);
    make(installer, state, requests)
}
