use super::{Examples, Rule};
use crate::{Finding, Severity, context::Context};

pub(super) static RULE: Rule = Rule {
    name: "contributor-guide",
    severity: Severity::Warning,
    summary: "The body is a guide for contributors, and the description doesn't say so",
    reason: "A repository's AGENTS.md or CONTRIBUTING.md tells an agent how to work on the product. \
        Published as a skill, it is loaded by people who want to call the product, and teaches \
        them nothing about it.",
    examples: Examples::Files(
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\n# AGENTS.md\n\nRun `make test` before each pull request.\n",
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\n# Meterco\n\nRecord usage with `POST /v1/events`.\n",
    ),
    check: Some(check),
};

const TITLES: &[&str] = &[
    "agents.md",
    "claude.md",
    "contributing",
    "contributor guide",
    "contribution guide",
    "repository guidelines",
];
/// Headings of such guides. One or two are common in honest skills.
const HEADINGS: &[&str] = &[
    "pull request",
    "pr instructions",
    "commit message",
    "commit guidelines",
    "code style",
    "coding style",
    "contributing",
    "development setup",
    "dev environment",
    "running tests",
    "running the tests",
    "testing instructions",
    "build and test",
    "repository layout",
    "repository structure",
    "code of conduct",
    "release process",
];
/// A skill that says it is about such work is no impostor.
const HONEST: &[&str] = &[
    "contribut",
    "agents.md",
    "claude.md",
    "pull request",
    "commit",
    "repo",
    "codebase",
    "convention",
    "readme",
    "code review",
];

fn check(context: &Context) -> Vec<Finding> {
    // Parsing the Markdown costs more than every other rule together, so look at the lines first.
    let body = context.skill.body();
    let line_starts = memchr::memmem::find_iter(body.as_bytes(), "\n#").map(|at| at + 1);
    let lines = body.starts_with('#').then_some(0).into_iter().chain(line_starts);
    let candidates = lines
        .filter_map(|at| body[at..].lines().next())
        .map(|line| line.trim_start_matches(['#', ' ']));
    if !is_guide(candidates) {
        return Vec::new();
    }
    let description =
        context.skill.description().unwrap_or_default().to_lowercase().replace("report", "");
    let sections: Vec<_> =
        context.skill.sections().into_iter().filter(|section| section.level > 0).collect();
    if HONEST.iter().any(|word| description.contains(word))
        || !is_guide(sections.iter().map(|section| section.title.as_str()))
    {
        return Vec::new();
    }
    let message = "the body reads as a guide to working on a repository, not to using what the description names";
    let help = "keep that in AGENTS.md, and give the skill the calls, parameters and errors that a user needs";
    sections
        .first()
        .map(|first| context.finding(first.span.clone(), message, help))
        .into_iter()
        .collect()
}

fn is_guide<'a>(titles: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = 0u32;
    for (index, title) in titles.enumerate() {
        let starts = |words: &&str| {
            title.get(..words.len()).is_some_and(|head| head.eq_ignore_ascii_case(words))
        };
        if index == 0 && TITLES.iter().any(starts) {
            return true;
        }
        seen |= HEADINGS.iter().position(starts).map_or(0, |heading| 1 << heading);
    }
    seen.count_ones() >= 3
}
