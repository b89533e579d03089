//! What another installer has written down about one skill, whichever file it is from.

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use skillmoor_core::{Limits, decode_text};
use skillmoor_source::{SourceError, Spec};

use super::{apm_lock, package_json, skills_lock};
use crate::{InstallError, Project};

#[derive(Debug, Clone)]
pub(super) struct Record {
    /// The skill's name as its author wrote it, or [`Record::ALL`].
    pub(super) name: String,
    pub(super) origin: Origin,
    /// The name that its source has for it, if it was installed under another.
    pub(super) upstream_name: Option<String>,
    /// Its folder or its SKILL.md in a repository.
    pub(super) path: Option<String>,
    pub(super) commit: Option<String>,
    pub(super) tree_id: Option<String>,
    /// The `skills` package's hash of its files.
    pub(super) hash: Option<String>,
    /// That package leaves some files out of a copy.
    pub(super) is_from_skills_lock: bool,
}

/// A source, as a record names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// As a user would type it.
    Typed(String),
    /// A path on the machine where the record was made.
    Folder(String),
    /// A kind of source that we don't have.
    Unknown(String),
}

impl Record {
    pub(super) const ALL: &str = "*";

    pub(super) fn new(name: &str, origin: Origin) -> Self {
        Self {
            name: name.to_owned(),
            origin,
            upstream_name: None,
            path: None,
            commit: None,
            tree_id: None,
            hash: None,
            is_from_skills_lock: false,
        }
    }

    pub(super) fn names_a_version(&self) -> bool {
        self.commit.is_some() || self.tree_id.is_some() || self.hash.is_some()
    }
}

impl Origin {
    /// A repository at `address`, which may be `owner/repo` on GitHub.
    pub(super) fn git(address: &str, reference: Option<&str>) -> Self {
        let fragment = reference.filter(|it| !it.is_empty()).map(|it| format!("#{it}"));
        let fragment = fragment.unwrap_or_default();
        let on_github = address.strip_prefix("https://github.com/");
        Self::Typed(match on_github.or((!address.contains(':')).then_some(address)) {
            Some(name) => format!("github:{name}{fragment}"),
            None => format!("git+{address}{fragment}"),
        })
    }

    /// `root` is where the installer was run.
    pub(super) fn spec(&self, root: &Utf8Path) -> Result<Spec, InstallError> {
        let spec = match self {
            Self::Typed(text) => Spec::parse(text, root).map_err(SourceError::from)?,
            Self::Folder(path) => Spec::folder(in_this_checkout(path, root)),
            Self::Unknown(kind) => {
                let message = match &**kind {
                    "" => "its record doesn't say what type of source it is from".to_owned(),
                    _ => format!("a source of type {kind:?} can't be imported"),
                };
                return Err(InstallError::Import(message));
            }
        };
        Ok(spec.found_in_a_file())
    }
}

/// A path from another machine, or another clone, ends in the folder's path from the project's root.
fn in_this_checkout(path: &str, root: &Utf8Path) -> Utf8PathBuf {
    let as_written = root.join(path);
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    if as_written.exists() && (!is_absolute || as_written.starts_with(root)) {
        return as_written;
    }
    let names: Vec<_> =
        path.split(['/', '\\']).filter(|it| !matches!(*it, "" | "." | "..")).collect();
    let endings = (0..names.len()).map(|start| root.join(names[start..].join("/")));
    match endings.into_iter().find(|it| it.is_dir() && it.starts_with(root)) {
        Some(here) => here,
        // The skills may have been installed from the project's own root.
        None if is_absolute && !as_written.exists() => root.to_owned(),
        None => as_written,
    }
}

/// The records in `file`, whose name tells its kind.
pub(super) fn read(project: &Project, file: &Utf8Path) -> Result<Vec<Record>, InstallError> {
    if file.is_symlink() && !project.is_users_own() {
        skillmoor_os::resolve_inside(project.root(), file)?;
    }
    let invalid =
        |problem: &str| InstallError::Import(format!("{file} can't be imported: {problem}"));
    let bytes = skillmoor_os::read_if_present(file, Limits::DOCUMENT_SIZE)?;
    let bytes = bytes.ok_or_else(|| invalid("it doesn't exist"))?;
    let text = decode_text(&bytes).ok_or_else(|| invalid("it isn't UTF-8"))?;
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return Err(invalid("it has a merge conflict"));
    }
    let records = match file.file_name() {
        Some("package.json") => package_json::parse(&text),
        Some(name) if name.starts_with("apm.lock") => apm_lock::parse(&text),
        _ => skills_lock::parse(&text),
    };
    records.map_err(|problem| invalid(&problem))
}

pub(super) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        // This kind of message quotes the file, which a link may have put there.
        true => {
            format!("it has another shape: see line {}, column {}", error.line(), error.column())
        }
        false => format!("it isn't JSON: {error}"),
    })
}

/// The folder of each skill that any of the parsers finds in `text`. It is for the fuzzer.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub fn fuzz_records(text: &str) -> Vec<String> {
    let parsed = [skills_lock::parse(text), apm_lock::parse(text), package_json::parse(text)];
    let mut folders = Vec::new();
    for record in parsed.into_iter().flatten().flatten().chain(super::gh_skill::parse("a", text)) {
        let _ = record.origin.spec("/nowhere".into());
        folders.push(skills_lock::folder_name(&record.name));
    }
    folders
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use skillmoor_testkit::{mutations, seeded};

    use super::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_file_panics_or_names_a_folder_elsewhere(
            lock in mutations(r#"{"version": 1, "skills": {"../A b": {"source": "o/r", "sourceType": "github", "ref": "v1"}}}"#),
            apm in mutations("dependencies:\n- repo_url: o/r\n  deployed_files: [.claude/skills/../SKILL.md]\n"),
            package in mutations(r#"{"skills": ["o/r#v1@../a", {"source": "o/r", "skills": ["a"]}]}"#),
        ) {
            let text = String::from_utf8_lossy;
            let parsed = [skills_lock::parse(&text(&lock)), apm_lock::parse(&text(&apm)), package_json::parse(&text(&package))];
            for record in parsed.into_iter().flatten().flatten() {
                let _ = record.origin.spec("/nowhere".into());
                let folder = skills_lock::folder_name(&record.name);
                prop_assert!(!folder.contains('/') && !folder.starts_with('.'));
            }
        }
    }
}
