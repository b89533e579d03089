//! What a tool call does, whichever agent made it.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use crate::shell;

/// The keys under which agents' tools take each kind of argument.
const NAME_KEYS: [&str; 3] = ["skill", "name", "command"];
const PATH_KEYS: [&str; 5] = ["file_path", "filePath", "path", "notebook_path", "absolute_path"];
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
const PATCH_KEYS: [&str; 4] = ["patchText", "patch", "input", "command"];
const NEW_TEXT_KEYS: [&str; 7] =
    ["content", "contents", "file_text", "new_string", "newString", "new_str", "new_source"];

const PATCH_START: &str = "*** Begin Patch";
const PATCH_FILE_LINES: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// A kind of tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    /// Loads a skill by its name.
    Skill,
    /// Reads a file.
    Read,
    /// Writes or changes files.
    Edit,
    /// Runs a shell command.
    Shell,
}

/// One thing that a model asked its agent to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// Load the skill of this name.
    Load(String),
    /// Read this file.
    Read(Utf8PathBuf),
    /// Change a file.
    Edit {
        /// The file.
        path: Utf8PathBuf,
        /// What the model wrote, without the text that this replaces.
        text: String,
    },
    /// Run this shell command.
    Run(String),
}

impl Action {
    /// What a call of `tool` with these arguments does. A command also reads the SKILL.md files
    /// that it prints, and a patch may change several files.
    pub fn of(tool: Tool, arguments: &Value) -> Vec<Self> {
        // Some agents hand the arguments over as JSON text.
        if let Some(Ok(parsed @ Value::Object(_))) = arguments.as_str().map(serde_json::from_str) {
            return Self::of(tool, &parsed);
        }
        let text = |keys: &[&str]| keys.iter().find_map(|key| arguments[key].as_str());
        match tool {
            Tool::Skill => Vec::from_iter(
                text(&NAME_KEYS).map(|name| Self::Load(name.trim().trim_start_matches('/').into())),
            ),
            Tool::Read => Vec::from_iter(text(&PATH_KEYS).map(|path| Self::Read(to_path(path)))),
            Tool::Edit => match text(&PATH_KEYS) {
                Some(path) => vec![Self::Edit { path: to_path(path), text: new_text(arguments) }],
                None => patch_edits(arguments.as_str().or(text(&PATCH_KEYS)).unwrap_or_default()),
            },
            Tool::Shell => {
                let command = COMMAND_KEYS.iter().find_map(|key| command_line(&arguments[key]));
                command.map_or_else(Vec::new, |command| shell_actions(command, text(&["workdir"])))
            }
        }
    }

    /// The text in which a term shows that the model works with a skill's subject. The name of the
    /// project's folder `cwd` is left out, since it would be in every absolute path.
    pub fn written_text(&self, cwd: &Utf8Path) -> Option<String> {
        let without_cwd = |text: &str| without_folder(text, cwd);
        match self {
            Self::Load(_) | Self::Read(_) => None,
            Self::Edit { path, text } => {
                let path = path.strip_prefix(cwd).unwrap_or(path);
                let name = if path.has_root() { path.file_name() } else { Some(path.as_str()) };
                Some(format!("{}\n{}", name.unwrap_or_default(), without_cwd(text)))
            }
            // Installing or checking a skill names it too.
            Self::Run(command) if shell::only_runs(command, "skillmoor") => None,
            Self::Run(command) => Some(without_cwd(command)),
        }
    }

    /// The files that it changes, as far as its words show.
    pub fn changed_files(&self) -> Vec<Utf8PathBuf> {
        match self {
            Self::Load(_) | Self::Read(_) => Vec::new(),
            Self::Edit { path, .. } => vec![path.clone()],
            Self::Run(command) => shell::files_written(command),
        }
    }

    /// Whether it is a command that does nothing but print files.
    pub fn only_prints(&self) -> bool {
        matches!(self, Self::Run(command) if shell::only_prints(command))
    }

    /// Whether a call with these `arguments` prints only a few lines of what it reads.
    pub fn is_a_glance(&self, arguments: &Value) -> bool {
        match self {
            Self::Run(command) => shell::is_a_glance(command),
            _ => arguments["limit"].as_u64().is_some_and(|lines| lines <= shell::GLANCE_LINES),
        }
    }

    /// Whether it changes the files of the skill whose folder has this name, or names them in a command.
    pub fn is_work_on_skill(&self, folder_name: &str) -> bool {
        match self {
            Self::Load(_) | Self::Read(_) => false,
            Self::Edit { path, .. } => names_skill_folder(path.as_str(), folder_name),
            Self::Run(command) => names_skill_folder(command, folder_name),
        }
    }
}

/// `text` with a dot for each absolute path to `folder`, whose name may well hold a term.
pub fn without_folder(text: &str, folder: &Utf8Path) -> String {
    match folder.parent() {
        Some(_) => text.replace(folder.as_str(), "."),
        None => text.to_owned(),
    }
}

/// Whether `text` has a path to the skill's folder, or to its SKILL.md wherever that is.
pub(crate) fn names_skill_folder(text: &str, folder_name: &str) -> bool {
    text.match_indices(folder_name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + folder_name.len()..]);
        let is_whole = !after.starts_with(|c: char| c.is_alphanumeric() || c == '-' || c == '_');
        let in_skills = before.ends_with("skills/") || before.ends_with("skills\\");
        is_whole && (in_skills || after.starts_with("/SKILL.md"))
    })
}

/// A transcript may come from Windows, as under WSL.
fn to_path(text: &str) -> Utf8PathBuf {
    text.replace('\\', "/").into()
}

fn new_text(arguments: &Value) -> String {
    let edits = arguments["edits"].as_array().into_iter().flatten();
    let mut texts = Vec::new();
    for edit in edits.chain([arguments]) {
        texts.extend(NEW_TEXT_KEYS.iter().filter_map(|key| edit[key].as_str()));
    }
    texts.join("\n")
}

/// A command as one line. Codex gives a list of words, which is often `bash -lc LINE`.
fn command_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(str::to_owned) };
    let words = Vec::from_iter(words.iter().filter_map(Value::as_str));
    match words[..] {
        [.., "-c" | "-lc" | "-Command", line] => Some(line.to_owned()),
        _ => Some(words.join(" ")),
    }
}

fn shell_actions(command: String, workdir: Option<&str>) -> Vec<Action> {
    if command.contains(PATCH_START)
        && let Some(folder) = shell::folder_of(&command, "apply_patch")
    {
        let mut edits = patch_edits(&command);
        for edit in &mut edits {
            if let Action::Edit { path, .. } = edit {
                *path = folder.join(&path);
            }
        }
        return edits;
    }
    let files = shell::skill_files_read(&command, &to_path(workdir.unwrap_or_default()));
    files.into_iter().map(Action::Read).chain([Action::Run(command)]).collect()
}

/// The files of a patch in OpenAI's format, each with its added lines.
fn patch_edits(patch: &str) -> Vec<Action> {
    let mut edits = Vec::new();
    for line in patch.lines() {
        if let Some(path) = PATCH_FILE_LINES.iter().find_map(|start| line.strip_prefix(start)) {
            edits.push(Action::Edit { path: to_path(path.trim()), text: String::new() });
        } else if let (Some(added), Some(Action::Edit { text, .. })) =
            (line.strip_prefix('+'), edits.last_mut())
        {
            text.push_str(added);
            text.push('\n');
        }
    }
    edits
}
