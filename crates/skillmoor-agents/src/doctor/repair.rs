use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::Limits;
use skillmoor_lint::{Linter, Subject};
use skillmoor_os::DiskError;

use crate::find;

/// A change to one file, or to the folder that holds it.
#[derive(Debug, Clone)]
pub(super) enum Repair {
    /// The linter's fixes.
    Rewrite,
    MoveFile(Utf8PathBuf),
    MoveFolder(Utf8PathBuf),
    /// The original stays, since another agent reads it.
    CopyFolder(Utf8PathBuf),
}

fn fixed(file: &Utf8Path) -> Option<String> {
    Linter::default().fix(&Subject::text(&find::read(file)?))
}

impl Repair {
    pub(super) fn rewrite(file: &Utf8Path) -> Option<Self> {
        fixed(file).map(|_| Self::Rewrite)
    }

    pub(super) fn target(&self) -> Option<&Utf8Path> {
        match self {
            Self::Rewrite => None,
            Self::MoveFile(target) | Self::MoveFolder(target) | Self::CopyFolder(target) => {
                Some(target)
            }
        }
    }

    /// Whether nothing would be overwritten, and no link or `../` would lead elsewhere afterwards.
    pub(super) fn is_safe(&self, file: &Utf8Path) -> bool {
        let Some(target) = self.target() else { return true };
        // On a disk that ignores case, `SKILL.md` exists as soon as `skill.md` does.
        let siblings = find::children(target.parent().unwrap_or(target));
        let is_taken = siblings.iter().any(|other| {
            other.path() != file
                && other.file_name().eq_ignore_ascii_case(target.file_name().unwrap_or_default())
        });
        let text = super::project_files::text(file);
        let is_local = |link: &skillmoor_skill::Link| {
            !link.target.contains(':') && !link.target.starts_with('#')
        };
        let leaves_its_files = || {
            matches!(self, Self::MoveFile(_))
                && skillmoor_skill::Document::parse(&text).links().iter().any(is_local)
        };
        let looks_upwards = || text.contains("../") || leaves_its_files();
        let is_linked = file.is_symlink() || file.parent().is_some_and(Utf8Path::is_symlink);
        !is_taken
            && (target.parent() == file.parent()
                || matches!(self, Self::CopyFolder(_))
                || !(is_linked || looks_upwards()))
    }

    pub(super) fn apply(&self, file: &Utf8Path) -> Result<bool, DiskError> {
        // An earlier repair may have moved the file, or taken the place.
        let (Some(folder), true) = (file.parent(), file.exists() && self.is_safe(file)) else {
            return Ok(false);
        };
        if let Some(parent) = self.target().and_then(Utf8Path::parent) {
            fs_err::create_dir_all(parent)?;
        }
        match self {
            Self::Rewrite => {
                let Some(text) = fixed(file) else { return Ok(false) };
                skillmoor_os::replace_file(&skillmoor_os::canonical(file)?, text.as_bytes())?;
            }
            Self::MoveFile(target) => fs_err::rename(file, target)?,
            Self::MoveFolder(target) => fs_err::rename(folder, target)?,
            Self::CopyFolder(target) => skillmoor_os::write_tree(
                target,
                &skillmoor_os::read_tree(folder, Limits::default())?,
            )?,
        }
        Ok(true)
    }
}
