use insta::assert_snapshot;
use skillmoor_testkit::skill_md;

use crate::user::{COPY, User};

const TERMS: &str = "--terms Meterco,@meterco/sdk,api.meterco.example";
const COLON: &str = "description: Meterco API. Use when: recording usage.";

fn write_skill(user: &User, name: &str, fields: &str) {
    user.write(&format!("{name}/SKILL.md"), format!("---\nname: {name}\n{fields}\n---\nBody.\n"));
}

#[test]
fn each_usual_mistake_is_shown_with_its_remedy() {
    let user = User::default();
    write_skill(&user, "good", "description: Calls api.meterco.example. Use for metering.");
    write_skill(&user, "welcome", "description: Welcome to our platform and the docs!");
    write_skill(&user, "colon", COLON);
    write_skill(&user, "misspelled", "descripton: Meterco API. Use for metering.");

    write_skill(&user, "cramped", "description:Use for Meterco.");
    user.expect(1, "lint cramped");
    user.expect(0, format!("lint good {TERMS}"));
    for name in ["welcome", "colon/SKILL.md", "misspelled"] {
        user.expect(1, format!("lint {name} {TERMS}"));
    }
    user.expect(0, "lint --explain description-when");
    user.expect(2, "lint nowhere");
    assert_snapshot!(user.transcript());
}

#[test]
fn every_format_keeps_others_text_as_text() {
    let user = User::default();
    user.write(
        "a,b%/SKILL.md",
        "---\nname: \"x\\n::error::\\e[2J\"\ndescription: Use for [x](y).\n---\n",
    );
    for format in ["text", "json", "sarif", "github"] {
        let run = user.expect(1, format!("lint --format {format}"));
        assert!(!run.stdout.contains('\u{1b}') && !run.stdout.contains("\n::error::"));
    }
    assert_eq!(user.quietly(1, "lint --format sarif").json()["version"], "2.1.0");
    assert_snapshot!(user.transcript());
}

#[test]
fn fix_changes_no_other_byte_and_skips_locked_skills() {
    let user = User::default();
    let broken = format!("\u{feff}---\r\nName: mine\r\n{COLON}\r\n---\r\nBody: as is. \r\n");
    user.write("mine/SKILL.md", &broken);
    skillmoor_testkit::write(
        user.root().join("meterco-api/SKILL.md"),
        format!("\u{feff}{}", skill_md("meterco-api", "Body.")),
    );
    user.quietly(0, "install ../meterco-api");

    user.expect(0, "lint --fix");
    user.expect(0, "lint mine --fix");

    let fixed = "---\r\nname: mine\r\ndescription: \"Meterco API. Use when: recording usage.\"\r\n---\r\nBody: as is. \r\n";
    assert_eq!(user.read("mine/SKILL.md"), fixed);
    assert!(user.read(COPY).starts_with('\u{feff}'));
    assert_snapshot!(user.transcript());
}

#[test]
fn a_walk_includes_dot_folders_and_skips_build_output() {
    let user = User::default();
    for folder in [".claude/skills", "a", "b", "node_modules/x", "target", ".git"] {
        user.write(&format!("{folder}/twin/SKILL.md"), skill_md("twin", "Body."));
    }
    user.write("lower/skill.md", skill_md("lower", "Body."));
    user.write("latin/SKILL.md", b"---\nname: latin\ndescription: caf\xe9\n---\n");
    user.expect(1, "lint");
    assert_snapshot!(user.transcript());
}

#[test]
fn flags_outrank_the_config() {
    let user = User::default();
    write_skill(&user, "vague", "description: All about the Meterco API.");
    user.quietly(0, "lint");
    user.write("skillmoor.toml", "[lint]\ndeny = [\"description-when\"]\n");
    user.quietly(1, "lint");
    user.quietly(0, "lint --allow description-when");
    user.write("skillmoor.toml", "[lint]\nterms = [\"Billco\"]\n");
    user.quietly(1, "lint");
    user.quietly(0, "lint --terms meterco");
}

#[test]
fn hostile_yaml_ends_in_a_finding() {
    let aliases =
        (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    for (fields, rule) in [
        (format!("x: {}", "[".repeat(50_000)), "frontmatter-syntax"),
        (format!("x:\n{}y", "- ".repeat(50_000)), "frontmatter-syntax"),
        (format!("a0: &a0 x\n{}", aliases.collect::<String>()), "frontmatter-syntax"),
        (format!("description: {}: x", "y".repeat(80_000)), "frontmatter-syntax"),
        (format!("description: {}", "y".repeat(80_000)), "description-too-long"),
    ] {
        let user = User::default();
        write_skill(&user, "bomb", &fields);
        let run = user.quietly(1, "lint");
        assert!(run.stdout.contains(rule) && run.stdout.len() < 4000, "{run}");
    }
}

#[test]
fn output_into_a_closed_pipe_ends_quietly() {
    let user = User::default();
    write_skill(&user, "good", "description: Use for metering.");
    for args in
        [&["lint"][..], &["--help"], &["completions", "bash"], &["prompt", "--from", "good"]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = skillmoor_testkit::Run::from(
            user.command(crate::user::BINARY).args(args).stdout(writer).output().unwrap(),
        );
        assert_eq!((run.code, &*run.stderr), (0, ""), "{args:?}");
    }
}
