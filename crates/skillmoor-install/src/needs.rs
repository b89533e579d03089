//! Brings the skills that others can't work without.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{Hint, RelPath, SkillName};
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_skill::Document;
use skillmoor_source::{Needed, Offering};

use crate::{
    AddRequest, Installer, Outcome, add, pinned,
    plan::{Desired, Request},
    siblings::installed_as,
};

/// The requests of one command, as the needed skills join them.
pub(crate) struct Needs<'a> {
    pub(crate) installer: &'a Installer<'a>,
    pub(crate) lock: &'a Lockfile,
    pub(crate) requests: &'a mut Vec<Request>,
}

impl Needs<'_> {
    /// Records what each request from `first` on needs of `offering`. If `brings`, those that are
    /// missing are requested, and theirs in turn.
    pub(crate) fn gather(&mut self, offering: &Offering, first: usize, brings: bool) {
        let mut round = first..self.requests.len();
        while !round.is_empty() {
            let found = skillmoor_os::map_on_cores(&self.requests[round.clone()], |request| {
                let Ok(Desired { name, pin: Some(pin), files: Some(files), .. }) = request else {
                    return None;
                };
                Some(offering.needs_of(pin.upstream_name(name).as_str(), files.tree()))
            });
            for (index, needs) in round.clone().zip(found) {
                if let Some(needs) = needs {
                    self.meet(index, &needs, |_| brings.then_some(offering));
                }
            }
            round = round.end..self.requests.len();
        }
    }

    /// The same for an update, with what each new version `needs`. Only a need that the old
    /// version didn't have is brought: the user may have gone without the others by choice.
    pub(crate) fn follow(&mut self, needs: &BTreeMap<SkillName, Vec<Needed>>) {
        let (installer, lock) = (self.installer, self.lock);
        for index in 0..self.requests.len() {
            let Ok(Desired { name, pin: Some(pin), .. }) = &mut self.requests[index] else {
                continue;
            };
            let (Some(needs), Some(old)) = (needs.get(name), lock.skills.get(name)) else {
                continue;
            };
            // The pin of a local skill names its own folder, and so shows no siblings.
            if old.source.local_folder().is_some() {
                (pin.needs, pin.lacks) = (old.needs.clone(), old.lacks.clone());
                continue;
            }
            let old_tree = pinned::recall(installer, name, old);
            let old_text =
                old_tree.as_ref().map(|it| String::from_utf8_lossy(it.skill_md().bytes()));
            let old_text = old_text.unwrap_or_default();
            let document = Document::parse(&old_text);
            let known = document.needs(|name| needs.iter().any(|need| need.name == name));
            let is_new = |need: &str| !known.iter().any(|it| SkillName::slug(it.name) == need);
            let is_missing = |Needed { name, .. }: &Needed| {
                is_new(name) && installed_as(name, old, lock).is_none()
            };
            let opened =
                needs.iter().any(is_missing).then(|| installer.sources.open_source_of(old));
            let offering = match opened.transpose() {
                Ok(offering) => offering,
                Err(error) => {
                    self.requests[index] = Err(Outcome::stopped(&*name, error).into());
                    continue;
                }
            };
            let first_new = self.requests.len();
            self.meet(index, needs, |need| offering.as_ref().filter(|_| is_new(need)));
            if let Some(offering) = &offering {
                self.gather(offering, first_new, true);
            }
        }
    }

    /// Gives the request at `index` its `needs`. `offering_of` says where to get one, if at all.
    fn meet<'o>(
        &mut self,
        index: usize,
        needs: &[Needed],
        offering_of: impl Fn(&str) -> Option<&'o Offering<'o>>,
    ) {
        let Ok(Desired { pin: Some(needer), .. }) = &self.requests[index] else { return };
        let needer = needer.clone();
        let mut met = BTreeSet::new();
        for need in needs {
            // Whatever is pinned under its name is what the model will find.
            let pinned = installed_as(&need.name, &needer, self.lock).cloned();
            let Some(name) = pinned.or_else(|| need.name.parse().ok()) else { continue };
            let is_requested = self.requests.iter().any(|request| match request {
                Ok(desired) => desired.name == name,
                Err(outcome) => outcome.name == name.as_str(),
            });
            match (self.lock.skills.get(&name), offering_of(&need.name)) {
                _ if is_requested => {}
                (Some(pin), Some(_)) if !needer.folders.is_subset(&pin.folders) => {
                    let tree = pinned::trees(self.installer, &[(&name, pin)])[&name].clone();
                    self.requests.push(match tree {
                        Ok(tree) => add::more_copies(
                            &self.installer.for_needs(),
                            (&name, pin),
                            tree,
                            &needer.folders,
                        ),
                        Err(error) => Err(Outcome::stopped(&name, error).into()),
                    });
                }
                (None, Some(offering)) => {
                    self.requests.push(self.bring(offering, need, &needer.folders))
                }
                _ => {}
            }
            met.insert(name);
        }
        if let Ok(Desired { name, pin: Some(pin), .. }) = &mut self.requests[index] {
            met.remove(name);
            pin.needs = met;
        }
    }

    fn bring(&self, offering: &Offering, need: &Needed, folders: &BTreeSet<RelPath>) -> Request {
        let installer = self.installer.for_needs();
        let name = need.folder.as_ref().map_or(need.name.clone(), |folder| format!("./{folder}"));
        let request = AddRequest { folders: folders.clone(), ..AddRequest::named(&[&name]) };
        let loaded = add::load(&installer, offering, &request, self.lock).remove(0);
        let mut placed = loaded.and_then(|it| add::place(&installer, it, &request, self.lock));
        match &mut placed {
            Ok(Desired { pin: Some(pin), .. }) => pin.is_dependency = true,
            Ok(_) => {}
            Err(outcome) => outcome.suggest(Hint::new("`--no-deps` takes only what is named")),
        }
        placed
    }
}

impl Installer<'_> {
    /// The same, for the skills that come along. Terms are about the skill that was named.
    pub(crate) fn for_needs(&self) -> Self {
        let mut options = self.options.clone();
        options.checks.terms.clear();
        options.checks.linter = options.checks.linter.terms(&options.checks.terms);
        Installer { options, ..*self }
    }
}

/// `names`, and the pins that they need, directly or through others.
pub(crate) fn with_needs<'a>(names: &[&'a str], lock: &'a Lockfile) -> Vec<&'a str> {
    let mut all = names.to_vec();
    let mut index = 0;
    while let Some(name) = all.get(index) {
        for need in lock.find(name).into_iter().flat_map(|(_, Pin { needs, .. })| needs) {
            if lock.skills.contains_key(need) && !all.contains(&need.as_str()) {
                all.push(need.as_str());
            }
        }
        index += 1;
    }
    all
}
