use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use miette::Diagnostic;
use skillmoor_adapt::AdaptError;
use skillmoor_core::{
    Digest, Fault, FaultClass, Hint, NameError, RelPath, SkillName, list_at_most, plain_help,
    show_path,
};
use skillmoor_lock::{LockError, Lockfile, Pin};
use skillmoor_os::DiskError;
use skillmoor_source::{SourceError, nearest_names};
use thiserror::Error;

/// Why a command, or one skill in it, didn't go through.
///
/// A field called `name` is the skill, and one called `copy` is that copy's folder, for a message.
#[derive(Debug, Clone, Error, Diagnostic)]
#[expect(missing_docs, reason = "each message says what its variant and fields are")]
#[non_exhaustive]
pub enum InstallError {
    #[error(transparent)]
    #[diagnostic(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Lock(#[from] LockError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Disk(#[from] DiskError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Name(#[from] NameError),

    // The lock.
    #[error("there is no skills.lock.json in {}", show_path(.0))]
    #[diagnostic(code("no-lock"))]
    NoLock(Utf8PathBuf),
    #[error("can't read the lock at {revision:?}: {reason}")]
    #[diagnostic(
        code("base-unreadable"),
        help(
            "give --base a branch, tag or commit of this git checkout. A shallow clone, as in CI, must `git fetch` it first"
        )
    )]
    Base { revision: String, reason: String },
    #[error("no skill {typed:?} is installed")]
    #[diagnostic(code("no-such-skill"))]
    NotInstalled { typed: String, nearest: Vec<String> },
    #[error("no skill {:?} is installed", name.as_str())]
    #[diagnostic(
        code("no-such-skill"),
        help("it isn't in that agent's folder, only in {}", list_at_most(folders, usize::MAX))
    )]
    NotInFolder { name: SkillName, folders: BTreeSet<RelPath> },
    #[error("the lock pins {}, and the source now has {}", pinned.short(), offered.short())]
    #[diagnostic(code("pin-differs"))]
    PinDiffers { name: SkillName, pinned: Digest, offered: Digest },
    #[error("two sources offer this name: it is pinned from {pinned}, not from {offered}")]
    #[diagnostic(code("name-conflict"))]
    OtherSource { pinned: String, offered: String },
    #[error("another command changed the pin while this one was running")]
    #[diagnostic(code("pin-differs"), help("run this again"))]
    Raced,

    #[error("both branches changed {}", .0.iter().map(|(name, sides)| format!("{name}: {sides}")).collect::<Vec<_>>().join("; and "))]
    #[diagnostic(code("lock-conflict"))]
    BothMoved(Vec<(SkillName, String)>),
    #[error(
        "skills.lock.json has a merge conflict at line {line}, and its two sides can't be read"
    )]
    #[diagnostic(
        code("lock-conflict"),
        help(
            "edit it to keep one whole entry for each skill of either side, and drop the markers"
        )
    )]
    Unmergeable { line: usize },
    #[error("{0} isn't a git repository, so it has no commit or tag to move to")]
    #[diagnostic(
        code("no-history"),
        help("take the earlier skills.lock.json from your own history instead")
    )]
    NoHistory(String),
    #[error("it is needed by {}", list_at_most(by, 20))]
    #[diagnostic(code("still-needed"))]
    StillNeeded { name: SkillName, by: Vec<SkillName> },
    #[error("{skill} would have the same folder as the one from {rival}")]
    #[diagnostic(code("name-conflict"), help("remove one of the two"))]
    SkillNameTaken { skill: SkillName, rival: String },
    #[error("your own skill {original} has the same name as {rival}")]
    #[diagnostic(code("name-conflict"), help("rename its folder, or remove the other"))]
    OwnNameTaken { original: String, rival: String },
    #[error("it is one of your own skills, in {0}")]
    #[diagnostic(code("own-skill"))]
    IsOwn(String),

    // The checks.
    #[error("{message} [{}]", rules.join(", "))]
    #[diagnostic(code("lint-failed"))]
    Lint { message: String, rules: Vec<&'static str> },
    #[error("{file}: {message} [hidden-text]")]
    #[diagnostic(code("lint-failed"))]
    HiddenText { file: String, message: String },
    #[error("the new version can do more ({}), and nobody is here to approve that", kinds.join(", "))]
    #[diagnostic(code("new-powers"))]
    NewPowers { name: SkillName, kinds: Vec<&'static str> },
    #[error("{address} isn't known to have the pinned files: {cause}")]
    #[diagnostic(code("pin-unconfirmed"))]
    Unconfirmed { name: SkillName, address: String, cause: Box<SourceError> },

    // Copies and folders.
    #[error("{copy} was edited by hand")]
    #[diagnostic(code("edited"))]
    Edited { name: SkillName, copy: String },
    #[error("{0} exists, and isn't in the lock")]
    #[diagnostic(
        code("unowned"),
        help("move it away, or pass --force, which keeps it under .skillmoor/displaced")
    )]
    Unowned(String),
    #[error("{0} is a link that skillmoor didn't make")]
    #[diagnostic(code("unowned"), help("--force unlinks it, and leaves what it points to"))]
    Link(String),
    #[error("refusing the folder {0}, which is no known agent's skills folder")]
    #[diagnostic(
        code("unsafe-folder"),
        help("correct `folders` in skills.lock.json, or remove the skill")
    )]
    UnknownFolder(RelPath),
    #[error("refusing the folder {dir}: {reason}")]
    #[diagnostic(code("unsafe-folder"), help("use a plain folder that holds nothing else"))]
    UnsafeDir { dir: String, reason: String },
    #[error("refusing the folder {0}, which leads outside the project through a link")]
    #[diagnostic(code("unsafe-folder"), help("replace the link with a folder"))]
    Escapes(String),
    #[error("refusing the folder {0}, which is a link to the whole project")]
    #[diagnostic(code("unsafe-folder"), help("link it to a folder that holds only skills"))]
    IsRoot(RelPath),
    #[error("there is no folder to install it to")]
    #[diagnostic(code("usage"), help("give the installer's options at least one skills folder"))]
    NoFolders,
    #[error("--as gives a name to one skill, and several are chosen")]
    #[diagnostic(code("usage"), help("install each with a command of its own"))]
    OneNameForMany,
    #[error("a plugin can't be renamed: its parts call each other by its name")]
    #[diagnostic(code("usage"), help("leave out --as"))]
    PluginRenamed,
    #[error("the source is inside its own destination, {0}, or holds it")]
    #[diagnostic(
        code("source-in-destination"),
        help("keep the skill's source in a folder of its own, outside the agent's")
    )]
    Overlap(String),

    // Patches.
    #[error("conflict between the patch and the new version at {places}, so nothing was changed")]
    #[diagnostic(code("patch-conflict"))]
    Conflict { name: SkillName, places: String },
    #[error("conflict between the patch and the new version in {places}, so nothing was changed")]
    #[diagnostic(
        code("patch-conflict"),
        help(
            "the old version is gone from its source: update in a checkout that has a copy of {name}, or pass `--prefer upstream`, which takes those files whole"
        )
    )]
    ConflictWithoutBase { name: SkillName, places: String },
    #[error("{0} isn't the patch that the lock pins")]
    #[diagnostic(
        code("patch-differs"),
        help(
            "--force writes it anew from the copy, and keeps this file under .skillmoor/displaced"
        )
    )]
    PatchInTheWay(String),
    #[error("{0} has no edits to record")]
    #[diagnostic(code("no-edits"), help("edit the files there, and run this again"))]
    NoEdits(String),
    #[error("there is no copy to take edits from")]
    #[diagnostic(code("no-edits"))]
    NoCopy(SkillName),
    #[error("{copy} is from before the lock changed, so recording it would undo that change")]
    #[diagnostic(code("copy-behind"))]
    CopyBehind { name: SkillName, copy: String },
    #[error("skillmoor didn't write {copy}, so it may hold files that aren't the skill's")]
    #[diagnostic(code("unowned"))]
    NotWrittenHere { name: SkillName, copy: String },
    #[error("{0} has no patch")]
    #[diagnostic(code("no-patch"))]
    NoPatch(SkillName),
    #[error("{first} and {other} were edited in different ways")]
    #[diagnostic(
        code("edits-differ"),
        help(
            "make them the same; or name the one to record with `--agent ID --force` or `--dir FOLDER --force`, which keeps the other under .skillmoor/displaced"
        )
    )]
    EditsDiffer { first: String, other: String },
    #[error("{path} can't be recorded: {reason}")]
    #[diagnostic(
        code("edit-unrecordable"),
        help(
            "a patch holds regular files with names that every system allows, and keeps SKILL.md"
        )
    )]
    Unrecordable { path: String, reason: String },
    #[error("{0} has git's conflict markers")]
    #[diagnostic(code("edit-unrecordable"), help("settle the conflict in that file first"))]
    ConflictMarkers(String),
    #[error("{0} is kept out of git, and a patch would commit it")]
    #[diagnostic(
        code("edit-ignored"),
        help(
            "move it away; or pass --force, which records the rest and keeps it under .skillmoor/displaced; or, to record it, stop ignoring it"
        )
    )]
    IgnoredByGit(String),
    #[error("{0} is a .env file, and a patch would commit your values")]
    #[diagnostic(
        code("secret"),
        help("keep them in variables, or in a .env.local beside it, which is no edit")
    )]
    EnvFile(String),
    #[error("{path} holds what looks like {kind}, and a patch would commit it")]
    #[diagnostic(
        code("secret"),
        help("take it out, and keep it in a variable or in a .env file, which no patch records")
    )]
    Secret { path: String, kind: &'static str },

    // Other installers' records.
    #[error("{0}")]
    #[diagnostic(code("import-invalid"))]
    Import(String),
    #[error(
        "there is nothing to import: no skills-lock.json, apm.lock.yaml, package.json or frontmatter names a skill's source"
    )]
    #[diagnostic(code("import-invalid"))]
    NothingToImport,
    #[error("{0} differs from every version that its source has, so it can't be pinned")]
    #[diagnostic(code("import-differs"))]
    ImportDiffers(String),
    #[error("{file} differs from the copy in {other}, and one pin can't hold both")]
    #[diagnostic(code("import-differs"), help("make the copies the same, and import again"))]
    CopiesDiffer { file: String, other: String },
}

