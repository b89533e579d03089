//! `list` against `probe`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use serde_json::json;
use skillmoor_testkit::read_tree;

use super::{AGENTS, Lab, shown};
use crate::corpus::{Corpus, percent};

/// Frontmatter after its `name` line.
const FIELDS: &[&str] = &[
    "description: A. Use when: x",
    "description: A. Use when: x\n  and y",
    "description: @a b",
    "description: [a] b",
    "description: 12",
    "description: \"A b",
    "description: A\ntags: [a, b",
    "description: A\nmetadata:\n    a: b\n  c: d",
    "description: A\nmetadata:\n\ta: b",
    "description: A\ndescription: B",
    "description: A\nx: 1\nx: 2",
    "description: A\nargument-hint: [a] [b]",
    "description: \"A\nb\"",
    "descripton: A",
    "license: MIT",
    "description: A #b",
    "description: A --- b",
    "description: A\nversion: 1\ntags: [a, b]",
    "description: A\ndisable-model-invocation: true",
    "description: A\npaths: \"*.rs\"",
    "description: A\nwhen_to_use: B",
    "description: |\n  A <b>\n\n    c & d",
    "description: A\nmetadata: [a]",
];
/// Whole files, where `NAME` is the folder's.
const FILES: &[&str] = &[
    "# Title\nBody.\n",
    "\n---\nname: NAME\ndescription: A\n---\n",
    "<!-- note -->\n---\nname: NAME\ndescription: A\n---\n",
    "---\nname: NAME\ndescription: A\nBody.\n",
    "\u{feff}---\nname: NAME\ndescription: A\n---\n",
    "---\r\nname: NAME\r\ndescription: A\r\n---\r\n",
    "---\ndescription: A\n---\n",
    "---\nname: other-NAME\ndescription: A\n---\n",
    "---\nname: With Space NAME\ndescription: A\n---\n",
];

/// Prints each difference. Returns how many skills there were, and how many of them differ.
fn compare(lab: &Lab, flags: &[&str], passed: &[&str]) -> Result<(usize, usize)> {
    let listed = lab.skillmoor(&[&["list"], flags, passed].concat());
    let (predicted, actual) =
        (shown(&listed)?, shown(&lab.with_agent(&[&["probe"], flags].concat(), passed))?);
    for (side, only) in [("list", &predicted - &actual), ("probe", &actual - &predicted)] {
        only.iter().take(8).for_each(|(name, text, _)| {
            println!("  {} {passed:?}: only in {side}: {name}: {text:.300?}", lab.agent)
        });
    }
    let differing: BTreeSet<_> =
        predicted.symmetric_difference(&actual).map(|(name, ..)| name).collect();
    Ok((listed.json()["skills"].as_array().map_or(0, Vec::len), differing.len()))
}

fn must_agree(lab: &Lab, flags: &[&str], passed: &[&str], what: &str) -> Result<()> {
    let (count, differing) = compare(lab, flags, passed)?;
    ensure!(
        count > 0 && differing == 0,
        "{}: {what}: {differing} of {count} skills differ",
        lab.agent
    );
    println!("{}: list equals probe on {what} ({count} skills)", lab.agent);
    Ok(())
}

