//! What stands where a skill's copy belongs, and how it differs from its pin.

mod local;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    io,
};

use camino::{Utf8Path, Utf8PathBuf};
use local::{Extra, Sorter, is_bytecode};
use skillmoor_core::{ByteSize, File, Limits, Tree, Warning, is_local_litter, match_unicode_forms};
use skillmoor_git::Checkout;
use skillmoor_lock::{Difference, FileRecord, Manifest, is_conversion_of};
use skillmoor_os::{DiskError, Entry, EntryKind, HAS_EXECUTABLE_BIT};

use crate::Project;

const SCRIPT_EXTENSIONS: [&str; 4] = ["bash", "ksh", "sh", "zsh"];

pub(crate) enum DiskEntry {
    Nothing,
    Link,
    File,
    Folder(InstalledCopy),
}

pub(crate) struct InstalledCopy {
    pub(crate) path: Utf8PathBuf,
    /// Where git is asked. A skill's own folder could pose as a repository, with settings.
    checkout: Checkout,
    /// Its path from there.
    prefix: String,
    entries: Vec<Entry>,
    /// Whether the receipt has it.
    was_written_here: bool,
}

/// How a copy differs from a list of files.
#[derive(Default)]
pub(crate) struct Comparison {
    /// Each file that is modified, missing or added.
    pub(crate) edits: BTreeMap<String, Difference>,
    /// The files whose line endings git has converted.
    pub(crate) converted: Vec<String>,
    /// The user's own files, which an update keeps.
    pub(crate) local: Vec<String>,
}

impl Comparison {
    /// Whether replacing the copy would lose no bytes of anyone's.
    pub(crate) fn holds_no_work(&self) -> bool {
        let is_lack =
            |it: Difference| matches!(it, Difference::Missing | Difference::NotExecutable);
        self.edits.iter().all(|(path, edit)| is_lack(*edit) || is_damage(path, *edit))
    }

    /// Whether nobody has changed it, not even by deleting a file.
    pub(crate) fn is_untouched(&self) -> bool {
        self.edits.iter().all(|(path, edit)| is_damage(path, *edit))
    }
}

fn is_damage(path: &str, edit: Difference) -> bool {
    edit == Difference::Blank || (edit == Difference::Added && is_bytecode(path))
}

impl DiskEntry {
    pub(crate) fn at(
        path: &Utf8Path,
        project: &Project,
        was_written_here: bool,
    ) -> io::Result<Self> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match fs_err::symlink_metadata(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(Self::Nothing),
            Err(error) => Err(error),
            Ok(metadata) if metadata.is_symlink() => Ok(Self::Link),
            Ok(metadata) if !metadata.is_dir() => Ok(Self::File),
            Ok(_) => {
                let entries = skillmoor_os::walk(path, |_| false)?;
                let (checkout, prefix) =
                    (project.checkout(), skillmoor_os::relative(path, project.root()) + "/");
                Ok(Self::Folder(InstalledCopy {
                    path: path.to_owned(),
                    checkout,
                    prefix,
                    entries,
                    was_written_here,
                }))
            }
        }
    }
}

