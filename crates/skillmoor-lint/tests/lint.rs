//! What each rule accepts and refuses, and that fixes keep the author's meaning.
#![cfg(test)]

use proptest::prelude::*;
use skillmoor_core::{File, Limits, Tree, TreeBuilder};
use skillmoor_lint::*;
use skillmoor_skill::Document;

fn file(yaml: &str, body: &str) -> String {
    format!("---\nname: a\n{yaml}\n---\n{body}")
}

fn fires(rule: &str, terms: &[&str], text: &str) -> bool {
    let report = Linter::default().terms(terms).check(&Subject::text(text).in_folder("a"));
    report.findings.iter().any(|finding| finding.rule == rule)
}

fn described(description: &str) -> String {
    file(&format!("description: \"{description}\""), "")
}

fn fix(text: &str) -> Option<String> {
    Linter::default().fix(&Subject::text(text).in_folder("a"))
}

#[test]
fn terms_match_whole_words_in_any_case() {
    for (term, description, named) in [
        ("Rust", "A trusted tool", false),
        ("Rust", "RUST's crates", true),
        ("@meterco/sdk", "Wraps `@meterco/sdk`.", true),
        ("@meterco/sdk", "Wraps @meterco/sdks", false),
        ("api.meterco.example", "Calls https://api.meterco.example/v1", true),
        ("api.meterco.example", "Calls apiXmeterco.example", false),
        ("C++", "For C++ code", true),
        ("Meterco", "使用Meterco的接口", true),
        ("usage  events", "Usage\\nevents", true),
    ] {
        assert_eq!(
            !fires("description-terms", &[term], &described(description)),
            named,
            "{description}"
        );
    }
}

#[test]
fn a_pasted_space_that_breaks_the_yaml_is_named() {
    for (yaml, named) in [
        ("description:\u{a0}Meterco API.", Some("U+00A0")),
        ("description: >\n\u{3000}Meterco API.", Some("U+3000")),
        ("description: Meterco\u{a0}API.", None),
    ] {
        let report = Linter::default().check(&Subject::text(&file(yaml, "")).in_folder("a"));
        let syntax = report.findings.iter().find(|finding| finding.rule == "frontmatter-syntax");
        assert_eq!(syntax.and_then(|finding| finding.message.split(' ').nth(2)), named, "{yaml}");
    }
}

#[test]
fn a_harmless_pasted_space_is_not_blamed_for_another_fields_fault() {
    let text = file("description: >\n  \u{a0}Meterco API.\nlicense: >\nMIT", "");
    let report = Linter::default().check(&Subject::text(&text).in_folder("a"));
    let syntax = report.findings.iter().find(|finding| finding.rule == "frontmatter-syntax");
    let message = &syntax.unwrap().message;
    assert!(message.starts_with("invalid YAML in `license`"), "{message}");
}

#[test]
fn dots_in_hosts_and_abbreviations_end_no_sentence() {
    let late = |text| fires("description-first-sentence", &["Meterco"], &described(text));
    assert!(!late("Calls v1.2 of billing APIs, e.g. Meterco. Use when billing."));
    assert!(late("Bills people! Use with Meterco."));
}

#[test]
fn when_can_be_said_in_many_ways_and_other_languages_are_not_judged() {
    for text in [
        "Use for invoices.",
        "Load this skill before billing.",
        "Whenever usage is recorded.",
        "Billing. Triggers: invoice",
        "Use if the task is billing.",
        "Rechnungen und Zähler mit der Meterco-API verwalten.",
        "记录用量并生成账单",
        "Создаёт счета",
        "Gestiona facturas con la API de Meterco",
        "Hallitse laskuja ja mittareita Meterco rajapinnan kautta",
    ] {
        assert!(!fires("description-when", &[], &described(text)), "{text}");
    }
    for text in [
        "Formats code",
        "A platform that is easy to use for teams.",
        "Welcome! Use our API and enjoy.",
    ] {
        assert!(fires("description-when", &[], &described(text)), "{text}");
    }
}

