use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fmt,
};

use skillmoor_core::{Digest, SKILL_MD, SkillName, Warning};
use skillmoor_index::EntryError;
use skillmoor_lock::{Lacks, Pin, PinnedPlugin, Source};
use skillmoor_skill::Plugin;

use crate::{
    Needed, PLUGIN_PREFIX, SourceError, Sources, StoredTree, backend::Loader, spec::repository_path,
};

const MAX_NEAREST: usize = 3;
const MAX_WARNINGS: usize = 10;

/// One skill's verified files, and where they came from.
#[derive(Debug, Clone)]
pub struct Skill {
    /// The name of the folder that it is installed as.
    pub name: SkillName,
    /// Whether its frontmatter has a name that no agent could use, so that `name` is to be written there.
    pub needs_rename: bool,
    /// Its files.
    pub tree: StoredTree,
    /// Its source, as a lock records it.
    pub source: Source,
    /// Whether any of it was downloaded with no digest to check.
    pub unverified: bool,
    /// What whoever installs it should know.
    pub warnings: Vec<Warning>,
    /// Whether its files are a whole plugin.
    pub is_plugin: bool,
    /// The skills of its source that it can't work without. Only an update fills this in.
    pub needs: Vec<Needed>,
    /// What it uses from outside its folder.
    pub lacks: Lacks,
}

impl Skill {
    /// A pin of these bytes, with no folders yet.
    pub fn pin(&self) -> Pin {
        let mut pin = Pin::new(self.source.clone(), self.tree.manifest().clone());
        let is_plugin = self.is_plugin || self.tree.manifest().get(SKILL_MD).is_none();
        pin.plugin = is_plugin.then(PinnedPlugin::default);
        pin.lacks = self.lacks.clone();
        pin
    }
}

/// One skill that a source offers.
#[derive(Debug, Clone)]
pub struct Offer {
    /// Its name as written, which may be unsafe.
    pub name: String,
    /// Its description as written.
    pub description: Option<String>,
    /// Its place in the list that the backend made, by which the loader finds it again.
    pub(crate) position: usize,
    pub(crate) digest: Option<Digest>,
    pub(crate) folder_name: Option<String>,
    /// Its folder in a source that has folders.
    pub(crate) folder: Option<String>,
    /// Other names that it answers to, where no skill has them as its own.
    pub(crate) aliases: Vec<String>,
    /// Every folder that holds a skill of this name, if there are several.
    pub(crate) rival_folders: Vec<String>,
    /// Whether another of those has as good a claim as `folder`, so that their files must be the same.
    pub(crate) is_contested: bool,
    pub(crate) problem: Option<SourceError>,
    /// The refusal for content with no digest, unless the user trusts it.
    pub(crate) unless_trusted: Option<SourceError>,
    /// False for what counts only when named, such as a test fixture or a skill inside a skill.
    pub(crate) listed: bool,
    pub(crate) plugin: Option<Plugin>,
}

impl Offer {
    pub(crate) fn new(name: String, description: Option<String>) -> Self {
        Self {
            name,
            description,
            position: 0,
            digest: None,
            folder_name: None,
            folder: None,
            aliases: Vec::new(),
            rival_folders: Vec::new(),
            is_contested: false,
            problem: None,
            unless_trusted: None,
            listed: true,
            plugin: None,
        }
    }

    /// The digest that the publisher gives for its one artifact.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// The name of its folder upstream. Where it has none of its own, that is its name.
    pub fn folder_name(&self) -> &str {
        self.folder_name.as_deref().unwrap_or(&self.name)
    }

    /// Whether several folders hold a skill of this name, and `path` is one of them or its SKILL.md.
    pub fn is_one_of_several_at(&self, path: &str) -> bool {
        let Ok(folder) = repository_path(path) else { return false };
        let folder = folder.as_ref().map_or("", |folder| folder.as_str());
        self.rival_folders.iter().any(|rival| rival == folder)
    }

    /// Why it can't be loaded, where that is known without trying.
    pub fn problem(&self) -> Option<&SourceError> {
        self.problem.as_ref()
    }
}

/// Another repository that a source points to, and whose skills it doesn't offer.
pub(crate) struct Submodule {
    pub(crate) path: String,
    pub(crate) repository: String,
}

/// What one source offers.
pub struct Offering<'a> {
    sources: &'a Sources,
    place: String,
    /// The same for every version of the source, where `place` names one.
    pub(crate) unversioned_place: Option<String>,
    pub(crate) loader: Box<dyn Loader>,
    offers: Vec<Offer>,
    by_name: HashMap<String, usize>,
    /// The listed offers, by the last name in their folder's path.
    by_folder: HashMap<String, Vec<usize>>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) submodules: Vec<Submodule>,
}

