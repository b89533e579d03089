//! One call of our hook, as the agent describes it on standard input.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use skillmoor_core::{SKILL_MD, strip_bom};
use skillmoor_usage::Action;

use crate::{HookEvent, HookedAgent};

/// What an agent tells a hook.
#[derive(Debug)]
pub struct Call {
    /// The agent that runs the hook, which isn't always the one that it was written for.
    pub agent: HookedAgent,
    /// The moment.
    pub event: HookEvent,
    input: Value,
}

impl Call {
    /// Reads the input of a hook that was written for `agent`. `None` if it isn't a JSON object.
    pub fn parse(agent: HookedAgent, event: HookEvent, input: &[u8]) -> Option<Self> {
        let input = skillmoor_usage::parse_row(strip_bom(input))?;
        // Copilot and Cursor run Claude Code's hooks, and read only answers of their own shape.
        let agent = match agent {
            HookedAgent::ClaudeCode if input["cursor_version"].is_string() => HookedAgent::Cursor,
            HookedAgent::ClaudeCode if is_from_copilot(&input) => HookedAgent::Copilot,
            _ => agent,
        };
        Some(Self { agent, event, input })
    }

    /// The folder that the agent is in.
    pub fn cwd(&self) -> Option<&Utf8Path> {
        let first_root = || self.input["workspace_roots"][0].as_str();
        self.text(&["cwd"]).or_else(first_root).map(Utf8Path::new).filter(|path| path.is_absolute())
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.input[key].as_str()).filter(|text| !text.is_empty())
    }

    pub(crate) fn session(&self) -> Option<&str> {
        self.text(&["session_id", "sessionId", "conversation_id"])
    }

    /// Copilot and opencode give a subagent a session of its own instead.
    pub(crate) fn subagent(&self) -> Option<&str> {
        self.text(&["agent_id", "agentId"]).filter(|id| Some(*id) != self.session())
    }

    /// For Copilot, the session whose transcript has this call.
    pub(crate) fn outer_session(&self) -> Option<&str> {
        self.text(&["parentAgentId", "parent_agent_id"]).or(self.session())
    }

    pub(crate) fn transcript(&self) -> Option<Utf8PathBuf> {
        let path = Utf8Path::new(self.text(&["transcript_path"])?);
        Some(match (self.agent, self.subagent()) {
            (HookedAgent::ClaudeCode, Some(id)) => {
                path.with_extension("").join(format!("subagents/agent-{id}.jsonl"))
            }
            _ => path.to_owned(),
        })
    }

    /// Which of the model's replies made the call. Only our opencode plugin says.
    pub(crate) fn reply(&self) -> Option<u64> {
        self.input["reply"].as_u64()
    }

    pub(crate) fn tool_name(&self) -> &str {
        self.text(&["tool_name", "toolName"]).unwrap_or_default()
    }

    pub(crate) fn actions(&self) -> Vec<Action> {
        actions_of(self.agent, self.tool_name(), self.arguments())
    }

    fn arguments(&self) -> &Value {
        self.input.get("tool_input").unwrap_or(&self.input["toolArgs"])
    }

    /// The skills that a finished call has put before the model.
    pub(crate) fn loaded_skills(&self) -> Vec<String> {
        let outcome = ["/toolResult/resultType", "/tool_result/result_type"]
            .iter()
            .find_map(|at| self.input.pointer(at));
        let response = &self.input["tool_response"];
        if outcome.is_some_and(|kind| kind != "success")
            || !response["error"].is_null()
            || response["success"] == false
        {
            return Vec::new();
        }
        let actions = self.actions();
        if actions.iter().any(|action| action.is_a_glance(self.arguments())) {
            return Vec::new();
        }
        let name = |action| match action {
            Action::Load(name) => Some(name),
            Action::Read(path) => {
                let file = self.cwd().unwrap_or("".into()).join(path);
                let folder = file.parent().filter(|_| file.ends_with(SKILL_MD) && file.is_file());
                folder?.file_name().map(str::to_owned)
            }
            _ => None,
        };
        actions.into_iter().filter_map(name).collect()
    }

    /// The user's own words, and the skills that the prompt loads by itself.
    pub(crate) fn prompt(&self) -> (&str, Vec<&str>) {
        let prompt = self.text(&["prompt"]).unwrap_or_default();
        let is_in_name = |c: char| c.is_alphanumeric() || "-_:".contains(c);
        let name_at = |text| str::split(text, |c| !is_in_name(c)).next().unwrap_or_default();
        match self.agent {
            HookedAgent::ClaudeCode => {
                (prompt, Vec::from_iter(prompt.strip_prefix('/').map(name_at)))
            }
            HookedAgent::Codex => (prompt, prompt.split('$').skip(1).map(name_at).collect()),
            // These two have put the skill's text into the prompt already.
            HookedAgent::Copilot => match prompt.split_once("<skill-context name=\"") {
                Some((_, rest)) => (
                    rest.rsplit_once("\nARGUMENTS:").map_or("", |(_, words)| words),
                    vec![name_at(rest)],
                ),
                None => (prompt, Vec::new()),
            },
            HookedAgent::Opencode => match skillmoor_usage::opencode_skill_command(prompt) {
                Some((folder, words)) => (words, Vec::from_iter(folder.rsplit(['/', '\\']).next())),
                None => (prompt, Vec::new()),
            },
            HookedAgent::Gemini | HookedAgent::Cursor => (prompt, Vec::new()),
        }
    }
}

/// Copilot dates each call, and Claude Code doesn't. Its variable `COPILOT_CLI` would also be set
/// for a Claude Code that it started.
fn is_from_copilot(input: &Value) -> bool {
    !input["timestamp"].is_null() && input["permission_mode"].is_null()
}

/// Copilot gives Claude Code's hooks that agent's names for its tools.
pub(crate) fn actions_of(agent: HookedAgent, name: &str, arguments: &Value) -> Vec<Action> {
    let mut tools = agent.tools().iter().chain(HookedAgent::ClaudeCode.tools());
    tools
        .find(|(known, _)| *known == name)
        .map_or_else(Vec::new, |(_, tool)| Action::of(*tool, arguments))
}
