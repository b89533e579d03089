use skillmoor_skill::Style;

use super::{Examples, Rule};
use crate::{
    Finding, Severity,
    context::{Context, quote},
};

pub(super) static RULE: Rule = Rule {
    name: "description-cut",
    severity: Severity::Warning,
    summary: "Agents will cut the description short",
    reason: "YAML reads an unquoted ` #` as the start of a comment, so every agent loses the rest. \
        Claude Code also ends the frontmatter at a `---` inside a value. `--fix` quotes the \
        value where the `#` is plainly part of a word.",
    examples: Examples::Descriptions(
        "Meterco API. Use for #billing questions.",
        "\"Meterco API. Use for #billing questions.\"",
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let Some((node, text)) = context.text_field("description") else { return Vec::new() };
    let source = context.skill.text();
    let mut findings = Vec::new();
    let rest = source[node.span.end..].lines().next().unwrap_or_default().trim_end();
    if let (Style::Plain, Some(comment)) = (node.style, rest.trim_start().strip_prefix('#')) {
        let end = node.span.end + rest.len();
        // `#billing` is text; `# reviewed` may be a real comment.
        let is_text = comment.starts_with(char::is_alphanumeric) && !comment.contains(" # ");
        let fix = is_text.then(|| (node.span.start..end, quote(&format!("{text}{rest}"))));
        let message =
            "every agent cuts the description at this unquoted ` #`, which starts a YAML comment";
        let help = "put the whole value in quotes, or move the comment to a line of its own";
        findings.push(context.finding(end - comment.len() - 1..end, message, help).fixed_by(fix));
    }
    if let Some(at) = source[node.span.clone()].find("---").map(|at| node.span.start + at) {
        findings.push(context.finding(
            at..at + 3,
            "Claude Code cuts the description at this `---`",
            "use a dash or a full stop",
        ));
    }
    findings
}
