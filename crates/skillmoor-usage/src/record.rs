//! What one transcript shows. A format says what each row means, and this keeps what counts.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
};

use camino::Utf8Path;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Action, LoadedBy, Offer, Skills, Trace,
    action::{names_skill_folder, without_folder},
    marker,
    transcripts::Transcript,
};

/// The most characters of a prompt or a command that a trace keeps.
const MAX_TRACE: usize = 2000;

/// What makes two rows the same event. A fork's copy of a row has the same key.
pub(crate) type Key = u64;

/// A load, or a place where a skill's term was named.
#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) key: Key,
    pub(crate) time: Timestamp,
    pub(crate) skill: String,
    pub(crate) kind: EventKind,
    pub(crate) trace: Option<Trace>,
}

#[derive(Debug)]
pub(crate) enum EventKind {
    Load(LoadedBy),
    Named { term: String, by_user: bool },
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    /// Every load, and of the places that name a skill's term only the first and the latest.
    pub(crate) events: Vec<Event>,
    /// Every row that names a term. A fork's latest such row may be a copy of any of them.
    pub(crate) naming_rows: Vec<Key>,
    /// What the model was told of each skill, if the transcript has a listing.
    pub(crate) listing: Option<BTreeMap<String, Offer>>,
    /// The skills whose own files the agent changed.
    pub(crate) edited: BTreeSet<String>,
    /// When the user or the model last did something.
    pub(crate) last_active: Option<Timestamp>,
}

impl Record {
    /// A subagent's work is part of its conversation. Its listing says nothing of the main model's.
    pub(crate) fn with_subagent(mut self, subagent: Self) -> Self {
        self.events.extend(subagent.events);
        self.naming_rows.extend(subagent.naming_rows);
        self.edited.extend(subagent.edited);
        self.last_active = self.last_active.max(subagent.last_active);
        self
    }
}

