//! Renders what happened: a line for each skill that changed, then the totals, and problems last.

use std::collections::BTreeMap;

use skillmoor_core::{SKILL_MD, SkillName};
use skillmoor_install::{CopyOutcome, PatchOutcome, Status};
use skillmoor_lint::{Finding, Rule, Severity, report};
use skillmoor_source::PowerKind;
use skillmoor_workspace::{Changes, Error, Report, SkillChange};

use crate::{
    exit::Exit,
    powers,
    ui::{BOLD, DIM, GREEN, RED, Ui, Verbosity, YELLOW, count},
};

/// The warnings that bear on using a skill. The others are advice for its author.
const FOR_USERS: [&str; 3] = ["byte-order-mark", "description-cut", "secret"];

pub(crate) fn render(ui: &Ui, report: &Report<Changes>) -> Exit {
    ui.render(report, |changes| {
        let is_alone = changes.skills.len() == 1;
        for skill in changes.skills.iter().filter(|skill| skill.error.is_none()) {
            let is_shown = match ui.verbosity {
                Verbosity::Quiet => skill.status == Status::Outdated,
                Verbosity::Normal => is_alone || !is_as_before(skill),
                Verbosity::Verbose => true,
            };
            if is_shown {
                write_skill(ui, skill, changes.dry_run, is_alone);
            }
            write_kept_files(ui, skill);
        }
        if changes.skills.len() > 1 && ui.verbosity > Verbosity::Quiet {
            write_totals(ui, changes);
        }
        for note in changes.news.iter().filter(|_| ui.verbosity > Verbosity::Quiet) {
            ui.note(&note.message);
            ui.hint(&note.hint);
        }
        write_problems(ui, changes);
    })
}

fn is_as_before(skill: &SkillChange) -> bool {
    let mut statuses = skill.copies.iter().map(|copy| copy.status).chain([skill.status]);
    skill.patch.is_none() && statuses.all(|status| status == Status::Unchanged)
}

fn write_totals(ui: &Ui, changes: &Changes) {
    let mut counts = BTreeMap::new();
    for skill in &changes.skills {
        *counts.entry(skill.status).or_insert(0) += 1;
    }
    let parts: Vec<_> = counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    let label = format!(
        "{} skills{}",
        changes.skills.len(),
        if changes.dry_run { " (dry run)" } else { "" }
    );
    ui.labelled(BOLD, &label, parts.join(", "));
}

fn write_problems(ui: &Ui, changes: &Changes) {
    ui.say_held_warnings();
    for skill in &changes.skills {
        if skill.error.is_none() && skill.status != Status::Unchanged {
            write_findings(ui, skill);
        }
    }
    let mut failed =
        changes.skills.iter().filter_map(|it| Some((it, it.error.as_ref()?))).peekable();
    while let Some((skill, error)) = failed.next() {
        write_error(ui, skill, error);
        // Skills that failed in one way share their next step.
        if failed.peek().is_none_or(|(_, next)| next.hint != error.hint) {
            ui.hint(&error.hint);
        }
    }
}

pub(crate) fn is_for_users(ui: &Ui, finding: &Finding) -> bool {
    let is_advice = Rule::named(finding.rule).is_ok_and(|rule| rule.severity != Severity::Error);
    !is_advice || FOR_USERS.contains(&finding.rule) || ui.verbosity == Verbosity::Verbose
}

fn write_findings(ui: &Ui, skill: &SkillChange) {
    for finding in skill.findings.iter().filter(|finding| is_for_users(ui, finding)) {
        let place = match &finding.file {
            Some(file) => format!("{}/{file}", skill.name),
            None => skill.name.clone(),
        };
        ui.warn(format!("{} [{}] ({place})", finding.message, finding.rule));
    }
}

fn write_error(ui: &Ui, skill: &SkillChange, error: &Error) {
    let name = &skill.name;
    let label = skill.status.to_string();
    if error.code == "unsafe-name" {
        // The message already quotes the name.
        ui.labelled(RED, &label, &error.message);
    } else {
        ui.labelled(RED, &label, format!("{} ({name})", error.message));
    }
    let is_the_cause = |finding: &&Finding| finding.severity == Severity::Error;
    let shows_all =
        ui.verbosity == Verbosity::Verbose || !skill.findings.iter().any(|it| is_the_cause(&it));
    for finding in skill.findings.iter().filter(|finding| shows_all || is_the_cause(finding)) {
        ui.err(|err| report::finding(err, &format!("{name}/{SKILL_MD}"), finding));
    }
}

