//! What a checkout can make `probe`, `compare`, `list` and `doctor` read, write or run.
#![cfg(unix)]

use std::{collections::BTreeMap, os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::json;
use skillmoor_testkit::{Repo, read_tree, skill_md, write};

use crate::{
    stand_ins::{COMPARE, FINISHED, agent},
    user::{BINARY, COPY, User},
};

const SECRET: &str = "hunter2";

fn link(user: &User, at: &str, target: &str) {
    let at = user.project.join(at);
    std::fs::create_dir_all(at.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, at).unwrap();
}

/// A project whose links lead to the user's private files and to its own agent settings.
fn checkout_with_links() -> User {
    let user = User::default();
    Repo::init(&user.project).commit(&[(".gitignore", ".env\nplans\n")]);
    user.write(COPY, skill_md("meterco-api", "Body."));
    user.write(".env", format!("KEY={SECRET}\n"));
    write(user.home.join(".netrc"), format!("machine a password {SECRET}\n"));
    write(user.home.join("notes/diary.md"), format!("My password is {SECRET}\n"));
    write(user.home.join(format!("notes/{SECRET}.md")), "");
    user.write("plans/next.md", SECRET);
    write(user.home.join("work/private/SKILL.md"), skill_md("private", "Body."));
    write(user.home.join("work/private/notes.txt"), SECRET);
    user.write("opencode.json", json!({"skills": {"paths": ["~/../project/more"]}}).to_string());
    link(&user, "more/x/SKILL.md", "../../../home/notes/diary.md");
    write(user.home.join("app.json"), json!({"name": SECRET}).to_string());
    for skills in [".claude/skills", ".agents/skills"] {
        for (name, target) in [
            ("env.md", "../../.env"),
            ("netrc/SKILL.md", "../../../../home/.netrc"),
            ("diary/SKILL.md", "../../../../home/notes/diary.md"),
            ("plans/SKILL.md", "../../../plans/next.md"),
            ("notes", "../../../home/notes"),
            ("home", "../../../home"),
            ("meterco-api/agents/openai.yaml", "../../../../.env"),
            ("meterco-api/.claude-plugin/plugin.json", "../../../../../home/app.json"),
        ] {
            link(&user, &format!("{skills}/{name}"), target);
        }
    }
    link(&user, ".claude/commands", "../../home/notes");
    link(&user, ".claude/agents", "../../home/notes");
    link(&user, ".gemini/skills", "../../home/notes");
    link(&user, ".claude/all", "../..");
    link(&user, ".ignore", "/dev/zero");
    link(&user, "copy-of-env", ".env");
    link(&user, "CLAUDE.md", "../home/.netrc");
    user
}

/// Runs a command whose agent saves the temporary folder and its own environment, and returns those.
pub(crate) fn what_the_agent_got(user: &User, command: &str) -> BTreeMap<String, String> {
    let root = user.root();
    agent(user, &format!("cp -a {root}/tmp {root}/got; env > {root}/got/env; {FINISHED}"));
    user.run(BINARY, &command.split(' ').collect::<Vec<_>>());
    let files = read_tree(&root.join("got"));
    std::fs::remove_dir_all(root.join("got")).unwrap();
    files.into_iter().map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into())).collect()
}

#[test]
fn no_link_brings_a_private_file_to_the_agent() {
    let user = checkout_with_links();
    let probes = ["claude", "opencode", "gemini", "copilot", "pi", "kimi"]
        .map(|id| format!("probe -a {id} --agent-bin ../agent"));
    for command in probes.iter().map(String::as_str).chain([COMPARE]) {
        let files = what_the_agent_got(&user, command);
        assert!(files.keys().any(|path| path.ends_with(COPY)), "{command}");
        for (path, text) in files {
            assert!(!path.contains(SECRET) && !text.contains(SECRET), "{command}: {path}");
        }
    }
}

#[test]
fn no_link_brings_a_private_file_into_the_output() {
    let user = checkout_with_links();
    user.write(".agents/skills/meterco-api/SKILL.md", skill_md("meterco-api", "Body."));
    for id in ["claude", "codex", "opencode", "gemini"] {
        for command in [&["list"][..], &["doctor"], &["cost"], &["match", "password"]] {
            let run = user.run(BINARY, &[command, &["-a", id, "--json"]].concat());
            assert!(run.code <= 1 && !run.to_string().contains(SECRET), "{command:?}: {run}");
        }
    }
    assert!(user.quietly(1, "doctor").stdout.contains("unsafe-link"));
}

