//! The little of a shell command that counting needs. Nothing is run or expanded.

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::SKILL_MD;

/// Programs that print the files that they are given.
const READERS: [&str; 12] =
    ["awk", "bat", "cat", "gc", "get-content", "head", "less", "more", "nl", "sed", "tail", "type"];

/// This many lines of a SKILL.md show little more than its frontmatter.
pub(crate) const GLANCE_LINES: u64 = 30;

/// The words of each simple command. The text of a here-document is left out.
fn commands(line: &str) -> Vec<Vec<String>> {
    let line = match line.split_once("<<") {
        Some((before, after)) => {
            &line[..before.len() + 2 + after.find('\n').unwrap_or(after.len())]
        }
        None => line,
    };
    let (mut pieces, mut quote, mut start) = (Vec::new(), None, 0);
    for (at, c) in line.char_indices() {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '&') if line[..at].ends_with('>') => {}
            (None, ';' | '&' | '|' | '\n' | '(' | ')') => {
                pieces.push(&line[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&line[start..]);
    let words = pieces.into_iter().filter_map(|piece| shlex::split(&piece.replace('\\', "/")));
    words.filter(|words| !words.is_empty()).collect()
}

fn program(words: &[String]) -> String {
    words[0].rsplit('/').next().unwrap_or_default().to_lowercase()
}

/// Each command, and the folder that it is run in.
fn commands_in_folders(line: &str, workdir: &Utf8Path) -> Vec<(Utf8PathBuf, Vec<String>)> {
    let (mut found, mut folder) = (Vec::new(), workdir.to_owned());
    for words in commands(line) {
        if let ("cd", Some(target)) = (&*program(&words), words.get(1)) {
            folder.push(target);
        }
        found.push((folder.clone(), words));
    }
    found
}

/// The folder in which `line` runs the program `name`, if it does.
pub(crate) fn folder_of(line: &str, name: &str) -> Option<Utf8PathBuf> {
    let mut commands = commands_in_folders(line, "".into()).into_iter();
    commands.find(|(_, words)| program(words) == name).map(|(folder, _)| folder)
}

/// The files that `line` writes with `>`, `tee` or `sed -i`.
pub(crate) fn files_written(line: &str) -> Vec<Utf8PathBuf> {
    let mut files = Vec::new();
    for (folder, words) in commands_in_folders(line, "".into()) {
        let program = program(&words);
        let edits_its_files =
            program == "tee" || (program == "sed" && words.iter().any(|it| it.starts_with("-i")));
        for pair in words.windows(2) {
            let file = pair[1].trim_start_matches('>');
            let is_redirected = matches!(&*pair[0], ">" | ">>") || file != pair[1];
            if !file.is_empty() && (is_redirected || edits_its_files) {
                files.push(folder.join(file));
            }
        }
    }
    files
}

/// Whether `line` only prints files and folders, or trims such output.
pub(crate) fn only_prints(line: &str) -> bool {
    let is_harmless = |words: &Vec<String>| {
        let program = program(words);
        READERS.contains(&&*program) || ["cd", "echo", "ls", "pwd", "wc"].contains(&&*program)
    };
    commands(line).iter().all(is_harmless) && files_written(line).iter().all(|it| it == "/dev/null")
}

/// Whether `line` cuts its output to a few lines, or only counts or searches it.
pub(crate) fn is_a_glance(line: &str) -> bool {
    commands(line).iter().any(|words| {
        let number =
            |word: &String| word.trim_end_matches('p').rsplit(['-', ',', 'n']).next()?.parse().ok();
        let lines = words[1..].iter().find_map(number);
        let is_piped = !words.iter().any(|word| word.ends_with(SKILL_MD));
        match &*program(words) {
            "head" | "tail" => lines.is_none_or(|lines: u64| lines <= GLANCE_LINES),
            "sed" => lines.is_some_and(|lines| lines <= GLANCE_LINES),
            "wc" | "grep" => is_piped,
            _ => false,
        }
    })
}

/// The SKILL.md files that `line` prints, when it is run in `workdir`.
pub(crate) fn skill_files_read(line: &str, workdir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut files = Vec::new();
    if !line.contains(SKILL_MD) {
        return files;
    }
    for (folder, words) in commands_in_folders(line, workdir) {
        let program = program(&words);
        let is_edit =
            |word: &String| word.starts_with('>') || (program == "sed" && word.starts_with("-i"));
        if !READERS.contains(&&*program) || words.iter().any(is_edit) {
            continue;
        }
        for word in &words[1..] {
            let file = folder.join(word);
            if file.ends_with(SKILL_MD) && !word.contains('*') && !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

/// Whether `line` runs `name`, and otherwise only changes folders or trims the output.
pub(crate) fn only_runs(line: &str, name: &str) -> bool {
    let is_harmless = |words: &Vec<String>| {
        let is_launched = words.get(1).is_some_and(|word| word == name);
        match &*program(words) {
            "npx" | "uvx" => is_launched,
            program => [name, "cd", "head", "tail"].contains(&program),
        }
    };
    line.contains(name) && commands(line).iter().all(is_harmless)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_shows_the_files_that_it_writes_and_whether_it_only_glances() {
        assert_eq!(files_written("cd a && cat > b <<EOF\n> c\nEOF"), ["a/b"]);
        assert_eq!(files_written("echo x >>b; cat c"), ["b"]);
        assert!(files_written("sed -i s/x/y/ b").contains(&"b".into()));
        for (line, expected) in [
            ("head -3 a/SKILL.md", true),
            ("cat a/SKILL.md | wc -l", true),
            ("sed -n '1,5p' a/SKILL.md", true),
            ("sed -n '1,220p' a/SKILL.md", false),
            ("wc -l a/SKILL.md; head -n 200 a/SKILL.md", false),
        ] {
            assert_eq!(is_a_glance(line), expected, "{line}");
        }
    }

    #[test]
    fn only_a_command_that_prints_the_file_reads_it() {
        for (line, read) in [
            ("cat a/SKILL.md", &["a/SKILL.md"][..]),
            ("pwd && sed -n '1,9p;q' \"a b/SKILL.md\" 2>&1 | head", &["a b/SKILL.md"]),
            ("cd x; /bin/cat a/SKILL.md b/SKILL.md", &["x/a/SKILL.md", "x/b/SKILL.md"]),
            (r"Get-Content -Raw .\a\SKILL.md", &["./a/SKILL.md"]),
            ("ls a/SKILL.md; wc -l a/SKILL.md; echo 'x; cat a/SKILL.md'", &[]),
            ("cat > a/SKILL.md <<EOF\ncat b/SKILL.md\nEOF", &[]),
            ("sed -i s/a/b/ a/SKILL.md; cat a/SKILL.md > b; cat */SKILL.md", &[]),
        ] {
            assert_eq!(skill_files_read(line, "".into()), read, "{line}");
        }
    }
}
