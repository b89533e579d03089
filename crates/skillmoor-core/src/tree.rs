use std::collections::BTreeMap;

use miette::Diagnostic;
use thiserror::Error;

use crate::{ByteSize, Digest, Limits, PathError, RelPath, Verified, links};

/// The name of the file that makes a folder a skill.
pub const SKILL_MD: &str = "SKILL.md";

/// The file that makes a folder a plugin.
pub const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";

/// Whether a path is, or is inside, something that Finder or Python drops beside real files.
pub fn is_litter(path: &str) -> bool {
    path.split('/').any(|segment| matches!(segment, ".DS_Store" | "__pycache__"))
}

/// As [`is_litter`], and also the files that Explorer writes, and that macOS writes on a foreign disk.
///
/// It is for folders on a user's disk. A pin of a commit or an archive may hold such a file, so
/// reading one must keep it.
pub fn is_local_litter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    is_litter(path)
        || name.starts_with("._")
        || name.eq_ignore_ascii_case("Thumbs.db")
        || name.eq_ignore_ascii_case("desktop.ini")
}

/// A regular file. Clones share the content.
#[derive(Debug, Clone)]
pub struct File {
    content: Verified,
    executable: bool,
}

impl File {
    /// A file from a place that has no digests of its own, such as a local folder.
    pub fn new(bytes: impl Into<Vec<u8>>, executable: bool) -> Self {
        Self::verified(Verified::trust_on_first_use(bytes.into()), executable)
    }

    /// A file from a checked download.
    pub fn verified(content: Verified, executable: bool) -> Self {
        Self { content, executable }
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        self.content.bytes()
    }

    /// The content's digest.
    pub fn digest(&self) -> Digest {
        self.content.digest()
    }

    /// Whether it carries the executable bit.
    pub fn is_executable(&self) -> bool {
        self.executable
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest() && self.executable == other.executable
    }
}

impl Eq for File {}

/// One skill's or plugin's files: a SKILL.md or a manifest at the root, and paths that can all be written on any platform.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tree {
    files: BTreeMap<RelPath, File>,
    skill_md: File,
}

impl Tree {
    /// A skill that is only its SKILL.md.
    pub fn lone(skill_md: File) -> Self {
        Self { files: BTreeMap::from([(RelPath::skill_md(), skill_md.clone())]), skill_md }
    }

    /// The SKILL.md at the root. A plugin has none, and gives an empty file.
    pub fn skill_md(&self) -> &File {
        &self.skill_md
    }

    /// The file at `path`.
    pub fn get(&self, path: &str) -> Option<&File> {
        self.files.get(path)
    }

    /// Whether `path` is a file or a folder here.
    pub fn contains(&self, path: &str) -> bool {
        self.files.contains_key(path) || links::under(&self.files, path).next().is_some()
    }

    /// Every file, sorted by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&RelPath, &File)> {
        self.files.iter()
    }

    /// The same tree, in less memory: a file that `other` has too is held once for both.
    #[must_use]
    pub fn shared_with(mut self, other: &Self) -> Self {
        for (path, file) in &mut self.files {
            if let Some(same) = other.get(path.as_str()).filter(|it| *it == file) {
                *file = same.clone();
            }
        }
        self
    }
}

