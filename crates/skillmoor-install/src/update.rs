//! Moves pins to what their sources have now.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{Hint, Warning};
use skillmoor_lock::{GitRef, Lockfile};
use skillmoor_source::{Download, Latest, Skill, SourceError, Upstream};

use crate::{
    CopyOutcome, InstallError, Installer, Outcome, Plan, Review, Status,
    candidate::Candidate,
    diff::Differ,
    folders::Folders,
    needs::Needs,
    pinned::{self, Pinned},
    plan::{self, Desired, OnConflict, Request, State},
    plugins,
    review::{PinnedFiles, add_commit_details},
    siblings,
};

/// What an update does about holding pins.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Hold {
    /// Passes over the pins that are held.
    #[default]
    Keep,
    /// Moves the pins to this commit or tag, and holds them there.
    At(GitRef),
    /// Lets go, and moves the pins to the latest.
    Release,
}

pub(crate) fn plan(
    installer: &Installer,
    names: &[&str],
    hold: &Hold,
) -> Result<Plan, InstallError> {
    let state = State::read_existing(installer)?;
    let (pins, unknown) = state.select(names);
    let mut requests = Vec::new();
    let mut to_ask = Vec::new();
    for (name, pin) in pins {
        let mut asked = pin.clone();
        match hold {
            Hold::Keep if pin.held.is_some() => {
                requests.push(Err(unmoved(installer, (name, pin), Status::Held).into()));
                continue;
            }
            Hold::At(reference) if !asked.source.follow(Some(reference)) => {
                requests.push(Err(Outcome::stopped(
                    name,
                    InstallError::NoHistory(pin.source.to_string()),
                )
                .into()));
                continue;
            }
            _ => to_ask.push((name, asked)),
        }
    }
    let to_ask: Vec<_> = to_ask.iter().map(|(name, pin)| (*name, pin)).collect();
    let Upstream { skills, news, warnings } = latest(installer, &to_ask, Download::WhatMoved);
    let mut needs = BTreeMap::new();
    for (name, latest) in skills {
        let old = &state.lock.skills[&name];
        let mut request = match latest {
            Ok(Latest::Moved(mut skill)) => {
                needs.insert(name.clone(), std::mem::take(&mut skill.needs));
                // A pin that is held still names the branch that it will follow again.
                skill.source.follow(old.source.reference());
                propose(installer, (&name, old), *skill, &state.lock)
            }
            Ok(_) => Ok(Desired {
                on_conflict: OnConflict::LeaveEdits,
                ..Desired::new(name, Some(old.clone()))
            }),
            Err(error) => Err(source_failed((&name, old), error).into()),
        };
        if let Ok(Desired { pin: Some(pin), .. }) = &mut request {
            pin.held = if let Hold::At(reference) = hold { Some(reference.clone()) } else { None };
        }
        requests.push(request);
    }
    Needs { installer, lock: &state.lock, requests: &mut requests }.follow(&needs);
    requests.sort_by_cached_key(|request| {
        request.as_ref().map_or_else(|it| it.name.clone(), |it| it.name.to_string())
    });
    // A skill that is refused for its edited copy has a review too.
    let reviews = review_all(installer, &requests, &state)?;
    requests.extend(unknown);
    let mut plan = plan::make(installer, state, requests)?;
    plan.warnings.extend(warnings);
    plan.reviews = reviews;
    plan.news = if matches!(hold, Hold::At(_)) { Vec::new() } else { news };
    siblings::report(installer, &mut plan, None);
    for outcome in plan.skills_mut().filter(|_| matches!(hold, Hold::At(_))) {
        if outcome.status == Status::Unchanged {
            outcome.status = Status::Held;
            outcome.copies.iter_mut().for_each(|copy| copy.status = Status::Held);
        }
    }
    let lock = plan.proposed_lock();
    let unneeded =
        Vec::from_iter((&lock.orphans() - &plan.current_lock().orphans()).into_iter().cloned());
    for name in unneeded {
        let hint = Hint::default().command(["remove", name.as_str()]).text(" drops it");
        plan.warnings.push(
            Warning::new("unneeded", format!("nothing needs {name} any more")).with_hint(hint),
        );
    }
    Ok(plan)
}

