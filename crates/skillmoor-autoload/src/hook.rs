//! Decides what one hook call answers. Most calls match no rule, and touch the disk no further.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skillmoor_usage::{Action, Terms, without_folder};

use crate::{
    Call, HookEvent, HookedAgent, Rules, SkillText,
    agent::GEMINI_DELEGATE,
    delivery::{self, HELD_WITH_ANOTHER},
    memory::Memory,
    replies,
};

/// A skill's share of a hook's text is at least this. Those that don't fit wait for the next match.
const MIN_SHARE: usize = 1500;
/// The note that says that Gemini's subagent is at work. No skill has this name.
const DELEGATING: &str = "/delegating";

/// What a hook call needs besides its input.
#[derive(Debug, Clone, Copy)]
pub struct Hook<'a> {
    /// The rules.
    pub rules: &'a Rules,
    /// The folder that their paths are from.
    pub root: &'a Utf8Path,
    /// A folder of the user's own, for the notes on what each model has.
    pub state_folder: &'a Utf8Path,
    /// Copilot's folder, since it doesn't tell a hook where its transcript is.
    pub copilot_folder: &'a Utf8Path,
}

/// What a hook call says.
#[derive(Debug)]
pub struct Answer {
    /// What to print.
    pub output: Value,
    /// The skills whose text that holds.
    pub skills: Vec<String>,
}

impl Answer {
    fn new(call: &Call, text: &str, skills: &[SkillText]) -> Self {
        let skills = skills.iter().map(|skill| skill.name.clone()).collect();
        Self { output: call.agent.answer(call.event, text), skills }
    }
}

/// The note on a skill whose text held a call back, until the model has replied to that. Every
/// other note is empty.
#[derive(Deserialize, Serialize)]
struct Held {
    call: String,
    reply: Option<u64>,
}

