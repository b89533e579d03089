//! Takes skills from the disk and the lock, whichever has them.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{RelPath, SkillName};
use skillmoor_lock::{Lockfile, Pin};

use crate::{
    InstallError, Installer, Outcome, Plan, Project, disk, own,
    plan::{self, Desired, OnConflict, State},
};

pub(crate) fn plan(
    installer: &Installer,
    names: &[&str],
    folders: &BTreeSet<RelPath>,
) -> Result<Plan, InstallError> {
    let state = State::read(installer)?;
    let own = own::find(installer, &state);
    let mut requests = Vec::new();
    let mut removals = BTreeMap::new();
    for typed in BTreeSet::from_iter(names) {
        let original = own.iter().find(|(path, _)| path.file_name() == Some(typed));
        let removal = match original {
            Some((path, _)) => Err(InstallError::IsOwn(installer.project.show(path))),
            None => removal(installer.project, typed, folders, &state),
        };
        match removal {
            Ok(desired) => drop(removals.insert(desired.name.clone(), desired)),
            Err(error) => requests.push(Err(Outcome::stopped(typed, error).into())),
        }
    }
    if !installer.options.force {
        while let Some((name, by)) = still_needed(&state.lock, &removals) {
            removals.remove(&name);
            requests.push(Err(Outcome::stopped(
                &name,
                InstallError::StillNeeded { name: name.clone(), by },
            )
            .into()));
        }
    }
    // One that an update has left unneeded goes only when it is named.
    let rest = lock_without(&state.lock, &removals);
    for name in &rest.orphans() - &state.lock.orphans() {
        removals.insert(name.clone(), Desired::new(name.clone(), None));
    }
    requests.splice(..0, removals.into_values().map(Ok));
    plan::make(installer, state, requests)
}

type Removals = BTreeMap<SkillName, Desired>;

fn lock_without(lock: &Lockfile, removals: &Removals) -> Lockfile {
    let mut rest = lock.clone();
    rest.skills.retain(|name, _| removals.get(name).is_none_or(|desired| desired.pin.is_some()));
    rest
}

/// A skill that would go, and those that would stay and need it.
fn still_needed(lock: &Lockfile, removals: &Removals) -> Option<(SkillName, Vec<SkillName>)> {
    let rest = lock_without(lock, removals);
    let orphans = rest.orphans();
    removals.keys().filter(|name| !rest.skills.contains_key(*name)).find_map(|name| {
        let by: Vec<_> = rest.needing(name).filter(|it| !orphans.contains(it)).cloned().collect();
        (!by.is_empty()).then(|| (name.clone(), by))
    })
}

fn removal(
    project: &Project,
    typed: &str,
    folders: &BTreeSet<RelPath>,
    state: &State,
) -> Result<Desired, InstallError> {
    let name = SkillName::from_typed(typed)?;
    if let Some(pin) = state.lock.skills.get(&name) {
        let rest = without_folders(&name, pin, folders)?;
        return Ok(Desired { on_conflict: OnConflict::RefuseRemovals, ..Desired::new(name, rest) });
    }
    if let Some((plugin, _)) = state.lock.owner_of(&name) {
        return Err(InstallError::NotInstalled {
            typed: typed.to_owned(),
            nearest: vec![plugin.to_string()],
        });
    }
    let also_remove_from = folders_holding(project, &name, folders)?;
    if also_remove_from.is_empty() && !state.receipt.copies.contains_key(&name) {
        return Err(InstallError::not_installed(typed, &state.lock));
    }
    Ok(Desired { also_remove_from, ..Desired::new(name, None) })
}

/// What is left of `pin`. If the user `named` no folder, that is nothing.
fn without_folders(
    name: &SkillName,
    pin: &Pin,
    named: &BTreeSet<RelPath>,
) -> Result<Option<Pin>, InstallError> {
    if named.is_empty() || pin.folders.is_subset(named) {
        return Ok(None);
    }
    if pin.folders.is_disjoint(named) {
        return Err(InstallError::NotInFolder { name: name.clone(), folders: pin.folders.clone() });
    }
    let mut rest = pin.clone();
    rest.folders.retain(|folder| !named.contains(folder));
    rest.dirs.retain(|folder| !named.contains(folder));
    if let Some(plugin) = &mut rest.plugin {
        plugin.skills_only.retain(|folder| !named.contains(folder));
    }
    Ok(Some(rest))
}

/// The folders in which a skill that the lock lacks is to be removed.
fn folders_holding(
    project: &Project,
    name: &SkillName,
    named: &BTreeSet<RelPath>,
) -> Result<BTreeSet<RelPath>, InstallError> {
    let mut holding = BTreeSet::new();
    for (folder, path) in project.folders() {
        // A plain `skills` folder is more often the project's own source than an agent's.
        let is_searched = if named.is_empty() {
            folder.as_str().starts_with('.')
        } else {
            named.contains(folder)
        };
        if is_searched && disk::exists(path.join(name.as_str())) {
            project.resolve(folder)?;
            holding.insert(folder.clone());
        }
    }
    Ok(holding)
}
