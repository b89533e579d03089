//! The product against real agents, with a scripted model or none.

mod model;
mod predictions;
mod remedies;
mod safety;
mod serve;
mod trials;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use skillmoor_testkit::{Repo, Run, Sandbox, write};

use crate::{
    tools,
    workspace::{self, Profile},
};

const AGENTS: [&str; 4] = ["claude", "codex", "opencode", "gemini"];
const DESCRIPTIONS_ON: &str = "[features]\nomit_skill_descriptions = false\n";

pub(crate) fn run(corpus: Option<&Utf8Path>, only: Option<&str>) -> Result<()> {
    let binary = workspace::binary(Profile::Dev)?;
    let checks: [(&str, &dyn Fn() -> Result<()>); 7] = [
        ("serve", &|| serve::check(&binary)),
        ("safety", &|| safety::check(&binary)),
        ("tables", &|| predictions::tables(&binary)),
        ("plugins", &|| predictions::plugins(&binary)),
        ("random", &|| corpus.map_or(Ok(()), |corpus| predictions::random(&binary, corpus))),
        ("remedies", &|| remedies::check(&binary)),
        ("trials", &|| trials::check(&binary)),
    ];
    let mut chosen = checks.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
    tools::isolated(&AGENTS, || {
        chosen.try_for_each(|(name, check)| check().with_context(|| format!("the check `{name}`")))
    })
}

/// A git project and a home, with one real agent.
struct Lab {
    sandbox: Sandbox,
    binary: Utf8PathBuf,
    agent: &'static str,
    program: Utf8PathBuf,
}

impl std::ops::Deref for Lab {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Lab {
    fn new(binary: &Utf8Path, agent: &'static str) -> Result<Self> {
        let lab = Self {
            sandbox: Sandbox::default(),
            binary: binary.to_owned(),
            agent,
            program: tools::program(agent)?,
        };
        Repo::init(&lab.project);
        lab.put("~/.codex/config.toml", DESCRIPTIONS_ON);
        Ok(lab)
    }

    /// The agent's own skills folder, from the project or the home.
    fn folder(&self) -> &'static str {
        if self.agent == "claude" { ".claude/skills" } else { ".agents/skills" }
    }

    /// A path in the project or, after `~/`, in the home.
    fn path(&self, path: &str) -> Utf8PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |path| self.home.join(path))
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        write(self.path(path), content);
    }

    /// A healthy skill whose description tells it from every other.
    fn put_skill(&self, folder: &str) {
        let name = folder.rsplit('/').next().unwrap_or(folder);
        self.put(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: Use for {folder}.\n---\nBody.\n"),
        );
    }

    fn skillmoor(&self, args: &[&str]) -> Run {
        self.run(&self.binary, &[args, &["--json", "--agent", self.agent]].concat())
    }

    /// Runs a command that starts the real agent, and passes it `passed`.
    fn with_agent(&self, args: &[&str], passed: &[&str]) -> Run {
        let flags = ["--json", "--agent", self.agent, "--agent-bin", self.program.as_str(), "--"];
        self.run(&self.binary, &[args, &flags, passed].concat())
    }
}

/// The listed names and descriptions in the output of `list` or `probe`. A repeat is numbered.
fn shown(run: &Run) -> Result<BTreeSet<(String, String, usize)>> {
    let (json, mut shown) = (run.json(), BTreeSet::new());
    let text = |value: &Value| value.as_str().unwrap_or("(none)").to_owned();
    for skill in json["skills"]
        .as_array()
        .with_context(|| run.to_string())?
        .iter()
        .filter(|skill| skill["listed"] == true)
    {
        (0..).find(|repeat| shown.insert((text(&skill["name"]), text(&skill["shown"]), *repeat)));
    }
    Ok(shown)
}
