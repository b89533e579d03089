use skillmoor_install::DriftKind;
use skillmoor_workspace::{Error, Violation, Workspace};

use crate::{
    exit::Exit,
    ui::{GREEN, RED, Ui, Verbosity},
};

/// A skill that lacks more files than this gets one line.
const MAX_MISSING: usize = 10;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skillmoor verify --json")]
pub(crate) struct Args {
    /// Also verify every lock in a folder below the project's
    #[arg(short, long)]
    recursive: bool,
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    let report = if args.recursive { workspace.verify_recursively() } else { workspace.verify() }?;
    Ok(ui.render(&report, |verification| {
        for files in verification.changes.chunk_by(|a, b| (&a.skill, a.kind) == (&b.skill, b.kind))
        {
            let is_gone = files[0].kind == DriftKind::Missing && files.len() > MAX_MISSING;
            if is_gone && ui.verbosity < Verbosity::Verbose {
                let more = format!("and {} more files of {}", files.len() - 1, files[0].skill);
                ui.line(RED, files[0].kind, format!("{}, {more}", files[0].path));
            } else {
                files.iter().for_each(|file| ui.line(RED, file.kind, &file.path));
            }
        }
        ui.hint(&verification.hint);
        for (index, Violation { skill, path, error, .. }) in
            verification.violations.iter().enumerate()
        {
            let subject = match skill {
                Some(skill) if error.code != "not-pinned" => format!("{skill} in {path}"),
                _ => path.clone(),
            };
            let verb = if error.code.ends_with("-changed") { "outdated" } else { "refused" };
            ui.line(RED, verb, format!("{subject}: {}", error.message));
            if verification
                .violations
                .get(index + 1)
                .is_none_or(|next| next.error.hint != error.hint)
            {
                ui.hint(&error.hint);
            }
        }
        if report.passed() {
            let locks = match &verification.locks[..] {
                [] => "skills.lock.json".to_owned(),
                locks => locks.join(", "),
            };
            ui.line(GREEN, "verified", format!("every file against {locks}"));
        }
    }))
}
