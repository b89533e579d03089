//! Skills from real git repositories.

use insta::assert_snapshot;
use serde_json::json;
use skillmoor_testkit::{Repo, skill_md, write};

use crate::user::{COPY, LOCK, User};

const UPSTREAM: &str = "packages/sdk/agent/SKILL.md";

fn upstream(user: &User) -> (Repo, String) {
    let repo = Repo::init(user.root().join("upstream"));
    let commit = repo.commit(&[(UPSTREAM, &skill_md("meterco-api", "Version 1."))]);
    (repo, commit)
}

#[test]
fn a_skill_at_any_depth_is_pinned_to_its_commit() {
    let user = User::default();
    let (repo, first) = upstream(&user);
    user.expect(0, format!("install git+{}", repo.url()));
    let source = &user.lock()["skills"]["meterco-api"]["source"];
    assert_eq!((&source["commit"], &source["path"]), (&json!(first), &json!("packages/sdk/agent")));

    repo.commit(&[("README.md", "Only this changed.")]);
    user.expect(0, "update --check");
    repo.commit(&[(UPSTREAM, &skill_md("meterco-api", "Version 2."))]);
    user.remove(".claude");
    user.quietly(0, "cache clean");
    user.expect(0, "install");
    assert!(user.read(COPY).contains("Version 1."));
    user.expect(1, "update --check");
    user.expect(0, "update");

    assert!(user.read(COPY).contains("Version 2."));
    assert_snapshot!(user.transcript());
}

#[test]
fn a_ref_is_a_tag_a_branch_or_a_commit() {
    let user = User::default();
    let (repo, first) = upstream(&user);
    repo.git(&["tag", "-a", "v1", "-m", "v1"]);
    repo.git(&["branch", "release/1"]);
    repo.commit(&[(UPSTREAM, &skill_md("meterco-api", "Version 2."))]);

    for reference in ["v1", "release/1", &first, &first[..8]] {
        user.quietly(0, format!("install git+{}#{reference} --replace", repo.url()));
        user.quietly(0, "update --check");
        assert!(user.read(COPY).contains("Version 1."), "{reference}");
    }
    assert_eq!(user.error_code(1, format!("install git+{}#nope", repo.url())), "not-found");
}

#[test]
fn forge_addresses_go_through_the_users_git_settings() {
    let user = User::default();
    let (repo, _) = upstream(&user);
    repo.git(&["branch", "release/1"]);
    let forges = ["https://github.com/", "https://gitlab.com/", "git@github.com:"];
    let rules = forges.map(|forge| format!("insteadOf = {forge}meterco/sdk.git\n")).concat();
    // No other transport can run, so a rule that missed would reach nothing.
    let settings = format!(
        "[url \"{}\"]\n{rules}[http]\nproxy = 127.0.0.1:9\n[core]\nsshCommand = false\n",
        repo.url()
    );
    write(user.home.join(".gitconfig"), settings);

    for source in [
        "meterco/sdk",
        "meterco/sdk --path packages/sdk",
        "git@github.com:meterco/sdk.git#main",
        "https://github.com/meterco/sdk/tree/release/1/packages/sdk/agent",
        "https://gitlab.com/meterco/sdk/-/tree/main/packages",
    ] {
        user.quietly(0, format!("install {source} --replace"));
        assert!(!user.read(LOCK).contains("file:"), "{source}");
        user.quietly(0, "remove meterco-api");
    }
}

#[test]
fn bytes_are_the_blobs_whatever_git_would_convert() {
    let mut user = User::default();
    let (repo, _) = upstream(&user);
    let note = "$Format:%H$\n";
    repo.commit(&[
        (".gitattributes", "* export-subst text eol=crlf\n"),
        ("packages/sdk/agent/note.txt", note),
    ]);
    write(user.home.join(".gitconfig"), "[core]\nautocrlf = true\n");
    user.sandbox.set("GIT_DIR", "/nowhere");

    user.quietly(0, format!("install git+{}", repo.url()));
    assert_eq!(user.read(".claude/skills/meterco-api/note.txt"), note);
}

#[test]
fn history_and_other_files_are_not_fetched() {
    let user = User::default();
    let (repo, first) = upstream(&user);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.commit(&[("app/big.bin", "large")]);
    // A fetch that wanted the first commit or the other file would now fail.
    let root = repo.git(&["rev-parse", &format!("{first}^{{tree}}")]);
    for id in [root, repo.git(&["rev-parse", "HEAD:app/big.bin"])] {
        std::fs::remove_file(repo.path().join(".git/objects").join(&id[..2]).join(&id[2..]))
            .unwrap();
    }
    user.quietly(0, format!("install git+{}", repo.url()));
    assert!(user.has(COPY));
}

#[test]
fn a_marketplace_or_a_path_settles_a_shared_name() {
    let user = User::default();
    let (repo, _) = upstream(&user);
    repo.commit(&[("plugins/meter/skills/api/SKILL.md", &skill_md("meterco-api", "Plugin."))]);
    user.expect(1, format!("install git+{}", repo.url()));
    user.expect(0, format!("install git+{} --path packages --dry-run", repo.url()));

    let marketplace = json!({"plugins": [{"name": "meter", "source": "./plugins/meter"}]});
    repo.commit(&[(".claude-plugin/marketplace.json", &marketplace.to_string())]);
    user.expect(0, format!("install git+{}", repo.url()));

    assert!(user.read(COPY).contains("Plugin."));
    assert_snapshot!(user.transcript());
}

#[test]
fn a_lock_cannot_give_git_an_option_or_a_command() {
    let user = User::default();
    let (repo, _) = upstream(&user);
    user.quietly(0, format!("install git+{}", repo.url()));
    let (good, marker) = (user.lock(), user.root().join("ran"));

    for (key, value) in [
        ("url", format!("--upload-pack=touch {marker}")),
        ("url", format!("ext::touch {marker}")),
        ("url", format!("ssh://-oProxyCommand=touch {marker}/r")),
        ("ref", format!("--upload-pack=touch {marker}")),
        ("commit", "--all".to_owned()),
        ("path", "../..".to_owned()),
    ] {
        let mut lock = good.clone();
        lock["skills"]["meterco-api"]["source"][key] = json!(value);
        user.write(LOCK, lock.to_string());
        assert_eq!(user.error_code(1, "update"), "lock-invalid", "{value}");
    }
    assert!(!marker.exists());
}
