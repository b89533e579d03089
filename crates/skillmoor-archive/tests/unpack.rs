//! Archives as people make them, and as attackers do.
#![cfg(test)]

use std::io::{Read, Write};

use proptest::prelude::*;
use skillmoor_archive::{ArchiveError, Layout, unpack};
use skillmoor_core::{ByteSize, Limits, Tree, Verified};
use skillmoor_testkit::{
    Member::{self, *},
    mutations, seeded, tar_gz, zip,
};

const SKILL: Member = File("SKILL.md", b"# Meterco\n");
const PACKERS: [Packer; 2] = [tar_gz, zip];

type Packer = fn(&[Member]) -> Vec<u8>;

fn open_with(bytes: Vec<u8>, limits: Limits) -> Result<Tree, ArchiveError> {
    unpack(&Verified::trust_on_first_use(bytes), Layout::RootOrFolder, limits)
}

fn open(bytes: Vec<u8>) -> Result<Tree, ArchiveError> {
    open_with(bytes, Limits::default())
}

fn paths(tree: &Tree) -> Vec<&str> {
    tree.files().map(|(path, _)| path.as_str()).collect()
}

fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

#[test]
fn keeps_binary_files_dotfiles_and_the_executable_bit() {
    for pack in PACKERS {
        let members = [
            SKILL,
            File(".env.example", b""),
            File("a/é.png", &[0, 255]),
            Script("run.sh", b"ls"),
            Link("b", "a"),
        ];
        let tree = open(pack(&members)).unwrap();
        assert_eq!(paths(&tree), [".env.example", "SKILL.md", "a/é.png", "b/é.png", "run.sh"]);
        assert_eq!(tree.get("b/é.png").unwrap().bytes(), [0, 255]);
        assert!(tree.get("run.sh").unwrap().is_executable() && !tree.skill_md().is_executable());
    }
}

#[test]
fn drops_a_wrapping_folder_and_what_tools_add() {
    for pack in PACKERS {
        let bytes = pack(&[
            Folder("./"),
            Folder("./x/"),
            File("./x/SKILL.md", b"x"),
            File("./x/._SKILL.md", b""),
            File("./x/.git/HEAD", b""),
            File("__MACOSX/x/a", b""),
            File(".DS_Store", b""),
        ]);
        assert_eq!(paths(&open(bytes.clone()).unwrap()), ["SKILL.md"]);
        let strict = unpack(&Verified::trust_on_first_use(bytes), Layout::Root, Limits::default());
        assert!(matches!(strict, Err(ArchiveError::NotAtRoot(path)) if path == "x/SKILL.md"));
    }
    assert_eq!(paths(&open(zip(&[SKILL, File("a\\b.md", b"")])).unwrap()), ["SKILL.md", "a/b.md"]);
    assert_eq!(
        paths(&open(tar_gz(&[SKILL, HardLink("b", "./SKILL.md")])).unwrap()),
        ["SKILL.md", "b"]
    );
}

#[test]
fn reads_a_gzip_of_several_members_and_a_plain_tar() {
    let plain = gunzip(&tar_gz(&[SKILL, File("b", b"b")]));
    let mut joined = Vec::new();
    for part in plain.chunks(1024) {
        let mut encoder = flate2::write::GzEncoder::new(&mut joined, Default::default());
        encoder.write_all(part).unwrap();
    }
    assert_eq!(paths(&open(joined).unwrap()), ["SKILL.md", "b"]);
    assert_eq!(paths(&open(plain).unwrap()), ["SKILL.md", "b"]);
}

