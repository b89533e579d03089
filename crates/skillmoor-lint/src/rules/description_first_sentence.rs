use super::{Examples, Rule};
use crate::{Finding, Severity, context::Context, words};

pub(super) static RULE: Rule = Rule {
    name: "description-first-sentence",
    severity: Severity::Warning,
    summary: "The description names the API only after its first sentence",
    reason: "When a listing is over budget, Codex shortens every description from the end. What \
        identifies the skill should come first.",
    examples: Examples::Descriptions(
        "Records usage events. Use when calling Meterco.",
        "Records usage events in Meterco. Use when calling its API.",
    ),
    check: Some(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let Some((node, text)) =
        context.text_field("description").filter(|_| !context.terms.is_empty())
    else {
        return Vec::new();
    };
    let text = words::normalize(text);
    if words::find_any_term(&text, context.terms)
        .is_none_or(|at| at < words::first_sentence_end(&text))
    {
        return Vec::new();
    }
    let message =
        format!("the description's first sentence names none of: {}", context.terms.join(", "));
    vec![context.finding(
        node.span.clone(),
        message,
        "name the API first, since a crowded listing cuts descriptions from the end",
    )]
}
