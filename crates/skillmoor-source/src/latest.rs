//! Whether a pin is behind its source.

use skillmoor_core::Digest;
use skillmoor_lock::{Pin, Source};

use crate::{
    Freshness, Offer, Skill, SourceError, Sources,
    download::Wanted,
    upstream::{Pinned, as_committed, load_each, upstream_key},
};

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
}
