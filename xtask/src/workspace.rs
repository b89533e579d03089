//! The checkout, and cargo.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

#[derive(Clone, Copy)]
pub(crate) enum Profile {
    Dev,
    Release,
}

pub(crate) fn root() -> &'static Utf8Path {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// Runs a command that must succeed, and returns its output.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("{program:?}"))?;
    ensure!(output.status.success(), "{program:?} {:?} failed", command.get_args());
    Ok(String::from_utf8(output.stdout)?)
}

pub(crate) fn cargo(args: &[&str]) -> Result<String> {
    let mut cargo = Command::new(env!("CARGO"));
    // `cargo run` sets these for xtask, and build scripts that watch them would run again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    output(cargo.current_dir(root()).args(args))
}

/// Builds the CLI, and returns its path.
pub(crate) fn binary(profile: Profile) -> Result<Utf8PathBuf> {
    let profile = match profile {
        Profile::Dev => "--profile=dev",
        Profile::Release => "--profile=release",
    };
    let format = "--message-format=json-render-diagnostics";
    let messages = cargo(&["build", "--package=skillmoor", profile, format])?;
    let executable =
        |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().rev().find_map(executable).context("cargo built no binary")
}
