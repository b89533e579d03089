use camino::Utf8PathBuf;
use miette::Diagnostic;
use skillmoor_archive::ArchiveError;
use skillmoor_core::{
    ByteSize, Digest, Fault, FaultClass, Hint, NameError, SkillName, TreeError, Warning,
    plain_help, show_path,
};
use skillmoor_fetch::FetchError;
use skillmoor_index::{Deviation, EntryError, IndexError};
use skillmoor_lock::{AddressError, Source, patch_path};
use skillmoor_os::DiskError;
use skillmoor_packages::PackageError;
use thiserror::Error;

use crate::{PolicyError, SpecError};

/// Why a source, or one of its skills, couldn't be read.
#[derive(Debug, Clone, Error, Diagnostic)]
#[expect(missing_docs, reason = "each message says what its variant and fields are")]
#[non_exhaustive]
pub enum SourceError {
    #[error(transparent)]
    #[diagnostic(transparent)]
    Spec(#[from] SpecError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Fetch(#[from] FetchError),
    #[error("{0}: {1}")]
    #[diagnostic(forward(1))]
    Index(String, IndexError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Entry(#[from] EntryError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Tree(#[from] TreeError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Disk(#[from] DiskError),
    #[error("{0} has no skills index: .well-known/agent-skills/index.json {1}")]
    #[diagnostic(
        code("no-index"),
        help("check the address, or ask the publisher where its skills are. If it is a git repository, write it as git+{}", _0.trim_end_matches('/'))
    )]
    NoIndex(String, &'static str),
    #[error("{place} offers no skills{}", why.iter().take(3).map(|it| format!("; {}", it.message)).collect::<String>())]
    #[diagnostic(
        code("no-skill"),
        help(
            "check the address and any --path; a skill is a folder with a file named exactly SKILL.md"
        )
    )]
    NoSkills { place: String, why: Vec<Warning> },
    #[error(
        "the lock names {}, which is outside the project, and you haven't named that place on this machine",
        show_path(place)
    )]
    #[diagnostic(code("place-not-named"))]
    PlaceNotNamed { place: Utf8PathBuf, typed: String },
    #[error("{name} is gone from {old}, and the one in {new} is another skill of that name")]
    #[diagnostic(code("no-such-skill"))]
    OtherSkill { name: SkillName, old: String, new: String, typed: String },
    #[error("{folder} has changed since it was pinned")]
    #[diagnostic(code("source-changed"))]
    FolderChanged { name: SkillName, folder: String },
    #[error(transparent)]
    #[diagnostic(transparent)]
    Package(#[from] PackageError),
    #[error("{0} ships no skills")]
    #[diagnostic(code("no-skill"))]
    NoSkillsInPackage(String),
    #[error("{reason}")]
    #[diagnostic(code("package-changed"))]
    PackageChanged { name: SkillName, reason: String },
    #[error("it is pinned from {pinned}, and the installed {installed} doesn't have it")]
    #[diagnostic(code("package-changed"))]
    NotInPackage { name: SkillName, pinned: String, installed: String },
    #[error("{0} is not a folder")]
    #[diagnostic(
        code("not-found"),
        help("give a skill's folder, a folder with skills below it, or a web root")
    )]
    NoFolder(String),
    #[error("{0} doesn't exist")]
    #[diagnostic(code("not-found"), help("give the path of a .zip, .tar.gz or .skill file"))]
    NoFile(String),
    #[error("the marketplace takes this plugin from the package {0:?}, and not from git")]
    #[diagnostic(
        code("not-found"),
        help("give --plugin the plugin's own repository, or a folder that has its files")
    )]
    PluginInPackage(String),
    #[error("it is neither an archive nor a text with frontmatter")]
    #[diagnostic(
        code("no-skill"),
        help("give a SKILL.md, or a .zip, .tar.gz or .skill file that holds one")
    )]
    NotASkill,
    #[error("{what}: {}", repositories.join(", "))]
    #[diagnostic(code("other-repository"), help("install from there; submodules aren't fetched"))]
    Elsewhere { what: String, repositories: Vec<String> },
    #[error("{place} offers no plugin {name:?}")]
    #[diagnostic(code("no-such-plugin"), help("{}", match &nearest[..] { [] => "it has none: name its skills instead".to_owned(), _ => format!("the nearest names are: {}", nearest.join(", ")) }))]
    NoSuchPlugin { name: String, place: String, nearest: Vec<String> },
    #[error("{0:?} is a plugin there, and no skill")]
    #[diagnostic(code("no-such-skill"), help("write --plugin {0}"))]
    IsPlugin(String),
    #[error("{0} is not in the web root")]
    #[diagnostic(code("not-found"), help("publish the site again"))]
    NotInWebRoot(String),
    #[error("{place} offers no skill {name:?}")]
    #[diagnostic(code("no-such-skill"), help("the nearest names are: {}{}", nearest.join(", "), in_submodules(submodules)))]
    NotOffered { name: String, place: String, nearest: Vec<String>, submodules: Vec<String> },
    #[error("the entry was skipped: its type is {kind:?}, which is not a skill")]
    #[diagnostic(code("unknown-type"), help("the nearest names are: {}", nearest.join(", ")))]
    Skipped { kind: String, nearest: Vec<String> },
    #[error("two folders offer this name: {first} and {other}")]
    #[diagnostic(code("name-conflict"))]
    Conflict { first: String, other: String },
    #[error("not exact v0.2: {0}")]
    #[diagnostic(code("not-strict"), help("report it to the publisher, or leave out --strict"))]
    Inexact(Deviation),
    #[error("the publisher gives no digest, so the download can't be verified")]
    #[diagnostic(
        code("no-digest"),
        help(
            "ask the publisher for one; `--allow no-digest` takes it on trust, and pins what comes"
        )
    )]
    NoDigest,
    #[error("a lone file has no digest to be verified by")]
    #[diagnostic(
        code("no-digest"),
        help(
            "give the publisher's with `install URL --digest sha256:…`; `--allow no-digest` takes it and pins what comes"
        )
    )]
    DigestNeeded,
    #[error("digest mismatch: --digest says {}, file is {}", expected.short(), actual.short())]
    #[diagnostic(
        code("digest-mismatch"),
        help("check the digest, or report it to the publisher. No flag skips this check")
    )]
    Mismatch { expected: Digest, actual: Digest },
    #[error("{0} is a web page, not a SKILL.md")]
    #[diagnostic(code("web-page"), help("report it to the publisher"))]
    WebPage(String),
    #[error("SKILL.md is larger than the limit of {0}")]
    #[diagnostic(code("too-large"), help("if you trust the publisher, raise --max-skill-size"))]
    SkillTooLarge(ByteSize),
    #[error("{0} can't be fetched offline")]
    #[diagnostic(
        code("offline"),
        help(
            "leave out --offline; with it, only `install` with no source and `show` of a site can use what the cache has"
        )
    )]
    Offline(String),
    #[error("the pinned bytes are gone from the source, and no cache or copy has them: {found}")]
    #[diagnostic(code("pin-overwritten"))]
    Overwritten { name: SkillName, found: String },
    #[error("{0} doesn't exist")]
    #[diagnostic(code("not-found"), help("give the path or the URL of a skills.lock.json"))]
    NoLock(String),
    #[error("that is this project's own lock")]
    #[diagnostic(code("source-in-destination"))]
    OwnLock,
    #[error("{lock} can't be used as a source: {reason}")]
    #[diagnostic(
        code("lock-invalid"),
        help(
            "check that the address gives the file itself, and that your skillmoor is as new as the one that wrote it"
        )
    )]
    Lock { lock: String, reason: String },
    #[error("the bytes that {lock} pins can't be had: {reason}")]
    #[diagnostic(
        code("pin-overwritten"),
        help(
            "ask whoever keeps that lock to update it, or to put its copies and its skill-patches folder beside it"
        )
    )]
    LockedBytesMissing { lock: String, reason: String },
    #[error(transparent)]
    #[diagnostic(transparent)]
    Adapt(#[from] skillmoor_adapt::AdaptError),
    #[error("the lock's `adapted` files for {0} aren't what its rename and patch give")]
    #[diagnostic(
        code("adapted-differs"),
        help(
            "the entry was edited or merged by hand: take it whole from a commit in which it worked"
        )
    )]
    AdaptedDiffers(SkillName),
    #[error("the lock pins {}, which is missing", patch_path(.0))]
    #[diagnostic(code("patch-missing"))]
    PatchMissing(SkillName),
    #[error("{} differs from the patch that the lock pins", patch_path(.0))]
    #[diagnostic(code("patch-differs"))]
    PatchDiffers(SkillName),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Git(#[from] skillmoor_git::RemoteError),
    #[error("{0} is only a Git LFS pointer, and its content isn't fetched")]
    #[diagnostic(
        code("git-lfs"),
        help("clone the repository, run `git lfs pull` there, and install from that folder")
    )]
    LfsPointer(String),
    #[error("{0} is a git submodule, and its files aren't fetched")]
    #[diagnostic(
        code("git-submodule"),
        help(
            "clone the repository with `git clone --recurse-submodules`, and install from that folder"
        )
    )]
    Submodule(String),
}

