use std::collections::BTreeSet;

use skillmoor_core::SkillName;
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_source::Offering;

use crate::{InstallError, Installer, Outcome, installer::Request, plan::Wish};

impl Installer<'_> {
    /// Fetches, verifies, checks, installs and pins the skills of `offering` that are named.
    pub fn add(&self, offering: &Offering, names: &[&str]) -> Result<Vec<Outcome>, InstallError> {
        let lock = self.read_settled(|| self.project.read_lock())?.unwrap_or_default();
        let requests = self.load(offering, names, &lock);
        if requests.iter().all(Result::is_err) {
            return Ok(requests.into_iter().filter_map(|request| Some(*request.err()?)).collect());
        }
        self.execute(|state| {
            requests.into_iter().map(|request| self.place(request?, &state.lock)).collect()
        })
    }

    /// Downloads and lints before the project is locked, so that other commands needn't wait for it.
    pub(crate) fn load(
        &self,
        offering: &Offering,
        names: &[&str],
        lock: &Lockfile,
    ) -> Vec<Request> {
        let mut seen = BTreeSet::new();
        let offers: Vec<_> = names
            .iter()
            .filter(|name| seen.insert(**name))
            .map(|name| (name, offering.get(name)))
            .collect();
        let found: Vec<_> =
            offers.iter().filter_map(|(_, offer)| offer.as_ref().ok().copied()).collect();
        let checks = &self.options.checks;
        let mut loaded = offering
            .load(&found, |offer| checks.may_read_unverified(lock.skills.get(offer.name.as_str())))
            .into_iter();
        let pair = |(name, offer): (_, Result<_, _>)| {
            Some((name, offer.map_or_else(|error| Some(Err(error)), |_| loaded.next())?))
        };
        let skills: Vec<_> = offers.into_iter().filter_map(pair).collect();
        skillmoor_os::map_on_cores(skills, |(name, skill)| {
            let (skill, old) =
                (skill.map_err(|error| Outcome::stopped(name, error))?, lock.skills.get(*name));
            self.may_move(&skill.name, old, &skill.pin())
                .map_err(|error| Outcome::stopped(name, error))?;
            checks.admit(skill, old)
        })
    }

    /// Gives a pin its folders, by the lock as it is now.
    pub(crate) fn place(&self, mut wish: Wish, lock: &Lockfile) -> Request {
        let old = lock.skills.get(&wish.name);
        if let Some(pin) = &mut wish.pin {
            self.may_move(&wish.name, old, pin)
                .map_err(|error| Outcome::stopped(&wish.name, error))?;
            pin.folders.extend(
                old.iter().flat_map(|old| &old.folders).chain(&self.options.folders).cloned(),
            );
            if pin.folders.is_empty() {
                pin.folders.clone_from(&self.options.default_folders);
            }
        }
        Ok(wish)
    }

    fn may_move(&self, name: &SkillName, old: Option<&Pin>, new: &Pin) -> Result<(), InstallError> {
        match old.filter(|_| !self.options.replace) {
            Some(old) if !old.source.same_upstream(&new.source) => {
                Err(InstallError::OtherSource(old.source.to_string(), new.source.to_string()))
            }
            Some(old) if old.digest() != new.digest() => Err(InstallError::PinDiffers {
                name: name.clone(),
                pinned: old.digest(),
                offered: new.digest(),
            }),
            _ => Ok(()),
        }
    }
}
