//! What a repository, a package or a local folder offers: one skill for each name, from the folder with the
//! best claim to it.

mod choose;
mod lacks;
mod loader;
mod plugins;

use std::collections::{BTreeMap, BTreeSet};

use choose::{Choice, Claim, Claimant};
use loader::FolderLoader;
pub(crate) use loader::{Folder, FolderReader};
pub use plugins::PLUGIN_PREFIX;
use skillmoor_core::{Digest, SKILL_MD, SkillName, Warning};
use skillmoor_lock::Pin;
use skillmoor_skill::{Discovery, FolderKind, Plugins, Role, RootSkill};

use crate::{
    Offer, Offering, Sources, Wishes, backend::Pinned, name::Identity, package::qualify_namesakes,
};

/// The files of a source, as far as they decide what it offers. Paths are from its root, which is "".
pub(crate) struct Listing<'a> {
    /// Each SKILL.md and plugin manifest.
    pub(crate) paths: Vec<&'a str>,
    pub(crate) read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    /// The skills' folders that are links, or whose SKILL.md is one.
    pub(crate) links: BTreeSet<&'a str>,
    /// The skills' folders that git ignores.
    pub(crate) ignored: BTreeSet<&'a str>,
    /// It stands in for the name of the root folder.
    pub(crate) root_name: &'a str,
    pub(crate) root_skill: RootSkill,
    /// Each skill, however it is grouped or nested, is to stand alone under a valid name of its own.
    pub(crate) flatten: bool,
    /// Each pin that the source is opened for, with its folder.
    pub(crate) pins: Vec<(&'a str, Pinned<'a>)>,
}

/// What a [`Listing`] offers.
pub(crate) struct Discovered {
    offers: Vec<Offer>,
    /// One for each offer that is a skill. Those come first.
    choices: Vec<Choice>,
    /// For a skill's folder, the folders in it of the skills that it doesn't carry along.
    left_out: BTreeMap<String, Vec<String>>,
    flatten: bool,
    is_repository: bool,
    plugins: Plugins,
}

struct Candidate<'a> {
    claimant: Claimant<'a>,
    identity: Identity,
}

