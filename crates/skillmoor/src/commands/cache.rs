use serde_json::json;

use crate::{
    context,
    failure::{Exit, Failure},
    ui::{GREEN, Ui, count},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor cache dir")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the cache's folder
    Dir,
    /// Remove every cached download
    Clean,
}

pub(super) fn run(args: &Args, ui: &Ui) -> Result<Exit, Failure> {
    let cache = context::cache()?;
    match args.action {
        Action::Dir if ui.json => ui.document(&json!({"path": cache.root()})),
        Action::Dir => ui.text(cache.root()),
        Action::Clean => match cache.clean().map_err(Failure::io)? {
            removed if ui.json => ui.document(&json!({"path": cache.root(), "removed": removed})),
            removed => ui.line(
                GREEN,
                "removed",
                format!("{} from {}", count(removed, "file"), cache.root()),
            ),
        },
    }
    Ok(Exit::Done)
}
