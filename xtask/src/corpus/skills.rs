//! The parser against an oracle, the linter's noise, and the safety of `--fix`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use serde_json::Value;
use skillmoor_skill::Document;
use skillmoor_testkit::{Sandbox, read_tree};

use super::{json_lines, percent};

/// A file that was taken out of its repository has these without being wrong there.
const EXCUSED: [&str; 2] = ["name-mismatch", "frontmatter-missing"];

pub(super) fn check(binary: &Utf8Path, folder: &Utf8Path) -> Result<()> {
    let sandbox = Sandbox::default();
    let lint = |flags: &[&str]| -> Result<BTreeMap<String, Value>> {
        let run =
            sandbox.run(binary, &[&["-C", folder.as_str(), "lint", ".", "--json"], flags].concat());
        let files = run.json()["files"].as_array().context("lint failed")?.clone();
        Ok(files
            .into_iter()
            .map(|file| (file["path"].as_str().unwrap_or_default().into(), file))
            .collect())
    };
    let reports = lint(&[])?;
    agreement(&reports, &json_lines(&folder.join("oracle.jsonl"))?)?;
    noise(&reports)?;

    let before = read_tree(folder);
    lint(&["--fix"])?;
    let after = read_tree(folder);
    ensure!(before.keys().eq(after.keys()), "--fix added or removed a file");
    let changed: Vec<_> = before.iter().filter(|(path, bytes)| after[*path] != **bytes).collect();
    for (path, bytes) in &changed {
        let (old, new) = (Document::from_bytes(bytes)?, Document::from_bytes(&after[*path])?);
        ensure!(old.body() == new.body(), "--fix changed the body of {path}");
        ensure!(old.name().is_none_or(|name| Some(name) == new.name()), "--fix renamed {path}");
    }
    lint(&["--fix"])?;
    ensure!(read_tree(folder) == after, "a second --fix changed something");
    println!(
        "--fix changed {} files, and no body or name; a second run changed none",
        changed.len()
    );
    Ok(())
}

fn findings(file: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let findings = file["findings"].as_array().into_iter().flatten();
    findings.map(|finding| (finding["rule"].as_str().unwrap_or_default(), finding))
}

fn agreement(reports: &BTreeMap<String, Value>, oracle: &[Value]) -> Result<()> {
    let mut differing = 0;
    for expected in oracle {
        let path = expected["path"].as_str().context("a row has no path")?;
        let file = reports.get(path).with_context(|| format!("{path} wasn't linted"))?;
        let parses = !findings(file).any(|(rule, finding)| {
            // PyYAML takes the last of a repeated key, as our parser does before it reports one.
            let repeated =
                finding["message"].as_str().is_some_and(|text| text.contains("appears twice"));
            rule.starts_with("frontmatter-") && !repeated
        });
        let differences = [
            ("whether it parses", parses != (expected["yaml_ok"] == true)),
            ("name", file["name"] != expected["name"]),
            ("description", file["description"] != expected["description"]),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            println!("differs in {what}: {path}");
            differing += 1;
        }
    }
    let share = percent(oracle.len() - differing, oracle.len());
    println!(
        "{} of {} files agree with the oracle ({share:.2}%)",
        oracle.len() - differing,
        oracle.len()
    );
    ensure!(share >= 99.9, "agreement is under 99.9%");
    Ok(())
}

fn noise(reports: &BTreeMap<String, Value>) -> Result<()> {
    let vendors = || reports.iter().filter(|(path, _)| path.starts_with("vendor/"));
    let mut counts = BTreeMap::<_, [usize; 2]>::new();
    for (path, file) in reports {
        for rule in findings(file).map(|(rule, _)| rule).collect::<BTreeSet<_>>() {
            counts.entry(rule).or_default()[usize::from(!path.starts_with("vendor/"))] += 1;
        }
    }
    println!("{:28} {:>7} {:>9}", "files with", "vendor", "community");
    for (rule, [vendor, community]) in counts {
        println!("{rule:28} {vendor:7} {community:9}");
    }
    let has_error = |(_, file): &(_, &Value)| {
        findings(file)
            .any(|(rule, finding)| finding["severity"] == "error" && !EXCUSED.contains(&rule))
    };
    let (failing, all) = (vendors().filter(has_error).count(), vendors().count());
    let share = percent(failing, all.max(1));
    println!(
        "{failing} of {all} vendors' files ({share:.1}%) have an error other than {EXCUSED:?}"
    );
    ensure!(share <= 3.0, "that is over 3%");
    Ok(())
}
