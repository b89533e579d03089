//! From a lock's pins back to their sources: for the pinned bytes, or for what is there now.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_archive::{Layout, unpack};
use skillmoor_core::{
    ByteSize, Digest, Fault, FaultClass, File, RelPath, SkillName, Tree, TreeBuilder, Verified,
};
use skillmoor_fetch::FetchError;
use skillmoor_index::ArtifactKind;
use skillmoor_lock::{Download, FileRecord, GitRef, Manifest, Pin, Source};

use crate::{
    Freshness, NO_DIGEST, Offer, Offering, Skill, SourceError, Sources, artifact, download::Wanted,
    folder, git, index,
};

type Pinned<'a> = (&'a SkillName, &'a Pin);

/// What a pin's source has now.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Latest {
    /// The pinned bytes.
    Same,
    /// Something with this other digest, which wasn't downloaded.
    Announced(Digest),
    /// Other bytes.
    Moved(Box<Skill>),
}

impl Sources {
    /// A pin's files, from the cache and from `elsewhere`, with no request. `elsewhere` may give
    /// anything for a path: only bytes with the pinned digest are used.
    pub fn recall(
        &self,
        pin: &Pin,
        elsewhere: impl Fn(&RelPath, &FileRecord) -> Vec<Vec<u8>>,
    ) -> Option<Tree> {
        let cached = |digest, size| self.cache.as_ref()?.get(digest, ByteSize(size));
        if let Some(Download::Archive { digest, size, .. }) = pin.source.download()
            && let Some(tree) =
                cached(*digest, *size).and_then(|archive| self.pinned_tree(pin, archive).ok())
        {
            return Some(tree);
        }
        let mut tree = TreeBuilder::new(Default::default());
        for (path, record) in pin.files.files() {
            let salvaged = || {
                elsewhere(path, record)
                    .into_iter()
                    .find_map(|bytes| Verified::check(bytes, record.digest).ok())
            };
            let content = cached(record.digest, record.size).or_else(salvaged)?;
            tree.file(path.clone(), File::verified(content, record.executable)).ok()?;
        }
        tree.build().ok().filter(|tree| Manifest::of(tree) == pin.files)
    }

    /// Exactly the pinned files, in order. Those that `at_hand` lacks are asked for at the pinned
    /// URL or commit, and then wherever the source keeps that skill now.
    pub fn restore(
        &self,
        pins: &[Pinned],
        at_hand: impl Fn(&SkillName, &Pin) -> Option<Tree>,
    ) -> Vec<Result<Tree, SourceError>> {
        let recalled: Vec<_> = pins.iter().map(|(name, pin)| at_hand(name, pin)).collect();
        let missing: Vec<_> = pins
            .iter()
            .zip(&recalled)
            .filter(|(_, tree)| tree.is_none())
            .map(|(pinned, _)| *pinned)
            .collect();
        let mut requested = self.request(&missing).into_iter();
        recalled.into_iter().filter_map(|tree| tree.map(Ok).or_else(|| requested.next())).collect()
    }

    fn request(&self, pins: &[Pinned]) -> Vec<Result<Tree, SourceError>> {
        // What was let in once under a raised limit is let in again.
        let mut roomy = self.clone().strict(false);
        let largest = pins.iter().map(|(_, pin)| ByteSize(pin.files.skill_md().size)).max();
        roomy.limits.skill_size = self.limits.skill_size.max(largest.unwrap_or(ByteSize(0)));
        let direct = self.each_download(pins, |(_, pin)| {
            pin.source.download().map(|download| roomy.download_pinned(pin, download))
        });
        let is_settled = |at: &usize| match (&direct[*at], &pins[*at].1.source) {
            (Some(Err(SourceError::Fetch(error))), Source::Index { .. }) => !may_have_moved(error),
            (result, _) => result.is_some(),
        };
        let unsettled: Vec<_> = (0..pins.len()).filter(|at| !is_settled(at)).collect();
        let mut found: BTreeMap<_, _> = unsettled
            .iter()
            .copied()
            .zip(roomy.search(&unsettled.iter().map(|at| pins[*at]).collect::<Vec<_>>()))
            .collect();
        let settle = |(at, direct): (usize, Option<Result<Tree, SourceError>>)| {
            let result = match (direct, found.remove(&at)) {
                (_, Some(Ok(tree))) => Ok(tree),
                (Some(result), _) | (None, Some(result)) => result,
                (None, None) => unreachable!("a pin with no download is searched for"),
            };
            result.map_err(|error| overwritten(pins[at].0, error))
        };
        direct.into_iter().enumerate().map(settle).collect()
    }

    fn download_pinned(&self, pin: &Pin, download: &Download) -> Result<Tree, SourceError> {
        let limit = match download {
            Download::Archive { size, .. } => {
                self.limits.archive_size.max(ByteSize(*size).min(self.limits.unpacked_size))
            }
            _ => self.limits.skill_size,
        };
        let index =
            if let Source::Index { index, .. } = &pin.source { Some((index, index)) } else { None };
        let wanted = Wanted { url: download.url(), digest: Some(pin.digest()), limit, index };
        self.pinned_tree(pin, self.download(&wanted, Freshness::Cached)?)
    }