impl Fault for InstallError {
    fn class(&self) -> FaultClass {
        match self {
            Self::Source(error) => error.class(),
            Self::Unconfirmed { cause, .. } => cause.class(),
            Self::Disk(error) => error.class(),
            Self::OneNameForMany | Self::PluginRenamed => FaultClass::Usage,
            _ => FaultClass::Refused,
        }
    }

    fn next_step(&self) -> Option<Hint> {
        let run = |args: &[&str]| Hint::default().command(args);
        Some(match self {
            Self::Source(error) => return error.next_step(),
            Self::Lock(error) => return error.next_step(),
            Self::NoLock(_) => Hint::new("install a skill first, with ").command(["install", "SOURCE"]),
            Self::NotInstalled { nearest, .. } if nearest.is_empty() => Hint::new("the lock has no skills"),
            Self::NotInstalled { nearest, .. } => {
                Hint::new(format!("the nearest names in the lock are: {}", nearest.join(", ")))
            }
            Self::PinDiffers { name, .. } => run(&["update", name.as_str()])
                .text(" shows the change and moves the pin; --replace moves it without showing the diff"),
            Self::OtherSource { .. } => {
                Hint::new("`--as OTHER` installs it under another name; --replace changes the source; ")
                    .command(["update"])
                    .text(" follows the pinned one")
            }
            Self::BothMoved(skills) => {
                let names = skills.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(",");
                Hint::new("choose with ").command(["install", "--theirs", &names]).text(" or ").command(["install", "--ours", &names]).text("; all else is merged")
            }
            Self::StillNeeded { name, by } => Hint::new("remove those too, with ")
                .command(["remove", name.as_str()].into_iter().chain(by.iter().map(SkillName::as_str)))
                .text(", or pass --force"),
            Self::IsOwn(_) => Hint::new("delete that folder, and run ").command(["install"]),
            Self::Lint { rules, .. } => lint_hint(rules),
            Self::HiddenText { .. } => Hint::new("read that file; to take it as it is, run ")
                .command(["install", "NAME", "--allow", "hidden-text"]),
            Self::NewPowers { name, .. } => {
                Hint::new("read the change, and take it with ").command(["update", name.as_str(), "--yes"])
            }
            Self::Unconfirmed { cause, .. } if matches!(**cause, SourceError::Offline(_)) => {
                Hint::new("under a `sources` policy, ").command(["install"]).text(" asks each source once, online")
            }
            Self::Unconfirmed { name, cause, .. } if cause.class() == FaultClass::Refused => {
                Hint::new("the pin may be false: ")
                    .command(["update", name.as_str()])
                    .text(" shows and takes what the source really has")
            }
            Self::Unconfirmed { cause, .. } => return cause.next_step(),
            Self::Edited { name, .. } => run(&["diff"])
                .text(" shows the edits, and ")
                .command(["patch", name.as_str()])
                .text(" records them; --force goes ahead, and keeps them under .skillmoor/displaced"),
            Self::Conflict { name, .. } => Hint::new(
                "run it again with `--prefer patch` or `--prefer upstream` to settle those places and merge the rest (`--prefer upstream --dry-run` shows both sides); or end the patch with ",
            )
            .command(["patch", name.as_str(), "--drop"]),
            Self::NoCopy(name) => {
                run(&["install", name.as_str()]).text(" restores its copies; edit one, and run this again")
            }
            Self::CopyBehind { name, .. } => run(&["install", name.as_str(), "--force"]).text(
                " brings it up to date, and keeps any edits under .skillmoor/displaced, to be made again; with --force it is recorded as it is",
            ),
            Self::NotWrittenHere { name, .. } => Hint::new("look at its files; if all of them are to be committed, run ")
                .command(["patch", name.as_str(), "--force"]),
            Self::NoPatch(name) => {
                run(&["install", name.as_str(), "--force"]).text(" undoes edits that were never recorded")
            }
            Self::Import(_) => {
                Hint::new("install from the skill's source with ").command(["install", "SOURCE", "NAME"])
            }
            Self::NothingToImport => run(&["import", "--from", "SOURCE"]).text(" pins the copies that you made of that source's skills"),
            Self::ImportDiffers(_) => run(&["install", "SOURCE", "NAME", "--force"])
                .text(" takes the source's version, and keeps this copy under .skillmoor/displaced"),
            _ => return plain_help(self),
        })
    }
}

