//! Finds, in one source, the version that each copy was made from or that its record names.

use std::collections::BTreeSet;

use skillmoor_core::{SkillName, Tree};
use skillmoor_lock::Lockfile;
use skillmoor_source::{Evidence, Freshness, Skill, SkillCopy, Spec};

use super::{copies::Found, hash, record::Record, skills_lock::may_be_left_out};
use crate::{InstallError, Installer};

/// A skill to be pinned.
pub(super) struct Wanted {
    pub(super) name: SkillName,
    pub(super) record: Record,
    /// The folders of that name. Some may hold another author's skill.
    pub(super) copies: Vec<Found>,
}

pub(super) struct Original {
    pub(super) skill: Skill,
    /// `None` if it is only what the source has now, so that a difference may be no edit.
    pub(super) evidence: Option<Evidence>,
}

type Originals = Vec<Result<Original, InstallError>>;

/// One result for each of `skills`.
pub(super) fn find(
    installer: &Installer,
    spec: &Spec,
    skills: &[&Wanted],
    lock: &Lockfile,
) -> Result<Originals, InstallError> {
    let mut originals: Originals = skills.iter().map(|it| Err(it.no_version())).collect();
    let has_a_past = |it: &Wanted| !it.copies.is_empty() || it.record.names_a_version();
    let (past, current): (Vec<_>, Vec<_>) =
        (0..skills.len()).partition(|at| spec.is_git() && has_a_past(skills[*at]));
    in_history(installer, spec, skills, past, &mut originals)?;
    if current.is_empty() {
        return Ok(originals);
    }
    let offering = installer.sources.open(spec, Freshness::Revalidate)?;
    let names: Vec<_> = current.iter().map(|at| skills[*at].upstream_name()).collect();
    let names: Vec<_> = names.iter().map(SkillName::as_str).collect();
    let mut loaded = offering.load_named(&names, |offer| {
        installer.options.checks.may_read_unverified(lock.skills.get(offer.name.as_str()))
    });
    for (at, name) in current.into_iter().zip(&names) {
        // The first error stands for a skill that the source doesn't have.
        let Some(skill) = loaded.remove(name).filter(|_| offering.get(name).is_ok()) else {
            continue;
        };
        originals[at] = skill.map_err(InstallError::from).and_then(|skill| {
            let is_recorded = match &skills[at].record.hash {
                Some(recorded) => hash::matches(&skill.tree.to_tree()?, recorded),
                None => false,
            };
            Ok(Original { skill, evidence: is_recorded.then_some(Evidence::RecordedHash) })
        });
    }
    Ok(originals)
}

/// A skill's first folder may hold another author's, so each different copy gets its turn.
fn in_history(
    installer: &Installer,
    spec: &Spec,
    skills: &[&Wanted],
    places: Vec<usize>,
    originals: &mut Originals,
) -> Result<(), InstallError> {
    // Each skill's place in the list, and how many of its copies have had their turn.
    let mut waiting: Vec<_> = places.into_iter().map(|at| (at, 0)).collect();
    while !waiting.is_empty() {
        // Results come by name, which two renamed skills can share.
        let mut names = BTreeSet::new();
        let turn: Vec<_> =
            waiting.extract_if(.., |(at, _)| names.insert(skills[*at].upstream_name())).collect();
        let tests: Vec<_> = turn.iter().map(|(at, _)| hash_test(&skills[*at].record)).collect();
        let mut copies = Vec::new();
        for (&(at, tried), test) in turn.iter().zip(&tests) {
            let Wanted { record, .. } = skills[at];
            copies.push(SkillCopy {
                name: skills[at].upstream_name(),
                path: record.path.clone(),
                files: skills[at].different_copies().get(tried).map(|it| it.files.clone()),
                commit: record.commit.as_ref().and_then(|commit| commit.parse().ok()),
                tree_id: record.tree_id.clone(),
                has_recorded_hash: test.as_ref().map(|test| test as &dyn Fn(&Tree) -> bool),
                accept_nearest: true,
            });
        }
        let is_packages = turn.iter().any(|(at, _)| skills[*at].record.is_from_skills_lock);
        let may_lack = |path: &str| is_packages && may_be_left_out(path);
        let mut found = installer.sources.find_in_history(spec, &copies, may_lack)?;
        for (at, tried) in turn {
            match found.remove(&skills[at].upstream_name()) {
                Some(Ok(it)) => {
                    originals[at] = Ok(Original { skill: it.skill, evidence: Some(it.evidence) });
                }
                Some(Err(error)) => originals[at] = Err(error.into()),
                None if tried + 1 < skills[at].different_copies().len() => {
                    waiting.push((at, tried + 1))
                }
                None => {}
            }
        }
    }
    Ok(())
}

fn hash_test(record: &Record) -> Option<impl Fn(&Tree) -> bool> {
    record.hash.as_deref().map(|recorded| move |tree: &Tree| hash::matches(tree, recorded))
}

impl Wanted {
    fn upstream_name(&self) -> SkillName {
        let other =
            self.record.upstream_name.as_ref().and_then(|it| SkillName::from_typed(it).ok());
        other.unwrap_or_else(|| self.name.clone())
    }

    fn different_copies(&self) -> Vec<&Found> {
        let mut seen = BTreeSet::new();
        self.copies.iter().filter(|it| seen.insert(it.files.manifest().digest())).collect()
    }

    pub(super) fn no_version(&self) -> InstallError {
        match self.copies.first() {
            Some(copy) => InstallError::ImportDiffers(copy.shown.clone()),
            None => InstallError::Import(
                "no agent's folder holds it, and its source lacks what was recorded".to_owned(),
            ),
        }
    }
}
