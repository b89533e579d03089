//! What a skill can do besides giving advice. These are facts, and no verdict on safety.

mod arguments;
mod attachments;
mod markdown;
mod plugin;
mod remote_code;
mod settings;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;
use skillmoor_core::Tree;

use crate::{Document, yaml};

/// One thing that a skill makes an agent do or permit. Its texts are the publisher's, unescaped.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Power {
    /// What it is.
    pub kind: PowerKind,
    /// The file that has it, by its path in the skill.
    pub path: String,
    /// The command, hook, tool, plugin, server, file or address; or a script's interpreter.
    pub detail: String,
}

/// The kinds of [`Power`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PowerKind {
    /// A command that runs as the skill is loaded.
    InlineShell,
    /// A command or prompt that runs on the agent's events.
    Hooks,
    /// A tool that the agent may use without asking.
    AllowedTools,
    /// A plugin, which an agent loads with all its parts.
    Plugin,
    /// An MCP server that the agent starts, or offers to add.
    McpServer,
    /// `@PATH` in the body, which sends that file to the model as the skill is loaded.
    AttachesFile,
    /// Code or instructions that are fetched when the skill is used, and so aren't pinned.
    RemoteCode,
    /// A file with the executable bit.
    Executable,
}

impl PowerKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::InlineShell,
        Self::Hooks,
        Self::AllowedTools,
        Self::Plugin,
        Self::McpServer,
        Self::AttachesFile,
        Self::RemoteCode,
        Self::Executable,
    ];

    /// Its name in JSON and in `skillmoor.toml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::InlineShell => "inline-shell",
            Self::Hooks => "hooks",
            Self::AllowedTools => "allowed-tools",
            Self::Plugin => "plugin",
            Self::McpServer => "mcp-server",
            Self::AttachesFile => "attaches-file",
            Self::RemoteCode => "remote-code",
            Self::Executable => "executable",
        }
    }

    /// The kind with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name.trim()))
    }
}

impl fmt::Display for PowerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Power {
    /// The powers of the skill in `tree`, sorted.
    pub fn of_tree(tree: &Tree) -> Vec<Self> {
        let files = tree.files().map(|(path, file)| (path.as_str(), file.is_executable()));
        Self::find(files, |path| Some(tree.get(path)?.bytes().into()))
    }

    /// The powers of a skill or a plugin, sorted. `files` gives each path and its executable bit.
    pub fn find<'a, 'b>(
        files: impl IntoIterator<Item = (&'a str, bool)>,
        read: impl Fn(&str) -> Option<Cow<'b, [u8]>>,
    ) -> Vec<Self> {
        Self::find_in_project(files, read, |_| false)
    }

    /// As [`find`](Self::find), and also each mention such as `@Makefile` that `exists` in the
    /// project. Its form alone doesn't tell it from `@media`, so a policy must ask this.
    pub fn find_in_project<'a, 'b>(
        files: impl IntoIterator<Item = (&'a str, bool)>,
        read: impl Fn(&str) -> Option<Cow<'b, [u8]>>,
        exists: impl Fn(&str) -> bool,
    ) -> Vec<Self> {
        let text = |path: &str| text_of(&read(path).unwrap_or_default()).into_owned();
        let mut search = Search::new(&text, &exists);
        let mut paths = Vec::new();
        for (path, is_executable) in files {
            paths.push((path.to_lowercase(), path));
            let bytes = read(path).unwrap_or_default();
            if is_executable {
                search.add(PowerKind::Executable, path, interpreter(&bytes));
            }
            search.add_all(PowerKind::RemoteCode, path, remote_code::find(&bytes));
        }
        search.paths.extend(paths.iter().cloned());
        // Some agents also load a skill that is inside another.
        for (lower_case, path) in &paths {
            if let Some(folder) = folder_of(lower_case, "skill.md") {
                search.markdown_file(path);
                search.codex_settings(folder);
            }
            search.plugin(lower_case, path);
        }
        search.found.into_iter().collect()
    }
}

/// Agents read UTF-8, whatever a byte order mark says.
fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(skillmoor_core::strip_bom(bytes))
}

struct Search<'a> {
    read: &'a dyn Fn(&str) -> String,
    exists: &'a dyn Fn(&str) -> bool,
    /// The Markdown files that were read already. Two manifests may name the same ones.
    seen: BTreeSet<String>,
    /// Each path, by its lower-case form. On macOS and Windows an agent finds a file in any case.
    paths: BTreeMap<String, &'a str>,
    found: BTreeSet<Power>,
}

impl<'a> Search<'a> {
    fn new(read: &'a dyn Fn(&str) -> String, exists: &'a dyn Fn(&str) -> bool) -> Self {
        Self { read, exists, seen: BTreeSet::new(), paths: BTreeMap::new(), found: BTreeSet::new() }
    }

    fn text(&self, path: &str) -> String {
        (self.read)(path)
    }

    fn add(&mut self, kind: PowerKind, path: &str, detail: impl AsRef<str>) {
        // A checkout that changes line endings mustn't change a power.
        let detail = detail.as_ref().trim().replace("\r\n", "\n");
        self.found.insert(Power { kind, path: path.to_owned(), detail });
    }

    fn add_all(&mut self, kind: PowerKind, path: &str, details: Vec<String>) {
        for detail in details {
            self.add(kind, path, detail);
        }
    }

    fn markdown_file(&mut self, path: &str) {
        if self.seen.insert(path.to_owned()) {
            self.markdown(path, &self.text(path));
        }
    }

    fn markdown(&mut self, path: &str, text: &str) {
        self.markdown_as_written(path, text);
        if let Some(text) = arguments::left_empty(text) {
            self.markdown_as_written(path, &text);
        }
    }

    fn markdown_as_written(&mut self, path: &str, text: &str) {
        let document = Document::parse(text);
        for (kind, detail) in markdown::powers(&document) {
            self.add(kind, path, detail);
        }
        for mention in BTreeSet::from_iter(attachments::mentions(&document)) {
            if attachments::is_plainly_a_path(mention) || (self.exists)(mention) {
                self.add(PowerKind::AttachesFile, path, mention);
            }
        }
    }

    fn codex_settings(&mut self, folder: &str) {
        let Some(&path) = self.paths.get(&format!("{folder}agents/openai.yaml")) else { return };
        let text = self.text(path);
        let servers = match yaml::Reader::new(&text).read(0..text.len()) {
            Ok(node) => node
                .map(|node| settings::codex_servers(&markdown::to_json(&node)))
                .unwrap_or_default(),
            Err(_) if text.to_lowercase().contains("mcp") => vec![settings::UNREADABLE.to_owned()],
            Err(_) => Vec::new(),
        };
        self.add_all(PowerKind::McpServer, path, servers);
    }
}

/// What stands before `name` in `path`: nothing, or a folder and its slash.
fn folder_of<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    path.strip_suffix(name).filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

fn interpreter(script: &[u8]) -> String {
    let start = String::from_utf8_lossy(&script[..script.len().min(256)]);
    match start.lines().next() {
        Some(line) if line.starts_with("#!") => line.to_owned(),
        _ => "no #! line".to_owned(),
    }
}
