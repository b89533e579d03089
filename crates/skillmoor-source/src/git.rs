//! Skills in one commit of a git repository.

mod remote;
mod repository;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use remote::Remote;
use repository::{Blob, Mode};
use skillmoor_core::{ByteSize, File, RelPath, SKILL_MD, Tree, TreeBuilder, TreeError, is_litter};
use skillmoor_lock::{Commit, GitRef, Source};

use crate::{
    Event, Offer, Offering, Skill, SourceError, Sources,
    discover::{self, Found, MARKETPLACE, Marketplace},
    offering::Store,
    spec::{GitPlace, GitSpec, SpecError, repository_path},
};

pub(crate) struct Snapshot {
    remote: Remote,
    reference: Option<GitRef>,
    commit: Commit,
    files: BTreeMap<String, Blob>,
}

pub(crate) fn open<'a>(sources: &'a Sources, spec: &GitSpec) -> Result<Offering<'a>, SourceError> {
    let address = match &spec.place {
        GitPlace::Remote(address) => address.clone(),
        GitPlace::Local(path) => sources.local_path(path)?.as_str().parse()?,
    };
    let remote = Remote::connect(sources, address, spec.authorization.clone())?;
    let (reference, path) = match &spec.ref_and_path {
        Some(joined) => {
            let (reference, path) = remote.split_ref(joined)?;
            (Some(reference.parse()?), repository_path(path).map_err(SpecError::from)?)
        }
        None => (spec.reference.clone(), spec.path.clone()),
    };
    let commit = remote.fetch(reference.as_ref().map_or("HEAD", GitRef::as_str))?;
    offering(sources, remote, reference, commit, path.as_ref(), &BTreeSet::new())
}

/// The skills below `within` in a fetched commit. The folders in `pinned` keep their names.
pub(crate) fn offering<'a>(
    sources: &'a Sources,
    remote: Remote,
    reference: Option<GitRef>,
    commit: Commit,
    within: Option<&RelPath>,
    pinned: &BTreeSet<&str>,
) -> Result<Offering<'a>, SourceError> {
    let files = remote.repository.files(&commit, within)?;
    let snapshot = Snapshot { remote, reference, commit, files };
    let start = within.map_or("", RelPath::as_str);
    let marketplace = match snapshot.files.get(MARKETPLACE) {
        Some(blob) => {
            Marketplace::parse(&snapshot.remote.read(&snapshot.commit, &[blob])?.concat())
        }
        None => Marketplace::default(),
    };
    let is_wanted = |folder: &str| {
        let mut above = folder[start.len().min(folder.len())..].split('/').rev().skip(1);
        !above.any(skillmoor_os::is_unsearched)
            || marketplace.declares(folder)
            || pinned.contains(folder)
    };
    let skill_mds = snapshot.files.iter().filter_map(|(path, blob)| {
        let folder =
            if path == SKILL_MD { "" } else { path.strip_suffix(SKILL_MD)?.strip_suffix('/')? };
        (is_wanted(folder) && blob.mode != Mode::Submodule).then_some((folder, blob))
    });
    let (folders, blobs): (Vec<_>, Vec<_>) = skill_mds.unzip();
    let address = snapshot.remote.address.as_str();
    let root_name = address.trim_end_matches(".git").rsplit(['/', ':']).next().unwrap_or_default();
    let found = folders
        .iter()
        .zip(&blobs)
        .zip(snapshot.remote.read(&snapshot.commit, &blobs)?)
        .map(|((folder, blob), bytes)| {
            let linked =
                (blob.mode == Mode::Link).then(|| snapshot.tree(sources, folder).ok()).flatten();
            Found::new(
                (*folder).to_owned(),
                linked.as_ref().map_or(&bytes, |tree| tree.skill_md().bytes()),
                root_name,
            )
        });
    let offers = discover::offers(found.collect(), &marketplace, pinned);
    let place = within.map_or_else(|| address.to_owned(), |path| format!("{path} in {address}"));
    let mut offering = Offering::new(sources, place, Store::Git(Box::new(snapshot)), offers);
    offering.warnings = marketplace.warnings;
    Ok(offering)
}

impl Snapshot {
    pub(crate) fn load(
        &self,
        sources: &Sources,
        offers: &[&Offer],
    ) -> Vec<Result<Skill, SourceError>> {
        let folders =
            offers.iter().flat_map(|offer| discover::folders_of(offer).unwrap_or_default());
        let blobs: Vec<_> = folders
            .flat_map(|folder| self.entries(sources, folder).unwrap_or_default())
            .map(|(_, blob)| blob)
            .collect();
        let fetched = self.remote.fetch_blobs(&self.commit, &blobs);
        let read = |folder: &str| {
            let (remote, reference, commit) =
                (self.remote.address.clone(), self.reference.clone(), self.commit.clone());
            let path = repository_path(folder).map_err(TreeError::from)?;
            for (name, _) in self.below(folder).filter(|(_, blob)| blob.mode == Mode::Submodule) {
                sources.emit(Event::Warning(format!("{name} is a git submodule, and is left out")));
            }
            let tree = self.tree(sources, folder)?;
            for (name, _) in tree
                .files()
                .filter(|(_, file)| file.bytes().starts_with(b"version https://git-lfs."))
            {
                sources.emit(Event::Warning(format!(
                    "{name} is a Git LFS pointer, and its content isn't fetched"
                )));
            }
            Ok((tree, Source::Git { remote, reference, commit, path }))
        };
        let load = |offer: &&Offer| {
            fetched.clone()?;
            discover::load(offer, read).inspect(|skill| sources.store_files(&skill.tree))
        };
        offers.iter().map(load).collect()
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (&str, &Blob)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.files
            .range(prefix.clone()..)
            .map_while(move |(path, blob)| Some((path.strip_prefix(&prefix)?, blob)))
    }

    /// A folder's files, refused by their names and number before any is fetched.
    fn entries(&self, sources: &Sources, folder: &str) -> Result<Vec<(RelPath, &Blob)>, TreeError> {
        let kept = self
            .below(folder)
            .filter(|(path, blob)| blob.mode != Mode::Submodule && !is_litter(path));
        let entries = kept
            .take(sources.limits.files.saturating_add(1))
            .map(|(path, blob)| Ok((path.parse()?, blob)));
        let entries: Vec<_> = entries.collect::<Result<_, TreeError>>()?;
        if entries.len() > sources.limits.files {
            Err(TreeError::TooManyFiles(sources.limits.files))
        } else {
            Ok(entries)
        }
    }

    fn tree(&self, sources: &Sources, folder: &str) -> Result<Tree, SourceError> {
        let limits = sources.limits;
        let (paths, blobs): (Vec<_>, Vec<_>) = self.entries(sources, folder)?.into_iter().unzip();
        let contents = match self.remote.read(&self.commit, &blobs) {
            Err(SourceError::GitTooLarge(..)) => {
                return Err(TreeError::TooLarge(limits.unpacked_size).into());
            }
            contents => contents?,
        };
        let mut tree = TreeBuilder::new(limits);
        for ((path, blob), bytes) in paths.into_iter().zip(blobs).zip(contents) {
            match blob.mode {
                Mode::Link => tree.link(path, String::from_utf8_lossy(&bytes).into_owned())?,
                mode => tree.file(path, File::new(bytes, mode == Mode::Executable))?,
            }
        }
        let tree = tree.build()?;
        if ByteSize(tree.skill_md().bytes().len() as u64) > limits.skill_size {
            return Err(SourceError::SkillTooLarge(limits.skill_size));
        }
        Ok(tree)
    }
}