impl Listing<'_> {
    pub(crate) fn discover(&self, wishes: &Wishes) -> Discovered {
        let plugins = Plugins::read(self.paths.iter().copied(), self.read);
        let discovery = Discovery {
            any_case: false,
            root_skill: self.root_skill,
            flatten: self.flatten,
            plugins,
        };
        let found = discovery.find(self.paths.iter().copied(), self.read);
        let mut roles: BTreeMap<_, _> = found.iter().map(|it| (&*it.folder, it.role)).collect();
        // A pin may come from a folder that only `--path` reaches.
        for (folder, _) in &self.pins {
            if !roles.contains_key(folder) && self.paths.contains(&&*skill_md_in(folder)) {
                roles.insert(folder, Role::Nested);
            }
        }
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (folder, role) in roles.iter().filter(|_| !self.is_for_plugins()) {
            let candidate = self.candidate(folder, *role, &discovery.plugins, wishes);
            by_name.entry(candidate.identity.name.clone()).or_default().push(candidate);
        }
        if self.flatten {
            self.separate_namesakes(&mut by_name);
        }
        let (mut offers, choices): (Vec<_>, _) =
            by_name.into_values().map(|all| self.offer(wishes, all)).unzip();
        if !self.flatten {
            offers.extend(self.plugin_offers(wishes));
        }
        Discovered {
            offers,
            choices,
            left_out: self.left_out(&roles),
            flatten: self.flatten,
            is_repository: self.root_skill == RootSkill::Repository,
            plugins: discovery.plugins,
        }
    }

    fn candidate<'a>(
        &self,
        folder: &'a str,
        role: Role,
        plugins: &Plugins,
        wishes: &Wishes,
    ) -> Candidate<'a> {
        let folder_name = folder_name(folder).unwrap_or(self.root_name);
        // One that can't be read is still offered, so that loading it gives the reason.
        let skill_md = (self.read)(&skill_md_in(folder)).unwrap_or_default();
        let mut identity = Identity::of(&skill_md, folder_name);
        let pinned = self.pins.iter().find(|(path, _)| *path == folder).map(|(_, pinned)| *pinned);
        let claim = match role {
            _ if pinned.is_some() => Claim::Pinned,
            _ if identity.is_template => Claim::Unlisted,
            Role::Nested
                if wishes.full_depth
                    && !identity.is_internal
                    && !self.ignored.contains(folder)
                    && !FolderKind::Fixtures.is_in(folder) =>
            {
                Claim::Secondary
            }
            Role::Nested => Claim::Nested,
            // To point at a skill's own folder is to name it.
            _ if folder.is_empty() => Claim::Plain,
            Role::Skill if identity.is_internal || self.ignored.contains(folder) => Claim::Unlisted,
            Role::Skill if plugins.declares(folder) => Claim::Declared,
            Role::Skill => Claim::of_path(folder),
            _ => Claim::Unlisted,
        };
        // A pin whose name wasn't the frontmatter's, such as an imported one, keeps that name.
        let was_renamed = |pin: &Pin| {
            pin.allow.contains("name-mismatch")
                || pin.upstream_files().skill_md().digest == Digest::of(&skill_md)
        };
        if let Some((name, pin)) = pinned
            && (self.flatten
                || identity.written_name.as_ref() != Some(&identity.name)
                || was_renamed(pin))
        {
            identity.name = name.to_string();
        }
        let claimant = Claimant { folder, claim, is_link: self.links.contains(folder) };
        Candidate { claimant, identity }
    }

    /// Gives a name of its own to each of several different skills with an equal claim to one name.
    fn separate_namesakes(&self, by_name: &mut BTreeMap<String, Vec<Candidate>>) {
        for name in Vec::from_iter(by_name.keys().cloned()) {
            let claimants = by_name[&name].iter().map(|it| &it.claimant);
            let best = claimants.clone().map(|it| it.claim).min().filter(|it| it.is_listed());
            let folders: Vec<_> =
                claimants.filter(|it| Some(it.claim) == best).map(|it| it.folder).collect();
            if folders.len() < 2 {
                continue;
            }
            let texts: BTreeSet<_> =
                folders.iter().map(|it| (self.read)(&skill_md_in(it))).collect();
            let is_free = |new: &String| *new == name || !by_name.contains_key(new);
            let Some(new_names) = qualify_namesakes(&name, &folders) else { continue };
            if texts.len() == 1 || !new_names.values().all(is_free) {
                continue;
            }
            // Those with a weaker claim are copies of these, and are dropped.
            for mut candidate in by_name.remove(&name).unwrap_or_default() {
                if let Some(new_name) = new_names.get(candidate.claimant.folder) {
                    candidate.identity.name.clone_from(new_name);
                    by_name.insert(new_name.clone(), vec![candidate]);
                }
            }
        }
    }

    fn offer(&self, wishes: &Wishes, mut candidates: Vec<Candidate>) -> (Offer, Choice) {
        // `DIR/NAME` chooses among the folders that hold a skill of one name.
        let is_named = |it: &Candidate| {
            wishes.likely_names.iter().any(|name| ends_with_path(it.claimant.folder, name))
        };
        if self.pins.is_empty() && candidates.iter().any(is_named) {
            candidates.retain(is_named);
        }
        let (claimants, mut identities): (Vec<_>, Vec<_>) =
            candidates.into_iter().map(|it| (it.claimant, it.identity)).unzip();
        let choice = choose::choose(&claimants, &wishes.pinned_builds, &wishes.agent_folders);
        let taken = claimants.iter().position(|it| it.folder == choice.folders[0]).unwrap_or(0);
        let identity = identities.swap_remove(taken);
        let mut offer = Offer::new(identity.name, identity.description);
        offer.problem = offer.name.parse::<SkillName>().err().map(Into::into);
        offer.listed = claimants[taken].claim.is_listed();
        offer.folder_name = folder_name(claimants[taken].folder).map(str::to_owned);
        offer.folder = Some(claimants[taken].folder.to_owned());
        offer.is_contested = choice.folders.len() > 1;
        if claimants.len() > 1 {
            offer.rival_folders = claimants.iter().map(|it| it.folder.to_owned()).collect();
        }
        // A pin must never follow another skill that happens to answer to its name.
        if self.pins.is_empty() {
            offer.aliases =
                identity.written_name.into_iter().chain(offer.folder_name.clone()).collect();
            let paths =
                wishes.likely_names.iter().filter(|it| ends_with_path(claimants[taken].folder, it));
            offer.aliases.extend(paths.cloned());
        }
        (offer, choice)
    }

    fn left_out(&self, roles: &BTreeMap<&str, Role>) -> BTreeMap<String, Vec<String>> {
        let mut left_out = BTreeMap::from([(String::new(), self.beside_root(roles))]);
        if self.flatten {
            for (folder, _) in roles.iter().filter(|(_, role)| **role != Role::Nested) {
                for (at, _) in folder.match_indices('/') {
                    let (outer, inner) = (&folder[..at], &folder[at + 1..]);
                    left_out.entry(outer.to_owned()).or_default().push(inner.to_owned());
                }
            }
        }
        left_out
    }

    /// A pin that carries another skill along goes on doing so, or it could never be restored.
    fn beside_root(&self, roles: &BTreeMap<&str, Role>) -> Vec<String> {
        let is_carried = |folder: &str| {
            let mut root_pins = self.pins.iter().filter(|(pinned, _)| pinned.is_empty());
            root_pins.any(|(_, (_, pin))| pin.upstream_files().get(&skill_md_in(folder)).is_some())
        };
        let own_skills =
            roles.iter().filter(|(folder, role)| !folder.is_empty() && **role != Role::Nested);
        own_skills
            .map(|(folder, _)| (*folder).to_owned())
            .filter(|folder| !is_carried(folder))
            .collect()
    }
}

