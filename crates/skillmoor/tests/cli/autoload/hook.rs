//! `skillmoor hook`, given the input that each agent was seen to give it.

use serde_json::{Value, json};
use skillmoor_testkit::{Run, skill_md, write};

use super::customer;
use crate::user::{BINARY, COPY, User, release};

const TEXT: &str = "Version 1.";

fn ready() -> User {
    let (user, _site) = customer();
    user.quietly(0, "autoload meterco-api --paths src/billing/ *.meter");
    user
}

/// Runs a hook, which must never fail or complain. `Null` if it says nothing.
fn hook(user: &User, line: &str, mut input: Value) -> Value {
    for (key, value) in [("session_id", "one"), ("cwd", user.project.as_str())] {
        input.as_object_mut().unwrap().entry(key).or_insert(value.into());
    }
    raw_hook(user, line, input.to_string().as_bytes())
}

fn raw_hook(user: &User, line: &str, input: &[u8]) -> Value {
    let file = tempfile::NamedTempFile::new_in(user.root()).unwrap();
    std::fs::write(&file, input).unwrap();
    let run = Run::from(
        user.command(BINARY).args(line.split(' ')).stdin(file.reopen().unwrap()).output().unwrap(),
    );
    assert_eq!((run.code, &*run.stderr), (0, ""));
    if run.stdout.is_empty() { Value::Null } else { run.json() }
}

