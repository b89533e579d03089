//! Merges two branches' locks, entry by entry.

use std::collections::BTreeSet;

use skillmoor_core::{RelPath, SkillName};

use crate::{Lockfile, Pin};

/// One side of a merge, as git names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Branch {
    /// The one that is checked out. In a rebase, that is the one being rebased onto.
    Ours,
    /// The one that is merged in.
    Theirs,
}

/// The three versions of a lock that has a merge conflict.
#[derive(Debug, Clone)]
pub struct LockConflict {
    /// What both branches started from.
    pub base: Lockfile,
    /// [`Branch::Ours`].
    pub ours: Lockfile,
    /// [`Branch::Theirs`].
    pub theirs: Lockfile,
}

impl LockConflict {
    /// Reads the sides from git's conflict markers. Only the `diff3` style shows the base: without
    /// it, what either side has counts as added there.
    pub fn from_markers(text: &str) -> Option<Self> {
        let [mut ours, mut base, mut theirs] = [const { String::new() }; 3];
        let mut marker = ">>>>>>>";
        let mut has_base = false;
        for line in text.split_inclusive('\n') {
            if let Some(next) = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"]
                .into_iter()
                .find(|it| line.starts_with(it))
            {
                marker = next;
                has_base |= marker == "|||||||";
                continue;
            }
            for (side, starts_with) in
                [(&mut ours, "<<<<<<<"), (&mut base, "|||||||"), (&mut theirs, "=======")]
            {
                if marker == starts_with || marker == ">>>>>>>" {
                    side.push_str(line);
                }
            }
        }
        let parse = |text: String| Lockfile::parse(text.as_bytes()).ok();
        let base = if has_base { parse(base)? } else { Lockfile::default() };
        Some(Self { base, ours: parse(ours)?, theirs: parse(theirs)? })
    }

    /// A skill that either side added stays, and one that either removed goes. Where both moved
    /// one pin, `choose` says which counts. The error lists the skills for which it doesn't.
    pub fn merge(
        &self,
        choose: impl Fn(&SkillName) -> Option<Branch>,
    ) -> Result<Lockfile, Vec<SkillName>> {
        let mut merged = Lockfile::default();
        let mut undecided = Vec::new();
        for name in BTreeSet::from_iter(self.ours.skills.keys().chain(self.theirs.skills.keys())) {
            let pin = match [&self.base, &self.ours, &self.theirs].map(|lock| lock.skills.get(name))
            {
                [None, Some(added), None] | [None, None, Some(added)] => Some(added.clone()),
                [base, Some(ours), Some(theirs)] => {
                    let pin = merge_pin(base, ours, theirs, choose(name));
                    undecided.extend(pin.is_none().then(|| name.clone()));
                    pin
                }
                _ => None,
            };
            // Each side may have dropped another of its copies.
            merged
                .skills
                .extend(pin.filter(|pin| !pin.folders.is_empty()).map(|pin| (name.clone(), pin)));
        }
        if undecided.is_empty() { Ok(merged) } else { Err(undecided) }
    }
}

/// The version, the terms and each folder are merged apart. `None` if the user must choose.
fn merge_pin(base: Option<&Pin>, ours: &Pin, theirs: &Pin, choice: Option<Branch>) -> Option<Pin> {
    let version = |pin: &Pin| Pin {
        folders: BTreeSet::new(),
        dirs: BTreeSet::new(),
        terms: Vec::new(),
        is_dependency: false,
        ..pin.clone()
    };
    // Two commits may have the very same files.
    let is_same_bytes = ours.source.same_upstream(&theirs.source)
        && version(&Pin { source: theirs.source.clone(), ..ours.clone() }) == version(theirs);
    let choice = choice.or(is_same_bytes.then_some(Branch::Ours));
    let terms = [ours, theirs].map(|pin| pin.terms.clone());
    let set = |of: fn(&Pin) -> &BTreeSet<RelPath>| {
        let removed = base.map(|base| of(base) - &(of(ours) & of(theirs))).unwrap_or_default();
        &(of(ours) | of(theirs)) - &removed
    };
    Some(Pin {
        folders: set(|pin| &pin.folders),
        dirs: set(|pin| &pin.dirs),
        terms: merge_value(base.map(|pin| pin.terms.clone()), terms, choice)?,
        is_dependency: ours.is_dependency && theirs.is_dependency,
        ..merge_value(base.map(version), [ours, theirs].map(version), choice)?
    })
}

fn merge_value<T: PartialEq>(
    base: Option<T>,
    [ours, theirs]: [T; 2],
    choice: Option<Branch>,
) -> Option<T> {
    if ours == theirs || base.as_ref() == Some(&theirs) {
        return Some(ours);
    }
    if base.as_ref() == Some(&ours) {
        return Some(theirs);
    }
    Some(if choice? == Branch::Ours { ours } else { theirs })
}
