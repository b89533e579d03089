use skillmoor_core::{NameProblem, SkillName};

use super::{Examples, GOOD, Rule};
use crate::{
    Finding, Severity,
    context::{Context, clip},
};

pub(super) static RULE: Rule = Rule {
    name: "name-invalid",
    severity: Severity::Error,
    summary: "The name is not one that the specification allows",
    reason: "A name is 1 to 64 of `a-z`, `0-9` and `-`, with no hyphen first, last or doubled. It \
        becomes a folder and a slash command, so installers refuse anything else.",
    examples: Examples::Files(
        "---\nname: Meterco API\ndescription: Meterco metering API. Use when recording usage.\n---\n",
        GOOD,
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let Some((node, name)) = context.text_field("name") else { return Vec::new() };
    match name.parse::<SkillName>() {
        Err(error) if error.problem != NameProblem::Reserved => {
            let message = format!(
                "the specification doesn't allow the name {:?}: {}",
                clip(name),
                error.problem
            );
            vec![context.finding(
                node.span.clone(),
                message,
                "use 1 to 64 of a-z, 0-9 and single hyphens",
            )]
        }
        _ => Vec::new(),
    }
}
