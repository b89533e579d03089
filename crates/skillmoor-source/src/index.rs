//! A publisher's index, on a site or in a local web root.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use camino::{Utf8Path, Utf8PathBuf};
use percent_encoding::percent_decode_str;
use skillmoor_core::{File, Limits, SKILL_MD, SkillName, Tree, TreeBuilder, TreeError, Verified};
use skillmoor_fetch::{FetchError, redacted, without_secrets};
use skillmoor_index::{
    Content, Deviation, EntryError, Index, IndexError, LEGACY_PATH, RemoteFile, WELL_KNOWN_PATH,
};
use skillmoor_lock::{Download, Source};
use url::Url;

use crate::{
    Freshness, Offer, Offering, Skill, SourceError, Sources,
    download::{Wanted, limit_of, open_artifact, refuse_web_page},
    offering::{Place, Store},
};

pub(crate) struct Publisher {
    requested: Url,
    found: Url,
    /// Where `file:` URLs are read from. An index on the network has none, so it can't name a file.
    web_root: Option<Utf8PathBuf>,
    freshness: Freshness,
}

pub(crate) fn open_site<'a>(
    sources: &'a Sources,
    site: &Url,
    either_scheme: bool,
    freshness: Freshness,
) -> Result<Offering<'a>, SourceError> {
    let open_at = |path| {
        let mut url = site.clone();
        url.set_path(&format!("{}{path}", site.path()));
        open(sources, &url, freshness)
    };
    let absence = |result: &Result<Offering, SourceError>| match result {
        Err(SourceError::Fetch(FetchError::NotFound { .. })) => Some("is not found (404)"),
        Err(SourceError::Index(_, IndexError::WebPage)) => Some("is a web page"),
        _ => None,
    };
    let current = open_at(WELL_KNOWN_PATH);
    if either_scheme
        && matches!(
            current,
            Err(SourceError::Fetch(
                FetchError::Network { .. } | FetchError::Status { status: 400, .. }
            ))
        )
    {
        let mut secure = site.clone();
        let _ = secure.set_scheme("https");
        return match open_site(sources, &secure, false, freshness) {
            Err(SourceError::Fetch(FetchError::Network { .. })) => current,
            result => result,
        };
    }
    let Some(reason) = absence(&current) else { return current };
    let legacy = open_at(LEGACY_PATH);
    if absence(&legacy).is_some() {
        Err(SourceError::NoIndex(redacted(site), reason))
    } else {
        legacy
    }
}

pub(crate) fn open<'a>(
    sources: &'a Sources,
    url: &Url,
    freshness: Freshness,
) -> Result<Offering<'a>, SourceError> {
    let (found, body) = sources.document(url, freshness)?;
    Publisher { requested: url.clone(), found, web_root: None, freshness }.offering(
        sources,
        redacted(url),
        &body,
    )
}

/// `None` if `root` holds no index.
pub(crate) fn open_web_root<'a>(
    sources: &'a Sources,
    root: &Utf8Path,
) -> Result<Option<Offering<'a>>, SourceError> {
    for path in [WELL_KNOWN_PATH, LEGACY_PATH] {
        let Some(body) = skillmoor_os::read_if_present(&root.join(path), Limits::DOCUMENT_SIZE)?
        else {
            continue;
        };
        let url = Url::parse(&format!("file:///{path}")).expect("a constant URL");
        let publisher = Publisher {
            requested: url.clone(),
            found: url,
            web_root: Some(root.to_owned()),
            freshness: Freshness::Revalidate,
        };
        return publisher.offering(sources, sources.local_path(root)?.to_string(), &body).map(Some);
    }
    Ok(None)
}

/// One skill's downloads share this, so that the rest stop once one has failed or the limit is met.
#[derive(Default)]
struct Tally {
    bytes: AtomicU64,
    failed: AtomicBool,
}

/// What one download gave.
enum Part {
    Skill(Tree, Download),
    File(Verified),
    Skipped,
}

