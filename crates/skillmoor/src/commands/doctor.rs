use std::{collections::HashMap, hash::Hash};

use skillmoor_agents::Visibility;
use skillmoor_lint::Severity;
use skillmoor_workspace::{
    Diagnosis, DoctorOptions, DoctorProblem, Error, ListedBy, Repaired, Workspace,
};

use super::list::ModelFlags;
use crate::{
    args::AgentFlags,
    entries::some_names,
    exit::Exit,
    ui::{BOLD, GREEN, RED, Ui, Verbosity, YELLOW, count},
};

/// With more problems of one kind than this, their skills are named, and not each file.
const MAX_PATHS: usize = 5;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor doctor\n  skillmoor doctor -a codex --fix\n  skillmoor doctor meterco-api --model claude-haiku-4-5"
)]
pub(crate) struct Args {
    /// More skills that must be listed, besides the locked ones. Each is looked for in every folder
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    agents: AgentFlags,
    /// Check the agents in skillmoor.toml, or else those on this machine
    #[arg(long, conflicts_with_all = ["agents", "agent_version"])]
    all_agents: bool,
    #[command(flatten)]
    model: ModelFlags,
    /// Make the safe repairs, inside the project. Nothing is overwritten or deleted
    #[arg(long)]
    fix: bool,
    #[arg(from_global)]
    verbose: bool,
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    let options = DoctorOptions {
        agents: args.agents.agents,
        all_agents: args.all_agents,
        names: args.names,
        launch: args.model.into(),
        fix: args.fix,
    };
    Ok(ui.render(&workspace.doctor(&options)?, |diagnosis| {
        for Repaired { code, change, .. } in &diagnosis.fixed {
            ui.line(GREEN, "fixed", format!("{change} ({code})"));
        }
        diagnosis.listed.iter().for_each(|listed| write_listed(ui, listed));
        for group in group_by(&diagnosis.advice, |advice| &advice.message) {
            write_advice(ui, &group, args.verbose);
        }
        for group in group_by(&diagnosis.problems, likeness) {
            write_group(ui, workspace, &group, diagnosis.agents.len() > 1);
        }
        write_total(ui, diagnosis);
    }))
}

fn write_listed(ui: &Ui, ListedBy { agent, skill }: &ListedBy) {
    let how = match (skill.visibility, &skill.cause) {
        (Visibility::NameOnly, Some(cause)) => format!("by its name alone: {}", cause.message),
        (Visibility::Whole, _) => "with its description".to_owned(),
        _ => "with part of its description".to_owned(),
    };
    ui.line(GREEN, "seen", format!("{}: {agent} lists it {how}", skill.name));
}

fn write_advice(ui: &Ui, group: &[&DoctorProblem], verbose: bool) {
    let names: Vec<_> = group.iter().filter_map(|problem| problem.skill.clone()).collect();
    let names = if verbose { names.join(", ") } else { some_names(&names) };
    ui.line(BOLD, "advice", format!("{names}: {}", group[0].message));
    if verbose {
        group.iter().for_each(|it| ui.text(format!("  {}: {}", it.path, it.remedy)));
    }
}

/// Problems that are alike in this are shown once. One example does for the skills that are off.
fn likeness(problem: &DoctorProblem) -> impl Eq + Hash {
    let remedy = (problem.code != "switched-off").then_some(&problem.remedy);
    (problem.severity == Severity::Error, &problem.message, remedy, &problem.agents)
}

/// A full budget hits many skills in the same words, which are worth reading once.
fn group_by<'a, K: Eq + Hash>(
    problems: &'a [DoctorProblem],
    key: impl Fn(&'a DoctorProblem) -> K,
) -> Vec<Vec<&'a DoctorProblem>> {
    let mut groups: Vec<Vec<_>> = Vec::new();
    let mut positions = HashMap::new();
    for problem in problems {
        let position = *positions.entry(key(problem)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(problem);
    }
    groups
}

fn write_group(ui: &Ui, workspace: &Workspace, group: &[&DoctorProblem], names_agents: bool) {
    let DoctorProblem { code, severity, message, remedy, agents, .. } = group[0];
    let style = if *severity == Severity::Error { RED } else { YELLOW };
    let label = format!("{severity}[{code}]");
    let is_long = group.len() > MAX_PATHS && ui.verbosity < Verbosity::Verbose;
    let mut names: Vec<_> = group.iter().filter_map(|problem| problem.skill.clone()).collect();
    names.dedup();
    if !names.is_empty()
        && (is_long || (matches!(*code, "over-budget" | "switched-off") && group.len() > 1))
    {
        ui.line(style, label, some_names(&names));
    } else {
        for problem in group {
            let path = workspace.invocation().path(problem.path.as_ref());
            match &problem.skill {
                Some(skill) => ui.line(style, &label, format!("{skill}  {path}")),
                None => ui.line(style, &label, path),
            }
        }
    }
    if names_agents {
        ui.text(format!("  for {}", agents.join(", ")));
    }
    ui.text(format!("  {message}"));
    let fix = if group.iter().all(|problem| problem.fixable) { " (--fix does that)" } else { "" };
    ui.text(format!("  remedy: {remedy}{fix}"));
}

fn write_total(ui: &Ui, diagnosis: &Diagnosis) {
    let describe = |agent: &&str| match diagnosis.measured_on.get(agent) {
        Some(version) => format!("{agent} (as measured on {version})"),
        None => (*agent).to_owned(),
    };
    let agents = diagnosis.agents.iter().map(describe).collect::<Vec<_>>().join(", ");
    match diagnosis.problems.len() {
        0 => ui.line(GREEN, "ok", format!("no problems for {agents}")),
        problems => ui.text(format!("{} for {agents}", count(problems, "problem"))),
    }
}
