use camino::Utf8PathBuf;
use skillmoor_install::Installer;

use crate::{
    args::{AgentFlags, ChangeFlags, CheckFlags},
    context::Context,
    failure::{Exit, Failure},
    outcomes,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor import --dry-run")]
pub(crate) struct Args {
    /// The `skills` package's lockfile [default: the project's skills-lock.json]
    file: Option<Utf8PathBuf>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    checks: CheckFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let change = ChangeFlags { dry_run: args.dry_run, force: false };
    let options = context.options(&AgentFlags::default(), &args.checks, &change)?;
    let file = args
        .file
        .clone()
        .unwrap_or_else(|| context.show(&context.project.root().join("skills-lock.json")).into());
    let outcomes = Installer::new(&context.project, &context.sources()?, options).import(&file)?;
    Ok(outcomes::render(&context.ui, &outcomes, &[], args.dry_run))
}
