//! Applies a plan so that a crash at any point loses nothing.
//!
//! New copies are staged as `new-N`, and a journal is written. Then each old copy is renamed to
//! `old-N` and the new one into its place. Taking `pending` away, which renames it to the lockfile
//! where that changes, is the commit. While `pending` exists, recovery undoes the renames. Either
//! way it ends by settling: what is left in staging is deleted if it is known, and kept if not.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use skillmoor_core::{ByteSize, RelPath, SkillName, Tree};
use skillmoor_lock::Manifest;
use skillmoor_os::ProcessLock;

use crate::{
    InstallError, Project,
    copy::{Occupant, is_unedited},
    disk,
    folders::Folders,
    project::WORK_FOLDER,
    receipt::{self, Receipt},
};

const STAGING: &str = "staging";
const DISPLACED: &str = "displaced";
const JOURNAL: &str = "journal-v1.json";
const PENDING: &str = "pending";
const MAX_JOURNAL: ByteSize = ByteSize::mib(512);

/// One copy to write, replace or remove. A journal can be committed to git like any file, so it
/// holds validated names and never a path.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) folder: RelPath,
    pub(crate) name: SkillName,
    pub(crate) incoming: Option<Manifest>,
    /// What the old copy may be deleted for being. Anything else is kept.
    pub(crate) disposable: Option<Manifest>,
    /// The folder is on another filesystem than the project, so it is staged next to itself.
    pub(crate) apart: bool,
}

/// Files that were kept, and the step that moved them.
pub(crate) struct Kept {
    pub(crate) step: Option<usize>,
    pub(crate) path: Utf8PathBuf,
}

struct Places {
    copy: Utf8PathBuf,
    staging: Utf8PathBuf,
    new: Utf8PathBuf,
    old: Utf8PathBuf,
}

/// The right to change a project, held against other processes.
pub(crate) struct Transaction<'a> {
    project: &'a Project,
    staging: Utf8PathBuf,
    _lock: ProcessLock,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(
        project: &'a Project,
        on_wait: impl FnOnce(),
    ) -> Result<Self, InstallError> {
        let work = project.work();
        prepare_work_folder(&work)?;
        let lock = ProcessLock::acquire(&work.join("lock"), on_wait)?;
        Ok(Self { project, staging: work.join(STAGING), _lock: lock })
    }

    /// Ends whatever an earlier process, or a failed [`apply`](Self::apply), left unfinished.
    pub(crate) fn recover(&self) -> Result<Vec<Kept>, InstallError> {
        if !disk::exists(&self.staging) {
            return Ok(Vec::new());
        }
        let journal = skillmoor_os::read_if_present(&self.staging.join(JOURNAL), MAX_JOURNAL)?;
        let steps: Option<Vec<Step>> =
            journal.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if steps.is_none() || disk::exists(&self.staging.join(PENDING)) {
            self.undo(steps.as_deref().unwrap_or_default())?;
        }
        self.settle(&steps.unwrap_or_default())
    }

    /// Makes the changes and commits them. `lock` and `receipt` are `None` where they stay as they are.
    pub(crate) fn apply(
        &self,
        steps: &[Step],
        trees: &[Option<&Tree>],
        lock: Option<&str>,
        receipt: Option<&Receipt>,
    ) -> Result<(), InstallError> {
        let places = self.places(steps)?;
        disk::create_folder(&self.staging)?;
        let pending = self.staging.join(PENDING);
        let pending_file = disk::write(&pending, lock.unwrap_or_default().as_bytes(), false)?;
        // Only the lock can't be rebuilt, so only it is synced.
        if lock.is_some() {
            pending_file.sync_all()?;
        }
        drop(pending_file);
        let mut apart: Vec<_> = places
            .iter()
            .map(|place| &place.staging)
            .filter(|staging| **staging != self.staging)
            .collect();
        apart.sort();
        apart.dedup();
        for staging in apart {
            prepare_work_folder(staging.parent().unwrap_or(staging))?;
            sweep(staging)?;
            disk::create_folder(staging)?;
        }
        for (place, tree) in places.iter().zip(trees) {
            tree.map_or(Ok(()), |tree| stage(&place.new, tree))?;
        }
        if let Some(receipt) = receipt {
            disk::write(
                &self.staging.join(receipt::FILE_NAME),
                &serde_json::to_vec(receipt).map_err(io::Error::from)?,
                false,
            )?;
        }
        // Half a journal doesn't parse, and so counts as none.
        disk::write(
            &self.staging.join(JOURNAL),
            &serde_json::to_vec(steps).map_err(io::Error::from)?,
            false,
        )?;

        for (step, place) in steps.iter().zip(&places) {
            if disk::exists(&place.copy) {
                disk::rename(&place.copy, &place.old)?;
            }
            if step.incoming.is_some() {
                move_into_place(&place.new, &place.copy)?;
            }
        }
        match lock {
            Some(_) => disk::rename(&pending, &self.project.lock_path())?,
            None => disk::remove(&pending)?,
        }
        Ok(())
    }

    fn undo(&self, steps: &[Step]) -> Result<(), InstallError> {
        for (step, place) in steps.iter().zip(self.places(steps)?) {
            if step.incoming.is_some() && !disk::exists(&place.new) && disk::exists(&place.copy) {
                disk::rename(&place.copy, &place.new)?;
            }
            if disk::exists(&place.old) && !disk::exists(&place.copy) {
                move_into_place(&place.old, &place.copy)?;
            }
        }
        disk::remove(&self.staging.join(receipt::FILE_NAME))?;
        Ok(disk::remove(&self.staging.join(PENDING))?)
    }

    /// Empties staging. Each copy is compared again, so an edit made since the plan is kept too.
    pub(crate) fn settle(&self, steps: &[Step]) -> Result<Vec<Kept>, InstallError> {
        let staged_receipt = self.staging.join(receipt::FILE_NAME);
        if disk::exists(&staged_receipt) {
            disk::rename(&staged_receipt, &self.project.work().join(receipt::FILE_NAME))?;
        }
        let (places, mut kept) = (self.places(steps)?, Vec::new());
        for (at, (step, place)) in steps.iter().zip(&places).enumerate() {
            for (path, known) in [(&place.old, &step.disposable), (&place.new, &step.incoming)] {
                let disposable = match (Occupant::of(path, self.project.root())?, known) {
                    (Occupant::Nothing, _) => continue,
                    (Occupant::Link, _) => true,
                    (Occupant::File, _) => false,
                    (Occupant::Folder(copy), Some(known)) => is_unedited(&copy.differences(known)?),
                    (Occupant::Folder(copy), None) => copy.is_empty(),
                };
                if disposable {
                    disk::remove(path)?;
                } else {
                    kept.push(Kept {
                        step: Some(at),
                        path: keep(path, &place.staging, step.name.as_str())?,
                    });
                }
            }
        }
        let apart =
            places.iter().map(|place| &place.staging).filter(|staging| **staging != self.staging);
        for staging in apart.chain([&self.staging]) {
            kept.extend(sweep(staging)?.into_iter().map(|path| Kept { step: None, path }));
        }
        Ok(kept)
    }

    fn places(&self, steps: &[Step]) -> Result<Vec<Places>, InstallError> {
        let folders = Folders::new(self.project);
        let place = |(at, step): (usize, &Step)| {
            let folder = folders.resolve(&step.folder)?;
            let staging = match folder.parent().filter(|_| step.apart) {
                Some(parent) => refuse_links(&parent.join(WORK_FOLDER))?.join(STAGING),
                None => self.staging.clone(),
            };
            let (new, old) = (staging.join(format!("new-{at}")), staging.join(format!("old-{at}")));
            Ok(Places { copy: folder.join(step.name.as_str()), staging, new, old })
        };
        steps.iter().enumerate().map(place).collect()
    }
}

