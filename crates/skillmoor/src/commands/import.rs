use camino::Utf8PathBuf;
use skillmoor_workspace::{Error, ImportOptions, Workspace};

use crate::{args::CheckFlags, exit::Exit, outcomes, ui::Ui};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor import --dry-run\n  skillmoor import --from meterco/skills"
)]
pub(crate) struct Args {
    /// A skills-lock.json, apm.lock.yaml or package.json [default: each of those, and `gh skill`'s frontmatter]
    file: Option<Utf8PathBuf>,
    /// Pin hand-made copies of this source's skills, at the versions that they came from
    #[arg(long, value_name = "SOURCE")]
    from: Vec<String>,
    /// Refuse every lint error
    #[arg(long)]
    strict: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    checks: CheckFlags,
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    ui.hold_warnings();
    let options = ImportOptions {
        file: args.file,
        from: args.from,
        checks: args.checks.into(),
        strict: args.strict,
        dry_run: args.dry_run,
    };
    Ok(outcomes::render(ui, &workspace.import(&options)?))
}
