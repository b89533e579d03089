//! What `doctor --fix` must leave alone.

use insta::assert_snapshot;
use skillmoor_testkit::skill_md;

use crate::{list::add, user::User};

#[test]
fn a_repair_overwrites_nothing() {
    let user = User::default();
    add(&user, ".claude/skills/twin", "description: Use for one.");
    add(&user, ".claude/skills/group/twin", "description: Use for two.");
    user.write(".cursor/rules/a.md", "---\nalwaysApply: true\n---\n");
    user.write(".cursor/rules/a.mdc", "other");
    add(&user, ".claude/skills/disabled/parked", "description: Use for three.");
    add(&user, ".claude/skills/submodule/one", "description: Use for four.");
    user.write(".claude/skills/submodule/.git", "gitdir: elsewhere");
    user.write(".claude/skills/flat.md", skill_md("flat", "See [more](flat-notes/a.md)."));
    let before = user.files();
    user.quietly(1, "doctor --fix");
    assert_eq!(user.files(), before);
}

#[cfg(unix)]
#[test]
fn a_skill_that_was_shared_with_another_agent_follows_its_edits() {
    let user = User::default();
    user.write(".agents/skills/ours/SKILL.md", skill_md("ours", "Old."));
    user.quietly(0, "doctor --fix");
    user.write(".agents/skills/ours/SKILL.md", skill_md("ours", "New."));
    assert_eq!(user.read(".claude/skills/ours/SKILL.md"), skill_md("ours", "New."));

    // The link is the one that `own` would make.
    user.write("skillmoor.toml", "own = [\".agents/skills\"]\n");
    user.quietly(0, "verify");
}

#[test]
fn a_repair_never_leaves_a_skill_without_one_of_its_files() {
    let user = User::default();
    user.write(".git/HEAD", "");
    user.write(".gitignore", "lib/\n");
    for folder in [
        ".agents/skills/ignored",
        ".agents/skills/linked",
        ".agents/skills/plain",
        ".claude/skills/group/nested",
    ] {
        let name = folder.rsplit('/').next().unwrap();
        user.write(&format!("{folder}/SKILL.md"), skill_md(name, "Body."));
    }
    user.write(".agents/skills/ignored/lib/run.py", "");
    #[cfg(unix)]
    for folder in [".agents/skills/linked", ".claude/skills/group/nested"] {
        user.write(&format!("{folder}/../shared.txt"), "");
        let link = user.project.join(folder).join("shared.txt");
        std::os::unix::fs::symlink("../shared.txt", link).unwrap();
    }

    user.run(crate::user::BINARY, &["doctor", "--fix"]);

    assert!(user.has(".claude/skills/plain") && !user.has(".claude/skills/ignored"));
    for name in ["linked", "nested"] {
        assert_eq!(user.has(&format!(".claude/skills/{name}")), !cfg!(unix), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_repair_moves_nothing_that_a_link_or_a_path_leads_to() {
    let user = User::default();
    user.write(".agents/skills/shared/SKILL.md", skill_md("shared", "Body."));
    user.write(".claude/skills/team/linked/SKILL.md", skill_md("linked", "Body."));
    user.write(".claude/skills/team/named/SKILL.md", skill_md("named", "Run team/named/run.py"));
    user.write("node_modules/lib/packed/SKILL.md", "---\nname: packed\ndescription: a: [b\n---\n");
    for (link, target) in [
        (".claude/skills/group", "../../.agents/skills"),
        (".agents/skills/linked", "../../.claude/skills/team/linked"),
        (".agents/skills/packed", "../../node_modules/lib/packed"),
    ] {
        std::os::unix::fs::symlink(target, user.project.join(link)).unwrap();
    }
    let before = user.files();

    user.quietly(1, "doctor --fix -a claude-code,github-copilot");

    assert_eq!(user.files(), before);
}

#[test]
fn equal_copies_are_repaired_together() {
    let user = User::default();
    for agent in [".agents", ".claude"] {
        user.write(
            &format!("{agent}/skills/a/SKILL.md"),
            format!("\u{feff}{}", skill_md("a", "Body.")),
        );
    }
    user.quietly(0, "doctor --fix -a claude-code,codex,opencode");
    assert_eq!(user.read(".claude/skills/a/SKILL.md"), skill_md("a", "Body."));
}

#[test]
fn a_remedy_names_what_is_in_its_way() {
    let user = User::default();
    user.write(".git/HEAD", "");
    for folder in [".agents/skills/taken", ".claude/skills/twice/twice"] {
        user.write(
            &format!("{folder}/SKILL.md"),
            skill_md(folder.rsplit('/').next().unwrap(), "Body."),
        );
    }
    user.write(".claude/skills/taken/notes.txt", "");
    user.write(
        ".qwen/skills/spaced/SKILL.md",
        skill_md("spaced", "Body.").replacen("---", "--- ", 1),
    );
    user.write(".gemini/skills", "../.agents/skills");
    user.write("app/main.py", "");
    let before = user.files();

    user.expect(1, "doctor");
    user.expect(1, "doctor -a qwen-code");
    user.expect(1, "-C app doctor -a gemini-cli --fix");

    assert_eq!(user.files(), before);
    assert_snapshot!(user.transcript());
}