#[test]
fn hidden_text_is_found_and_honest_unicode_is_not() {
    let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
    for body in [
        "a\u{e0041}",
        "a\u{202e}b",
        "\u{1b}[2J",
        "\u{9b}2J",
        "🏴\u{e0072}\u{e006d}\u{e007f}",
        &"\u{200b}\u{200c}".repeat(4),
    ] {
        assert!(fires("hidden-text", &[], &file("", body)), "{body:?}");
    }
    for body in
        ["⚠\u{fe0f} 👩\u{200d}💻", scotland, "שלום\u{200f} \u{2066}API\u{2069}", "می\u{200c}خواهم"]
    {
        assert!(!fires("hidden-text", &[], &file("", body)), "{body:?}");
    }
    assert!(fires("hidden-text", &[], &described("a\\U000E0041")));
}

#[test]
fn other_files_are_searched_for_hidden_text_and_link_targets() {
    let body = "[a](./refs/a%20b.md#x) [b](refs/) [c](gone.md) [c](gone.md) `[d](code.md)` [e](url) [f](https://x.example/y.md)";
    let mut tree = TreeBuilder::new(Limits::default());
    let skill = file("description: Use when x.", body);
    for (path, text) in
        [("SKILL.md", &*skill), ("refs/a b.md", "ok\n\u{202e}"), ("scripts/red.sh", "\u{1b}[31m")]
    {
        tree.file(path.parse().unwrap(), File::new(text, false)).unwrap();
    }
    let report = Linter::default().check(&Subject::tree(&tree.build().unwrap()));
    let found: Vec<_> = report
        .findings
        .iter()
        .map(|f| (f.rule, f.file.as_deref(), f.position.line, f.position.column))
        .collect();
    assert_eq!(found, [("hidden-text", Some("refs/a b.md"), 2, 1), ("broken-link", None, 5, 35)]);
}

/// `text` as each encoding has it, with and without a byte order mark.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for text in [text.to_owned(), format!("\u{feff}{text}")] {
        all.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        all.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        all.push(text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect());
        all.push([text.as_bytes(), b"\0"].concat());
        all.push([b"\xff\xfe caf\xe9 ", text.as_bytes()].concat());
    }
    all
}

fn tree_with(path: &str, bytes: &[u8]) -> Tree {
    let mut tree = TreeBuilder::new(Limits::default());
    tree.file("SKILL.md".parse().unwrap(), File::new(described("Use for x."), false)).unwrap();
    tree.file(path.parse().unwrap(), File::new(bytes, false)).unwrap();
    tree.build().unwrap()
}

#[test]
fn hidden_text_is_found_whatever_a_files_name_or_encoding() {
    let has_any =
        |path, bytes: &[u8]| !find_hidden_text(&Subject::tree(&tree_with(path, bytes))).is_empty();
    for path in ["a.yaml", "docs/a.rst", "a.json", "lib/a.py", "NOTES", "assets/a.png"] {
        for hidden in ["\u{e0041}", "\u{202e}", "\u{1b}[1;8m", &"\u{fe01}".repeat(8)] {
            for bytes in encodings(&format!("A line of plain text, and then {hidden}\n")) {
                assert!(has_any(path, &bytes), "{path} {bytes:?}");
            }
        }
        assert!(encodings("Plain ⚠\u{fe0f} text.\n").iter().all(|bytes| !has_any(path, bytes)));
    }
    let image = |text: &str| [&[0x89, 0, 0xff].repeat(100), text.as_bytes()].concat();
    assert!(has_any("a.png", &image("\u{e0041}\u{e0042}")));
    assert!(!has_any("a.png", &image("\u{202e} \u{1b}[8m")));
    assert!(!has_any("lib/a.sh", b"echo '\x1b[38;5;8m \x1b[2K'"));
}

#[test]
fn a_secret_is_found_in_any_encoding() {
    for bytes in encodings(&format!("$env:TOKEN = 'ghp_{}'\r\n", random(36))) {
        let report = Linter::default().check(&Subject::tree(&tree_with("login.ps1", &bytes)));
        assert_eq!(Vec::from_iter(report.findings.iter().map(|it| it.rule)), ["secret"]);
    }
}