impl<'a> Offering<'a> {
    /// Of offers that share a name, the first that is listed counts.
    pub(crate) fn new(
        sources: &'a Sources,
        place: String,
        mut all: Vec<Offer>,
        loader: impl Loader + 'static,
    ) -> Self {
        for (position, offer) in all.iter_mut().enumerate() {
            offer.position = position;
        }
        all.sort_by_key(|offer| !offer.listed);
        let mut offers = Vec::new();
        let mut by_name = HashMap::new();
        let mut by_folder = HashMap::<_, Vec<_>>::new();
        for offer in all {
            if !by_name.contains_key(&offer.name) {
                if let Some(folder) = offer.folder.as_ref().filter(|_| offer.listed) {
                    by_folder.entry(last_name(folder).to_owned()).or_default().push(offers.len());
                }
                by_name.insert(offer.name.clone(), offers.len());
                offers.push(offer);
            }
        }
        Self {
            sources,
            place,
            unversioned_place: None,
            loader: Box::new(loader),
            offers,
            by_name,
            by_folder,
            warnings: Vec::new(),
            submodules: Vec::new(),
        }
    }

    /// Refuses a source with nothing in it.
    pub(crate) fn unless_empty(mut self) -> Result<Self, SourceError> {
        if self.offers.iter().any(|offer| offer.listed || offer.problem.is_none()) {
            self.warn_of_what_is_not_listed();
            let more = self.warnings.drain(MAX_WARNINGS.min(self.warnings.len())..).count();
            let message = format!("{more} more warnings about {}", self.place);
            self.warnings.extend((more > 0).then(|| Warning::new("more-warnings", message)));
            return Ok(self);
        }
        if self.submodules.is_empty() {
            return Err(SourceError::NoSkills { place: self.place, why: self.warnings });
        }
        Err(SourceError::Elsewhere {
            what: format!("{} has no skills of its own, and points to", self.place),
            repositories: self
                .submodules
                .iter()
                .take(MAX_WARNINGS)
                .map(|it| it.repository.clone())
                .collect(),
        })
    }

    fn warn_of_what_is_not_listed(&mut self) {
        for Submodule { path, repository } in &self.submodules {
            // Most submodules hold code, and would be named on every install for nothing.
            if path.to_lowercase().contains("skill") {
                let warning = Warning::new(
                    "git-submodule",
                    format!("{path} is a git submodule, and is left out"),
                );
                self.warnings
                    .push(warning.with_hint(format!("install its skills from {repository}")));
            }
        }
        if self.offers().chain(self.plugins()).next().is_none() {
            let names: Vec<_> = self.offers.iter().take(MAX_WARNINGS).map(|it| &*it.name).collect();
            let message =
                format!("{} has only test fixtures, drafts or internal skills", self.place);
            let hint = format!("name one to take it: {}", names.join(", "));
            self.warnings.push(Warning::new("only-unlisted", message).with_hint(hint));
        }
    }

    /// The source, for a message.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// What the user should know about the source as a whole.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Every skill, in the source's order.
    pub fn offers(&self) -> impl Iterator<Item = &Offer> {
        self.offers.iter().filter(|offer| offer.listed)
    }

    /// The one of [`offers`](Self::offers) that has exactly this name.
    pub(crate) fn listed_as(&self, name: &str) -> Option<&Offer> {
        self.by_name.get(name).map(|index| &self.offers[*index]).filter(|offer| offer.listed)
    }

    /// Those of [`offers`](Self::offers) whose folder is `path`, or ends in it.
    pub(crate) fn listed_at(&self, path: &str) -> impl Iterator<Item = &Offer> {
        let indexes = self.by_folder.get(last_name(path)).into_iter().flatten();
        indexes.map(|index| &self.offers[*index]).filter(move |offer| {
            let above = offer.folder.as_ref().and_then(|folder| folder.strip_suffix(path));
            above.is_some_and(|above| above.is_empty() || above.ends_with('/'))
        })
    }

    pub(crate) fn all_offers(&self) -> impl Iterator<Item = &Offer> {
        self.offers.iter()
    }

