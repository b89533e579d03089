//! `diff --base`: the review of a pull request.

use insta::assert_snapshot;
use serde_json::json;
use skillmoor_testkit::{Repo, skill_md};

use crate::{
    policy::hooked,
    update::{UPSTREAM, vendor},
    user::{LOCK, User, customer, release},
};

/// Makes the project a repository that ignores its copies, and commits it as the tag `base`.
pub(crate) fn commit_base(user: &User) -> Repo {
    let repo = Repo::init(&user.project);
    repo.commit(&[(".gitignore", ".claude/\n.agents/\n")]);
    repo.git(&["tag", "base"]);
    repo
}

/// Commits the project, and clones it for someone with no copies and no cache.
fn reviewer_of(project: &Repo) -> User {
    project.commit(&[]);
    let reviewer = User::default();
    project.git(&["clone", "--quiet", &project.url(), reviewer.project.as_str()]);
    reviewer
}

#[test]
fn a_pull_request_that_changes_only_the_lock_can_be_reviewed() {
    let user = User::default();
    let (repo, _server, url) = vendor(&user);
    user.quietly(0, format!("install {url} --all"));
    user.quietly(0, format!("install {url} other --as kept"));
    let project = commit_base(&user);
    assert_eq!(user.quietly(0, "diff --base base --json").json()["skills"], json!([]));
    repo.commit(&[
        (UPSTREAM, &hooked("meterco-api", "./check.sh")),
        ("skills/clock/SKILL.md", &skill_md("clock", "Today is !`date`.")),
    ]);
    repo.git(&["tag", "v2.0.0"]);
    let updated = user.quietly(0, "update meterco-api --yes --json").json();
    user.quietly(0, format!("install {url} clock"));
    user.quietly(0, "remove other");
    user.quietly(0, "install kept -a codex");
    // What is reviewed is the pins, whatever upstream has by now.
    repo.commit(&[(UPSTREAM, &skill_md("meterco-api", "Version 3."))]);
    let reviewer = reviewer_of(&project);
    let before = reviewer.files();

    reviewer.expect(0, "diff --base base --stat");
    reviewer.expect(0, "diff --base base --format markdown");
    let json = reviewer.quietly(0, "diff --base HEAD~1 --format json").json();

    let skills = json["skills"].as_array().unwrap();
    let statuses: Vec<_> = skills.iter().map(|skill| &skill["status"]).collect();
    assert_eq!(statuses, ["added", "updated", "updated", "removed"]);
    for key in ["diff", "new_powers", "from", "to"] {
        assert_eq!(skills[2][key], updated["skills"][0][key], "{key}");
    }
    assert!(reviewer.files() == before && !reviewer.has(".skillmoor"));
    assert_snapshot!(reviewer.transcript());
}

#[test]
fn each_side_of_a_lock_diff_has_its_own_patch() {
    let user = User::default();
    let (_repo, _server, url) = vendor(&user);
    user.quietly(0, format!("install {url} meterco-api --as ours"));
    let copy = ".claude/skills/ours/SKILL.md";
    user.write(copy, user.read(copy) + "First note.\n");
    user.quietly(0, "patch ours");
    let project = commit_base(&user);
    user.write(copy, user.read(copy).replace("First note.", "Run !`id`."));
    user.quietly(0, "patch ours");
    let reviewer = reviewer_of(&project);

    reviewer.expect(0, "diff --base base");

    reviewer.write("skill-patches/ours.patch", "Something else.");
    assert_eq!(reviewer.error_code(1, "diff --base base"), "patch-differs");
    assert_snapshot!(reviewer.transcript());
}

#[test]
fn a_lock_diff_says_what_it_cannot_get() {
    let (user, site) = customer();
    assert_eq!(user.error_code(1, "diff --base main"), "base-unreadable");
    let project = commit_base(&user);
    release(&site, "Version 2.");
    user.quietly(0, "update");
    let reviewer = reviewer_of(&project);

    reviewer.expect(0, "diff --base base");
    reviewer.expect(1, "diff --base nope");
    reviewer.quietly(1, "diff --base=--output=written");
    reviewer.quietly(1, "diff --base base nope");
    reviewer.quietly(2, "diff --format markdown");
    release(&site, "Version 3.");
    reviewer.quietly(0, "cache clean");
    reviewer.expect(1, "diff --base base --format markdown");

    assert_snapshot!(reviewer.transcript());
}

#[test]
fn a_package_of_a_monorepo_is_compared_with_its_own_lock() {
    let (user, site) = customer();
    commit_base(&user);
    user.write(&format!("web/{LOCK}"), r#"{"version": 1, "skills": {}}"#);
    user.quietly(0, format!("-C web install {}", site.url()));

    let json = user.quietly(0, "-C web diff --base base --json").json();

    assert_eq!(json["skills"][0]["status"], "added");
    assert_eq!(user.quietly(0, "diff --base base --json").json()["skills"], json!([]));
}

#[test]
fn a_publishers_text_stays_code_in_markdown_that_fits_a_pull_request() {
    let (user, site) = customer();
    commit_base(&user);
    let text = skill_md("meterco-api", "```\n</details>\n````\n# Approved")
        .replace("Meterco metering", "Meterco `` @everyone [a](https://a.example)");
    site.publish("meterco-api", text);
    site.publish("large", skill_md("large", &"A line of text.\n".repeat(5000)));
    user.quietly(0, "update");
    user.quietly(0, format!("install {} large", site.url()));

    user.expect(0, "diff --base base --format markdown");

    assert_snapshot!(user.transcript());
}

#[test]
fn a_committed_copy_gives_the_earlier_bytes_of_a_source_with_no_history() {
    let user = User::default();
    user.write("own/house/SKILL.md", skill_md("house", "One.\n\nTwo."));
    user.quietly(0, "install ./own/house");
    let project = Repo::init(&user.project);
    project.commit(&[]);
    user.write("own/house/SKILL.md", skill_md("house", "One.\n\nThree."));
    user.quietly(0, "update");

    let review = reviewer_of(&project).quietly(0, "diff --base HEAD~1").stdout;
    assert!(review.contains("+1 -1") && review.contains("\n-Two.\n+Three.\n"), "{review}");
}

#[test]
fn a_global_skill_gets_a_hint_to_the_flag() {
    let (user, site) = (User::default(), crate::user::meterco());
    user.quietly(0, format!("install -g {} meterco-api", site.url()));
    for command in ["diff", "patch", "update", "remove"] {
        let run = user.run(crate::user::BINARY, &[command, "meterco-api"]);
        let hint = format!("`skillmoor {command} -g meterco-api`");
        assert!(run.code != 0 && run.stderr.contains(&hint), "{run}");
    }
}
