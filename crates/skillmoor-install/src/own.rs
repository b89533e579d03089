//! The skills that are written in the project. They have no pin: each agent gets a link to the
//! original, or else a copy that follows it.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{File, Limits, RelPath, SKILL_MD, SkillName, TreeBuilder, Warning};
use skillmoor_lint::OutgoingFilter;
use skillmoor_lock::{Manifest, Pin, Source};

use crate::{
    InstallError, Installer, Outcome, Project, admit,
    copy::InstalledCopy,
    folders::Folders,
    plan::{Desired, OnConflict, Request, State, overlaps},
};

/// Groups such as `skills/frontend/forms` go no deeper than this.
const MAX_DEPTH: usize = 4;

/// A folder of the project's own skills, and the agents' folders that are to have them.
#[derive(Debug, Clone)]
pub struct OwnFolder {
    /// The folder: absolute, with links resolved.
    pub path: Utf8PathBuf,
    /// The folders that get a link to each skill.
    pub linked_from: BTreeSet<RelPath>,
    /// The folders that get a copy, since their agent, the system or git would lose a link.
    pub copied_to: BTreeSet<RelPath>,
}

/// One of the project's own skills.
#[derive(Debug, Clone)]
pub(crate) struct Original {
    pub(crate) path: Utf8PathBuf,
    pub(crate) linked_from: BTreeSet<RelPath>,
}

/// The folders of the skills in each own folder. A copy that we wrote there is none of them.
pub(crate) fn find<'a>(
    installer: &'a Installer,
    state: &State,
) -> Vec<(Utf8PathBuf, &'a OwnFolder)> {
    let folders = Folders::new(installer.project);
    let mut copies = BTreeSet::new();
    for (name, pin) in state.lock.skills.iter().filter(|_| !installer.options.own.is_empty()) {
        copies.extend(folders.reachable_copies(name, pin).into_iter().map(|copy| copy.path));
        // A skill that was pinned from there stays a pin.
        copies.extend(
            pin.source.local_folder().and_then(|it| {
                skillmoor_os::resolve(&folders.project.root().join(it.as_str())).ok()
            }),
        );
    }
    let mut found = Vec::new();
    for own in &installer.options.own {
        let is_written = |path: &Utf8Path| {
            let written = path.file_name().and_then(|name| state.receipt.copies.get(name));
            let mut written = written.into_iter().flat_map(BTreeMap::keys);
            written
                .any(|folder| folders.resolve(folder).is_ok_and(|it| Some(&*it) == path.parent()))
        };
        let skills = skills_below(&own.path, MAX_DEPTH).into_iter();
        found.extend(
            skills
                .filter(|path| !copies.contains(path) && !is_written(path))
                .map(|path| (path, own)),
        );
    }
    found
}

pub(crate) fn places(installer: &Installer) -> Result<Vec<Utf8PathBuf>, InstallError> {
    let folders = Folders::new(installer.project);
    let mut places = Vec::new();
    for (path, own) in find(installer, &State::read(installer)?) {
        let name = SkillName::slug(path.file_name().unwrap_or_default());
        let agents =
            own.linked_from.iter().chain(&own.copied_to).filter_map(|it| folders.resolve(it).ok());
        places.extend(agents.map(|folder| folder.join(&name)).chain([path]));
    }
    Ok(places)
}

/// A mistyped or renamed folder would otherwise take all of its skills away without a word.
pub(crate) fn missing_folders(installer: &Installer) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for own in installer.options.own.iter().filter(|own| !own.path.is_dir()) {
        let message =
            format!("`own` names {}, which is no folder", installer.project.show(&own.path));
        warnings
            .push(Warning::new("own-missing", message).with_hint("correct it in skillmoor.toml"));
    }
    warnings
}

/// Refuses each new pin that would take the place of an own skill.
pub(crate) fn refuse_their_names(installer: &Installer, state: &State, requests: &mut [Request]) {
    for (path, _) in find(installer, state) {
        let own_name = SkillName::slug(path.file_name().unwrap_or_default());
        for request in requests.iter_mut() {
            if let Ok(Desired { name, pin: Some(pin), .. }) = request
                && pin.loose_skills().chain([&*name]).any(|it| it.as_str() == own_name)
                && !state.lock.skills.contains_key(name)
                && !overlaps(installer.project, &pin.source, &path)
            {
                let (original, rival) =
                    (installer.project.show(&path), format!("the one from {}", pin.source));
                *request =
                    Err(Outcome::stopped(name, InstallError::OwnNameTaken { original, rival })
                        .into());
            }
        }
    }
}

/// It follows no link.
fn skills_below(folder: &Utf8Path, depth: usize) -> Vec<Utf8PathBuf> {
    let mut skills = Vec::new();
    for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) || name.starts_with('.') {
            continue;
        }
        if entry.path().join(SKILL_MD).exists() {
            skills.push(entry.into_path());
        } else if depth > 1 && skillmoor_skill::FolderKind::of(name).is_none() {
            skills.extend(skills_below(entry.path(), depth - 1));
        }
    }
    skills.sort();
    skills
}

