use super::{Examples, GOOD, Rule};
use crate::{
    Finding, Severity,
    context::{Context, clip},
};

pub(super) static RULE: Rule = Rule {
    name: "name-mismatch",
    severity: Severity::Error,
    summary: "The name differs from the skill's folder",
    reason: "The specification has them equal. Where they differ, Claude Code calls the skill by its \
        folder and the other agents by its name, so no one instruction or permission reaches it \
        everywhere. A skill from an index is installed under its entry's name.",
    examples: Examples::Files(
        "---\nname: meterco\ndescription: Meterco metering API. Use when recording usage.\n---\n",
        GOOD,
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    match (context.text_field("name"), context.subject.folder) {
        (Some((node, name)), Some(folder)) if name != folder => {
            let message = format!(
                "the name is {:?} but the folder is {folder:?}: Claude Code goes by the folder, and other agents by the name",
                clip(name)
            );
            vec![context.finding(
                node.span.clone(),
                message,
                "change one of them so that they agree",
            )]
        }
        _ => Vec::new(),
    }
}
