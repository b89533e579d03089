//! Lists a folder without what git ignores.

use std::{ffi::OsString, fs::FileType, io, sync::Arc};

use camino::Utf8Path;
use skillmoor_core::{SKILL_MD, is_litter, is_local_litter};

use crate::{
    Entry, EntryKind, GitIgnores,
    folder::kind_of,
    ignored::{IgnoreFile, Rules, verdict},
};

/// Beside `env`, these mark a file that shows which variables to set, and holds no values.
const TEMPLATE_WORDS: [&str; 6] = ["dist", "example", "sample", "schema", "template", "tpl"];

/// What other tools call a file of the user's own variables and logins.
const OTHER_ENV_FILES: [&str; 4] = [".dev.vars", ".flaskenv", ".netrc", "env.local"];

/// Whether a `/`-separated path is, or is in, a `.env` of any kind: `.env.local`, `prod.env` or
/// `.envrc`, but not `.env.example`.
pub fn is_env_file(path: &str) -> bool {
    path.split('/').any(|name| {
        let name = name.to_ascii_lowercase();
        let after_env = name.strip_prefix(".env").map(|rest| rest.trim_start_matches("rc"));
        let is_env = name.ends_with(".env")
            || OTHER_ENV_FILES.contains(&&*name)
            || after_env.is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        is_env && !name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
    })
}

/// [`GitIgnores::walk`], for one folder.
pub fn walk_unignored(root: &Utf8Path) -> io::Result<Vec<Entry>> {
    GitIgnores::default().walk(&crate::canonical(root)?)
}

impl GitIgnores {
    /// As [`walk`](crate::walk), without `.git`, litter, [`.env` files](is_env_file), and what is
    /// ignored below `root`, which is absolute and has no links.
    ///
    /// The `.gitignore` and `.ignore` files below `root` always apply. So do those above it,
    /// `info/exclude` and the user's global excludes, except to files that git tracks. `root`
    /// itself may be ignored, as build output is.
    pub fn walk(&self, root: &Utf8Path) -> io::Result<Vec<Entry>> {
        let children = children_of(root)?;
        let mut above = self.rules_above(root, has(&children, ".git"));
        let entries = self.list(root, children.clone(), above.clone())?;
        let is_skill = |entry: &Entry| entry.path.rsplit('/').next() == Some(SKILL_MD);
        if above.files.is_empty() || entries.iter().any(is_skill) {
            return Ok(entries);
        }
        // `dist/*` and `dist/**` ignore the folder as `dist/` does. Other patterns still hold.
        for file in &mut above.files {
            *file = file.without_catch_alls(root);
        }
        self.list(root, children, above)
    }

    /// Whether [`walk`](Self::walk) would list `path`, in a `root` that holds no `.git` and no ignore
    /// file. It lists no folder, and in doubt says no.
    pub fn surely_lists(&self, root: &Utf8Path, path: &str) -> bool {
        let above = self.rules_above(root, false);
        let mut on_disk = root.to_owned();
        path.split('/').all(|name| {
            on_disk.push(name);
            let is_ignored = |is_dir| verdict(&above.files, &on_disk, is_dir) == Some(true);
            !is_never_listed(name, false) && !is_ignored(false) && !is_ignored(true)
        })
    }

    fn list(&self, root: &Utf8Path, children: Children, above: Rules) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut root_children = Some(children);
        let mut pending = vec![Pending { above, ..Pending::default() }];
        while let Some(mut here) = pending.pop() {
            let folder = root.join(&here.prefix);
            let children = root_children.take().map_or_else(|| children_of(&folder), Ok)?;
            if has(&children, ".git") && !here.prefix.is_empty() {
                // A checkout inside another has excludes of its own.
                let outer = std::mem::replace(&mut here.above, self.rules_above(&folder, true));
                here.above.files.splice(0..0, outer.files);
            }
            for (name, files) in [(".gitignore", &mut here.of_git), (".ignore", &mut here.of_tools)]
            {
                if has(&children, name) {
                    files.extend(here.above.read(&folder, name));
                }
            }
            for (name, file_type) in children {
                let (shown, is_dir) = (name.to_string_lossy(), file_type.is_dir());
                if is_never_listed(&shown, is_dir) {
                    continue;
                }
                let on_disk = folder.join(&*shown);
                // An `.ignore` can only leave out more. Its `!.cache` is meant for a search tool.
                if verdict(&here.of_tools, &on_disk, is_dir) == Some(true) {
                    continue;
                }
                let is_ignored = match verdict(&here.of_git, &on_disk, is_dir) {
                    Some(true) => continue,
                    Some(false) => here.is_ignored,
                    None => {
                        here.is_ignored
                            || verdict(&here.above.files, &on_disk, is_dir) == Some(true)
                    }
                };
                if is_ignored && !here.above.tracks(&on_disk) {
                    continue;
                }
                let path = format!("{}{shown}", here.prefix);
                match name.to_str() {
                    Some(_) if is_dir => {
                        pending.push(Pending { prefix: path + "/", is_ignored, ..here.clone() })
                    }
                    Some(_) => entries.push(Entry { path, kind: kind_of(file_type) }),
                    None => entries.push(Entry { path, kind: EntryKind::Other }),
                }
            }
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }
}

/// A folder that is yet to be listed.
#[derive(Clone, Default)]
struct Pending {
    /// Empty, or ends in a slash.
    prefix: String,
    above: Rules,
    /// The `.gitignore` files from the root down to this folder.
    of_git: Vec<Arc<IgnoreFile>>,
    /// The `.ignore` files.
    of_tools: Vec<Arc<IgnoreFile>>,
    /// The folder is ignored, and is entered only for the files that git tracks in it.
    is_ignored: bool,
}

type Children = Vec<(OsString, FileType)>;

fn children_of(folder: &Utf8Path) -> io::Result<Children> {
    let mut children = Vec::new();
    for child in fs_err::read_dir(folder)? {
        let child = child?;
        children.push((child.file_name(), child.file_type()?));
    }
    Ok(children)
}

fn has(children: &Children, name: &str) -> bool {
    children.iter().any(|(child, _)| child == name)
}

fn is_never_listed(name: &str, is_dir: bool) -> bool {
    is_litter(name)
        || (is_local_litter(name) && !is_dir)
        || is_env_file(name)
        || crate::is_partial_file(name)
        || matches!(name, ".git" | ".skillmoor")
}
