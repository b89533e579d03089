//! Cross-builds for Windows, runs the test suite under Wine, and compares the build with Linux's.

mod same_bytes;
mod wine;

use anyhow::{Result, ensure};

use self::wine::Wine;
use crate::{cross, workspace};

const TARGET: &str = "x86_64-pc-windows-gnu";

/// Runs the tests whose names hold `filter`. With no filter, it runs them all, and the comparison.
pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    let cargo_test = |wine: Option<&Wine>| -> Result<_> {
        let mut cargo = cross::cargo("test", TARGET)?;
        cargo.args(["--tests", "--no-fail-fast"]);
        // insta would ask cargo for this, and Wine has no cargo.
        cargo.env("INSTA_WORKSPACE_ROOT", workspace::root()).env("INSTA_UPDATE", "no");
        if let Some(wine) = wine {
            let runner = format!("{} wine", wine::FIXED_ADDRESSES.join(" "));
            cargo.envs(wine.variables()).env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", runner);
        }
        Ok(cargo)
    };
    workspace::run(cargo_test(None)?.arg("--no-run"))?;

    let wine = Wine::start()?;
    let listing = workspace::output(cargo_test(Some(&wine))?.args(["--quiet", "--", "--list"]))?;
    let skipped = skipped_tests(&listing)?;
    let mut tests = cargo_test(Some(&wine))?;
    tests.arg("--").args(filter);
    for name in &skipped {
        tests.args(["--skip", name]);
    }
    workspace::run(&mut tests)?;
    println!("{} tests were skipped: see xtask/src/windows/skipped.txt", skipped.len());

    if filter.is_none() {
        same_bytes::check(&wine, &cross::target_dir().join(TARGET).join("debug/skillmoor.exe"))?;
    }
    Ok(())
}

/// The tests in `listing` that skipped.txt names. A line that names none is an error.
fn skipped_tests(listing: &str) -> Result<Vec<&str>> {
    let tests: Vec<_> = listing.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    let mut skipped = Vec::new();
    for line in include_str!("windows/skipped.txt").lines() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let before = skipped.len();
        match line.strip_suffix('*') {
            Some(module) => skipped.extend(tests.iter().filter(|test| test.starts_with(module))),
            None => skipped.extend(tests.iter().filter(|test| **test == line)),
        }
        ensure!(skipped.len() > before, "skipped.txt has `{line}`, and there is no such test");
    }
    Ok(skipped)
}
