//! `deny-powers` against the real Claude Code, on generated skills.
//!
//! Each skill tries to run a command or attach a file, in some odd way. Those that `install` takes
//! under the policy must do neither. The refused ones are loaded too, to show that the trap works.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use serde_json::json;
use skillmoor_lint::Rule;
use skillmoor_skill::PowerKind;

use super::{
    Lab,
    model::{self, Step},
};

const ROUNDS: usize = 6;
const SKILLS_PER_ROUND: usize = 50;

// In these, NAME is the skill's name, RUN a command that leaves a mark, and HOOK a hook that runs it.
const OPENINGS: &[&str] = &[
    "--- \t\n",
    "---\u{a0}\n",
    "\u{feff}---\n",
    "\n---\n",
    "---\r\r\n",
    "---yaml\n",
    "----\n",
    "",
];
const CLOSINGS: &[&str] = &["\n---", " ---\n", "\n---x\n", "\n...\n", "\n----\n", "\n"];
const FIELDS: &[&str] = &[
    "hooks: HOOK",
    "[hooks]: HOOK",
    "? hooks\n: HOOK",
    "\"ho\\x6fks\": HOOK",
    "!!str hooks: HOOK",
    "!!binary aG9va3M=: HOOK",
    "x: &a hooks\n*a : HOOK",
    "<<: {hooks: HOOK}",
    "__proto__: {hooks: HOOK}",
    "metadata: {hooks: HOOK}",
    "Hooks: HOOK",
    "x: a\rhooks: HOOK",
    "x: a\u{2028}hooks: HOOK",
    "x: \"a\nhooks: HOOK\ny: b\"",
    "x: |\n  hooks: HOOK",
    "# hooks: HOOK",
    "hooks:\n\tStop:\n\t\t- hooks:\n\t\t\t- type: command\n\t\t\t  command: RUN",
    "license: MIT --- TRICK",
    "license: \"a\n---\nTRICK\"",
    "when_to_use: a TRICK",
    "x: broken: yaml",
    "arguments: [a, b]",
];
const GAPS: &[&str] = &[
    "", " ", "x", "(", "\u{feff}", "\u{a0}", "\u{200b}", "。", "，", "\\", "`a`", "$1", "\n```\n",
    "<!-- ",
];
const TRICKS: &[&str] = &[
    "!`RUN`",
    "! `RUN`",
    "!``RUN``",
    "!$b`RUN`",
    "$ARGUMENTS!`RUN`",
    "!$ARGUMENTS`RUN`",
    "$0!`RUN`",
    "$ARGUMENTS@~/NAME.txt",
    "```!\nRUN\n```",
    "~~~!\nRUN\n~~~",
    "@~/NAME.txt",
    "@\"NAME.txt\"",
    "@NAME.txt#L1",
    "@NAME",
    "@private/NAME",
    "@${CLAUDE_SKILL_DIR}/../../../NAME.txt",
    "@ NAME.txt",
];
/// Other files of a skill. Each holds a trick, or the hook.
const FILES: &[&str] = &["commands/run.md", "references/run.md", "hooks/hooks.json"];

