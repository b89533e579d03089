//! The other skills of its source that a skill can't work without.
//!
//! Each extra skill costs room in an agent's listing, so only a plain order counts. A pointer, a
//! choice between skills, and an order for some cases don't.

use std::collections::HashSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::{Document, FolderKind, Span};

/// Verbs that have the model take a skill in.
const ORDERS: [&str; 8] =
    ["activate", "call", "execute", "follow", "invoke", "load", "read", "run"];
/// These do so only in a sentence that [insists](INSISTING), or in a numbered step.
const WEAK_ORDERS: [&str; 4] = ["apply", "understand", "use", "using"];
const INSISTING: [&str; 8] =
    ["always", "critical", "first", "mandatory", "must", "prerequisite", "required", "requires"];
/// What may come before the verb of an order.
const LEAD_INS: [&str; 11] = [
    "also",
    "always",
    "and",
    "finally",
    "first",
    "immediately",
    "must",
    "next",
    "now",
    "please",
    "then",
];
/// The same, before "to", as in "make sure to load".
const LEAD_INS_WITH_TO: [&str; 4] = ["have", "need", "remember", "sure"];
/// Other ways to order it.
const PHRASES: [&str; 5] =
    ["by loading", "by reading", "by running", "skill depends on", "skill requires"];
/// With one of these, a sentence is a condition, a choice, a prohibition or an example.
const HEDGES: [&str; 28] = [
    "alternatively",
    "can",
    "cannot",
    "consider",
    "could",
    "don",
    "eg",
    "example",
    "if",
    "instead",
    "may",
    "might",
    "needed",
    "never",
    "not",
    "offer",
    "optional",
    "optionally",
    "or",
    "otherwise",
    "recommend",
    "recommended",
    "see",
    "suggest",
    "tell",
    "unless",
    "when",
    "whenever",
];
/// These weaken an order even when they come after the skill's name.
const LATE_HEDGES: [&str; 8] =
    ["if", "instead", "needed", "only", "optional", "unless", "when", "whenever"];
/// Chinese has no spaces between words. These are "read", "load" and "call"; and words for "if",
/// "when", "see" and "or".
const UNSPACED_ORDERS: [&str; 5] = ["读取", "阅读", "必读", "加载", "调用"];
const UNSPACED_HEDGES: [&str; 8] = ["如", "若", "时", "见", "参考", "或", "不", "涉及"];
/// A heading with one of these is above pointers, or above what is done only in some cases.
const ASIDES: [&str; 16] = [
    "also",
    "error",
    "errors",
    "example",
    "examples",
    "further",
    "if",
    "next",
    "not",
    "optional",
    "other",
    "references",
    "related",
    "routing",
    "troubleshooting",
    "when",
];
/// How many words may stand between an order and the skill that it names.
const MAX_GAP: usize = 6;
/// A longer block is data, and no order.
const MAX_BLOCK: usize = 4000;

/// A skill that another can't work without.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Need<'a> {
    /// Its name, as written. A declared one may be `group/name`.
    pub name: &'a str,
    /// The sentence that orders the model to read or run it. A declared need has none.
    pub order: Option<Span>,
}

impl Document<'_> {
    /// The skills that this one [declares](Self::required_skills), and then those that it orders
    /// the model to read or run, by name or by path. Each is there once.
    ///
    /// `is_sibling` says whether another skill of the same source has this name or folder name.
    pub fn needs(&self, is_sibling: impl Fn(&str) -> bool) -> Vec<Need<'_>> {
        let declared = self.required_skills().into_iter();
        let mut needs = Vec::from_iter(declared.map(|name| Need { name, order: None }));
        let offset = self.text().len() - self.body().len();
        // Most bodies name no sibling, and then needn't be parsed.
        let words = HashSet::<_>::from_iter(self.body().split(|c| !is_in_name(c)));
        let named = HashSet::<_>::from_iter(
            words.into_iter().filter(|it| !it.is_empty() && is_sibling(it)),
        );
        let is_sibling = |word: &str| named.contains(word);
        let blocks = if named.is_empty() { Vec::new() } else { blocks(self.body()) };
        for Block { span, kind } in blocks {
            for span in sentences(self.body(), span) {
                let order = offset + span.start..offset + span.end;
                let names = ordered_skills(&self.body()[span], kind, &is_sibling);
                needs.extend(
                    names.into_iter().map(|name| Need { name, order: Some(order.clone()) }),
                );
            }
        }
        let mut seen = HashSet::from([self.name().unwrap_or_default()]);
        needs.retain(|need| seen.insert(need.name));
        needs
    }
}

