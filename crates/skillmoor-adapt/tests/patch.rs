//! Any edit can be recorded, applied, reverted and merged.
#![cfg(test)]

use std::collections::BTreeMap;

use proptest::{collection, prelude::*, sample::select};
use skillmoor_adapt::{Patch, Side, merge};
use skillmoor_core::{Fault, File, Limits, Tree, TreeBuilder, Verified};
use skillmoor_testkit::{mutations, seeded};

const PATHS: [&str; 7] =
    ["SKILL.md", "a.md", "b/run.sh", "b/c/logo.png", "with space b/x y", "é/日本.txt", "dev/null"];
/// Much of this would mean something in a patch.
const LINES: [&[u8]; 14] = [
    b"one",
    b"two",
    b"three",
    b"",
    b" ",
    b"-- a/x",
    b"++ b/x",
    b"@@ -1 +1 @@",
    b"diff --git a/x b/x",
    b"\\ No newline at end of file",
    b"<<<<<<< ours",
    b"=======",
    b"a\rb",
    b"caf\xe9",
];

fn tree<'a>(files: impl IntoIterator<Item = (&'a str, File)>) -> Tree {
    let mut tree = TreeBuilder::new(Limits::default());
    let mut files = BTreeMap::from_iter(files);
    files.entry("SKILL.md").or_insert(File::new("", false));
    for (path, file) in files {
        tree.file(path.parse().unwrap(), file).unwrap();
    }
    tree.build().unwrap()
}

fn skill(text: &str) -> Tree {
    tree([("SKILL.md", File::new(text, false))])
}

fn patch(text: impl Into<Vec<u8>>) -> Patch {
    Patch::new(Verified::trust_on_first_use(text.into()))
}

fn any_content() -> impl Strategy<Value = Vec<u8>> {
    let text = |endings: &'static [&'static [u8]]| {
        let line = (select(&LINES[..]), select(endings)).prop_map(|(a, b)| [a, b].concat());
        (collection::vec(line, 0..30), select(&LINES[..4]))
            .prop_map(|(lines, last)| [&lines.concat(), last].concat())
    };
    let binary = collection::vec(any::<u8>(), 0..300).prop_map(|bytes| [bytes, vec![0]].concat());
    prop_oneof![text(&[b"\n"]), text(&[b"\r\n"]), text(&[b"\n", b"\r\n"]), binary]
}

fn any_tree() -> impl Strategy<Value = Tree> {
    let file = (any_content(), any::<bool>()).prop_map(|(bytes, bit)| File::new(bytes, bit));
    collection::btree_map(select(&PATHS[..]), file, 0..6).prop_map(tree)
}

/// `old`, with some files deleted, added, replaced, given another mode, or changed in one place.
fn edited(old: &Tree, other: &Tree, choices: &[(u8, usize)]) -> Tree {
    let mut files = Vec::new();
    for (path, (choice, at)) in PATHS.into_iter().zip(choices) {
        let file = match (old.get(path), choice % 5) {
            (_, 0) => other.get(path).cloned(),
            (Some(file), 1) => Some(File::new(file.bytes(), !file.is_executable())),
            (Some(file), 2 | 3) => {
                let (head, tail) = file.bytes().split_at(at % (file.bytes().len() + 1));
                let tail = tail.get(usize::from(choice % 7)..).unwrap_or_default();
                Some(File::new([head, b"new\n", tail].concat(), file.is_executable()))
            }
            (file, _) => file.cloned(),
        };
        files.extend(file.map(|file| (path, file)));
    }
    tree(files)
}