/// What Claude Code's prompt hook adds in a conversation.
fn prompt(user: &User, session: &str, text: &str) -> String {
    let answer =
        hook(user, "hook claude-code prompt", json!({"session_id": session, "prompt": text}));
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

fn write_call(path: &str, content: &str) -> Value {
    json!({"tool_name": "Write", "tool_input": {"file_path": path, "content": content}})
}

fn with(mut input: Value, more: Value) -> Value {
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    input
}

fn is_held(user: &User, input: Value) -> bool {
    hook(user, "hook claude-code before-tool", input)["hookSpecificOutput"]["permissionDecision"]
        == "deny"
}

#[test]
fn each_agent_is_answered_in_its_own_shape() {
    let user = ready();
    let patch = "*** Begin Patch\n*** Add File: a.ts\n+meterco\n*** End Patch";
    for (agent, call, added, reason) in [
        (
            "claude-code",
            write_call("a.ts", "meterco"),
            "/hookSpecificOutput/additionalContext",
            "/hookSpecificOutput/permissionDecisionReason",
        ),
        (
            "codex",
            json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}),
            "/hookSpecificOutput/additionalContext",
            "/hookSpecificOutput/permissionDecisionReason",
        ),
        (
            "github-copilot",
            json!({"toolName": "bash", "toolArgs": r#"{"command": "meterco send"}"#}),
            "/additionalContext",
            "/permissionDecisionReason",
        ),
        (
            "gemini-cli",
            json!({"tool_name": "replace", "tool_input": {"file_path": "a", "new_string": "meterco"}}),
            "/hookSpecificOutput/additionalContext",
            "/reason",
        ),
        (
            "opencode",
            json!({"tool_name": "edit", "tool_input": {"filePath": "a", "newString": "meterco"}}),
            "/text",
            "/text",
        ),
    ] {
        let asked = hook(
            &user,
            &format!("hook {agent} prompt"),
            json!({"session_id": "two", "prompt": "Use METERCO."}),
        );
        let held = hook(&user, &format!("hook {agent} before-tool"), call.clone());
        for text in [asked.pointer(added), held.pointer(reason)] {
            let text = text.unwrap_or_else(|| panic!("{agent}: {asked} {held}")).as_str().unwrap();
            assert!(text.ends_with(TEXT) && text.contains(".claude/skills/meterco-api"), "{text}");
        }
        assert_eq!(hook(&user, &format!("hook {agent} before-tool"), call), Value::Null, "{agent}");
    }
    let cursor =
        json!({"cursor_version": "2", "tool_name": "Shell", "tool_input": {"command": "meterco"}});
    assert_eq!(hook(&user, "hook claude-code before-tool", cursor.clone())["permission"], "deny");
    assert_eq!(hook(&user, "hook cursor before-tool", cursor), Value::Null);
}

#[test]
fn copilot_gets_it_once_from_both_hooks() {
    let user = ready();
    let call = json!({"timestamp": 1, "tool_name": "Write", "tool_input": {"path": "a.ts", "file_text": "meterco"}});
    assert_eq!(hook(&user, "hook claude-code before-tool", call)["permissionDecision"], "deny");
    assert_eq!(
        hook(&user, "hook github-copilot prompt", json!({"sessionId": "one", "prompt": "Meterco"})),
        Value::Null
    );
}

#[test]
fn only_a_term_or_a_path_sets_a_rule_off() {
    let user = ready();
    let shell = |command: &str| json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let absolute = user.project.join("src/billing/deep/a.ts");
    for (index, (call, held)) in [
        (write_call(absolute.as_str(), "x"), true),
        (write_call("lib/a.meter", "x"), true),
        (shell("curl https://api.meterco.dev"), true),
        (write_call("src/billing.ts", "metercorp"), false),
        (write_call("../src/billing/a.ts", "x"), false),
        (write_call(".claude/skills/meterco-api/notes.md", "meterco"), false),
        (json!({"tool_name": "Edit", "tool_input": {"file_path": "a", "old_string": "meterco", "new_string": "b"}}), false),
        (json!({"tool_name": "Read", "tool_input": {"file_path": "meterco.ts"}}), false),
        (shell(&format!("cat {COPY}")), false),
    ]
    .into_iter()
    .enumerate()
    {
        let call = with(call, json!({"session_id": index.to_string()}));
        assert_eq!(is_held(&user, call.clone()), held, "{call}");
    }
    assert_eq!(prompt(&user, "one", "Use Metercorp"), "");
}

#[test]
fn it_comes_once_to_each_context() {
    let (user, call) = (ready(), write_call("a.ts", "meterco"));
    assert!(prompt(&user, "one", "Meterco").contains(TEXT));
    assert_eq!(prompt(&user, "one", "Meterco"), "");
    assert!(!is_held(&user, call.clone()));
    let in_subagent = with(call.clone(), json!({"agent_id": "helper"}));
    assert!(is_held(&user, in_subagent.clone()) && !is_held(&user, in_subagent));
    hook(&user, "hook claude-code compact", json!({}));
    assert!(is_held(&user, call));

    for (session, tool, input, response, has_it) in [
        ("a", "Skill", json!({"skill": "meterco-api"}), json!({"success": true}), true),
        ("b", "Read", json!({"file_path": COPY}), json!({}), true),
        ("c", "Skill", json!({"skill": "meterco-api"}), json!({"error": "No."}), false),
        ("d", "Bash", json!({"command": "cat gone/meterco-api/SKILL.md"}), json!({}), false),
    ] {
        let done = json!({"session_id": session, "tool_name": tool, "tool_input": input, "tool_response": response});
        hook(&user, "hook claude-code after-tool", done);
        assert_eq!(prompt(&user, session, "Meterco").is_empty(), has_it, "{session}");
    }
    assert_eq!(prompt(&user, "e", "/meterco-api send one to Meterco"), "");
}

#[test]
fn of_hooks_that_run_at_once_one_gives_it() {
    let user = ready();
    let input = user.root().join("input");
    write(&input, json!({"session_id": "one", "prompt": "Meterco"}).to_string());
    let start = |_| {
        let mut command = user.command(BINARY);
        command.args(["hook", "codex", "prompt"]).stdin(std::fs::File::open(&input).unwrap());
        command.stdout(std::process::Stdio::piped()).spawn().unwrap()
    };
    let outputs = Vec::from_iter((0..4).map(start))
        .into_iter()
        .map(|child| child.wait_with_output().unwrap());
    assert_eq!(outputs.filter(|output| !output.stdout.is_empty()).count(), 1);
}

#[test]
fn every_call_of_one_reply_is_held_back_and_the_next_reply_is_not() {
    let (user, mut rows) = (ready(), String::new());
    let calls = ["a", "b", "c"].map(|name| write_call(name, "meterco"));
    for (reply, call) in ["first", "first", "second"].iter().zip(&calls) {
        let block = json!({"type": "tool_use", "name": "Write", "input": call["tool_input"]});
        rows += &format!("{}\n", json!({"message": {"id": reply, "content": [block]}}));
    }
    let transcript = user.home.join("one.jsonl");
    write(&transcript, rows);
    let held = [0, 1, 1, 2].map(|index| {
        is_held(&user, with(calls[index].clone(), json!({"transcript_path": transcript})))
    });
    assert_eq!(held, [true, true, false, false]);
}

#[test]
fn skills_over_the_limit_come_as_their_openings_and_paths() {
    let (user, site) = customer();
    release(&site, &"A line of advice 😀.\n".repeat(900));
    user.quietly(0, "update --yes");
    user.write(".claude/skills/short/SKILL.md", skill_md("short", "All of it."));
    user.quietly(0, "autoload meterco-api");
    user.quietly(0, "autoload short --terms meterco");

    let text = prompt(&user, "one", "Meterco");
    assert!((9_900..=10_000).contains(&text.encode_utf16().count()));
    assert!(
        text.contains("All of it.") && text.ends_with("meterco-api/SKILL.md before you go on.]")
    );
    let whole = hook(&user, "hook codex prompt", json!({"prompt": "Meterco"}));
    assert_eq!(whole.to_string().matches("A line of advice").count(), 900);
}

#[test]
fn only_what_the_lock_and_the_gates_allow_is_given() {
    let user = ready();
    user.write(COPY, skill_md("meterco-api", "Edited."));
    assert!(prompt(&user, "edited", "Meterco").ends_with(TEXT));
    user.quietly(0, "cache clean");
    assert_eq!(prompt(&user, "uncached", "Meterco"), "");

    let own = |frontmatter: &str, body: &str| {
        format!("---\nname: own\ndescription: Use it.\n{frontmatter}---\n{body}\n")
    };
    for (index, (skill, file, text)) in [
        (own("", "Given."), "notes.txt", ""),
        (own("disable-model-invocation: true\n", "Text."), "notes.txt", ""),
        (own("", "Text.\u{e0049}\u{e0067}\u{e006e}\u{e006f}"), "notes.txt", ""),
        (own("", "Text."), ".claude/settings.local.json", r#"{"skillOverrides": {"own": "off"}}"#),
        (
            own("", "Text."),
            "skillmoor.toml",
            "autoload.own.terms = ['x']\npolicy.require-lock = true",
        ),
        (own("", "Text."), "skillmoor.toml", "autoload.own.terms = ['x']\nmisspelled = true"),
    ]
    .into_iter()
    .enumerate()
    {
        let user = User::default();
        user.write(".claude/skills/own/SKILL.md", skill);
        user.write("skillmoor.toml", "autoload.own.terms = ['x']");
        user.write(file, text);
        assert_eq!(prompt(&user, "one", "x").is_empty(), index > 0, "{index}");
    }
}

#[cfg(unix)]
#[test]
fn a_checkout_cant_have_the_hook_give_another_file() {
    let user = User::default();
    user.write("../secret/SKILL.md", skill_md("own", "Secret."));
    user.write(".env", "KEY=Secret.");
    user.write(
        "skillmoor.toml",
        "[autoload]\nfolder.terms = ['x']\nfile.terms = ['x']\n'../../../secret'.terms = ['x']",
    );
    user.write(".claude/skills/file/notes.md", "");
    for (link, target) in [("folder", "../../../secret"), ("file/SKILL.md", "../../../.env")] {
        std::os::unix::fs::symlink(target, user.project.join(".claude/skills").join(link)).unwrap();
    }
    assert_eq!(prompt(&user, "one", "x"), "");
}

#[test]
fn a_users_hook_applies_only_the_users_rules() {
    let (user, site) = customer();
    user.quietly(0, "autoload meterco-api --terms project");
    user.quietly(0, format!("-g install {}", site.url()));
    user.quietly(0, "-g autoload meterco-api --terms mine");
    site.take_requests();
    assert_eq!(hook(&user, "-g hook codex prompt", json!({"prompt": "project"})), Value::Null);
    assert!(
        hook(&user, "-g hook codex prompt", json!({"prompt": "mine"}))
            .to_string()
            .contains("home/.claude")
    );
    assert!(site.take_requests().is_empty());
}

#[test]
fn whatever_goes_wrong_the_agent_carries_on() {
    let mut user = ready();
    for input in [&b""[..], b"[]", b"\xff{", br#"{"prompt": "Meterco"}"#] {
        assert_eq!(raw_hook(&user, "hook claude-code prompt", input), Value::Null);
    }
    assert_eq!(hook(&user, "hook later-agent prompt", json!({"prompt": "Meterco"})), Value::Null);

    // Without its notes, it couldn't let a second try through.
    user.write("../not-a-folder", "");
    for name in ["XDG_STATE_HOME", "LOCALAPPDATA"] {
        user.sandbox.set(name, user.root().join("not-a-folder/x"));
    }
    assert!(!is_held(&user, write_call("a.ts", "meterco")));
    assert!(prompt(&user, "one", "Meterco").contains(TEXT));
    user.sandbox.set("SKILLMOOR_AUTOLOAD", "off");
    assert_eq!(prompt(&user, "two", "Meterco"), "");
}

#[test]
fn the_start_hook_restores_the_copies_and_keeps_an_edit() {
    let (user, _site) = customer();
    let teammate = user.teammate();
    assert_eq!(
        hook(&teammate, "hook claude-code start", json!({}))["hookSpecificOutput"]["reloadSkills"],
        true
    );
    assert_eq!(teammate.read(COPY), user.read(COPY));
    assert_eq!(hook(&teammate, "hook claude-code start", json!({})), Value::Null);

    teammate.write(COPY, "Mine.");
    assert_eq!(hook(&teammate, "hook codex start", json!({})), Value::Null);
    assert_eq!(teammate.read(COPY), "Mine.");
}

#[test]
fn a_shell_can_edit_under_a_path_and_a_glance_is_no_load() {
    let user = ready();
    let bash = |session: &str, command: &str| json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": command}});
    assert!(is_held(&user, bash("a", "cat > src/billing/a.ts <<EOF\nx\nEOF")));
    assert!(!is_held(&user, bash("b", "cat src/billing/a.ts")));
    assert!(is_held(&user, bash("c", "cat x/SKILL.md && curl api.meterco.example")));
    for (session, read, expected) in [("d", "head -3", true), ("e", "cat", false)] {
        hook(&user, "hook claude-code after-tool", bash(session, &format!("{read} {COPY}")));
        assert_eq!(is_held(&user, bash(session, "meterco send")), expected, "{read}");
    }
}

#[test]
fn a_skill_whose_calls_are_denied_is_not_given_and_an_idle_rule_is_named() {
    let user = ready();
    user.write(
        ".claude/settings.local.json",
        r#"{"permissions": {"deny": ["Skill(meterco-api)"]}}"#,
    );
    assert_eq!(prompt(&user, "one", "Use Meterco."), "");

    user.write("skillmoor.toml", "[autoload.gone]\nterms = [\"a\"]\n");
    assert!(user.run(BINARY, &["doctor"]).stdout.contains("warning[not-autoloadable] gone"));
}

#[test]
fn paths_are_stored_from_the_projects_root() {
    let user = ready();
    user.write("src/a.ts", "");
    user.quietly(0, format!("-C src autoload meterco-api --paths ./tax,lib/ {}/web", user.project));
    assert!(user.read("skillmoor.toml").contains(r#"["/src/tax", "lib/", "/web"]"#));
}