fn in_submodules(repositories: &[String]) -> String {
    if repositories.is_empty() {
        return String::new();
    }
    format!(". If it is in a submodule, install from that repository: {}", repositories.join(", "))
}

impl SourceError {
    /// Whether it shows that a skill is gone from the `source` that it was pinned from.
    pub fn means_withdrawn(&self, source: &Source) -> bool {
        // Where an address holds many skills, its absence says nothing about one of them.
        matches!(self, Self::NotOffered { .. } | Self::NoSkills { .. })
            || (source.is_one_skill() && self.error_code() == "not-found")
    }
}

impl Fault for SourceError {
    fn class(&self) -> FaultClass {
        match self {
            Self::Spec(error) => error.class(),
            Self::Fetch(error) => error.class(),
            Self::Disk(error) => error.class(),
            Self::Git(error) => error.class(),
            _ => FaultClass::Refused,
        }
    }

    fn next_step(&self) -> Option<Hint> {
        let run = |args: &[&str]| Hint::default().command(args);
        Some(match self {
            Self::Git(error) => return error.next_step(),
            Self::Package(error) => return error.next_step(),
            Self::Fetch(error) => return error.next_step(),
            Self::PlaceNotNamed { typed, .. } => {
                Hint::new("if its files may be copied into the project, name it once: ").command(["update", typed])
            }
            Self::Conflict { .. } => Hint::new("choose one by its folder, with ")
                .command(["install", "SOURCE", "--skill", "DIR/NAME"])
                .text("; add --replace if it is pinned"),
            Self::OtherSkill { name, new, typed, .. } => Hint::new("to take that one, run ")
                .command(["install", typed, name.as_str(), "--path", new, "--replace"])
                .text(", with any `--as` again. Until then the pin and your copies stay as they are"),
            Self::NoSkillsInPackage(_) => {
                Hint::new("a later version may; ").command(["suggest"]).text(" lists the dependencies that do")
            }
            Self::PackageChanged { name, .. } | Self::FolderChanged { name, .. } => {
                run(&["update", name.as_str()]).text(" shows the change and moves the pin")
            }
            Self::NotInPackage { name, .. } => run(&["remove", name.as_str()])
                .text(" drops it; ")
                .command(["suggest"])
                .text(" lists what that version has"),
            Self::Overwritten { name, .. } => Hint::new("run ")
                .command(["update", name.as_str()])
                .text(" to review and take what the source has now, or ")
                .command(["remove", name.as_str()])
                .text(" if it no longer has the skill"),
            Self::OwnLock => run(&["install"]).text(", with no source, installs what it pins"),
            Self::PatchMissing(name) => Hint::new("commit it with the lock; in a checkout that has the patched copy, ")
                .command(["patch", name.as_str()])
                .text(" writes it again"),
            Self::PatchDiffers(name) => {
                Hint::new("take it from the commit that the lock is from. To change a patch, edit the skill's copy and run ")
                    .command(["patch", name.as_str(), "--force"])
            }
            _ => return plain_help(self),
        })
    }
}

impl From<std::io::Error> for SourceError {
    fn from(error: std::io::Error) -> Self {
        Self::Disk(error.into())
    }
}

impl From<AddressError> for SourceError {
    fn from(error: AddressError) -> Self {
        Self::Spec(error.into())
    }
}
