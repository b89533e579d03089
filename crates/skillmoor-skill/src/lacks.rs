//! What a skill uses and doesn't have, once it is installed apart from its plugin and its repository.

use std::{borrow::Cow, collections::BTreeSet, fmt};

use serde::Serialize;
use skillmoor_core::{SKILL_MD, decode_text};

use crate::{FolderKind, Link};

const PLUGIN_ROOT: &str = "CLAUDE_PLUGIN_ROOT";
/// More than this would tell a reader nothing new.
const MAX_LACKS: usize = 100;

/// One thing that a skill uses from outside its own folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Lack {
    /// What it is.
    pub kind: LackKind,
    /// The variable, the subagent's or server's name, or the file's path from the skill's folder.
    pub name: String,
    /// The first of the skill's files that uses it.
    pub used_in: String,
}

/// The kinds of [`Lack`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LackKind {
    /// `${CLAUDE_PLUGIN_ROOT}`, which is expanded only in a plugin.
    PluginRoot,
    /// A subagent of its plugin.
    Subagent,
    /// An MCP server of its plugin.
    Server,
    /// A file outside its folder. It may be a sibling skill's, apart from its SKILL.md: whether
    /// that is a [need](crate::Need) depends on the words around it.
    File,
}

/// What lay around a skill at its source.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The names of its plugin's subagents.
    pub subagents: &'a [String],
    /// The names of its plugin's MCP servers.
    pub servers: &'a [String],
    /// Whether the source has a file at this path from the skill's folder, such as `../../lib/a.py`.
    /// A path that leads to nothing there is about the user's project, or is only an example.
    pub has_file: &'a dyn Fn(&str) -> bool,
}

impl Surroundings<'_> {
    /// For a copy whose source isn't at hand. Only [`LackKind::PluginRoot`] can be told then.
    pub const UNKNOWN: Self = Self { subagents: &[], servers: &[], has_file: &|_| false };
}

impl fmt::Debug for Surroundings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").finish_non_exhaustive()
    }
}

impl Lack {
    /// What the skill with these `paths` lacks when it is installed alone, sorted. Examples, tests
    /// and files for people aren't read.
    pub fn find<'a, 'b>(
        paths: impl IntoIterator<Item = &'a str>,
        read: impl Fn(&str) -> Option<Cow<'b, [u8]>>,
        around: Surroundings,
    ) -> Vec<Self> {
        let mut paths = Vec::from_iter(paths);
        let is_a_plugin = paths.contains(&".claude-plugin/plugin.json");
        paths.retain(|path| is_used(path));
        paths.sort_by_key(|path| *path != SKILL_MD);
        let mut seen = BTreeSet::new();
        let mut lacks = Vec::new();
        for path in paths {
            let bytes = read(path).unwrap_or_default();
            let Some(text) = decode_text(&bytes) else { continue };
            let mut found = Vec::new();
            if !is_a_plugin && uses_plugin_root(&text) {
                found.push((LackKind::PluginRoot, format!("${{{PLUGIN_ROOT}}}")));
            }
            let subagents = around.subagents.iter().filter(|name| uses_subagent(&text, name));
            found.extend(subagents.map(|name| (LackKind::Subagent, name.clone())));
            let servers = around.servers.iter().filter(|name| uses_server(&text, name));
            found.extend(servers.map(|name| (LackKind::Server, name.clone())));
            let files = paths_out_of(&text, path).filter(|file| (around.has_file)(file));
            found.extend(files.map(|file| (LackKind::File, file)));
            for (kind, name) in found {
                if lacks.len() < MAX_LACKS && seen.insert((kind, name.clone())) {
                    lacks.push(Self { kind, name, used_in: path.to_owned() });
                }
            }
        }
        lacks.sort();
        lacks
    }

    /// Whether installing the skill's whole plugin brings it. A file may lie outside that too.
    pub fn is_part_of_plugin(&self) -> bool {
        self.kind != LackKind::File
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            LackKind::PluginRoot => write!(f, "its plugin's folder ({})", self.name),
            LackKind::Subagent => write!(f, "its plugin's subagent {}", self.name),
            LackKind::Server => write!(f, "its plugin's MCP server {}", self.name),
            LackKind::File => write!(f, "the file {}", self.name),
        }
    }
}

fn is_used(path: &str) -> bool {
    let is_aside =
        |kind| matches!(kind, FolderKind::Examples | FolderKind::Fixtures | FolderKind::Tests);
    !is_for_people_or_tools(path) && !path.split('/').filter_map(FolderKind::of).any(is_aside)
}

/// A dotfile sets up a formatter or a release, and no agent reads it.
fn is_for_people_or_tools(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    ["readme", "changelog", "contributing", "license", "."]
        .iter()
        .any(|start| name.starts_with(start))
}

/// A path below the variable. Its name alone is a mention, and `${…:-DEFAULT}` works without it.
fn uses_plugin_root(text: &str) -> bool {
    text.match_indices(PLUGIN_ROOT).any(|(at, _)| {
        let after = text[at + PLUGIN_ROOT.len()..].trim_start_matches(['}', '"']);
        text[..at].ends_with(['$', '{']) && after.starts_with('/')
    })
}

fn uses_subagent(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let is_in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
        let is_markup = |c: char| "`*\"' ".contains(c);
        let next = after.trim_start_matches(is_markup);
        // `plugin:name` is how a tool call has it.
        let previous =
            before.strip_suffix(':').map_or(before, |it| it.trim_end_matches(is_in_name));
        let previous = previous.trim_end_matches(|c| is_markup(c) || ":=".contains(c));
        let is_qualified = after.starts_with('`')
            && before
                .strip_suffix(':')
                .is_some_and(|it| it.trim_end_matches(is_in_name).ends_with('`'));
        !before.ends_with(is_in_name)
            && !after.starts_with(is_in_name)
            && (is_qualified
                || ["agent", "subagent", "sub-agent"].iter().any(|word| next.starts_with(word))
                || ["agent", "agent_type"].iter().any(|word| previous.ends_with(word)))
    })
}

fn uses_server(text: &str, name: &str) -> bool {
    let text = text.to_lowercase().replace(['`', '*'], "");
    let name = name.to_lowercase();
    let forms = [format!("_{name}__"), format!("mcp_{name}_"), format!("{name} mcp")];
    forms.iter().any(|form| text.contains(form))
}

/// Each path in the file at `path` that climbs out of the skill's folder, from that folder.
fn paths_out_of(text: &str, path: &str) -> impl Iterator<Item = String> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    // In prose, "If…, see" is a pointer that the skill works without.
    let is_pointer = move |line: &&str| {
        let sentence = line.split("../").next().and_then(|it| it.rsplit(". ").next());
        let sentence =
            sentence.unwrap_or_default().trim_start_matches(|c: char| !c.is_alphabetic());
        path.ends_with(".md") && sentence.starts_with("If ") && sentence.contains(" see ")
    };
    let lines = text.lines().filter(move |line| line.contains("../") && !is_pointer(line));
    let words =
        lines.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && !"./_-".contains(c)));
    words.filter(|word| word.contains("../")).filter_map(move |word| {
        // After `${CLAUDE_SKILL_DIR}` or `$(dirname "$0")`, a slash comes first.
        let target = word.trim_start_matches('/').trim_end_matches('.');
        Link::local_path(target, folder).filter(|path| {
            path.starts_with("../") && !path.ends_with(SKILL_MD) && !is_for_people_or_tools(path)
        })
    })
}
