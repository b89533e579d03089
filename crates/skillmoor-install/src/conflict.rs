//! Settles a lock that git has left with a merge conflict.

use std::collections::BTreeMap;

use skillmoor_adapt::Patch;
use skillmoor_core::{Limits, SkillName, Verified, decode_text};
use skillmoor_lock::{Branch, LockConflict, Lockfile, patch_path};

use crate::{
    InstallError, Installer, Project,
    gate::Inspected,
    pinned::{self, Pinned},
    plan::{Desired, OnConflict},
};

/// The lock that both branches come to. `unreadable` is the error for a file whose sides can't be had.
pub(crate) fn merge(
    project: &Project,
    choices: &BTreeMap<SkillName, Branch>,
    unreadable: InstallError,
) -> Result<Lockfile, InstallError> {
    let path = project.lock_path()?;
    let from_markers = || {
        LockConflict::from_markers(&decode_text(
            &skillmoor_os::read(&path, Limits::DOCUMENT_SIZE).ok()?,
        )?)
    };
    let conflict = from_git(project, &path).or_else(from_markers).ok_or(unreadable)?;
    conflict.merge(|name| choices.get(name).copied()).map_err(|names| {
        let versions = |name: SkillName| {
            let sides = [&conflict.ours, &conflict.theirs].map(|lock| &lock.skills[&name]);
            let [ours, theirs] = sides.map(|pin| {
                format!("{} ({})", pin.source.short(), pin.copy_files().digest().short())
            });
            (name, format!("ours is {ours}, theirs {theirs}"))
        };
        InstallError::BothMoved(names.into_iter().map(versions).collect())
    })
}

/// git keeps all three versions while the merge is under way. Its markers may cut across entries.
fn from_git(project: &Project, path: &camino::Utf8Path) -> Option<LockConflict> {
    let checkout = skillmoor_git::Checkout::new(&project.git, path.parent()?);
    let [base, ours, theirs] =
        checkout.merge_stages(path.file_name()?, Limits::DOCUMENT_SIZE).ok()?;
    let parse = |bytes: Option<Vec<u8>>| Lockfile::parse(&bytes?).ok();
    // Both sides may have made the first lock.
    let base = if base.is_some() { parse(base)? } else { Lockfile::default() };
    Some(LockConflict { base, ours: parse(ours)?, theirs: parse(theirs)? })
}

/// For a pin whose side the user chose. git has mixed both sides into its committed copies, and
/// into its patch file.
pub(crate) fn take_chosen(
    installer: &Installer,
    (name, pin): Pinned,
) -> Result<Desired, InstallError> {
    let desired = Desired {
        on_conflict: OnConflict::SetAside,
        ..Desired::new(name.clone(), Some(pin.clone()))
    };
    if installer.sources.read_patch(name, pin).is_ok() {
        return Ok(desired);
    }
    let checkout = installer.project.checkout();
    let is_chosen = |bytes| Verified::check(bytes, pin.patch()?).ok();
    let sides = ["HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"].into_iter();
    let mut patches =
        sides.filter_map(|side| checkout.file_at(side, &patch_path(name), Patch::MAX_SIZE).ok()?);
    let Some(patch) = patches.find_map(is_chosen).map(Patch::new) else { return Ok(desired) };

    let upstream = pinned::upstream_trees(installer, &[(name, pin)]).remove(name);
    let upstream = upstream.expect("each pin has a result")?.to_tree()?;
    let tree = installer.sources.adapt_with(name, pin, upstream, Some(patch.bytes()))?;
    let files = Inspected::new(tree.into()).admit(pin, installer.sources)?;
    Ok(Desired { patch: Some(patch), files: Some(files), ..desired })
}
