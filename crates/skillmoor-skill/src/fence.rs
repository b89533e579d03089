//! Finds the frontmatter between its `---` lines.

use crate::{Problem, ProblemKind, Span};

pub(crate) struct Split {
    pub(crate) yaml: Option<Span>,
    pub(crate) body_start: usize,
    pub(crate) problem: Option<Problem>,
}

/// Each line of `text[span]` with its offset, and with its line break.
pub(crate) fn lines(text: &str, span: Span) -> impl Iterator<Item = (usize, &str)> + Clone {
    text[span.clone()].split_inclusive('\n').scan(span.start, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start, line))
    })
}

fn is_fence(line: &str) -> bool {
    line.trim_end_matches([' ', '\t', '\r', '\n']) == "---"
}

pub(crate) fn split(text: &str) -> Split {
    let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let without = |problem| Split { yaml: None, body_start: start, problem };
    let mut lines = lines(text, start..text.len());
    match lines.next() {
        Some((_, first)) if is_fence(first) => match lines.find(|(_, line)| is_fence(line)) {
            Some((end, fence)) => Split {
                yaml: Some(start + first.len()..end),
                body_start: end + fence.len(),
                problem: None,
            },
            None => without(Some(Problem::new(ProblemKind::Unclosed, start..start + 3))),
        },
        Some((_, first)) if first.starts_with("---\r") => {
            without(Some(Problem::new(ProblemKind::LoneCarriageReturns, start..start + 3)))
        }
        _ => without(
            late_fence(text, start).map(|at| Problem::new(ProblemKind::LateStart, at..at + 3)),
        ),
    }
}

/// A `---` with a field after it, and before it only blanks, comments or a title.
fn late_fence(text: &str, start: usize) -> Option<usize> {
    let mut rest = text[start..].trim_start();
    while !rest.starts_with("---") {
        let end = match rest.chars().next()? {
            '#' => "\n",
            '<' if rest.starts_with("<!--") => "-->",
            _ => return None,
        };
        rest = rest.split_once(end)?.1.trim_start();
    }
    let mut lines = rest.lines();
    let opens = is_fence(lines.next()?);
    let names_a_field = |line: &str| line.starts_with("name:") || line.starts_with("description:");
    (opens && lines.take_while(|line| !is_fence(line)).take(50).any(names_a_field))
        .then(|| text.len() - rest.len())
}
