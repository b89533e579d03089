use super::{Examples, Rule};
use crate::{Finding, Severity, context::Context};

pub(super) static RULE: Rule = Rule {
    name: "description-welcome",
    severity: Severity::Warning,
    summary: "The description is written to welcome a person",
    reason: "Its only reader is a model that is deciding whether the skill fits a task. A greeting or \
        a sales pitch gives it nothing to match.",
    examples: Examples::Descriptions(
        "Welcome to Meterco! We are glad to have you.",
        "Meterco metering API. Use when recording usage.",
    ),
    check: Some(check),
};

const OPENINGS: &[&str] = &[
    "welcome to",
    "welcome!",
    "welcome,",
    "hello!",
    "hello,",
    "hi!",
    "hi,",
    "hi there",
    "hey there",
    "thanks for",
    "thank you for",
];
const PHRASES: &[&str] = &[
    "glad you",
    "glad to have",
    "we're excited",
    "we are excited",
    "we're thrilled",
    "everything you need to get started",
];

fn check(context: &Context) -> Vec<Finding> {
    let Some((node, text)) = context.text_field("description") else { return Vec::new() };
    let text = text.to_lowercase();
    let opening = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    if !OPENINGS.iter().any(|words| opening.starts_with(words))
        && !PHRASES.iter().any(|words| text.contains(words))
    {
        return Vec::new();
    }
    let message =
        "the description greets a person, but its only reader is a model choosing a skill";
    vec![context.finding(
        node.span.clone(),
        message,
        "say what the skill covers, then when to use it",
    )]
}