    /// The skill with this name. Failing that, the one with this name in its frontmatter, such as
    /// `Convex Best Practices`, or in a folder of this name.
    pub fn get(&self, name: &str) -> Result<&Offer, SourceError> {
        let by_name = |name: &str| self.by_name.get(name).map(|index| &self.offers[*index]);
        let found = match name.strip_prefix(PLUGIN_PREFIX) {
            Some(plugin) => by_name(&format!("{PLUGIN_PREFIX}{}", SkillName::slug(plugin))),
            None => by_name(name)
                .or_else(|| self.by_alias(name))
                .or_else(|| by_name(&SkillName::slug(name))),
        };
        let offer = found.ok_or_else(|| self.not_offered(name))?;
        if let Some(SourceError::Entry(EntryError::UnknownType(kind))) = &offer.problem {
            return Err(SourceError::Skipped { kind: kind.clone(), nearest: self.nearest(name) });
        }
        Ok(offer)
    }

    /// An alias that two listed skills share names neither.
    fn by_alias(&self, name: &str) -> Option<&Offer> {
        let has_alias = |offer: &&Offer| offer.aliases.iter().any(|alias| alias == name);
        let mut offers = self.offers.iter().filter(has_alias);
        let first = offers.next()?;
        offers.next().is_none_or(|second| first.listed && !second.listed).then_some(first)
    }

    fn nearest(&self, name: &str) -> Vec<String> {
        nearest_names(name, self.offers().map(|offer| offer.name.as_str()))
    }

    pub(crate) fn not_offered(&self, name: &str) -> SourceError {
        if let Some(plugin) = name.strip_prefix(PLUGIN_PREFIX) {
            let nearest = nearest_names(plugin, self.plugins().filter_map(Offer::plugin_name));
            return SourceError::NoSuchPlugin {
                name: plugin.to_owned(),
                place: self.place.clone(),
                nearest,
            };
        }
        if self.plugins().any(|offer| offer.plugin_name() == Some(name)) {
            return SourceError::IsPlugin(name.to_owned());
        }
        if let Some(submodule) =
            self.submodules.iter().find(|it| it.path.rsplit('/').next() == Some(name))
        {
            return SourceError::Elsewhere {
                what: format!("{name:?} is in another repository"),
                repositories: vec![submodule.repository.clone()],
            };
        }
        SourceError::NotOffered {
            name: name.to_owned(),
            place: self.place.clone(),
            nearest: self.nearest(name),
            submodules: self
                .submodules
                .iter()
                .take(MAX_NEAREST)
                .map(|it| it.repository.clone())
                .collect(),
        }
    }

    /// Fetches and verifies `offers`, in order. One that has no digest is refused before any
    /// request, unless `trust` accepts it.
    pub fn load(
        &self,
        offers: &[&Offer],
        trust: impl Fn(&Offer) -> bool,
    ) -> Vec<Result<Skill, SourceError>> {
        let names: Vec<_> = offers.iter().map(|offer| offer.name.as_str()).collect();
        let loaded = self.load_named(&names, trust);
        names.iter().map(|name| loaded[name].clone()).collect()
    }

    /// As [`load`](Self::load), by name, or by `./FOLDER` for one of several with a name. The result has every one of `names`.
    pub fn load_named<'n>(
        &self,
        names: &[&'n str],
        trust: impl Fn(&Offer) -> bool,
    ) -> BTreeMap<&'n str, Result<Skill, SourceError>> {
        let mut results = BTreeMap::new();
        let mut loadable = BTreeMap::new();
        for name in names {
            match self.loadable(name, &trust) {
                Ok(offer) => drop(loadable.insert(*name, offer)),
                Err(error) => drop(results.insert(*name, Err(error))),
            }
        }
        let offers: Vec<_> = loadable.values().map(|offer| &**offer).collect();
        results.extend(loadable.keys().copied().zip(self.loader.load(self.sources, &offers)));
        results
    }

    fn loadable(
        &self,
        name: &str,
        trust: impl Fn(&Offer) -> bool,
    ) -> Result<Cow<'_, Offer>, SourceError> {
        let in_folder = name.strip_prefix("./").and_then(|folder| {
            let offer =
                self.offers.iter().find(|it| it.rival_folders.iter().any(|it| it == folder))?;
            Some(Offer { folder: Some(folder.to_owned()), is_contested: false, ..offer.clone() })
        });
        let offer = match in_folder {
            Some(offer) => Cow::Owned(offer),
            None => Cow::Borrowed(self.get(name)?),
        };
        match (&offer.problem, &offer.unless_trusted) {
            (Some(problem), _) => Err(problem.clone()),
            (None, Some(refusal)) if !trust(&offer) => Err(refusal.clone()),
            _ => Ok(offer),
        }
    }
}

impl fmt::Debug for Offering<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Offering")
            .field("place", &self.place)
            .field("offers", &self.offers)
            .finish_non_exhaustive()
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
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