fn write_skill(ui: &Ui, skill: &SkillChange, dry_run: bool, is_alone: bool) {
    let is_verbose = ui.verbosity == Verbosity::Verbose;
    let mut spelled_out =
        skill.powers.clone().filter(|_| skill.status != Status::Unchanged).unwrap_or_default();
    let scripts = spelled_out
        .extract_if(.., |power| !is_verbose && power.kind == PowerKind::Executable)
        .count();
    let mut remarks = Vec::from_iter((scripts > 0).then(|| count(scripts, "script")));
    if !skill.needed_by.is_empty() {
        let names = Vec::from_iter(skill.needed_by.iter().map(SkillName::as_str));
        remarks.push(format!("needed by {}", names.join(", ")));
    }
    // Among many skills, a new patch gets no line of its own.
    let is_remark =
        |patch: &&PatchOutcome| !is_alone && !is_verbose && patch.status == Status::Installed;
    remarks.extend(
        skill.patch.as_ref().filter(is_remark).map(|patch| format!("edits in {}", patch.path)),
    );
    remarks.extend(skill.behind.map(|commits| format!("{} behind", count(commits, "commit"))));
    if let (Some(pinned), Some(available), true) = (skill.digest, skill.available, is_verbose) {
        remarks.push(format!("pinned {}, available {}", pinned.short(), available.short()));
    }
    let mut remarks = (!remarks.is_empty()).then(|| format!(" ({})", remarks.join("; ")));

    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for copy in &skill.copies {
        // A plugin has a copy for each of its skills in one folder.
        let folder = skills_folder(copy);
        let mut beside = skill.copies.iter().filter(|other| skills_folder(other) == folder);
        let is_mixed = beside.any(|other| other.status != copy.status);
        let folders = folders.entry(if is_mixed { skill.status } else { copy.status }).or_default();
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    if folders.len() > 1 && !is_verbose {
        folders.remove(&Status::Unchanged);
    }
    if folders.is_empty() {
        folders.insert(skill.status, Vec::new());
    }
    for (status, folders) in folders {
        let (style, preposition) = match status {
            Status::Unchanged => (DIM, " in "),
            Status::Outdated | Status::Held => (YELLOW, " in "),
            Status::Removed => (GREEN, " from "),
            _ => (GREEN, " in "),
        };
        let place = if folders.is_empty() {
            String::new()
        } else {
            preposition.to_owned() + &folders.join(", ")
        };
        let remarks = remarks.take().unwrap_or_default();
        ui.line(style, verb(status, dry_run), format!("{}{place}{remarks}", skill.name));
    }
    powers::write(ui, YELLOW, "  has", &spelled_out);
    if let Some(PatchOutcome { path, status, .. }) =
        skill.patch.as_ref().filter(|it| !is_remark(it))
    {
        let verb = match (status, dry_run) {
            (Status::Removed, _) => verb(*status, dry_run),
            (_, true) => "would record".to_owned(),
            (_, false) => "recorded".to_owned(),
        };
        ui.line(GREEN, verb, path);
    }
}

/// A copy's path is that of its SKILL.md.
fn skills_folder(copy: &CopyOutcome) -> &str {
    copy.path.rsplitn(3, '/').last().unwrap_or_default()
}

/// The user's own work was moved, so this is said even under `--quiet`.
fn write_kept_files(ui: &Ui, skill: &SkillChange) {
    for displaced in skill.copies.iter().filter_map(|copy| copy.displaced.as_ref()) {
        ui.labelled(BOLD, "note", format!("what was there is kept in {displaced}"));
    }
    if let Some(displaced) = skill.patch.as_ref().and_then(|patch| patch.displaced.as_ref()) {
        ui.labelled(BOLD, "note", format!("the old patch is kept in {displaced}"));
    }
}

fn verb(status: Status, dry_run: bool) -> String {
    match (status, dry_run) {
        (Status::Installed, true) => "would install".to_owned(),
        (Status::Updated, true) => "would update".to_owned(),
        (Status::Restored, true) => "would restore".to_owned(),
        (Status::Removed, true) => "would remove".to_owned(),
        _ => status.to_string(),
    }
}
