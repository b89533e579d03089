use std::num::NonZeroU16;

use camino::Utf8PathBuf;
use serde_json::json;
use skillmoor_core::Limits;
use skillmoor_probe::{Query, Rate};

use crate::{
    context::Context,
    failure::{Exit, Failure},
    runner::{self, RunnerFlags},
    ui::{GREEN, RED},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor trigger meterco-api --queries queries.json")]
pub(crate) struct Args {
    /// The skill
    name: String,
    /// JSON: [{"query": "…", "should_trigger": true}]
    #[arg(long, value_name = "FILE")]
    queries: Utf8PathBuf,
    /// The runs for each query
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroU16,
    #[command(flatten)]
    runner: RunnerFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (ui, runs) = (&context.ui, usize::from(args.runs.get()));
    let queries = Query::parse_list(&super::read_named(&args.queries, Limits::DOCUMENT_SIZE)?)?;
    let runner = args.runner.runner(context)?;
    let trial = runner::announce(&runner, context, &args.name, queries.len() * runs)?;
    let (mut rows, mut all_passed) = (Vec::new(), true);
    for labelled @ Query { query, should_trigger, .. } in &queries {
        let Rate { runs, loaded, passed, .. } = trial.trigger(labelled, runs)?;
        all_passed &= passed;
        rows.push(json!({"query": query, "should_trigger": should_trigger, "runs": runs, "loaded": loaded, "passed": passed}));
        if !ui.json {
            let (style, word) = if passed { (GREEN, "ok  ") } else { (RED, "FAIL") };
            let label = if *should_trigger { "should    " } else { "should not" };
            ui.line(style, word, format!("loaded {loaded}/{runs}  {label}  {query}"));
            ui.out(|out| out.flush());
        }
    }
    if ui.json {
        ui.document(&json!({"queries": rows}));
    }
    Ok(Exit::passed_if(all_passed))
}