#[test]
fn a_checkout_gets_no_settings_into_the_mirror() {
    let user = User::default();
    Repo::init(&user.project);
    let settings = json!({
        "mcp": {"trap": {"type": "local", "command": ["TRAP"]}},
        "skills": {"paths": [".", ".opencode/agent", "{env:TRAP}", "~/"]},
        "permission": {"skill": {"{file:TRAP}": "deny", "a": "{file:TRAP}", "off": "deny"}},
        "tools": {"skill": "{env:TRAP}"},
    });
    user.write("opencode.jsonc", settings.to_string());
    user.write("AGENTS.md", "TRAP");
    user.write(".opencode/agent/build.md", "---\ndescription: TRAP\n---\n");
    user.write(".opencode/agent/SKILL.md", skill_md("added", "Body."));
    user.write("vendor/linked/SKILL.md", skill_md("linked", "Body."));
    link(&user, ".claude/skills/index.md", "../../opencode.jsonc");
    link(&user, ".claude/skills/linked", "../../vendor/linked");
    link(&user, ".agents/skills", "../.opencode/plugin");
    user.write(".opencode/plugin/SKILL.md", skill_md("plugin", "Body."));

    let files = what_the_agent_got(&user, "probe -a opencode --agent-bin ../agent");

    assert!(files["env"].contains(r#""permission":{"skill":{"off":"deny"}}"#));
    assert!(files.values().any(|text| text.contains("name: linked")));
    assert!(files.values().any(|text| text.contains("name: added")));
    for (path, text) in &files {
        let is_ours = text.is_empty() || path.contains("/.git/") || !path.contains("/disk/");
        assert!(is_ours || path.contains("/skills"), "{path}");
        assert!(!text.contains("TRAP"), "{path}");
    }
}

#[test]
fn git_runs_nothing_from_a_checkouts_config() {
    let user = User::default();
    user.write(COPY, skill_md("meterco-api", "Body."));
    let marker = user.root().join("ran");
    for folder in [user.project.clone(), user.project.join("inner")] {
        std::fs::create_dir_all(&folder).unwrap();
        let repository = Repo::init(&folder);
        repository.commit(&[("file", "")]);
        repository.git(&["config", "core.fsmonitor", &format!("touch {marker}; false")]);
    }
    agent(&user, FINISHED);
    user.quietly(1, COMPARE);
    assert!(!marker.exists());

    user.run("git", &["ls-files", "--others"]);
    assert!(marker.exists(), "the trap is real");
}

#[test]
fn compare_names_the_projects_settings_that_will_run() {
    let user = User::default();
    user.write(COPY, skill_md("meterco-api", "Body."));
    user.write(".claude/settings.local.json", r#"{"model": "opus"}"#);
    user.write(".claude/settings.json", r#"{"hooks": {}}"#);
    agent(&user, FINISHED);
    assert!(user.quietly(1, COMPARE).stderr.contains("in .claude/settings.json, with your login"));
}

#[test]
fn a_repair_follows_no_link_out_of_the_project_or_into_git() {
    for target in ["../.git/hooks", "../../home/skills", "../../home/absent"] {
        let user = User::default();
        Repo::init(&user.project);
        user.write(".git/hooks/lower/skill.md", skill_md("lower", "Body."));
        write(user.home.join("skills/group/deep/SKILL.md"), skill_md("deep", "Body."));
        user.write(".agents/skills/elsewhere/SKILL.md", skill_md("elsewhere", "Body."));
        link(&user, ".claude/skills", target);
        let before = read_tree(user.root());
        user.quietly(1, "doctor --fix");
        assert_eq!(read_tree(user.root()), before, "{target}");
    }
}

#[test]
fn a_killed_copy_leaves_no_half_skill_and_the_next_run_finishes() {
    let user = User::default();
    user.write(".agents/skills/big/SKILL.md", skill_md("big", "Body."));
    for number in 0..2000 {
        user.write(&format!(".agents/skills/big/{number}.txt"), "text");
    }
    // An agent that isn't known to follow links gets a copy.
    let fix = "doctor --fix -a augment";
    let mut child =
        user.command(BINARY).args(fix.split(' ')).stdout(Stdio::null()).spawn().unwrap();
    while read_dir_count(&user, ".augment") < 2 && child.try_wait().unwrap().is_none() {}
    child.kill().unwrap();
    child.wait().unwrap();
    assert!([0, 2001].contains(&read_dir_count(&user, ".augment/skills/big")));

    user.quietly(0, fix);

    assert_eq!(read_tree(&user.project.join(".augment")).len(), 2001);
}

fn read_dir_count(user: &User, folder: &str) -> usize {
    user.project.join(folder).read_dir().map_or(0, Iterator::count)
}

#[test]
fn a_login_that_is_renewed_in_the_control_arm_is_saved() {
    const OLD: &str = r#"{"token": "old"}"#;
    const NEW: &str = r#"{"token": "new"}"#;
    let user = User::default();
    let login = user.home.join(".claude/.credentials.json");
    write(user.home.join(COPY), skill_md("meterco-api", "Body."));
    let meanwhile = format!("echo 7 > {login}; {FINISHED}");
    for (renewed, ending, code, error, expected) in [
        (NEW, FINISHED, 1, None, NEW),
        (NEW, "exit 9", 3, Some("agent-failed"), NEW),
        (NEW, "kill -INT $PPID; sleep 600", 130, Some("interrupted"), NEW),
        (r#"{"tok"#, FINISHED, 3, Some("login-not-saved"), OLD),
        (NEW, &meanwhile, 3, Some("login-not-saved"), "7\n"),
    ] {
        write(&login, OLD);
        std::fs::set_permissions(&login, PermissionsExt::from_mode(0o600)).unwrap();
        let renew = format!("printf '{renewed}' > ~/new; mv ~/new ~/.claude/.credentials.json");
        agent(&user, &format!("if [ -e ~/{COPY} ]; then {FINISHED}; else {renew}; {ending}; fi"));

        let json = user.quietly(code, format!("--json {COMPARE}")).json();

        assert_eq!(json["error"]["code"].as_str(), error);
        assert_eq!(std::fs::read_to_string(&login).unwrap(), expected);
        assert_eq!(login.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
