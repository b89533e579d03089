use super::{Examples, Rule};
use crate::Severity;

pub(super) static RULE: Rule = Rule {
    name: "name-duplicate",
    severity: Severity::Warning,
    summary: "Two skills have one name",
    reason: "Claude Code and Gemini CLI keep only one of them, opencode keeps either, and Codex lists \
        both, so the model can't tell which it gets. Copies under different agents' dot-folders \
        don't count.",
    examples: Examples::Sketches(
        "billing/export/SKILL.md\nmetering/export/SKILL.md",
        "billing-export/SKILL.md\nmetering-export/SKILL.md",
    ),
    check: None,
};

#[cfg(feature = "walk")]
pub(crate) fn finding(name: &str, other: &str) -> crate::Finding {
    let name = crate::context::clip(name);
    RULE.finding(
        format!("{other} is also named {name:?}: most agents keep only one"),
        "rename or remove one of them",
    )
}
