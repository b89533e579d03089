use super::{Examples, Rule};
use crate::{Finding, Severity};

pub(super) static RULE: Rule = Rule {
    name: "not-utf8",
    severity: Severity::Error,
    summary: "The file is not UTF-8",
    reason: "Agents read SKILL.md as UTF-8, so other encodings come out garbled or not at all. \
        Windows PowerShell's `>` writes UTF-16.",
    examples: Examples::Sketches("a file saved as UTF-16 or Windows-1252", "a file saved as UTF-8"),
    check: None,
};

/// `offset` is where the first invalid byte is.
pub(crate) fn finding(bytes: &[u8], offset: usize) -> Finding {
    let valid = String::from_utf8_lossy(&bytes[..offset]);
    RULE.finding("the file isn't UTF-8, which is how agents read it", "save it as UTF-8")
        .at(&valid, offset..offset)
}