    fn pinned_tree(&self, pin: &Pin, content: Verified) -> Result<Tree, SourceError> {
        let mut limits = self.limits;
        limits.skill_size = limits.unpacked_size;
        match pin.source.download() {
            Some(Download::Archive { .. }) => {
                matching(pin, unpack(&content, Layout::RootOrFolder, limits)?)
            }
            _ => matching(pin, Tree::lone(File::verified(content, false))),
        }
    }

    fn search(&self, pins: &[Pinned]) -> Vec<Result<Tree, SourceError>> {
        let key = |pin: &Pin| match &pin.source {
            Source::Git { commit, .. } => format!("{} {commit}", pin.source),
            source => upstream_key(source),
        };
        self.by_upstream(
            pins,
            key,
            |group| self.reopen(group, true),
            |offering, group| {
                // Whatever comes is held to the pin's own digests.
                let loaded =
                    load_each(offering, group, |_, _| None, |pin| pin.allow.contains(NO_DIGEST));
                let check = |(loaded, (_, pin)): (Result<Latest, _>, &Pinned)| match loaded? {
                    Latest::Moved(skill) => matching(pin, skill.tree),
                    _ => unreachable!("nothing is settled without loading"),
                };
                loaded.into_iter().zip(group).map(check).collect()
            },
        )
    }

    /// What each pin's source has now, in order. Only what moved is downloaded, and with
    /// `download` off not even that, where a published digest shows it. Content with no digest is
    /// read only for a pin that `trust` accepts.
    pub fn latest(
        &self,
        pins: &[Pinned],
        download: bool,
        trust: impl Fn(&Pin) -> bool,
    ) -> Vec<Result<Latest, SourceError>> {
        // New bytes at a lone artifact's address have no digest, so without trust they are only hashed.
        let is_lone = |pin: &Pin| matches!(pin.source, Source::Artifact(_)) && !trust(pin);
        let hashed = |pin: &Pin| {
            let Source::Artifact(artifact) = &pin.source else { return Ok(Latest::Same) };
            let wanted = Wanted {
                url: artifact.url(),
                digest: None,
                limit: self.limits.archive_size,
                index: None,
            };
            match self.download(&wanted, Freshness::Revalidate)?.digest() {
                digest if digest == pin.digest() => Ok(Latest::Same),
                _ if download => Err(SourceError::DigestNeeded),
                digest => Ok(Latest::Announced(digest)),
            }
        };
        let others: Vec<_> = pins.iter().copied().filter(|(_, pin)| !is_lone(pin)).collect();
        let mut offered = self.offered(&others, download, &trust).into_iter();
        pins.iter()
            .filter_map(|(_, pin)| if is_lone(pin) { Some(hashed(pin)) } else { offered.next() })
            .collect()
    }

    fn offered(
        &self,
        pins: &[Pinned],
        download: bool,
        trust: impl Fn(&Pin) -> bool,
    ) -> Vec<Result<Latest, SourceError>> {
        self.by_upstream(
            pins,
            |pin| upstream_key(&pin.source),
            |group| self.reopen(group, false),
            |offering, group| {
                let known = |offer: &Offer, pin: &Pin| match offer
                    .digest()
                    .filter(|_| matches!(pin.source, Source::Index { .. }))?
                {
                    digest if digest == pin.digest() => Some(Latest::Same),
                    digest => (!download).then_some(Latest::Announced(digest)),
                };
                let settle = |(latest, (_, pin)): (Result<Latest, _>, &Pinned)| match latest? {
                    Latest::Moved(skill)
                        if skill.pin().digest() == pin.digest()
                            || as_committed(pin, &skill.tree).is_some() =>
                    {
                        Ok(Latest::Same)
                    }
                    latest => Ok(latest),
                };
                load_each(offering, group, known, &trust)
                    .into_iter()
                    .zip(group)
                    .map(settle)
                    .collect()
            },
        )
    }

    /// Opens each upstream once, all at the same time, and gives the results in the order of `pins`.
    fn by_upstream<'a, R>(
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
    fn reopen(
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
fn load_each(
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

fn upstream_key(source: &Source) -> String {
    match source {
        Source::Index { index, .. } => index.to_string(),
        Source::Artifact(download) => format!("artifact {}", download.url()),
        source => source.to_string(),
    }
}

fn matching(pin: &Pin, tree: Tree) -> Result<Tree, SourceError> {
    match Manifest::of(&tree) {
        found if found == pin.files => Ok(tree),
        found => as_committed(pin, &tree)
            .ok_or(SourceError::Mismatch(pin.files.digest(), found.digest())),
    }
}

/// The pinned files, if a local source differs from them only as git's checkout changed its line endings.
fn as_committed(pin: &Pin, tree: &Tree) -> Option<Tree> {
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

/// Whether the index may know a better address. A signed URL expires with a 401 or a 403.
fn may_have_moved(error: &FetchError) -> bool {
    error.class() == FaultClass::Refused || matches!(error, FetchError::Unauthorized { .. })
}

fn overwritten(name: &SkillName, error: SourceError) -> SourceError {
    let found = match &error {
        SourceError::Mismatch(expected, actual)
        | SourceError::Fetch(FetchError::Mismatch { expected, actual, .. }) => {
            format!(
                "digest mismatch: lock says {}, source has {}",
                expected.short(),
                actual.short()
            )
        }
        SourceError::Fetch(FetchError::NotFound { .. } | FetchError::TooLarge { .. })
        | SourceError::NotOffered { .. } => error.to_string(),
        _ => return error,
    };
    SourceError::Overwritten(name.clone(), found)
}
