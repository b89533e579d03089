use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{Limits, Tree, is_local_litter};
use skillmoor_lint::{Linter, Subject};
use skillmoor_os::{DiskError, EntryKind};
use skillmoor_skill::{Document, FolderKind, Link};

use crate::{Scope, find};

const STAGING_PREFIX: &str = ".skillmoor-repair-";

/// A change to one file, or to the folder that holds it.
#[derive(Debug, Clone)]
pub(super) enum Repair {
    /// The linter's fixes.
    Rewrite,
    /// The same, in another agent's copy of the file. Two copies that differ shadow each other.
    RewriteCopy(Utf8PathBuf),
    MoveFile(Utf8PathBuf),
    MoveFolder(Utf8PathBuf),
    /// The original stays, since another agent reads it. A link follows its edits, and a copy doesn't.
    ShareFolder {
        target: Utf8PathBuf,
        as_link: bool,
    },
}

fn fixed(file: &Utf8Path) -> Option<String> {
    Linter::default().fix(&Subject::text(&find::read(file)?))
}

impl Repair {
    pub(super) fn rewrite(file: &Utf8Path) -> Option<Self> {
        fixed(file).map(|_| Self::Rewrite)
    }

    /// The rewrites of the other copies of `file`, which are in other agents' folders beside `skills`.
    pub(super) fn rewrite_copies(file: &Utf8Path, skills: &Utf8Path) -> Vec<Self> {
        let (Ok(inside), Some(directory)) = (file.strip_prefix(skills), skills.ancestors().nth(2))
        else {
            return Vec::new();
        };
        let mut repairs = Vec::new();
        for folder in agents_folders(directory) {
            let copy = folder.join(inside);
            if copy != file && copy.is_file() && find::read(&copy) == find::read(file) {
                repairs.push(Self::RewriteCopy(copy));
            }
        }
        repairs
    }

    pub(super) fn target(&self) -> Option<&Utf8Path> {
        match self {
            Self::Rewrite => None,
            Self::RewriteCopy(target)
            | Self::MoveFile(target)
            | Self::MoveFolder(target)
            | Self::ShareFolder { target, .. } => Some(target),
        }
    }

    /// Whether every path stays in the project, nothing would be overwritten, and no link or `../`
    /// would lead elsewhere afterwards.
    pub(super) fn is_safe(&self, root: &Utf8Path, file: &Utf8Path) -> bool {
        if !self.stays_inside(root, file) || is_in_other_repository(root, file) {
            return false;
        }
        match self {
            // Through a link, this could be any of the project's files, or a dependency's.
            Self::Rewrite => skillmoor_os::canonical(file).is_ok_and(|real| {
                real.file_name() == file.file_name() && !belongs_to_others(root, &real)
            }),
            Self::RewriteCopy(copy) => {
                Self::Rewrite.is_safe(root, file) && Self::Rewrite.is_safe(root, copy)
            }
            Self::ShareFolder { target, .. } => {
                !is_taken(target, file) && file.parent().is_some_and(can_share_whole)
            }
            Self::MoveFile(target) | Self::MoveFolder(target) => {
                let is_rename = target.parent() == file.parent();
                let Ok(real) = skillmoor_os::canonical(file.parent().unwrap_or(root)) else {
                    return false;
                };
                !is_taken(target, file)
                    && !belongs_to_others(root, &real)
                    && (is_rename || !self.would_break_links(root, file, target))
            }
        }
    }

    fn stays_inside(&self, root: &Utf8Path, file: &Utf8Path) -> bool {
        // A rename changes the folder that holds a link, wherever the link itself leads.
        let levels = if matches!(self, Self::MoveFolder(_)) { 3 } else { 2 };
        let mut paths = file.ancestors().take(levels).chain(self.target());
        paths.all(|path| skillmoor_os::resolve_inside(root, path).is_ok())
    }

    fn would_break_links(&self, root: &Utf8Path, file: &Utf8Path, target: &Utf8Path) -> bool {
        // A move through a link would take the skill from the folder that the link leads to.
        let mut left_behind = file.ancestors().take_while(|path| !target.starts_with(path));
        if left_behind.any(Utf8Path::is_symlink) {
            return true;
        }
        let text = find::read_text(file);
        if let (Self::MoveFolder(_), Some(folder)) = (self, file.parent()) {
            let own_path = skillmoor_os::relative(folder, target.parent().unwrap_or(root)) + "/";
            if has_link_out(folder) || is_linked_to(root, folder) || text.contains(&own_path) {
                return true;
            }
        }
        let is_local = |link: &Link| !link.target.contains(':') && !link.target.starts_with('#');
        let leaves_its_files = matches!(self, Self::MoveFile(_))
            && Document::parse(&text).links().iter().any(is_local);
        text.contains("../") || leaves_its_files
    }