fn any_choices() -> impl Strategy<Value = Vec<(u8, usize)>> {
    collection::vec(any::<(u8, usize)>(), PATHS.len())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_recorded_edit_gives_the_same_tree(
        old in any_tree(), other in any_tree(), choices in any_choices(),
    ) {
        let new = edited(&old, &other, &choices);
        match Patch::record(&old, &new).unwrap() {
            Some(patch) => {
                prop_assert_eq!(&patch.apply(&old).unwrap(), &new);
                prop_assert_eq!(&patch.revert(&new).unwrap(), &old);
                let by_context = patch.apply_by_context(&old).unwrap();
                prop_assert!(by_context.tree == new || !by_context.conflicts.is_empty());
            }
            None => prop_assert_eq!(old, new),
        }
    }

    #[test]
    fn a_merge_takes_either_side_alone_and_writes_no_line_of_its_own(
        base in any_tree(), other in any_tree(), ours in any_choices(), theirs in any_choices(),
    ) {
        let [patched, upstream] = [ours, theirs].map(|choices| edited(&base, &other, &choices));
        prop_assert_eq!(&merge(&base, &patched, &base, Side::Upstream).unwrap().tree, &patched);
        prop_assert_eq!(&merge(&base, &base, &upstream, Side::Patch).unwrap().tree, &upstream);
        let lines = |tree: &Tree, path: &str| -> Vec<Vec<u8>> {
            let bytes = tree.get(path).map_or(&[][..], File::bytes);
            bytes.split(|byte| *byte == b'\n').map(|line| line.trim_ascii_end().to_vec()).collect()
        };
        for prefer in [Side::Patch, Side::Upstream] {
            let merged = merge(&base, &patched, &upstream, prefer).unwrap().tree;
            for path in PATHS {
                let known = [lines(&patched, path), lines(&upstream, path), vec![vec![]]].concat();
                prop_assert!(lines(&merged, path).iter().all(|line| known.contains(line)));
            }
        }
    }

    #[test]
    fn changes_apart_from_each_other_are_all_merged(edits in collection::vec((0..3u8, 0..3usize), 1..20)) {
        // Each line that a side edits becomes up to two others, and the line after it stays.
        let text = |sides: &[u8]| {
            let mut text = String::new();
            for (number, (side, count)) in edits.iter().enumerate() {
                let new = format!("new {number}\n").repeat(*count);
                text += &if sides.contains(side) { new } else { format!("old {number}\n") };
                text += &format!("kept {number}\n");
            }
            skill(&text)
        };
        let merged = merge(text(&[]), text(&[1]), &text(&[2]), Side::Patch).unwrap();
        prop_assert_eq!((merged.tree, merged.conflicts), (text(&[1, 2]), Vec::new()));
    }

    #[test]
    fn a_damaged_patch_never_panics(bytes in mutations(sample().2.bytes())) {
        let (old, new, _) = sample();
        let damaged = patch(bytes);
        drop((damaged.apply(&old), damaged.revert(&new), damaged.apply_by_context(&old)));
    }
}

fn sample() -> (Tree, Tree, Patch) {
    let old = tree([("SKILL.md", File::new("a\nb\n", false)), ("gone", File::new("x", false))]);
    let new = tree([("SKILL.md", File::new("a\nc\n", true)), ("logo", File::new([0, 1], false))]);
    let patch = Patch::record(&old, &new).unwrap().unwrap();
    (old, new, patch)
}

