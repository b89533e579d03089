use camino::Utf8PathBuf;
use jiff::{Timestamp, tz::TimeZone};
use skillmoor_core::{Escaped, Invocation, shell_word};
use skillmoor_usage::{LoadedBy, Offer};
use skillmoor_workspace::{
    Error, Since, SkillUsage, Usage, UsageEvent, UsageOptions, UsageOutcome, Workspace,
};
use unicode_width::UnicodeWidthStr;

use crate::{
    exit::Exit,
    ui::{BOLD, DIM, GREEN, RED, Ui, YELLOW, count},
};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The findings of one kind that are printed. JSON has them all.
const MAX_FINDINGS: usize = 5;
const MAX_QUOTE: usize = 120;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor usage\n  skillmoor usage -g --since all\n  skillmoor usage meterco-api --queries queries.json"
)]
pub(crate) struct Args {
    /// List these skills' loads and misses, with the prompts that led to them
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Read only this agent's transcripts (repeatable)
    #[arg(short, long = "agent", value_name = "ID", value_delimiter = ',')]
    agents: Vec<String>,
    /// How far back: a length such as 30d or 8w, a date such as 2026-09-01, or `all`
    #[arg(long, value_name = "WHEN", default_value = "30d")]
    since: Since,
    /// Add the named skill's prompts to FILE, as queries for `match` and `trigger`
    #[arg(long, value_name = "FILE")]
    queries: Option<Utf8PathBuf>,
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    let Args { names, agents, since, queries } = args;
    let options = UsageOptions { names, agents, since, queries };
    Ok(ui.render(&workspace.usage(&options)?, |usage| {
        write_period(ui, usage, workspace.invocation());
        if usage.conversations == 0 {
            return;
        }
        write_table(ui, usage);
        for skill in &usage.skills {
            if let Some(events) = skill.events.as_ref().filter(|events| !events.is_empty()) {
                ui.out(|out| writeln!(out, "\n{BOLD}{}{BOLD:#}", Escaped::line(&skill.name)));
                events.iter().for_each(|event| write_event(ui, event, workspace.invocation()));
            }
        }
        write_findings(ui, usage);
        if let (Some(written), Some(file)) = (usage.queries, &options.queries) {
            let prompts = count(written, "prompt");
            ui.text("");
            ui.text(format!("{file} has {prompts} of yours: read them before you commit it"));
        }
    }))
}

fn date(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).date().to_string()
}

fn write_period(ui: &Ui, usage: &Usage, invocation: &Invocation) {
    let place = if invocation.global { "in any project" } else { "in this project" };
    let Some(oldest) = usage.oldest.map(date) else {
        let which = if usage.complete { "" } else { " that could be read" };
        return ui.text(format!("No agent has a transcript{which} of a conversation {place}."));
    };
    let agents =
        Vec::from_iter(usage.agents.iter().map(|(agent, count)| format!("{agent} {count}")));
    let agents =
        if agents.is_empty() { String::new() } else { format!(" ({})", agents.join(", ")) };
    let (conversations, since) =
        (count(usage.conversations, "conversation"), usage.since.map(date));
    let since = since.unwrap_or_else(|| oldest.clone());
    ui.text(format!(
        "{conversations} {place} since {since}{agents}. The transcripts go back to {oldest}."
    ));
}

