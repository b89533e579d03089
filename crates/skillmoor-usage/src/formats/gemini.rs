//! Gemini CLI: `tmp/PROJECT/chats/session-*.jsonl`, with subagents below `chats/ID/`.
//!
//! A message is written again each time that it changes. Older versions wrote one `.json`
//! document, in a folder that is named by the digest of the project's path.

use std::{collections::HashSet, io};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use skillmoor_core::{ByteSize, Digest};

use super::{Format, Progress};
use crate::{
    Places, Tool,
    lines::{self, LARGE_BUFFER, Lines, has, items, tagged, text, texts},
    record::Recorder,
    transcripts::{Found, Header, Transcript},
};

pub(super) struct Gemini;

impl Format for Gemini {
    fn tools(&self) -> &'static [(&'static str, Tool)] {
        &[
            ("activate_skill", Tool::Skill),
            ("read_file", Tool::Read),
            ("write_file", Tool::Edit),
            ("replace", Tool::Edit),
            ("run_shell_command", Tool::Shell),
        ]
    }

    fn reopen(&self) -> &'static str {
        "gemini --resume "
    }

    fn find(&self, places: &Places, projects: &[Utf8PathBuf], found: &mut Found) {
        for folder in super::entries(&places.gemini.join("tmp"), found) {
            let (chats, cwd) = (folder.join("chats"), project_of(&folder, projects));
            let mut files = super::files_below(&chats, 1, found);
            // Resuming a `.json` copies it to a `.jsonl`.
            files.retain(|path| match path.extension() {
                Some("json") => !path.with_extension("jsonl").exists(),
                extension => extension == Some("jsonl"),
            });
            found.add_files(files, |path| {
                let above = path.parent().filter(|above| *above != chats);
                let parent = above.and_then(Utf8Path::file_name).map(str::to_owned);
                Ok(Header { cwd: cwd.clone(), parent, ..header_of(path)? })
            });
        }
    }

    fn read(
        &self,
        transcript: &Transcript,
        recorder: &mut Recorder,
        progress: Progress,
    ) -> io::Result<()> {
        let (path, mut reader) = (&transcript.path, Reader::default());
        if path.extension() == Some("json") {
            progress(transcript.size);
            for message in items(&document(path)?["messages"]) {
                reader.read_message(message, recorder);
            }
            return Ok(());
        }
        super::read_lines(path, recorder, progress, is_known, |line, recorder| {
            // A tool's result is written once more, as the user's message.
            let is_result = has(line, r#""functionResponse""#) && !has(line, r#""toolCalls""#);
            if !is_result && let Some(row) = lines::parse(line) {
                for message in items(&row["$set"]["messages"]).iter().chain([&row]) {
                    reader.read_message(message, recorder);
                }
            }
        })
    }
}

/// How often Gemini has put a summary in the place of this conversation's start.
pub fn gemini_summaries(transcript: &Utf8Path) -> usize {
    // The model's answer to each, which Gemini writes itself.
    const THANKS: &str = r#""Got it. Thanks for the additional context!""#;
    let mut ids = HashSet::new();
    if let Ok(mut lines) = Lines::open(transcript, LARGE_BUFFER) {
        while let Ok(Some(line)) = lines.next() {
            let Some(row) = has(line, THANKS).then(|| lines::parse(line)).flatten() else {
                continue;
            };
            // Some versions write the whole list of messages anew.
            let listed = row["$set"]["messages"].as_array().into_iter().flatten();
            let thanks = listed.filter(|message| message.to_string().contains(THANKS));
            ids.extend(thanks.chain([&row]).filter_map(|it| it["id"].as_str().map(str::to_owned)));
        }
    }
    ids.len()
}

fn project_of(folder: &Utf8Path, projects: &[Utf8PathBuf]) -> Option<Utf8PathBuf> {
    if let Ok(root) = skillmoor_os::read(&folder.join(".project_root"), ByteSize::kib(32)) {
        return Some(String::from_utf8_lossy(&root).trim().into());
    }
    let is_named =
        |project: &&Utf8PathBuf| folder.ends_with(Digest::of(project.as_str().as_bytes()).hex());
    projects.iter().find(is_named).cloned()
}

fn header_of(path: &Utf8Path) -> io::Result<Header> {
    let fill = |row: &Value, header: &mut Header| {
        header.id = row["sessionId"].as_str().unwrap_or(&header.id).to_owned();
        header.started = super::time(&row["startTime"]);
        true
    };
    if path.extension() == Some("jsonl") {
        return super::header_of(path, fill);
    }
    let mut header = Header::default();
    fill(&document(path)?, &mut header);
    Ok(header)
}

fn document(path: &Utf8Path) -> io::Result<Value> {
    let document = lines::parse(&Lines::open(path, LARGE_BUFFER)?.rest()?);
    document.filter(|document| document["messages"].is_array()).ok_or_else(super::unknown_format)
}

fn is_known(row: &Value) -> bool {
    ["projectHash", "$set", "$patch", "$rewindTo"].iter().any(|key| !row[key].is_null())
        || ["user", "gemini", "info", "error", "warning"].contains(&text(&row["type"]))
}

#[derive(Default)]
struct Reader {
    /// The ids of the prompts and the finished calls that were read.
    seen: HashSet<String>,
}

impl Reader {
    fn read_message(&mut self, message: &Value, recorder: &mut Recorder) {
        if message["type"] == "user" && self.is_new(message) {
            recorder.row_with_id(
                &message["id"],
                message.to_string().as_bytes(),
                &message["timestamp"],
            );
            read_prompt(message, recorder);
        }
        for call in items(&message["toolCalls"]) {
            let is_finished = ["success", "error", "cancelled"].contains(&text(&call["status"]));
            if is_finished && self.is_new(call) {
                let time = call.get("timestamp").unwrap_or(&message["timestamp"]);
                recorder.row((text(&call["id"]), text(time)), super::time(time));
                read_call(call, recorder);
            }
        }
    }

    fn is_new(&mut self, item: &Value) -> bool {
        item["id"].as_str().is_none_or(|id| self.seen.insert(id.to_owned()))
    }
}

fn read_prompt(message: &Value, recorder: &mut Recorder) {
    // What was typed, where the agent added to it: files that were named, or a hook's text.
    let typed = message.get("displayContent").unwrap_or(&message["content"]);
    for text in texts(typed) {
        if let Some(command) = text.strip_prefix('/') {
            recorder.was_users_load(command.split_whitespace().next().unwrap_or_default());
        }
        recorder.prompt(text);
    }
    for added in texts(&message["content"]).filter_map(|text| tagged(text, "hook_context")) {
        recorder.hook_text(added);
    }
}

fn read_call(call: &Value, recorder: &mut Recorder) {
    let (id, response) = (text(&call["id"]), &call["result"][0]["functionResponse"]["response"]);
    recorder.call(id, &Gemini.actions(text(&call["name"]), &call["args"]));
    // A command that fails is still a call that succeeds.
    let has_failed = call["name"] == "run_shell_command"
        && text(&response["output"]).contains("\nExit Code: ")
        && !text(&response["output"]).contains("\nExit Code: 0");
    recorder.result(id, call["status"] == "success" && !has_failed);
    recorder.call_error(text(&response["error"]));
}
