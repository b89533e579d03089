use super::{Examples, Rule};
use crate::{Finding, Severity, context::Context};

pub(super) static RULE: Rule = Rule {
    name: "body-too-long",
    severity: Severity::Warning,
    summary: "The body is far past the size that the specification advises",
    reason: "The whole body enters the context whenever the skill is used. The specification advises \
        under 500 lines and 5,000 tokens. Since tokens can only be estimated, this rule reports \
        500 lines, or 40,000 characters, which is about twice the advice.",
    examples: Examples::Sketches(
        "SKILL.md with all 90 endpoints",
        "SKILL.md with the common calls, linking to references/endpoints.md",
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let body = context.skill.body().trim();
    let lines = 1 + memchr::memchr_iter(b'\n', body.as_bytes()).count();
    let characters = || body.chars().count() - body.matches('\r').count();
    let size = if lines > 500 {
        format!("{lines} lines")
    } else if body.len() > 40_000 && characters() > 40_000 {
        format!("{} characters", characters())
    } else {
        return Vec::new();
    };
    let message = format!(
        "the body is {size}, all loaded on every use; the advice is under 500 lines and 5,000 tokens"
    );
    vec![RULE.finding(message, "move reference material to files that the body links to")]
}
