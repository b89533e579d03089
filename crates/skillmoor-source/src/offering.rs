use std::collections::HashMap;

use skillmoor_core::{Digest, SkillName, Tree};
use skillmoor_index::{Content, EntryError};
use skillmoor_lock::{Manifest, Pin, Source};

use crate::{Event, SourceError, Sources, folder::Folder, git::Snapshot, index::Publisher};

const MAX_NEAREST: usize = 3;
const MAX_WARNINGS: usize = 10;

/// One skill's verified files, and where they came from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Skill {
    /// The name of the folder that it is installed as.
    pub name: SkillName,
    /// Its files.
    pub tree: Tree,
    /// Its source, as a lock records it.
    pub source: Source,
    /// Whether any of it was downloaded with no digest to check.
    pub unverified: bool,
}

impl Skill {
    /// A pin of these bytes, with no folders yet.
    pub fn pin(&self) -> Pin {
        Pin::new(self.source.clone(), Manifest::of(&self.tree))
    }
}

/// One skill that a source offers.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Offer {
    /// Its name as written, which may be unsafe.
    pub name: String,
    /// Its description as written.
    pub description: Option<String>,
    pub(crate) place: Result<Place, SourceError>,
    /// False for what counts only when named: another type of entry, or a skill inside a skill.
    pub(crate) listed: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Place {
    Entry(Content),
    /// Every folder that has an equal claim to the name. The root is "".
    Folders(Vec<String>),
    Loaded(Box<Skill>),
}

impl Offer {
    /// The digest that the publisher gives for its one artifact.
    pub fn digest(&self) -> Option<Digest> {
        match &self.place {
            Ok(Place::Entry(Content::Artifact(artifact))) => artifact.digest,
            _ => None,
        }
    }

    /// The name of its folder upstream. Where it has none of its own, that is its name.
    pub fn folder_name(&self) -> &str {
        let folder = crate::discover::folders_of(self)
            .ok()
            .and_then(|folders| folders.first()?.rsplit('/').next());
        folder.filter(|name| !name.is_empty()).unwrap_or(&self.name)
    }

    /// Why it can't be loaded, where that is known without trying.
    pub fn problem(&self) -> Option<&SourceError> {
        self.place.as_ref().err()
    }
}

pub(crate) enum Store {
    Index(Box<Publisher>),
    Git(Box<Snapshot>),
    Folder(Folder),
    Artifact,
}

/// What one source offers.
pub struct Offering<'a> {
    pub(crate) sources: &'a Sources,
    place: String,
    store: Store,
    offers: Vec<Offer>,
    by_name: HashMap<String, usize>,
    pub(crate) warnings: Vec<String>,
}

impl<'a> Offering<'a> {
    pub(crate) fn new(
        sources: &'a Sources,
        place: String,
        store: Store,
        mut offers: Vec<Offer>,
    ) -> Self {
        offers.sort_by_key(|offer| !offer.listed);
        let mut by_name = HashMap::new();
        offers.retain(|offer| {
            let next = by_name.len();
            *by_name.entry(offer.name.clone()).or_insert(next) == next
        });
        Self { sources, place, store, offers, by_name, warnings: Vec::new() }
    }

    /// Gives the warnings, and refuses a source with nothing in it.
    pub(crate) fn announce(self) -> Result<Self, SourceError> {
        let more = self.warnings.len().saturating_sub(MAX_WARNINGS);
        let summary = (more > 0).then(|| format!("{more} more warnings about {}", self.place));
        for warning in self.warnings.iter().take(MAX_WARNINGS).cloned().chain(summary) {
            self.sources.emit(Event::Warning(warning));
        }
        if self.offers().next().is_none() {
            return Err(SourceError::NoSkills(self.place));
        }
        Ok(self)
    }

    /// The source, for a message.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// Every skill, in the source's order.
    pub fn offers(&self) -> impl Iterator<Item = &Offer> {
        self.offers.iter().filter(|offer| offer.listed)
    }

    /// The skill with this name.
    pub fn get(&self, name: &str) -> Result<&Offer, SourceError> {
        let nearest = || nearest_names(name, self.offers().map(|offer| offer.name.as_str()));
        match self.by_name.get(name).map(|index| &self.offers[*index]) {
            Some(Offer {
                place: Err(SourceError::Entry(EntryError::UnknownType(kind))), ..
            }) => Err(SourceError::Skipped { kind: kind.clone(), nearest: nearest() }),
            Some(offer) => Ok(offer),
            None => Err(SourceError::NotOffered {
                name: name.to_owned(),
                place: self.place.clone(),
                nearest: nearest(),
            }),
        }
    }

    /// Fetches and verifies `offers`, in order. One that has no digest is refused before any
    /// request, unless `trust` accepts it.
    pub fn load(
        &self,
        offers: &[&Offer],
        trust: impl Fn(&Offer) -> bool,
    ) -> Vec<Result<Skill, SourceError>> {
        match &self.store {
            Store::Index(publisher) => publisher.load(self.sources, offers, &trust),
            Store::Git(snapshot) => snapshot.load(self.sources, offers),
            Store::Folder(folder) => {
                offers.iter().map(|offer| folder.load(self.sources, offer)).collect()
            }
            Store::Artifact => offers
                .iter()
                .map(|offer| match offer.place.clone()? {
                    Place::Loaded(skill) => Ok(*skill),
                    _ => Err(offer.foreign()),
                })
                .collect(),
        }
    }
}

impl Offer {
    /// The error for an offer that another source made.
    pub(crate) fn foreign(&self) -> SourceError {
        SourceError::NotOffered {
            name: self.name.clone(),
            place: "this source".to_owned(),
            nearest: Vec::new(),
        }
    }
}

/// The few `known` names that are most like `name`, nearest first.
pub fn nearest_names<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let name: String = name.chars().take(64).flat_map(char::to_lowercase).collect();
    let rank = |known: &'a str| (!known.contains(&name), strsim::levenshtein(known, &name), known);
    let mut ranked: Vec<_> =
        known.into_iter().filter(|known| known.len() <= 256).map(rank).collect();
    ranked.sort_unstable();
    ranked.iter().take(MAX_NEAREST).map(|(.., known)| (*known).to_owned()).collect()
}
