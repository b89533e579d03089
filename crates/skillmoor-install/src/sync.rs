//! Puts the pinned bytes on disk. The lock is never changed.

use crate::{
    InstallError, Installer, Outcome, Plan, conflict, own,
    plan::{self, Desired, OnConflict, State},
};

pub(crate) fn plan(installer: &Installer, on_conflict: OnConflict) -> Result<Plan, InstallError> {
    let state = State::read_existing(installer)?;
    let mut own = own::requests(installer, &state);
    let mut requests = Vec::new();
    for (name, pin) in &state.lock.skills {
        let is_chosen = installer.options.merge.iter().any(|choices| choices.contains_key(name));
        requests.push(if state.is_merged && is_chosen {
            conflict::take_chosen(installer, (name, pin))
                .map_err(|error| Outcome::stopped(name, error).into())
        } else {
            Ok(Desired { on_conflict, ..Desired::new(name.clone(), Some(pin.clone())) })
        });
    }
    // What only the receipt has was dropped from the lock, and goes.
    for name in state.receipt.copies.keys().filter(|name| state.lock.owner_of(name).is_none()) {
        own.entry(name.to_string())
            .or_insert_with(|| Ok(Desired { on_conflict, ..Desired::new(name.clone(), None) }));
    }
    requests.extend(own.into_values());
    requests.sort_by_cached_key(|request| {
        request.as_ref().map_or_else(|it| it.name.clone(), |it| it.name.to_string())
    });
    let mut plan = plan::make(installer, state, requests)?;
    plan.warnings.extend(own::missing_folders(installer));
    Ok(plan)
}
