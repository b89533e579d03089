//! A pin's own bytes: from the cache, from its copies, or from its source.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use skillmoor_core::{SkillName, Tree};
use skillmoor_lock::Pin;
use skillmoor_source::{SourceError, StoredTree};

use crate::{
    Admitted, InstallError, Installer,
    folders::{Folders, PinnedCopy},
    gate::Inspected,
    plan::State,
    receipt::Receipt,
};

/// A skill's name in the lock, and its pin.
pub(crate) type Pinned<'a> = (&'a SkillName, &'a Pin);

/// What each pin's copies hold.
pub(crate) fn trees(
    installer: &Installer,
    pins: &[Pinned],
) -> BTreeMap<SkillName, Result<StoredTree, SourceError>> {
    let folders = Folders::new(installer.project);
    installer
        .sources
        .restore_copies(pins, |name, pin| upstream_at_hand(installer, &folders, name, pin))
}

/// What a pin's copies hold, with no request.
pub(crate) fn recall(installer: &Installer, name: &SkillName, pin: &Pin) -> Option<Tree> {
    let upstream = upstream_at_hand(installer, &Folders::new(installer.project), name, pin)?;
    installer.sources.adapt(name, pin, upstream).ok()
}

/// As [`recall`], through the gate.
pub(crate) fn admitted(
    installer: &Installer,
    name: &SkillName,
    pin: &Pin,
) -> Result<Option<Admitted>, InstallError> {
    installer.sources.check_source(&pin.source)?;
    let tree = recall(installer, name, pin);
    // A plugin's skills may be all that a checkout has of it.
    for copy in Folders::new(installer.project).reachable_copies(name, pin) {
        if let (None, Some((_, files))) = (&tree, &copy.part)
            && let Some(part) = installer.sources.gather_from(files, &copy.path)
        {
            Inspected::new(part.into()).admit(pin, installer.sources)?;
        }
    }
    tree.map(|tree| Inspected::new(tree.into()).admit(pin, installer.sources)).transpose()
}

/// What one `copy` holds, with no request.
pub(crate) fn recall_copy(installer: &Installer, copy: &PinnedCopy) -> Option<Tree> {
    copy.part.is_none().then(|| recall(installer, copy.name, copy.pin))?
}

/// What `pin`'s patch applies to: upstream's files, after any rename.
pub(crate) fn unpatched(
    installer: &Installer,
    name: &SkillName,
    pin: &Pin,
) -> Result<Tree, InstallError> {
    let upstream = upstream_trees(installer, &[(name, pin)]).remove(name);
    let upstream = upstream.expect("each pin has a result")?.to_tree()?;
    match pin.rename() {
        Some(_) => Ok(skillmoor_adapt::rename(&upstream, name)?.tree),
        None => Ok(upstream),
    }
}

/// Refuses a pin whose patch file isn't the lock's, or doesn't explain its copies.
pub(crate) fn check_adaptation(
    installer: &Installer,
    name: &SkillName,
    pin: &Pin,
) -> Result<(), SourceError> {
    if pin.adaptation.is_none() {
        return Ok(());
    }
    installer.sources.check_adaptation(
        name,
        pin,
        &paths(&Folders::new(installer.project), name, pin),
    )
}

/// Anyone can write a pin that names an allowed source, and commit a copy to match. So under a
/// `sources` policy, each of `pins` that isn't known to be true is fetched from its source.
pub(crate) fn confirm(
    installer: &Installer,
    receipt: &Receipt,
    pins: &[Pinned],
) -> BTreeMap<SkillName, Result<(), InstallError>> {
    let sources = installer.sources;
    let is_in_doubt = |(_, pin): &Pinned| {
        sources.policy().restricts_sources()
            && !receipt.confirmed.contains(&pin.claim())
            && !sources.has_confirmed(pin)
    };
    let doubtful: BTreeMap<_, _> = pins.iter().copied().filter(is_in_doubt).collect();
    let mut results = BTreeMap::new();
    for (name, result) in sources.confirm(&Vec::from_iter(doubtful.clone())) {
        let pin = doubtful[&name];
        let result = result.map_err(|error| match error {
            // With no copy to take on trust, it is an ordinary restore that failed.
            SourceError::Policy(_) => error.into(),
            _ if recall(installer, &name, pin).is_none() => error.into(),
            _ => InstallError::unconfirmed(&name, pin, error),
        });
        results.insert(name, result);
    }
    results
}

pub(crate) fn fill_cache(
    installer: &Installer,
) -> Result<BTreeMap<SkillName, Result<(), InstallError>>, InstallError> {
    let lock = State::read_existing(installer)?.lock;
    let pins = Vec::from_iter(&lock.skills);
    // The machine that gets this cache has neither the receipt nor a network.
    let mut confirmed = confirm(installer, &Receipt::default(), &pins);
    let mut results = BTreeMap::new();
    for (name, tree) in upstream_trees(installer, &pins) {
        let cached = tree.and_then(|tree| installer.sources.keep_in_cache(&tree));
        let result = confirmed.remove(&name).unwrap_or(Ok(())).and(cached.map_err(Into::into));
        results.insert(name, result);
    }
    Ok(results)
}

pub(crate) fn upstream_trees(
    installer: &Installer,
    pins: &[Pinned],
) -> BTreeMap<SkillName, Result<StoredTree, SourceError>> {
    let folders = Folders::new(installer.project);
    installer.sources.restore(pins, |name, pin| upstream_at_hand(installer, &folders, name, pin))
}

fn upstream_at_hand(
    installer: &Installer,
    folders: &Folders,
    name: &SkillName,
    pin: &Pin,
) -> Option<Tree> {
    installer.sources.recall_from_copies(name, pin, &paths(folders, name, pin))
}

fn paths(folders: &Folders, name: &SkillName, pin: &Pin) -> Vec<Utf8PathBuf> {
    folders.reachable_copies(name, pin).into_iter().map(|copy| copy.path).collect()
}
