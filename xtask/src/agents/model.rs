//! A scripted model that speaks Claude Code's and Codex's APIs, and reacts to what a request holds.

use serde_json::{Value, json};
use skillmoor_testkit::{Reply, Server};

use super::Lab;

pub(super) enum Step {
    /// Loads `meterco-api` in the agent's own way.
    Load,
    /// Writes this text to `meter.ts`.
    Write(&'static str),
    /// Calls a tool of Claude Code's.
    Call(&'static str, Value),
    Finish,
    Fail,
}

/// Points the lab's agent at `script`, which is given each request's body.
pub(super) fn serve(
    lab: &mut Lab,
    script: impl Fn(&str) -> Step + Send + Sync + 'static,
) -> Server {
    let server = Server::start(move |request| {
        let body = String::from_utf8_lossy(&request.body);
        let events = match script(&body) {
            Step::Fail => return Reply::status(400),
            step if request.target.contains("/messages") => anthropic(step, &body),
            step if request.target.contains("/responses") => openai(step, &body),
            _ => return Reply::status(404),
        };
        let frames = events.iter().map(|event| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
        });
        Reply::ok(frames.collect::<String>()).header("content-type", "text/event-stream")
    });
    let url = server.url();
    let variables = [
        ("ANTHROPIC_BASE_URL", &*url),
        ("ANTHROPIC_API_KEY", "fake-key"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ];
    variables.into_iter().for_each(|(name, value)| lab.sandbox.set(name, value));
    let provider = format!(
        "[model_providers.scripted]\nname = \"scripted\"\nbase_url = \"{url}/v1\"\nenv_key = \"ANTHROPIC_API_KEY\"\n"
    );
    let quiet = "plugins = false\n[analytics]\nenabled = false\n";
    lab.put(
        "~/.codex/config.toml",
        format!("model_provider = \"scripted\"\n{}{quiet}{provider}", super::DESCRIPTIONS_ON),
    );
    server
}

fn anthropic(step: Step, request: &str) -> Vec<Value> {
    let call = match step {
        Step::Load => Some(("Skill", json!({"skill": "meterco-api"}))),
        Step::Write(text) => Some(("Write", json!({"file_path": "meter.ts", "content": text}))),
        Step::Call(tool, input) => Some((tool, input)),
        Step::Finish | Step::Fail => None,
    };
    let id = request.len();
    let (block, delta, reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "Done."}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1000, "output_tokens": 10});
    vec![
        json!({"type": "message_start", "message": {"id": format!("msg_{id}"), "role": "assistant", "model": "scripted", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn openai(step: Step, request: &str) -> Vec<Value> {
    let command = match step {
        Step::Load => Some(
            "cat .agents/skills/meterco-api/SKILL.md || cat ~/.agents/skills/meterco-api/SKILL.md"
                .to_owned(),
        ),
        Step::Write(text) => Some(format!(
            "git status; git log --stat; cat skills.lock.json; echo '{text}' > meter.ts"
        )),
        _ => None,
    };
    let item = match command {
        Some(command) => {
            json!({"type": "function_call", "name": "exec_command", "call_id": format!("call_{}", request.len()), "arguments": json!({"cmd": command}).to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]})
        }
    };
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ]
}