pub(super) fn tables(binary: &Utf8Path) -> Result<()> {
    for agent in AGENTS {
        let lab = Lab::new(binary, agent)?;
        let long = format!("description: {}", "word ".repeat(400));
        let files = FIELDS
            .iter()
            .copied()
            .chain([long.as_str()])
            .map(|fields| format!("---\nname: NAME\n{fields}\n---\n\n# First line\n"));
        for (at, text) in files.chain(FILES.iter().map(|text| (*text).to_owned())).enumerate() {
            lab.put(
                &format!("{}/case-{at}/SKILL.md", lab.folder()),
                text.replace("NAME", &format!("case-{at}")),
            );
        }
        lab.put(
            &format!("{}/case-0/agents/openai.yaml", lab.folder()),
            "policy:\n  allow_implicit_invocation: true\n",
        );
        lab.put(
            &format!("{}/case-17/agents/openai.yaml", lab.folder()),
            "policy:\n  allow_implicit_invocation: false\n",
        );
        must_agree(&lab, &[], &[], "frontmatter")?;

        let lab = Lab::new(binary, agent)?;
        plant_folders(&lab)?;
        must_agree(&lab, &[], &[], "folders and settings")?;
        must_agree(&lab, &["-C", "app"], &[], "parent folders")?;
        if agent == "claude" {
            claude_settings(binary)?;
        }
        lab.remove(".git");
        must_agree(&lab, &["-C", "app"], &[], "parent folders with no git")?;
        if agent == "claude" {
            for sources in ["user", "project"] {
                must_agree(&lab, &[], &["--setting-sources", sources], "one setting source")?;
            }
            ensure!(
                shown(&lab.with_agent(&["probe"], &["--bare", "--add-dir", "."]))?.is_empty(),
                "--bare lists skills"
            );
            let denied =
                shown(&lab.with_agent(&["probe"], &["--disallowedTools", "Skill(outer)"]))?;
            ensure!(
                denied == shown(&lab.skillmoor(&["list"]))?,
                "--disallowedTools changes the listing"
            );
        } else if agent == "codex" {
            lab.put("~/.codex/config.toml", "");
            must_agree(&lab, &[], &[], "its default, with no descriptions")?;
        }
    }
    Ok(())
}

/// Each of these must change the listing, or both sides could agree by missing it.
fn claude_settings(binary: &Utf8Path) -> Result<()> {
    let mut lab = Lab::new(binary, "claude")?;
    skillmoor_testkit::Repo::init(&lab.project).git(&[
        "worktree",
        "add",
        "--quiet",
        "--orphan",
        "../second",
    ]);
    ["kept", "off"].iter().for_each(|name| lab.put_skill(&format!(".claude/skills/{name}")));
    lab.put(".claude/settings.local.json", json!({"skillOverrides": {"off": "off"}}).to_string());
    let seen =
        |lab: &Lab, flags: &[&str]| shown(&lab.with_agent(&[&["probe"], flags].concat(), &[]));
    must_agree(&lab, &["-C", "../second"], &[], "a second work tree")?;
    let usual = seen(&lab, &["-C", "../second"])?;
    ensure!(usual.len() == 1, "a second work tree doesn't borrow the first one's skills");
    for name in ["CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_SIMPLE"] {
        lab.sandbox.set(name, "1");
        must_agree(&lab, &[], &[], name)?;
        ensure!(seen(&lab, &[])? != usual, "{name} changes nothing");
        lab.sandbox.environment.remove(name);
    }
    lab.put(
        ".claude/agents/reader.md",
        "---\nname: reader\ndescription: Reads.\ntools: [Read]\n---\nRead.\n",
    );
    lab.put(".claude/settings.json", json!({"agent": "reader"}).to_string());
    ensure!(seen(&lab, &[])?.is_empty(), "a custom agent without the Skill tool lists skills");
    Ok(())
}

fn plant_folders(lab: &Lab) -> Result<()> {
    let own = lab.folder();
    for (at, base) in ["", "~/", "app/", "../"].iter().enumerate() {
        for folder in [".claude", ".agents", ".codex", ".opencode", ".gemini", ".config/opencode"] {
            lab.put_skill(&format!(
                "{base}{folder}/skills/in{}-{at}",
                folder.replace(['.', '/'], "-")
            ));
        }
        // Which of two opencode keeps is a race.
        if lab.agent != "opencode" {
            lab.put_skill(&format!("{base}{own}/twice"));
            lab.put_skill(&format!("{base}.gemini/skills/twice"));
        }
    }
    for folder in ["group/deep", "outer", "outer/inner", ".dotted", "off", "claude-api"] {
        lab.put_skill(&format!("{own}/{folder}"));
    }
    lab.put(&format!("{own}/lower/skill.md"), "---\nname: lower\ndescription: A\n---\n");
    lab.put(&format!("{own}/flat.md"), "---\nname: flat\ndescription: A\n---\n");
    lab.put(".claude/commands/deploy.md", "Deploy the site.\n");
    ["vendor/linked-folder", "vendor/linked-file"].iter().for_each(|folder| lab.put_skill(folder));
    fs_err::create_dir(lab.path(&format!("{own}/linked-file")))?;
    for path in ["linked-folder", "linked-file/SKILL.md"] {
        skillmoor_os::link(
            &lab.path(&format!("vendor/{path}")),
            &lab.path(&format!("{own}/{path}")),
        )?;
    }
    lab.put(
        ".claude/settings.json",
        json!({"skillOverrides": {"off": "off", "linked-folder": "name-only"}}).to_string(),
    );
    let switch =
        |path: &str| format!("[[skills.config]]\npath = \"{path}/SKILL.md\"\nenabled = false\n");
    let switch =
        switch(lab.path(".agents/skills/off").as_str()) + &switch("~/.agents/skills/twice");
    lab.put("~/.codex/config.toml", format!("{}{switch}", super::DESCRIPTIONS_ON));
    lab.put("opencode.jsonc", "{ // off\n\"permission\": {\"skill\": {\"of*\": \"deny\"}} }");
    lab.put(".gemini/settings.json", json!({"skills": {"disabled": ["off"]}}).to_string());
    Ok(())
}

