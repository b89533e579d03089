//! What a skill needs of its siblings, and lacks without its plugin.
#![cfg(test)]

use proptest::prelude::*;
use skillmoor_skill::{Document, Lack, Surroundings};
use skillmoor_testkit::{mutations, seeded};

fn needs(body: &str) -> String {
    let text = format!("---\nname: meter-api\n---\n{body}\n");
    let document = Document::parse(&text);
    let needs =
        document.needs(|name| ["meter-api", "meter-auth", "quiz", "billing"].contains(&name));
    Vec::from_iter(needs.iter().map(|need| need.name)).join(" ")
}

#[test]
fn an_order_to_read_or_run_a_sibling_is_a_need() {
    for (body, expected) in [
        ("Start here. Run a `/quiz` round.", "quiz"),
        (
            "> **Before all:** Read `../meter-auth/SKILL.md` to log in. If it is absent, stop.",
            "meter-auth",
        ),
        ("开始前先阅读 [登录](../meter-auth/SKILL.md)。", "meter-auth"),
        ("- **REQUIRED:** Use meter:billing", "billing"),
        ("You must load these skills: `meter-auth` and the `billing` skill.", "meter-auth billing"),
        ("1. Plan.\n2. Use the `billing` skill to send it.", "billing"),
        ("```sh\nnode ../billing/scripts/send.js\n```", "billing"),
        ("Before you do anything else, read `../meter-auth/SKILL.md`.", "meter-auth"),
        ("Start by reading `../meter-auth/SKILL.md`.", "meter-auth"),
        ("Make sure to load the `billing` skill.", "billing"),
        ("This skill requires the `billing` skill.", "billing"),
        ("Call the Skill tool with \"billing\".", "billing"),
        ("## Step 2: Track errors\n\nRun `/meter:quiz`.", "quiz"),
        ("Use meter:billing.", "billing"),
        ("You MUST also load [billing](../billing/SKILL.md).", "billing"),
        ("Read `meter-auth/references/keys.md`, then run /meter-api again.", "meter-auth"),
    ] {
        assert_eq!(needs(body), expected, "{body}");
    }
}

#[test]
fn a_pointer_a_choice_or_a_condition_is_none() {
    for body in [
        "See the `meter-auth` skill.",
        "## See also\n\n- Read [meter-auth](../meter-auth/SKILL.md)",
        "For invoices, run the `billing` skill.",
        "If it fails:\n\n- Run /quiz",
        "Run /quiz when the user asks.",
        "- **Add invoices** — run /billing",
        "Do not run /quiz.",
        "- **Old invoices**: Copy them. Then run /billing.",
        "Before `meter export`, read `/billing`.",
        "Run `npm run test:billing` first.",
        "Call `POST /billing` with the token.",
        "- `meter:read:billing` — Read invoices",
        "**Related skills**\n\n- Read `../billing/SKILL.md`",
        "```sh\npython billing/scripts/send.py --help\n```",
        "Run `billing` to see the total.",
        "| Task | Skill |\n|---|---|\n| Log in | Read `meter-auth` |",
        "```\nRun /quiz\n```",
    ] {
        assert_eq!(needs(body), "", "{body}");
    }
}

#[test]
fn a_skill_at_the_root_is_not_named_by_an_empty_word() {
    let document = Document::parse("Call the MCP tool: `foo`.");
    assert_eq!(document.needs(str::is_empty), []);
}

#[test]
fn a_declared_need_may_have_a_version_a_path_or_a_key() {
    for field in
        ["requires: [\"auth@^1.0\"]", "depends: ../auth", "metadata: {requires: {skills: [auth]}}"]
    {
        assert_eq!(Document::parse(&format!("---\n{field}\n---\n")).required_skills(), ["auth"]);
    }
}

#[test]
fn declared_needs_come_first_and_have_no_order() {
    let document = Document::parse("---\nrequires: [core/auth]\n---\nRun /quiz.");
    let needs = document.needs(|name| name == "quiz");
    let orders = needs.iter().map(|it| (it.name, it.order.clone().map(|at| &document.text()[at])));
    assert_eq!(Vec::from_iter(orders), [("core/auth", None), ("quiz", Some("Run /quiz."))]);
}

#[test]
fn a_skill_alone_lacks_what_it_uses_of_its_plugin_and_repository() {
    let files = [
        (
            "SKILL.md",
            "Run `${CLAUDE_PLUGIN_ROOT}/bin/a`. Start the `checker` agent, a planner, and `mcp__plugin_m_db__query`.",
        ),
        (
            "references/a.md",
            "[Shared](../../../shared/a.md), [ours](../SKILL.md), and `../../yours.md`.",
        ),
        ("examples/a.md", "Use the planner agent."),
        ("references/b.md", "If in doubt, see [this](../../../aside.md). Or ../../../README.md."),
        (".releaserc.json", r#"{"extends": "../../aside.md"}"#),
    ];
    let lacks = |around| {
        let read = |path: &str| Some(files.iter().find(|it| it.0 == path)?.1.as_bytes().into());
        Vec::from_iter(Lack::find(files.map(|it| it.0), read, around).iter().map(Lack::to_string))
    };
    let around = Surroundings {
        subagents: &["checker".to_owned(), "planner".to_owned()],
        servers: &["db".to_owned(), "mail".to_owned()],
        has_file: &|path| path != "../yours.md",
    };
    let expected = [
        "its plugin's folder (${CLAUDE_PLUGIN_ROOT})",
        "its plugin's subagent checker",
        "its plugin's MCP server db",
        "the file ../../shared/a.md",
    ];
    assert_eq!(lacks(around), expected);
    assert_eq!(lacks(Surroundings::UNKNOWN), expected[..1]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_order_is_a_part_of_the_text_that_names_its_skill(
        bytes in mutations("# É\n1. **Run** /quiz。 阅读 `../billing/SKILL.md`, e.g. é\n> - a:\n```\n../quiz/scripts/a\n```\n"),
    ) {
        let text = String::from_utf8_lossy(&bytes);
        for need in Document::parse(&text).needs(|name| ["quiz", "billing"].contains(&name)) {
            prop_assert!(need.order.is_none_or(|span| text[span].contains(need.name)));
        }
    }
}
