use camino::Utf8PathBuf;
use miette::Diagnostic;
use skillmoor_core::{ByteSize, Fault, FaultClass, Hint, SkillName, plain_help, show_path};
use skillmoor_os::DiskError;
use thiserror::Error;

/// Why nothing was written, or a site couldn't be reached.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum PublishError {
    /// A folder holds no skill.
    #[error("there is no SKILL.md in {0}")]
    #[diagnostic(
        code("no-skill"),
        help("give a folder with skills below it, and check that no ignore file names them")
    )]
    NoSkills(Utf8PathBuf),
    /// A file is only Git LFS's stand-in for its content.
    #[error("{} is a Git LFS pointer, and not the file itself", show_path(.0))]
    #[diagnostic(code("git-lfs"), help("run `git lfs pull`, and publish again"))]
    LfsPointer(Utf8PathBuf),
    /// A folder holds skills, and none of them is for publishing.
    #[error("every skill in {0} is left out")]
    #[diagnostic(
        code("no-skill"),
        help(
            "a skill isn't published if it has `metadata.internal: true`, is an installed copy or a draft, or is in `[lint] exclude`. To take the last skill off a site, delete its .well-known/agent-skills"
        )
    )]
    AllLeftOut(Utf8PathBuf),
    /// The files of the skill in this folder can't be shipped.
    #[error("{0}: {1}")]
    #[diagnostic(forward(1))]
    Files(Utf8PathBuf, DiskError),
    /// A skill's folder is a link.
    #[error("{0} is a link to a skill, and links out of a folder are never followed")]
    #[diagnostic(
        code("unsafe-link"),
        help("copy the skill there, or name the link in an ignore file")
    )]
    LinkedSkill(Utf8PathBuf),
    /// A path to write leads somewhere that the user didn't name.
    #[error("refusing to write {path}, which leads to {target}")]
    #[diagnostic(
        code("unsafe-link"),
        help("remove the link, or give the real path, which must not be under .git")
    )]
    UnsafeLink {
        /// The path, as it was given.
        path: Utf8PathBuf,
        /// Where it leads.
        target: Utf8PathBuf,
    },
    /// This many skills have lint errors.
    #[error("nothing was written: lint errors in {0} of the skills")]
    #[diagnostic(code("lint-failed"), help("fix them, or waive a rule with --allow RULE"))]
    Lint(usize),
    /// A skill lacks a field that an index needs.
    #[error("{0} has no usable `{1}`, which its entry needs")]
    #[diagnostic(code("entry-invalid"), help("add it to the frontmatter"))]
    Field(Utf8PathBuf, &'static str),
    /// Two folders hold skills of one name.
    #[error("two folders offer one name: {0} and {1}")]
    #[diagnostic(code("name-conflict"), help("rename one, or name it in an ignore file"))]
    Conflict(Utf8PathBuf, Utf8PathBuf),
    /// Clients would refuse an artifact.
    #[error("{0} is larger than the limit of {1} that clients download")]
    #[diagnostic(
        code("too-large"),
        help("ship less; a long SKILL.md can move its detail into references/")
    )]
    TooLarge(SkillName, ByteSize),
    /// The array dialect has no archives.
    #[error("{0} has more files than its SKILL.md, and the array dialect can't ship them")]
    #[diagnostic(code("dialect-limit"), help("leave out --dialect array"))]
    NeedsArchive(SkillName),
    /// An Agent Card or an llms.txt can't be edited. Holds it, and the reason.
    #[error("{0} can't be updated: {1}")]
    #[diagnostic(
        code("companion-invalid"),
        help("give your own Agent Card as a JSON object, or llms.txt as UTF-8 text")
    )]
    Companion(Utf8PathBuf, String),
    /// A new skill's place is taken.
    #[error("{} exists already", show_path(.0))]
    #[diagnostic(code("unowned"), help("choose another name, or edit that skill"))]
    Exists(Utf8PathBuf),
    /// The web root has an index with content that publishing would lose.
    #[error(
        "{} wasn't written by skillmoor, or was edited since, and publishing would replace it", show_path(.0)
    )]
    #[diagnostic(
        code("unowned"),
        help("move it away, and put each skill that it lists in the folder that you publish")
    )]
    ForeignIndex(Utf8PathBuf),
    /// Text isn't a site's address.
    #[error("that is not a site's address")]
    #[diagnostic(
        code("source-invalid"),
        help("give it as meterco.example or https://meterco.example/docs")
    )]
    Address,
    /// The live site's list of artifacts can't be read.
    #[error("the live site's {0} can't be read: {1}")]
    #[diagnostic(code("index-invalid"))]
    Live(&'static str, String),
    /// A request failed.
    #[cfg(feature = "fetch")]
    #[error(transparent)]
    #[diagnostic(transparent)]
    Fetch(#[from] skillmoor_fetch::FetchError),
    /// Clients would refuse the index.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Index(#[from] skillmoor_index::WriteError),
    /// The disk failed.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Disk(#[from] DiskError),
}

impl From<std::io::Error> for PublishError {
    fn from(error: std::io::Error) -> Self {
        Self::Disk(error.into())
    }
}

impl Fault for PublishError {
    fn next_step(&self) -> Option<Hint> {
        match self {
            Self::Live(..) => Some(
                Hint::new("check the address with ")
                    .command(["scan", "URL"])
                    .text(", and set SKILLMOOR_TOKENS for a private site. For a first release, leave out --keep-from"),
            ),
            Self::Disk(error) | Self::Files(_, error) => error.next_step(),
            #[cfg(feature = "fetch")]
            Self::Fetch(error) => error.next_step(),
            _ => plain_help(self),
        }
    }

    fn class(&self) -> FaultClass {
        match self {
            Self::Disk(error) | Self::Files(_, error) => error.class(),
            #[cfg(feature = "fetch")]
            Self::Fetch(error) => error.class(),
            Self::Address => FaultClass::Usage,
            _ => FaultClass::Refused,
        }
    }
}
