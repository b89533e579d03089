//! What becomes of a skill's file in `skill-patches/`.

use camino::Utf8Path;
use skillmoor_adapt::Patch;
use skillmoor_core::{ByteSize, Digest};
use skillmoor_lock::{Pin, patch_path};

use super::{
    Desired, OnConflict,
    change::{Change, Owner, PlannedStep},
};
use crate::{
    InstallError, Installer, PatchOutcome, Status, disk, pinned,
    transaction::{Content, StagingSite, Step, Target},
};

/// git would turn a patch's CRLF into LF when it is committed, and no checkout could undo that.
pub(crate) const ATTRIBUTES: &[u8] = b"*.patch -text\n";

/// `old` is the skill's pin in the lock now.
pub(super) fn decide(
    installer: &Installer,
    desired: &Desired,
    old: Option<&Pin>,
    change: &mut Change,
) -> Result<(), InstallError> {
    let name = &desired.name;
    if let Some(pin) = &desired.pin
        && desired.patch.is_none()
    {
        pinned::check_adaptation(installer, name, pin)?;
    }
    let locked = old.and_then(Pin::patch);
    let wanted = desired.pin.as_ref().and_then(Pin::patch);
    if desired.patch.is_none() && wanted == locked {
        return Ok(());
    }

    let target = Target::Patch { name: name.clone() };
    let folder = target.folder(installer.project)?;
    let path = folder.join(target.file_name());
    let has = |pin: Option<&Pin>| {
        pin.is_some_and(|pin| matches!(installer.sources.read_patch(name, pin), Ok(Some(_))))
    };
    let exists = disk::exists(&path);
    if has(desired.pin.as_ref()) || (!exists && wanted.is_none()) {
        return Ok(());
    }
    let is_ours = has(old);
    let may_displace = installer.options.force || desired.on_conflict == OnConflict::SetAside;
    if exists && !is_ours && wanted.is_some() && !may_displace {
        return Err(InstallError::PatchInTheWay(patch_path(name)));
    }
    let is_disposable = is_ours && desired.supersedes_patch;
    let step = Step {
        target,
        incoming: wanted.map(Content::File),
        disposable: if is_disposable { digest_of(&path).map(Content::File) } else { None },
        local_files: Vec::new(),
        site: StagingSite::of(installer.project, &folder)?,
    };
    if desired.patch.as_ref().is_some_and(|patch| patch.bytes().contains(&b'\r'))
        && !disk::exists(folder.join(Target::PatchAttributes.file_name()))
    {
        let step = Step {
            target: Target::PatchAttributes,
            incoming: Some(Content::File(Digest::of(ATTRIBUTES))),
            disposable: Some(Content::File(Digest::of(ATTRIBUTES))),
            local_files: Vec::new(),
            site: step.site,
        };
        change.steps.push(PlannedStep { step, owner: Owner::Patch, within: None });
    }
    change.steps.push(PlannedStep { step, owner: Owner::Patch, within: None });
    let status = match (locked, wanted) {
        (_, None) => Status::Removed,
        (None, Some(_)) => Status::Installed,
        _ if locked == wanted => Status::Restored,
        _ => Status::Updated,
    };
    let path = installer.project.show(&path);
    change.outcome.patch = Some(PatchOutcome { path, status, displaced: None });
    Ok(())
}

/// The digest of a patch file as it is on disk, with whatever line endings git gave it.
pub(crate) fn digest_of(path: &Utf8Path) -> Option<Digest> {
    let bytes = skillmoor_os::read(path, ByteSize(2 * Patch::MAX_SIZE.0)).ok()?;
    Some(Digest::of(&bytes))
}
