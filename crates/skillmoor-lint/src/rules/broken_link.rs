use std::collections::HashSet;

use skillmoor_skill::Link;

use super::{Examples, Rule};
use crate::{
    Finding, Severity,
    context::{Context, clip},
};

pub(super) static RULE: Rule = Rule {
    name: "broken-link",
    severity: Severity::Warning,
    summary: "A link leads to a file that the skill doesn't have",
    reason: "The agent will try to read it, fail, and go on by guessing. This is common where a skill \
        with several files is published as a lone SKILL.md. Links in code, to the web, and to \
        placeholders are not checked.",
    examples: Examples::Files(
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\nSee [the errors](references/errors.md).\n",
        "---\nname: meterco-api\ndescription: Meterco metering API. Use when recording usage.\n---\nSee [the errors](https://meterco.example/errors).\n",
    ),
    check: Some(check),
};

const MAX_FINDINGS: usize = 20;

fn check(context: &Context) -> Vec<Finding> {
    let Some(siblings) = context.subject.siblings else { return Vec::new() };
    let is_broken = |target: &str| local_path(target).is_some_and(|path| !siblings.contains(&path));
    if !candidates(context.skill.body()).any(is_broken) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let broken = context
        .skill
        .links()
        .into_iter()
        .filter(|link| seen.insert(local_path(&link.target)) && is_broken(&link.target));
    let finding = |link: Link| {
        let message = format!("the link to {} leads to no file in the skill", clip(&link.target));
        context.finding(link.span, message, "ship that file with the skill, or link to it by URL")
    };
    broken.take(MAX_FINDINGS).map(finding).collect()
}

/// Whatever could be a link's target. Most bodies have none that is broken, and needn't be parsed.
fn candidates(body: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b']', body.as_bytes()).filter_map(|at| {
        let rest = body[at + 1..].strip_prefix(['(', ':'])?;
        let rest = rest[..rest.floor_char_boundary(300)].trim_start();
        match rest.strip_prefix('<') {
            Some(bracketed) => bracketed.split('>').next(),
            None => rest.split(|c: char| c == ')' || c.is_whitespace()).next(),
        }
    })
}

/// The path that `target` names from the skill's folder, unless it is a URL or a placeholder.
fn local_path(target: &str) -> Option<String> {
    let path = target.split(['#', '?']).next()?;
    let is_local = path.contains(['.', '/'])
        && !path.starts_with(['/', '~'])
        && !path.starts_with("www.")
        && !path.contains("...");
    if !is_local || path.contains([':', '{', '$', '<', '*']) {
        return None;
    }
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let mut segments = Vec::new();
    for segment in decoded.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        match segments.last() {
            Some(last) if segment == ".." && *last != ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/")).filter(|path| !path.is_empty())
}
