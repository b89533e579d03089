//! Descriptions are shortened evenly. If names alone are too many, those that don't fit are dropped.

use crate::{Budget, Cause, Entry, Setup};

/// The length of each one's description.
pub(super) const BUILT_IN: &[(&str, usize)] =
    &[("imagegen", 570), ("openai-docs", 624), ("skill-creator", 106), ("skill-installer", 225)];
const USUAL_CONTEXT: usize = 272_000;
const OTHER_CONTEXTS: [(&str, usize); 4] = [
    ("gpt-6.2-sol", 500_000),
    ("gpt-6.1-sol", 500_000),
    ("gpt-6.1-terra", 500_000),
    ("gpt-daybreak-red-latest", 372_000),
];
const CONTEXT_PERCENT: usize = 2;
const BYTES_PER_TOKEN: usize = 4;
const FREE_TABLE_BYTES: usize = 142;
const MAX_DESCRIPTION: usize = 1024;

/// One `- name: description (file: r0/path)`.
struct Line {
    /// Its bytes with no description.
    bare: usize,
    description: String,
    /// How many bytes of the description are sent.
    kept: usize,
}

impl Line {
    fn new(name: &str, path: &str, description: String) -> Self {
        Self { bare: format!("- {name}: (file: r0/{path})\n").len(), description, kept: 0 }
    }

    fn tokens(&self, kept: usize) -> usize {
        (self.bare + kept + usize::from(kept > 0)).div_ceil(BYTES_PER_TOKEN)
    }
}

pub(super) fn apply(setup: &Setup, entries: &mut [Entry]) -> Budget {
    let settings = setup.merged_settings();
    let count = |pointer| Some(settings.pointer(pointer)?.as_u64()? as usize);
    let model = setup.launch.model.as_deref().or(settings["model"].as_str());
    let usual = OTHER_CONTEXTS
        .iter()
        .find(|(name, _)| Some(*name) == model)
        .map_or(USUAL_CONTEXT, |(_, size)| *size);
    let context = setup.launch.context_window.or(count("/model_context_window")).unwrap_or(usual);
    let limit = count("/skills/max_context_tokens")
        .unwrap_or(context.saturating_mul(CONTEXT_PERCENT) / 100);
    let describes =
        setup.launch.descriptions || settings["features"]["omit_skill_descriptions"] == false;

    let bundled = BUILT_IN.iter().filter(|_| settings["skills"]["bundled"]["enabled"] != false);
    let stand_in = |(name, length): &(&str, usize)| {
        Line::new(
            name,
            &format!("{name}/SKILL.md"),
            "x".repeat(if describes { *length } else { 0 }),
        )
    };
    let mut lines: Vec<_> = bundled.map(stand_in).collect();
    let full = |lines: &[Line]| lines.iter().map(|line| line.tokens(line.description.len())).sum();
    let (own_start, built_in) = (lines.len(), full(&lines));
    let mut listed: Vec<_> = entries.iter_mut().filter(|entry| entry.is_listed()).collect();
    for entry in &mut listed {
        let text = entry.shown.as_deref().unwrap_or_default();
        if !describes {
            (entry.visibility, entry.shown, entry.cause) =
                (crate::Visibility::NameOnly, None, Some(Cause::NoDescriptions));
        } else if text.chars().count() > MAX_DESCRIPTION {
            entry.shorten(
                text.chars().take(MAX_DESCRIPTION - 3).chain("...".chars()).collect(),
                Cause::Length(MAX_DESCRIPTION),
            );
        }
        let path = entry.path.strip_prefix(&entry.root).unwrap_or(&entry.path);
        lines.push(Line::new(&entry.name, path.as_str(), entry.shown.clone().unwrap_or_default()));
    }

    let table = table_tokens(setup, &listed, own_start > 0);
    let (wanted, mut room) = (full(&lines) + table, limit.saturating_sub(table));
    let fitting: Vec<_> = lines.iter().map(|line| spend(&mut room, line.tokens(0))).collect();
    if !fitting.contains(&false) {
        share_out(&mut lines, room);
    }
    for (entry, (line, fits)) in listed.into_iter().zip(lines.iter().zip(fitting).skip(own_start)) {
        entry.shorten(line.description[..line.kept].to_owned(), Cause::Budget);
        if !fits {
            entry.hide(Cause::Budget);
        }
    }
    Budget { limit, wanted, built_in, unit: "tokens" }
}

/// What the table of skills folders costs. It holds their whole paths.
fn table_tokens(setup: &Setup, listed: &[&mut Entry], has_bundled: bool) -> usize {
    let own = setup.folders.iter().find(|(origin, _)| *origin == crate::Origin::User);
    let bundled = own.filter(|_| has_bundled).map(|(_, folder)| folder.join(".system"));
    let roots: std::collections::HashSet<_> =
        listed.iter().map(|entry| &entry.root).chain(&bundled).collect();
    let bytes: usize = roots.iter().map(|root| format!("- `r0` = `{root}`\n").len()).sum();
    bytes.saturating_sub(FREE_TABLE_BYTES).div_ceil(BYTES_PER_TOKEN)
}

fn spend(room: &mut usize, price: usize) -> bool {
    room.checked_sub(price).map(|left| *room = left).is_some()
}

/// Gives each line one more character in turn, for as long as any can have one.
fn share_out(lines: &mut [Line], mut room: usize) {
    let mut growing: Vec<_> = lines.iter_mut().collect();
    while !growing.is_empty() {
        growing.retain_mut(|line| {
            let Some(next) = line.description[line.kept..].chars().next() else { return false };
            let longer = line.kept + next.len_utf8();
            spend(&mut room, line.tokens(longer) - line.tokens(line.kept))
                .then(|| line.kept = longer)
                .is_some()
        });
    }
}
