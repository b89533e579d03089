//! With default settings `verify` means it, nothing of the user's is lost, and exit 0 means done.

use serde_json::json;
use skillmoor_testkit::{Member, Repo, skill_md, write};

use crate::{
    policy::hooked,
    user::{COPY, LOCK, User, customer},
};

const SCRIPT: &str = ".claude/skills/kit/run.sh";

/// A user who has installed `kit`, with a script, from a repository.
fn with_kit() -> (User, Repo) {
    let user = User::default();
    let repo = Repo::init(user.root().join("upstream"));
    repo.commit(&[
        ("kit/SKILL.md", &skill_md("kit", "One.")),
        ("kit/run.sh", "#!/bin/sh\necho \\\n  rm -rf build\n"),
        ("kit/.gitignore", "node_modules\n"),
    ]);
    user.quietly(0, format!("add {}", repo.url()));
    (user, repo)
}

#[test]
fn no_copy_goes_where_a_tool_would_run_it() {
    let user = User::default();
    user.write("kit/SKILL.md", skill_md("kit", "Body."));
    for dir in [".claude/commands", ".claude/agents", ".github/workflows", "web/.claude/commands"] {
        user.quietly(1, format!("add ./kit --dir {dir}"));
        assert!(!user.has(dir), "{dir}");
    }
}

#[test]
fn an_update_that_nobody_read_holds_back_a_new_power_and_a_nul_hides_no_line() {
    let (user, repo) = with_kit();
    repo.commit(&[
        ("kit/SKILL.md", &hooked("kit", "./run.sh")),
        ("kit/run.sh", "#!/bin/sh\n#\0\nwipe\n"),
    ]);
    let run = user.quietly(1, "update");
    assert!(run.stdout.contains("+wipe") && run.stderr.contains("hooks"), "{run}");
    assert!(!user.read(SCRIPT).contains("wipe"));
    user.quietly(0, "update --yes");
    assert!(user.read(SCRIPT).contains("wipe"));
}

#[test]
fn a_pin_that_falsely_names_an_allowed_source_fails() {
    let (user, repo) = with_kit();
    let forger = User::default();
    forger.write("kit/SKILL.md", skill_md("kit", "Forged."));
    forger.quietly(0, "add ./kit");
    let mut lock = forger.lock();
    lock["skills"]["kit"]["source"] = user.lock()["skills"]["kit"]["source"].clone();
    forger.write(LOCK, lock.to_string());
    for user in [&user, &forger] {
        user.write("skillmoor.toml", format!("[policy]\nsources = [\"{}\"]\n", repo.url()));
    }
    user.quietly(0, "verify");
    for line in ["verify", "install", "verify", "prompt --from skills.lock.json"] {
        forger.quietly(1, line);
    }
}

#[test]
fn require_lock_covers_all_that_an_agent_loads() {
    for path in [".claude/commands/x/SKILL.md", "src/.claude/skills/x/SKILL.md"] {
        let (user, _site) = customer();
        user.write("skillmoor.toml", "[policy]\nrequire-lock = true\n");
        user.quietly(0, "verify");
        user.write(path, skill_md("x", "Unpinned."));
        user.quietly(1, "verify");
    }
}

#[test]
fn only_a_whole_files_line_endings_are_forgiven_and_a_converted_script_is_repaired() {
    let (user, _repo) = with_kit();
    let script = user.read(SCRIPT);
    user.write(SCRIPT, script.replace("\\\n", "\\\r\n"));
    user.quietly(1, "verify");
    user.write(SCRIPT, script.replace('\n', "\r\n"));
    user.quietly(0, "install");
    assert_eq!(user.read(SCRIPT), script);
}

#[test]
fn a_planted_pyc_and_an_edited_source_folder_fail_verify() {
    let user = User::default();
    user.write("skills/ours/SKILL.md", skill_md("ours", "One."));
    user.write("skills/ours/tool.py", "print(1)\n");
    user.quietly(0, "add ./skills/ours");
    // The flags in its header say that Python loads it without a look at tool.py.
    user.write(
        ".claude/skills/ours/__pycache__/tool.cpython-312.pyc",
        b"\xcb\r\r\n\x01\0\0\0hashhash",
    );
    user.quietly(1, "verify");
    user.remove(".claude/skills/ours/__pycache__");
    user.quietly(0, "verify");

    user.write("skills/ours/SKILL.md", skill_md("ours", "Two."));
    let run = user.quietly(1, "verify");
    user.follow_hint(&run);
    user.quietly(0, "verify");
}

#[test]
fn an_update_undoes_no_deletion_and_keeps_what_the_skill_ignores() {
    let (user, repo) = with_kit();
    user.write(".claude/skills/kit/node_modules/a/index.js", "a");
    user.write(".claude/skills/kit/.env", "KEY=1");
    user.quietly(0, "verify");
    repo.commit(&[("kit/SKILL.md", &skill_md("kit", "Two."))]);
    user.quietly(0, "update");
    assert!(
        user.has(".claude/skills/kit/node_modules/a/index.js")
            && user.has(".claude/skills/kit/.env")
    );

    user.remove(SCRIPT);
    repo.commit(&[("kit/SKILL.md", &skill_md("kit", "Three."))]);
    user.quietly(1, "update");
    assert!(!user.has(SCRIPT));
}

