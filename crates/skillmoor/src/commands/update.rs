use skillmoor_install::{Installer, SkillDiff, Status};

use crate::{
    args::{AgentFlags, ChangeFlags, CheckFlags},
    context::Context,
    failure::{Exit, Failure},
    outcomes,
    ui::write_diff,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillmoor update meterco-api\n  skillmoor update --check")]
pub(crate) struct Args {
    /// The skills to update [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Change nothing, and exit 1 if any pin is behind its source
    #[arg(long)]
    check: bool,
    /// Don't ask before each change
    #[arg(short, long)]
    yes: bool,
    /// Refuse an index or archive that isn't exact v0.2
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (ui, sources) = (&context.ui, context.sources()?.strict(args.strict));
    let options = context.options(&AgentFlags::default(), &args.checks, &args.change)?;
    let (installer, names) =
        (Installer::new(&context.project, &sources, options), super::borrowed(&args.names));
    if args.check {
        let outcomes = installer.outdated(&names)?;
        let current = outcomes.iter().all(|outcome| outcome.status != Status::Outdated);
        return Ok(outcomes::render(ui, &outcomes, &[], false).max(Exit::passed_if(current)));
    }
    let (asks, mut diffs) = (ui.can_prompt() && !args.yes && !args.change.dry_run, Vec::new());
    let review = |diff: &SkillDiff| {
        if !ui.json {
            ui.out(|out| write_diff(out, &diff.text));
        }
        // Whoever is asked must see the diff, wherever the output goes.
        if asks && (ui.json || !std::io::IsTerminal::is_terminal(&std::io::stdout())) {
            ui.err(|err| write_diff(err, &diff.text));
        }
        diffs.push(diff.clone());
        !asks || ui.confirm(&format!("Update {}?", diff.name))
    };
    let outcomes = installer.update(&names, review)?;
    Ok(outcomes::render(ui, &outcomes, &diffs, args.change.dry_run))
}
