//! The commands, each one line. Their work is in the module of the same name.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{RelPath, SkillName, Warning};
use skillmoor_lock::{Branch, Lockfile, Pin};
use skillmoor_source::{Offering, Sources};

use crate::{
    AddRequest, Admitted, Applied, Checks, Hold, InstallError, Outcome, OwnFolder, PinChange, Plan,
    Project, Side, SkillDiff, Verdict, add, diff, import, lock_diff, patch, pinned,
    plan::{self, OnConflict, State},
    receipt::Receipt,
    remove, sync, update, verify,
};

/// What holds for every command of an [`Installer`].
#[derive(Debug, Clone)]
pub struct Options {
    /// Where a new skill goes, unless its request names folders.
    pub default_folders: BTreeSet<RelPath>,
    /// The folders that get a plugin's skills one by one, for agents that load no plugin.
    pub skills_only: BTreeSet<RelPath>,
    /// What a skill must pass before it is pinned.
    pub checks: Checks,
    /// Which side wins where a patch and a new version conflict. With none, the skill is refused.
    pub prefer: Option<Side>,
    /// Replaces edited copies, and folders that aren't in the lock, and keeps them for the user.
    pub force: bool,
    /// The folders of the skills that are written in the project.
    pub own: Vec<OwnFolder>,
    /// Merges a lock that has a conflict. Where both branches moved one pin, this says which counts.
    pub merge: Option<BTreeMap<SkillName, Branch>>,
}

impl Options {
    /// The careful defaults.
    pub fn new(default_folders: impl IntoIterator<Item = RelPath>) -> Self {
        Self {
            default_folders: default_folders.into_iter().collect(),
            skills_only: BTreeSet::new(),
            checks: Checks::default(),
            prefer: None,
            force: false,
            own: Vec::new(),
            merge: None,
        }
    }
}

/// Runs commands on one project. A `plan_` method changes nothing, and [`apply`](Self::apply) makes
/// its [`Plan`] true.
///
/// An `Err` stops a whole command. One skill's failure doesn't stop the others, and is in its [`Outcome`].
#[derive(Debug)]
pub struct Installer<'a> {
    pub(crate) project: &'a Project,
    pub(crate) sources: &'a Sources,
    pub(crate) options: Options,
}

impl<'a> Installer<'a> {
    /// `sources` must have the project's root as its base.
    pub fn new(project: &'a Project, sources: &'a Sources, options: Options) -> Self {
        Self { project, sources, options }
    }

    /// Fetches, verifies, checks, installs and pins the skills of `offering` that are named.
    pub fn add(&self, offering: &Offering, names: &[&str]) -> Result<Vec<Outcome>, InstallError> {
        Ok(self.apply(self.plan_add(offering, &AddRequest::named(names))?)?.skills)
    }

    /// Plans to pin skills of `offering`.
    pub fn plan_add(
        &self,
        offering: &Offering,
        request: &AddRequest,
    ) -> Result<Plan, InstallError> {
        add::plan(self, offering, request)
    }

    /// Plans to give pinned skills a copy in each of `folders` too, and the terms and allowances of
    /// these options. Each gets its pinned bytes, whatever its source has now.
    pub fn plan_copies(
        &self,
        names: &[&str],
        folders: &BTreeSet<RelPath>,
    ) -> Result<Plan, InstallError> {
        add::plan_copies(self, names, folders)
    }

    /// Under a `sources` policy, fails unless each pin's source is known to have its files. A pin
    /// that the policy refuses is left to whoever loads it.
    pub fn confirm(&self, lock: &Lockfile) -> Result<(), InstallError> {
        let mut pins = Vec::from_iter(&lock.skills);
        pins.retain(|(_, pin)| self.sources.check_source(&pin.source).is_ok());
        pinned::confirm(self, &Receipt::read(self.project), &pins).into_values().collect()
    }

