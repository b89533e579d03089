use std::io::{self, IsTerminal};

use skillmoor_core::Hint;
use skillmoor_install::{Hold, Status};
use skillmoor_lock::GitRef;
use skillmoor_workspace::{Changes, Error, SkillChange, UpdateOptions, Workspace};

use crate::{
    args::{ChangeFlags, CheckFlags, MergeFlags},
    ask,
    exit::Exit,
    outcomes, review, summary,
    ui::{Ui, Verbosity},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor update meterco-api\n  skillmoor update --check\n  skillmoor update --dry-run --stat"
)]
pub(crate) struct Args {
    /// The skills to update, or a source for all of its skills [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Change nothing, and exit 1 if any pin is behind its source
    #[arg(long)]
    check: bool,
    /// Move to this commit or tag, and hold the skill there
    #[arg(long, value_name = "REF", conflicts_with_all = ["check", "latest"])]
    to: Option<GitRef>,
    /// Let go of a held skill, and move it to the latest
    #[arg(long, conflicts_with = "check")]
    latest: bool,
    /// Show only the summary of each change, and not its diff
    #[arg(long)]
    stat: bool,
    /// Don't ask before each change, and take new hooks and scripts too
    #[arg(short, long)]
    yes: bool,
    /// Accepted for `npx skills` command lines. The project's skills are the default
    #[arg(short, long, hide = true)]
    project: bool,
    /// Another installer's way to name a version
    #[arg(long, hide = true, value_name = "REF")]
    pin: Option<String>,
    /// Refuse every lint error, and an index or archive that isn't exact v0.2
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    merge: MergeFlags,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    if let Some(reference) = &args.pin {
        let name = args.names.first().map_or("NAME", String::as_str);
        let hint = Hint::new("to move a skill there and hold it, run ")
            .command(["update", name, "--to", reference]);
        return Err(Error::usage("there is no --pin", hint));
    }
    ui.hold_warnings();
    let options = UpdateOptions {
        names: args.names,
        strict: args.strict,
        checks: args.checks.into(),
        prefer: args.merge.prefer.map(Into::into),
        force: args.change.force,
        stat: args.stat,
        hold: args.to.map_or(if args.latest { Hold::Release } else { Hold::Keep }, Hold::At),
    };
    if args.check {
        let report = workspace.check_for_updates(&options)?;
        let exit = outcomes::render(ui, &report);
        if report.skills.iter().any(|skill| skill.status == Status::Outdated) {
            let hint = Hint::default().command(["update"]).text(" shows each change, and asks");
            ui.next_step(workspace.invocation().hint(hint));
        }
        return Ok(exit);
    }
    let mut planned = workspace.plan_update(&options)?;
    let is_dry_run = args.change.dry_run;
    let needs_approval = !args.yes && !is_dry_run;
    let asks = needs_approval && ask::is_someone_there();
    if asks {
        // One that is refused would stay as it is, whatever the answer.
        let is_refused =
            |name: &str| planned.plan.skills().any(|it| it.name == name && it.error.is_some());
        let mut reviews = planned.plan.reviews.clone();
        reviews.retain(|review| !is_refused(review.diff.name.as_str()));
        ui.say_held_warnings();
        review::declined(ui, &reviews).into_iter().for_each(|name| planned.plan.decline(name));
    } else if needs_approval {
        planned.plan.refuse_new_powers();
    }
    let report = args.change.finish(planned)?;
    // A log gets it all. A person has just been asked, or has said not to be.
    let is_on_screen = io::stdout().is_terminal();
    if !(ui.json || ui.verbosity == Verbosity::Quiet || asks && is_on_screen) {
        show_changes(
            ui,
            &report,
            !is_on_screen || is_dry_run || ui.verbosity == Verbosity::Verbose,
        );
    }
    let exit = outcomes::render(ui, &report);
    let is_passed_over =
        |skill: &&SkillChange| skill.status == Status::Held && options.hold == Hold::Keep;
    if let Some(skill) =
        report.skills.iter().find(is_passed_over).filter(|_| !ui.json && !options.names.is_empty())
    {
        let hint = Hint::default().command(["update", &skill.name, "--latest"]).text(" lets go");
        ui.hint(&Some(workspace.invocation().hint(hint)));
    }
    Ok(exit)
}

fn show_changes(ui: &Ui, changes: &Changes, with_diffs: bool) {
    let mut shown = Vec::new();
    for skill in &changes.skills {
        if let Some(summary) = &skill.summary {
            shown.push(summary::Change {
                name: &skill.name,
                summary,
                diff: skill.diff.as_deref().filter(|_| with_diffs),
            });
        }
    }
    summary::show(ui, &shown);
}
