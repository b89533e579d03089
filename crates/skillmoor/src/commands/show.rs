use std::io::{self, IsTerminal, Write};

use skillmoor_core::{ByteSize, Escaped, PLUGIN_MANIFEST, SKILL_MD};
use skillmoor_lint::report;
use skillmoor_source::{PLUGIN_PREFIX, PowerKind};
use skillmoor_workspace::{Error, FileContent, Offers, ShowOptions, ShownSkill, Workspace};

use crate::{
    args::{CheckFlags, SourceFlags},
    exit::Exit,
    outcomes, powers,
    ui::{BOLD, Ui, Verbosity, YELLOW, count},
};

/// More files than this are only counted.
const MAX_FILES: usize = 20;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillmoor show meterco-api\n  skillmoor show meterco.example\n  skillmoor show meterco.example meterco-api\n  skillmoor show meterco.example meterco-api --file scripts/check.sh"
)]
pub(crate) struct Args {
    /// An installed skill; or a site, an index or artifact URL, a git repository, a folder, a skills.lock.json, npm:PACKAGE or pypi:PACKAGE
    #[arg(value_name = "NAME|SOURCE")]
    source: String,
    /// The source's skill to read [default: list them]
    #[arg(group = "one")]
    name: Option<String>,
    /// The plugin to read
    #[arg(long, value_name = "NAME", group = "one")]
    plugin: Option<String>,
    /// Print this file of the skill, and nothing else
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    #[command(flatten)]
    reading: SourceFlags,
    #[command(flatten)]
    checks: CheckFlags,
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    let options = ShowOptions { reading: args.reading.into(), checks: args.checks.into() };
    let named = args.name.or(args.plugin.map(|name| format!("{PLUGIN_PREFIX}{name}")));
    let source = &args.source;
    let name = match &named {
        Some(name) => Some(name),
        None => workspace.is_installed(source)?.then_some(source),
    };
    Ok(match (name, &args.file) {
        (Some(name), Some(path)) => ui
            .render(&workspace.show_file(source, name, path, &options)?, |content| {
                write_file(ui, content)
            }),
        (Some(name), None) => ui
            .render(&workspace.show_skill(source, name, &options)?, |skill| write_skill(ui, skill)),
        (None, None) => {
            ui.render(&workspace.show_source(source, &options)?, |offers| write_offers(ui, offers))
        }
        (None, Some(_)) => {
            return Err(Error::usage(
                "--file needs a skill",
                "name an installed one, or a source and then its skill",
            ));
        }
    })
}

pub(super) fn write_offers(ui: &Ui, offers: &Offers) {
    let plugins = offers.plugins.iter().map(|plugin| ("--plugin ", plugin));
    for (flag, skill) in offers.skills.iter().map(|skill| ("", skill)).chain(plugins) {
        ui.out(|out| writeln!(out, "{flag}{BOLD}{}{BOLD:#}", Escaped::line(&skill.name)));
        if let Some(description) = &skill.description {
            ui.text(format!("  {}", description.trim()));
        }
        if let Some(error) = &skill.error {
            ui.text(format!("  can't be installed: {}", error.message.trim()));
        }
    }
}

pub(super) fn write_skill(ui: &Ui, skill: &ShownSkill) {
    // The publisher's text comes first, so that it can't pose as what follows it.
    ui.out(|out| writeln!(out, "{}\n", Escaped::block(skill.text.trim_end_matches('\n'))));
    ui.line(BOLD, "source", &skill.source);
    let caution = if skill.verified { "" } else { " (not verified: the publisher gives none)" };
    ui.line(BOLD, "digest", format!("{}{caution}", skill.digest));
    let is_short = skill.files.len() > MAX_FILES && ui.verbosity < Verbosity::Verbose;
    let mut spelled_out = skill.powers.clone();
    if is_short {
        let scripts =
            spelled_out.extract_if(.., |power| power.kind == PowerKind::Executable).count();
        let files = format!(
            "{}, with {}; --verbose lists them",
            skill.files.len(),
            count(scripts, "script")
        );
        ui.line(BOLD, "files ", files);
    }
    for file in skill.files.iter().filter(|_| !is_short) {
        let executable = if file.executable { ", executable" } else { "" };
        ui.line(BOLD, "file  ", format!("{} ({}{executable})", file.path, ByteSize(file.size)));
    }
    powers::write(ui, YELLOW, "has   ", &spelled_out);
    let mut lint = skillmoor_lint::Report::default();
    lint.findings
        .extend(skill.findings.iter().filter(|it| outcomes::is_for_users(ui, it)).cloned());
    // A plugin has no SKILL.md of its own.
    let is_skill = skill.files.iter().any(|file| file.path.as_str() == SKILL_MD);
    let path = format!("{}/{}", skill.name, if is_skill { SKILL_MD } else { PLUGIN_MANIFEST });
    ui.out(|out| report::text(out, (&path, &lint)));
}

/// Text is escaped as everywhere, since a pipe or a log may end at a terminal too. Only a file
/// that isn't text is written as it is, and never to a terminal.
fn write_file(ui: &Ui, content: &FileContent) {
    let is_binary = content.bytes.contains(&0) || content.text.is_none();
    if !is_binary {
        let text = content.text.as_deref().unwrap_or_default();
        ui.out(|out| write!(out, "{}", Escaped::block(text)));
    } else if io::stdout().is_terminal() {
        let size = ByteSize(content.file.size);
        ui.note(format!(
            "{} isn't text ({size}): redirect the output to save it",
            content.file.path
        ));
    } else {
        // The usual stream would strip whatever looks like a colour.
        ui.out(|_| io::stdout().write_all(&content.bytes).and_then(|()| io::stdout().flush()));
    }
}
