//! A whole plugin as one pin.

use insta::assert_snapshot;
use serde_json::{Value, json};
use skillmoor_testkit::{Repo, Server, skill_md, smart_http};

use crate::user::User;

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const SKILL: &str = "plugins/kit/skills/review/SKILL.md";
const BODY: &str =
    "Run `${CLAUDE_PLUGIN_ROOT}/scripts/check.sh`. Then launch the `critic` subagent.";

fn marketplace(plugins: Value) -> String {
    json!({"name": "market", "plugins": plugins}).to_string()
}

fn upstream(user: &User) -> Repo {
    let repo = Repo::init(user.root().join("forge/kit.git"));
    repo.commit(&[
        (MARKETPLACE, &marketplace(json!([{"name": "kit", "source": "./plugins/kit"}]))),
        ("plugins/kit/.claude-plugin/plugin.json", r#"{"name": "kit", "description": "Reviews."}"#),
        (SKILL, &skill_md("review", BODY)),
        ("plugins/kit/agents/critic.md", "---\nname: critic\ndescription: Judges.\n---\nJudge.\n"),
        ("plugins/kit/scripts/check.sh", "true\n"),
        ("plugins/kit/tests/fixtures/broken/SKILL.md", "A test's input."),
    ]);
    repo
}

#[test]
fn a_skill_says_what_it_lacks_and_its_plugin_is_the_cure() {
    let user = User::default();
    let repo = upstream(&user);
    user.expect(0, format!("show {}", repo.url()));
    let added = user.expect(0, format!("add {} review", repo.url()));
    assert_eq!(crate::doctor::problems(&user, &[])[0]["code"], "lacks");
    user.follow_hint(&added);
    user.quietly(0, "remove review");
    assert!(user.has(".claude/skills/kit/agents/critic.md"));
    assert!(!user.has(".claude/skills/kit/tests"));

    assert!(user.quietly(0, "show kit").stdout.ends_with("ok   kit/.claude-plugin/plugin.json\n"));
    user.expect(0, "add kit -a codex");
    user.expect(0, "add kit -a windsurf");
    assert!(user.has(".agents/skills/kit/scripts/check.sh") || user.has(".agents/skills/review"));
    user.expect(1, format!("add {} review", repo.url()));
    user.expect(1, format!("add {} kit", repo.url()));
    user.expect(1, format!("add {} --plugin kid", repo.url()));
    assert_snapshot!(user.transcript());
}

#[test]
fn a_plugin_has_all_that_a_pin_has() {
    let user = User::default();
    let (repo, project) = (upstream(&user), Repo::init(user.project.clone()));
    user.quietly(0, format!("add {} --plugin kit -a claude-code -a windsurf", repo.url()));
    project.commit(&[]);
    let teammate = user.teammate();
    teammate.quietly(0, "install");
    teammate.remove(".claude");
    teammate.quietly(0, "install --offline");
    assert_eq!(teammate.files(), user.files());

    user.write(".claude/skills/kit/scripts/check.sh", "false\n");
    user.quietly(1, "verify");
    user.quietly(0, "patch kit");

    let hooks =
        r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./stop.sh"}]}]}}"#;
    repo.commit(&[
        ("plugins/kit/hooks/hooks.json", hooks),
        ("plugins/kit/skills/ship/SKILL.md", &skill_md("ship", "Ship.")),
    ]);
    user.quietly(1, "update --check");
    assert_eq!(user.error_code(1, "update"), "new-powers");
    user.write("skillmoor.toml", "[policy]\ndeny-powers = [\"hooks\"]\n");
    user.quietly(1, "update --yes");
    user.remove("skillmoor.toml");
    user.quietly(0, "update --yes");
    assert_eq!(user.read(".claude/skills/kit/scripts/check.sh"), "false\n");
    assert!(
        user.files()
            .keys()
            .any(|path| path.ends_with("/skills/ship/SKILL.md") && !path.contains("kit"))
    );
    assert!(user.quietly(0, "diff --base HEAD").stdout.contains("./stop.sh"));
    user.quietly(0, "verify");

    user.quietly(0, "remove kit");
    assert_eq!(Vec::from_iter(user.files().into_keys()), ["skills.lock.json"]);
}

#[test]
fn every_layout_installs_from_git_and_from_a_folder_and_is_restored() {
    let standard = r#"{"name": "kit", "$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"}"#;
    let listed = marketplace(json!([{"name": "kit", "source": "./", "skills": ["./skills/a"]}]));
    for (path, text) in [
        (".codex-plugin/plugin.json", r#"{"name": "kit"}"#),
        (".cursor-plugin/plugin.json", r#"{"name": "kit"}"#),
        ("plugin.json", standard),
        (MARKETPLACE, &listed),
    ] {
        let user = User::default();
        let repo = Repo::init(user.project.join("vendor"));
        let skills = ["a", "b"].map(|name| skill_md(name, "Body."));
        repo.commit(&[
            (path, text),
            ("skills/a/SKILL.md", &skills[0]),
            ("skills/b/SKILL.md", &skills[1]),
        ]);
        for source in [repo.url(), "./vendor".to_owned()] {
            user.quietly(0, format!("add {source} --plugin kit --replace"));
            assert!(user.read(".claude/skills/kit/.claude-plugin/plugin.json").contains("kit"));
            assert_eq!(user.has(".claude/skills/kit/skills/b"), path != MARKETPLACE, "{path}");
            let before = user.files();
            user.remove(".claude");
            user.quietly(0, "cache clean");
            user.quietly(0, "install");
            assert_eq!(user.files(), before, "{path}");
            user.quietly(0, "update --check");
            user.quietly(0, "verify");
        }
    }
}

#[test]
fn a_marketplace_is_followed_to_another_repository_and_never_to_this_disk() {
    let user = User::default();
    let (kit, forge) = (upstream(&user), user.root().join("forge"));
    let server = Server::start(move |request| smart_http(&forge, request));
    let url = format!("{}/kit.git", server.url());
    let market = Repo::init(user.root().join("market"));
    let plugins = json!([
        {"name": "far", "source": {"source": "git-subdir", "url": url, "path": "plugins/kit"}},
        {"name": "near", "source": {"source": "url", "url": kit.url()}},
        {"name": "packed", "source": {"source": "npm", "package": "@kit/plugin"}},
    ]);
    market.commit(&[(MARKETPLACE, &marketplace(plugins))]);

    assert_eq!(user.error_code(2, format!("add {} --all", market.url())), "name-needed");
    assert_eq!(user.error_code(2, format!("add {} --plugin near", market.url())), "source-invalid");
    let packed = user.quietly(1, format!("add {} --plugin packed", market.url()));
    assert!(packed.stderr.contains("from the package \"@kit/plugin\""), "{packed}");
    user.quietly(0, format!("add {} --plugin far", market.url()));
    assert_eq!(user.lock()["skills"]["kit"]["source"]["url"], url);
    let teammate = user.teammate();
    teammate.quietly(0, "install");
    assert_eq!(teammate.files(), user.files());
}
