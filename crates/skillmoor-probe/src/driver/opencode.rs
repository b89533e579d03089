use std::process::Command;

use serde_json::{Value, json};

use super::{Api, Driver, FAKE_KEY, PROMPT, Scene, Sent};
use crate::{ProbeError, arguments};

const UNSAFE: [&str; 6] = ["--attach", "--command", "--dir", "-m", "--model", "--share"];
const SWITCHES: [&str; 4] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
];

pub(super) struct Opencode;

impl Driver for Opencode {
    fn program(&self) -> &'static str {
        "opencode"
    }

    fn api(&self) -> &'static Api {
        &Api {
            path: "/chat/completions",
            conversation: "messages",
            skill_tool: Some("skill"),
            product: "opencode",
            reply: "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"ok\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n",
        }
    }

    fn managed_settings(&self) -> &'static [&'static str] {
        &["/etc/opencode", "/Library/Application Support/opencode", r"C:\ProgramData\opencode"]
    }

    fn aim(
        &self,
        command: &mut Command,
        Scene { setup, mirror, mock, arguments }: Scene,
    ) -> Result<(), ProbeError> {
        arguments::refuse(&arguments, &UNSAFE)?;
        mirror.fence()?;
        let mut settings = setup.merged_settings();
        for path in settings
            .pointer_mut("/skills/paths")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if let Some(real) = path.as_str().filter(|path| !path.starts_with('~')) {
                *path = mirror.place(real.into()).as_str().into();
            }
        }
        let options = json!({"baseURL": format!("{mock}/v1"), "apiKey": FAKE_KEY});
        settings["provider"] = json!({"probe": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"probe": {}}}});
        settings["model"] = "probe/probe".into();
        command
            .env("OPENCODE_CONFIG_CONTENT", settings.to_string())
            .envs(SWITCHES.map(|name| (name, "1")));
        command
            .args(["run", PROMPT, "--format", "json", "--title", "probe"])
            .args(arguments::words(&arguments));
        Ok(())
    }

    fn listing(&self, text: &str) -> Option<Sent> {
        super::tagged_listing(text)
    }
}
