use std::collections::HashSet;

use skillmoor_core::SkillName;
use skillmoor_skill::FolderKind;

use super::{Examples, MAX_FINDINGS, Rule};
use crate::{
    Finding, Severity,
    context::{Context, clip},
};

pub(super) static RULE: Rule = Rule {
    name: "missing-file",
    severity: Severity::Warning,
    summary: "A path in backticks names a file that the skill doesn't have",
    reason: "The agent will try to read or run it, fail, and go on by guessing. Only paths into \
        `references/`, `scripts/` and `assets/` in SKILL.md are checked. A project may have \
        `assets/` and `scripts/` of its own, so those count only where the skill has that folder, \
        and a script only where it is to be run. Examples, another skill's files, files that the \
        agent is to create, and skills about writing skills are left alone.",
    examples: Examples::Files(
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\nRead `references/errors.md` first.\n",
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\nRead https://meterco.example/errors first.\n",
    ),
    check: Some(check),
};

/// After one of these, a file isn't meant to be there yet.
const MAKING: [&str; 4] = ["creat", "generat", "save", "writ"];
/// After one of these, a file is an example or someone else's.
const EXCUSES: [&str; 6] = ["e.g.", "example", "such as", "skill", " its ", "'s"];

fn check(context: &Context) -> Vec<Finding> {
    let (Some(siblings), body) = (context.subject.siblings, context.skill.body()) else {
        return Vec::new();
    };
    if context.skill.name().is_some_and(|name| name.contains("skill") && !name.ends_with("skill")) {
        return Vec::new();
    }
    let offset = context.skill.text().len() - body.len();
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for start in memchr::memchr_iter(b'`', body.as_bytes()).map(|at| at + 1) {
        let Some((written, folder)) = path_at(&body[start..]) else { continue };
        let path = written.trim_start_matches("./");
        if findings.len() == MAX_FINDINGS || !seen.insert(path) || siblings.contains(path) {
            continue;
        }
        let before = &body[body.floor_char_boundary(start.saturating_sub(80))..start];
        let before = before.rsplit("\n\n").next().unwrap_or_default().to_lowercase();
        let before = before.rsplit("\n- ").next().unwrap_or_default();
        let is_to_be_run =
            ["run `", "execute `", "use `"].iter().any(|verb| before.ends_with(verb));
        let is_own = match folder {
            "references" => true,
            "scripts" => is_to_be_run && siblings.contains(folder),
            _ => siblings.contains(folder),
        };
        // A link that shows its own target is `broken-link`'s.
        if is_own && !before.ends_with("[`") && !is_excused(before) {
            let message = format!("the skill has no file {}", clip(path));
            let help = "ship that file with the skill, or correct the path";
            let span = offset + start..offset + start + written.len();
            findings.push(context.finding(span, message, help));
        }
    }
    findings
}

/// `before` is the text before a path. A name in backticks there is often that of the skill that has the file.
fn is_excused(before: &str) -> bool {
    let is_a_name = |code: &str| code.contains('-') && code.parse::<SkillName>().is_ok();
    let before = before.replace("this skill", "");
    let has = |words: &[&str]| words.iter().any(|word| before.contains(word));
    has(&EXCUSES)
        || (has(&MAKING) && !before.ends_with("read `"))
        || before.split('`').any(is_a_name)
}

/// The path of a file that fills the code span at the start of `text`, and its first folder.
fn path_at(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "./_-".contains(c));
    let written = &text[..text.len() - rest.len()];
    let (folder, file) = written.trim_start_matches("./").split_once('/')?;
    let is_file =
        file.rsplit('/').next()?.contains('.') && !file.contains("..") && !file.contains("xxx");
    let is_standard = || FolderKind::of(folder) == Some(FolderKind::Standard);
    (rest.starts_with('`') && is_file && is_standard()).then_some((written, folder))
}