    /// Plans to make the disk match the lock, which stays as it is.
    pub fn plan_sync(&self) -> Result<Plan, InstallError> {
        sync::plan(self, OnConflict::Refuse)
    }

    /// Plans to restore each copy that is absent, or that only lacks files, and nothing else.
    pub fn plan_restore(&self) -> Result<Plan, InstallError> {
        sync::plan(self, OnConflict::OnlyRestore)
    }

    /// Plans to move pins to what their sources have now, with a review of each. No names means all.
    pub fn plan_update(&self, names: &[&str], hold: &Hold) -> Result<Plan, InstallError> {
        update::plan(self, names, hold)
    }

    /// Says which pins are behind their sources, with as few downloads as can be. The plan changes nothing.
    pub fn check_for_updates(&self, names: &[&str]) -> Result<Plan, InstallError> {
        update::check(self, names)
    }

    /// Plans to take skills from the disk and the lock. With `folders`, only from those.
    pub fn plan_remove(
        &self,
        names: &[&str],
        folders: &BTreeSet<RelPath>,
    ) -> Result<Plan, InstallError> {
        remove::plan(self, names, folders)
    }

    /// Plans to record how each skill's copy differs from upstream in `skill-patches/NAME.patch`,
    /// and to give the edits to its other copies. With `folders`, only the edits in those count.
    pub fn plan_patch(
        &self,
        names: &[&str],
        folders: &BTreeSet<RelPath>,
    ) -> Result<Plan, InstallError> {
        patch::plan(self, names, folders)
    }

    /// Plans to give each skill's copies upstream's files again. Its patch file is kept aside.
    pub fn plan_drop_patch(&self, names: &[&str]) -> Result<Plan, InstallError> {
        patch::plan_drop(self, names)
    }

    /// Plans to pin the skills that other installers, or people, have put in the agents' folders.
    pub fn plan_import(&self, request: &crate::ImportRequest) -> Result<Plan, InstallError> {
        import::plan(self, request)
    }

    /// Makes the changes of `plan`. It looks at the lock and the copies again first, with other
    /// processes kept out, so that nothing that changed since the plan is lost.
    pub fn apply(&self, plan: Plan) -> Result<Applied, InstallError> {
        plan::apply(self, plan)
    }

    /// Ends a change that was cut off, if there is one. Every command here does so by itself.
    pub fn recover(&self) -> Result<Vec<Warning>, InstallError> {
        Ok(State::read(self)?.warnings)
    }

    /// Compares every copy with the lock, and every pin with the policy. It makes no request.
    pub fn verify(&self) -> Result<Verdict, InstallError> {
        verify::verify(self)
    }

    /// The local edits to each skill that has any, against its pinned bytes. No names means all.
    pub fn diff(&self, names: &[&str]) -> Result<(Vec<SkillDiff>, Vec<Warning>), InstallError> {
        diff::edits(self, names)
    }

    /// Each pin that differs between the lock at the git revision `base` and the present one. No
    /// names means all.
    pub fn diff_since(&self, base: &str, names: &[&str]) -> Result<Vec<PinChange>, InstallError> {
        lock_diff::since(self, base, names)
    }

    /// The bytes that `pin` gives its copies, if they pass the checks of an install. They come from
    /// the cache or a copy, with no request: `None` if neither has them.
    pub fn admitted_copy(
        &self,
        name: &SkillName,
        pin: &Pin,
    ) -> Result<Option<Admitted>, InstallError> {
        pinned::admitted(self, name, pin)
    }

    /// The folder of each of the project's own skills, and of each copy of it. Links are resolved.
    pub fn own_places(&self) -> Result<Vec<camino::Utf8PathBuf>, InstallError> {
        crate::own::places(self)
    }

    /// Puts every pin's upstream bytes in the cache: from its copies, and failing that from its source.
    pub fn fill_cache(
        &self,
    ) -> Result<BTreeMap<SkillName, Result<(), InstallError>>, InstallError> {
        pinned::fill_cache(self)
    }
}
