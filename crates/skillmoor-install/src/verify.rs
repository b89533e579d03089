//! Whether the copies are as the lock says, and the lock as the policy says.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;
use skillmoor_core::{Hint, RelPath, SKILL_MD, SkillName, Warning};
use skillmoor_lock::{Difference, FILE_NAME, Pin, patch_path};
use skillmoor_source::SourceError;

use crate::{
    InstallError, Installer,
    copy::{Comparison, DiskEntry, InstalledCopy, line_endings_warning},
    folders::{Folders, PinnedCopy},
    own,
    pinned::{self, Pinned},
    plan::{Desired, State},
    receipt::Receipt,
};

/// What `verify` found.
#[derive(Debug, Clone, Default)]
pub struct Verdict {
    /// Each file that differs from the lock.
    pub drift: Vec<Drift>,
    /// Each skill that `install` would refuse, and why.
    pub refusals: Vec<(String, InstallError)>,
    /// What else the user should know.
    pub warnings: Vec<Warning>,
}

impl Verdict {
    /// Whether nothing is wrong.
    pub fn is_empty(&self) -> bool {
        self.drift.is_empty() && self.refusals.is_empty()
    }

    fn add(&mut self, name: &SkillName, copies: Vec<CheckedCopy>, place: DriftPlace) {
        for CheckedCopy { shown, edits, warning, .. } in copies {
            self.warnings.extend(warning);
            for (file, edit) in edits {
                let kind = match edit {
                    Difference::Missing => DriftKind::Missing,
                    Difference::Added => DriftKind::Added,
                    _ => DriftKind::Modified,
                };
                self.drift.push(Drift {
                    skill: name.clone(),
                    path: format!("{shown}/{file}"),
                    kind,
                    place,
                });
            }
        }
    }
}

/// One file that isn't as the lock says.
#[derive(Debug, Clone, Serialize)]
pub struct Drift {
    /// Its skill.
    pub skill: SkillName,
    /// The file: from the project's root, or absolute if it is outside.
    pub path: String,
    /// How it differs.
    #[serde(rename = "status")]
    pub kind: DriftKind,
    /// What it is a part of.
    #[serde(skip)]
    pub place: DriftPlace,
}

/// What a file that differs is a part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DriftPlace {
    /// A pinned skill's copy.
    Copy,
    /// A copy of one of the project's own skills.
    OwnCopy,
    /// The lock, or its patches.
    Lock,
}

/// How a file differs from its pin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DriftKind {
    /// Its content or its executable bit differs, or a link stands in its place.
    Modified,
    /// It is pinned and absent.
    Missing,
    /// It is present and not pinned.
    Added,
}

impl fmt::Display for DriftKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Modified => "modified",
            Self::Missing => "missing",
            Self::Added => "added",
        })
    }
}

/// One copy, compared with its pin.
pub(crate) struct CheckedCopy {
    pub(crate) folder: RelPath,
    /// For one skill of a plugin, its folder there.
    pub(crate) within: Option<RelPath>,
    /// Its path, for messages.
    pub(crate) shown: String,
    /// `None` if no folder is there.
    pub(crate) copy: Option<InstalledCopy>,
    pub(crate) edits: BTreeMap<String, Difference>,
    pub(crate) warning: Option<Warning>,
}

pub(crate) fn verify(installer: &Installer) -> Result<Verdict, InstallError> {
    let (_access, state) = State::lock_if_in_use(installer)?;
    let state = state.existing(installer)?;
    let State { lock, receipt, .. } = &state;
    let pins = Vec::from_iter(&lock.skills);
    let mut verdict = Verdict {
        warnings: state.warnings.clone(),
        refusals: refusals(installer, receipt, &pins),
        drift: Vec::new(),
    };
    let own = own::requests(installer, &state);
    for (name, copies) in check_copies(installer, receipt, &pins)? {
        verdict.add(name, copies, DriftPlace::Copy);
        check_adaptation(installer, name, &lock.skills[name], &mut verdict)?;
    }
    for request in own.values() {
        match request {
            Ok(desired) => {
                let copies = check_own_copies(installer, receipt, desired)?;
                verdict.add(&desired.name, copies, DriftPlace::OwnCopy);
            }
            Err(outcome) => verdict
                .refusals
                .extend(outcome.error.clone().map(|error| (outcome.name.clone(), error))),
        }
    }
    verdict.warnings.extend(own::missing_folders(installer));
    verdict.warnings.extend(dropped_copies(installer, receipt, |name| own.contains_key(name))?);
    Ok(verdict)
}

/// Adds a patch file that isn't the lock's, or a lock whose `adapted` files it doesn't explain.
fn check_adaptation(
    installer: &Installer,
    name: &SkillName,
    pin: &Pin,
    verdict: &mut Verdict,
) -> Result<(), InstallError> {
    let Err(error) = pinned::check_adaptation(installer, name, pin) else { return Ok(()) };
    let (path, kind) = match error {
        SourceError::PatchMissing(_) => (patch_path(name), DriftKind::Missing),
        SourceError::PatchDiffers(_) => (patch_path(name), DriftKind::Modified),
        SourceError::AdaptedDiffers(_) => (FILE_NAME.to_owned(), DriftKind::Modified),
        error => return Err(error.into()),
    };
    verdict.warnings.push(Warning::new("adaptation-broken", &error).with_step_of(&error));
    let path = installer.project.show(&installer.project.root().join(path));
    verdict.drift.push(Drift { skill: name.clone(), path, kind, place: DriftPlace::Lock });
    Ok(())
}