#[test]
fn a_strangers_patch_changes_only_what_it_shows_inside_the_skill() {
    let adding = |path: &str, mode: &str| {
        format!(
            "diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"
        )
    };
    let binary = |bytes: &[u8]| {
        let new = tree([("SKILL.md", File::new("a\n", false)), ("x", File::new(bytes, false))]);
        let recorded = Patch::record(&skill("a\n"), &new).unwrap().unwrap();
        String::from_utf8(recorded.bytes().to_vec()).unwrap()
    };
    let misplaced =
        "diff --git a/SKILL.md b/SKILL.md\n--- a/SKILL.md\n+++ b/SKILL.md\n@@ -7 +7 @@\n-a\n+b\n";
    assert!(patch(adding("x", "100644")).apply(&skill("a\n")).is_ok());
    for (text, cause) in [
        (adding("../x", "100644"), "leaves the skill's folder"),
        (adding(".git/config", "100644"), "git would take"),
        (adding("x", "120000"), "a link"),
        (adding("SKILL.md", "100644"), "doesn't fit SKILL.md"),
        (adding("skill.md", "100644"), "collide"),
        (adding("x", "100644").repeat(2), "twice"),
        (misplaced.to_owned(), "doesn't fit SKILL.md"),
        (binary(b"\0 run this").replace("/x", "/x.md"), "hides a change"),
        (binary(&[0; 5000]).replace("literal 5000", "literal 10"), "damaged"),
        (binary(&[0; 5000]).replace("literal 5000", "literal 5000000000"), "too large"),
        ("not a patch".to_owned(), "no valid patches"),
    ] {
        let error = patch(text).apply(&skill("a\n")).unwrap_err();
        assert!(error.to_string().contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_conflict_is_named_and_only_it_goes_to_the_preferred_side() {
    let base = skill("a\nb\nc\n=======\ne\nf\ng");
    let patched = skill("A\nb\nc\n=======\ne\nf\nmine");
    let upstream = skill("a\r\nb\r\nC\r\n=======\r\ne\r\nf\r\ntheirs\r\n");
    for (prefer, last) in [(Side::Patch, "mine"), (Side::Upstream, "theirs\r\n")] {
        let merged = merge(&base, &patched, &upstream, prefer).unwrap();
        assert_eq!(merged.tree, skill(&format!("A\r\nb\r\nC\r\n=======\r\ne\r\nf\r\n{last}")));
        assert_eq!(
            Vec::from_iter(merged.conflicts.iter().map(|it| it.to_string())),
            ["SKILL.md:7"]
        );
    }
}

#[test]
fn files_that_cannot_be_merged_by_line_conflict_whole() {
    let with = |bytes: Option<&[u8]>| tree(bytes.map(|bytes| ("x", File::new(bytes, false))));
    let [old, mine, theirs] = [b"\0old", b"\0own", b"\0new"].map(|bytes| Some(&bytes[..]));
    for [base, patched, upstream] in
        [[old, mine, theirs], [old, None, theirs], [old, mine, None], [None, mine, theirs]]
    {
        let merged = merge(with(base), with(patched), &with(upstream), Side::Patch).unwrap();
        assert_eq!(merged.conflicts[0].to_string(), "x");
        assert_eq!(merged.tree, with(patched));
    }
    let folder = tree([("x/y", File::new("", false))]);
    let error = merge(with(None), with(mine), &folder, Side::Patch).unwrap_err();
    assert_eq!(error.error_code(), "patch-conflict");
}

#[test]
fn without_the_old_version_a_change_goes_only_where_it_certainly_belongs() {
    let steps = "Build.\nTest.\nTag.\nDeploy now.\nWatch.\nReport.\nClose.\n";
    let [ours, theirs] =
        ["Deploy on Monday.", "Deploy slowly."].map(|it| steps.replace("Deploy now.", it));
    let page = |production: &str, staging: &str| {
        skill(&format!("## Production\n{production}\n## Staging\n{staging}"))
    };
    let recorded = Patch::record(&page(steps, steps), &page(&ours, steps)).unwrap().unwrap();
    let three_lines_of_context = patch(
        "diff --git a/SKILL.md b/SKILL.md\n--- a/SKILL.md\n+++ b/SKILL.md\n@@ -2,7 +2,7 @@\n \
        Build.\n Test.\n Tag.\n-Deploy now.\n+Deploy on Monday.\n Watch.\n Report.\n Close.\n",
    );
    let swapped = skill(&format!("## Staging\n{steps}\n## Production\n{steps}"));
    let is_conflict = |patch: &Patch, upstream: &Tree| {
        let merged = patch.apply_by_context(upstream).unwrap();
        merged.conflicts.len() == 1 && merged.tree == *upstream
    };

    for patch in [&recorded, &three_lines_of_context] {
        assert!(is_conflict(patch, &page(&theirs, steps)) && is_conflict(patch, &swapped));
        let moved =
            |body: &str| skill(&format!("Intro.\n\n## Production\n{body}\n## Staging\nBuild.\n"));
        assert_eq!(patch.apply_by_context(&moved(steps)).unwrap().tree, moved(&ours));
    }
    assert!(is_conflict(&recorded, &page("It is automatic.\n", steps)));
    let with_new_staging = recorded.apply_by_context(&page(steps, &theirs)).unwrap();
    assert_eq!(with_new_staging.tree, page(&ours, &theirs));
}

#[test]
fn a_change_stays_in_its_section_however_far_the_heading_is() {
    let steps = "1\n2\n3\n4\n5\nTimeout 5\n6\n7\n8\n";
    let base = skill(&format!("## Production\n{steps}"));
    let ours = skill(&format!("## Production\n{}", steps.replace("Timeout 5", "Timeout 9")));
    let patch = Patch::record(&base, &ours).unwrap().unwrap();
    for (upstream, conflicts) in [
        (format!("## Staging\n{steps}## Production\nNew.\n"), 1),
        (format!("## Live\n{steps}"), 0),
        (format!("## Production\n### Steps\n{steps}"), 0),
    ] {
        let upstream = skill(&upstream);
        let merged =
            skillmoor_adapt::merge(&base, &ours, &upstream, skillmoor_adapt::Side::Upstream);
        assert_eq!(merged.unwrap().conflicts.len(), conflicts);
        assert_eq!(patch.apply_by_context(&upstream).unwrap().conflicts.len(), conflicts);
    }
}
