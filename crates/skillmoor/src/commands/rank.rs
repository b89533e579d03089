use serde_json::{Value, json};
use skillmoor_agents::{Cause, Launch};
use skillmoor_lint::{Match, Ranker};

use crate::{
    args::AgentFlag,
    context::Context,
    failure::{Exit, Failure},
};

const MAX_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  skillmoor match \"bill customers for API calls\" --skill meterco-api"
)]
pub(crate) struct Args {
    /// What you would ask the agent
    task: String,
    /// Also name the task's words that this skill's description lacks
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    #[command(flatten)]
    agent: AgentFlag,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (ui, listing) =
        (&context.ui, context.setup(context.agent(&args.agent)?, Launch::default()).predict());
    let entries =
        listing.entries.iter().filter(|entry| !matches!(entry.cause, Some(Cause::Shadowed(_))));
    let skills: Vec<_> = entries
        .map(|entry| (entry.name.as_str(), entry.description.as_deref().unwrap_or_default()))
        .collect();
    let matches = Ranker::new(&skills).rank(&args.task);
    let chosen = args
        .skill
        .as_ref()
        .map(|name| listing.get(name).ok_or_else(|| super::no_such_skill(name, &listing)))
        .transpose()?;
    let missing = chosen.map(|entry| {
        (&entry.name, Ranker::missing(entry.description.as_deref().unwrap_or_default(), &args.task))
    });

    if ui.json {
        let row =
            |found: &Match| json!({"name": found.name, "score": found.score, "terms": found.terms});
        ui.document(&json!({"matches": matches.iter().map(row).collect::<Value>(), "missing": missing.map(|(_, words)| words)}));
        return Ok(Exit::Done);
    }
    let is_shown = |(at, found): &(usize, &Match)| {
        *at < MAX_SHOWN || chosen.is_some_and(|entry| entry.name == found.name)
    };
    for (at, Match { name, score, terms, .. }) in matches.iter().enumerate().filter(is_shown) {
        ui.text(format!("{:>2}. {score:6.2}  {name}  ({})", at + 1, terms.join(", ")));
    }
    if matches.is_empty() {
        ui.text(format!("none of the {} descriptions shares a word with the task", skills.len()));
    }
    match missing {
        Some((name, words)) if words.is_empty() => {
            ui.text(format!("{name}'s description has every word of the task"))
        }
        Some((name, words)) => ui.text(format!("{name}'s description lacks: {}", words.join(", "))),
        None => {}
    }
    ui.note("this ranks by shared words; `skillmoor trigger` asks the real model");
    Ok(Exit::Done)
}
