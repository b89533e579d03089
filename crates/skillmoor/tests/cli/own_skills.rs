//! The skills that are written in the project.

use insta::assert_snapshot;
use skillmoor_testkit::{Repo, skill_md};

use crate::{
    policy::hooked,
    user::{LOCK, User},
};

const ORIGINAL: &str = "skills/deploy/SKILL.md";
const SEEN: &str = ".claude/skills/deploy/SKILL.md";

/// Without `links`, git is set up as on most Windows machines.
fn team(links: bool) -> User {
    let user = User::default();
    // Windows gets copies whatever git says, and these tests then need no git.
    if cfg!(unix) {
        Repo::init(user.project.clone()).git(&["config", "core.symlinks", &links.to_string()]);
    }
    user.write("skillmoor.toml", "agents = [\"claude-code\", \"codex\"]\nown = [\"skills\"]\n\n[policy]\nrequire-lock = true\ndeny-powers = [\"hooks\"]\n");
    user.write(ORIGINAL, skill_md("deploy", "One."));
    user
}

#[test]
fn each_agent_sees_each_own_skill_in_every_clone_and_the_lock_knows_none() {
    for links in [true, false] {
        let user = team(links);
        let repo = Repo::init(user.project.clone());
        user.quietly(1, "verify");
        user.quietly(0, "install");
        assert_eq!(user.project.join(".claude/skills/deploy").is_symlink(), links && cfg!(unix));
        assert_eq!(user.read(".agents/skills/deploy/SKILL.md"), user.read(ORIGINAL));
        user.quietly(0, "verify");

        repo.commit(&[]);
        let teammate = User::default();
        let symlinks = format!("--config=core.symlinks={}", links && cfg!(unix));
        repo.git(&["clone", "--quiet", &symlinks, ".", teammate.project.as_str()]);
        for user in [&user, &teammate] {
            user.quietly(0, "install");
            user.write(ORIGINAL, skill_md("deploy", "Two."));
            user.write("skills/test/SKILL.md", skill_md("test", "New."));
            user.quietly(1, "verify");
            user.quietly(0, "install");
            assert!(user.read(SEEN).contains("Two.") && user.has(".claude/skills/test/SKILL.md"));

            user.remove("skills/test");
            user.quietly(0, "install");
            assert!(user.project.join(".claude/skills/test").symlink_metadata().is_err());
            user.quietly(0, "verify");
            assert!(!user.has(LOCK));
        }
    }
}

#[test]
fn an_edit_in_a_copy_is_never_lost() {
    let user = team(false);
    user.expect(0, "install");
    user.write(SEEN, skill_md("deploy", "Edited in the copy."));
    user.write(ORIGINAL, skill_md("deploy", "Two."));
    user.expect(1, "verify");
    user.expect(1, "install");
    user.expect(1, "remove deploy");
    user.remove("skills/deploy");
    user.run(crate::user::BINARY, &["install"]);
    assert!(user.read(SEEN).contains("Edited in the copy."));
    assert_snapshot!(user.transcript());
}

#[test]
fn the_policy_binds_own_skills_and_their_folder_is_in_the_project() {
    let user = team(true);
    user.write(ORIGINAL, hooked("deploy", "./run.sh"));
    user.quietly(1, "install");
    assert!(!user.has(SEEN));
    user.quietly(1, "verify");

    user.write("skillmoor.toml", "own = [\"../elsewhere\"]\n");
    assert_eq!(user.error_code(1, "install"), "config-invalid");
}

#[test]
fn an_agents_folder_may_be_the_own_one() {
    let user = User::default();
    user.write(
        "skillmoor.toml",
        "agents = [\"claude-code\", \"codex\"]\nown = [\".agents/skills\"]\n",
    );
    user.write(".agents/skills/deploy/SKILL.md", skill_md("deploy", "One."));
    user.write("vendor/SKILL.md", skill_md("vendor", "Theirs."));
    user.quietly(0, "add ./vendor");
    user.quietly(0, "install");
    assert!(user.has(SEEN));
    assert_eq!(user.quietly(0, "verify --json").json()["warnings"], serde_json::json!([]));
}

#[test]
fn a_dotfiles_repository_serves_a_second_machine() {
    let user = User::default();
    skillmoor_testkit::write(
        user.home.join("dotfiles/skills/notes/SKILL.md"),
        skill_md("notes", "Mine."),
    );
    skillmoor_testkit::write(
        user.home.join(".config/skillmoor/skillmoor.toml"),
        "own = [\"~/dotfiles/skills\"]\n",
    );
    user.quietly(0, "install -g");
    assert!(user.home.join(".claude/skills/notes/SKILL.md").is_file());
    user.quietly(0, "verify -g");
}

#[test]
#[cfg(unix)]
fn a_committed_copy_that_is_only_behind_is_refreshed_in_a_new_clone() {
    for (edited, code) in [(ORIGINAL, 0), (SEEN, 1)] {
        let user = team(false);
        user.quietly(0, "install");
        let repo = Repo::init(user.project.clone());
        repo.commit(&[]);
        repo.commit(&[(edited, &skill_md("deploy", "Two."))]);
        user.remove(".skillmoor");
        assert!(user.quietly(0, "diff deploy").stdout.contains("Two."));
        user.quietly(code, "install");
        assert!(user.read(SEEN).contains("Two."));
    }
}

#[test]
fn no_pin_takes_an_own_skills_place_and_a_lost_folder_is_named() {
    let user = team(true);
    user.quietly(0, "install");
    user.write("vendor/deploy/SKILL.md", skill_md("deploy", "Theirs."));
    assert_eq!(user.error_code(1, "add ./vendor/deploy"), "name-conflict");
    assert!(user.read(SEEN).contains("One."));

    user.remove("skills");
    assert_eq!(user.quietly(0, "install --json").json()["warnings"][0]["code"], "own-missing");
}
