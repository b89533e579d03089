//! A pin's own bytes: from the cache, from a copy, or from its source.

use std::collections::BTreeMap;

use skillmoor_archive::{Layout, unpack};
use skillmoor_core::{
    ByteSize, Fault, FaultClass, File, RelPath, SkillName, Tree, TreeBuilder, Verified,
};
use skillmoor_fetch::FetchError;
use skillmoor_lock::{Download, FileRecord, Manifest, Pin, Source};

use crate::{
    Freshness, Latest, NO_DIGEST, SourceError, Sources,
    download::Wanted,
    upstream::{Pinned, as_committed, load_each, upstream_key},
};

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
        at_hand: impl Fn(&SkillName, &Pin) -> Option<Tree> + Sync,
    ) -> Vec<Result<Tree, SourceError>> {
        let recalled = skillmoor_os::map_on_cores(pins, |(name, pin)| at_hand(name, pin));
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
}

fn matching(pin: &Pin, tree: Tree) -> Result<Tree, SourceError> {
    match Manifest::of(&tree) {
        found if found == pin.files => Ok(tree),
        found => as_committed(pin, &tree)
            .ok_or(SourceError::Mismatch(pin.files.digest(), found.digest())),
    }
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
