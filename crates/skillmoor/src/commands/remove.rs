use skillmoor_install::Installer;

use crate::{
    args::{AgentFlags, ChangeFlags, CheckFlags},
    context::Context,
    failure::{Exit, Failure},
    outcomes,
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor remove meterco-api\n  skillmoor remove meterco-api -a codex"
)]
pub(crate) struct Args {
    /// The skills to remove
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let options = context.options(&args.agents, &CheckFlags::default(), &args.change)?;
    let outcomes = Installer::new(&context.project, &context.sources()?, options)
        .remove(&super::borrowed(&args.names))?;
    Ok(outcomes::render(&context.ui, &outcomes, &[], args.change.dry_run))
}
