use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use skillmoor_agents::{Approach, Budget, Cause, Cost, Entry, Listing};
use skillmoor_core::{Limits, SKILL_MD};

use super::list::LaunchFlags;
use crate::{
    context::Context,
    failure::{Exit, Failure},
    ui::{BOLD, DIM, GREEN, RED, Ui, count},
};

const BAR_WIDTH: usize = 40;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor cost\n  skillmoor cost meterco-api --rule .cursor/rules/meterco.mdc --llms-txt llms.txt"
)]
pub(crate) struct Args {
    /// Installed skills, or skills' files or folders [default: the whole listing]
    #[arg(value_name = "NAME|PATH")]
    names: Vec<String>,
    /// A Cursor rule to measure, in place of the skill's own text as a rule (repeatable)
    #[arg(long, value_name = "FILE.mdc")]
    rule: Vec<Utf8PathBuf>,
    /// An llms.txt to measure
    #[arg(long, value_name = "FILE")]
    llms_txt: Vec<Utf8PathBuf>,
    #[command(flatten)]
    launch: LaunchFlags,
}

fn read(path: &Utf8Path) -> Result<String, Failure> {
    let bytes = super::read_named(path, Limits::DOCUMENT_SIZE)?;
    String::from_utf8(bytes).map_err(|_| {
        Failure::new(Exit::Refused, "not-utf8", format!("{path} isn't UTF-8"), "save it as UTF-8")
    })
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let listing = args.launch.predict(context)?;
    let is_overview = args.names.is_empty() && args.rule.is_empty() && args.llms_txt.is_empty();
    let mut rows = Vec::new();
    for entry in listing.entries.iter().filter(|entry| is_overview && entry.is_listed()) {
        rows.push(Cost::of_entry(
            entry,
            &String::from_utf8_lossy(&super::read_named(&entry.path, Limits::LOCAL_SKILL_SIZE)?),
        ));
    }
    for typed in &args.names {
        let (skill, text) = skill_cost(typed, &listing)?;
        let as_rules = [Approach::RuleAlways, Approach::RuleRequested]
            .map(|approach| Cost::of(approach, &skill.name, &text));
        rows.extend(
            [skill].into_iter().chain(as_rules.into_iter().filter(|_| args.rule.is_empty())),
        );
    }
    let rules = args.rule.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
    let names = args.rule.iter().map(|path| path.file_stem().unwrap_or_default());
    rows.extend(Cost::of_rules(&names.zip(rules.iter().map(String::as_str)).collect::<Vec<_>>()));
    for path in &args.llms_txt {
        rows.push(Cost::of(Approach::LlmsTxt, path.file_name().unwrap_or_default(), &read(path)?));
    }

    if context.ui.json {
        let row = |cost: &Cost| json!({"approach": cost.approach.to_string(), "name": cost.name, "before": cost.before, "after": cost.after});
        let budget = listing.budget.map(|Budget { limit, wanted, built_in, unit, .. }| json!({"limit": limit, "wanted": wanted, "built_in": built_in, "unit": unit}));
        context
            .ui
            .document(&json!({"rows": rows.iter().map(row).collect::<Value>(), "budget": budget}));
    } else {
        write_table(&context.ui, &rows);
        if is_overview {
            write_budget(&context.ui, &listing);
        }
    }
    Ok(Exit::Done)
}

fn skill_cost(typed: &str, listing: &Listing) -> Result<(Cost, String), Failure> {
    if let Some(entry) = listing.get(typed) {
        return read(&entry.path).map(|text| (Cost::of_entry(entry, &text), text));
    }
    let file = Some(Utf8Path::new(typed).join(SKILL_MD))
        .filter(|file| file.exists())
        .unwrap_or_else(|| typed.into());
    if !file.is_file() {
        return Err(super::no_such_skill(typed, listing));
    }
    let (text, file) = (read(&file)?, skillmoor_os::canonical(&file).map_err(Failure::io)?);
    let name = if file.ends_with(SKILL_MD) {
        file.parent().and_then(Utf8Path::file_name)
    } else {
        file.file_stem()
    };
    Ok((Cost::of(Approach::Skill, name.unwrap_or_default(), &text), text))
}

fn write_table(ui: &Ui, rows: &[Cost]) {
    let cell = |characters| {
        format!("{characters:>8} {:>9}", format!("(~{})", Cost::estimate_tokens(characters)))
    };
    ui.out(|out| {
        writeln!(
            out,
            "{BOLD}{:14} {:>18} {:>18}  name{BOLD:#}",
            "approach", "before use", "after use"
        )
    });
    for Cost { approach, name, before, after, .. } in rows {
        ui.text(format!("{approach:14} {} {}  {name}", cell(*before), cell(*after)));
    }
    ui.out(|out| writeln!(out, "{DIM}Characters in context, and in brackets an estimate of tokens at 4 characters each.{DIM:#}"));
}

fn write_budget(ui: &Ui, listing: &Listing) {
    let agent = listing.agent.id();
    let Some(Budget { limit, wanted, built_in, unit, .. }) = listing.budget else {
        return ui.text(format!("\u{2192} no listing budget is known for {agent}"));
    };
    let cells = |amount: usize| (amount * BAR_WIDTH).div_ceil(limit.max(1)).min(BAR_WIDTH);
    let (own, yours, free) = (
        "▒".repeat(cells(built_in)),
        "█".repeat(cells(wanted) - cells(built_in.min(wanted))),
        "·".repeat(BAR_WIDTH - cells(wanted)),
    );
    let (style, percent) = (if wanted > limit { RED } else { GREEN }, wanted * 100 / limit.max(1));
    ui.out(|out| {
        writeln!(
            out,
            "\n[{own}{style}{yours}{style:#}{free}] {percent}% of {agent}'s listing budget"
        )?;
        writeln!(
            out,
            " ▒ {built_in} its own + █ {} yours, of {limit} {unit}",
            wanted.saturating_sub(built_in)
        )
    });
    let is_squeezed = |entry: &&Entry| entry.cause == Some(Cause::Budget);
    if let squeezed @ 1.. = listing.entries.iter().filter(is_squeezed).count() {
        ui.line(
            RED,
            "over budget:",
            format!(
                "descriptions are dropped or cut for {}; `skillmoor list` names them",
                count(squeezed, "skill")
            ),
        );
    }
}
