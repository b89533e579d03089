//! The few lines that say what a change of a pin comes to.

use std::io::{self, Write};

use skillmoor_core::Escaped;
use skillmoor_install::{FieldChange, Summary, Version};

use crate::{
    pager, powers,
    ui::{BOLD, Ui, YELLOW, count, write_diff},
};

const MAX_WHOLE_VALUE: usize = 120;
const CONTEXT_WORDS: usize = 4;

/// One skill's change, to be shown.
pub(crate) struct Change<'a> {
    pub(crate) name: &'a str,
    pub(crate) summary: &'a Summary,
    /// `None` under `--stat`.
    pub(crate) diff: Option<&'a str>,
}

/// Prints every summary, and then every diff: on a terminal in the pager.
pub(crate) fn show(ui: &Ui, changes: &[Change]) {
    let write_summaries = |out: &mut dyn Write| {
        changes.iter().try_for_each(|change| write(out, change.name, change.summary))
    };
    let mut diffs: Vec<_> = changes.iter().filter_map(|change| change.diff).collect();
    diffs.retain(|diff| !diff.is_empty());
    if diffs.is_empty() {
        ui.out(|out| write_summaries(out).and_then(|()| out.flush()));
        return;
    }
    pager::show(ui, |out| {
        write_summaries(out)?;
        writeln!(out)?;
        diffs.iter().try_for_each(|diff| write_diff(out, diff))
    });
}

/// One line that says it all in short, and below it the values that changed and the new powers.
pub(crate) fn write(out: &mut dyn Write, name: &str, summary: &Summary) -> io::Result<()> {
    // A digest tells a person nothing, where a source has no tag, date or version.
    let is_named = |version: &Version| version.version.is_some() || version.commit.is_some();
    let versions = match (&summary.from, &summary.to) {
        (Some(from), Some(to)) if !is_named(from) && !is_named(to) => String::new(),
        _ => format!(" {}", versions(summary)),
    };
    let line = format!("{versions}: {}", amounts(summary));
    writeln!(out, "{BOLD}{name}{BOLD:#}{}", Escaped::line(&line))?;
    for change in &summary.changed {
        let [from, to] = values(change);
        // A patch is known here only by its digest.
        if change.field == "patch" && summary.from.is_some() {
            continue;
        }
        if change.from.is_some() {
            writeln!(out, "  {} was {}", change.field, Escaped::line(&from))?;
        }
        writeln!(out, "  {} now {}", change.field, Escaped::line(&to))?;
    }
    for line in powers::lines(&summary.new_powers) {
        writeln!(out, "  {YELLOW}adds{YELLOW:#} {}", Escaped::line(&line))?;
    }
    Ok(())
}

/// From what to what.
pub(crate) fn versions(summary: &Summary) -> String {
    match (&summary.from, &summary.to) {
        (Some(from), Some(to)) if version(from) == version(to) && from.commit == to.commit => {
            format!("at {}", version(to))
        }
        (Some(from), Some(to)) => format!("{} -> {}", version(from), version(to)),
        (None, Some(to)) => format!("added at {} from {}", version(to), to.source),
        (Some(from), None) => format!("removed at {}", version(from)),
        (None, None) => String::new(),
    }
}

fn version(version: &Version) -> String {
    if let Some(of_package) = &version.version {
        return of_package.to_string();
    }
    let untagged = version.commit.as_ref().filter(|_| version.tag.is_none());
    let commit = untagged.map(|commit| commit.as_str()[..7].to_owned());
    let parts: Vec<_> = version.tag.iter().chain(&commit).chain(&version.date).cloned().collect();
    match &parts[..] {
        [] => version.digest.short().to_string(),
        [only] => only.clone(),
        [first, rest @ ..] => format!("{first} ({})", rest.join(", ")),
    }
}

/// How much changed, and what. None of it is a publisher's text.
pub(crate) fn amounts(summary: &Summary) -> String {
    let Summary { files_changed, lines_added, lines_removed, .. } = summary;
    let mut text = format!("{}, +{lines_added} -{lines_removed}", count(*files_changed, "file"));
    if !summary.has_earlier_bytes {
        text += " (the earlier bytes can't be had)";
    }
    let fields: Vec<_> = summary.changed.iter().map(|change| change.field).collect();
    if !fields.is_empty() && summary.from.is_some() {
        text += &format!("; changed: {}", fields.join(", "));
    }
    let mut kinds: Vec<_> = summary.new_powers.iter().map(|power| power.kind.name()).collect();
    kinds.dedup();
    if !kinds.is_empty() {
        let label = if summary.has_earlier_bytes { "adds" } else { "may add" };
        text += &format!("; {label}: {}", kinds.join(", "));
    }
    text
}

/// The value before and after. Of a long one, only the words around what differs.
pub(crate) fn values(change: &FieldChange) -> [String; 2] {
    let values = [&change.from, &change.to].map(|value| value.as_deref().unwrap_or("(none)"));
    let words = values.map(|value| Vec::from_iter(value.split_whitespace()));
    if values.iter().all(|value| value.len() <= MAX_WHOLE_VALUE) || words[0] == words[1] {
        return values.map(|value| powers::clip(value.trim()));
    }
    let [from, to] = &words;
    let same_start = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let ends = from[same_start..].iter().rev().zip(to[same_start..].iter().rev());
    let same_end = ends.take_while(|(a, b)| a == b).count();
    let [cut_start, cut_end] = [same_start, same_end].map(|it| it.saturating_sub(CONTEXT_WORDS));
    words.map(|words| {
        let start = if cut_start > 0 { "… " } else { "" };
        let end = if cut_end > 0 { " …" } else { "" };
        powers::clip(&format!("{start}{}{end}", words[cut_start..words.len() - cut_end].join(" ")))
    })
}
