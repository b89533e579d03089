//! Files in a copy that aren't pinned, and are no edit either.

use std::collections::BTreeSet;

use skillmoor_core::{ByteSize, SKILL_MD, Tree, is_local_litter};
use skillmoor_lock::Manifest;
use skillmoor_os::OwnIgnores;

use super::InstalledCopy;

const MAX_IGNORE_FILE: ByteSize = ByteSize::mib(1);
const MAX_PYC: ByteSize = ByteSize::mib(16);

/// What a file is, that a copy has and its pin doesn't.
#[derive(PartialEq)]
pub(super) enum Extra {
    /// Someone added it to the skill.
    Added,
    /// The user's own, such as `.env`, or the `node_modules` that the skill's .gitignore names.
    Local,
    /// What a file manager or Python leaves behind.
    Litter,
}

/// Sorts the extra files of one copy.
pub(super) struct Sorter<'a> {
    copy: &'a InstalledCopy,
    ignored: OwnIgnores,
    /// `None` outside a git checkout.
    tracked: Option<BTreeSet<String>>,
}

impl<'a> Sorter<'a> {
    /// `tree` gives the pinned files, for an ignore file that a power cut has emptied.
    pub(super) fn new<'t>(
        copy: &'a InstalledCopy,
        pinned: Option<&Manifest>,
        tree: impl Fn() -> Option<&'t Tree>,
    ) -> Self {
        let paths = pinned.into_iter().flat_map(Manifest::files).map(|(path, _)| path.as_str());
        let ignored = OwnIgnores::new(paths, |path| {
            let file = copy.read(path, MAX_IGNORE_FILE)?;
            let is_blank = file.bytes().iter().all(|byte| *byte == 0);
            Some(if is_blank { tree()?.get(path)? } else { &file }.bytes().to_vec())
        });
        Self { copy, ignored, tracked: copy.tracked_files() }
    }

    pub(super) fn sort(&self, path: &str) -> Extra {
        let is_tracked = self.tracked.as_ref().is_some_and(|tracked| tracked.contains(path));
        // Outside git, a folder that we didn't write may have come in an archive, with anything in it.
        let was_made_here = !is_tracked && (self.tracked.is_some() || self.copy.was_written_here);
        if is_bytecode(path) {
            let is_harmless = was_made_here && !self.is_run_unchecked(path);
            return if is_harmless { Extra::Litter } else { Extra::Added };
        }
        // An agent would load a skill in a folder called `prod.env`.
        let is_env_file = skillmoor_os::is_env_file(path) && !path.ends_with(SKILL_MD);
        if is_local_litter(path) && !is_tracked {
            Extra::Litter
        } else if was_made_here && (is_env_file || self.ignored.ignores(path, false)) {
            Extra::Local
        } else {
            Extra::Added
        }
    }

    /// Python's own cache has no flags, and is tied to its source file's time on this disk.
    fn is_run_unchecked(&self, path: &str) -> bool {
        self.copy.read(path, MAX_PYC).is_none_or(|file| {
            file.bytes().get(4..8).is_some_and(|flags| matches!(flags, [1 | 3, 0, 0, 0]))
        })
    }
}

pub(super) fn is_bytecode(path: &str) -> bool {
    path.split('/').any(|name| name == "__pycache__") && path.to_lowercase().ends_with(".pyc")
}
