//! Layers that are fetched and verified as for an install, and then held in memory.

use camino::Utf8Path;
use skillmoor_core::{ByteSize, Filter, Tree};
use skillmoor_lock::Lockfile;
use skillmoor_source::{Freshness, SourceError, Sources, Spec};

use crate::{DiagnosticKind, Layer, files::Files};

impl Layer {
    /// The skills of an index or a git repository that `names` admits. One with no digest is left
    /// out, unless `spec` is [trusted](Spec::trust_on_first_use).
    pub fn source(sources: &Sources, spec: &Spec, names: &Filter) -> Result<Self, SourceError> {
        let offering = sources.open(spec, Freshness::Cached)?;
        let offers: Vec<_> = offering
            .offers()
            .filter(|offer| names.admits(None, &[&offer.name, offer.folder_name()]))
            .collect();
        let loaded =
            offering.load(&offers, |_| spec.is_trusted()).into_iter().map(|skill| Ok(skill?.tree));
        Ok(Self::fetched(offers.iter().map(|offer| offer.folder_name()).zip(loaded)))
    }

    /// Exactly the bytes that `lock` pins: from the cache or the copies below `root`, and failing that from their sources.
    pub fn locked(sources: &Sources, lock: &Lockfile, root: &Utf8Path) -> Self {
        let trees = sources.restore(&lock.skills.iter().collect::<Vec<_>>(), |name, pin| {
            sources.recall(pin, |path, record| {
                let copies =
                    pin.folders.iter().map(|folder| root.join(format!("{folder}/{name}/{path}")));
                copies
                    .filter_map(|copy| skillmoor_os::read(&copy, ByteSize(record.size)).ok())
                    .collect()
            })
        });
        Self::fetched(lock.skills.keys().map(|name| name.as_str()).zip(trees))
    }

    fn fetched<'a>(trees: impl Iterator<Item = (&'a str, Result<Tree, SourceError>)>) -> Self {
        let mut layer = Self::default();
        for (name, tree) in trees {
            match tree {
                Ok(tree) => layer.add(tree.skill_md().clone().bytes(), name, Files::Memory(tree)),
                Err(error) => layer.note(DiagnosticKind::Unverified, name, error),
            }
        }
        layer
    }
}