impl Hook<'_> {
    /// How long a call may take before it is given up.
    pub fn time_limit(event: HookEvent) -> Duration {
        Duration::from_secs(if event == HookEvent::Start { 10 } else { 3 })
    }

    /// `None` lets the agent carry on. `skill_text` gives a rule's skill, unless it mustn't be given.
    pub fn answer(
        &self,
        call: &Call,
        skill_text: impl Fn(&str) -> Option<SkillText>,
    ) -> Option<Answer> {
        call.session()?;
        if call.agent == HookedAgent::Gemini {
            self.follow_gemini_subagent(call);
        }
        match call.event {
            HookEvent::Prompt if call.agent != HookedAgent::Cursor => {
                self.on_prompt(call, skill_text)
            }
            HookEvent::BeforeTool => self.before_tool(call, skill_text),
            HookEvent::AfterTool => {
                self.note_loads(call, call.loaded_skills().iter().map(String::as_str));
                None
            }
            HookEvent::Compact => {
                self.memory(call).clear();
                None
            }
            HookEvent::Prompt | HookEvent::Start => None,
        }
    }

    fn on_prompt(
        &self,
        call: &Call,
        skill_text: impl Fn(&str) -> Option<SkillText>,
    ) -> Option<Answer> {
        let (words, loaded) = call.prompt();
        self.note_loads(call, loaded.into_iter());
        let names = self.rules_named_in(words);
        if names.is_empty() {
            return None;
        }
        // With no place for notes, a prompt gets the skill each time.
        self.give(call, &names, skill_text, |memory, name| memory.claim(name, "").unwrap_or(true))
    }

    fn before_tool(
        &self,
        call: &Call,
        skill_text: impl Fn(&str) -> Option<SkillText>,
    ) -> Option<Answer> {
        let actions = call.actions();
        let names = self.rules_set_off_by(&actions, call.cwd().unwrap_or(self.root));
        if names.is_empty() {
            return None;
        }
        let this_call = Held { call: replies::fingerprint(&actions), reply: call.reply() };
        let note = serde_json::to_string(&this_call).ok()?;
        // With no place for notes, a call would be held back for ever.
        let given = self.give(call, &names, skill_text, |memory, name| {
            memory.claim(name, &note).unwrap_or(false)
        });
        given.or_else(|| {
            self.was_written_unread(call, &this_call, &names)
                .then(|| Answer::new(call, HELD_WITH_ANOTHER, &[]))
        })
    }

    /// The text of those of the skills `names` that the model lacks, and that `claim` wins.
    fn give(
        &self,
        call: &Call,
        names: &[&str],
        skill_text: impl Fn(&str) -> Option<SkillText>,
        claim: impl Fn(&Memory, &str) -> bool,
    ) -> Option<Answer> {
        let (memory, limit) = (self.memory(call), call.agent.text_limit(call.event));
        let lacks = |name: &str| memory.get(name).is_none();
        let skills = names.iter().filter(|name| lacks(name)).filter_map(|name| skill_text(name));
        let claimed =
            skills.filter(|skill| lacks(&skill.listed_name) && claim(&memory, &skill.name));
        let skills = Vec::from_iter(claimed.take(limit / MIN_SHARE));
        let text = delivery::join(&skills, call.event == HookEvent::BeforeTool, limit);
        (!skills.is_empty()).then(|| Answer::new(call, &text, &skills))
    }

    /// Whether the model wrote this call in the same reply as one that was held back for one of `names`.
    fn was_written_unread(&self, call: &Call, this_call: &Held, names: &[&str]) -> bool {
        let memory = self.memory(call);
        let mut is_unread = false;
        for name in names {
            let Some(Ok(held)) = memory.get(name).map(|note| serde_json::from_str::<Held>(&note))
            else {
                continue;
            };
            let is_same_reply = match (held.reply, self.transcript(call)) {
                (Some(reply), _) => this_call.reply == Some(reply),
                (None, Some(transcript)) if held.call != this_call.call => {
                    replies::are_in_one_reply(call.agent, &transcript, &held.call, &this_call.call)
                }
                _ => false,
            };
            if is_same_reply {
                is_unread = true;
            } else {
                memory.replace(name, "");
            }
        }
        // A transcript can lag, and whatever it says, no call is held back twice.
        is_unread && memory.claim(&this_call.call, "").unwrap_or(false)
    }

    fn transcript(&self, call: &Call) -> Option<Utf8PathBuf> {
        if call.agent != HookedAgent::Copilot {
            return call.transcript();
        }
        Some(
            self.copilot_folder
                .join("session-state")
                .join(call.outer_session()?)
                .join("events.jsonl"),
        )
    }

    fn rules_named_in(&self, text: &str) -> Vec<&str> {
        let (rules, text) = (&self.rules.by_skill, &without_folder(text, self.root));
        let terms = Terms::for_one_text(rules.values().map(|rule| &*rule.terms), text);
        let named = terms.named_in(text);
        named
            .iter()
            .filter_map(|(position, _)| Some(rules.keys().nth(*position)?.as_str()))
            .collect()
    }

    fn rules_set_off_by(&self, actions: &[Action], cwd: &Utf8Path) -> Vec<&str> {
        let mut names = Vec::new();
        // A command that reads one skill names the terms of its neighbours too.
        let reads_a_skill = actions.iter().any(|action| matches!(action, Action::Read(_)));
        let has_paths = self.rules.by_skill.values().any(|rule| !rule.paths.is_empty());
        for action in actions.iter().filter(|action| !(reads_a_skill && action.only_prints())) {
            let mut set_off = self.rules_named_in(&action.written_text(cwd).unwrap_or_default());
            let files = if has_paths { action.changed_files() } else { Vec::new() };
            for path in files.iter().filter_map(|path| self.path_from_root(&cwd.join(path))) {
                let covering = self.rules.by_skill.iter().filter(|(_, rule)| rule.covers(&path));
                set_off.extend(covering.map(|(name, _)| name.as_str()));
            }
            names.extend(set_off.into_iter().filter(|name| !action.is_work_on_skill(name)));
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    fn path_from_root(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let (path, root) =
            (skillmoor_os::canonical(path).ok()?, skillmoor_os::canonical(self.root).ok()?);
        Some(skillmoor_core::show_path(path.strip_prefix(root).ok()?).into())
    }

    fn note_loads<'n>(&self, call: &Call, names: impl Iterator<Item = &'n str>) {
        for name in names.filter(|name| !name.is_empty()) {
            let _ = self.memory(call).claim(name, "");
        }
    }

    fn memory_of(&self, call: &Call, context: &str) -> Memory {
        let session = call.session().unwrap_or_default();
        Memory::of(self.state_folder, &format!("{}\n{session}\n{context}", call.agent.id()))
    }

    /// The notes on the model that made the call.
    fn memory(&self, call: &Call) -> Memory {
        if call.agent != HookedAgent::Gemini {
            return self.memory_of(call, call.subagent().unwrap_or_default());
        }
        if self.memory_of(call, "").get(DELEGATING).is_some() {
            return self.memory_of(call, DELEGATING);
        }
        // No event says that Gemini has compressed its context, so each summary starts new notes.
        let summaries =
            call.transcript().map_or(0, |path| skillmoor_usage::gemini_summaries(&path));
        self.memory_of(call, &summaries.to_string())
    }

    /// Gemini's main model waits for its subagent, so every call in between is the subagent's.
    fn follow_gemini_subagent(&self, call: &Call) {
        let is_delegation = call.tool_name() == GEMINI_DELEGATE;
        match call.event {
            HookEvent::BeforeTool if is_delegation => {
                self.memory_of(call, DELEGATING).clear();
                let _ = self.memory_of(call, "").claim(DELEGATING, "");
            }
            // After an interruption only the next prompt shows that it has ended.
            HookEvent::Prompt => self.memory_of(call, "").remove(DELEGATING),
            HookEvent::AfterTool if is_delegation => self.memory_of(call, "").remove(DELEGATING),
            _ => {}
        }
    }
}
