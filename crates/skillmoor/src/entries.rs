//! Renders what a model is told of a skill.

use serde_json::{Value, json};
use skillmoor_agents::{Entry, Visibility};
use skillmoor_core::Escaped;

use crate::{
    context::Context,
    ui::{BOLD, DIM, GREEN, RED, YELLOW},
};

pub(crate) fn to_json(context: &Context, entry: &Entry) -> Value {
    let cause = |cause: &skillmoor_agents::Cause| json!({"code": cause.name(), "message": context.shorten(&cause.to_string())});
    json!({
        "name": entry.name,
        "path": context.show(&entry.path),
        "scope": entry.origin.to_string(),
        "listed": entry.is_listed(),
        "shown": entry.shown,
        "visibility": entry.visibility.to_string(),
        "cause": entry.cause.as_ref().map(cause),
    })
}

pub(crate) fn write_text(context: &Context, entry: &Entry, remark: &str) {
    let style = match entry.visibility {
        Visibility::Whole => GREEN,
        _ if entry.is_let_down() => RED,
        _ => YELLOW,
    };
    let place = format!("{}{remark}", context.shorten(&context.show(&entry.path)));
    let cause =
        entry.cause.as_ref().filter(|cause| **cause != skillmoor_agents::Cause::NoDescriptions);
    context.ui.out(|out| {
        let (visibility, name, place) =
            (entry.visibility, Escaped::line(&entry.name), Escaped::line(&place));
        writeln!(out, "{style}{visibility:9}{style:#} {BOLD}{name}{BOLD:#}  {DIM}{place}{DIM:#}")?;
        let lines =
            [entry.shown.clone(), cause.map(|cause| context.shorten(&format!("because {cause}")))];
        lines
            .iter()
            .flatten()
            .try_for_each(|text| writeln!(out, "{:9} {}", "", Escaped::line(text.trim())))
    });
}

/// Says once what holds for every skill.
pub(crate) fn note_shared_cause(context: &Context, entries: &[Entry]) {
    let cause = skillmoor_agents::Cause::NoDescriptions;
    if entries.iter().any(|entry| entry.cause.as_ref() == Some(&cause)) {
        context.ui.note(cause);
    }
}
