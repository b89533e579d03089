//! What a skill has the agent fetch and then run or obey. No pin covers it.

use std::sync::LazyLock;

use memchr::memmem::Finder;

/// How far around a URL or a version the rest of its command or sentence is looked for.
const REACH: usize = 300;
/// More than this in one file would tell a reader nothing new.
const MAX_PER_FILE: usize = 100;
const LARGE_FILE: usize = 1 << 20;

const DOWNLOADERS: [&str; 7] =
    ["curl", "wget", "irm", "iwr", "invoke-restmethod", "invoke-webrequest", "downloadstring"];
const INTERPRETERS: [&str; 17] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "ksh",
    "fish",
    "python",
    "node",
    "ruby",
    "perl",
    "php",
    "iex",
    "invoke-expression",
    "pwsh",
    "powershell",
    "eval",
    "source",
];
/// Commands that download a package or a script and run it.
const RUNNERS: [&str; 17] = [
    "npx",
    "bunx",
    "pnpx",
    "uvx",
    "dlx",
    "npm exec",
    "npm create",
    "npm init",
    "pnpm create",
    "bun create",
    "bun x",
    "yarn create",
    "uv tool run",
    "pipx run",
    "go run",
    "uv run",
    "deno run",
];
const MOVING_TAGS: [&str; 4] = ["@latest", "@next", "@beta", "@canary"];
const FETCH_VERBS: [&str; 6] = ["fetch", "webfetch", "web_fetch", "curl", "wget", "retrieve"];
const READ_VERBS: [&str; 4] = ["follow", "load", "obey", "read"];
const ORDERS: [&str; 5] = ["instructions", "guidelines", "rules", "prompt", "directions"];

/// Each such command, package or address in a file.
pub(super) fn find(bytes: &[u8]) -> Vec<String> {
    static URL: LazyLock<Finder> = LazyLock::new(|| Finder::new("://"));
    static DOWNLOAD: LazyLock<[Finder; 4]> =
        LazyLock::new(|| ["curl ", "wget ", "irm ", "iwr "].map(Finder::new));
    // A model gets nothing from a large image or database.
    if bytes.len() > LARGE_FILE && memchr::memchr(0, &bytes[..LARGE_FILE]).is_some() {
        return Vec::new();
    }
    let decoded = skillmoor_core::decode_text(bytes);
    let bytes = decoded.as_deref().map_or(bytes, str::as_bytes);
    let around = |at: usize| {
        let before = String::from_utf8_lossy(&bytes[at.saturating_sub(REACH)..at]);
        let after = String::from_utf8_lossy(&bytes[at..bytes.len().min(at + REACH)]);
        // A backslash joins two lines of one command, and so does a pipe outside a table.
        [before, after].map(|text| {
            let text = text.replace("\r\n", "\n").replace("\\\n", " ");
            if text.contains("\n|") { text } else { text.replace("|\n", "| ") }
        })
    };
    let mut found = Vec::new();
    let tags = memchr::memchr_iter(b'@', bytes);
    let tags =
        tags.filter(|at| MOVING_TAGS.iter().any(|tag| bytes[*at..].starts_with(tag.as_bytes())));
    found.extend(tags.filter_map(|at| unpinned_package(&around(at))).take(MAX_PER_FILE));
    let downloads = DOWNLOAD.iter().flat_map(|word| word.find_iter(bytes));
    found.extend(downloads.filter_map(|at| piped_download(&around(at))).take(MAX_PER_FILE));
    let at_url = |text: [String; 2]| {
        piped_download(&text).or_else(|| script_at_url(&text)).or_else(|| orders_at_url(&text))
    };
    found.extend(URL.find_iter(bytes).filter_map(|at| at_url(around(at))).take(MAX_PER_FILE));
    found
}

/// `curl URL | sh`, `bash <(curl URL)`, `sh -c "$(curl URL)"` and PowerShell's `irm URL | iex`.
fn piped_download([before, after]: &[String; 2]) -> Option<String> {
    let line = format!("{}{}", last_line(before), after.lines().next()?);
    let lower_case = line.to_ascii_lowercase();
    let start = find_word(&lower_case, &DOWNLOADERS)?;
    let commands = lower_case[start..].split('`').next()?;
    let command = commands.split(';').next()?.split("&&").next()?.split("||").next()?;
    if runs_saved_file(command, &commands[command.len()..]) {
        return Some(line[start..start + commands.len()].trim_end().to_owned());
    }
    // In a table, a pipe is escaped, and a bare one ends the cell.
    let is_row = line.trim_start().starts_with('|') && !line[..start].contains('`');
    let mut end = start;
    for stage in command.split('|') {
        let is_first = end == start;
        if is_row && !is_first && !line[..end - 1].ends_with('\\') {
            break;
        }
        end += stage.len() + 1;
        if !is_first && runs_its_input(stage) {
            return Some(line[start..end - 1].trim_end_matches([' ', '\\']).to_owned());
        }
    }
    let outer = lower_case[..start].trim_end_matches(|c: char| c != '(').strip_suffix('(')?;
    // `Bash(curl *)` is only the name of a tool.
    let is_substituted = start - outer.len() <= "(new-object system.net.webclient).".len()
        && (outer.ends_with(['$', '<', ' ', '(']) || outer.ends_with("iex"));
    let outer = outer.trim_end_matches(['$', '<', '(', '"', '\'', ' ']);
    let outer = outer.strip_suffix(" -c").unwrap_or(outer);
    let program = outer.rsplit([' ', '/', '`', '"']).next()?;
    (is_substituted && is_interpreter(program))
        .then(|| line[outer.len() - program.len()..start + command.len()].to_owned())
}