/// Why some files don't make a [`Tree`].
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum TreeError {
    /// One path is unsafe.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Path(#[from] PathError),
    /// One path is given twice.
    #[error("duplicate entry {0:?}")]
    #[diagnostic(code("duplicate-path"), help("the publisher must list each file once"))]
    Duplicate(String),
    /// Two paths are one on macOS or Windows.
    #[error("{0:?} and {1:?} collide on a disk that ignores case")]
    #[diagnostic(code("duplicate-path"), help("the publisher must rename one of them"))]
    CaseCollision(String, String),
    /// One path is both a file and a folder.
    #[error("{0:?} is both a file or link and a folder")]
    #[diagnostic(code("duplicate-path"), help("the publisher must rename one of them"))]
    FileAndFolder(String),
    /// A link can't be replaced by a copy.
    #[error("the link {path:?} {reason}")]
    #[diagnostic(code("unsafe-link"), help("the publisher must ship the file itself"))]
    Link {
        /// Where the link is.
        path: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// More files than [`Limits::files`].
    #[error("the skill has more files than the limit of {}", thousands(*.0))]
    #[diagnostic(code("too-many-files"), help("ship only what the agent needs"))]
    TooManyFiles(usize),
    /// More bytes than [`Limits::unpacked_size`].
    #[error("the skill's files are larger than the limit of {0}")]
    #[diagnostic(code("too-large"), help("ship only what the agent needs"))]
    TooLarge(ByteSize),
    /// No SKILL.md at the root. Holds a file that differs only by case, if there is one.
    #[error("there is no SKILL.md{}", .0.as_ref().map(|n| format!(", only {n:?}, which no agent loads")).unwrap_or_default())]
    #[diagnostic(code("no-skill"), help("a skill is a folder with a file named exactly SKILL.md"))]
    NoSkillMd(Option<String>),
}

fn thousands(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", thousands(count / 1000), count % 1000),
    }
}

/// Gathers files and links under [`Limits`], and checks them as a whole.
#[derive(Debug)]
pub struct TreeBuilder {
    pub(crate) files: BTreeMap<RelPath, File>,
    pub(crate) links: BTreeMap<RelPath, String>,
    pub(crate) limits: Limits,
    size: u64,
}

impl TreeBuilder {
    /// An empty builder.
    pub fn new(limits: Limits) -> Self {
        Self { files: BTreeMap::new(), links: BTreeMap::new(), limits, size: 0 }
    }

    /// The limits that it was made with.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// How many more bytes fit, so that a reader can stop before it holds too many.
    pub fn room(&self) -> ByteSize {
        ByteSize(self.limits.unpacked_size.0 - self.size)
    }

    /// Adds a regular file.
    pub fn file(&mut self, path: RelPath, file: File) -> Result<(), TreeError> {
        self.admit(&path, file.bytes().len())?;
        self.files.insert(path, file);
        Ok(())
    }

    /// Adds a symbolic link, which [`build`](Self::build) replaces by a copy of its target.
    pub fn link(&mut self, path: RelPath, target: String) -> Result<(), TreeError> {
        self.admit(&path, 0)?;
        self.links.insert(path, target);
        Ok(())
    }

    /// Copies what links point to, and checks the result.
    pub fn build(mut self) -> Result<Tree, TreeError> {
        RelPath::check_distinct(self.files.keys().chain(self.links.keys()))?;
        let copies = links::copies(&self)?;
        self.links.clear();
        for (path, file) in copies {
            self.file(path, file)?;
        }
        let of_plugin = || self.files.contains_key(PLUGIN_MANIFEST).then(|| File::new([], false));
        let Some(skill_md) = self.files.get(SKILL_MD).cloned().or_else(of_plugin) else {
            let near = self.files.keys().find(|path| path.as_str().eq_ignore_ascii_case(SKILL_MD));
            return Err(TreeError::NoSkillMd(near.map(RelPath::to_string)));
        };
        Ok(Tree { files: self.files, skill_md })
    }

    fn admit(&mut self, path: &RelPath, size: usize) -> Result<(), TreeError> {
        if self.files.contains_key(path) || self.links.contains_key(path) {
            return Err(TreeError::Duplicate(path.to_string()));
        }
        if self.files.len() + self.links.len() >= self.limits.files {
            return Err(TreeError::TooManyFiles(self.limits.files));
        }
        if size as u64 > self.room().0 {
            return Err(TreeError::TooLarge(self.limits.unpacked_size));
        }
        self.size += size as u64;
        Ok(())
    }
}
