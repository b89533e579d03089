use super::{Examples, Rule};
use crate::{Finding, Severity, context::Context, words};

pub(super) static RULE: Rule = Rule {
    name: "description-terms",
    severity: Severity::Error,
    summary: "The description names none of the given terms",
    reason: "A model picks a skill by matching its task against the description. If the task says \
        \"Meterco\" and the description doesn't, the model writes the API from memory. Terms \
        come from `--terms` or skillmoor.toml, and match whole words in any letter case.",
    examples: Examples::Descriptions(
        "Metering API. Use when recording usage.",
        "Meterco metering API. Use when recording usage.",
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let Some((node, text)) =
        context.text_field("description").filter(|_| !context.terms.is_empty())
    else {
        return Vec::new();
    };
    if words::find_any_term(&words::normalize(text), context.terms).is_some() {
        return Vec::new();
    }
    let message = format!("description names none of: {}", context.terms.join(", "));
    let help = "a model chooses by the description alone, so name the product, package or host that a task would mention";
    vec![context.finding(node.span.clone(), message, help)]
}