fn lint_hint(rules: &[&str]) -> Hint {
    let flags = rules.join(" --allow ");
    let hint = Hint::new(format!(
        "report it to the publisher, or take it as it is with `--allow {flags}`"
    ));
    // The frontmatter is what users can most easily fix by themselves.
    if rules.iter().any(|rule| rule.starts_with("description-")) {
        hint.text(", then write a better description in the copy and record it with ")
            .command(["patch"])
    } else if rules
        .iter()
        .any(|rule| rule.starts_with("frontmatter-") || *rule == "byte-order-mark")
    {
        hint.text(", then fix the copy and record that with ").command(["patch"])
    } else {
        hint
    }
}

impl From<AdaptError> for InstallError {
    fn from(error: AdaptError) -> Self {
        Self::Source(error.into())
    }
}

impl From<std::io::Error> for InstallError {
    fn from(error: std::io::Error) -> Self {
        Self::Disk(error.into())
    }
}

impl InstallError {
    pub(crate) fn not_installed(typed: &str, lock: &Lockfile) -> Self {
        let nearest = nearest_names(typed, lock.skills.keys().map(SkillName::as_str));
        Self::NotInstalled { typed: typed.to_owned(), nearest }
    }

    pub(crate) fn unconfirmed(name: &SkillName, pin: &Pin, cause: SourceError) -> Self {
        Self::Unconfirmed {
            name: name.clone(),
            address: pin.source.to_string(),
            cause: cause.into(),
        }
    }

    pub(crate) fn is_about_import(&self) -> bool {
        matches!(self, Self::Import(_) | Self::ImportDiffers(_) | Self::CopiesDiffer { .. })
    }
}