/// Sends each pin through the gate, with those of its files that can be had with no request.
fn refusals(
    installer: &Installer,
    receipt: &Receipt,
    pins: &[Pinned],
) -> Vec<(String, InstallError)> {
    let offline = installer.sources.clone().offline(true);
    let installer = &Installer::new(installer.project, &offline, installer.options.clone());
    let confirmed = pinned::confirm(installer, receipt, pins);
    let check = |&(name, pin): &Pinned| {
        if pinned::admitted(installer, name, pin)?.is_some() {
            confirmed.get(name).cloned().transpose()?;
        }
        Ok(())
    };
    let results =
        skillmoor_os::map_on_cores_by_size(pins, |(_, pin)| pin.copy_files().size(), check);
    let names = pins.iter().map(|(name, _)| name.to_string());
    names.zip(results).filter_map(|(name, result)| Some((name, result.err()?))).collect()
}

/// Warns of each copy that was installed here, and that the lock no longer has.
fn dropped_copies(
    installer: &Installer,
    receipt: &Receipt,
    is_own: impl Fn(&str) -> bool,
) -> Result<Vec<Warning>, InstallError> {
    let (project, folders) = (installer.project, Folders::new(installer.project));
    let pinned = project.pinned_copies()?;
    let mut warnings = Vec::new();
    for (name, written) in receipt.copies.iter().filter(|(name, _)| !is_own(name.as_str())) {
        for folder in written.keys() {
            let Ok(path) = folders.resolve(folder).map(|it| it.join(name.as_str())) else {
                continue;
            };
            if !pinned.contains_key(&path) && path.join(SKILL_MD).exists() {
                let copy = project.show_copy(folder, name);
                let message = format!("the lock has dropped {copy}, which is still there");
                let hint =
                    Hint::default().command(["install"]).text(" removes it, unless it was edited");
                warnings.push(Warning::new("copy-dropped", message).with_hint(hint));
            }
        }
    }
    Ok(warnings)
}

/// Compares every copy of each pin.
pub(crate) fn check_copies<'p>(
    installer: &Installer,
    receipt: &Receipt,
    pins: &[Pinned<'p>],
) -> Result<BTreeMap<&'p SkillName, Vec<CheckedCopy>>, InstallError> {
    let folders = Folders::new(installer.project);
    let check_pin = |&(name, pin): &Pinned<'p>| {
        let mut checked = Vec::new();
        for copy in folders.copies(name, pin)? {
            checked.push(check_copy(installer, receipt, &copy)?);
        }
        Ok((name, checked))
    };
    let size = |(_, pin): &&Pinned| pin.copy_files().size();
    skillmoor_os::map_on_cores_by_size(pins, size, check_pin).into_iter().collect()
}

/// Compares each copy of an own skill with its original. A link to that needs no check.
pub(crate) fn check_own_copies(
    installer: &Installer,
    receipt: &Receipt,
    desired: &Desired,
) -> Result<Vec<CheckedCopy>, InstallError> {
    let Desired { name, pin: Some(pin), original: Some(original), .. } = desired else {
        return Ok(Vec::new());
    };
    let mut copies = Folders::new(installer.project).copies(name, pin)?;
    copies.retain(|copy| !original.is_linked_at(&copy.path));
    copies.iter().map(|copy| check_copy(installer, receipt, copy)).collect()
}

fn check_copy(
    installer: &Installer,
    receipt: &Receipt,
    pinned: &PinnedCopy,
) -> Result<CheckedCopy, InstallError> {
    let PinnedCopy { name, folder, ref path, .. } = *pinned;
    let shown = installer.project.show_copy(folder, name);
    let every_file =
        |edit| pinned.files().files().map(|(path, _)| (path.to_string(), edit)).collect();
    let was_written_here = receipt.written(name, folder).is_some();
    let (edits, copy, warning) = match DiskEntry::at(path, installer.project, was_written_here)? {
        DiskEntry::Folder(copy) => {
            let Comparison { edits, converted, .. } =
                copy.compare(pinned.files(), || pinned::recall_copy(installer, pinned))?;
            (edits, Some(copy), (!converted.is_empty()).then(|| line_endings_warning(&shown)))
        }
        DiskEntry::Link => {
            let warning = Warning::new(
                "linked-copy",
                format!("{shown} is a link, and a link isn't verified"),
            );
            let hint =
                Hint::default().command(["install", "--force"]).text(" puts a copy in its place");
            (every_file(Difference::Modified), None, Some(warning.with_hint(hint)))
        }
        DiskEntry::Nothing | DiskEntry::File => (every_file(Difference::Missing), None, None),
    };
    Ok(CheckedCopy {
        folder: folder.clone(),
        within: pinned.part.as_ref().map(|(it, _)| (*it).clone()),
        shown,
        copy,
        edits,
        warning,
    })
}
