//! `install` resolves a merge conflict in the lock.

use insta::assert_snapshot;
use skillmoor_testkit::{Repo, Site, skill_md};

use crate::user::{COPY, LOCK, User, customer, release};

/// Runs `ours` and `theirs` on two branches, and merges them.
fn merge(user: &User, [ours, theirs]: [&dyn Fn(); 2]) {
    let repo = Repo::init(user.project.clone());
    let ignored = if user.has(".gitignore") { user.read(".gitignore") } else { ".claude\n".into() };
    repo.commit(&[(".gitignore", &ignored)]);
    repo.git(&["branch", "ours"]);
    repo.git(&["checkout", "--quiet", "-b", "theirs"]);
    theirs();
    repo.commit(&[]);
    repo.git(&["checkout", "--quiet", "ours"]);
    user.quietly(0, "install");
    ours();
    repo.commit(&[]);
    let identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
    user.run("git", &[&identity[..], &["merge", "theirs"]].concat());
    assert!(user.read(LOCK).contains("<<<<<<<"));
}

fn add(user: &User, site: &Site, name: &str) {
    site.publish(name, skill_md(name, "Body."));
    user.quietly(0, format!("add {} {name}", site.url()));
}

#[test]
fn what_either_side_added_stays_and_what_one_removed_goes() {
    let (user, site) = customer();
    add(&user, &site, "first");
    let theirs = || {
        add(&user, &site, "theirs");
        user.quietly(0, "remove first");
    };
    merge(&user, [&|| add(&user, &site, "ours"), &theirs]);

    user.expect(1, "verify");
    user.expect(0, "install");
    let names = Vec::from_iter(user.lock()["skills"].as_object().unwrap().keys().cloned());
    assert_eq!(names, ["meterco-api", "ours", "theirs"]);
    assert!(user.has(".claude/skills/theirs") && !user.has(".claude/skills/first"));
    user.teammate().quietly(0, "install");
    assert_snapshot!(user.transcript());
}

#[test]
fn a_pin_that_both_sides_moved_is_the_users_to_choose() {
    let (user, site) = customer();
    let update = |body: &str| {
        release(&site, body);
        user.quietly(0, "update");
    };
    merge(&user, [&|| update("Ours."), &|| update("Theirs.")]);

    user.expect(1, "install");
    assert!(user.read(LOCK).contains("<<<<<<<"));
    user.expect(0, "install --theirs meterco-api");
    assert!(user.read(COPY).contains("Theirs."));
    assert_snapshot!(user.transcript());
}

#[test]
fn the_chosen_side_settles_a_committed_copy_and_its_patch_too() {
    let (user, _site) = customer();
    user.write(".gitignore", "");
    let patch = |text: &str| {
        user.write(COPY, user.read(COPY).replace("Version 1.", text));
        user.quietly(0, "patch meterco-api");
    };
    merge(&user, [&|| patch("Ours."), &|| patch("Theirs.")]);
    let mixed = user.read(COPY);

    user.quietly(0, "install --theirs meterco-api");
    assert!(user.read(COPY).contains("Theirs.") && !user.read(COPY).contains("Ours."));
    user.quietly(0, "verify");
    user.write(COPY, mixed);
    assert_eq!(user.error_code(1, "patch meterco-api"), "edit-unrecordable");
}