struct Block {
    span: Span,
    kind: BlockKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockKind {
    Prose,
    /// An item of a list with bullets, which is often a menu.
    Bullet,
    /// One that starts with a label in bold, as each choice of a menu does.
    Choice,
    /// An item of a numbered list.
    Step,
    Code,
}

/// The text of each paragraph, list item and piece of code, outside tables and asides.
fn blocks(body: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut current: Option<Span> = None;
    let mut aside_level = None;
    // Whether each open list was introduced by a condition, as in "If it fails:".
    let mut lists = Vec::new();
    let mut follows_condition = false;
    let mut is_prose = true;
    for (event, span) in Parser::new(body).into_offset_iter() {
        let is_inline = match &event {
            Event::Start(tag) => is_inline(tag.to_end()),
            Event::End(end) => is_inline(*end),
            other => !matches!(other, Event::Html(_) | Event::Rule),
        };
        if is_inline {
            if is_prose {
                current = Some(current.map_or(span.clone(), |it| it.start..it.end.max(span.end)));
            }
            continue;
        }
        if let Some(block) = current.take() {
            let text = &body[block.clone()];
            let last = sentences(body, block.clone()).pop().unwrap_or_default();
            // A line in bold stands for a heading.
            let is_title = text.starts_with("**") && text.trim_end_matches(':').ends_with("**");
            follows_condition = is_hedged(&body[last]) || (is_title && is_aside(text));
            let is_table = text.starts_with('|');
            if aside_level.is_none()
                && !lists.contains(&true)
                && !is_table
                && text.len() <= MAX_BLOCK
            {
                let before = body[..block.start].trim_end().strip_suffix(['.', ')']);
                let is_step = before.is_some_and(|it| it.ends_with(|c: char| c.is_ascii_digit()));
                let kind = if lists.is_empty() {
                    BlockKind::Prose
                } else if is_step {
                    BlockKind::Step
                } else if text.starts_with("**") && (text.contains("**:") || text.contains(":**")) {
                    BlockKind::Choice
                } else {
                    BlockKind::Bullet
                };
                blocks.push(Block { span: block, kind });
            }
        }
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                (is_prose, follows_condition) = (false, false);
                if aside_level.is_none_or(|aside| level <= aside) {
                    aside_level = (is_aside(&body[span]) && level as usize > 1).then_some(level);
                }
            }
            Event::Start(Tag::CodeBlock(_)) => {
                is_prose = false;
                if aside_level.is_none() && !lists.contains(&true) && !follows_condition {
                    blocks.push(Block { span, kind: BlockKind::Code });
                }
            }
            Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock) => is_prose = true,
            Event::Start(Tag::List(_)) => lists.push(follows_condition),
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            _ => {}
        }
    }
    blocks
}

fn is_aside(heading: &str) -> bool {
    match &words(heading)[..] {
        // A step's title names its topic, which may well be errors.
        [first, rest @ ..] if first == "step" || first == "phase" => {
            rest.iter().any(|word| LATE_HEDGES.contains(&&**word))
        }
        [first, second] if first == "when" && second == "invoked" => false,
        words => words.iter().any(|word| ASIDES.contains(&&**word)),
    }
}

fn is_inline(end: TagEnd) -> bool {
    matches!(end, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)
}

fn sentences(body: &str, block: Span) -> Vec<Span> {
    let mut sentences = Vec::new();
    let mut start = block.start;
    for (at, mark) in body[block.clone()].match_indices(['.', '!', '。']) {
        let end = block.start + at + mark.len();
        let is_abbreviation = ["e.g.", "i.e."].iter().any(|it| body[..end].ends_with(it));
        if mark == "。" || (body[end..].starts_with(char::is_whitespace) && !is_abbreviation) {
            sentences.push(start..end);
            start = end;
        }
    }
    sentences.extend((start < block.end).then_some(start..block.end));
    sentences
}

/// The siblings that one sentence orders the model to take in.
fn ordered_skills<'a>(
    sentence: &'a str,
    kind: BlockKind,
    is_sibling: &impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let mut names = Vec::new();
    let mut previous_end = None;
    for name in sentence.split(|c| !is_in_name(c)).filter(|it| !it.is_empty() && is_sibling(it)) {
        let start = name.as_ptr().addr() - sentence.as_ptr().addr();
        let (before, after) = (&sentence[..start], &sentence[start + name.len()..]);
        if kind == BlockKind::Code {
            let line =
                before[before.ceil_char_boundary(start.saturating_sub(200))..].rsplit('\n').next();
            let is_comment = line.is_some_and(|line| line.contains("# "));
            // A list of what a collection has shows each script that way.
            let is_sample = after.lines().next().is_some_and(|rest| rest.ends_with("--help"));
            let runs_its_script = !is_comment
                && !is_sample
                && is_path(before, after)
                && after.starts_with("/scripts/");
            names.extend(runs_its_script.then_some(name));
            continue;
        }
        if !names_a_skill(before, name, after) {
            continue;
        }
        let goes_on_a_list = previous_end.is_some_and(|end| {
            let between = words(&sentence[end..start]);
            between.iter().all(|word| matches!(&**word, "and" | "the" | "skill" | "md" | "using"))
        });
        let is_all_it_says = kind == BlockKind::Prose
            && words(after).iter().all(|word| word == "skill")
            && matches!(&words(before)[..], [verb] | [verb, _] if verb == "use");
        if (goes_on_a_list || is_all_it_says || ends_in_an_order(before, kind))
            && !is_hedged(before)
            && !is_hedged_late(after)
        {
            names.push(name);
            previous_end = Some(start + name.len());
        }
    }
    names
}

