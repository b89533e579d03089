//! Claude Code puts a skill's arguments into its text before it looks for commands and mentions.

/// `text` without each placeholder that stands against a `!`, an `@` or a backtick, and so could
/// hide one. `None` if it has no such placeholder.
pub(super) fn left_empty(text: &str) -> Option<String> {
    let (mut result, mut done, mut end) = (String::new(), 0, 0);
    for start in memchr::memchr_iter(b'$', text.as_bytes()) {
        if start < end {
            continue;
        }
        let mut rest = &text[start..];
        while let Some(after) = after_placeholder(rest) {
            rest = after;
        }
        end = text.len() - rest.len();
        let before = &text[..start];
        let joins_marks =
            before.ends_with(['!', '`']) && rest.starts_with('`') && !before.ends_with(" `");
        if end > start && (rest.starts_with(['!', '@']) || joins_marks) {
            result.push_str(&text[done..start]);
            done = end;
        }
    }
    (done > 0).then(|| result + &text[done..])
}

/// What follows `$ARGUMENTS`, `$ARGUMENTS[0]`, `$0` or a named argument at the start of `text`.
fn after_placeholder(text: &str) -> Option<&str> {
    let name = text.strip_prefix('$')?;
    let rest = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let index =
        rest.strip_prefix('[').map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
    (rest.len() < name.len()).then(|| index.and_then(|it| it.strip_prefix(']')).unwrap_or(rest))
}
