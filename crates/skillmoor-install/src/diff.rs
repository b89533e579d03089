use std::{borrow::Cow, collections::BTreeSet, fmt::Write, io, time::Duration};

use serde::Serialize;
use similar::DiffTag;
use skillmoor_adapt::with_line_endings_of;
use skillmoor_core::{ByteSize, Escaped, File, Limits, SKILL_MD, SkillName, Warning, decode_text};
use skillmoor_lock::{Difference, FileRecord, Manifest};
use skillmoor_source::StoredTree;

use crate::{
    InstallError, Installer,
    copy::is_script,
    own, pinned,
    plan::State,
    review::PinnedFiles,
    verify::{self, CheckedCopy},
};

/// Past this, a file's diff is still right, only longer than it might be.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);
/// A file other than SKILL.md is only named if it is larger than this.
const MAX_FILE_SIZE: ByteSize = ByteSize::mib(2);
/// The same, once a command's diffs together are this long.
const MAX_TOTAL_SIZE: ByteSize = ByteSize::mib(32);

const TEXT_EXTENSIONS: &str = "bat cjs cmd js lua md mjs php pl ps1 py rb ts txt";

/// How one skill's files differ, as a unified diff. It holds a publisher's text, unescaped.
#[derive(Debug, Clone, Serialize)]
pub struct SkillDiff {
    /// The skill.
    pub name: SkillName,
    /// The diff.
    #[serde(rename = "diff")]
    pub text: String,
}

pub(crate) fn edits(
    installer: &Installer,
    names: &[&str],
) -> Result<(Vec<SkillDiff>, Vec<Warning>), InstallError> {
    let state = State::read_existing(installer)?;
    let (mut pins, unknown) = state.select(names);
    let mut own = own::requests(installer, &state);
    own.retain(|name, _| names.is_empty() || names.contains(&name.as_str()));
    let unknown = unknown.into_iter().filter_map(Result::err);
    if let Some(error) = unknown.filter(|it| !own.contains_key(&it.name)).find_map(|it| it.error) {
        return Err(error);
    }
    let copies = verify::check_copies(installer, &state.receipt, &pins)?;
    pins.retain(|(name, _)| copies[name].iter().any(|copy| !copy.edits.is_empty()));

    let mut differ = Differ::default();
    let mut diffs = Vec::new();
    for (name, pinned) in pinned::trees(installer, &pins) {
        let pinned = pinned?;
        for copy in &copies[&name] {
            differ.write_edits(copy, &pinned)?;
        }
        diffs.push(differ.finish(&name));
    }
    for desired in own.values().flatten() {
        let copies = verify::check_own_copies(installer, &state.receipt, desired)?;
        if let Some(files) =
            desired.files.as_ref().filter(|_| copies.iter().any(|it| !it.edits.is_empty()))
        {
            copies.iter().try_for_each(|copy| differ.write_edits(copy, files.tree()))?;
            diffs.push(differ.finish(&desired.name));
        }
    }
    let of_copies = copies.into_values().flatten().filter_map(|copy| copy.warning);
    Ok((diffs, state.warnings.iter().cloned().chain(of_copies).collect()))
}

/// One side of a file's diff.
struct FileSide<'a> {
    record: FileRecord,
    bytes: Cow<'a, [u8]>,
}

impl<'a> FileSide<'a> {
    fn of_file(file: &'a File) -> Self {
        Self { record: file.into(), bytes: file.bytes().into() }
    }

    fn of_stored(tree: Option<&'a StoredTree>, path: &str) -> io::Result<Option<Self>> {
        let Some(tree) = tree else { return Ok(None) };
        let Some(&record) = tree.manifest().get(path) else { return Ok(None) };
        Ok(Some(Self { record, bytes: tree.read(path)? }))
    }
}

/// How much one skill's diff holds.
#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) files: usize,
    pub(crate) lines_added: usize,
    pub(crate) lines_removed: usize,
}

/// Writes the diffs of one command, in bounded memory.
#[derive(Default)]
pub(crate) struct Differ {
    text: String,
    counts: Counts,
    /// The length of the diffs that are finished.
    finished: usize,
}

impl Differ {
    /// From the `old` files to the `new` ones. Either may be none at all. Without the old bytes,
    /// each file that changed is shown whole.
    pub(crate) fn between(
        &mut self,
        name: &SkillName,
        old: Option<PinnedFiles>,
        new: Option<PinnedFiles>,
    ) -> io::Result<(SkillDiff, Counts)> {
        self.text.clear();
        self.counts = Counts::default();
        let manifests = [old, new].map(|side| Some(side?.pin.copy_files()));
        let [old, new] = [old, new].map(|side| side?.tree);
        let files = manifests.into_iter().flatten().flat_map(Manifest::files);
        for path in BTreeSet::from_iter(files.map(|(path, _)| path.as_str())) {
            let [old_record, new_record] = manifests.map(|files| files?.get(path));
            if old_record == new_record {
                continue;
            }
            self.counts.files += 1;
            let shown = format!("{name}/{path}");
            if self.skip_if_too_large(&shown, path, [old_record, new_record]) {
                continue;
            }
            if old.is_none() && old_record.is_some() {
                let change = if new_record.is_some() { "changed" } else { "is removed" };
                let _ = writeln!(
                    self.text,
                    "File {shown} {change}, and no cache or copy has its pinned bytes to compare"
                );
            }
            self.write_file(
                &shown,
                FileSide::of_stored(old, path)?,
                FileSide::of_stored(new, path)?,
            );
        }
        Ok((self.finish(name), std::mem::take(&mut self.counts)))
    }

