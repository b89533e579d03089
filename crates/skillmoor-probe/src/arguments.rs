//! The user's arguments for an agent, grouped by flag.

use crate::ProbeError;

/// A flag, and the words up to the next one.
pub(crate) struct Argument<'a> {
    pub(crate) flag: &'a str,
    pub(crate) values: Vec<&'a str>,
    /// As it was typed.
    pub(crate) words: &'a [String],
}

pub(crate) fn group(words: &[String]) -> Vec<Argument<'_>> {
    words.chunk_by(|_, next| !next.starts_with('-')).map(Argument::new).collect()
}

impl<'a> Argument<'a> {
    fn new(words: &'a [String]) -> Self {
        let first = words[0].as_str();
        let (flag, attached) = match first.split_at_checked(2) {
            Some(("--", _)) => {
                first.split_once('=').map_or((first, None), |(flag, value)| (flag, Some(value)))
            }
            Some((flag, value)) if flag.starts_with('-') && !value.is_empty() => {
                (flag, Some(value.trim_start_matches('=')))
            }
            _ => (first, None),
        };
        Self {
            flag,
            values: attached.into_iter().chain(words[1..].iter().map(String::as_str)).collect(),
            words,
        }
    }
}

/// The first value of the last of these flags.
pub(crate) fn value<'a>(arguments: &[Argument<'a>], flags: &[&str]) -> Option<&'a str> {
    arguments.iter().rfind(|argument| flags.contains(&argument.flag))?.values.first().copied()
}

/// Refuses these flags. Only the flag is named, since its value may be a secret.
pub(crate) fn refuse(arguments: &[Argument], flags: &[&str]) -> Result<(), ProbeError> {
    match arguments.iter().find(|argument| flags.contains(&argument.flag)) {
        Some(argument) => Err(ProbeError::UnsafeArgument(argument.flag.to_owned())),
        None => Ok(()),
    }
}

pub(crate) fn words<'a>(arguments: &'a [Argument]) -> impl Iterator<Item = &'a String> {
    arguments.iter().flat_map(|argument| argument.words)
}
