//! Lints skills where they lie on disk.

use std::{borrow::Cow, collections::HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use miette::Diagnostic;
use skillmoor_core::{Fault, FaultClass, Limits, SKILL_MD};
use skillmoor_os::{DiskError, EntryKind};
use thiserror::Error;

use crate::{Linter, Report, Siblings, Subject, rules};

/// One file's report.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Checked {
    /// The file, as it was given.
    pub path: Utf8PathBuf,
    /// What is wrong with it, after any fixes.
    pub report: Report,
    /// Whether it was rewritten.
    pub fixed: bool,
}

/// Why a path couldn't be linted.
#[derive(Debug, Error, Diagnostic)]
#[non_exhaustive]
pub enum WalkError {
    /// Nothing is there.
    #[error("{0} doesn't exist")]
    #[diagnostic(code("no-such-path"), help("give a SKILL.md, or a folder with skills below it"))]
    Missing(Utf8PathBuf),
    /// The disk failed.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Disk(#[from] DiskError),
}

impl Fault for WalkError {
    fn class(&self) -> FaultClass {
        match self {
            Self::Missing(_) => FaultClass::Usage,
            Self::Disk(error) => error.class(),
        }
    }
}

/// The files to lint: each path that is a file, and every SKILL.md below each that is a folder.
pub fn find_skills(paths: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>, WalkError> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(skillmoor_os::find_skill_files(path).map_err(DiskError::from)?);
        } else if path.exists() {
            files.push(path.clone());
        } else {
            return Err(WalkError::Missing(path.clone()));
        }
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.clone()));
    Ok(files)
}

/// Lints `files` on all cores. `settings` gives each file's linter, and whether the file is first
/// rewritten with the safe fixes.
pub fn check_files<'a>(
    files: &[Utf8PathBuf],
    settings: impl Fn(&Utf8Path) -> (&'a Linter, bool) + Sync,
) -> Result<Vec<Checked>, WalkError> {
    let check = |path: &Utf8PathBuf| {
        let (linter, fix) = settings(path);
        linter.check_file(path, fix)
    };
    let mut checked =
        skillmoor_os::map_on_cores(files, check).into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut first_with = HashMap::new();
    for (path, Checked { report, .. }) in files.iter().zip(&mut checked) {
        let Some(name) = report.name.clone().filter(|name| !name.is_empty()) else { continue };
        // Each agent has its own dot-folder, and a copy in each is no clash.
        let agent_folder = path
            .ancestors()
            .find(|folder| folder.file_name().is_some_and(|name| name.starts_with('.')));
        let first = *first_with.entry((agent_folder, name.clone())).or_insert(path);
        if first != path {
            let common = first.ancestors().find(|folder| path.starts_with(folder));
            let other = common.and_then(|folder| first.strip_prefix(folder).ok()).unwrap_or(first);
            settings(path)
                .0
                .record(report, [rules::name_duplicate::finding(&name, other.as_str())]);
            report.sort();
        }
    }
    Ok(checked)
}

impl Linter {
    fn check_file(&self, path: &Utf8Path, fix: bool) -> Result<Checked, DiskError> {
        let mut checked =
            Checked { path: path.to_owned(), report: Report::default(), fixed: false };
        let bytes = match skillmoor_os::read(path, Limits::LOCAL_SKILL_SIZE) {
            Err(error @ DiskError::Io(_)) if !path.is_symlink() => return Err(error),
            Err(error) => {
                self.record(&mut checked.report, [rules::file_unreadable::finding(&error)]);
                return Ok(checked);
            }
            Ok(bytes) => bytes,
        };
        let folder = Folder(
            path.parent().filter(|parent| !parent.as_str().is_empty()).unwrap_or(".".into()),
        );
        let resolved;
        let folder_name = match folder.0.file_name() {
            Some(name) => Some(name),
            None => {
                resolved = skillmoor_os::canonical(folder.0)?;
                resolved.file_name()
            }
        };
        let mut subject = Subject::text(&bytes);
        // A draft under another name isn't in its skill's folder yet.
        if let Some(file_name) = path.file_name().filter(|name| name.eq_ignore_ascii_case(SKILL_MD))
        {
            subject = Subject { file_name, folder: folder_name, ..subject.beside(&folder) };
        }
        let fixed = fix.then(|| self.fix(&subject)).flatten();
        if let Some(text) = &fixed {
            skillmoor_os::replace_file(&skillmoor_os::canonical(path)?, text.as_bytes())?;
            (subject.bytes, checked.fixed) = (text.as_bytes(), true);
        }
        checked.report = self.check(&subject);
        Ok(checked)
    }
}

struct Folder<'a>(&'a Utf8Path);

impl Siblings for Folder<'_> {
    fn contains(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    fn read(
        &self,
        wanted: fn(&str) -> bool,
    ) -> Box<dyn Iterator<Item = (String, Cow<'_, [u8]>)> + '_> {
        let skip =
            |path: &str| path.eq_ignore_ascii_case(SKILL_MD) || skillmoor_os::is_unsearched(path);
        let entries = skillmoor_os::walk(self.0, skip).unwrap_or_default().into_iter();
        Box::new(
            entries
                .filter(move |entry| entry.kind == EntryKind::File && wanted(&entry.path))
                .filter_map(|entry| {
                    let bytes =
                        skillmoor_os::read(&self.0.join(&entry.path), Limits::LOCAL_SKILL_SIZE)
                            .ok()?;
                    Some((entry.path, bytes.into()))
                }),
        )
    }
}
