//! One skill's part of a plan: the steps that take its copies from what they are to what is wanted.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
};

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{ByteSize, Hint, RelPath, SKILL_MD, SkillName, show_path};
use skillmoor_lock::{Lockfile, Manifest, Pin, Source};

use super::{
    Desired, Request, State,
    decide::{Action, Decision, Expected},
    patch_file,
};
use crate::{
    CopyOutcome, InstallError, Installer, Outcome, Project, Status,
    folders::Folders,
    gate::Inspected,
    pinned,
    transaction::{Content, StagingSite, Step, Target},
};

pub(super) struct Change {
    /// `None` once the skill is refused or has failed.
    pub(super) desired: Option<Desired>,
    pub(super) outcome: Outcome,
    pub(super) steps: Vec<PlannedStep>,
    /// Its entries in the receipt afterwards. A plugin has one for each of its skills too.
    pub(super) written: BTreeMap<SkillName, BTreeMap<RelPath, Manifest>>,
    /// Whether its pin has passed the gate.
    is_admitted: bool,
}

pub(super) struct PlannedStep {
    pub(super) step: Step,
    pub(super) owner: Owner,
    /// For one skill of a plugin, its folder there.
    pub(super) within: Option<RelPath>,
}

/// The part of an outcome that a step is reported in.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    /// The copy with this index.
    Copy(usize),
    Patch,
}

impl From<Request> for Change {
    fn from(request: Request) -> Self {
        let (outcome, desired) = match request {
            Ok(mut desired) => {
                let (findings, warnings) =
                    (take(&mut desired.findings), take(&mut desired.warnings));
                (
                    Outcome {
                        findings,
                        warnings,
                        ..Outcome::new(&desired.name, Status::Unchanged, None)
                    },
                    Some(desired),
                )
            }
            Err(outcome) => (*outcome, None),
        };
        Self { desired, outcome, steps: Vec::new(), written: BTreeMap::new(), is_admitted: false }
    }
}

impl Change {
    /// Leaves the skill as it is, because of `error`.
    pub(super) fn stop(&mut self, error: InstallError) {
        let original = self.desired.as_ref().and_then(|desired| desired.original.as_ref());
        let hint = original.filter(|_| matches!(error, InstallError::Edited { .. })).map(|original| {
            Hint::new("it is a copy of ").path(&original.path).text(
                ": make the edit there. --force then replaces the copy, and keeps it under .skillmoor/displaced",
            )
        });
        *self = Err(Outcome { hint, ..Outcome::stopped(&self.outcome.name, error) }.into()).into();
    }

    /// Leaves the skill at its `old` pin.
    pub(super) fn decline(&mut self, old: Option<&Pin>) {
        let mut outcome = Outcome::new(&self.outcome.name, Status::Outdated, old.map(Pin::digest));
        outcome.available = self.outcome.digest;
        for copy in take(&mut self.outcome.copies) {
            outcome.copies.push(CopyOutcome { status: Status::Outdated, ..copy });
        }
        *self = Err(outcome.into()).into();
    }

    /// Whether it changes a copy or the `lock`.
    pub(super) fn has_effect(&self, lock: &Lockfile) -> bool {
        let Some(desired) = &self.desired else { return false };
        !self.steps.is_empty()
            || (desired.original.is_none()
                && desired.pin.as_ref() != lock.skills.get(&desired.name))
    }

    /// Forgetting a copy that is long gone is no news.
    pub(super) fn is_worth_reporting(&self) -> bool {
        self.outcome.status != Status::Unchanged
            || self.outcome.digest.is_some()
            || !self.outcome.copies.is_empty()
    }

    fn size(&self) -> ByteSize {
        let pin = self.desired.as_ref().and_then(|desired| desired.pin.as_ref());
        pin.map_or(ByteSize(0), |pin| pin.copy_files().size())
    }
}

pub(super) fn lock_after(before: &Lockfile, changes: &[Change]) -> Lockfile {
    let mut lock = before.clone();
    for Desired { name, pin, original, .. } in changes.iter().flat_map(|change| &change.desired) {
        match pin {
            _ if original.is_some() => None,
            Some(pin) => lock.skills.insert(name.clone(), pin.clone()),
            None => lock.skills.remove(name),
        };
    }
    lock
}