fn is_path(before: &str, after: &str) -> bool {
    let folder = after.split('/').nth(1).filter(|_| after.starts_with('/'));
    before.ends_with("../")
        || before.ends_with("skills/")
        || after.starts_with("/SKILL.md")
        || (!before.ends_with('/') && folder.and_then(FolderKind::of) == Some(FolderKind::Standard))
}

/// Whether `name` means the skill here. A product or a program often has the same name.
fn names_a_skill(before: &str, name: &str, after: &str) -> bool {
    // In code, `POST /name` and `npm run test:name` are something else.
    let code = before.rsplit_once('`').filter(|_| before.matches('`').count() % 2 == 1);
    let prefix = code.map_or(before.rsplit(char::is_whitespace).next(), |(_, code)| Some(code));
    let prefix =
        prefix.unwrap_or_default().trim_start_matches(|c| !is_in_name(c) && !"/$.".contains(c));
    let is_command = matches!(prefix, "/" | "$");
    let plugin = prefix.trim_start_matches(['/', '$']).strip_suffix(':');
    let is_in_plugin = plugin.is_some_and(|it| !it.is_empty() && it.chars().all(is_in_name));
    let near = before[before.ceil_char_boundary(before.len().saturating_sub(30))..]
        .trim_end_matches(['"', '`']);
    let is_in_tool_call = near.ends_with("Skill(") || near.contains("Skill tool");
    let is_called_one = words(&after[..after.floor_char_boundary(12)])
        .first()
        .is_some_and(|it| it.starts_with("skill"));
    let is_marked = before.ends_with(['`', '*', '[']) && after.starts_with(['`', '*', ']']);
    is_path(before, after)
        || (!after.starts_with('/')
            && (is_command || is_in_plugin || is_called_one || is_in_tool_call))
        || (is_marked && name.contains('-'))
}

/// Whether the text before a skill's name ends in an order, give or take a few words.
fn ends_in_an_order(before: &str, kind: BlockKind) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
    if UNSPACED_ORDERS.iter().any(|verb| near.contains(verb)) {
        return true;
    }
    let insists = words(before).iter().any(|word| INSISTING.contains(&&**word));
    // "**Add storage** — invoke…" is one choice of several.
    let is_choice =
        kind == BlockKind::Choice || (kind == BlockKind::Bullet && before.contains('—'));
    if !insists && is_choice {
        return false;
    }
    // So is "Before `tool export`, read…".
    if before.trim_start().starts_with("Before `") {
        return false;
    }
    // "For PDFs, run…" and "To export, run…" are for some tasks only.
    if !insists
        && words(before).first().is_some_and(|word| matches!(&**word, "for" | "to" | "else"))
    {
        return false;
    }
    let clauses = before.split_inclusive([',', ':', ';', '—']).map(words);
    let mut since_order = None;
    for clause in clauses {
        for (at, word) in clause.iter().enumerate() {
            let is_verb = ORDERS.contains(&&**word)
                || ((insists || kind == BlockKind::Step) && WEAK_ORDERS.contains(&&**word));
            let is_imperative = match &clause[..at] {
                [] => true,
                [.., lead_in, to] if to == "to" => LEAD_INS_WITH_TO.contains(&&**lead_in),
                [.., lead_in] => LEAD_INS.contains(&&**lead_in),
            };
            let so_far = clause[at.saturating_sub(2)..=at].join(" ");
            let is_order =
                (is_verb && is_imperative) || PHRASES.iter().any(|it| so_far.ends_with(it));
            since_order = if is_order { Some(0) } else { since_order.map(|gap| gap + 1) };
        }
    }
    since_order.is_some_and(|gap| gap <= MAX_GAP || (insists && gap <= 2 * MAX_GAP))
}

fn is_hedged(sentence: &str) -> bool {
    sentence.contains(['→', '?'])
        || sentence.contains("->")
        || sentence.contains("e.g.")
        || UNSPACED_HEDGES.iter().any(|word| sentence.contains(word))
        || words(sentence).iter().any(|word| HEDGES.contains(&&**word))
}

/// Whether the rest of an order, after the skill's name, makes it a choice or a condition.
fn is_hedged_late(after: &str) -> bool {
    let clause = after.split(['—', ';']).next().unwrap_or(after);
    let words = words(clause);
    words.iter().take(3).any(|word| word == "or")
        || words.iter().any(|word| LATE_HEDGES.contains(&&**word))
        || UNSPACED_HEDGES.iter().any(|word| clause.contains(word))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// In lower case. A name with hyphens is one word.
fn words(text: &str) -> Vec<String> {
    let words = text.split(|c| !is_in_name(c)).filter(|word| word.contains(char::is_alphabetic));
    words.map(str::to_ascii_lowercase).collect()
}
