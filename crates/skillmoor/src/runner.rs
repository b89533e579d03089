//! What `probe`, `compare` and `trigger` share: the flags for a real agent.

use camino::Utf8PathBuf;
use skillmoor_probe::{Runner, Trial};

use crate::{args::AgentFlag, context::Context, failure::Failure, ui::count};

#[derive(clap::Args)]
pub(crate) struct RunnerFlags {
    #[command(flatten)]
    pub(crate) agent: AgentFlag,
    /// The agent's program [default: the one on PATH]
    #[arg(long, value_name = "PATH")]
    agent_bin: Option<Utf8PathBuf>,
    /// Arguments for the agent
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

impl RunnerFlags {
    pub(crate) fn runner(&self, context: &Context) -> Result<Runner, Failure> {
        let stop = crate::signals::stop_flag()?;
        let runner = Runner::new(context.agent(&self.agent)?)?
            .arguments(self.arguments.clone())
            .interrupted_by(stop);
        let runner = self.agent_bin.iter().fold(runner, Runner::program);
        Ok(context.globals.timeout.into_iter().fold(runner, Runner::timeout))
    }
}

/// Prepares runs with the user's own model, and says how many before any is paid for.
pub(crate) fn announce<'a>(
    runner: &'a Runner,
    context: &Context,
    skill: &str,
    runs: usize,
) -> Result<Trial<'a>, Failure> {
    if context.globals.offline {
        return Err(Failure::usage(
            "the agent needs its model, and --offline allows no request",
            "leave out --offline",
        ));
    }
    let root = if context.globals.global { &context.cwd } else { context.project.root() };
    let trial = runner.trial(root, &context.cwd, &context.home, skill)?;
    if let Some(cause) = trial.skill().cause.as_ref().filter(|_| trial.skill().is_let_down()) {
        context.ui.warn(context.shorten(&format!("the model may not be told of {skill}: {cause}")));
    }
    context.ui.note(format!(
        "making {} with your own login and model, each in a scratch copy",
        count(runs, "agent run")
    ));
    Ok(trial)
}
