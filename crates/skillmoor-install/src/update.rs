use std::collections::BTreeSet;

use skillmoor_core::{Digest, SKILL_MD, SkillName};
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_source::{Latest, Skill, SourceError};

use crate::{
    CopyOutcome, InstallError, Installer, Outcome, SkillDiff, Status, diff,
    installer::Request,
    plan::{Manner, Wish},
};

type Pinned<'a> = (&'a SkillName, &'a Pin);

impl Installer<'_> {
    /// Says which pins are behind their sources, and changes nothing. No names means all.
    pub fn outdated(&self, names: &[&str]) -> Result<Vec<Outcome>, InstallError> {
        let lock = self.read_settled(|| self.project.require_lock())?;
        let (pins, unknown) = select(&lock, names);
        let outcome = |(pinned, latest): (&Pinned, _)| match latest {
            Ok(Latest::Announced(digest)) => self.standing(*pinned, Some(digest)),
            Ok(Latest::Moved(skill)) => self.standing(*pinned, Some(skill.pin().digest())),
            Ok(_) => self.standing(*pinned, None),
            Err(error) => Outcome::stopped(pinned.0, error),
        };
        Ok(pins.iter().zip(self.latest(&pins, false)).map(outcome).chain(unknown).collect())
    }

    /// Moves pins to what their sources have now. `review` sees each change that has passed the
    /// checks, and says whether to make it. No names means all.
    pub fn update(
        &self,
        names: &[&str],
        mut review: impl FnMut(&SkillDiff) -> bool,
    ) -> Result<Vec<Outcome>, InstallError> {
        let lock = self.read_settled(|| self.project.require_lock())?;
        let (pins, unknown) = select(&lock, names);
        let request = |(&(name, pin), latest): (&Pinned, _)| match latest {
            Ok(Latest::Moved(skill)) => self.propose((name, pin), *skill, &mut review),
            Ok(_) => Ok(Wish {
                manner: Manner::SpareEdits,
                ..Wish::new(name.clone(), Some(pin.clone()))
            }),
            Err(error) => Err(Box::new(Outcome::stopped(name, error))),
        };
        let requests: Vec<_> = pins.iter().zip(self.latest(&pins, true)).map(request).collect();
        let outcomes = self.execute(|state| {
            let unraced = |wish: Wish| match state.lock.skills.get(&wish.name) {
                now if now == lock.skills.get(&wish.name) || now == wish.pin.as_ref() => Ok(wish),
                _ => Err(Box::new(Outcome::stopped(wish.name, InstallError::Raced))),
            };
            requests.into_iter().map(|request| request.and_then(unraced)).collect()
        })?;
        Ok(outcomes.into_iter().chain(unknown).collect())
    }

    fn latest(&self, pins: &[Pinned], download: bool) -> Vec<Result<Latest, SourceError>> {
        self.sources
            .latest(pins, download, |pin| self.options.checks.may_read_unverified(Some(pin)))
    }

    fn propose(
        &self,
        (name, old): Pinned,
        skill: Skill,
        review: &mut impl FnMut(&SkillDiff) -> bool,
    ) -> Request {
        let (tree, available) = (skill.tree.clone(), skill.pin().digest());
        let mut wish = self.options.checks.admit(skill, Some(old))?;
        if !review(&diff::between(name, &old.files, self.recall(name, old).as_ref(), &tree)) {
            return Err(Box::new(self.standing((name, old), Some(available))));
        }
        if let Some(pin) = &mut wish.pin {
            pin.folders.clone_from(&old.folders);
        }
        Ok(wish)
    }

    /// The outcome of a pin that stays where it is.
    fn standing(&self, (name, pin): Pinned, available: Option<Digest>) -> Outcome {
        let status = if available.is_some() { Status::Outdated } else { Status::Unchanged };
        let copy = |folder| CopyOutcome {
            path: format!("{}/{SKILL_MD}", self.project.show_copy(folder, name)),
            status,
            displaced: None,
        };
        Outcome {
            available,
            copies: pin.folders.iter().map(copy).collect(),
            ..Outcome::new(name, status, Some(pin.digest()))
        }
    }
}

/// The pins that are named, and an outcome for each name that the lock lacks.
pub(crate) fn select<'a>(lock: &'a Lockfile, names: &[&str]) -> (Vec<Pinned<'a>>, Vec<Outcome>) {
    let names: BTreeSet<_> = names.iter().copied().collect();
    let pins = lock
        .skills
        .iter()
        .filter(|(name, _)| names.is_empty() || names.contains(name.as_str()))
        .collect();
    let unknown = names.iter().filter(|name| !lock.skills.contains_key(**name));
    (
        pins,
        unknown
            .map(|name| Outcome::stopped(name, InstallError::not_installed(name, lock)))
            .collect(),
    )
}