pub(crate) fn check(installer: &Installer, names: &[&str]) -> Result<Plan, InstallError> {
    let state = State::read_existing(installer)?;
    let (pins, unknown) = state.select(names);
    let Upstream { skills, news, warnings } = latest(installer, &pins, Download::OnlyToCompare);
    let mut requests = Vec::new();
    for (name, latest) in skills {
        let pin = &state.lock.skills[&name];
        let available = latest.map(|latest| match latest {
            Latest::Same => None,
            Latest::Announced(digest) => Some(digest),
            Latest::Moved(skill) => Some(skill.pin().digest()),
        });
        let outcome = match available {
            // A held skill may be gone upstream, which is one reason to hold it.
            _ if pin.held.is_some() => Outcome {
                available: available.ok().flatten(),
                behind: installer.sources.commits_behind(&pin.source),
                ..unmoved(installer, (&name, pin), Status::Held)
            },
            Ok(None) => unmoved(installer, (&name, pin), Status::Unchanged),
            Ok(available) => {
                Outcome { available, ..unmoved(installer, (&name, pin), Status::Outdated) }
            }
            Err(error) => source_failed((&name, pin), error),
        };
        requests.push(Err(outcome.into()));
    }
    requests.extend(unknown);
    let mut plan = plan::make(installer, state, requests)?;
    plan.warnings.extend(warnings);
    plan.news = news;
    Ok(plan)
}

fn latest(installer: &Installer, pins: &[Pinned], download: Download) -> Upstream {
    installer
        .sources
        .latest(pins, download, |pin| installer.options.checks.may_read_unverified(Some(pin)))
}

fn propose(
    installer: &Installer,
    (name, old): Pinned,
    mut skill: Skill,
    lock: &Lockfile,
) -> Request {
    // The source may have come to call it something else, but the pin's names stay.
    skill.name = old.upstream_name(name).clone();
    let candidate = Candidate::new(installer, name, skill, Some(old))
        .map_err(|error| Outcome::stopped(name, error))?;
    let desired = installer.options.checks.accept(candidate, Some(old), installer.sources)?;
    let desired = desired.in_folders(installer.project, Some(old), &BTreeSet::new());
    plugins::refuse_taken_names(Desired { is_confirmed: true, ..desired }, lock)
}

/// A review of each request that brings new files.
fn review_all(
    installer: &Installer,
    requests: &[Request],
    state: &State,
) -> Result<Vec<Review>, InstallError> {
    let mut moved = Vec::new();
    for request in requests {
        if let Ok(Desired { name, pin: Some(pin), files: Some(files), .. }) = request {
            moved.push((name, PinnedFiles { pin, tree: Some(files.tree()) }));
        }
    }
    // A new clone has neither copies nor a cache, so the old version may have to be fetched.
    let old_pins: Vec<_> =
        moved.iter().filter_map(|&(name, _)| state.lock.skills.get_key_value(name)).collect();
    let old_trees = pinned::trees(installer, &old_pins);
    let mut differ = Differ::default();
    let mut reviews = Vec::new();
    for (name, new) in moved {
        let old = state
            .lock
            .skills
            .get(name)
            .map(|pin| PinnedFiles { pin, tree: old_trees[name].as_ref().ok() });
        reviews.push(Review::between(name, old, Some(new), &mut differ)?);
    }
    add_commit_details(installer.sources, &mut reviews);
    Ok(reviews)
}

/// The outcome of a pin that stays where it is.
fn unmoved(installer: &Installer, (name, pin): Pinned, status: Status) -> Outcome {
    let mut outcome = Outcome::new(name, status, Some(pin.digest()));
    for copy in Folders::new(installer.project).reachable_copies(name, pin) {
        let path =
            format!("{}/{}", installer.project.show_copy(copy.folder, copy.name), copy.main_file());
        outcome.copies.push(CopyOutcome { path, status, displaced: None });
    }
    outcome
}

/// The outcome of a pin whose source gave `error`, with what to do if the skill is gone from it.
fn source_failed((name, pin): Pinned, error: SourceError) -> Outcome {
    let hint = error.means_withdrawn(&pin.source).then(|| {
        Hint::new("it was withdrawn or renamed. The pin and your copies stay as they are; ")
            .command(["remove", name.as_str()])
            .text(" drops them")
    });
    Outcome { hint, ..Outcome::stopped(name, error) }
}