/// Sorts folders that hold the same skill, so that the publisher's own comes before its copies.
pub(crate) fn by_claim(folders: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut folders = Vec::from_iter(folders);
    folders.sort_by_key(|folder| Claim::of_path(folder));
    folders
}

/// Whether `folder` is below `examples/`, `deprecated/` or the like.
pub(crate) fn is_secondary(folder: &str) -> bool {
    Claim::of_path(folder) == Claim::Secondary
}

/// Whether `typed` is a path with several parts, and the end of `folder`.
fn ends_with_path(folder: &str, typed: &str) -> bool {
    let path = typed.trim_start_matches("./").trim_end_matches('/');
    path.contains('/') && format!("/{folder}").ends_with(&format!("/{path}"))
}

/// Whether the file at `path` in a skill or a plugin is where an agent looks, and so none of a code base's.
pub(crate) fn is_for_agents(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or_default();
    [SKILL_MD, "skills", "commands", "hooks"].contains(&top)
        || FolderKind::of(top).is_some_and(FolderKind::is_usual_in_a_skill)
}

pub(crate) fn skill_md_in(folder: &str) -> String {
    if folder.is_empty() { SKILL_MD.to_owned() } else { format!("{folder}/{SKILL_MD}") }
}

fn folder_name(folder: &str) -> Option<&str> {
    folder.rsplit('/').next().filter(|name| !name.is_empty())
}

impl Discovered {
    pub(crate) fn into_offering(
        self,
        sources: &Sources,
        place: String,
        reader: impl FolderReader + 'static,
    ) -> Offering<'_> {
        let Self { offers, choices, left_out, flatten, is_repository, plugins } = self;
        let whole = offers
            .iter()
            .filter_map(|offer| offer.plugin.clone())
            .map(lacks::PluginParts::new)
            .collect();
        let loader =
            FolderLoader { reader, plugins: whole, choices, left_out, flatten, is_repository };
        let mut offering = Offering::new(sources, place, offers, loader);
        for problem in plugins.problems() {
            offering.warnings.push(Warning::new("marketplace-invalid", problem));
        }
        offering
    }
}