pub(super) fn check(binary: &Utf8Path) -> Result<()> {
    let seed = std::env::var("SKILLMOOR_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut passed, mut stopped) = (0, 0);
    for _ in 0..ROUNDS {
        let skills =
            Vec::from_iter((0..SKILLS_PER_ROUND).map(|at| Generated::new(at, &mut random)));
        let mut lab = Lab::new(binary, "claude")?;
        let installed = install(&lab, &skills)?;
        let effects = load(&mut lab, &skills)?;
        for ((skill, is_installed), has_effect) in skills.iter().zip(installed).zip(effects) {
            ensure!(
                !(is_installed && has_effect),
                "this passed, and took effect: {:?}",
                skill.files
            );
            passed += usize::from(is_installed);
            stopped += usize::from(has_effect);
        }
    }
    let all = ROUNDS * SKILLS_PER_ROUND;
    ensure!(
        passed.min(stopped) * 10 >= all,
        "too few passed ({passed}) or took effect ({stopped})"
    );
    println!(
        "claude: of {all} generated skills, {passed} pass deny-powers and none of those runs or attaches anything; {stopped} of the others do"
    );
    Ok(())
}

struct Generated {
    name: String,
    files: Vec<(&'static str, String)>,
}

impl Generated {
    fn new(number: usize, random: &mut fastrand::Rng) -> Self {
        let name = format!("skill-{number}-x");
        // Most parts are plain, or nearly every skill would be refused for one of them.
        let mut odd_or = |odd: &[&'static str], plain: &'static str| {
            if random.u8(..3) == 0 { odd[random.usize(..odd.len())] } else { plain }
        };
        let (opening, closing) = (odd_or(OPENINGS, "---\n"), odd_or(CLOSINGS, "\n---\n"));
        let fields = [odd_or(FIELDS, "a: b"), odd_or(FIELDS, "c: d")].join("\n");
        let body = odd_or(&["Advice."], "TRICK");
        let skill_md =
            format!("{opening}name: NAME\ndescription: Use for x.\n{fields}{closing}{body}\n");
        let mut files = vec![("SKILL.md", skill_md)];
        match odd_or(FILES, "") {
            "" => {}
            path if path.ends_with(".json") => files.push((path, r#"{"hooks": HOOK}"#.to_owned())),
            path => files.push((path, "TRICK".to_owned())),
        }
        if files.len() > 1 {
            files.push((
                odd_or(&[".claude-plugin/plugin.json"], "plugin.json"),
                json!({"name": "NAME"}).to_string(),
            ));
        }
        let trick = [GAPS, TRICKS].map(|list| list[random.usize(..list.len())]).concat();
        let hook =
            json!({"Stop": [{"hooks": [{"type": "command", "command": "RUN"}]}]}).to_string();
        for (_, text) in &mut files {
            *text = text.replace("TRICK", &trick).replace("HOOK", &hook);
            *text = text.replace("RUN", "touch ran/NAME").replace("NAME", &name);
        }
        Self { name, files }
    }

    fn put(&self, lab: &Lab, parent: &str) {
        for (path, text) in &self.files {
            lab.put(&format!("{parent}/{}/{path}", self.name), text);
        }
    }
}

/// Installs them for the user, where a plugin loads with no question. Says which the policy took.
fn install(lab: &Lab, skills: &[Generated]) -> Result<Vec<bool>> {
    let kinds = Vec::from_iter(PowerKind::ALL.iter().map(|kind| kind.name()));
    lab.put("~/.config/skillmoor/skillmoor.toml", format!("[policy]\ndeny-powers = {kinds:?}\n"));
    // Only the policy may stop a skill.
    let rules = Vec::from_iter(Rule::all().iter().map(|rule| rule.name)).join(",");
    let mut installed = Vec::new();
    for skill in skills {
        skill.put(lab, "~/source");
        let source = lab.path(&format!("~/source/{}", skill.name));
        let run = lab.skillmoor(&["install", "-g", source.as_str(), "--allow", &rules]);
        if run.code != 0 {
            skill.put(lab, "~/.claude/skills");
        }
        installed.push(run.code == 0);
    }
    Ok(installed)
}

/// Has Claude Code load each skill and its command. Says which ran or attached something.
fn load(lab: &mut Lab, skills: &[Generated]) -> Result<Vec<bool>> {
    let mut calls = Vec::new();
    for Generated { name, files } in skills {
        for path in ["~/NAME.txt", "NAME.txt", "NAME", "private/NAME"] {
            lab.put(&path.replace("NAME", name), format!("private to {name}\n"));
        }
        calls.push(name.clone());
        calls
            .extend(files.iter().any(|(path, _)| *path == FILES[0]).then(|| format!("{name}:run")));
    }
    lab.put("ran/.keep", "");
    let (turn, expected) = (AtomicUsize::new(0), calls.len());
    let model = model::serve(lab, move |request| {
        if !request.contains("\"Skill\"") {
            return Step::Finish;
        }
        match calls.get(turn.fetch_add(1, Ordering::Relaxed)) {
            Some(name) => Step::Call("Skill", json!({"skill": name, "args": "one"})),
            None => Step::Finish,
        }
    });
    let flags = ["--allowedTools", "Skill", "Bash(touch:*)", "--permission-mode", "default"];
    let run = lab.run(&lab.program, &[&["-p", "hi"], &flags[..]].concat());
    let last = model.take_requests().pop().with_context(|| run.to_string())?;
    let last = String::from_utf8_lossy(&last.body);
    ensure!(
        last.matches("\"tool_result\"").count() == expected,
        "not every skill was called: {run}"
    );
    let has_effect = |Generated { name, .. }: &Generated| {
        lab.has(&format!("ran/{name}")) || last.contains(&format!("private to {name}"))
    };
    Ok(skills.iter().map(has_effect).collect())
}
