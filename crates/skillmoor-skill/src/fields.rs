//! The fields that the specification and agents give a meaning to.

use crate::{Document, Field, Node, Value};

/// The fields of the Agent Skills specification.
pub const SPEC_FIELDS: &[&str] =
    &["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

/// The fields that Claude Code documents beyond the specification.
pub const AGENT_FIELDS: &[&str] = &[
    "when_to_use",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "disallowed-tools",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "hooks",
    "paths",
    "shell",
];

/// The fields in which publishers name the skills that one builds on. No agent reads them.
const REQUIREMENT_FIELDS: [&str; 4] = ["requires", "depends", "depends-on", "depends_on"];

impl Document<'_> {
    /// `name`, as written.
    pub fn name(&self) -> Option<&str> {
        self.text_of("name")
    }

    /// `description`, as written.
    pub fn description(&self) -> Option<&str> {
        self.text_of("description")
    }

    /// `license`.
    pub fn license(&self) -> Option<&str> {
        self.text_of("license")
    }

    /// `compatibility`.
    pub fn compatibility(&self) -> Option<&str> {
        self.text_of("compatibility")
    }

    /// `when_to_use`, which Claude Code appends to the description.
    pub fn when_to_use(&self) -> Option<&str> {
        self.text_of("when_to_use")
    }

    /// The entries of `metadata`, which may nest.
    pub fn metadata(&self) -> &[Field] {
        match self.field("metadata").map(|field| &field.node.value) {
            Some(Value::Map(fields)) => fields,
            _ => &[],
        }
    }

    /// Whether `metadata.internal` is true, which keeps it out of what is offered to others.
    pub fn is_internal(&self) -> bool {
        let internal = self.field("metadata").and_then(|field| field.node.get("internal"));
        // YAML 1.1 has three words for true, and a doubt mustn't publish a skill.
        let word = internal.and_then(Node::as_text).unwrap_or_default().trim();
        ["true", "yes", "on"].iter().any(|it| word.eq_ignore_ascii_case(it))
    }

    /// `allowed-tools`, whether it is a list, or is separated by spaces or by commas.
    pub fn allowed_tools(&self) -> Vec<&str> {
        self.field("allowed-tools").map(|field| tools_in(&field.node)).unwrap_or_default()
    }

    /// The skills that `requires` or `depends` names, at the top or in `metadata`: each as `name` or
    /// `group/name`. Prose is left out, and so is all but `skills` of a map, which names programs too.
    pub fn required_skills(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for field in self.fields().iter().chain(self.metadata()) {
            if REQUIREMENT_FIELDS.contains(&field.key.as_str()) {
                for text in field.node.get("skills").unwrap_or(&field.node).texts() {
                    names.extend(skill_names_in(text));
                }
            }
        }
        names
    }

    /// Whether `disable-model-invocation` is true.
    pub fn disables_model_invocation(&self) -> bool {
        self.flag("disable-model-invocation").unwrap_or(false)
    }

    fn text_of(&self, key: &str) -> Option<&str> {
        self.field(key)?.node.as_text()
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.field(key)?.node.as_bool()
    }
}

/// The items of a list with commas, unless one of them can't be a skill's name.
fn skill_names_in(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        // `PACKAGE#NAME` is a skill of another package.
        let name = item.rsplit('#').next().unwrap_or(item).trim_start_matches("../");
        let name = name.split_once('@').map_or(name, |(name, _version)| name);
        let is_allowed =
            |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_/".contains(c);
        if name.is_empty() || name.len() > 200 || !name.chars().all(is_allowed) {
            return Vec::new();
        }
        if !matches!(name, "none" | "null" | "true" | "false") {
            names.push(name);
        }
    }
    names
}

pub(crate) fn tools_in(node: &Node) -> Vec<&str> {
    match &node.value {
        Value::Text(text) => split_tools(text),
        Value::List(items) => items.iter().filter_map(Node::as_text).map(str::trim).collect(),
        Value::Map(_) => Vec::new(),
    }
}

/// Separators inside parentheses belong to the tool: `Bash(git add:*)`.
fn split_tools(text: &str) -> Vec<&str> {
    let mut depth = 0usize;
    let separates = |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    text.split(separates).filter(|tool| !tool.is_empty()).collect()
}
