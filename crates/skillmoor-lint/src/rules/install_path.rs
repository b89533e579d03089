use memchr::memmem;

use super::{Examples, Rule, broken_link::is_reference};
use crate::{
    Finding, Severity,
    context::{Context, SkillFile, clip},
};

pub(super) static RULE: Rule = Rule {
    name: "install-path",
    severity: Severity::Warning,
    summary: "A path assumes where the skill is installed",
    reason: "A skill may be installed in a project or a home folder, and each agent has folders of \
        its own, so `~/.claude/skills/NAME/…` is wrong for most users. No agent sets `$SKILL_DIR`. \
        Agents tell the model where the skill is, so a path from the skill's folder always works. \
        A skill that says how to set the variable is left alone.",
    examples: Examples::Files(
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\nRun `sh ~/.claude/skills/meterco-api/check.sh`.\n",
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\nRun `sh check.sh` in this skill's folder.\n",
    ),
    check: None,
};

const VARIABLES: [&str; 3] = ["SKILL_DIR", "SKILL_ROOT", "SKILL_PATH"];
const HOMES: [&str; 3] = ["~/.", "$HOME/.", "${HOME}/."];
const HELP: &str = "give the path from the skill's folder";

/// The first of each kind in a file. One change fixes them all.
pub(super) fn check_file(context: &Context, file: &SkillFile) -> Vec<Finding> {
    let Some(text) = file.text.filter(|_| file.path.is_none_or(is_reference)) else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    if let Some(path) = context.skill.name().and_then(|name| fixed_path(text, name)) {
        let message =
            format!("{} is where only some users have the skill", clip(&text[path.clone()]));
        findings.push(RULE.finding(message, HELP).at(text, path));
    }
    if memmem::find(text.as_bytes(), b"SKILL_").is_none() {
        return findings;
    }
    for variable in VARIABLES {
        let is_explained = [text, context.skill.text()].iter().any(|it| explains(it, variable));
        let mut places = text.match_indices(variable).map(|(at, _)| at);
        if !is_explained && let Some(at) = places.find(|at| starts_a_path(text, *at, variable)) {
            let message = format!("no agent sets ${variable}, so this path leads nowhere");
            findings.push(RULE.finding(message, HELP).at(text, at..at + variable.len()));
        }
    }
    findings
}

/// `~/.AGENT/skills/NAME/`, with a file after it. A text that tries several agents' folders has none.
fn fixed_path(text: &str, name: &str) -> Option<skillmoor_skill::Span> {
    let mut paths = memmem::find_iter(text.as_bytes(), "/skills/").filter_map(|at| {
        let file = text[at + "/skills/".len()..].strip_prefix(name)?.strip_prefix('/')?;
        let before = text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let before = before.strip_suffix("config/").unwrap_or(before);
        let start = HOMES.iter().find_map(|home| before.strip_suffix(home))?.len();
        // Only instructions for installing a skill name its own SKILL.md.
        let is_used = file.starts_with(char::is_alphanumeric) && !file.starts_with("SKILL.md");
        is_used.then_some(start..text.len() - file.len())
    });
    let first = paths.next()?;
    paths.all(|other| text[other] == text[first.clone()]).then_some(first)
}

fn starts_a_path(text: &str, at: usize, variable: &str) -> bool {
    let after = text[at + variable.len()..].trim_start_matches(['}', '"']);
    let Some(before) = text[..at].trim_end_matches('{').strip_suffix('$') else { return false };
    after.starts_with('/') || before.trim_end_matches('"').ends_with("cd ")
}

/// Whether `text` sets the variable or speaks of it, and doesn't only use it.
fn explains(text: &str, variable: &str) -> bool {
    let mut places = text.match_indices(variable).map(|(at, _)| at);
    places.any(|at| !text[..at].ends_with('_') && !starts_a_path(text, at, variable))
}