/// Reads the copies, and gives each of `changes` its steps. They were asked for `before`.
pub(super) fn decide_all(
    installer: &Installer,
    changes: Vec<&mut Change>,
    before: &State,
    now: &State,
) {
    let folders = Folders::new(installer.project);
    let size = |change: &&mut Change| {
        let old = now.lock.skills.get(change.outcome.name.as_str());
        ByteSize(change.size().0 + old.map_or(0, |pin| pin.copy_files().size().0))
    };
    skillmoor_os::map_on_cores_by_size(changes, size, |change| {
        let Some(mut desired) = change.desired.take() else { return };
        let [was, is] = [before, now].map(|state| state.lock.skills.get(&desired.name));
        change.is_admitted &= was == is;
        let decided = follow(&mut desired, was, is)
            .and_then(|()| decide(installer, &desired, now, &folders, change));
        change.desired = Some(desired);
        if let Err(error) = decided {
            change.stop(error);
        }
    });
}

/// Fits `desired` to a pin that another process may have changed from what it `was` to what it `is`.
fn follow(desired: &mut Desired, was: Option<&Pin>, is: Option<&Pin>) -> Result<(), InstallError> {
    if was == is {
        return Ok(());
    }
    if desired.pin.as_ref() == was {
        // The command only wants the disk to match the lock.
        (desired.pin, desired.files, desired.is_confirmed) = (is.cloned(), None, false);
        return Ok(());
    }
    match (&mut desired.pin, is) {
        (None, _) => Ok(()),
        (Some(pin), Some(is)) if pin.claim() == is.claim() && pin.adaptation == is.adaptation => {
            pin.folders.extend(is.folders.iter().cloned());
            pin.dirs.extend(is.dirs.iter().cloned());
            Ok(())
        }
        _ => Err(InstallError::Raced),
    }
}

fn decide(
    installer: &Installer,
    desired: &Desired,
    state: &State,
    folders: &Folders,
    change: &mut Change,
) -> Result<(), InstallError> {
    let name = &desired.name;
    let old = state.lock.skills.get(name);
    let status =
        if desired.pin.is_none() && old.is_some() { Status::Removed } else { Status::Unchanged };
    change.outcome = Outcome {
        findings: take(&mut change.outcome.findings),
        warnings: take(&mut change.outcome.warnings),
        powers: change.outcome.powers.take(),
        needed_by: take(&mut change.outcome.needed_by),
        ..Outcome::new(
            name,
            status,
            desired.pin.as_ref().filter(|_| desired.original.is_none()).map(Pin::digest),
        )
    };
    change.steps.clear();
    change.written =
        names_of(desired, old).into_iter().map(|name| (name.clone(), BTreeMap::new())).collect();
    patch_file::decide(installer, desired, old, change)?;
    for place in places(desired, state, folders)? {
        decide_place(installer, desired, place, folders, change)?;
    }
    let outcome = &mut change.outcome;
    outcome.status = outcome.copies.iter().map(|copy| copy.status).fold(status, Status::max);
    if outcome.status == Status::Unchanged && outcome.patch.is_some() {
        outcome.status = Status::Restored;
    }
    Ok(())
}

/// Where a skill has, had or should have a copy.
struct Place<'a> {
    target: Target,
    path: Utf8PathBuf,
    /// Its path, for messages.
    shown: String,
    expected: Expected<'a>,
}

