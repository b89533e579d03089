//! One download, through the cache, and the tree that it holds.

use skillmoor_archive::{Layout, unpack};
use skillmoor_core::{ByteSize, Digest, File, Limits, Tree, Verified, is_web_page};
use skillmoor_fetch::{Get, redacted, without_secrets};
use skillmoor_index::ArtifactKind;
use skillmoor_lock::Download;
use url::Url;

use crate::{Event, Freshness, SourceError, Sources};

pub(crate) struct Wanted<'a> {
    pub(crate) url: &'a Url,
    /// `None` only where the user has agreed to go without.
    pub(crate) digest: Option<Digest>,
    pub(crate) limit: ByteSize,
    /// The index that names it: as requested, and after redirects.
    pub(crate) index: Option<(&'a Url, &'a Url)>,
}

impl Sources {
    pub(crate) fn download(
        &self,
        wanted: &Wanted,
        freshness: Freshness,
    ) -> Result<Verified, SourceError> {
        let Wanted { url, digest, limit, index } = *wanted;
        let cache = self.cache.as_ref().filter(|_| freshness == Freshness::Cached);
        if let Some(cached) = cache.zip(digest).and_then(|(cache, digest)| cache.get(digest, limit))
        {
            return Ok(cached);
        }
        if self.offline {
            return Err(SourceError::Offline(redacted(url)));
        }
        let on_bytes = |count| self.emit(Event::Received(count));
        let mut get = Get::new(url, limit).progress(&on_bytes);
        if let Some((requested, found)) = index {
            get = get.named_by(requested, found);
        }
        let download = match digest {
            Some(digest) => self.fetcher.verified(&get, digest)?,
            None => Verified::trust_on_first_use(self.fetcher.unverified(&get)?.body),
        };
        self.store_download(&download);
        Ok(download)
    }

    /// Runs one download for each item, at most `jobs` at once, and reports the progress.
    pub(crate) fn each_download<T: Sync, R: Send + Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        self.emit(Event::Queued(items.len()));
        skillmoor_os::map_in_parallel(items, self.jobs, |item| {
            let result = work(item);
            self.emit(Event::Finished);
            result
        })
    }
}

pub(crate) fn limit_of(kind: ArtifactKind, limits: Limits) -> ByteSize {
    if kind == ArtifactKind::Archive { limits.archive_size } else { limits.skill_size }
}

/// The skill in an artifact, and the artifact as a lock records it.
pub(crate) fn open_artifact(
    kind: ArtifactKind,
    url: &Url,
    content: Verified,
    layout: Layout,
    limits: Limits,
) -> Result<(Tree, Download), SourceError> {
    let pinned = without_secrets(url);
    if kind == ArtifactKind::Archive {
        let download = Download::Archive {
            url: pinned,
            digest: content.digest(),
            size: content.bytes().len() as u64,
        };
        return Ok((unpack(&content, layout, limits)?, download));
    }
    refuse_web_page(url, &content)?;
    Ok((Tree::lone(File::verified(content, false)), Download::SkillMd { url: pinned }))
}

pub(crate) fn refuse_web_page(url: &Url, content: &Verified) -> Result<(), SourceError> {
    if is_web_page(content.bytes()) { Err(SourceError::WebPage(redacted(url))) } else { Ok(()) }
}