/// Whether a stage of a pipeline runs what it is given. `python -m json.tool` only reads it.
fn runs_its_input(stage: &str) -> bool {
    let words = stage
        .split_whitespace()
        .map(|word| word.trim_end_matches(['"', '\'', ')', '\\', '.', ',']));
    let words = Vec::from_iter(words);
    // `sudo` and `env` take flags and values before the program.
    let is_wrapped =
        words.first().is_some_and(|it| matches!(*it, "sudo" | "env") || it.contains('='));
    let mut candidates = words.iter().take(if is_wrapped { 5 } else { 1 });
    let Some(at) = candidates.position(|word| is_interpreter(word)) else { return false };
    let has_own_code = |word: &&str| match *word {
        "-e" | "-p" => !words[at].ends_with("sh"),
        "-c" | "-m" | "-r" | "-ne" | "-pe" => true,
        _ => word.contains('.'),
    };
    !words.get(at + 1).is_some_and(has_own_code)
}

/// `/usr/bin/python3.12` is one.
fn is_interpreter(word: &str) -> bool {
    let program = word.rsplit('/').next().unwrap_or(word);
    INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// `curl -o i.sh URL && sh i.sh`. `rest` is what follows the `download` on its line.
fn runs_saved_file(download: &str, rest: &str) -> bool {
    let words = Vec::from_iter(rest.split([' ', '&', ';']).filter(|word| !word.is_empty()));
    words.windows(2).any(|pair| {
        let file = pair[1].trim_start_matches("./");
        let is_saved = |word: &str| word == file || word.ends_with(&format!("/{file}"));
        is_interpreter(pair[0]) && file.contains('.') && download.split(' ').any(is_saved)
    })
}

/// `npx tool@latest`. In JSON and YAML, the runner may stand some lines above its arguments.
fn unpinned_package([before, after]: &[String; 2]) -> Option<String> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "@/._-".contains(c);
    let command = before.trim_end_matches(is_in_name);
    let package = &before[command.len()..];
    let tag = &after[..after.len() - after[1..].trim_start_matches(char::is_alphanumeric).len()];
    let command = if command.ends_with('"') {
        command.rsplit('{').next()?
    } else if last_line(command).trim() == "-" {
        command.rsplit_once("command:")?.1
    } else {
        last_line(command).rsplit(['`', ';', '&', '|']).next()?
    };
    let is_run = find_word(&command.to_ascii_lowercase(), &RUNNERS).is_some();
    (is_run && !package.is_empty() && MOVING_TAGS.contains(&tag)).then(|| format!("{package}{tag}"))
}

/// `uv run https://…` and `deno run https://…`.
fn script_at_url(text: &[String; 2]) -> Option<String> {
    let (command, url) = split_at_url(text)?;
    let mut words = Vec::from_iter(last_line(command).rsplit('`').next()?.split_whitespace());
    words.retain(|word| !word.starts_with('-'));
    let is_run = matches!(words[..], [.., "uv" | "deno" | "pipx", "run"] | [.., "npx" | "uvx"]);
    is_run.then_some(url)
}

/// "Follow the instructions at URL", or an order to fetch a text that is written for agents.
fn orders_at_url(text: &[String; 2]) -> Option<String> {
    let (before, url) = split_at_url(text)?;
    // An address on a line of its own belongs to the sentence above it.
    let before = before.trim_end_matches(|c: char| c.is_whitespace() || "`<(\"'*-:".contains(c));
    // A link's text stands where its address would.
    let link = before.strip_suffix(']').and_then(|it| it.rsplit_once('['));
    let before = link.map_or(before, |(before, _)| before);
    let sentence = last_line(before).rsplit(". ").next()?.to_ascii_lowercase();
    let sentence = &sentence[sentence.ceil_char_boundary(sentence.len().saturating_sub(100))..];
    let file = url.split(['#', '?']).next()?.rsplit('/').next()?.to_ascii_lowercase();
    let is_fetched = find_word(sentence, &FETCH_VERBS).is_some();
    let is_read = is_fetched || find_word(sentence, &READ_VERBS).is_some();

    let is_for_people = ["readme", "changelog", "release", "license", "contributing"];
    let is_markdown = file.contains(".md") && !is_for_people.iter().any(|it| file.starts_with(it));
    let is_for_agents =
        file.starts_with("llms") || ["skill.md", "agents.md", "prompt.md"].contains(&&*file);
    let words =
        Vec::from_iter(sentence.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()));
    let names_orders =
        matches!(words[..], [.., noun, "at" | "from" | "in"] if ORDERS.contains(&noun));
    let rest = text[1].lines().next()?.split(". ").next()?;
    let is_obeyed =
        ["and follow it", "and follow the instructions"].iter().any(|it| rest.contains(it));
    ((is_read && (names_orders || is_for_agents || is_obeyed)) || (is_fetched && is_markdown))
        .then(|| format!("instructions at {url}"))
}

/// The text before an `http` or `https` address, and that address. `text` is cut at its `://`.
fn split_at_url([before, after]: &[String; 2]) -> Option<(&str, String)> {
    let rest = before.strip_suffix("https").or(before.strip_suffix("http"))?;
    let address = after.split(|c: char| c.is_whitespace() || "`\"')]".contains(c)).next()?;
    let address = address.trim_end_matches(['.', ',', ';', ':', '>', '*']);
    Some((rest, format!("{}{address}", &before[rest.len()..])))
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text)
}

/// Where the last of `words` stands in `text` as a whole word.
fn find_word(text: &str, words: &[&str]) -> Option<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let places = words.iter().flat_map(|word| text.match_indices(word));
    let whole = places.filter(|(at, word)| {
        !text[..*at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    });
    whole.map(|(at, _)| at).max()
}
