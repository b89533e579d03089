use serde_json::{Value, json};
use skillmoor_install::{Installer, Options};

use crate::{
    context::Context,
    failure::{Exit, Failure},
    ui::{GREEN, RED},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor verify --json")]
pub(crate) struct Args {}

pub(super) fn run(context: &Context) -> Result<Exit, Failure> {
    let ui = &context.ui;
    let drift = Installer::new(&context.project, &context.sources()?, Options::new([])).verify()?;
    if ui.json {
        let changes = drift.iter().map(
            |file| json!({"skill": file.skill, "path": file.path, "status": file.kind.to_string()}),
        );
        ui.document(&json!({"changes": changes.collect::<Value>()}));
    } else if drift.is_empty() {
        ui.line(GREEN, "verified", "every file against skills.lock.json");
    } else {
        drift.iter().for_each(|file| ui.line(RED, file.kind, &file.path));
        ui.hint("`skillmoor diff` shows edits; `skillmoor install` restores what is missing, and with --force the rest");
    }
    Ok(Exit::passed_if(drift.is_empty()))
}
