//! One module for each command: its arguments, its calls and its rendering.

mod cache;
mod compare;
mod cost;
mod diff;
mod doctor;
mod import;
mod init;
mod install;
mod lint;
mod list;
mod probe;
mod prompt;
mod publish;
mod rank;
mod remove;
mod scan;
mod serve;
mod show;
mod trigger;
mod update;
mod verify;

use std::sync::Arc;

use clap::{CommandFactory, Subcommand};
pub(crate) use lint::Format;

use crate::{
    args::Cli,
    context::Context,
    failure::{Exit, Failure},
    ui::Ui,
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Fetch, verify, check and pin skills; with no source, make the disk match the lock
    #[command(visible_alias = "add")]
    Install(install::Args),
    /// Move pins to what their sources have now, showing the diff
    Update(update::Args),
    /// Take skills from the disk and the lock
    Remove(remove::Args),
    /// Name every file that differs from the lock, offline
    Verify(verify::Args),
    /// Show local edits against the pinned bytes
    Diff(diff::Args),
    /// Read what a source offers, or one of its skills, without installing
    Show(show::Args),
    /// Pin what the `skills` package installed
    Import(import::Args),
    /// Check skills' frontmatter, descriptions and hidden text
    Lint(lint::Args),
    /// Predict from disk what an agent's model is shown
    List(list::Args),
    /// Ask the real agent what it shows its model, with no model and no key
    Probe(probe::Args),
    /// Say why a skill wouldn't be seen or chosen, and what mends it
    Doctor(doctor::Args),
    /// Count the context that guidance takes, before and after use
    Cost(cost::Args),
    /// Rank the installed descriptions against a task, offline
    Match(rank::Args),
    /// Measure how often the real model loads a skill for labelled queries
    Trigger(trigger::Args),
    /// Have the real agent and model do a task with and without a skill
    Compare(compare::Args),
    /// Start a skill whose description names its API first
    Init(init::Args),
    /// Write an index and its artifacts for any static host
    Publish(publish::Args),
    /// Check a live site as clients see it
    Scan(scan::Args),
    /// Print the <available_skills> block for a system prompt
    Prompt(prompt::Args),
    /// Offer skills to any agent, as an MCP server on stdio
    Serve(serve::Args),
    /// Find or empty the download cache
    Cache(cache::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  skillmoor completions zsh > ~/.zfunc/_skillmoor")]
    Completions { shell: clap_complete::Shell },
}

pub(crate) fn run(Cli { command, globals }: Cli, ui: &Arc<Ui>) -> Result<Exit, Failure> {
    if let Some(directory) = &globals.directory {
        let unusable = |error| {
            Failure::usage(
                format!("can't run in {directory}: {error}"),
                "give -C a folder that exists",
            )
        };
        std::env::set_current_dir(directory).map_err(unusable)?;
    }
    let context = || Context::new(globals, ui);
    match command {
        Command::Install(args) => install::run(&args, &context()?),
        Command::Update(args) => update::run(&args, &context()?),
        Command::Remove(args) => remove::run(&args, &context()?),
        Command::Verify(_) => verify::run(&context()?),
        Command::Diff(args) => diff::run(&args, &context()?),
        Command::Show(args) => show::run(&args, &context()?),
        Command::Import(args) => import::run(&args, &context()?),
        Command::Lint(args) => lint::run(&args, &context()?),
        Command::List(args) => list::run(&args, &context()?),
        Command::Probe(args) => probe::run(&args, &context()?),
        Command::Doctor(args) => doctor::run(&args, &context()?),
        Command::Cost(args) => cost::run(&args, &context()?),
        Command::Match(args) => rank::run(&args, &context()?),
        Command::Trigger(args) => trigger::run(&args, &context()?),
        Command::Compare(args) => compare::run(&args, &context()?),
        Command::Init(args) => init::run(&args, &context()?),
        Command::Publish(args) => publish::run(&args, &context()?),
        Command::Scan(args) => scan::run(&args, &context()?),
        Command::Prompt(args) => prompt::run(&args, &context()?),
        Command::Serve(args) => serve::run(&args, &context()?),
        Command::Cache(args) => cache::run(&args, ui),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skillmoor", &mut script);
            ui.out(|out| out.write_all(&script));
            Ok(Exit::Done)
        }
    }
}

fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

/// Reads a file that the user named.
fn read_named(
    path: &camino::Utf8Path,
    limit: skillmoor_core::ByteSize,
) -> Result<Vec<u8>, Failure> {
    let missing = || {
        Failure::new(Exit::Usage, "no-such-path", format!("{path} doesn't exist"), "check the path")
    };
    skillmoor_os::read_if_present(path, limit)?.ok_or_else(missing)
}

fn no_such_skill(name: &str, listing: &skillmoor_agents::Listing) -> Failure {
    let hint = match skillmoor_source::nearest_names(
        name,
        listing.entries.iter().map(|entry| entry.name.as_str()),
    ) {
        nearest if nearest.is_empty() => "name another agent with --agent".to_owned(),
        nearest => format!("the nearest names are: {}", nearest.join(", ")),
    };
    Failure::new(
        Exit::Refused,
        "no-such-skill",
        format!("no skill {name:?} is in {}'s folders", listing.agent.id()),
        hint,
    )
}