    fn write_edits(&mut self, checked: &CheckedCopy, pinned: &StoredTree) -> io::Result<()> {
        let may_show = checked.copy.as_ref().map(|copy| copy.readable_files());
        for (path, difference) in &checked.edits {
            let shown = format!("{}/{path}", checked.shown);
            if *difference != Difference::Missing && may_show.as_ref().is_some_and(|may| !may(path))
            {
                let shown = Escaped::line(&shown);
                let _ = writeln!(
                    self.text,
                    "File {shown} differs, and isn't shown: skillmoor didn't write that folder"
                );
                continue;
            }
            let mut found =
                checked.copy.as_ref().and_then(|copy| copy.read(path, Limits::LOCAL_SKILL_SIZE));
            if found.is_none() && *difference != Difference::Missing {
                let shown = Escaped::line(&shown);
                let _ = writeln!(self.text, "File {shown} is a link, or is too large to show");
                continue;
            }
            let path = &checked
                .within
                .as_ref()
                .map_or_else(|| path.clone(), |folder| format!("{folder}/{path}"));
            // As `patch` does, it takes a whole file's other line endings for no edit.
            if let (Some(file), Ok(bytes)) = (&mut found, pinned.read(path)) {
                *file = with_line_endings_of(file, &File::new(bytes, false));
            }
            let found = found.as_ref().map(FileSide::of_file);
            let records = [pinned.manifest().get(path), found.as_ref().map(|side| &side.record)];
            if !self.skip_if_too_large(&shown, path, records) {
                self.write_file(&shown, FileSide::of_stored(Some(pinned), path)?, found);
            }
        }
        Ok(())
    }

    fn finish(&mut self, name: &SkillName) -> SkillDiff {
        self.finished += self.text.len();
        SkillDiff { name: name.clone(), text: std::mem::take(&mut self.text) }
    }

    /// Names a file that is too large to show, and says whether it did. SKILL.md is always shown.
    fn skip_if_too_large(
        &mut self,
        shown: &str,
        path: &str,
        sides: [Option<&FileRecord>; 2],
    ) -> bool {
        let is_large = sides.into_iter().flatten().any(|record| record.size > MAX_FILE_SIZE.0);
        let is_full = (self.finished + self.text.len()) as u64 > MAX_TOTAL_SIZE.0;
        if path == SKILL_MD || !(is_large || is_full) {
            return false;
        }
        let [old, new] = sides.map(|side| match side {
            Some(record) => ByteSize(record.size).to_string(),
            None => "nothing".to_owned(),
        });
        let shown = Escaped::line(shown);
        let _ = writeln!(self.text, "File {shown} changed from {old} to {new}: too much to show");
        true
    }

    fn write_file(&mut self, path: &str, old: Option<FileSide>, new: Option<FileSide>) {
        if old.is_none() && new.is_none() {
            return;
        }
        let out = &mut self.text;
        let path = Escaped::line(path).to_string();
        let mode = |side: &FileSide| if side.record.executable { 100755 } else { 100644 };
        let _ = writeln!(out, "diff --git a/{path} b/{path}");
        let _ = match (old.as_ref().map(mode), new.as_ref().map(mode)) {
            (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}"),
            (None, Some(new)) => writeln!(out, "new file mode {new}"),
            (Some(old), None) => writeln!(out, "deleted file mode {old}"),
            _ => Ok(()),
        };
        let old_name = if old.is_some() { format!("a/{path}") } else { "/dev/null".to_owned() };
        let new_name = if new.is_some() { format!("b/{path}") } else { "/dev/null".to_owned() };
        let is_binary = [&old, &new].into_iter().flatten().any(|side| is_binary(&path, side));
        let [old, new] = [old, new].map(|side| side.map(|side| side.bytes).unwrap_or_default());
        if old != new && is_binary {
            let _ = writeln!(out, "Binary files {old_name} and {new_name} differ");
            return;
        }
        let [old, new] = [&old, &new].map(|bytes| as_text(bytes));
        let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&*old, &*new);
        let _ = write!(out, "{}", diff.unified_diff().header(&old_name, &new_name));
        for change in diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
            self.counts.lines_added += change.new_range().len();
            self.counts.lines_removed += change.old_range().len();
        }
    }
}

/// A few odd bytes mustn't hide a change to what a model reads or a shell runs.
fn is_binary(path: &str, FileSide { bytes, .. }: &FileSide) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    if TEXT_EXTENSIONS.split(' ').any(|it| it == extension) || is_script(path, bytes, false) {
        return false;
    }
    let text = as_text(bytes);
    let is_odd =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    10 * text.chars().filter(is_odd).count() > text.chars().count()
}

/// A UTF-8 byte order mark stays, so that the diff shows it come or go.
fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    let decoded = str::from_utf8(bytes).map(Cow::from).ok().or_else(|| decode_text(bytes));
    decoded.unwrap_or_else(|| String::from_utf8_lossy(bytes))
}
