//! `disable` and `enable`.

use skillmoor_workspace::{Error, SwitchOptions, SwitchStatus, Switched, Workspace};

use crate::{
    args::AgentFlags,
    exit::Exit,
    ui::{DIM, GREEN, RED, Ui, YELLOW},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillmoor disable pdf docx\n  skillmoor enable pdf -a codex")]
pub(crate) struct Args {
    /// Skills, or plugins for all of their skills
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    agents: AgentFlags,
}

impl From<Args> for SwitchOptions {
    fn from(args: Args) -> Self {
        let Args { mut names, mut agents } = args;
        // In `NAME -a ID ID`, the later ids come after the names.
        while names.len() > 1 && !agents.among(&names[names.len() - 1..]).is_empty() {
            agents.agents.extend(names.pop());
        }
        Self { names, agents: agents.agents }
    }
}

pub(super) fn run(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    let report = workspace.disable(&args.into())?;
    Ok(ui.render(&report, |switched| write(ui, workspace, switched, "off")))
}

pub(super) fn enable(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    let report = workspace.enable(&args.into())?;
    Ok(ui.render(&report, |switched| write(ui, workspace, switched, "on")))
}

/// `wanted` is `on` or `off`. Failures come last.
fn write(ui: &Ui, workspace: &Workspace, switched: &Switched, wanted: &str) {
    for skill in &switched.skills {
        let subject = format!("{} for {}", skill.name, skill.agent);
        let file = skill.path.as_ref().map(|path| workspace.invocation().path(path));
        let done = format!("{subject}, in {}", file.unwrap_or_default());
        match skill.status {
            SwitchStatus::Disabled => ui.line(GREEN, "disabled", done),
            SwitchStatus::Enabled => ui.line(GREEN, "enabled", done),
            SwitchStatus::Unchanged => {
                ui.line(DIM, "unchanged", format!("{subject}: it is {wanted} already"))
            }
            SwitchStatus::NoSwitch => {
                ui.line(
                    YELLOW,
                    "still on",
                    format!("{subject}, which has no switch for one skill"),
                );
            }
            SwitchStatus::Failed => {}
        }
    }
    for skill in &switched.skills {
        if let Some(error) = &skill.error {
            ui.labelled(RED, "error", format!("{} for {}: {error}", skill.name, skill.agent));
            ui.hint(&error.hint);
        }
    }
}