#[test]
fn a_finding_has_its_span_and_its_own_edit() {
    let mut text = file("description: Use for é\nallowed_tools: Read", "");
    let report = Linter::default().check(&Subject::text(&text));
    let Finding { span: Some(span), edit: Some(edit), .. } = &report.findings[0] else { panic!() };
    assert_eq!(&text[span.clone()], "allowed_tools");
    text.replace_range(edit.span.clone(), &edit.replacement);
    assert!(Linter::default().check(&Subject::text(&text)).findings.is_empty());
}

#[test]
fn only_near_misses_of_known_fields_are_misspellings() {
    for key in [
        "user-invokable",
        "user_invocable",
        "allowed_tools",
        "allowedTools",
        "Description",
        "when-to-use",
        "licence",
    ] {
        assert!(fires("field-misspelled", &[], &file(&format!("{key}: x"), "")), "{key}");
    }
    for key in [
        "agents",
        "tools",
        "argument",
        "models",
        "path",
        "content",
        "names",
        "version",
        "when_to_use",
        "compatible",
    ] {
        assert!(!fires("field-misspelled", &[], &file(&format!("{key}: x"), "")), "{key}");
    }
}

#[test]
fn fixes_change_only_what_they_mend() {
    let before = "\u{feff}---\r\nname: a # ours\r\ndescripton: Say \"hi\". Use when: it's #1\r\nallowed_tools:  Read\r\n---\r\nBody: x \r\n";
    let after = "---\r\nname: a # ours\r\ndescription: 'Say \"hi\". Use when: it''s #1'\r\nallowed-tools:  Read\r\n---\r\nBody: x \r\n";
    assert_eq!(fix(before).as_deref(), Some(after));
    assert_eq!(
        fix(&file("description: Use for #billing", "")),
        Some(file("description: \"Use for #billing\"", ""))
    );
}

#[test]
fn nothing_doubtful_is_fixed() {
    for text in [
        file("description: Use for x # reviewed", ""),
        file("description: \"never closed", ""),
        file("description: x\n  license: MIT", ""),
        file("tags: [a, b", ""),
        file("descripton: x\ndiscription: y", ""),
        "---\nName: other\n---\n".to_owned(),
    ] {
        assert_eq!(fix(&text), None, "{text}");
    }
}

#[test]
fn allow_and_deny_change_what_fails() {
    let text = described("Formats code");
    let (rule, subject) = (Rule::named("description-when").unwrap(), Subject::text(&text));
    assert!(!Linter::default().deny(rule).check(&subject).passed());
    assert!(Linter::default().deny(rule).allow(rule).check(&subject).findings.is_empty());
}

#[test]
fn allowing_a_bad_encoding_hides_nothing_else() {
    let bytes = [described("Use when x").as_bytes(), b"caf\xe9 \x1b[2J"].concat();
    let rules = |linter: Linter| {
        linter.check(&Subject::text(&bytes)).findings.iter().map(|f| f.rule).collect::<Vec<_>>()
    };
    assert_eq!(rules(Linter::default()), ["not-utf8"]);
    assert_eq!(rules(Linter::default().allow(Rule::named("not-utf8").unwrap())), ["hidden-text"]);
}

fn findings_in(files: &[(&str, &str)]) -> Vec<Finding> {
    let mut tree = TreeBuilder::new(Limits::default());
    for (path, text) in files {
        tree.file(path.parse().unwrap(), File::new(*text, false)).unwrap();
    }
    Linter::default().check(&Subject::tree(&tree.build().unwrap())).findings
}

