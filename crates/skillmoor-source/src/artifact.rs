//! One SKILL.md or archive, named by its URL.

use skillmoor_core::Digest;
use skillmoor_fetch::{FetchError, redacted};
use skillmoor_index::ArtifactKind;
use skillmoor_lock::Source;
use url::Url;

use crate::{
    Freshness, Offer, Offering, Skill, SourceError, Sources, discover,
    download::{Wanted, limit_of, open_artifact},
    offering::{Place, Store},
};

/// Its name is inside it, so it is downloaded at once.
pub(crate) fn open<'a>(
    sources: &'a Sources,
    url: &Url,
    kind: ArtifactKind,
    digest: Option<Digest>,
    freshness: Freshness,
) -> Result<Offering<'a>, SourceError> {
    let wanted = Wanted { url, digest, limit: limit_of(kind, sources.limits), index: None };
    let content = sources.download(&wanted, freshness).map_err(|error| match error {
        SourceError::Fetch(FetchError::Mismatch { expected, actual, .. }) => {
            SourceError::Mismatch(expected, actual)
        }
        error => error,
    })?;
    let (tree, download) = open_artifact(kind, url, content, sources.layout(), sources.limits)?;
    let mut stems = url.path().rsplit('/').filter_map(|segment| segment.split('.').next());
    let stem = stems.find(|stem| !stem.eq_ignore_ascii_case("skill")).unwrap_or_default();
    let (name, description) = discover::identify(tree.skill_md().bytes(), stem);
    let skill = Skill {
        name: name.parse()?,
        tree,
        source: Source::Artifact(download),
        unverified: digest.is_none(),
    };
    let offer =
        Offer { name, description, place: Ok(Place::Loaded(Box::new(skill))), listed: true };
    Ok(Offering::new(sources, redacted(url), Store::Artifact, vec![offer]))
}
