//! The hunks of a unified diff: writing them, and making their changes.

use std::ops::Range;

use diffy::Line;
use similar::{DiffOp, DiffTag};

use super::{Direction, context::LineIndex};
use crate::{
    headings::Headings,
    text::{diff_lines, lines},
};

/// How many lines may stand around a change. The first that tells every hunk's place is used.
const CONTEXT_LENGTHS: [usize; 6] = [3, 6, 12, 24, 48, 96];

/// Where a hunk may go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// At the line that it names.
    Exact,
    /// Wherever its old lines certainly are.
    ByContext,
}

/// One hunk, turned in the direction that it is applied in.
struct Hunk<'a> {
    start: usize,
    /// The Markdown heading above it, if its header names one.
    heading: Option<&'a [u8]>,
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
}

/// Adds the hunks that turn `old` into `new` to `out`. It stops soon after `out` has passed `limit`.
pub(super) fn write(out: &mut Vec<u8>, old: &[u8], new: &[u8], limit: usize) {
    let [old, new] = [old, new].map(|text| Vec::from_iter(lines(text)));
    let headings = Headings::of(&old);
    for hunk in group(diff_lines(&old, &new), &old) {
        let [old_range, new_range] =
            [DiffOp::old_range, DiffOp::new_range].map(|it| span(&hunk, it));
        let first_change = hunk.iter().find(|op| op.tag() != DiffTag::Equal);
        let heading = first_change.and_then(|op| headings.above(op.old_range().start));
        let heading = heading.filter(|(at, _)| *at < old_range.start);
        out.extend(format!("@@ -{} +{} @@", header(old_range), header(new_range)).into_bytes());
        // As git names the function, unless the hunk's own lines show the heading.
        if let Some(Ok(heading)) = heading.map(|(_, heading)| str::from_utf8(heading)) {
            out.extend(format!(" {heading}").into_bytes());
        }
        out.push(b'\n');
        for op in hunk {
            let sign = if op.tag() == DiffTag::Equal { b' ' } else { b'-' };
            let added = if op.tag() == DiffTag::Equal { &[] } else { &new[op.new_range()] };
            let old_lines = old[op.old_range()].iter().map(|line| (sign, line));
            for (sign, line) in old_lines.chain(added.iter().map(|line| (b'+', line))) {
                if out.len() > limit {
                    return;
                }
                write_line(out, sign, line);
            }
        }
    }
}

/// Where a text repeats itself, hunks get more context. They may have to be placed by that alone.
fn group(ops: Vec<DiffOp>, old: &[&[u8]]) -> Vec<Vec<DiffOp>> {
    let mut index = LineIndex::new(old);
    for length in CONTEXT_LENGTHS {
        let hunks = similar::group_diff_ops(ops.clone(), length);
        if hunks.iter().all(|hunk| index.is_unique(&old[span(hunk, DiffOp::old_range)])) {
            return hunks;
        }
    }
    similar::group_diff_ops(ops, CONTEXT_LENGTHS[0])
}

/// The lines that a hunk covers on one side.
fn span(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> Range<usize> {
    let start = hunk.first().map_or(0, |op| side(op).start);
    start..start + hunk.iter().map(|op| side(op).len()).sum::<usize>()
}

fn header(range: Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => (range.start + 1).to_string(),
        length => format!("{},{length}", range.start + 1),
    }
}

fn write_line(out: &mut Vec<u8>, sign: u8, line: &[u8]) {
    // An editor that trims lines would take the space off an empty one, and break the patch's digest.
    if (sign, line) != (b' ', b"\n") {
        out.push(sign);
    }
    out.extend(line);
    if !line.ends_with(b"\n") {
        out.extend(b"\n\\ No newline at end of file\n");
    }
}

/// `text` with the changes of `patch`. `None` if one of them has no place.
pub(super) fn apply(
    patch: &diffy::Patch<[u8]>,
    direction: Direction,
    placement: Placement,
    text: &[u8],
) -> Option<Vec<u8>> {
    let found = Vec::from_iter(lines(text));
    let mut hunks = read(patch, direction)?;
    if placement == Placement::ByContext {
        let (mut index, headings) = (LineIndex::new(&found), Headings::of(&found));
        for hunk in &mut hunks {
            hunk.start = index.certain_place(&hunk.old)?;
            if hunk.heading.is_some_and(|heading| headings.is_outside(heading, hunk.start)) {
                return None;
            }
        }
        hunks.sort_by_key(|hunk| hunk.start);
    }
    let mut result: Vec<&[u8]> = Vec::new();
    let mut done = 0;
    for Hunk { start, old, new, .. } in hunks {
        result.extend(found.get(done..start)?);
        if !found[start..].starts_with(&old) {
            return None;
        }
        result.extend(new);
        done = start + old.len();
    }
    result.extend(&found[done..]);
    // A change to the end of a file mustn't run into lines that now follow it.
    result.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| result.concat())
}

/// `None` if the line numbers of the two sides don't add up.
fn read<'a>(patch: &'a diffy::Patch<'a, [u8]>, direction: Direction) -> Option<Vec<Hunk<'a>>> {
    let mut hunks = Vec::new();
    let mut growth = 0;
    for hunk in patch.hunks() {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for line in hunk.lines() {
            if let Line::Context(line) | Line::Delete(line) = line {
                old.push(*line);
            }
            if let Line::Context(line) | Line::Insert(line) = line {
                new.push(*line);
            }
        }
        let [start, new_start] =
            [hunk.old_range(), hunk.new_range()].map(|range| range.start().saturating_sub(1));
        if start.checked_add_signed(growth) != Some(new_start) {
            return None;
        }
        growth += new.len() as isize - old.len() as isize;
        let heading = hunk.function_context().map(<[u8]>::trim_ascii);
        hunks.push(match direction {
            Direction::Forward => Hunk { start, heading, old, new },
            Direction::Backward => Hunk { start: new_start, heading, old: new, new: old },
        });
    }
    Some(hunks)
}
