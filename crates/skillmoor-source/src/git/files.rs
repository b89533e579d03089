//! The files of one commit. A link to elsewhere in the commit stands for a copy of its target.

use std::collections::{BTreeMap, HashMap, HashSet};

use skillmoor_core::{RelPath, TreeError, follow_links, is_litter};
use skillmoor_git::{Blob, Mode};

const MAX_HOPS: usize = 32;
const LEAVES: &str = "leads outside the repository";
const LOOPS: &str = "leads in a circle";
const DANGLES: &str = "leads to nothing in the repository";

/// Paths are from the repository's root, which is "".
pub(super) struct Files {
    pub(super) blobs: BTreeMap<String, Blob>,
    /// What each link says, by the link's path.
    pub(super) link_targets: HashMap<String, String>,
}

enum Entry<'a> {
    File(RelPath, &'a Blob),
    /// A link to the folder at this path.
    Folder(String),
    Nothing,
}

impl Files {
    /// Everything below `folder`, by its path from there.
    pub(super) fn below(&self, folder: &str) -> impl Iterator<Item = (&str, &Blob)> + use<'_> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.blobs
            .range(prefix.clone()..)
            .map_while(move |(path, blob)| Some((path.strip_prefix(&prefix)?, blob)))
    }

    pub(super) fn links(&self) -> impl Iterator<Item = (&str, &Blob)> {
        self.below("").filter(|(_, blob)| blob.mode == Mode::Link)
    }

    /// `path` with every link followed, or why it leads nowhere. What it names needn't exist.
    pub(super) fn resolve(&self, path: &str) -> Result<String, &'static str> {
        follow_links(path, LEAVES, |link| Some(self.link_targets.get(link)?))
    }

    /// The regular file that `path` leads to.
    pub(super) fn file(&self, path: &str) -> Option<&Blob> {
        self.blobs.get(&self.resolve(path).ok()?).filter(|blob| blob.mode != Mode::Submodule)
    }

    /// The regular files and submodules in `folder`, of those that `is_wanted`. It is refused by
    /// their names and number, before any is fetched. One that `is_optional` is left out instead.
    pub(super) fn copy_of(
        &self,
        folder: &str,
        is_wanted: impl Fn(&str) -> bool,
        is_optional: impl Fn(&str) -> bool,
        max_files: usize,
    ) -> Result<Vec<(RelPath, &Blob)>, TreeError> {
        let refuse = |path: &str, reason| TreeError::Link { path: path.to_owned(), reason };
        let mut files = Vec::new();
        // Folders to copy: where each really is, the prefix of its files in the copy, and its depth in links.
        let top = self.resolve(folder).map_err(|reason| refuse(folder, reason))?;
        let mut pending = vec![(top.clone(), String::new(), 0)];
        let mut count = 0;
        while let Some((real, prefix, depth)) = pending.pop() {
            for (name, blob) in self.below(&real) {
                let path = format!("{prefix}{name}");
                if is_litter(name) || !is_wanted(&path) {
                    continue;
                }
                // A root skill's `.claude/skills` may be a link to the skills that it leaves behind.
                if top.is_empty()
                    && prefix.starts_with('.')
                    && !is_wanted(&format!("{real}/{name}"))
                {
                    continue;
                }
                count += 1;
                if count > max_files {
                    return Err(TreeError::TooManyFiles(max_files));
                }
                let link = if real.is_empty() { name.to_owned() } else { format!("{real}/{name}") };
                match self.entry(&path, (&link, blob), &top, depth) {
                    Ok(Entry::File(path, blob)) => files.push((path, blob)),
                    Ok(Entry::Folder(target)) => pending.push((target, path + "/", depth + 1)),
                    Ok(Entry::Nothing) => {}
                    Err(_) if is_optional(&path) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        // Of optional files whose names differ only by case, the first stays.
        let mut seen = HashSet::new();
        files.retain(|(path, _)| {
            seen.insert(path.as_str().to_lowercase()) || !is_optional(path.as_str())
        });
        Ok(files)
    }

    /// What a copy of the folder `top` has at `path`, for the `blob` at `real`, `depth` links deep.
    fn entry<'a>(
        &'a self,
        path: &str,
        (real, blob): (&str, &'a Blob),
        top: &str,
        depth: usize,
    ) -> Result<Entry<'a>, TreeError> {
        let refuse = |reason| TreeError::Link { path: path.to_owned(), reason };
        if blob.mode != Mode::Link {
            return Ok(Entry::File(path.parse()?, blob));
        }
        let target = self.resolve(real).map_err(refuse)?;
        if target == top {
            Ok(Entry::Nothing)
        } else if let Some(file) = self.file(&target) {
            Ok(Entry::File(path.parse()?, file))
        } else if depth == MAX_HOPS || target.is_empty() || real.starts_with(&format!("{target}/"))
        {
            Err(refuse(LOOPS))
        } else if self.below(&target).next().is_none() {
            Err(refuse(DANGLES))
        } else {
            Ok(Entry::Folder(target))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use skillmoor_git::ObjectId;

    use super::*;

    /// Each file holds its own path.
    fn files(links: &[(&str, &str)]) -> Files {
        let plain = ["skill/SKILL.md", "shared/a", "shared/deep/b"].map(|path| (path, Mode::Plain));
        let all = plain.into_iter().chain(links.iter().map(|(path, _)| (*path, Mode::Link)));
        Files {
            blobs: all
                .map(|(path, mode)| {
                    (
                        path.to_owned(),
                        Blob { mode, id: ObjectId::of_file(path.as_bytes())[0].clone() },
                    )
                })
                .collect(),
            link_targets: links
                .iter()
                .map(|(path, to)| ((*path).to_owned(), (*to).to_owned()))
                .collect(),
        }
    }

    fn copy(links: &[(&str, &str)]) -> String {
        let files = files(links);
        let original = |blob: &Blob| files.blobs.iter().find(|(_, it)| it.id == blob.id).unwrap().0;
        match files.copy_of("skill", |path| path != "SKILL.md", |_| false, 100) {
            Ok(copy) => {
                copy.iter().map(|(path, blob)| format!("{path}={} ", original(blob))).collect()
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_link_becomes_a_copy_unless_it_leaves_loops_or_dangles() {
        for (links, expected) in [
            (&[("skill/x", "../shared/a")][..], "x=shared/a "),
            (&[("skill/x", "../shared")], "x/a=shared/a x/deep/b=shared/deep/b "),
            (&[("skill/x", "../hop/../a"), ("hop", "shared/deep")], "x=shared/a "),
            (&[("skill/x", "../../repo/shared/a")], LEAVES),
            (&[("skill/x", "/etc/passwd")], LEAVES),
            (&[("skill/x", "../shared"), ("shared/out", "../..")], LEAVES),
            (&[("skill/x", "..")], LOOPS),
            (&[("skill/x", "x")], LOOPS),
            (&[("skill/x", "../.git/config")], DANGLES),
        ] {
            assert!(copy(links).contains(expected), "{links:?}: {}", copy(links));
        }
    }

    proptest! {
        #![proptest_config(skillmoor_testkit::seeded())]

        #[test]
        fn a_copy_holds_only_the_commits_regular_files(
            targets in prop::array::uniform3("((\\.\\.|skill|shared|deep|x|y|z)/){0,3}(a|x|y|z|\\.)"),
        ) {
            let files = files(&[("skill/x", &targets[0]), ("skill/y", &targets[1]), ("shared/z", &targets[2])]);
            let copy = files.copy_of("skill", |_| true, |_| false, 100).unwrap_or_default();
            prop_assert!(copy.len() <= 100 && copy.iter().all(|(_, blob)| blob.mode == Mode::Plain));
        }
    }
}