fn decide_place(
    installer: &Installer,
    desired: &Desired,
    Place { target, path, shown, expected }: Place,
    folders: &Folders,
    change: &mut Change,
) -> Result<(), InstallError> {
    let project = installer.project;
    if desired.original.is_none()
        && expected.wanted.as_ref().is_some_and(|copy| overlaps(project, &copy.pin.source, &path))
    {
        return Err(InstallError::Overlap(shown));
    }
    let Decision { mut action, local_files, warning } =
        expected.decide(installer, &path, &shown, desired.on_conflict)?;
    let warnings = &mut change.outcome.warnings;
    warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
    // With its patch file gone or changed, the copy may be all that is left of the edits.
    if let (Action::Replace(_), None, Some(old)) = (&action, &desired.patch, &expected.locked)
        && installer.sources.read_patch(&desired.name, old.pin).is_err()
    {
        action = Action::Displace;
    }
    if let Target::Copy { folder, name } = &target {
        // The receipt must go on saying what is really there.
        let files = if action == Action::Leave {
            expected.last_written
        } else {
            expected.wanted.as_ref().map(|it| it.files())
        };
        change
            .written
            .entry(name.clone())
            .or_default()
            .extend(files.map(|it| (folder.clone(), it.clone())));
    }
    let pinned = expected.wanted.as_ref().or(expected.locked.as_ref());
    let main_file = pinned.map_or(SKILL_MD, |copy| copy.main_file());
    let Some(status) = expected.status_after(&action) else { return Ok(()) };
    if expected.changes_disk(&action) {
        let site = match &target {
            Target::Copy { folder, .. } => folders.staging_site(folder)?,
            moved => StagingSite::of(project, &moved.folder(project)?)?,
        };
        let within = expected.wanted.as_ref().and_then(|copy| Some(copy.part.as_ref()?.0.clone()));
        let incoming = match expected.link(&path) {
            Some(target) => Some(Content::Link(target)),
            None => expected.wanted.map(|copy| Content::Folder(copy.files().clone())),
        };
        let disposable = match action {
            Action::Replace(files) => Some(Content::Folder(files)),
            _ => None,
        };
        let step = Step { target, incoming, disposable, local_files, site };
        change.steps.push(PlannedStep {
            step,
            within,
            owner: Owner::Copy(change.outcome.copies.len()),
        });
    }
    let path = format!("{shown}/{main_file}");
    change.outcome.copies.push(CopyOutcome { path, status, displaced: None });
    Ok(())
}

/// The copies that are wanted, and then those that are no longer.
fn places<'a>(
    desired: &'a Desired,
    state: &'a State,
    folders: &Folders,
) -> Result<Vec<Place<'a>>, InstallError> {
    let (project, name) = (folders.project, &desired.name);
    let wanted = match &desired.pin {
        Some(pin) => folders.copies(name, pin)?,
        None => Vec::new(),
    };
    let locked = state.lock.skills.get(name).map(|pin| folders.reachable_copies(name, pin));
    let locked = locked.unwrap_or_default();
    let mut spots: Vec<_> =
        wanted.iter().chain(&locked).map(|copy| (copy.name, copy.folder)).collect();
    for name in names_of(desired, state.lock.skills.get(name)) {
        let written = state.receipt.copies.get(name).into_iter().flat_map(BTreeMap::keys);
        spots.extend(written.map(|folder| (name, folder)));
    }
    spots.extend(desired.also_remove_from.iter().map(|folder| (name, folder)));

    let mut places = Vec::<Place>::new();
    for (name, folder) in spots {
        // Nothing was ever written through a folder that is refused.
        let path_in = |folder: &RelPath| Some(folders.resolve(folder).ok()?.join(name.as_str()));
        let Some(path) = path_in(folder) else { continue };
        // Two folders may be one through a link.
        if places.iter().any(|other| other.path == path) {
            continue;
        }
        let mut written = state.receipt.copies.get(name).into_iter().flatten();
        let last_written = written.find(|(other, _)| path_in(other).as_ref() == Some(&path));
        let expected = Expected {
            name: &desired.name,
            wanted: wanted.iter().find(|copy| copy.path == path).cloned(),
            locked: locked.iter().find(|copy| copy.path == path).cloned(),
            last_written: last_written.map(|(_, files)| files),
            original: desired.original.as_ref(),
        };
        let [new, old] =
            [&expected.wanted, &expected.locked].map(|it| it.as_ref().map(|it| it.files()));
        if new.is_none() || old.is_some_and(|old| Some(old) != new) {
            places.extend(moved_places(state, folder, &path, name, &expected));
        }
        let target = Target::Copy { folder: folder.clone(), name: name.clone() };
        places.push(Place { target, path, shown: project.show_copy(folder, name), expected });
    }
    Ok(places)
}