fn refuse_links(work: &Utf8Path) -> Result<&Utf8Path, InstallError> {
    match [work.to_owned(), work.join(STAGING), work.join(DISPLACED)]
        .into_iter()
        .find(|path| path.is_symlink())
    {
        Some(link) => Err(InstallError::Escapes(link.into_string())),
        None => Ok(work),
    }
}

fn prepare_work_folder(work: &Utf8Path) -> Result<(), InstallError> {
    let ignore = refuse_links(work)?.join(".gitignore");
    if !ignore.is_file() {
        disk::create_folder(work)?;
        skillmoor_os::replace_file(&ignore, b"*\n")?;
    }
    Ok(())
}

fn stage(folder: &Utf8Path, tree: &Tree) -> io::Result<()> {
    let mut made = None;
    for (path, file) in tree.files() {
        let path = folder.join(path.as_str());
        if path.parent() != made.as_deref() {
            made = path.parent().map(Utf8Path::to_owned);
            disk::create_folder(path.parent().unwrap_or(folder))?;
        }
        disk::write(&path, file.bytes(), file.is_executable())?;
    }
    Ok(())
}

fn move_into_place(from: &Utf8Path, copy: &Utf8Path) -> io::Result<()> {
    if let Some(folder) = copy.parent().filter(|folder| !folder.is_dir()) {
        disk::create_folder(folder)?;
    }
    disk::rename(from, copy)
}

/// Removes a staging folder. An old copy that no journal accounts for is kept.
fn sweep(staging: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
    let mut kept = Vec::new();
    if disk::exists(staging) {
        for entry in staging.read_dir_utf8()?.collect::<io::Result<Vec<_>>>()? {
            if entry.file_name().starts_with("old-") {
                kept.push(keep(entry.path(), staging, "recovered")?);
            }
        }
        disk::remove(staging)?;
    }
    Ok(kept)
}

fn keep(path: &Utf8Path, staging: &Utf8Path, name: &str) -> io::Result<Utf8PathBuf> {
    let displaced = staging.with_file_name(DISPLACED);
    let mut candidates = (1..).map(|number| displaced.join(format!("{name}-{number}")));
    let free = candidates.find(|path| !disk::exists(path)).unwrap_or_default();
    move_into_place(path, &free)?;
    Ok(free)
}

#[cfg(test)]
mod tests;
