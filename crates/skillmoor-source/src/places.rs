//! The places on this disk that new bytes may come from. A lock arrives in pull requests, and can
//! name any folder of the user's. So beyond what a checkout brings, only what they have named counts.

use std::{collections::BTreeSet, io};

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;
use skillmoor_core::Digest;
use skillmoor_git::Checkout;
use skillmoor_lock::Source;
use skillmoor_os::{DiskError, GitIgnores};

use crate::{SourceError, Sources, Spec, backend::Kind};

const RECORD: &str = "places-v1";

#[derive(Debug, Default)]
pub(crate) struct Places {
    /// The lock is the user's own, so they have named all that it does.
    is_own_lock: bool,
    /// Holds an empty file for each place that earlier commands were given, named by its digest.
    record: Option<Utf8PathBuf>,
    /// What this command was given, with links resolved.
    named: Mutex<BTreeSet<Utf8PathBuf>>,
}

impl Sources {
    /// Sets a folder of the user's own, which remembers the places that they name from one command to the next.
    pub fn state_folder(mut self, folder: &Utf8Path) -> Self {
        // With HOME inside the checkout, the checkout could bring the record too.
        let record = skillmoor_os::resolve(&folder.join(RECORD)).ok();
        let record = record.filter(|record| !record.starts_with(&self.base));
        self.places = Places { record, ..Places::default() }.into();
        self
    }

    /// Says that the lock is the user's own, and no checkout's, so that its pins may name any place.
    pub fn own_lock(mut self) -> Self {
        self.places = Places { is_own_lock: true, ..Places::default() }.into();
        self
    }

    /// Notes that the user has named `spec`, so that pins from there may be updated.
    /// [`open`](Self::open) does so by itself.
    pub fn name_place(&self, spec: &Spec) -> Result<(), SourceError> {
        let Some(path) = spec.kind.backend().path_on_disk(&self.base) else { return Ok(()) };
        if spec.is_typed {
            self.refuse_strangers_link(&path)?;
            self.places.named.lock().insert(skillmoor_os::resolve(&path)?);
        } else if !self.places.is_own_lock {
            skillmoor_os::refuse_link_out_of(&self.base, &path)?;
        }
        Ok(())
    }

    /// Refuses a `path` that leaves the project through a link which the checkout brought.
    pub fn refuse_strangers_link(&self, path: &Utf8Path) -> Result<(), DiskError> {
        match skillmoor_os::link_out_of(&self.base, path)? {
            Some(link) if !self.places.is_own_lock && self.is_tracked(&link) => {
                Err(DiskError::Outside { path: link, root: self.base.clone() })
            }
            _ => Ok(()),
        }
    }

    /// Refuses a skill's `folder` that leaves the `root` that the user named, through a link that
    /// isn't their own.
    pub(crate) fn refuse_link_below(
        &self,
        root: &Utf8Path,
        folder: &Utf8Path,
    ) -> Result<(), DiskError> {
        let Some(link) = skillmoor_os::link_out_of(root, folder)? else { return Ok(()) };
        let target = skillmoor_os::resolve(folder)?;
        // Outside git, any link in the project may have come with it.
        let may_be_planted =
            link.starts_with(&self.base) && skillmoor_git::checkout_top(&self.base).is_none();
        if skillmoor_os::resolve_inside(&self.base, &target).is_err()
            && !self.is_remembered(&target)
            && (may_be_planted || self.is_tracked(&link))
        {
            return Err(DiskError::Outside { path: link, root: root.to_owned() });
        }
        self.places.named.lock().insert(target);
        Ok(())
    }

    /// Remembers the place of a pin's `source`, if the user has named it in this command.
    pub fn remember_if_named(&self, source: &Source) {
        let (Some(place), Some(record)) = (self.users_place(source), &self.places.record) else {
            return;
        };
        if self.is_named(&place) && !self.is_remembered(&place) {
            // Failing only means that the user must name it again.
            let _: io::Result<_> = fs_err::create_dir_all(record)
                .and_then(|()| fs_err::write(mark(record, &place), ""));
        }
    }

    /// The gate for new bytes.
    pub fn check_place(&self, source: &Source) -> Result<(), SourceError> {
        match self.users_place(source) {
            Some(place)
                if !(self.places.is_own_lock
                    || self.is_named(&place)
                    || self.is_remembered(&place)) =>
            {
                Err(SourceError::PlaceNotNamed { place, typed: self.as_typed(source)? })
            }
            _ => Ok(()),
        }
    }

    /// Where `source` really is, if no checkout brings that: outside the project, or ignored by git.
    fn users_place(&self, source: &Source) -> Option<Utf8PathBuf> {
        self.place_outside(source).or_else(|| {
            let place =
                skillmoor_os::resolve(&self.base.join(source.local_folder()?.as_str())).ok()?;
            let root = skillmoor_os::resolve(&self.base).ok()?;
            GitIgnores::default()
                .has_folder(&root, &skillmoor_os::relative(&place, &root))
                .then_some(place)
        })
    }

    /// Where `source` really is, if that is on this disk and outside the project.
    pub(crate) fn place_outside(&self, source: &Source) -> Option<Utf8PathBuf> {
        let path = Kind::of_pin(source, &self.base).ok()?.backend().path_on_disk(&self.base)?;
        let place = skillmoor_os::resolve(&path).unwrap_or(path);
        skillmoor_os::resolve_inside(&self.base, &place).is_err().then_some(place)
    }

    fn is_named(&self, place: &Utf8Path) -> bool {
        let named = self.places.named.lock();
        place.ancestors().any(|above| named.contains(above))
    }

    fn is_remembered(&self, place: &Utf8Path) -> bool {
        self.places.record.as_ref().is_some_and(|record| mark(record, place).exists())
    }

    fn is_tracked(&self, link: &Utf8Path) -> bool {
        let Some(top) = link.parent().and_then(skillmoor_git::checkout_top) else { return false };
        let tracked =
            Checkout::new(&self.git, top).tracked_files(&[&skillmoor_os::relative(link, top)]);
        tracked.is_ok_and(|files| !files.is_empty())
    }
}

fn mark(record: &Utf8Path, place: &Utf8Path) -> Utf8PathBuf {
    record.join(Digest::of(place.as_str().as_bytes()).hex())
}