    pub(super) fn apply(&self, root: &Utf8Path, file: &Utf8Path) -> Result<bool, DiskError> {
        // An earlier repair may have moved the file, taken its target, or moved a link into the way.
        if !file.exists() || !self.is_safe(root, file) {
            return Ok(false);
        }
        let folder = file.parent().unwrap_or(root);
        match self {
            Self::Rewrite => {
                let Some(text) = fixed(file) else { return Ok(false) };
                skillmoor_os::replace_file(&skillmoor_os::canonical(file)?, text.as_bytes())?;
            }
            Self::RewriteCopy(copy) => return Self::Rewrite.apply(root, copy),
            Self::MoveFile(target) => skillmoor_os::rename(file, make_room(root, target)?)?,
            Self::MoveFolder(target) => skillmoor_os::rename(folder, make_room(root, target)?)?,
            Self::ShareFolder { target, as_link: true } => {
                let link = make_room(root, target)?;
                let original = skillmoor_os::canonical(folder)?;
                let way = skillmoor_os::relative(&original, link.parent().unwrap_or(root));
                skillmoor_os::link(way.as_str().into(), &link)?;
            }
            Self::ShareFolder { target, as_link: false } => {
                let tree = skillmoor_os::read_tree(folder, Limits::default())?;
                write_staged(root, &make_room(root, target)?, &tree)?;
            }
        }
        Ok(true)
    }
}

/// Whether the folder has only files that may be shared. What git ignores may be private.
fn can_share_whole(folder: &Utf8Path) -> bool {
    let files = skillmoor_os::walk(folder, |path| is_local_litter(path) || path == ".git");
    match (files, skillmoor_os::read_tree(folder, Limits::default())) {
        (Ok(files), Ok(copy)) => files.iter().all(|file| copy.contains(&file.path)),
        _ => false,
    }
}

/// Whether a link in `folder` would lead elsewhere once the folder has moved.
fn has_link_out(folder: &Utf8Path) -> bool {
    let entries = skillmoor_os::walk(folder, |_| false).unwrap_or_default();
    entries.iter().filter(|entry| entry.kind == EntryKind::Link).any(|entry| {
        let link = folder.join(&entry.path);
        link.read_link_utf8().is_ok_and(|target| target.is_absolute())
            || skillmoor_os::resolve_inside(folder, &link).is_err()
    })
}

/// The skills folders in `directory` that only agents use.
fn agents_folders(directory: &Utf8Path) -> Vec<Utf8PathBuf> {
    Scope::Project.dot_folders().iter().map(|folder| directory.join(folder.as_str())).collect()
}

/// Whether some agent reads the skill in `folder` through a link.
fn is_linked_to(root: &Utf8Path, folder: &Utf8Path) -> bool {
    let Ok(real) = skillmoor_os::canonical(folder) else { return false };
    let mut children = agents_folders(root).into_iter().flat_map(|skills| find::children(&skills));
    children.any(|child| {
        find::is_link(&child)
            && skillmoor_os::canonical(child.path()).is_ok_and(|it| it.starts_with(&real))
    })
}

/// Whether `real`, which has no link in it, is in a submodule or an installed package.
fn belongs_to_others(root: &Utf8Path, real: &Utf8Path) -> bool {
    let inside = real.strip_prefix(root).unwrap_or(real);
    is_in_other_repository(root, real)
        || inside.iter().any(|name| FolderKind::of(name) == Some(FolderKind::Packages))
}

fn is_in_other_repository(root: &Utf8Path, file: &Utf8Path) -> bool {
    file.ancestors().any(|folder| {
        folder != root && folder.starts_with(root) && skillmoor_git::is_checkout(folder)
    })
}

/// On a disk that ignores case, `SKILL.md` exists as soon as `skill.md` does, so names are compared.
fn is_taken(target: &Utf8Path, file: &Utf8Path) -> bool {
    let name = target.file_name().unwrap_or_default();
    find::children(target.parent().unwrap_or(target))
        .iter()
        .any(|other| other.path() != file && other.file_name().eq_ignore_ascii_case(name))
}

/// Creates the folder that is to hold `target`, and returns `target` with that folder resolved.
fn make_room(root: &Utf8Path, target: &Utf8Path) -> Result<Utf8PathBuf, DiskError> {
    let folder = skillmoor_os::resolve_inside(root, target.parent().unwrap_or(root))?;
    fs_err::create_dir_all(&folder)?;
    Ok(folder.join(target.file_name().unwrap_or_default()))
}

/// Writes a skill elsewhere and renames it in, so that a kill leaves all of it or none.
fn write_staged(root: &Utf8Path, target: &Utf8Path, tree: &Tree) -> Result<(), DiskError> {
    let skills = target.parent().unwrap_or(root);
    // Beside the skills folder no agent sees it. If that folder is a mount, only inside will do.
    if let Ok(beside) = skillmoor_os::resolve_inside(root, skills.parent().unwrap_or(skills))
        && stage_in(&beside, target, tree).is_ok()
    {
        return Ok(());
    }
    Ok(stage_in(skills, target, tree)?)
}

fn stage_in(folder: &Utf8Path, target: &Utf8Path, tree: &Tree) -> std::io::Result<()> {
    for child in find::children(folder) {
        if child.file_name().starts_with(STAGING_PREFIX) {
            // What a killed run left. It is only litter, so a failure to remove it is no error.
            let _ = fs_err::remove_dir_all(child.path());
        }
    }
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(folder)?;
    let name = staging.path().file_name().unwrap_or_default().to_string_lossy();
    let copy = folder.join(&*name).join("copy");
    skillmoor_os::write_tree(&copy, tree)?;
    skillmoor_os::rename(copy, target)
}