fn write_table(ui: &Ui, usage: &Usage) {
    // What was only ever listed, such as a slash command, is no news.
    let is_shown =
        |skill: &&SkillUsage| skill.installed || skill.loads.total() > 0 || skill.events.is_some();
    let skills = Vec::from_iter(usage.skills.iter().filter(is_shown));
    if skills.is_empty() {
        return ui.text("No skill is installed, and none was loaded.");
    }
    let label = |skill: &SkillUsage| {
        let note = match (skill.installed, skill.built_in) {
            (true, _) => "",
            (false, true) => " (built in)",
            (false, false) => " (not installed)",
        };
        format!("{}{note}", Escaped::line(&skill.name))
    };
    let name_width =
        skills.iter().map(|skill| label(skill).width()).fold("skill".len(), usize::max);
    let chart_width = skills[0].loads_by_week.len().max("by week".len());
    let busiest = skills.iter().flat_map(|skill| &skill.loads_by_week).max().copied().unwrap_or(0);
    ui.out(|out| {
        writeln!(out, "\n{BOLD}{:name_width$}  loads  {:chart_width$}  last used   missed  tokens  terms{BOLD:#}", "skill", "by week")?;
        for skill in &skills {
            let (label, chart) = (label(skill), chart(&skill.loads_by_week, busiest));
            let padding = " ".repeat(name_width - label.width());
            let never = if usage.complete { "never" } else { "unknown" };
            let last_used = skill.last_used.map_or_else(|| never.to_owned(), date);
            let missed = skill.missed.map_or_else(|| "?".to_owned(), |count| count.to_string());
            let warning = if skill.missed > Some(0) { RED } else { anstyle::Style::new() };
            let tokens = skill.tokens.map_or_else(|| "-".to_owned(), |count| format!("~{count}"));
            let terms = match (skill.terms.join(", "), skill.terms_inferred) {
                (terms, _) if terms.is_empty() => "-".to_owned(),
                (terms, true) => format!("{terms} (inferred)"),
                (terms, false) => terms,
            };
            writeln!(
                out,
                "{label}{padding}  {:5}  {GREEN}{chart:chart_width$}{GREEN:#}  {last_used:10}  {warning}{missed:>6}{warning:#}  {tokens:>6}  {}",
                skill.loads.total(),
                Escaped::line(&terms)
            )?;
        }
        if skills.iter().any(|skill| skill.missed.is_none()) {
            writeln!(out, "{DIM}?: its misses aren't known, since no term shows when it was needed.{DIM:#}")?;
        }
        Ok(())
    });
}

fn chart(counts: &[usize], busiest: usize) -> String {
    let bar = |count: &usize| match count {
        0 => '·',
        _ => BARS[(count * BARS.len()).div_ceil(busiest) - 1],
    };
    counts.iter().map(bar).collect()
}

fn write_event(ui: &Ui, event: &UsageEvent, invocation: &Invocation) {
    let (style, word, detail) = match &event.outcome {
        UsageOutcome::Load { by: LoadedBy::Model } => (GREEN, "loaded", "by the model".to_owned()),
        UsageOutcome::Load { by: LoadedBy::User } => (GREEN, "loaded", "by you".to_owned()),
        UsageOutcome::Load { by: LoadedBy::Autoload } => {
            (GREEN, "loaded", "by autoload".to_owned())
        }
        UsageOutcome::Miss { term, offer } => {
            let had = match offer {
                Some(Offer::Described) => ", and the skill was described",
                Some(Offer::NameOnly) => ", and the model had only the skill's name",
                Some(Offer::Absent) => ", and the skill wasn't listed",
                None => "",
            };
            (RED, "missed", format!("{term:?} was named{had}"))
        }
    };
    ui.line(style, word, format!("{} in {}: {detail}", date(event.time), event.agent));
    let trace = &event.trace;
    let file = trace.file.as_ref().map(|file| invocation.path(file));
    for (label, text) in [("prompt", &trace.prompt), ("wrote", &file), ("ran", &trace.command)] {
        if let Some(text) = text {
            ui.line(DIM, format!("  {label:6}"), quote(text));
        }
    }
    let elsewhere = event.folder.as_ref().filter(|folder| **folder != invocation.cwd);
    let go_there = elsewhere.map(|folder| format!("cd {} && ", shell_word(folder.as_str())));
    ui.line(DIM, "  reopen", format!("{}{}", go_there.unwrap_or_default(), event.reopen));
}

/// The start of `text`, on one line.
fn quote(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(MAX_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

fn write_findings(ui: &Ui, usage: &Usage) {
    if !usage.findings.is_empty() {
        ui.text("");
    }
    let mut shown = std::collections::HashMap::<_, usize>::new();
    let mut left_out = 0;
    for finding in &usage.findings {
        let of_its_kind = shown.entry(finding.code).or_default();
        *of_its_kind += 1;
        if *of_its_kind > MAX_FINDINGS {
            left_out += 1;
            continue;
        }
        let name = format!("{}:", Escaped::line(&finding.skill));
        ui.line(YELLOW, name, &finding.message);
        ui.line(BOLD, "  next:", &finding.hint);
    }
    if left_out > 0 {
        ui.text(format!("and {left_out} more, which --json lists"));
    }
}