impl InstalledCopy {
    /// Whether it holds nothing but litter.
    pub(crate) fn is_empty(&self) -> bool {
        let sorter = LazyCell::new(|| Sorter::new(self, None, || None));
        self.paths().all(is_local_litter) && self.paths().all(|it| sorter.sort(it) == Extra::Litter)
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.path.as_str())
    }

    /// Those of its files that git tracks. `None` outside a checkout.
    pub(crate) fn tracked_files(&self) -> Option<BTreeSet<String>> {
        let tracked = self.checkout.tracked_files(&[&self.prefix]).ok()?;
        // git matched the prefix in any letter case.
        Some(
            tracked
                .iter()
                .filter_map(|path| Some(path.get(self.prefix.len()..)?.to_owned()))
                .collect(),
        )
    }

    /// Says which files may be shown or recorded. A lock can name any folder of the user's, so of
    /// one that we didn't write, that is only what git brought.
    pub(crate) fn readable_files(&self) -> impl Fn(&str) -> bool + use<> {
        let tracked = (!self.was_written_here).then(|| self.tracked_files().unwrap_or_default());
        move |path| tracked.as_ref().is_none_or(|tracked| tracked.contains(path))
    }

    /// Only files that `manifest` names are read, and no more of each than could match. If `pinned`
    /// can give their bytes, a converted file of mixed line endings is recognized too, which no
    /// digest can show.
    pub(crate) fn compare(
        &self,
        manifest: &Manifest,
        pinned: impl FnOnce() -> Option<Tree>,
    ) -> Result<Comparison, DiskError> {
        let mut result = Comparison::default();
        for (path, _) in manifest.files() {
            result.edits.insert(path.to_string(), Difference::Missing);
        }
        let pinned_paths = manifest.files().map(|(path, _)| path.as_str());
        let pinned_names = match_unicode_forms(self.paths(), pinned_paths);
        let pinned = LazyCell::new(pinned);
        let sorter = LazyCell::new(|| Sorter::new(self, Some(manifest), || pinned.as_ref()));
        for entry in &self.entries {
            let name = pinned_names.get(entry.path.as_str()).copied().unwrap_or(&entry.path);
            result.edits.remove(name);
            let difference = match manifest.get(name) {
                Some(_) if entry.kind != EntryKind::File => Some(Difference::Modified),
                Some(record) => {
                    self.compare_file(&entry.path, record, || pinned.as_ref()?.get(name))?
                }
                None => match sorter.sort(name) {
                    Extra::Added => Some(Difference::Added),
                    Extra::Litter => None,
                    Extra::Local => {
                        result.local.push(name.to_owned());
                        None
                    }
                },
            };
            match difference {
                Some(Difference::LineEndings) => result.converted.push(name.to_owned()),
                Some(edit) => drop(result.edits.insert(name.to_owned(), edit)),
                None => {}
            }
        }
        Ok(result)
    }

    fn compare_file<'a>(
        &self,
        path: &str,
        record: &FileRecord,
        pinned: impl FnOnce() -> Option<&'a File>,
    ) -> Result<Option<Difference>, DiskError> {
        // CRLF line endings can double a file's size.
        let file = match skillmoor_os::read_file(&self.path.join(path), ByteSize(record.size * 2)) {
            Err(DiskError::TooLarge { .. }) => return Ok(Some(Difference::Modified)),
            file => file?,
        };
        let may_be_converted = record.size <= Limits::LOCAL_SKILL_SIZE.0
            && (file.is_executable() == record.executable || !HAS_EXECUTABLE_BIT);
        Ok(match record.compare(&file) {
            Some(Difference::NotExecutable) if !HAS_EXECUTABLE_BIT => {
                (file.digest() != record.digest).then_some(Difference::LineEndings)
            }
            Some(Difference::Modified)
                if may_be_converted
                    && pinned().is_some_and(|it| is_conversion_of(it.bytes(), file.bytes())) =>
            {
                Some(Difference::LineEndings)
            }
            difference => difference,
        })
    }

    /// Whether one of the `converted` files is a script, which no longer runs with CRLF.
    pub(crate) fn has_broken_script(&self, converted: &[String]) -> bool {
        converted.iter().any(|path| {
            self.read(path, Limits::LOCAL_SKILL_SIZE).is_some_and(|file| {
                file.bytes().contains(&b'\r') && is_script(path, file.bytes(), file.is_executable())
            })
        })
    }

    /// A regular file of the copy. No link is followed.
    pub(crate) fn read(&self, path: &str, limit: ByteSize) -> Option<File> {
        let find = |path| self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok();
        let at = match find(path) {
            Some(at) => at,
            None => find(match_unicode_forms(self.paths(), [path]).into_keys().next()?)?,
        };
        let path = &self.entries[at].path;
        if self.entries[at].kind != EntryKind::File {
            return None;
        }
        skillmoor_os::read_file(&self.path.join(path), limit).ok()
    }
}

/// Whether a shell or the system would run the file as it is.
pub(crate) fn is_script(path: &str, bytes: &[u8], is_executable: bool) -> bool {
    let extension = Utf8Path::new(path).extension().unwrap_or_default().to_lowercase();
    let is_prose = matches!(&*extension, "md" | "txt");
    bytes.starts_with(b"#!")
        || SCRIPT_EXTENSIONS.contains(&&*extension)
        || (is_executable && !is_prose && skillmoor_lock::is_text(bytes))
}

pub(crate) fn line_endings_warning(copy: &str) -> Warning {
    let folder = copy.rsplit_once('/').map_or(copy, |(folder, _)| folder);
    Warning::new("line-endings", format!("{copy} differs from its pin only in line endings"))
        .with_hint(format!(
            "add `{folder}/** -text` to .gitattributes so that git leaves them alone"
        ))
}