/// Builds the [`Record`] of one transcript, row by row.
pub(crate) struct Recorder<'a> {
    pub(crate) record: Record,
    skills: &'a Skills,
    transcript: &'a Transcript,
    since: Option<Timestamp>,
    /// For each skill, and for the user or the model: the events that have the first naming and the latest.
    namings: HashMap<(usize, bool), Vec<usize>>,
    key: Key,
    time: Timestamp,
    last_prompt: Option<String>,
    /// The loads that a call would be, until its result says whether it went through.
    pending: HashMap<String, Vec<String>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(
        skills: &'a Skills,
        transcript: &'a Transcript,
        since: Option<Timestamp>,
    ) -> Self {
        Self {
            record: Record::default(),
            skills,
            transcript,
            since,
            namings: HashMap::new(),
            key: 0,
            time: transcript.header.started.unwrap_or(transcript.modified),
            last_prompt: None,
            pending: HashMap::new(),
        }
    }

    pub(crate) fn is_subagent(&self) -> bool {
        self.transcript.header.parent.is_some()
    }

    /// Starts a row. One with no time of its own has that of the row before.
    pub(crate) fn row(&mut self, identity: impl Hash, time: Option<Timestamp>) {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        self.key = hasher.finish();
        self.time = time.unwrap_or(self.time);
    }

    /// Starts a row that has an id, or else is told from others by its `line`.
    pub(crate) fn row_with_id(&mut self, id: &Value, line: &[u8], time: &Value) {
        let time = crate::formats::time(time);
        match id.as_str() {
            Some(id) => self.row((id, time), time),
            None => self.row((&self.transcript.header.id, line), time),
        }
    }

    /// Adds to the listing. A skill that was once described stays so.
    pub(crate) fn listing<'n>(&mut self, skills: impl IntoIterator<Item = (&'n str, Offer)>) {
        let listing = self.record.listing.get_or_insert_default();
        for (name, offer) in skills {
            let known = listing.entry(self.skills.counted_name(name).to_owned()).or_insert(offer);
            *known = offer.max(*known);
        }
    }

    /// The user's own words. A block that the agent wrapped in a tag of its own is passed over.
    pub(crate) fn prompt(&mut self, text: &str) {
        let text = text.trim();
        if text.is_empty() || is_agents_tag(text) {
            return;
        }
        self.active();
        if self.is_subagent() {
            return;
        }
        self.last_prompt = Some(shorten(text));
        let text =
            &without_folder(text, self.transcript.header.cwd.as_deref().unwrap_or("/".into()));
        for (position, term) in self.skills.terms.named_in(text) {
            if !names_skill_folder(text, &self.skills.all[position].folder_name) {
                self.named(position, term, None);
            }
        }
    }

    /// A tool call, whether or not it went through. [`result`](Self::result) says that.
    pub(crate) fn call(&mut self, id: &str, actions: &[Action]) {
        self.active();
        let cwd = self.transcript.header.cwd.as_deref().unwrap_or("/".into());
        let mut loads = Vec::new();
        for action in actions {
            match action {
                Action::Load(name) => loads.push(name.clone()),
                Action::Read(path) => loads.extend(self.skills.name_of_file(&cwd.join(path))),
                Action::Edit { .. } | Action::Run(_) => self.wrote(action, cwd),
            }
        }
        if !loads.is_empty() {
            self.pending.insert(id.to_owned(), loads);
        }
    }

    /// Whether a call that would be a load still lacks its result.
    pub(crate) fn is_waiting(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Ends a call, and says whether it had been waited for.
    pub(crate) fn result(&mut self, id: &str, went_through: bool) -> bool {
        let Some(loads) = self.pending.remove(id) else { return false };
        for name in loads.iter().filter(|_| went_through) {
            self.load(name, LoadedBy::Model);
        }
        true
    }

    /// The error that a call ended with, which may be our hook giving a skill.
    pub(crate) fn call_error(&mut self, text: &str) {
        if marker::is_hook_reason(text) {
            self.hook_text(text);
        }
    }

    /// Text that a hook added.
    pub(crate) fn hook_text(&mut self, text: &str) {
        for name in marker::names_in(text) {
            self.load(name, LoadedBy::Autoload);
        }
    }

    pub(crate) fn load(&mut self, name: &str, by: LoadedBy) {
        if name.is_empty() {
            return;
        }
        self.active();
        let skill = self.skills.counted_name(name).to_owned();
        let trace = self.skills.is_traced(&skill).then(|| self.trace(None));
        self.push(skill, EventKind::Load(by), trace);
    }

    /// A load of the skill in `folder`.
    pub(crate) fn load_folder(&mut self, folder: &str, by: LoadedBy) {
        let folder = folder.trim().trim_start_matches("file://").replace('\\', "/");
        if let Some(name) = self.skills.name_of_folder(Utf8Path::new(&folder)) {
            self.load(&name, by);
        }
    }

    /// Says that the user asked for the latest load of `name`, which had looked like the model's.
    pub(crate) fn was_users_load(&mut self, name: &str) {
        let name = self.skills.counted_name(name);
        let is_load = |event: &&mut Event| matches!(event.kind, EventKind::Load(_));
        let latest = self.record.events.iter_mut().rev().find(is_load);
        if let Some(event) = latest.filter(|event| event.skill == name) {
            event.kind = EventKind::Load(LoadedBy::User);
        }
    }

    pub(crate) fn active(&mut self) {
        self.record.last_active = self.record.last_active.max(Some(self.time));
    }

    fn wrote(&mut self, action: &Action, cwd: &Utf8Path) {
        if matches!(action, Action::Edit { path, .. } if path.as_str().contains("skills/")) {
            let edited =
                self.skills.all.iter().filter(|it| action.is_work_on_skill(&it.folder_name));
            self.record.edited.extend(edited.map(|skill| skill.name.clone()));
        }
        let Some(text) = action.written_text(cwd) else { return };
        for (position, term) in self.skills.terms.named_in(&text) {
            if !action.is_work_on_skill(&self.skills.all[position].folder_name) {
                self.named(position, term, Some(action));
            }
        }
    }

    fn named(&mut self, position: usize, term: &str, action: Option<&Action>) {
        if Some(self.time) < self.since {
            return;
        }
        if self.record.naming_rows.last() != Some(&self.key) {
            self.record.naming_rows.push(self.key);
        }
        let (name, by_user) = (&self.skills.all[position].name, action.is_none());
        let trace = self.skills.is_traced(name).then(|| self.trace(action));
        let kind = EventKind::Named { term: term.to_owned(), by_user };
        let kept = self.namings.entry((position, by_user)).or_default();
        if let [_, latest] = kept[..] {
            let event = &mut self.record.events[latest];
            (event.key, event.time, event.kind, event.trace) = (self.key, self.time, kind, trace);
        } else {
            kept.push(self.record.events.len());
            self.push(name.clone(), kind, trace);
        }
    }

    fn trace(&self, action: Option<&Action>) -> Trace {
        let mut trace = Trace { prompt: self.last_prompt.clone(), file: None, command: None };
        match action {
            Some(Action::Edit { path, .. }) => trace.file = Some(path.clone()),
            Some(Action::Run(command)) => trace.command = Some(shorten(command)),
            _ => {}
        }
        trace
    }

    fn push(&mut self, skill: String, kind: EventKind, trace: Option<Trace>) {
        self.record.events.push(Event { key: self.key, time: self.time, skill, kind, trace });
    }
}

/// Agents' tags, such as `<system-reminder>` and `<hook_context>`, have two words. HTML's have one.
fn is_agents_tag(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('<') else { return false };
    let first = rest.split(['>', ' ']).next().unwrap_or_default();
    // Gemini's summary starts with a `<scratchpad>`, and ends with a `<state_snapshot>`.
    let last = text.strip_suffix('>').and_then(|it| it.rsplit_once("</")).map_or("", |it| it.1);
    [first, last].iter().any(|name| name.contains(['-', '_']))
        && text.ends_with('>')
        && text.contains(&format!("</{first}>"))
}

fn shorten(text: &str) -> String {
    text.chars().take(MAX_TRACE).collect()
}
