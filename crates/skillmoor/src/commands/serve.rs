use skillmoor_catalog::{ScriptLimits, Tools};

use super::prompt::CatalogFlags;
use crate::{
    context::Context,
    failure::{Exit, Failure},
};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  claude mcp add skills -- skillmoor serve --from meterco.example"
)]
pub(crate) struct Args {
    #[command(flatten)]
    catalog: CatalogFlags,
    /// Offer run-script. This is no sandbox: a script can do whatever you can
    #[arg(long)]
    allow_scripts: bool,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (tools, mut limits) = (Tools::new(args.catalog.catalog(context)?), ScriptLimits::default());
    let tools = tools.interrupted_by(crate::signals::stop_flag()?);
    limits.time = context.globals.timeout.unwrap_or(limits.time);
    if args.allow_scripts { tools.allow_scripts(limits) } else { tools }.serve_stdio()?;
    Ok(Exit::Done)
}
