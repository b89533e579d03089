use std::num::NonZeroUsize;

use serde_json::{Value, json};
use skillmoor_agents::{Entry, Launch, Origin, SettingSource};
use skillmoor_core::Filter;

use crate::{
    args::AgentFlag,
    context::Context,
    entries,
    failure::{Exit, Failure},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor list -a codex\n  skillmoor list --setting-sources project --skills meterco-api"
)]
pub(crate) struct Args {
    #[command(flatten)]
    launch: LaunchFlags,
}

#[derive(clap::Args)]
pub(crate) struct LaunchFlags {
    #[command(flatten)]
    agent: AgentFlag,
    /// The Agent SDK's `settingSources`: any of user, project and local
    #[arg(long, value_name = "A,B", value_parser = SettingSource::parse_list)]
    // The full path keeps clap from reading this as a repeated flag.
    setting_sources: Option<std::vec::Vec<SettingSource>>,
    /// The Agent SDK's `skills`: all, or names (empty for none)
    #[arg(long, value_name = "all|A,B")]
    skills: Option<Filter>,
    /// The model's context, in tokens
    #[arg(long, value_name = "N")]
    context_window: Option<NonZeroUsize>,
    /// The model [default: the one that settings name]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

impl LaunchFlags {
    pub(super) fn predict(&self, context: &Context) -> Result<skillmoor_agents::Listing, Failure> {
        let mut launch = Launch::default();
        (launch.setting_sources, launch.skills) =
            (self.setting_sources.clone(), self.skills.clone().unwrap_or_default());
        (launch.context_window, launch.model) =
            (self.context_window.map(NonZeroUsize::get), self.model.clone());
        Ok(context.setup(context.agent(&self.agent)?, launch).predict())
    }
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (ui, mut listing, locked) =
        (&context.ui, args.launch.predict(context)?, context.pinned_copies()?);
    listing.entries.retain(|entry| !context.globals.global || entry.origin != Origin::Project);
    let is_locked = |entry: &Entry| {
        !locked.is_empty()
            && skillmoor_os::canonical(entry.folder())
                .is_ok_and(|folder| locked.contains_key(&folder))
    };
    let (agent, version) = (listing.agent.id(), listing.agent.measured_version());
    if version.is_none() {
        ui.note(format!("{agent} was not measured, so this follows the specification alone"));
    }
    if ui.json {
        let skill = |entry| {
            let mut skill = entries::to_json(context, entry);
            skill["locked"] = is_locked(entry).into();
            skill
        };
        let skills: Value = listing.entries.iter().map(skill).collect();
        ui.document(&json!({"agent": agent, "measured_on": version, "skills": skills}));
        return Ok(Exit::Done);
    }
    if let Some(version) = version {
        ui.text(format!("{agent}, predicted by rules measured on {version}"));
    }
    for entry in &listing.entries {
        entries::write_text(context, entry, if is_locked(entry) { " (locked)" } else { "" });
    }
    entries::note_shared_cause(context, &listing.entries);
    if listing.entries.is_empty() {
        ui.note("there is no skill in this agent's folders");
    }
    Ok(Exit::Done)
}