#[test]
fn refuses_what_is_unsafe_by_name() {
    let cases: &[(&[Member], &str)] = &[
        (&[SKILL, File("../x", b"")], "leaves the skill's folder"),
        (&[SKILL, File("__MACOSX/../../x", b"")], "leaves the skill's folder"),
        (&[SKILL, Folder("../x/")], "leaves the skill's folder"),
        (&[SKILL, File("/etc/x", b"")], "absolute"),
        (&[SKILL, Link("a", "../../etc/passwd")], "leads outside"),
        (&[File("x/SKILL.md", b""), Link("x/a", "../x/SKILL.md")], "leads outside"),
        (&[SKILL, Link("a", "."), File("a/b", b"")], "both a file or link and a folder"),
        (&[SKILL, File("./SKILL.md", b"")], "duplicate"),
        (&[SKILL, File("a", b""), File("A", b"")], "collide"),
        (&[SKILL, File("aux.txt", b"")], "Windows"),
        (&[File("skill.md", b"")], "only \"skill.md\""),
        (&[File("a/SKILL.md", b""), File("b/SKILL.md", b"")], "no SKILL.md at its root"),
    ];
    for pack in PACKERS {
        for (members, expected) in cases {
            let message = open(pack(members)).unwrap_err().to_string();
            assert!(message.contains(expected), "{members:?}: {message}");
        }
    }
    assert!(matches!(open(tar_gz(&[SKILL, Pipe("p")])), Err(ArchiveError::OddEntry(_))));
    assert!(
        open(tar_gz(&[SKILL, HardLink("p", "/etc/passwd")]))
            .unwrap_err()
            .to_string()
            .contains("outside")
    );
    assert!(matches!(open(b"<!DOCTYPE html>".to_vec()), Err(ArchiveError::WebPage)));
}

#[test]
fn refuses_a_zip_that_names_one_file_twice() {
    let mut bytes = zip(&[SKILL, File("SKILL.mx", b"other")]);
    for at in memchr::memmem::find_iter(&bytes.clone(), b"SKILL.mx") {
        bytes[at + 7] = b'd';
    }
    assert_eq!(open(bytes).unwrap_err().to_string(), "duplicate entry \"SKILL.md\"");
}

#[test]
fn holds_each_limit() {
    let mut limits = Limits::default();
    (limits.files, limits.unpacked_size, limits.skill_size) = (3, ByteSize::kib(1), ByteSize(10));
    for pack in PACKERS {
        let message =
            |members: &[Member]| open_with(pack(members), limits).unwrap_err().to_string();
        assert!(open_with(pack(&[SKILL, File("a", &[0; 1014]), File("b", b"")]), limits).is_ok());
        assert!(message(&[SKILL, File("a", &[0; 1015])]).ends_with("limit of 1 KiB"));
        assert!(
            message(&[SKILL, File("a", &[0; 600]), Link("b", "a")]).ends_with("limit of 1 KiB")
        );
        assert!(
            message(&[SKILL, File("a", b""), File("b", b""), File("c", b"")])
                .ends_with("limit of 3")
        );
        assert!(message(&[File("SKILL.md", &[b'a'; 11])]).ends_with("limit of 10 bytes"));
    }
    let hidden_bomb = tar_gz(&[File(".git/pack", &[0; 1 << 20]), SKILL]);
    assert!(open_with(hidden_bomb, limits).unwrap_err().to_string().ends_with("limit of 1 KiB"));
}

#[test]
fn a_cut_off_archive_is_damaged() {
    for pack in PACKERS {
        let bytes = pack(&[SKILL, File("a", b"a")]);
        assert!(matches!(open(bytes[..bytes.len() - 4].to_vec()), Err(ArchiveError::Damaged(_))));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_bytes_panic_or_give_a_path_that_leaves(
        bytes in prop_oneof![
            mutations(&zip(&[SKILL, Link("a/b", "../SKILL.md")])),
            mutations(&gunzip(&tar_gz(&[SKILL, Link("a/b", "../SKILL.md")]))),
            "[./\\\\a]{1,8}".prop_map(|path| tar_gz(&[SKILL, File(&path, b"")])),
        ]
    ) {
        for path in open(bytes).iter().flat_map(paths) {
            prop_assert!(path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\')));
        }
    }
}