#[test]
fn a_field_of_the_wrong_kind_is_fixed_only_where_its_meaning_is_certain() {
    for (wrong, fixed) in [
        ("argument-hint: [file]", Some("argument-hint: \"[file]\"")),
        ("argument-hint: [\"a\", \"b\"]", None),
        ("user-invocable: \"false\"", Some("user-invocable: false")),
        ("disable-model-invocation: yes", Some("disable-model-invocation: true")),
        ("disable-model-invocation: maybe", None),
        ("license: 2.0", Some("license: \"2.0\"")),
        ("context: frok", None),
        ("metadata: none", None),
    ] {
        assert!(fires("field-type", &[], &file(wrong, "")), "{wrong}");
        assert_eq!(fix(&file(wrong, "")), fixed.map(|yaml| file(yaml, "")));
    }
    for right in ["context: fork", "allowed-tools: [Read]", "effort: 3", "tags: [a]"] {
        assert!(!fires("field-type", &[], &file(right, "")), "{right}");
    }
}

#[test]
fn only_a_tag_is_markup() {
    for (text, is_markup) in
        [("Use for <b>x</b>", true), ("Use for `Vec<T>`", true), ("Use if a < b -> c", false)]
    {
        assert_eq!(fires("description-markup", &[], &described(text)), is_markup, "{text}");
    }
}

