//! From a skill as its source has it to the files that its copies get.

use skillmoor_adapt::{Merged, Patch, Side};
use skillmoor_core::{SkillName, Tree, Warning, list_at_most};
use skillmoor_lock::{Adaptation, Manifest, Pin, Rename};
use skillmoor_source::{NO_DIGEST, Skill, SourceError, Sources, StoredTree};

use crate::{InstallError, Installer, pinned};

const MAX_SHOWN: usize = 10;

/// A skill that is ready to be checked.
pub(crate) struct Candidate {
    /// Its name in the lock.
    pub(crate) name: SkillName,
    /// It has no folders, terms or allowances yet.
    pub(crate) pin: Pin,
    /// What its copies would hold.
    pub(crate) tree: StoredTree,
    /// Whether any of it was downloaded with no digest to check.
    pub(crate) unverified: bool,
    /// The pin's patch, if it was just recorded.
    pub(crate) patch: Option<Patch>,
    /// Whether all that is still wanted of the old patch is in `tree`, so that its file may be deleted.
    pub(crate) supersedes_patch: bool,
    pub(crate) warnings: Vec<Warning>,
}

impl Candidate {
    /// The version that `pin` has already, with `tree` in its copies.
    pub(crate) fn pinned(name: &SkillName, pin: &Pin, tree: StoredTree) -> Self {
        let mut bare = Pin::new(pin.source.clone(), pin.upstream_files().clone());
        bare.adaptation.clone_from(&pin.adaptation);
        bare.plugin = pin.plugin.as_ref().map(|_| Default::default());
        bare.lacks.clone_from(&pin.lacks);
        Self {
            name: name.clone(),
            pin: bare,
            tree,
            unverified: pin.allow.contains(NO_DIGEST),
            patch: None,
            supersedes_patch: false,
            warnings: Vec::new(),
        }
    }

    /// Prepares `skill` to be pinned as `name`, in place of `old`, whose patch is merged into it.
    pub(crate) fn new(
        installer: &Installer,
        name: &SkillName,
        skill: Skill,
        old: Option<&Pin>,
    ) -> Result<Self, InstallError> {
        let mut candidate = Self {
            unverified: skill.unverified,
            warnings: skill.warnings.clone(),
            ..Self::pinned(name, &skill.pin(), skill.tree.clone())
        };
        let was_renamed = old
            .is_some_and(|old| old.rename().is_some() && old.source.same_upstream(&skill.source));
        if !skill.is_plugin && (skill.name != *name || skill.needs_rename || was_renamed) {
            let renamed = skillmoor_adapt::rename(&skill.tree.to_tree()?, name)?;
            let rename = Rename { from: skill.name, field: renamed.old_field };
            candidate.pin.adaptation =
                Adaptation::new(Some(rename), None, Manifest::of(&renamed.tree));
            candidate.tree = installer.sources.store_tree(renamed.tree);
        }
        if let Some(old) = old
            && let Some(patch) = installer.sources.read_patch(name, old)?
        {
            candidate.carry_patch(installer, old, patch)?;
        }
        Ok(candidate)
    }

    /// Makes its copies hold `tree`, which is what `patch` gives.
    pub(crate) fn set_patch(&mut self, sources: &Sources, tree: Tree, patch: Option<Patch>) {
        let digest = patch.as_ref().map(Patch::digest);
        self.pin.adaptation =
            Adaptation::new(self.pin.rename().cloned(), digest, Manifest::of(&tree));
        self.tree = sources.store_tree(tree);
        self.patch = patch;
    }

    /// Merges the `patch` of the pin `old` into a candidate that has none.
    fn carry_patch(
        &mut self,
        installer: &Installer,
        old: &Pin,
        patch: Patch,
    ) -> Result<(), InstallError> {
        let (name, prefer) = (self.name.clone(), installer.options.prefer);
        let upstream = self.tree.to_tree()?;
        if old.upstream_files() == self.pin.upstream_files() && old.rename() == self.pin.rename() {
            self.set_patch(installer.sources, patch.apply(&upstream)?, Some(patch));
            return Ok(());
        }
        let Merged { tree, conflicts, .. } = merge(installer, &name, old, &patch, &upstream)?;
        if !conflicts.is_empty() {
            let places = list_at_most(&conflicts, MAX_SHOWN);
            let (winner, loser) = match prefer {
                None => return Err(InstallError::Conflict { name, places }),
                Some(Side::Patch) => ("the patch's", "upstream's"),
                Some(Side::Upstream) => ("upstream's", "the patch's"),
            };
            let mut message = format!("{name} takes {winner} change and not {loser} at {places}");
            // The diff can't show upstream's lines, which the copy never had.
            let dropped = conflicts.iter().flat_map(|conflict| &conflict.dropped_lines);
            let dropped: Vec<_> = dropped.map(|line| format!("{line:?}")).collect();
            if prefer == Some(Side::Patch) && !dropped.is_empty() {
                message += &format!(", which drops {}", list_at_most(&dropped, MAX_SHOWN));
            }
            self.warnings.push(Warning::new("conflict-resolved", message));
        }
        let merged_patch = Patch::record(&upstream, &tree)?;
        if merged_patch.is_none() && conflicts.is_empty() {
            let message = format!("the new version of {name} has all of its patch, and needs none");
            self.warnings.push(Warning::new("patch-obsolete", message));
        }
        self.supersedes_patch = conflicts.is_empty();
        self.set_patch(installer.sources, tree, merged_patch);
        Ok(())
    }
}

fn merge(
    installer: &Installer,
    name: &SkillName,
    old: &Pin,
    patch: &Patch,
    upstream: &Tree,
) -> Result<Merged, InstallError> {
    let prefer = installer.options.prefer;
    match pinned::unpatched(installer, name, old) {
        Ok(base) => {
            let side = prefer.unwrap_or(Side::Upstream);
            let base = base.shared_with(upstream);
            let patched = patch.apply(&base)?;
            Ok(skillmoor_adapt::merge(base, patched, upstream, side)?)
        }
        // The old version is gone for good, and only the patch says what was changed in it.
        Err(InstallError::Source(SourceError::Overwritten { .. })) => {
            let merged = patch.apply_by_context(upstream)?;
            if merged.conflicts.is_empty() || prefer == Some(Side::Upstream) {
                return Ok(merged);
            }
            let places = list_at_most(&merged.conflicts, MAX_SHOWN);
            Err(InstallError::ConflictWithoutBase { name: name.clone(), places })
        }
        Err(error) => Err(error),
    }
}
