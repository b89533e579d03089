use serde_json::{Value, json};
use skillmoor_install::{Installer, Options};

use crate::{
    context::Context,
    failure::{Exit, Failure},
    ui::write_diff,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor diff meterco-api")]
pub(crate) struct Args {
    /// The skills to compare [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let diffs = Installer::new(&context.project, &context.sources()?, Options::new([]))
        .diff(&super::borrowed(&args.names))?;
    if context.ui.json {
        let skills: Value =
            diffs.iter().map(|diff| json!({"name": diff.name, "diff": diff.text})).collect();
        context.ui.document(&json!({"skills": skills}));
    } else {
        context.ui.out(|out| diffs.iter().try_for_each(|diff| write_diff(out, &diff.text)));
    }
    Ok(Exit::Done)
}
