//! A skill brings the skills that it can't work without.

use insta::assert_snapshot;
use serde_json::json;
use skillmoor_testkit::{Repo, skill_md};

use crate::user::User;

/// `grill-me` runs `grilling`, which reads `basics`. `extra` is only mentioned.
fn upstream(user: &User) -> Repo {
    let repo = Repo::init(user.root().join("upstream"));
    repo.commit(&[
        (
            "skills/grill-me/SKILL.md",
            &skill_md(
                "grill-me",
                "Run the `/grilling` skill.\n\n## See also\n\n- [extra](../extra/SKILL.md)",
            ),
        ),
        ("skills/grilling/SKILL.md", &skill_md("grilling", "First read `../basics/SKILL.md`.")),
        ("skills/basics/SKILL.md", &skill_md("basics", "Basics.")),
        ("skills/extra/SKILL.md", &skill_md("extra", "Extra.")),
    ]);
    repo
}

fn pinned(user: &User) -> String {
    let lock = user.lock();
    Vec::from_iter(lock["skills"].as_object().unwrap().keys().cloned()).join(" ")
}

#[test]
fn needs_come_and_go_with_the_skill_that_has_them() {
    let user = User::default();
    let repo = upstream(&user);
    user.expect(0, format!("add {} grill-me", repo.url()));
    assert_eq!(pinned(&user), "basics grill-me grilling");
    assert_eq!(user.lock()["version"], 3);
    assert_eq!(user.lock()["skills"]["grill-me"]["needs"], json!(["grilling"]));

    let teammate = user.teammate();
    teammate.quietly(0, "install");
    assert_eq!(teammate.files(), user.files());

    user.quietly(0, "add grill-me -a codex");
    assert!(user.has(".agents/skills/basics/SKILL.md"));
    user.expect(1, "remove grilling");
    user.expect(0, "remove grill-me");
    assert_eq!(pinned(&user), "");
    assert!(!user.has(".claude/skills/basics"));
    assert_snapshot!(user.transcript());
}

#[test]
fn a_needed_skill_that_was_also_named_stays() {
    let user = User::default();
    let repo = upstream(&user);
    user.quietly(0, format!("add {} grill-me", repo.url()));
    user.quietly(0, format!("add {} basics", repo.url()));
    user.quietly(0, "remove grill-me");
    assert_eq!(pinned(&user), "basics");
    assert_eq!(user.lock()["version"], 1);
}

#[test]
fn an_update_brings_a_new_need_and_none_that_was_declined() {
    let user = User::default();
    let repo = upstream(&user);
    user.quietly(0, format!("add {} grill-me --no-deps", repo.url()));
    assert_eq!(pinned(&user), "grill-me");

    let text = skill_md("grill-me", "Run the `/grilling` skill. Then run the `/extra` skill.");
    repo.commit(&[("skills/grill-me/SKILL.md", &text)]);
    let json = user.quietly(0, "update --json").json();
    assert_eq!(json["skills"][0]["needed_by"], json!(["grill-me"]));
    assert_eq!(pinned(&user), "extra grill-me");
    user.quietly(0, "verify");
}

#[test]
fn a_refused_skill_brings_nothing_and_its_terms_are_its_own() {
    let user = User::default();
    let repo = upstream(&user);
    user.write(".claude/skills/grill-me/SKILL.md", "Mine.");
    user.quietly(1, format!("add {} grill-me", repo.url()));
    assert!(!user.has(".claude/skills/grilling"));

    user.quietly(0, format!("add {} grill-me --as ask-me --terms Meterco", repo.url()));
    assert_eq!(pinned(&user), "ask-me basics grilling");
    assert!(user.lock()["skills"]["grilling"]["terms"].is_null());
}

#[test]
fn terms_reach_no_need_that_is_pinned_already() {
    let user = User::default();
    let repo = upstream(&user);
    user.quietly(0, format!("add {} grilling", repo.url()));
    user.quietly(0, format!("add {} grill-me -a codex --terms Meterco", repo.url()));
    user.quietly(0, "add grill-me -a windsurf --terms Meterco");
    assert!(user.has(".agents/skills/grilling"));
    assert!(user.lock()["skills"]["grilling"]["terms"].is_null());
}

#[test]
fn a_missing_need_is_reported_until_it_is_installed() {
    let user = User::default();
    let repo = upstream(&user);
    let added = user.quietly(0, format!("add {} grilling --no-deps", repo.url()));
    assert!(added.stderr.contains("grilling requires basics"), "{added}");
    assert_eq!(user.quietly(0, "doctor --json").json()["problems"][0]["code"], "requires-missing");
    user.quietly(0, format!("add {} basics", repo.url()));
    assert_eq!(user.quietly(0, "doctor --json").json()["problems"], json!([]));
    assert_eq!(user.error_code(1, "remove basics"), "still-needed");
}

#[test]
fn of_two_skills_with_one_name_the_nearer_is_needed() {
    let user = User::default();
    let repo = Repo::init(user.root().join("upstream"));
    repo.commit(&[
        ("one/skills/setup/SKILL.md", &skill_md("setup", "One.")),
        ("two/skills/setup/SKILL.md", &skill_md("setup", "Two.")),
        ("two/skills/run/SKILL.md", &skill_md("run", "Read `../setup/SKILL.md` first.")),
    ]);
    user.quietly(0, format!("add {} run", repo.url()));
    assert!(user.read(".claude/skills/setup/SKILL.md").contains("Two."));

    user.quietly(0, "remove run");
    user.quietly(0, format!("add {} --skill ./one/skills/setup", repo.url()));
    let added = user.quietly(0, format!("add {} run", repo.url()));
    assert!(added.stderr.contains("another skill has that name"), "{added}");
}

#[test]
fn a_new_need_with_a_power_holds_back_the_skill_that_would_bring_it() {
    let user = User::default();
    let repo = upstream(&user);
    user.quietly(0, format!("add {} grilling", repo.url()));
    repo.commit(&[
        ("skills/grilling/SKILL.md", &skill_md("grilling", "Run the `/extra` skill.")),
        ("skills/extra/SKILL.md", &skill_md("extra", "It is !`date`.")),
    ]);
    user.quietly(1, "update");
    assert!(user.read(".claude/skills/grilling/SKILL.md").contains("basics"));
    let taken = user.quietly(0, "update grilling --yes");
    assert!(taken.stderr.contains("nothing needs basics any more"), "{taken}");
    assert_eq!(pinned(&user), "basics extra grilling");
}
