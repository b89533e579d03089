use serde_json::json;

use crate::{
    context::Context,
    failure::{Exit, Failure},
    ui::GREEN,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor init meterco-api --terms Meterco,@meterco/sdk")]
pub(crate) struct Args {
    /// The skill's name, and that of its new folder
    name: String,
    /// The words that a task would use for the API, the usual one first
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    terms: Vec<String>,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let terms: Vec<_> =
        args.terms.iter().map(|term| term.trim()).filter(|term| !term.is_empty()).collect();
    let path = context.show(&skillmoor_publish::init(".".into(), &args.name.parse()?, &terms)?);
    if context.ui.json {
        context.ui.document(&json!({"path": path}));
    } else {
        context.ui.line(GREEN, "created", path);
    }
    Ok(Exit::Done)
}