impl Publisher {
    fn offering<'a>(
        self,
        sources: &'a Sources,
        place: String,
        body: &[u8],
    ) -> Result<Offering<'a>, SourceError> {
        let index = Index::parse(body, &self.found)
            .map_err(|error| SourceError::Index(place.clone(), error))?;
        let inexact = |deviations: &[Deviation]| match deviations.first().filter(|_| sources.strict)
        {
            Some(deviation) => Err(SourceError::Inexact(deviation.clone())),
            None => Ok(()),
        };
        inexact(&index.deviations)?;
        let invented = index
            .deviations
            .iter()
            .filter(|deviation| matches!(deviation, Deviation::SchemaInvented(_)));
        let mut warnings: Vec<_> = invented
            .map(|deviation| format!("{deviation}; its entries are read by their shape"))
            .collect();
        let offer = |entry: skillmoor_index::Entry| {
            let skipped = entry
                .content
                .as_ref()
                .err()
                .filter(|error| matches!(error, EntryError::UnknownType(_)));
            warnings.extend(skipped.map(|error| format!("skipped {:?}: {error}", entry.name)));
            let listed = skipped.is_none();
            let place = entry
                .content
                .map_err(SourceError::from)
                .and_then(|content| inexact(&entry.deviations).map(|()| Place::Entry(content)));
            Offer { name: entry.name, description: entry.description, place, listed }
        };
        let offers = index.entries.into_iter().map(offer).collect();
        let mut offering = Offering::new(sources, place, Store::Index(Box::new(self)), offers);
        offering.warnings = warnings;
        Ok(offering)
    }

    pub(crate) fn load(
        &self,
        sources: &Sources,
        offers: &[&Offer],
        trust: &dyn Fn(&Offer) -> bool,
    ) -> Vec<Result<Skill, SourceError>> {
        let admitted: Vec<_> = offers
            .iter()
            .map(|offer| {
                admit(offer, trust).map(|(name, content)| (name, content, Tally::default()))
            })
            .collect();
        let count =
            |content: &Content| if let Content::Files(files) = content { files.len() } else { 1 };
        let jobs: Vec<_> = admitted
            .iter()
            .flatten()
            .flat_map(|(_, content, tally)| {
                (0..count(content)).map(move |at| (*content, at, tally))
            })
            .collect();
        let parts = sources.each_download(&jobs, |(content, at, tally)| {
            self.part(sources, content, *at, tally)
                .inspect_err(|_| tally.failed.store(true, Relaxed))
        });
        let mut parts = parts.into_iter();
        let finish = |admitted: &Result<(SkillName, &Content, Tally), SourceError>| {
            let (name, content, _) = admitted.as_ref().map_err(Clone::clone)?;
            let own: Vec<_> = parts.by_ref().take(count(content)).collect();
            let mut own = own.into_iter().collect::<Result<Vec<_>, _>>()?;
            let (tree, download) =
                match (content, own.pop_if(|part| matches!(part, Part::Skill(..)))) {
                    (_, Some(Part::Skill(tree, download))) => (tree, Some(download)),
                    (Content::Files(files), _) => (assemble(files, own, sources.limits)?, None),
                    _ => {
                        return Err(
                            EntryError::Malformed("is of a kind that can't be installed").into()
                        );
                    }
                };
            let source = match &self.web_root {
                Some(root) => {
                    sources.store_files(&tree);
                    Source::WebRoot { path: sources.local_path(root)? }
                }
                None => Source::Index { index: without_secrets(&self.requested), download },
            };
            Ok(Skill { name: name.clone(), tree, source, unverified: lacks_digest(content) })
        };
        admitted.iter().map(finish).collect()
    }

    fn part(
        &self,
        sources: &Sources,
        content: &Content,
        at: usize,
        tally: &Tally,
    ) -> Result<Part, SourceError> {
        let (limits, index) = (sources.limits, Some((&self.requested, &self.found)));
        match content {
            Content::Artifact(artifact) => {
                let wanted = Wanted {
                    url: &artifact.url,
                    digest: artifact.digest,
                    limit: limit_of(artifact.kind, limits),
                    index,
                };
                let (tree, download) = open_artifact(
                    artifact.kind,
                    &artifact.url,
                    self.read(sources, wanted)?,
                    sources.layout(),
                    limits,
                )?;
                Ok(Part::Skill(tree, download))
            }
            Content::Files(files) if !tally.failed.load(Relaxed) => {
                let RemoteFile { path, url, digest, .. } = &files[at];
                let limit =
                    if path.as_str() == SKILL_MD { limits.skill_size } else { limits.archive_size };
                let content = self.read(sources, Wanted { url, digest: *digest, limit, index })?;
                // A host that answers every path with its home page would hide a missing file.
                if path.as_str().ends_with(".md") {
                    refuse_web_page(url, &content)?;
                }
                let size = content.bytes().len() as u64;
                if tally.bytes.fetch_add(size, Relaxed) + size > limits.unpacked_size.0 {
                    return Err(TreeError::TooLarge(limits.unpacked_size).into());
                }
                Ok(Part::File(content))
            }
            _ => Ok(Part::Skipped),
        }
    }

    fn read(&self, sources: &Sources, wanted: Wanted) -> Result<Verified, SourceError> {
        let Some(root) = &self.web_root else { return sources.download(&wanted, self.freshness) };
        if wanted.url.scheme() != "file" {
            return sources.download(&Wanted { index: None, ..wanted }, self.freshness);
        }
        let path = percent_decode_str(wanted.url.path()).decode_utf8_lossy();
        let file = skillmoor_os::canonical(&root.join(path.trim_start_matches('/')))
            .ok()
            .filter(|file| file.starts_with(root));
        let bytes = file
            .map(|file| skillmoor_os::read_if_present(&file, wanted.limit))
            .transpose()?
            .flatten();
        let content = Verified::trust_on_first_use(
            bytes.ok_or_else(|| SourceError::NotInWebRoot(path.into_owned()))?,
        );
        match wanted.digest {
            Some(expected) if expected != content.digest() => {
                Err(FetchError::mismatch(expected, &content).into())
            }
            _ => Ok(content),
        }
    }
}

fn admit<'a>(
    offer: &'a Offer,
    trust: &dyn Fn(&Offer) -> bool,
) -> Result<(SkillName, &'a Content), SourceError> {
    match offer.place.as_ref().map_err(Clone::clone)? {
        Place::Entry(content) if lacks_digest(content) && !trust(offer) => {
            Err(SourceError::NoDigest)
        }
        Place::Entry(content) => Ok((offer.name.parse()?, content)),
        _ => Err(offer.foreign()),
    }
}

fn lacks_digest(content: &Content) -> bool {
    match content {
        Content::Artifact(artifact) => artifact.digest.is_none(),
        Content::Files(files) => files.iter().any(|file| file.digest.is_none()),
        _ => true,
    }
}

fn assemble(files: &[RemoteFile], parts: Vec<Part>, limits: Limits) -> Result<Tree, TreeError> {
    let mut tree = TreeBuilder::new(limits);
    for (file, part) in files.iter().zip(parts) {
        if let Part::File(content) = part {
            tree.file(file.path.clone(), File::verified(content, false))?;
        }
    }
    tree.build()
}
