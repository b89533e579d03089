//! The three-way merge of one text.

use std::{collections::VecDeque, ops::Range};

use similar::DiffTag;

use super::{Side, changed_side};
use crate::{
    headings::Headings,
    text::{diff_lines, lines},
};

/// A merged text. It borrows only from upstream's, so that the other two can be dropped before it
/// is built: each may be as large as a whole skill.
pub(super) struct MergedLines {
    parts: Vec<Part>,
    /// For each conflict, its line in the result, and the lines of the side that lost.
    pub(super) conflicts: Vec<(usize, Vec<String>)>,
    line_count: usize,
}

enum Part {
    Upstream(Range<usize>),
    Patched(Vec<u8>),
}

/// One side's lines, and the changes that lead to them from the old version.
struct Edits<'a> {
    lines: Vec<&'a [u8]>,
    /// Those that haven't been merged yet: the old lines, and how many take their place.
    pending: VecDeque<(Range<usize>, usize)>,
    /// How many more lines it has than the old version, up to the next of those.
    growth: isize,
}

impl<'a> Edits<'a> {
    fn new(base: &[&[u8]], text: &'a [u8]) -> Self {
        let lines = Vec::from_iter(lines(text));
        let changes = diff_lines(base, &lines).into_iter().filter(|op| op.tag() != DiffTag::Equal);
        let pending = changes.map(|op| (op.old_range(), op.new_range().len())).collect();
        Self { lines, pending, growth: 0 }
    }

    fn next_start(&self) -> Option<usize> {
        self.pending.front().map(|(old, _)| old.start)
    }

    /// Takes the next change if it starts by the old line `end`, and returns where it ends.
    fn take_touching(&mut self, end: usize) -> Option<usize> {
        let (old, new_length) = self.pending.pop_front_if(|(old, _)| old.start <= end)?;
        self.growth += new_length as isize - old.len() as isize;
        Some(old.end)
    }

    /// This side's number for an old line that follows every change taken so far.
    fn line_at(&self, old_line: usize) -> usize {
        old_line.saturating_add_signed(self.growth)
    }
}

impl MergedLines {
    pub(super) fn new(base: &[u8], patched: &[u8], upstream: &[u8], prefer: Side) -> Self {
        let base = Vec::from_iter(lines(base));
        let (mut ours, mut theirs) = (Edits::new(&base, patched), Edits::new(&base, upstream));
        let mut merged = Self { parts: Vec::new(), conflicts: Vec::new(), line_count: 0 };
        let mut upstream_done = 0;
        let (old_headings, new_headings) = (Headings::of(&base), Headings::of(&theirs.lines));
        while let Some(start) = ours.next_start().into_iter().chain(theirs.next_start()).min() {
            // Changes with no unchanged line between them are judged as one.
            let (our_start, their_start) = (ours.line_at(start), theirs.line_at(start));
            let mut end = start;
            while let Some(taken) = ours.take_touching(end).or_else(|| theirs.take_touching(end)) {
                end = end.max(taken);
            }
            let mut our_lines = &ours.lines[our_start..ours.line_at(end)];
            let mut range = their_start..theirs.line_at(end);
            let their_lines = &theirs.lines[range.clone()];
            let has_moved = || {
                let heading = old_headings.above(start);
                heading.is_some_and(|(_, heading)| new_headings.is_outside(heading, their_start))
            };
            let changed = changed_side(&base[start..end], our_lines, their_lines);
            let takes_ours = match changed.filter(|changed| *changed == their_lines || !has_moved())
            {
                Some(changed) => changed != their_lines,
                None => {
                    let (before, after) = common_ends(our_lines, their_lines);
                    our_lines = &our_lines[before..our_lines.len() - after];
                    range = range.start + before..range.end - after;
                    let lost = match prefer {
                        Side::Patch => &theirs.lines[range.clone()],
                        Side::Upstream => our_lines,
                    };
                    let line = merged.line_count + (range.start - upstream_done) + 1;
                    let text = |line: &&[u8]| String::from_utf8_lossy(line).trim_end().to_owned();
                    merged.conflicts.push((line, lost.iter().map(text).collect()));
                    prefer == Side::Patch
                }
            };
            if takes_ours {
                merged.line_count += range.start - upstream_done + our_lines.len();
                merged.parts.push(Part::Upstream(upstream_done..range.start));
                merged.parts.push(Part::Patched(our_lines.concat()));
                upstream_done = range.end;
            }
        }
        merged.parts.push(Part::Upstream(upstream_done..theirs.lines.len()));
        merged
    }

    /// The text, given the same `upstream` as before.
    pub(super) fn build(&self, upstream: &[u8]) -> Vec<u8> {
        let upstream = Vec::from_iter(lines(upstream));
        let mut pieces: Vec<&[u8]> = Vec::new();
        for part in &self.parts {
            match part {
                Part::Upstream(range) => pieces.extend(&upstream[range.clone()]),
                Part::Patched(bytes) => pieces.push(bytes),
            }
        }
        pieces.concat()
    }
}

/// How many lines two lists share at their start, and how many more at their end.
fn common_ends(a: &[&[u8]], b: &[&[u8]]) -> (usize, usize) {
    let before = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let from_the_end = a[before..].iter().rev().zip(b[before..].iter().rev());
    (before, from_the_end.take_while(|(a, b)| a == b).count())
}
