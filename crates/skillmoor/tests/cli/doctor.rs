//! `doctor`. `cargo xtask agents` confirms its remedies with the real agents.

mod repairs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use skillmoor_testkit::{skill_md, write};

use crate::{
    list::{add, add_described},
    user::{BINARY, COPY, User, customer, meterco},
};

pub(crate) fn problems(user: &User, flags: &[&str]) -> Vec<Value> {
    let json = user.run(BINARY, &[&["doctor", "--json"], flags].concat()).json();
    json["problems"].as_array().unwrap().clone()
}

fn codes_with(user: &User, flags: &[&str]) -> Value {
    problems(user, flags).iter().map(|problem| problem["code"].clone()).collect()
}

fn codes(user: &User) -> Vec<String> {
    problems(user, &[]).iter().map(|problem| problem["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn doctor_gives_each_remedy_and_makes_the_safe_ones() {
    let (user, _site) = customer();
    user.expect(0, "doctor");
    user.remove(".claude");
    add(&user, ".agents/skills/elsewhere", "description: Use for a.");
    add(&user, ".claude/skills/vendor/nested", "description: Use for b.");
    add(&user, ".claude/skills/colon", "description: Use when: c\n  goes on");
    add(&user, ".claude/skills/welcome", "description: Welcome to the docs!");
    add(&user, ".claude/skills/off", "description: Use for d.");
    user.write(".claude/skills/lower/skill.md", skill_md("lower", "Body."));
    user.write(".claude/settings.json", r#"{"skillOverrides": {"off": "off"}}"#);
    user.write(".cursor/rules/style.md", "---\nalwaysApply: true\n---\nTabs.\n");

    user.expect(1, "doctor");
    user.expect(1, "doctor --fix");

    assert!(user.has(".agents/skills/elsewhere/SKILL.md") && user.has(COPY));
    assert_eq!(codes(&user), ["switched-off", "description-generic"]);
    assert_snapshot!(user.transcript());
}

#[test]
fn only_claudes_own_bare_flag_is_found() {
    for (text, is_found) in [
        ("run: claude -p \"fix; it\" --bare", true),
        ("run: |\r\n  npx @anthropic-ai/claude-code@latest -p x \\\r\n    --bare\r\n", true),
        ("claude_args: |\n  --model opus\n  --bare\n", true),
        ("claude_args: \"--bare\"", true),
        ("# claude --bare\nrun: claude -p x # not --bare", false),
        ("run: git clone --bare claude.git && claude -p x; git init --bare", false),
        ("name: claude\nrun: other --bare", false),
    ] {
        let user = User::default();
        user.write(".github/workflows/ci.yml", text);
        assert_eq!(codes(&user) == ["bare-in-ci"], is_found, "{text}");
    }
}

#[test]
fn agent_sdk_options_that_exclude_a_skill_are_found() {
    let typescript = |options: &str| {
        (
            "src/agent.ts",
            format!("import {{ query }} from \"@anthropic-ai/claude-agent-sdk\";\n{options}"),
        )
    };
    for ((path, source), expected) in [
        (
            typescript(
                "settingSources: ['project'], skills: ['meterco-api'], allowedTools: ['Read'], tools: [mine]",
            ),
            &[][..],
        ),
        (typescript("// settingSources: []"), &[]),
        (
            typescript(
                "options: { agents: { rev: { tools: ['Read'] } } }; person = { skills: ['java'] }",
            ),
            &[],
        ),
        (
            typescript("settingSources: [], tools: ['Read',\n'Bash']"),
            &["sdk-setting-sources", "sdk-tools"],
        ),
        (
            (
                "a.py",
                "from claude_agent_sdk import query\nskills=[\"pdf\"], allowed_tools=[\"Read\"]"
                    .to_owned(),
            ),
            &["sdk-skills"],
        ),
        (("other.ts", "tools: []".to_owned()), &[]),
    ] {
        let user = User::default();
        user.write(COPY, skill_md("meterco-api", "Body."));
        user.write(path, &source);
        assert_eq!(codes(&user), expected, "{source}");
        add(&user, ".claude/skills/meterco-api", "description: Use for x.\nallowed-tools: Bash");
        assert_eq!(codes(&user).contains(&"sdk-allowed-tools".to_owned()), path != "other.ts");
    }
}

#[test]
fn a_projects_terms_do_not_judge_the_users_own_skills() {
    let (user, site) = (User::default(), meterco());
    user.quietly(0, format!("install -g {}", site.url()));
    user.write("skillmoor.toml", "[lint]\nterms = ['Unrelated']");
    assert_eq!(codes(&user), [""; 0]);
}

#[test]
fn the_doctor_explains_skills_that_are_in_no_listing() {
    let user = User::default();
    add_described(&user, ".claude/skills/outer", "Use for a.");
    add_described(&user, ".claude/skills/outer/inner", "Use for b.");
    add_described(&user, "apps/web/.claude/skills/web", "Use for c.");
    add_described(&user, "skills/source", "Use for d.");
    add_described(&user, "../home/.agents/skills/twice", "Use for e.");
    add_described(&user, "../home/.codex/skills/twice", "Use for f.");
    user.write(".claude/skills/shell/SKILL.md", skill_md("shell", "```\nTests: !`npm test`\n```"));

    user.expect(1, "doctor source twice nowhere");

    assert_eq!(codes_with(&user, &[]), json!(["inside-skill", "other-directory", "inline-shell"]));
    assert!(
        codes_with(&user, &["-a", "codex"]).as_array().unwrap().contains(&json!("listed-twice"))
    );
    assert_snapshot!(user.transcript());
}

#[test]
fn a_small_context_is_a_problem_whose_remedy_names_the_costliest_skills() {
    let user = User::default();
    for number in 0..20 {
        add_described(
            &user,
            &format!(".claude/skills/s{number:02}"),
            &format!("Use for {}", "x".repeat(200 + number)),
        );
    }
    user.expect(0, "doctor");
    user.expect(1, "doctor --model claude-haiku-4-5");
    user.expect(0, "list --model claude-haiku-4-5");
    user.quietly(1, "doctor --context-window 200000");
    assert_snapshot!(user.transcript());
}

#[test]
fn the_remedy_for_a_locked_skill_is_a_command_that_works() {
    let (user, _site) = customer();
    user.write("vendor/local/SKILL.md", skill_md("local", "Body."));
    user.write("vendor/local/step/SKILL.md", "No frontmatter.");
    user.quietly(0, "install ./vendor/local");
    assert_eq!(codes_with(&user, &[]), json!([]));

    let found = problems(&user, &["-a", "codex"]);
    assert_eq!(found.len(), 2);
    for problem in found {
        let command = problem["remedy"].as_str().unwrap().split('`').nth(1).unwrap();
        user.quietly(0, command.strip_prefix("skillmoor ").unwrap());
    }

    user.quietly(0, "doctor -a codex");
}

#[test]
fn nothing_is_an_error_for_an_agent_that_was_not_measured() {
    let user = User::default();
    add_described(&user, ".claude/skills/elsewhere", "Use for a.");
    add_described(&user, ".kiro/skills/group/deep", "Use when: b");
    user.quietly(0, "doctor -a kiro-cli");
    assert_eq!(codes_with(&user, &["-a", "kiro-cli"]), json!(["nested-too-deep", "wrong-folder"]));
}

#[test]
fn a_full_budgets_remedy_fits_the_users_own_lock_and_several_agents() {
    let user = User::default();
    let description = "Use for Meterco. ".repeat(40);
    for number in 0..40 {
        let text = format!("---\nname: s{number}\ndescription: {description}\n---\n");
        user.write(&format!("source/s{number}/SKILL.md"), text);
    }
    user.quietly(0, "install -g ./source --all -a claude-code,github-copilot");

    let flags = ["-a", "claude-code,github-copilot", "--model", "claude-sonnet-4.5"];
    let problems = problems(&user, &flags);

    let remedy = |it: &Value| it["remedy"].as_str().unwrap().to_owned();
    let mut remedies = problems.iter().map(remedy).filter(|it| it.contains("cost the most"));
    assert!(remedies.clone().count() > 0 && remedies.all(|it| it.contains("remove NAME -g")));
    let dotted = user.quietly(0, "list --json --model claude-sonnet-4.5").json();
    assert_eq!(
        dotted["budget"],
        user.quietly(0, "list --json --model claude-sonnet-4-5").json()["budget"]
    );
}

#[test]
fn a_named_skill_always_gets_an_answer() {
    let user = User::default();
    add(&user, ".claude/skills/above", "description: Use for a.");
    user.write("inner/.git/HEAD", "");
    add(&user, "inner/.claude/skills/fine", "description: Use for b.");
    add(
        &user,
        "inner/.claude/skills/manual",
        "description: Use for c.\ndisable-model-invocation: true",
    );
    user.expect(0, "-C inner doctor");
    user.expect(0, "-C inner doctor fine init");
    user.expect(1, "-C inner doctor manual above");
    assert_snapshot!(user.transcript().replace(user.project.as_str(), "[PROJECT]"));
}

#[test]
fn advice_is_no_problem_and_an_own_skill_has_no_publisher() {
    let user = User::default();
    for name in ["a", "b"] {
        add(&user, &format!(".claude/skills/{name}"), "description: Formats release notes.");
    }
    user.expect(0, "doctor");
    user.expect(0, "doctor --verbose");
    add(&user, "ours/greeter", "description: Welcome to the docs!");
    user.quietly(0, "install ./ours/greeter");
    user.expect(0, "doctor");
    assert_snapshot!(user.transcript());
}

#[test]
fn a_skill_that_a_plugin_brings_too_is_listed_twice() {
    let user = User::default();
    user.write(COPY, skill_md("meterco-api", "Body."));
    crate::list::add_plugin(&user, "meterco-api", "meterco-api");
    let remedy = problems(&user, &[])[0]["remedy"].as_str().unwrap().to_owned();
    assert_eq!(codes(&user), ["listed-twice"]);

    let last = remedy.rsplit("`skillmoor ").next().unwrap().trim_end_matches('`');
    user.quietly(0, last);

    let expected = json!({"meterco-api": true, "meterco-api:meterco-api": false});
    assert_eq!(crate::list::listed(&user, "", "listed"), expected);
}

#[test]
fn one_wrong_value_spoils_claudes_whole_settings_file() {
    let user = User::default();
    user.write(COPY, skill_md("meterco-api", "Body."));
    let settings = json!({"skillOverrides": {"meterco-api": "off"}, "cleanupPeriodDays": "30"});
    user.write(".claude/settings.json", settings.to_string());
    let found = problems(&user, &[]);
    assert_eq!(codes(&user), ["settings-invalid"]);
    assert!(found[0]["message"].as_str().unwrap().contains("`cleanupPeriodDays` must be"));
}

#[test]
fn a_restore_that_fails_says_why() {
    let (user, site) = customer();
    user.remove(".claude");
    assert_eq!(problems(&user, &[])[0]["fixable"], true);
    user.quietly(0, "cache clean");
    crate::user::release(&site, "Version 2.");

    let problem = &problems(&user, &["--fix"])[0];

    assert_eq!(problem["fixable"], false);
    assert!(problem["message"].as_str().unwrap().contains("can't be restored: "), "{problem}");
}

#[test]
fn a_path_that_holds_the_current_folders_is_shown_whole() {
    let user = User::default();
    // The home folder then has the project's whole path in the middle of one of its own.
    let inner = user.project.as_str().replace([':', '\\'], "/");
    write(
        user.home.join(format!(".agents/skills/{inner}/deep/SKILL.md")),
        skill_md("deep", "Body."),
    );
    let remedy = problems(&user, &["-a", "gemini-cli"])[0]["remedy"].clone();
    assert_eq!(remedy, "move its folder to ~/.agents/skills/deep");
    assert!(user.quietly(1, "doctor -a gemini-cli").stdout.contains("/project/deep/SKILL.md"));
}

#[test]
fn under_global_the_projects_pins_are_still_pins() {
    let (user, _site) = customer();
    write(user.home.join(COPY), skill_md("meterco-api", "An old one."));
    let remedy = problems(&user, &["-g"])[0]["remedy"].to_string();
    assert!(remedy.contains("`skillmoor remove meterco-api`"), "{remedy}");
}

#[test]
fn a_hook_that_will_not_fire_is_named() {
    let (mut user, _site) = customer();
    user.quietly(0, "autoload meterco-api --terms meterco");
    user.sandbox.set("PATH", "");
    assert!(codes(&user).contains(&"hook-not-on-path".to_owned()));
}

#[test]
fn a_plugin_is_found_whole_and_as_loose_skills() {
    let user = User::default();
    user.write("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    crate::list::add_described(&user, "kit/skills/review", "Use when reviewing.");
    user.quietly(0, "add ./kit --plugin kit -a claude-code -a windsurf");
    // Claude Code loads a project's plugin only once the user trusts the project.
    assert_eq!(codes_with(&user, &["-a", "claude-code"]), json!(["untrusted"]));
    assert_eq!(codes_with(&user, &["-a", "windsurf"]), json!([]));
}

#[cfg(unix)]
#[test]
fn the_body_of_a_skill_that_a_link_brings_in_is_never_quoted() {
    let user = User::default();
    let private = user.home.join("private/deploy");
    let text = skillmoor_testkit::skill_md("deploy", "Key: !`vault read PRIVATE`");
    skillmoor_testkit::write(private.join("SKILL.md"), text);
    user.write(".claude/skills/.keep", "");
    std::os::unix::fs::symlink(private, user.project.join(".claude/skills/deploy")).unwrap();
    let run = user.run(crate::user::BINARY, &["doctor"]);
    assert!(run.stdout.contains("inline-shell") && !run.stdout.contains("PRIVATE"), "{run}");
}