/// What each own skill needs, by its name, and the removal of each link to one that is gone.
pub(crate) fn requests(installer: &Installer, state: &State) -> BTreeMap<String, Request> {
    let filter = OutgoingFilter::default();
    let mut requests = BTreeMap::new();
    let mut seen = BTreeMap::new();
    for (path, own) in find(installer, state) {
        let written = path.file_name().unwrap_or_default();
        let request = SkillName::from_typed(written).map_err(InstallError::from).and_then(|name| {
            let rival = seen.insert(name.clone(), installer.project.show(&path));
            match rival
                .or_else(|| Some(format!("the pin from {}", state.lock.owner_of(&name)?.1.source)))
            {
                Some(rival) => Err(InstallError::OwnNameTaken {
                    original: installer.project.show(&path),
                    rival,
                }),
                None => desire(installer, &filter, name, &path, own),
            }
        });
        let name =
            request.as_ref().map_or_else(|_| SkillName::slug(written), |it| it.name.to_string());
        requests
            .insert(name.clone(), request.map_err(|error| Outcome::stopped(name, error).into()));
    }
    for (name, also_remove_from) in dead_links(installer) {
        if !requests.contains_key(name.as_str()) && state.lock.owner_of(&name).is_none() {
            let removal = Desired {
                also_remove_from,
                on_conflict: OnConflict::Adopt,
                ..Desired::new(name, None)
            };
            requests.insert(removal.name.to_string(), Ok(removal));
        }
    }
    requests
}

fn desire(
    installer: &Installer,
    filter: &OutgoingFilter,
    name: SkillName,
    path: &Utf8Path,
    own: &OwnFolder,
) -> Result<Desired, InstallError> {
    let tree = filter.list(path)?.read(Limits::default())?.tree_with_secrets().clone();
    // It stands in for a pin while the plan is made, and never reaches the lock.
    let mut pin =
        Pin::new(Source::Folder { path: ".".parse().expect("a local path") }, Manifest::of(&tree));
    pin.folders = &own.linked_from | &own.copied_to;
    Ok(Desired {
        files: Some(admit(installer.sources.store_tree(tree), installer.sources.policy())?),
        original: Some(Original { path: path.to_owned(), linked_from: own.linked_from.clone() }),
        ..Desired::new(name, Some(pin))
    })
}

/// The links that lead into an own folder, to a skill that is no longer there.
fn dead_links(installer: &Installer) -> BTreeMap<SkillName, BTreeSet<RelPath>> {
    let mut dead = BTreeMap::<_, BTreeSet<_>>::new();
    for own in &installer.options.own {
        for folder in own.linked_from.iter().chain(&own.copied_to) {
            let entries =
                installer.project.resolve(folder).ok().and_then(|it| it.read_dir_utf8().ok());
            for entry in entries.into_iter().flatten().flatten() {
                if let Ok(name) = entry.file_name().parse()
                    && entry.path().is_symlink()
                    && skillmoor_os::resolve(entry.path())
                        .is_ok_and(|it| it.starts_with(&own.path) && !it.join(SKILL_MD).exists())
                {
                    dead.entry(name).or_default().insert(folder.clone());
                }
            }
        }
    }
    dead
}

impl Original {
    /// Whether `path` is a link that leads to it.
    pub(crate) fn is_linked_at(&self, path: &Utf8Path) -> bool {
        path.is_symlink() && skillmoor_os::resolve(path).is_ok_and(|target| target == self.path)
    }

    /// Its files when `copy` was last committed. A clone has no receipt, so only this shows that a
    /// committed copy is behind, and holds nobody's edit.
    pub(crate) fn when_copied(&self, project: &Project, copy: &InstalledCopy) -> Option<Manifest> {
        let checkout = project.checkout();
        let [original, folder] =
            [&self.path, &copy.path].map(|it| skillmoor_os::relative(it, project.root()));
        let commit = checkout.last_change(&folder).ok()?;
        let mut tree = TreeBuilder::new(Limits::default());
        for path in copy.tracked_files()? {
            let bytes =
                checkout.file_at(&commit, &format!("{original}/{path}"), tree.room()).ok()??;
            let is_executable = copy.read(&path, tree.room())?.is_executable();
            tree.file(path.parse().ok()?, File::new(bytes, is_executable)).ok()?;
        }
        Some(Manifest::of(&tree.build().ok()?))
    }

    /// What a link at `path` holds. It is relative, so that it works in every clone.
    pub(crate) fn link_target(&self, path: &Utf8Path) -> String {
        skillmoor_os::relative(&self.path, path.parent().unwrap_or(path))
    }
}