#[test]
fn a_home_path_is_one_persons() {
    for (body, is_personal) in [
        ("cd /Users/dana/work", true),
        ("`/home/dana/.config/x`", true),
        (r"C:\Users\dana\x", true),
        (r#""C:\\Users\\dana\\x""#, true),
        ("/home/user/x /Users/yourname/x /home/runner/work /Users/Shared/x", false),
        ("https://x.example/home/dana/x src/home/dana/x ~/x", false),
        ("A path, e.g. /Users/dana/x", false),
        ("## Example\n\nSaved to /Users/dana/x", false),
        ("## Example\n\n## Set up\n\nRun /Users/dana/x", true),
    ] {
        assert_eq!(fires("home-path", &[], &file("", body)), is_personal, "{body}");
    }
}

/// Random letters and digits. Secrets are put together as a test runs, so that no scanner finds one here.
fn random(length: usize) -> String {
    "q7Zp2LmX9vKd4RtB8nWc3HsJ6yFg5TaE1u".chars().cycle().take(length).collect()
}

#[test]
fn a_secret_is_found_in_any_file_and_never_quoted() {
    let header = format!("-----BEGIN RSA {}-----", "PRIVATE KEY");
    for secret in [
        format!("ghp_{}", random(36)),
        format!("sk-ant-api03-{}", random(80)),
        format!("AKIA{}", random(16).to_uppercase()),
        format!("{header}\r\n{}\r\n", random(64)),
    ] {
        let skill = file("description: Use for x.", &format!("[a](gone.md) {secret}"));
        let settings = format!("key = \"{secret}\"");
        let findings = findings_in(&[("SKILL.md", &skill), ("assets/x.toml", &settings)]);
        let secrets = findings.iter().filter(|finding| finding.rule == "secret");
        let files: Vec<_> = secrets.map(|finding| finding.file.as_deref()).collect();
        assert_eq!(files, [None, Some("assets/x.toml")]);
        assert!(!format!("{findings:?}").to_lowercase().contains(&random(12).to_lowercase()));
    }
    for stand_in in [
        format!("ghp_{}", "x".repeat(36)),
        format!("AKIA{}EXAMPLE", random(9).to_uppercase()),
        format!("{header}\n...\n"),
        "sk-learn-is-a-library-for-machine-learning-in-python".to_owned(),
    ] {
        assert!(!fires("secret", &[], &file("", &stand_in)), "{stand_in}");
    }
}

#[test]
fn links_in_other_markdown_start_from_that_file_or_from_the_skill() {
    let links = "[a](b.md) [b](../SKILL.md) [c](references/b.md) [d](gone.md)";
    let findings = findings_in(&[
        ("SKILL.md", &file("description: Use for x.", "")),
        ("references/a.md", links),
        ("references/b.md", ""),
        ("assets/readme.md", "[yours](docs/setup.md)"),
    ]);
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!(finding.file.as_deref(), Some("references/a.md"));
    assert!(finding.message.contains("gone.md"));
}

#[test]
fn what_would_not_work_once_installed_is_reported() {
    let rules = |yaml: &str, body: &str, more: (&str, &str)| {
        let skill = file(&format!("description: Use for x.{yaml}"), body);
        let findings = findings_in(&[("SKILL.md", &skill), ("scripts/a.sh", ""), more]);
        Vec::from_iter(findings.iter().map(|finding| finding.rule)).join(" ")
    };
    for (body, expected) in [
        ("Read `references/gone.md`, and `references/a.md`.", "missing-file"),
        ("Run `./scripts/gone.sh`.", "missing-file"),
        (
            "This skill has a guide. Before you write code, read `references/gone.md`.",
            "missing-file",
        ),
        ("Run `cd $SKILL_DIR && sh a.sh`.", "install-path"),
        ("Run `~/.config/opencode/skills/a/a.sh`.", "install-path"),
        ("Copy this file to `~/.claude/skills/a/SKILL.md`.", ""),
        ("Their repository has `scripts/build.sh` and `assets/logo.png`.", ""),
        ("Write it to `references/NEW.md`. Read `references/<topic>.md`.", ""),
        ("See `meterco-cli`, in `references/flags.md`.", ""),
        ("Run `sh \"${SKILL_DIR}/scripts/a.sh\"`.", "install-path"),
        ("Set SKILL_DIR to this folder. Run `$SKILL_DIR/scripts/a.sh`.", ""),
        ("Run `${CLAUDE_SKILL_DIR}/scripts/a.sh`.", ""),
        ("Run `~/.claude/skills/a/scripts/a.sh`.", "install-path"),
        ("Try `~/.claude/skills/a/a.sh`, then `~/.codex/skills/a/a.sh`.", ""),
    ] {
        assert_eq!(rules("", body, ("references/a.md", "")), expected, "{body}");
    }
    let manual = "\ndisable-model-invocation: true";
    assert_eq!(rules(manual, "", ("agents/openai.yaml", "interface: {}")), "codex-invocation");
    let settings = "policy:\n  allow_implicit_invocation: false\n";
    assert_eq!(rules(manual, "", ("agents/openai.yaml", settings)), "");
    assert!(fires("name-built-in", &[], "---\nname: init\n---\n"));
}

proptest! {
    #![proptest_config(skillmoor_testkit::seeded())]

    #[test]
    fn a_token_is_never_quoted_whatever_stands_before_it(
        bytes in skillmoor_testkit::mutations("argument-hint: [é]\n---\n/home/dana/x C:\\Users\\é\\ [l](x.md) <b>"),
    ) {
        let token = format!("ghp_{}", random(36));
        let text = format!("---\n{} {token}\n---\n", String::from_utf8_lossy(&bytes));
        let findings = findings_in(&[("SKILL.md", &text)]);
        prop_assert!(findings.iter().any(|finding| finding.rule == "secret"));
        let shown = format!("{findings:?}");
        prop_assert!(!shown.contains(&random(12)), "{shown}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..skillmoor_testkit::seeded() })]

    #[test]
    fn fixes_converge_and_keep_the_name_and_body(
        bytes in skillmoor_testkit::mutations("\u{feff}---\nname: a\ndescription: é b: c #d\nallowed_tools: @x\nmetadata:\n  k: v: w\n---\n[l](x.md)\n"),
    ) {
        let subject = Subject::text(&bytes).in_folder("a");
        let fixable = Linter::default().terms(["b"]).check(&subject).findings.iter().any(Finding::is_fixable);
        let Some(fixed) = Linter::default().fix(&subject) else {
            prop_assert!(!fixable);
            return Ok(());
        };
        prop_assert_eq!(fix(&fixed), None);
        let (before, after) = (Document::from_bytes(&bytes).unwrap(), Document::parse(&fixed));
        prop_assert_eq!(before.body(), after.body());
        prop_assert_eq!(before.name().unwrap_or("a"), after.name().unwrap_or("a"));
    }
}
