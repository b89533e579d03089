use std::{io, path::PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{Limits, SKILL_MD, Tree, TreeBuilder, TreeError, is_litter};

use crate::{DiskError, read_file};

/// Whether a `/`-separated path ends in a folder that holds no skills of the project's own.
pub fn is_unsearched(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some(".git" | ".skillmoor" | "node_modules" | "target"))
}

/// Something in a folder, other than a folder.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// Its `/`-separated path from the walk's root.
    pub path: String,
    /// What it is.
    pub kind: EntryKind,
}

/// What an [`Entry`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A symbolic link.
    Link,
    /// A pipe, a socket, a device, or anything whose name isn't UTF-8.
    Other,
}

/// Lists what is below `root`, sorted, without following links. `skip` is given each path, and
/// prunes a folder or leaves out a file.
pub fn walk(root: &Utf8Path, skip: impl Fn(&str) -> bool) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut folders = vec![String::new()];
    while let Some(prefix) = folders.pop() {
        for child in fs_err::read_dir(root.join(&prefix))? {
            let child = child?;
            let (name, file_type) = (child.file_name(), child.file_type()?);
            let path = format!("{prefix}{}", name.to_string_lossy());
            let kind = match name.to_str() {
                _ if skip(&path) => continue,
                Some(_) if file_type.is_dir() => {
                    folders.push(path + "/");
                    continue;
                }
                Some(_) if file_type.is_file() => EntryKind::File,
                Some(_) if file_type.is_symlink() => EntryKind::Link,
                _ => EntryKind::Other,
            };
            entries.push(Entry { path, kind });
        }
    }
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// Reads a skill's folder, without what [`walk_unignored`] leaves out. Links that stay inside become copies.
pub fn read_tree(root: &Utf8Path, limits: Limits) -> Result<Tree, DiskError> {
    read_entries(root, walk_unignored(root)?, limits)
}

/// As [`walk`], without `.git`, litter, and what the ignore files below `root` name. No others are read.
pub fn walk_unignored(root: &Utf8Path) -> io::Result<Vec<Entry>> {
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).git_ignore(true).ignore(true).require_git(false);
    walker.filter_entry(|entry| {
        !entry
            .file_name()
            .to_str()
            .is_some_and(|name| is_litter(name) || matches!(name, ".git" | ".skillmoor"))
    });
    let mut entries = Vec::new();
    for entry in walker.build() {
        let entry = entry.map_err(io::Error::other)?;
        let path = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        let kind = match entry.file_type() {
            Some(kind) if kind.is_dir() || entry.depth() == 0 => continue,
            Some(kind) if kind.is_file() && path.to_str().is_some() => EntryKind::File,
            Some(kind) if kind.is_symlink() => EntryKind::Link,
            _ => EntryKind::Other,
        };
        entries.push(Entry {
            path: path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            kind,
        });
    }
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// Reads these entries of a skill's folder.
pub fn read_entries(
    root: &Utf8Path,
    entries: Vec<Entry>,
    limits: Limits,
) -> Result<Tree, DiskError> {
    if entries.len() > limits.files {
        return Err(TreeError::TooManyFiles(limits.files).into());
    }
    let mut tree = TreeBuilder::new(limits);
    for Entry { path, kind } in entries {
        let on_disk = root.join(&path);
        let in_tree = path.parse().map_err(TreeError::from)?;
        match kind {
            EntryKind::File if path == SKILL_MD => {
                tree.file(in_tree, read_file(&on_disk, Limits::LOCAL_SKILL_SIZE)?)?
            }
            EntryKind::File => match read_file(&on_disk, tree.room()) {
                Err(DiskError::TooLarge { .. }) => Err(TreeError::TooLarge(limits.unpacked_size))?,
                file => tree.file(in_tree, file?)?,
            },
            EntryKind::Link => tree.link(in_tree, link_target(root, &on_disk)?)?,
            EntryKind::Other => return Err(DiskError::NotAFile(on_disk)),
        }
    }
    Ok(tree.build()?)
}

/// An absolute target inside the folder is made relative, so that it counts as staying inside.
fn link_target(root: &Utf8Path, link: &Utf8Path) -> io::Result<String> {
    let target = link.read_link_utf8()?;
    if let (true, Some(parent)) = (target.is_absolute(), link.parent()) {
        return Ok(crate::relative(
            &crate::canonical(&target)?,
            &crate::canonical(root)?.join(crate::relative(parent, root)),
        ));
    }
    Ok(target.as_str().replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Every file below `root` that is named SKILL.md in any letter case, sorted, found on all cores.
/// Dot-folders are searched; `.git`, `node_modules` and `target` aren't. A linked folder counts
/// only if it is itself a skill, so no walk can loop or wander.
pub fn find_skill_files(root: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
    let (sender, found) = std::sync::mpsc::channel::<io::Result<PathBuf>>();
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).filter_entry(|entry| {
        !entry.file_name().to_str().is_some_and(is_unsearched)
            || entry.path().join(SKILL_MD).is_file()
    });
    walker.build_parallel().run(|| {
        let sender = sender.clone();
        Box::new(move |entry| {
            let file = match entry {
                Err(error) => Some(Err(io::Error::other(error))),
                Ok(entry) if entry.file_name().eq_ignore_ascii_case(SKILL_MD) => entry
                    .file_type()
                    .is_some_and(|kind| !kind.is_dir())
                    .then(|| Ok(entry.into_path())),
                Ok(entry) if entry.path_is_symlink() && entry.depth() > 0 => {
                    Some(entry.path().join(SKILL_MD)).filter(|file| file.is_file()).map(Ok)
                }
                Ok(_) => None,
            };
            file.map(|file| sender.send(file));
            ignore::WalkState::Continue
        })
    });
    drop(sender);
    let utf8 = |path: io::Result<PathBuf>| {
        path?.try_into().map_err(camino::FromPathBufError::into_io_error)
    };
    let mut files = found.into_iter().map(utf8).collect::<io::Result<Vec<Utf8PathBuf>>>()?;
    files.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    Ok(files)
}