/// The names that its copies have, before and after.
fn names_of<'a>(desired: &'a Desired, old: Option<&'a Pin>) -> BTreeSet<&'a SkillName> {
    desired.pin.iter().chain(old).flat_map(Pin::loose_skills).chain([&desired.name]).collect()
}

/// The copies that were written to `folder` when a variable put it elsewhere than at `path`.
fn moved_places<'a>(
    state: &State,
    folder: &RelPath,
    path: &Utf8Path,
    name: &SkillName,
    expected: &Expected<'a>,
) -> Vec<Place<'a>> {
    let mut places = Vec::new();
    for other in state.receipt.places.get(folder).into_iter().flatten() {
        let moved = other.join(name.as_str());
        if moved != path && moved.is_dir() {
            let target = Target::MovedCopy { folder: other.clone(), name: name.clone() };
            places.push(Place {
                target,
                shown: show_path(&moved),
                path: moved,
                expected: expected.clone(),
            });
        }
    }
    places
}

/// Whether a local `source` is inside the `copy`, or a skill's source folder holds the copy.
pub(crate) fn overlaps(project: &Project, source: &Source, copy: &Utf8Path) -> bool {
    let local = source.local_path().map(|path| skillmoor_os::canonical(&project.root().join(path)));
    let Some(Ok(local)) = local else { return false };
    local.starts_with(copy) || (source.local_folder().is_some() && copy.starts_with(local))
}

/// Sends each pin through the gate, and gets the files of those that write a copy.
pub(super) fn admit_all(installer: &Installer, changes: &mut [Change], state: &State) {
    let mut to_confirm = Vec::new();
    let mut to_load = Vec::new();
    for change in changes.iter() {
        let Some(Desired { name, pin: Some(pin), files, is_confirmed, original: None, .. }) =
            &change.desired
        else {
            continue;
        };
        // Taking a copy away is always allowed.
        if !change.is_admitted && !is_confirmed && change.outcome.status != Status::Removed {
            to_confirm.push((name, pin));
        }
        let writes_a_copy =
            change.steps.iter().any(|it| matches!(it.step.incoming, Some(Content::Folder(_))));
        if files.is_none() && writes_a_copy {
            to_load.push((name, pin));
        }
    }
    let confirmed = pinned::confirm(installer, &state.receipt, &to_confirm);
    to_load.retain(|(name, _)| !matches!(confirmed.get(*name), Some(Err(_))));
    let trees = pinned::trees(installer, &to_load);

    skillmoor_os::map_on_cores_by_size(
        Vec::from_iter(changes),
        |change| change.size(),
        |change| {
            let is_checked = change.is_admitted || change.outcome.status == Status::Removed;
            let Some(desired) = &mut change.desired else { return };
            let Desired { name, pin: Some(pin), files, is_confirmed, original: None, .. } = desired
            else {
                return;
            };
            let mut admit = || {
                *is_confirmed |= confirmed.get(name).cloned().transpose()?.is_some();
                if let Some(tree) = trees.get(name) {
                    *files = Some(Inspected::new(tree.clone()?).admit(pin, installer.sources)?);
                } else if files.is_none() && !is_checked {
                    admit_in_place(installer, name, pin, state)?;
                }
                Ok(files.as_ref().map(|files| files.powers().to_vec()))
            };
            match admit() {
                Ok(powers) => (change.outcome.powers, change.is_admitted) = (powers, true),
                Err(error) => change.stop(error),
            }
        },
    );
}

/// The gate, for copies that are there already. Those that we wrote have passed it, but the policy may be new.
fn admit_in_place(
    installer: &Installer,
    name: &SkillName,
    pin: &Pin,
    state: &State,
) -> Result<(), InstallError> {
    let is_ours = |folder| state.receipt.written(name, folder) == Some(pin.copy_files());
    if installer.sources.policy().denies_any_power() || !pin.folders.iter().all(is_ours) {
        pinned::admitted(installer, name, pin)?;
    }
    Ok(installer.sources.check_source(&pin.source)?)
}
