//! From a lock's pins back to the sources that they came from.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{File, RelPath, SkillName, Tree, TreeBuilder};
use skillmoor_index::ArtifactKind;
use skillmoor_lock::{Download, GitRef, Manifest, Pin, Source};

use crate::{
    Freshness, Latest, Offer, Offering, SourceError, Sources, artifact, folder, git, index,
};

pub(crate) type Pinned<'a> = (&'a SkillName, &'a Pin);

impl Sources {
    /// Opens each upstream once, all at the same time, and gives the results in the order of `pins`.
    pub(crate) fn by_upstream<'a, R>(
        &'a self,
        pins: &[Pinned],
        key: impl Fn(&Pin) -> String,
        open: impl Fn(&[Pinned]) -> Result<Option<Offering<'a>>, SourceError> + Sync,
        read: impl Fn(Option<&Offering>, &[Pinned]) -> Vec<Result<R, SourceError>>,
    ) -> Vec<Result<R, SourceError>> {
        let mut groups = BTreeMap::<String, (Vec<usize>, Vec<Pinned>)>::new();
        for (at, pinned) in pins.iter().enumerate() {
            groups.entry(key(pinned.1)).or_default().extend([(at, *pinned)]);
        }
        let groups: Vec<_> = groups.into_values().collect();
        let mut results = BTreeMap::new();
        for ((places, group), opened) in
            groups
                .iter()
                .zip(skillmoor_os::map_in_parallel(&groups, self.jobs, |(_, group)| open(group)))
        {
            match opened {
                Ok(offering) => results.extend(places.iter().zip(read(offering.as_ref(), group))),
                Err(error) => results.extend(places.iter().map(|at| (at, Err(error.clone())))),
            }
        }
        results.into_values().collect()
    }

    /// The upstream that `group` shares. `None` means that it can't have moved, which is never
    /// the answer `as_pinned`.
    pub(crate) fn reopen(
        &self,
        group: &[Pinned],
        as_pinned: bool,
    ) -> Result<Option<Offering<'_>>, SourceError> {
        let pin = group[0].1;
        match &pin.source {
            Source::Index { index, .. } => {
                index::open(self, index, Freshness::Revalidate).map(Some)
            }
            Source::Folder { path } | Source::WebRoot { path } => {
                folder::open(self, &self.base.join(path.as_str())).map(Some)
            }
            Source::Artifact(download) => {
                let kind = if matches!(download, Download::Archive { .. }) {
                    ArtifactKind::Archive
                } else {
                    ArtifactKind::SkillMd
                };
                artifact::open(self, download.url(), kind, None, Freshness::Revalidate).map(Some)
            }
            Source::Git { remote, reference, commit, .. } => {
                let pinned = || {
                    group.iter().filter_map(|(_, pin)| match &pin.source {
                        Source::Git { commit, path, .. } => {
                            Some((commit, path.as_ref().map_or("", RelPath::as_str)))
                        }
                        _ => None,
                    })
                };
                let remote = git::Remote::connect(self, remote.clone(), None)?;
                let name = reference.as_ref().map_or("HEAD", GitRef::as_str);
                let commit = if as_pinned {
                    // A rebase loses the commit, and often keeps the files.
                    remote.fetch(commit.as_str()).or_else(|error| match error {
                        SourceError::GitNotFound(..) => remote.fetch(name),
                        error => Err(error),
                    })?
                } else {
                    let head = remote.head(reference.as_ref())?;
                    if pinned().all(|(commit, _)| {
                        head.as_ref()
                            .map_or(commit.as_str().starts_with(name), |head| head == commit)
                    }) {
                        return Ok(None);
                    }
                    remote.fetch(name)?
                };
                let folders: BTreeSet<_> = pinned().map(|(_, folder)| folder).collect();
                git::offering(self, remote, reference.clone(), commit, None, &folders).map(Some)
            }
            source => Err(SourceError::NoSkills(source.to_string())),
        }
    }
}

/// Loads, together, each pin's skill that `known` can't settle.
pub(crate) fn load_each(
    offering: Option<&Offering>,
    group: &[Pinned],
    known: impl Fn(&Offer, &Pin) -> Option<Latest>,
    trust: impl Fn(&Pin) -> bool,
) -> Vec<Result<Latest, SourceError>> {
    let Some(offering) = offering else { return vec![Ok(Latest::Same); group.len()] };
    let offers: Vec<_> = group
        .iter()
        .map(|(name, pin)| offering.get(name.as_str()).map(|offer| (offer, known(offer, pin))))
        .collect();
    let wanted: Vec<_> = offers
        .iter()
        .flatten()
        .filter(|(_, known)| known.is_none())
        .map(|(offer, _)| *offer)
        .collect();
    let trusted: BTreeSet<_> =
        group.iter().filter(|(_, pin)| trust(pin)).map(|(name, _)| name.as_str()).collect();
    let mut loaded =
        offering.load(&wanted, |offer| trusted.contains(offer.name.as_str())).into_iter();
    let settle = |offer: Result<(&Offer, Option<Latest>), SourceError>| match offer? {
        (_, Some(latest)) => Ok(latest),
        (offer, None) => {
            Ok(Latest::Moved(Box::new(loaded.next().ok_or_else(|| offer.foreign())??)))
        }
    };
    offers.into_iter().map(settle).collect()
}

pub(crate) fn upstream_key(source: &Source) -> String {
    match source {
        Source::Index { index, .. } => index.to_string(),
        Source::Artifact(download) => format!("artifact {}", download.url()),
        source => source.to_string(),
    }
}

/// The pinned files, if a local source differs from them only as git's checkout changed its line endings.
pub(crate) fn as_committed(pin: &Pin, tree: &Tree) -> Option<Tree> {
    let mut committed = TreeBuilder::new(Default::default());
    for (path, file) in tree.files().filter(|_| matches!(pin.source, Source::Folder { .. })) {
        let content =
            skillmoor_lock::undo_line_endings(file.bytes(), pin.files.get(path.as_str())?.digest);
        committed
            .file(
                path.clone(),
                content.map_or_else(
                    || file.clone(),
                    |content| File::verified(content, file.is_executable()),
                ),
            )
            .ok()?;
    }
    committed.build().ok().filter(|tree| Manifest::of(tree) == pin.files)
}
