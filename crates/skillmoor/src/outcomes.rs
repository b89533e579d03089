//! Renders what happened to each skill.

use serde_json::{Value, json};
use skillmoor_core::SKILL_MD;
use skillmoor_install::{Outcome, SkillDiff, Status};
use skillmoor_lint::report;

use crate::{
    failure::{Exit, Failure},
    ui::{DIM, GREEN, RED, Ui, YELLOW},
};

pub(crate) fn render(ui: &Ui, outcomes: &[Outcome], diffs: &[SkillDiff], dry_run: bool) -> Exit {
    if ui.json {
        let diff = |outcome: &Outcome| diffs.iter().find(|diff| diff.name.as_str() == outcome.name);
        let skills: Value =
            outcomes.iter().map(|outcome| to_json(outcome, diff(outcome))).collect();
        ui.document(&json!({"skills": skills, "dry_run": dry_run}));
    } else {
        outcomes.iter().for_each(|outcome| write_text(ui, outcome, dry_run));
    }
    let errors = outcomes.iter().filter_map(|outcome| outcome.error.as_ref());
    errors.map(|error| Failure::of(error).exit).max().unwrap_or(Exit::Done)
}

fn to_json(outcome: &Outcome, diff: Option<&SkillDiff>) -> Value {
    let mut skill = json!({
        "name": outcome.name,
        "status": outcome.status.to_string(),
        "digest": outcome.digest,
        "paths": outcome.copies.iter().map(|copy| copy.path.as_str()).collect::<Value>(),
        "displaced": outcome.copies.iter().filter_map(|copy| copy.displaced.as_deref()).collect::<Value>(),
        "findings": outcome.findings.iter().map(report::finding_json).collect::<Value>(),
        "error": outcome.error.as_ref().map(|error| Failure::of(error).to_json()),
    });
    if let Some(available) = outcome.available {
        skill["available"] = json!(available);
    }
    if let Some(diff) = diff {
        skill["diff"] = json!(diff.text);
    }
    skill
}

fn write_text(ui: &Ui, outcome: &Outcome, dry_run: bool) {
    let name = &outcome.name;
    if let Some(failure) = outcome.error.as_ref().map(|error| Failure::of(error)) {
        let suffix =
            if failure.code == "unsafe-name" { String::new() } else { format!(" ({name})") };
        ui.labelled(RED, &outcome.status.to_string(), format!("{}{suffix}", failure.message));
        ui.err(|err| {
            outcome.findings.iter().try_for_each(|finding| {
                report::finding(err, &format!("{name}/{SKILL_MD}"), finding)
            })
        });
        failure.hint.iter().for_each(|hint| ui.hint(hint));
        return;
    }
    for copy in &outcome.copies {
        let (style, word) = match (copy.status, dry_run) {
            (Status::Unchanged, _) => (DIM, "unchanged".to_owned()),
            (Status::Outdated, _) => (YELLOW, "outdated".to_owned()),
            (Status::Installed, true) => (GREEN, "would install".to_owned()),
            (status, true) => {
                (GREEN, format!("would {}", status.to_string().trim_end_matches('d')))
            }
            (status, false) => (GREEN, status.to_string()),
        };
        let movement = outcome.digest.zip(outcome.available).map(|(pinned, available)| {
            format!(" (pinned {}, available {})", pinned.short(), available.short())
        });
        ui.line(style, word, format!("{}{}", copy.path, movement.unwrap_or_default()));
        if let Some(displaced) = &copy.displaced {
            ui.note(format!("what was there is kept in {displaced}"));
        }
    }
    if outcome.copies.is_empty() {
        ui.line(GREEN, outcome.status, name);
    }
    for finding in outcome.findings.iter().filter(|_| outcome.status != Status::Unchanged) {
        ui.warn(format!("{} [{}] ({name})", finding.message, finding.rule));
    }
}
