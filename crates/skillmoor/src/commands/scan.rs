use serde_json::{Value, json};
use skillmoor_lint::Finding;
use skillmoor_publish::{Checked, Scanner};

use super::lint::{self, Format};
use crate::{
    args::CheckFlags,
    context::Context,
    failure::{Exit, Failure},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor scan meterco.example --terms Meterco")]
pub(crate) struct Args {
    /// A site, or its index
    url: String,
    /// How to write the findings
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub(crate) format: Format,
    #[command(flatten)]
    checks: CheckFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let scanner = Scanner::new(context.online_fetcher()?)
        .linter(context.checks(&args.checks)?.linter_for(None))
        .limits(context.limits());
    let all = context.globals.jobs.into_iter().fold(scanner, Scanner::jobs).scan(&args.url)?;
    if context.ui.json {
        let findings = all.iter().flat_map(|Checked { url, skill, report, .. }| {
            report.findings.iter().map(move |Finding { rule, severity, message, help, .. }| {
                json!({"rule": rule, "severity": severity.to_string(), "skill": skill, "url": url, "message": format!("{message}. To mend it: {help}")})
            })
        });
        context.ui.document(&json!({"findings": findings.collect::<Value>()}));
    } else {
        let reports: Vec<_> =
            all.iter().map(|checked| (checked.url.as_str(), &checked.report)).collect();
        lint::write_reports(&context.ui, &reports, args.format);
    }
    let exit = |finding: &Finding| {
        if finding.rule == Checked::UNREACHABLE { Exit::Unavailable } else { Exit::Refused }
    };
    Ok(all.iter().flat_map(|checked| checked.report.errors()).map(exit).max().unwrap_or(Exit::Done))
}
