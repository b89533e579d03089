//! Which section of a Markdown text a line is in. The same lines may mean another thing in another.

use std::collections::HashSet;

pub(crate) struct Headings<'a> {
    /// Each heading below the title, and the number of its line.
    in_order: Vec<(usize, &'a [u8])>,
    all: HashSet<&'a [u8]>,
}

impl<'a> Headings<'a> {
    pub(crate) fn of(lines: &[&'a [u8]]) -> Self {
        let lines = lines.iter().map(|line| line.trim_ascii_end()).enumerate();
        let in_order = Vec::from_iter(lines.filter(|(_, line)| level(line).is_some()));
        Self { all: in_order.iter().map(|(_, heading)| *heading).collect(), in_order }
    }

    /// The nearest heading above `line`, and the number of its own.
    pub(crate) fn above(&self, line: usize) -> Option<(usize, &'a [u8])> {
        self.before(line).last().copied()
    }

    /// Whether the text has the section `heading`, and `line` isn't in it. A renamed one is gone.
    pub(crate) fn is_outside(&self, heading: &[u8], line: usize) -> bool {
        let mut upwards = self.before(line).iter().rev().map(|(_, heading)| *heading);
        self.all.contains(heading)
            && upwards.find(|other| level(other) <= level(heading)) != Some(heading)
    }

    fn before(&self, line: usize) -> &[(usize, &'a [u8])] {
        &self.in_order[..self.in_order.partition_point(|(at, _)| *at < line)]
    }
}

/// A single `#` is the title, or a comment in a script.
fn level(line: &[u8]) -> Option<usize> {
    let marks = line.iter().take_while(|byte| **byte == b'#').count();
    ((2..=6).contains(&marks) && line.get(marks) == Some(&b' ')).then_some(marks)
}
