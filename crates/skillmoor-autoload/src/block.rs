//! Our marked block in an instruction file, for where no hook runs.

use std::ops::Range;

use skillmoor_edit::line_ending;

use crate::Rule;

const START: &str = "<!-- skillmoor autoload: start -->";
const END: &str = "<!-- skillmoor autoload: end -->";
const INTRODUCTION: &str =
    "Read each of these skills before the work that it is for, unless you have its text already:";

/// What the block says of one skill.
#[derive(Debug, Clone)]
pub struct Pointer {
    /// The skill.
    pub name: String,
    /// Its SKILL.md, from the project's root or from `~`.
    pub file: String,
    /// When to read it.
    pub rule: Rule,
}

impl Pointer {
    /// Its line of the block.
    pub fn line(&self) -> String {
        let list =
            |texts: &[String]| Vec::from_iter(texts.iter().map(|text| code(text))).join(" or ");
        let mut occasions = Vec::new();
        if !self.rule.terms.is_empty() {
            occasions.push(format!("any work with {}", list(&self.rule.terms)));
        }
        if !self.rule.paths.is_empty() {
            occasions.push(format!("editing {}", list(&self.rule.paths)));
        }
        format!(
            "- {}: read {} before {}.",
            code(&self.name),
            code(&self.file),
            occasions.join(", and before ")
        )
    }
}

/// An instruction file's text, without our block.
pub fn without_block(text: &str) -> String {
    write(text, &[]).unwrap_or_else(|_| text.to_owned())
}

/// The block's lines between its marks.
pub(crate) fn lines(pointers: &[Pointer]) -> Vec<String> {
    let mut lines = Vec::from_iter(pointers.iter().map(Pointer::line));
    if !lines.is_empty() {
        lines.insert(0, INTRODUCTION.to_owned());
    }
    lines
}

/// Others' text as a code span, where `@path` imports no file and a mark ends no block.
fn code(text: &str) -> String {
    let is_plain = |c: &char| !c.is_control() && !matches!(c, '`' | '<' | '>');
    format!("`{}`", String::from_iter(text.chars().filter(is_plain)))
}

pub(crate) fn is_in(text: &str) -> bool {
    !matches!(find(text), Ok(None))
}

/// From the start of the first mark to the end of the second. Each must have a line to itself.
fn find(text: &str) -> Result<Option<Range<usize>>, String> {
    let position = |mark: &str, from: usize| {
        let is_alone = |at: &usize| {
            let (before, after) =
                (text[..*at].trim_start_matches('\u{feff}'), &text[at + mark.len()..]);
            // In a code block it is only an example.
            let fences = |text: &str| text.lines().filter(|line| line.starts_with("```")).count();
            (before.is_empty() || before.ends_with('\n'))
                && (fences(before) % 2 == 0 || fences(after) == 0)
                && after.lines().next().is_none_or(|rest| rest.trim().is_empty())
        };
        text[from..].match_indices(mark).map(|(at, _)| from + at).find(is_alone)
    };
    let Some(start) = position(START, 0) else { return Ok(None) };
    // Up to a later block's end there could be the user's own text.
    let next_start = position(START, start + START.len()).unwrap_or(text.len());
    match position(END, start).filter(|end| *end < next_start) {
        Some(end) => Ok(Some(start..end + END.len())),
        None => Err(format!("it has `{START}`, and no `{END}` after it")),
    }
}

/// `text` with a block of these `lines`, or with none if there are none.
pub(crate) fn write(text: &str, lines: &[String]) -> Result<String, String> {
    let newline = line_ending(text);
    let block = format!("{START}{newline}{}{newline}{END}", lines.join(newline));
    let Some(old) = find(text)? else {
        return Ok(match text {
            _ if lines.is_empty() => text.to_owned(),
            "" => format!("{block}{newline}"),
            _ if text.ends_with('\n') => format!("{text}{newline}{block}{newline}"),
            _ => format!("{text}{newline}{newline}{block}"),
        });
    };
    let (before, after) = (&text[..old.start], &text[old.end..]);
    if !lines.is_empty() {
        return Ok(format!("{before}{block}{after}"));
    }
    // The block's own line break goes, and the blank line that was put before it.
    let (before, after) = match without_leading_break(after) {
        Some(after) => (before, after),
        None => (without_trailing_break(before).unwrap_or(before), after),
    };
    let has_gap = |shorter: &&str| shorter.ends_with('\n') || text.ends_with(END);
    write(
        &format!("{}{after}", without_trailing_break(before).filter(has_gap).unwrap_or(before)),
        &[],
    )
}

fn without_leading_break(text: &str) -> Option<&str> {
    text.strip_prefix("\r\n").or(text.strip_prefix('\n'))
}

fn without_trailing_break(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pointing_to(term: &str) -> Vec<String> {
        let rule = Rule { terms: vec![term.to_owned()], paths: Vec::new() };
        lines(&[Pointer { name: "a".into(), file: "a/SKILL.md".into(), rule }])
    }

    #[test]
    fn text_around_the_block_stays_and_a_lost_end_is_refused() {
        let text = write("Before.\n", &pointing_to("x")).unwrap() + "After.\n";
        assert_eq!(write(&text, &[]).unwrap(), "Before.\nAfter.\n");
        assert!(write(&text.replace(END, ""), &[]).is_err());
    }

    #[test]
    fn marks_in_a_code_block_are_the_users() {
        let text = format!("```\n{START}\nmine\n{END}\n```\n");
        let written = write(&text, &pointing_to("x")).unwrap();
        assert!(written.starts_with(&text));
        assert_eq!(write(&written, &[]).unwrap(), text);
    }

    proptest! {
        #![proptest_config(skillmoor_testkit::seeded())]

        #[test]
        fn dropping_the_block_gives_the_bytes_back(text in "\u{feff}?(a|é|\n|\r\n| ){0,8}", term in "(@x|`|\n|<!-- skillmoor autoload: end -->){0,4}") {
            let once = write(&text, &pointing_to("other")).unwrap();
            let twice = write(&once, &pointing_to(&term)).unwrap();
            prop_assert_eq!(twice.matches(END).count(), 1);
            prop_assert_eq!(write(&twice, &[]).unwrap(), text);
        }
    }
}
