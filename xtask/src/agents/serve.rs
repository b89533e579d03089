//! The real Claude Code as a client of `serve`.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde_json::json;

use super::{
    Lab,
    model::{self, Step},
};

const SKILL: &str = "release-notes";

/// Each step needs what the one before it returned.
fn script(request: &str) -> Step {
    let said = |words| request.contains(words);
    match () {
        () if !said("against the house checklist") || said("one two three") => Step::Finish,
        () if said("Lists each `breaking` change") => Step::Call(
            "mcp__skills__run-script",
            json!({"skill": SKILL, "path": "scripts/words.sh", "args": ["one two three"]}),
        ),
        () if said("- resources/checklist.md") => Step::Call(
            "mcp__skills__get-resource",
            json!({"skill": SKILL, "path": "resources/checklist.md"}),
        ),
        () if said("tool_result") => Step::Finish,
        () => Step::Call("mcp__skills__skill", json!({"name": SKILL})),
    }
}

pub(super) fn check(binary: &Utf8Path) -> Result<()> {
    let skills = crate::workspace::root().join("crates/skillmoor-catalog/examples/skills");
    for allowed in [true, false] {
        let mut lab = Lab::new(binary, "claude")?;
        let model = model::serve(&mut lab, script);
        let args = ["serve", "--from", skills.as_str(), "--allow-scripts"];
        let config = json!({"mcpServers": {"skills": {"command": binary, "args": args[..3 + usize::from(allowed)]}}});

        let run = lab.run(
            &lab.program,
            &["-p", "Review", "--mcp-config", &config.to_string(), "--allowedTools", "mcp__skills"],
        );

        let last = model
            .take_requests()
            .pop()
            .map(|request| String::from_utf8_lossy(&request.body).into_owned())
            .unwrap_or_default();
        ensure!(
            run.code == 0 && last.contains("one two three"),
            "the model didn't get as far as the script: {run}"
        );
        ensure!(last.contains("3 words") == allowed, "the script ran: {}", !allowed);
    }
    println!(
        "claude: through serve it loads a skill and reads a resource, and runs a script only under --allow-scripts"
    );
    Ok(())
}