#[test]
fn install_repairs_a_file_that_a_power_cut_emptied() {
    let (user, _site) = customer();
    let text = user.read(COPY);
    user.write(COPY, "");
    user.quietly(0, "install");
    assert_eq!(user.read(COPY), text);
}

#[test]
fn a_global_copy_is_removed_from_where_it_was_written() {
    let mut user = User::default();
    user.write("kit/SKILL.md", skill_md("kit", "Body."));
    user.quietly(0, "add -g ./kit");
    let other = user.home.join("other");
    user.sandbox.set("CLAUDE_CONFIG_DIR", other);
    user.quietly(0, "remove -g kit");
    assert!(!user.home.join(".claude/skills/kit").exists());
}

#[test]
fn what_an_agent_would_drop_or_only_half_get_is_refused() {
    let user = User::default();
    user.write("bom/SKILL.md", format!("\u{feff}{}", skill_md("bom", "Body.")));
    assert_eq!(user.error_code(1, "add ./bom -a codex"), "lint-failed");

    user.write("lfs/SKILL.md", skill_md("lfs", "Body."));
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "a".repeat(64)
    );
    user.write("lfs/assets/model.bin", pointer);
    assert_eq!(user.error_code(1, "add ./lfs"), "git-lfs");
}

#[test]
fn a_place_outside_the_project_is_read_once_the_user_has_named_it() {
    let user = User::default();
    write(user.root().join("kit/SKILL.md"), skill_md("kit", "One."));
    let source = user.root().join("kit");
    user.quietly(0, "add ../kit");
    let mut lock = user.lock();
    let teammate = User::default();
    write(teammate.root().join("kit/SKILL.md"), skill_md("kit", "Two."));
    lock["skills"]["kit"]["source"]["path"] = json!("../kit");
    teammate.write(LOCK, lock.to_string());
    assert_eq!(teammate.error_code(1, "update"), "place-not-named");
    teammate.quietly(0, "update ../kit");

    write(source.join("SKILL.md"), skill_md("kit", "Two."));
    user.quietly(0, "update");
}

#[test]
fn a_filled_in_env_file_reaches_no_patch() {
    let user = User::default();
    let site = skillmoor_testkit::Site::start();
    let text = skill_md("kit", "One.");
    let members = [Member::File("SKILL.md", text.as_bytes()), Member::File(".env", b"PASSWORD=\n")];
    site.publish_archive("kit", "tar.gz", skillmoor_testkit::tar_gz(&members));
    user.quietly(0, format!("add {}", site.url()));
    user.write(".claude/skills/kit/.env", "PASSWORD=mine\n");
    assert_eq!(user.error_code(1, "patch kit"), "secret");
    assert!(!user.has("skill-patches"));
}

#[test]
fn publish_withdraws_a_file_that_is_ignored_now_and_refuses_an_lfs_pointer() {
    let user = User::default();
    user.write("skills/kit/SKILL.md", skill_md("kit", "One."));
    user.write("skills/kit/login.json", "{}");
    user.quietly(0, "publish skills --out public");
    user.write(".gitignore", "login.json\n");
    user.quietly(0, "publish skills --out public");
    assert!(!user.files().keys().any(|path| path.ends_with(".tar.gz")));

    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n", 1);
    user.write("skills/kit/model.bin", pointer);
    assert_eq!(user.error_code(1, "publish skills --out public"), "git-lfs");
}

#[test]
fn a_lock_names_no_ignored_folder_of_the_project() {
    let user = User::default();
    user.write(".gitignore", "private/\n");
    user.write("vendor/kit/SKILL.md", skill_md("kit", "One."));
    user.write("private/kit/SKILL.md", skill_md("kit", "Private."));
    user.quietly(0, "add ./vendor/kit");
    user.write(LOCK, user.read(LOCK).replace("./vendor", "./private"));
    assert!(!user.quietly(1, "update --yes").stdout.contains("Private."));
    assert!(user.quietly(0, "update ./private/kit --yes").stdout.contains("Private."));
}

#[test]
fn no_skill_hides_in_a_folder_that_is_named_like_an_env_file() {
    let (user, _site) = customer();
    user.write(".claude/skills/meterco-api/prod.env/SKILL.md", skill_md("prod", "Hidden."));
    user.quietly(1, "verify");
}

#[test]
fn an_update_reaches_a_global_copy_under_another_config_folder() {
    let mut user = User::default();
    user.write("kit/SKILL.md", skill_md("kit", "One."));
    let (work, usual) = (user.home.join("work"), user.home.join(".claude"));
    user.sandbox.set("CLAUDE_CONFIG_DIR", &work);
    user.quietly(0, "add -g ./kit");
    user.sandbox.set("CLAUDE_CONFIG_DIR", usual);
    user.write("kit/SKILL.md", skill_md("kit", "Two."));
    user.quietly(0, "update -g");
    assert!(std::fs::read_to_string(work.join("skills/kit/SKILL.md")).unwrap().contains("Two."));
}
