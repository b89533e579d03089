use serde_json::{Value, json};
use skillmoor_agents::{Cause, Entry};
use skillmoor_probe::Probe;

use crate::{
    context::Context,
    entries,
    failure::{Exit, Failure},
    runner::RunnerFlags,
    ui::{GREEN, RED},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor probe\n  skillmoor probe meterco-api -a codex\n  skillmoor probe -- --bare"
)]
pub(crate) struct Args {
    /// The skills that must be listed [default: each locked one that doesn't hide itself]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    runner: RunnerFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (ui, lock) = (&context.ui, context.project.read_lock()?.unwrap_or_default());
    let probe = args.runner.runner(context)?.probe(&context.cwd, &context.home)?;
    let hides_itself = |name: &&str| {
        probe.skill(name).is_some_and(|entry| matches!(entry.cause, Some(Cause::OnPurpose(_))))
    };
    let required: Vec<_> = match &args.names[..] {
        [] => lock
            .skills
            .keys()
            .map(|name| name.as_str())
            .filter(|name| !hides_itself(name))
            .collect(),
        names => super::borrowed(names),
    };
    let unseen: Vec<_> = required.into_iter().filter(|name| !probe.sees(name)).collect();
    if ui.json {
        ui.document(&to_json(context, &probe, &unseen));
    } else {
        write_text(context, &probe, &args.names, &unseen);
    }
    Ok(Exit::passed_if(unseen.is_empty()))
}

fn to_json(
    context: &Context,
    Probe { version, listing, others, .. }: &Probe,
    unseen: &[&str],
) -> Value {
    let (listed, absent): (Vec<_>, Vec<_>) =
        listing.entries.iter().partition(|entry| entry.is_listed());
    let (built_in, unknown): (Vec<_>, Vec<_>) =
        others.iter().partition(|(name, _)| listing.agent.has_built_in(name));
    let own = |entry: &Entry| entries::to_json(context, entry);
    let other = |(name, shown): &(String, Option<String>)| json!({"name": name, "listed": true, "shown": shown});
    json!({
        "agent": listing.agent.id(),
        "version": version,
        "skills": listed.into_iter().map(own).chain(unknown.into_iter().map(other)).collect::<Value>(),
        "absent": absent.into_iter().map(own).collect::<Value>(),
        "built_in": built_in.into_iter().map(other).collect::<Value>(),
        "unseen": unseen,
    })
}

fn write_text(context: &Context, probe: &Probe, names: &[String], unseen: &[&str]) {
    let (ui, agent) = (&context.ui, probe.listing.agent);
    ui.text(format!(
        "{} {} told its model:",
        agent.id(),
        probe.version.as_deref().unwrap_or("(version unknown)")
    ));
    let is_asked = |answers_to: &dyn Fn(&str) -> bool| {
        names.is_empty() || names.iter().any(|name| answers_to(name))
    };
    for entry in
        probe.listing.entries.iter().filter(|entry| is_asked(&|name| entry.answers_to(name)))
    {
        entries::write_text(context, entry, "");
    }
    for (other, _) in &probe.others {
        if is_asked(&|name| name == other) && !(names.is_empty() && agent.has_built_in(other)) {
            ui.line(
                GREEN,
                "listed   ",
                format!("{other}  (the agent's own, or from outside its usual folders)"),
            );
        }
    }
    for name in unseen.iter().filter(|name| probe.skill(name).is_none()) {
        ui.line(RED, "absent   ", format!("{name}  (in no folder that this agent reads)"));
    }
    entries::note_shared_cause(context, &probe.listing.entries);
    if probe.listing.entries.is_empty() && unseen.is_empty() {
        ui.note("there is no skill in this agent's folders");
    }
    if !unseen.is_empty() {
        ui.labelled(RED, "not seen", unseen.join(", "));
        ui.hint(format!(
            "`skillmoor doctor -a {}` gives the remedy for what is on disk",
            agent.id()
        ));
    }
}
