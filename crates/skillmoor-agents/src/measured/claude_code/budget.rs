//! Every name is sent. Each description is then kept whole if it fits, and otherwise dropped whole.

use std::{collections::HashSet, time::SystemTime};

use serde_json::Value;
use skillmoor_core::Filter;
use unicode_width::UnicodeWidthStr;

use crate::{Budget, Cause, Entry, Setup, settings::is_on};

/// The width of each one's line. All but the last [`UNPROTECTED`] always keep their descriptions.
pub(super) const BUILT_IN: &[(&str, usize)] = &[
    ("dataviz", 1447),
    ("update-config", 707),
    ("keybindings-help", 248),
    ("code-review", 1075),
    ("simplify", 188),
    ("fewer-permission-prompts", 191),
    ("loop", 344),
    ("claude-api", 1184),
    ("workflow-authoring", 252),
    ("run", 368),
    ("plugin-authoring", 275),
    ("init", 67),
    ("security-review", 90),
];
const UNPROTECTED: usize = 2;
/// Parts of the names of models with a context of 200,000 tokens, at 4 characters a token.
const SMALL_MODELS: [&str; 6] = ["claude-3", "-4-0", "-4-1", "-4-2025", "-4-5", "-4-6"];
/// The built-in skills take this much more for models before the newest.
const OLDER_MODELS_EXTRA: usize = 19;
const MAX_DESCRIPTION: usize = 1536;
const USAGE_HALF_LIFE_MS: f64 = 7.0 * 24.0 * 3600.0 * 1000.0;

/// At most `limit` UTF-16 units, with `ending` if anything is lost.
pub(super) fn cut(text: &str, limit: usize, ending: &str) -> String {
    let units: Vec<_> = text.encode_utf16().take(limit.saturating_add(1)).collect();
    if units.len() <= limit {
        return text.to_owned();
    }
    String::from_utf16_lossy(&units[..limit.saturating_sub(ending.chars().count())]) + ending
}

pub(super) fn apply(setup: &Setup, entries: &mut [Entry]) -> Budget {
    let settings = setup.merged_settings();
    let variable = |name| settings["env"][name].as_str().or(setup.home.variable(name));
    let model = setup
        .launch
        .model
        .as_deref()
        .or(variable("ANTHROPIC_MODEL"))
        .or(settings["model"].as_str());
    let model = model.unwrap_or_default().to_lowercase();
    let fixed =
        variable("SLASH_COMMAND_TOOL_CHAR_BUDGET").and_then(|text| text.trim().parse().ok());
    let limit = fixed.filter(|limit| *limit > 0).unwrap_or_else(|| {
        limit(setup, &settings, &model, is_on(variable("CLAUDE_CODE_DISABLE_1M_CONTEXT")))
    });
    let has_bundled = settings["disableBundledSkills"] != true
        && !is_on(variable("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS"));

    let names: HashSet<_> = entries
        .iter()
        .filter(|entry| entry.cause != Some(Cause::Reserved))
        .map(|entry| entry.name.clone())
        .collect();
    let mut listed: Vec<_> = entries.iter_mut().filter(|entry| entry.is_listed()).collect();
    let longest = settings["skillListingMaxDescChars"]
        .as_u64()
        .map_or(MAX_DESCRIPTION, |limit| limit as usize);
    for entry in &mut listed {
        entry.shorten(
            cut(entry.shown.as_deref().unwrap_or_default(), longest, "…"),
            Cause::Length(longest),
        );
    }

    let (mut built_in, mut optional) = (0, 0);
    for (at, (name, width)) in BUILT_IN.iter().enumerate() {
        let is_offered = has_bundled && settings["skillOverrides"][name] != "off";
        if is_offered && !names.contains(*name) && setup.launch.skills.admits(None, &[name]) {
            built_in += width + 1;
            optional +=
                if at + UNPROTECTED < BUILT_IN.len() { 0 } else { width - "- ".len() - name.len() };
        }
    }
    if built_in > 0
        && setup.launch.skills == Filter::All
        && (is_small(&model) || model.contains("-4-") || model.ends_with("sonnet-5"))
    {
        built_in += OLDER_MODELS_EXTRA;
    }
    let price = |entry: &Entry| entry.shown.as_ref().map_or(0, |text| ": ".len() + text.width());
    let bare = (name_lines(&listed, names) + built_in).saturating_sub(1);
    let wanted = bare + listed.iter().map(|entry| price(entry)).sum::<usize>();

    let mut room = limit.saturating_sub(bare - optional);
    let usage = |entry: &Entry| usage(&settings["skillUsage"][&entry.name]);
    listed.sort_by_cached_key(|entry| std::cmp::Reverse(usage(entry).to_bits()));
    for entry in listed {
        match room.checked_sub(price(entry)) {
            Some(left) => room = left,
            None => entry.shorten(String::new(), Cause::Budget),
        }
    }
    Budget { limit, wanted, built_in, unit: "characters" }
}

fn is_small(model: &str) -> bool {
    SMALL_MODELS.iter().any(|part| model.contains(part))
}

fn limit(setup: &Setup, settings: &Value, model: &str, is_capped: bool) -> usize {
    let usual = if is_capped || (is_small(model) && !model.ends_with("[1m]")) {
        200_000
    } else {
        1_000_000
    };
    let characters = setup.launch.context_window.unwrap_or(usual) as f64
        * if is_small(model) { 4.0 } else { 3.0 };
    (characters * settings["skillListingBudgetFraction"].as_f64().unwrap_or(0.01)) as usize
}

/// The width of each `- folder (name)` and its line break. A name that is odd or taken is left out.
fn name_lines(listed: &[&mut Entry], mut taken: HashSet<String>) -> usize {
    taken.extend(BUILT_IN.iter().map(|(name, _)| (*name).to_owned()));
    let line = |entry: &&mut Entry| {
        let is_plain = |name: &&str| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
        };
        let alias = entry.declared_name.as_deref().filter(is_plain).filter(|_| !entry.is_command);
        let alias = alias.map(|name| {
            entry.plugin.as_ref().map_or(name.to_owned(), |plugin| format!("{plugin}:{name}"))
        });
        let alias = alias
            .filter(|name| taken.insert(name.clone()))
            .map_or(0, |name| " ()".len() + name.width());
        "- \n".len() + entry.name.width() + alias
    };
    listed.iter().map(line).sum()
}

/// Past use, fading with time. It is never negative, so its bits sort as it does.
fn usage(record: &Value) -> f64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64;
    let age = now - record["lastUsedAt"].as_f64().unwrap_or(0.0);
    record["usageCount"].as_u64().unwrap_or(0) as f64
        * 0.5f64.powf(age / USAGE_HALF_LIFE_MS).max(0.1)
}
