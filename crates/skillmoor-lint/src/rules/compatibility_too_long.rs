use super::{Examples, Rule};
use crate::{Finding, Severity, context::Context};

pub(super) static RULE: Rule = Rule {
    name: "compatibility-too-long",
    severity: Severity::Error,
    summary: "The compatibility field is over 500 characters",
    reason: "That is the specification's limit, and its validator rejects the skill.",
    examples: Examples::Sketches(
        "compatibility: <a 900-character setup guide>",
        "compatibility: Needs Node 22 and network access.",
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    context.limit(
        "compatibility",
        500,
        "its validator rejects the skill",
        "move the detail to the body",
    )
}
