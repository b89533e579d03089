//! `@PATH` in a body. As Claude Code loads the skill, it sends that file, or that folder's list of
//! files, to the model. It does so in code blocks too.

use crate::{Document, fence};

/// With one of these, a name is a file's, and not a decorator such as `@app.route`.
const EXTENSIONS: [&str; 38] = [
    "cfg",
    "conf",
    "crt",
    "csv",
    "db",
    "env",
    "go",
    "html",
    "ini",
    "java",
    "js",
    "json",
    "jsonl",
    "jsx",
    "key",
    "lock",
    "log",
    "md",
    "mdx",
    "pdf",
    "pem",
    "png",
    "properties",
    "py",
    "rb",
    "rs",
    "secret",
    "sh",
    "sql",
    "tfstate",
    "tfvars",
    "toml",
    "ts",
    "tsx",
    "txt",
    "xml",
    "yaml",
    "yml",
];

/// What follows each `@` that Claude Code takes for a mention.
pub(super) fn mentions<'a>(document: &Document<'a>) -> Vec<&'a str> {
    let mut mentions = Vec::new();
    for (_, body) in document.bodies() {
        for at in memchr::memchr_iter(b'@', body.as_bytes()) {
            let is_gap = |c: char| fence::is_space(c) || "。、？！".contains(c);
            if !body[..at].ends_with(|c| !is_gap(c)) {
                mentions.extend(mention(&body[at + 1..]));
            }
        }
    }
    mentions
}

fn mention(rest: &str) -> Option<&str> {
    // No system has a longer path.
    let rest = &rest[..rest.floor_char_boundary(4200)];
    let path = match rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
        Some((quoted, _)) => quoted,
        None => {
            let word = rest.split(|c| fence::is_space(c) && c != '\u{85}').next()?;
            word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        }
    };
    // `#L10` chooses lines.
    path.split('#').next().filter(|path| !path.is_empty())
}

/// Whether `mention` is a path by its form. `@media` and `@scope/package` are one only where the
/// project has such a file.
pub(super) fn is_plainly_a_path(mention: &str) -> bool {
    let mention = mention.trim_start();
    let has_extension = mention.rsplit_once('.').is_some_and(|(_, extension)| {
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    let has_drive = matches!(mention.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    mention.starts_with(['~', '.', '/', '\\', '$'])
        || mention.split(['/', '\\']).any(|name| name.starts_with('.'))
        || has_drive
        || ((has_extension || mention.contains("://")) && !mention.contains('('))
}
