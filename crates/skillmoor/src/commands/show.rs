use serde_json::{Value, json};
use skillmoor_core::{ByteSize, Escaped, SKILL_MD};
use skillmoor_install::{Allowance, Checks};
use skillmoor_lint::report;
use skillmoor_source::{Freshness, Offer, Offering, Skill};

use crate::{
    args::{CheckFlags, SourceFlags},
    context::Context,
    failure::{Exit, Failure},
    ui::{BOLD, Ui},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor show meterco.example\n  skillmoor show meterco.example meterco-api"
)]
pub(crate) struct Args {
    /// A site, an index or artifact URL, a git repository, or a folder
    source: String,
    /// The skill to read [default: list them]
    name: Option<String>,
    /// Refuse an index or archive that isn't exact v0.2
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    narrowing: SourceFlags,
    #[command(flatten)]
    checks: CheckFlags,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Exit, Failure> {
    let (sources, checks) = (context.sources()?.strict(args.strict), context.checks(&args.checks)?);
    let offering = sources
        .open(&args.narrowing.spec(&args.source, &context.cwd, &args.checks)?, Freshness::Cached)?;
    match &args.name {
        Some(name) => {
            let skill = offering
                .load(&[offering.get(name)?], |_| checks.allow.contains(&Allowance::NO_DIGEST))
                .remove(0)?;
            show_skill(&context.ui, &skill, &checks);
        }
        None => list(&context.ui, &offering),
    }
    Ok(Exit::Done)
}

fn list(ui: &Ui, offering: &Offering) {
    if ui.json {
        let entry = |offer: &Offer| {
            let error = offer.problem().map(|problem| Failure::of(problem).to_json());
            json!({"name": offer.name, "description": offer.description, "digest": offer.digest(), "error": error})
        };
        return ui.document(&json!({"skills": offering.offers().map(entry).collect::<Value>()}));
    }
    for offer in offering.offers() {
        ui.out(|out| writeln!(out, "{BOLD}{}{BOLD:#}", Escaped::line(&offer.name)));
        let problem = offer.problem().map(|problem| format!("can't be installed: {problem}"));
        offer
            .description
            .iter()
            .chain(&problem)
            .for_each(|text| ui.text(format!("  {}", text.trim())));
    }
}

fn show_skill(ui: &Ui, skill: &Skill, checks: &Checks) {
    let (report, digest, text) = (
        checks.report(skill),
        skill.pin().digest(),
        String::from_utf8_lossy(skill.tree.skill_md().bytes()),
    );
    if ui.json {
        let files = skill.tree.files().map(|(path, file)| json!({"path": path, "digest": file.digest(), "size": file.bytes().len(), "executable": file.is_executable()}));
        return ui.document(&json!({
            "name": skill.name,
            "source": skill.source.to_string(),
            "digest": digest,
            "verified": !skill.unverified,
            "files": files.collect::<Value>(),
            "findings": report.findings.iter().map(report::finding_json).collect::<Value>(),
            "text": text,
        }));
    }
    // The publisher's text comes first, so that it can't pose as what follows it.
    ui.out(|out| writeln!(out, "{}\n", Escaped::block(text.trim_end_matches('\n'))));
    ui.line(BOLD, "source", &skill.source);
    ui.line(
        BOLD,
        "digest",
        format!(
            "{digest}{}",
            if skill.unverified { " (not verified: the publisher gives none)" } else { "" }
        ),
    );
    for (path, file) in skill.tree.files() {
        ui.line(
            BOLD,
            "file  ",
            format!(
                "{path} ({}{})",
                ByteSize(file.bytes().len() as u64),
                if file.is_executable() { ", executable" } else { "" }
            ),
        );
    }
    ui.out(|out| report::text(out, (&format!("{}/{SKILL_MD}", skill.name), &report)));
}
