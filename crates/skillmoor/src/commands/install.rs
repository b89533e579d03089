use std::collections::HashSet;

use skillmoor_agents::{Entry, Launch, Origin, Visibility};
use skillmoor_install::{Installer, Outcome, Status};
use skillmoor_source::{Freshness, Offering};

use crate::{
    args::{AgentFlags, ChangeFlags, CheckFlags, SourceFlags},
    context::Context,
    failure::{Exit, Failure},
    outcomes,
    ui::Ui,
};

const MAX_NAMES_SHOWN: usize = 1000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillmoor install meterco.example --terms Meterco
  skillmoor install owner/repo#v2 pdf-tools -a codex
  skillmoor install")]
pub(crate) struct Args {
    /// A site, an index or artifact URL, a git repository, or a folder
    source: Option<String>,
    /// The skills to take. A source with one skill needs none
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Take every skill that the source offers
    #[arg(long, requires = "source", conflicts_with = "names")]
    all: bool,
    /// Move an existing pin, or change its source
    #[arg(long, requires = "source")]
    replace: bool,
    /// Refuse an index or archive that isn't exact v0.2
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    narrowing: SourceFlags,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let sources = context.sources()?.strict(args.strict);
    let mut options = context.options(&args.agents, &args.checks, &args.change)?;
    options.replace = args.replace;
    let installer = Installer::new(&context.project, &sources, options);
    let outcomes = match &args.source {
        Some(typed) => {
            let spec = args.narrowing.spec(typed, &context.cwd, &args.checks)?;
            // A lock that can't be read stops the command before any request.
            installer.recover()?;
            context.project.read_lock()?;
            let offering = sources.open(&spec, Freshness::Revalidate)?;
            installer.add(&offering, &choose(args, &offering, &context.ui)?)?
        }
        None if !args.agents.agents.is_empty() || !args.checks.terms.is_empty() => {
            return Err(Failure::usage(
                "--agent and --terms change the lock, which `install` with no source never does",
                "name the source too: `skillmoor install SOURCE NAME --agent ID`",
            ));
        }
        None => installer.sync()?,
    };
    if outcomes.is_empty() {
        context.ui.note("there is nothing to install");
    }
    let exit = outcomes::render(&context.ui, &outcomes, &[], args.change.dry_run);
    if args.source.is_some() && !args.change.dry_run {
        warn_if_unseen(args, context, &outcomes)?;
    }
    Ok(exit)
}

fn warn_if_unseen(args: &Args, context: &Context, outcomes: &[Outcome]) -> Result<(), Failure> {
    let is_new = |outcome: &&Outcome| matches!(outcome.status, Status::Installed | Status::Updated);
    let new: HashSet<_> =
        outcomes.iter().filter(is_new).map(|outcome| outcome.name.as_str()).collect();
    let origin = if context.globals.global { Origin::User } else { Origin::Project };
    for agent in context.agents(&args.agents)?.into_iter().filter(|_| !new.is_empty()) {
        let listing = context.setup(agent, Launch::default()).predict();
        let is_new = |entry: &&Entry| {
            entry.origin == origin
                && entry.folder().file_name().is_some_and(|name| new.contains(name))
        };
        let mut let_down =
            listing.entries.iter().filter(is_new).filter(|entry| entry.is_let_down());
        if let Some(Entry { name, visibility, cause: Some(cause), .. }) = let_down.next() {
            let others = Some(let_down.count())
                .filter(|others| *others > 0)
                .map(|others| format!(" (and {others} more)"));
            let loss = if *visibility == Visibility::Absent {
                "won't list"
            } else {
                "won't show the description of"
            };
            let warning = format!(
                "{} {loss} {name}{}: {cause}; see `skillmoor doctor`",
                agent.id(),
                others.unwrap_or_default()
            );
            context.ui.warn(context.shorten(&warning));
        }
    }
    Ok(())
}

fn choose<'a>(args: &'a Args, offering: &'a Offering, ui: &Ui) -> Result<Vec<&'a str>, Failure> {
    if !args.names.is_empty() {
        return Ok(super::borrowed(&args.names));
    }
    let names: Vec<_> = offering.offers().map(|offer| offer.name.as_str()).collect();
    if args.all || names.len() == 1 {
        return Ok(names);
    }
    if ui.can_prompt() {
        let items: Vec<_> = offering
            .offers()
            .map(|offer| {
                format!("{}  {}", offer.name, offer.description.as_deref().unwrap_or_default())
            })
            .collect();
        let picked = ui.pick("Choose skills (space selects, enter installs)", &items);
        if picked.is_empty() {
            return Err(Failure::new(
                Exit::Usage,
                "name-needed",
                "no skill was selected",
                "press space on each that you want, and then enter",
            ));
        }
        return Ok(picked.into_iter().map(|at| names[at]).collect());
    }
    let (shown, more) = names.split_at(names.len().min(MAX_NAMES_SHOWN));
    let message = format!(
        "{} offers {} skills: {}{}",
        offering.place(),
        names.len(),
        shown.join(", "),
        if more.is_empty() { "" } else { ", …" }
    );
    Err(Failure::new(
        Exit::Usage,
        "name-needed",
        message,
        "name the ones that you want, or pass --all",
    ))
}
