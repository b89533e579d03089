use std::{collections::BTreeSet, fmt::Write, time::Duration};

use skillmoor_core::{Escaped, File, Limits, SkillName, Tree};
use skillmoor_lock::{Difference, Manifest, is_text};

use crate::{InstallError, Installer, update::select, verify::Survey};

/// Past this, a file's diff is still right, only longer than it might be.
const PATIENCE: Duration = Duration::from_secs(1);

/// How one skill's files differ, as a unified diff. It holds a publisher's text, unescaped.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SkillDiff {
    /// The skill.
    pub name: SkillName,
    /// The diff.
    pub text: String,
}

impl Installer<'_> {
    /// The local edits to each skill that has any, against its pinned bytes. No names means all.
    pub fn diff(&self, names: &[&str]) -> Result<Vec<SkillDiff>, InstallError> {
        let lock = self.read_settled(|| self.project.require_lock())?;
        let (pins, unknown) = select(&lock, names);
        if let Some(error) = unknown.into_iter().find_map(|outcome| outcome.error) {
            return Err(error);
        }
        let surveys = self.survey(&pins)?;
        let (edited, surveys): (Vec<_>, Vec<_>) = pins
            .into_iter()
            .zip(surveys)
            .filter(|(_, copies)| copies.iter().any(|copy| !copy.differences.is_empty()))
            .unzip();
        let trees = self.pinned_trees(&edited).into_iter().collect::<Result<Vec<_>, _>>()?;
        let diffs =
            edited.iter().zip(surveys).zip(trees).map(|(((name, _), copies), tree)| SkillDiff {
                name: SkillName::clone(name),
                text: copies.iter().map(|copy| edits(copy, &tree)).collect(),
            });
        Ok(diffs.collect())
    }
}

fn edits(Survey { shown, copy, differences, .. }: &Survey, pinned: &Tree) -> String {
    let mut text = String::new();
    for (file, difference) in differences {
        let path = format!("{shown}/{file}");
        match copy.as_ref().and_then(|copy| copy.read(file, Limits::LOCAL_SKILL_SIZE)) {
            None if *difference != Difference::Missing => {
                let _ = writeln!(
                    text,
                    "File {} is a link, or is too large to show",
                    Escaped::line(&path)
                );
            }
            found => write_file(&mut text, &path, pinned.get(file), found.as_ref()),
        }
    }
    text
}

/// From a pin to a new version. Without the `old` bytes, each file that changed is shown whole.
pub(crate) fn between(
    name: &SkillName,
    pinned: &Manifest,
    old: Option<&Tree>,
    new: &Tree,
) -> SkillDiff {
    let mut text = String::new();
    let paths: BTreeSet<_> =
        pinned.files().map(|(path, _)| path).chain(new.files().map(|(path, _)| path)).collect();
    for path in paths {
        let (record, file, shown) =
            (pinned.get(path.as_str()), new.get(path.as_str()), format!("{name}/{path}"));
        if record.copied() == file.map(Into::into) {
            continue;
        }
        if old.is_none() && record.is_some() {
            let fate = if file.is_some() { "changed" } else { "is removed" };
            let _ = writeln!(
                text,
                "File {shown} {fate}, and no cache or copy has its pinned bytes to compare"
            );
        }
        write_file(&mut text, &shown, old.and_then(|old| old.get(path.as_str())), file);
    }
    SkillDiff { name: name.clone(), text }
}

fn write_file(out: &mut String, path: &str, old: Option<&File>, new: Option<&File>) {
    if old == new {
        return;
    }
    let path = Escaped::line(path).to_string();
    let mode = |file: &File| if file.is_executable() { 100755 } else { 100644 };
    let _ = writeln!(out, "diff --git a/{path} b/{path}");
    let _ = match (old.map(mode), new.map(mode)) {
        (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}"),
        (None, Some(new)) => writeln!(out, "new file mode {new}"),
        (Some(old), None) => writeln!(out, "deleted file mode {old}"),
        _ => Ok(()),
    };
    let [old_name, new_name] = [("a", old), ("b", new)]
        .map(|(side, file)| file.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}")));
    let [old, new] = [old, new].map(|file| file.map_or(&[][..], File::bytes));
    // One NUL mustn't hide a change to what the model reads.
    if old != new && !(is_text(old) && is_text(new)) && !path.ends_with(".md") {
        let _ = writeln!(out, "Binary files {old_name} and {new_name} differ");
        return;
    }
    let [old, new] = [old, new].map(String::from_utf8_lossy);
    let diff = similar::TextDiff::configure().timeout(PATIENCE).diff_lines(&*old, &*new);
    let _ = write!(out, "{}", diff.unified_diff().header(&old_name, &new_name));
}