/// Installs a plugin `meter`, with the skill `meterco-api`, through Claude Code itself.
pub(super) fn install_plugin(lab: &Lab) -> Result<()> {
    let plugins = json!([{"name": "meter", "source": "./meter", "skills": ["./more/extra"]}]);
    lab.put(
        "../market/.claude-plugin/marketplace.json",
        json!({"name": "market", "owner": {"name": "Meterco"}, "plugins": plugins}).to_string(),
    );
    ["skills/meterco-api", "more/extra", "more/unlisted"]
        .iter()
        .for_each(|path| lab.put_skill(&format!("../market/meter/{path}")));
    for args in
        [&["plugin", "marketplace", "add", "../market"][..], &["plugin", "install", "meter@market"]]
    {
        let run = lab.run(&lab.program, args);
        ensure!(run.code == 0, "{run}");
    }
    Ok(())
}

pub(super) fn plugins(binary: &Utf8Path) -> Result<()> {
    let lab = Lab::new(binary, "claude")?;
    install_plugin(&lab)?;
    ensure!(shown(&lab.skillmoor(&["list"]))?.len() == 2, "list misses the plugin's skills");
    must_agree(&lab, &[], &[], "a plugin")?;
    lab.put(
        ".claude/settings.local.json",
        json!({"enabledPlugins": {"meter@market": false}}).to_string(),
    );
    must_agree(&lab, &[], &[], "a plugin that is switched off")
}

pub(super) fn random(binary: &Utf8Path, corpus: &Utf8Path) -> Result<()> {
    let corpus = Corpus::open(corpus)?;
    let mut skills: Vec<_> =
        read_tree(&corpus.part("skills").context("no skills")?).into_iter().collect();
    skills.retain(|(path, _)| path.ends_with("/SKILL.md"));
    for (agent, models) in
        [("claude", ["opus", "claude-sonnet-4-5"]), ("codex", ["gpt-6.3-astra", "gpt-6.2-sol"])]
    {
        let (mut random, mut all, mut differing) = (fastrand::Rng::with_seed(1), 0, 0);
        for round in 0..24 {
            let lab = Lab::new(binary, agent)?;
            random.shuffle(&mut skills);
            let mut usage = json!({});
            for (path, bytes) in &skills[..random.usize(10..=300)] {
                let name = path.rsplit('/').nth(1).unwrap_or_default();
                lab.put(
                    &format!(
                        "{}{}/{name}/SKILL.md",
                        if random.u8(..5) == 0 { "~/" } else { "" },
                        lab.folder()
                    ),
                    bytes,
                );
                if random.u8(..10) == 0 {
                    usage[name] = json!({"usageCount": random.u8(1..), "lastUsedAt": 1});
                }
            }
            lab.put("~/.claude.json", json!({"skillUsage": usage}).to_string());
            let (count, different) =
                compare(&lab, &[], &["--model", models[usize::from(round % 3 == 2)]])?;
            (all, differing) = (all + count, differing + different);
        }
        let share = percent(all - differing, all);
        println!(
            "{agent}: list equals probe on {} of {all} skills in 24 random projects ({share:.2}%)",
            all - differing
        );
        ensure!(share >= 99.0, "that is under 99%");
    }
    Ok(())
}
