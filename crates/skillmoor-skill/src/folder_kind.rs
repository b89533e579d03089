//! What a folder's name says about the files in it.

/// What a folder is for, as far as its name tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FolderKind {
    /// A tool's own files: `.git`, `.skillmoor` and `target`.
    Tool,
    /// Installed packages, such as `node_modules`.
    Packages,
    /// One of the three subfolders that the specification gives a skill.
    Standard,
    /// Another subfolder that skills often have.
    Supporting,
    /// Examples and templates, which are about someone else's project.
    Examples,
    /// Input for tests.
    Fixtures,
    /// Tests, unless the word is a skill's topic.
    Tests,
    /// Work that isn't ready.
    Drafts,
    /// Work that was set aside.
    Retired,
    /// Copies that were built, vendored or put in documentation.
    Derived,
}

const NAMES: &[(FolderKind, &[&str])] = &[
    (FolderKind::Tool, &[".git", ".skillmoor", "target"]),
    (FolderKind::Packages, &["dist-packages", "node_modules", "site-packages"]),
    (FolderKind::Standard, &["assets", "references", "scripts"]),
    (FolderKind::Supporting, &["agents", "resources"]),
    (FolderKind::Examples, &["demo", "demos", "example", "examples", "samples", "templates"]),
    (
        FolderKind::Fixtures,
        &["fixture", "fixtures", "snapshots", "test-data", "test-fixtures", "testdata", "tests"],
    ),
    (FolderKind::Tests, &["e2e", "evals", "spec", "test"]),
    (FolderKind::Drafts, &["draft", "drafts", "wip"]),
    (FolderKind::Retired, &["archive", "archived", "backup", "deprecated", "disabled", "old"]),
    (FolderKind::Derived, &["build", "dist", "doc", "docs", "vendor", "website"]),
];

impl FolderKind {
    /// The kind of a folder called `name`. People write `_Drafts` and `__fixtures__` too, while a
    /// tool has one spelling.
    pub fn of(name: &str) -> Option<Self> {
        let word = name.trim_matches(['_', '.']).to_ascii_lowercase().replace('_', "-");
        let mut rows = NAMES.iter();
        let row = rows.find(|(kind, names)| {
            names.contains(&if kind.is_written_by_tools() { name } else { &word })
        });
        row.map(|(kind, _)| *kind)
    }

    /// Whether any folder of the `/`-separated `path` is of this kind.
    pub fn is_in(self, path: &str) -> bool {
        path.split('/').any(|name| Self::of(name) == Some(self))
    }

    /// Whether nothing in such a folder is the project's own work.
    pub(crate) fn is_written_by_tools(self) -> bool {
        matches!(self, Self::Tool | Self::Packages)
    }

    /// Whether a skill usually keeps its own files in such a folder.
    pub fn is_usual_in_a_skill(self) -> bool {
        matches!(self, Self::Standard | Self::Supporting | Self::Examples)
    }
}
