//! The terminal. Every line of text is escaped here, whoever wrote it.

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
    sync::{Mutex, MutexGuard, PoisonError},
};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use skillmoor_core::Escaped;
use skillmoor_source::Event;

use crate::failure::{Exit, Failure};

pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const BOLD: Style = Style::new().bold();

pub(crate) struct Ui {
    pub(crate) json: bool,
    global: bool,
    state: Mutex<State>,
}

struct State {
    stdout: BufWriter<AutoStream<io::Stdout>>,
    /// The first failure to write. A command still finishes, so that its exit code holds.
    error: Option<io::Error>,
    progress: Option<(ProgressBar, u64)>,
}

impl Ui {
    pub(crate) fn new(json: bool, global: bool) -> Self {
        // Stripping colour means scanning, and would also drop a DEL from a JSON string.
        let stdout = if json {
            AutoStream::always_ansi(io::stdout())
        } else {
            AutoStream::auto(io::stdout())
        };
        Self {
            json,
            global,
            state: Mutex::new(State {
                stdout: BufWriter::with_capacity(64 << 10, stdout),
                error: None,
                progress: None,
            }),
        }
    }

    pub(crate) fn can_prompt(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes to stdout. `write` must do its own escaping.
    pub(crate) fn out(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut state = self.state();
        if state.error.is_none() {
            state.error = write(&mut state.stdout).err();
        }
    }

    /// Writes to stderr, after everything so far on stdout. `write` must do its own escaping.
    pub(crate) fn err(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        self.out(|out| out.flush());
        let mut text = Vec::new();
        let _ = write(&mut text);
        let emit = || drop(anstream::stderr().write_all(&text));
        match &self.state().progress {
            Some((bar, _)) => bar.suspend(emit),
            None => emit(),
        }
    }

    /// One result, on stdout: a styled word, and then text.
    pub(crate) fn line(&self, style: Style, word: impl Display, text: impl ToString) {
        self.out(|out| {
            writeln!(out, "{style}{word}{style:#} {}", Escaped::line(&text.to_string()))
        });
    }

    pub(crate) fn text(&self, text: impl ToString) {
        self.out(|out| writeln!(out, "{}", Escaped::line(&text.to_string())));
    }

    pub(crate) fn document(&self, value: &Value) {
        self.out(|out| writeln!(out, "{value:#}"));
    }

    pub(crate) fn labelled(&self, style: Style, label: &str, text: impl ToString) {
        self.err(|err| {
            writeln!(err, "{style}{label}:{style:#} {}", Escaped::line(&text.to_string()))
        });
    }

    pub(crate) fn warn(&self, text: impl ToString) {
        self.labelled(YELLOW, "warning", text);
    }

    pub(crate) fn note(&self, text: impl ToString) {
        self.labelled(BOLD, "note", text);
    }

    pub(crate) fn hint(&self, text: impl ToString) {
        // Without the flag, these would act on the project.
        let commands = ["diff", "install", "remove", "update"].into_iter().filter(|_| self.global);
        let scoped = commands.fold(text.to_string(), |text, name| {
            text.replace(&format!("`skillmoor {name}"), &format!("`skillmoor -g {name}"))
        });
        self.labelled(BOLD, "  hint", scoped);
    }

    /// Reports that the whole command failed.
    pub(crate) fn fail(&self, failure: &Failure) -> Exit {
        if self.json {
            self.document(&json!({"error": failure.to_json()}));
        } else {
            self.labelled(RED, "error", &failure.message);
            failure.hint.iter().for_each(|hint| self.hint(hint));
        }
        failure.exit
    }

    pub(crate) fn event(&self, event: Event) {
        match event {
            Event::Warning(text) => self.warn(text),
            Event::Waiting => self.note("waiting for another skillmoor process in this project"),
            event => self.advance(&event),
        }
    }

    fn advance(&self, event: &Event) {
        let progress = &mut self.state().progress;
        match (event, &mut *progress) {
            (Event::Queued(count @ 1..), None) if io::stderr().is_terminal() => {
                let style =
                    ProgressStyle::with_template("downloading [{bar:30}] {pos}/{len} {msg}");
                let bar = ProgressBar::new(*count as u64)
                    .with_style(style.expect("a constant template").progress_chars("=> "));
                bar.tick();
                *progress = Some((bar, 0));
            }
            (Event::Queued(count), Some((bar, _))) => bar.inc_length(*count as u64),
            (Event::Received(count), Some((bar, received))) => {
                *received += count;
                bar.set_message(HumanBytes(*received).to_string());
            }
            (Event::Finished, Some((bar, _))) => {
                bar.inc(1);
                if Some(bar.position()) >= bar.length() {
                    bar.finish_and_clear();
                    *progress = None;
                }
            }
            _ => {}
        }
    }

    /// Anything but a clear yes is a no.
    pub(crate) fn confirm(&self, question: &str) -> bool {
        self.out(|out| out.flush());
        let prompt = dialoguer::Confirm::new().with_prompt(Escaped::line(question).to_string());
        let answer = crate::signals::prompting(|| prompt.default(false).interact_opt());
        matches!(answer, Ok(Some(true)))
    }

    /// The places of the items that the user chose.
    pub(crate) fn pick(&self, question: &str, items: &[String]) -> Vec<usize> {
        let width = usize::from(dialoguer::console::Term::stderr().size().1).saturating_sub(8);
        let fitted = items.iter().map(|item| {
            dialoguer::console::truncate_str(&Escaped::line(item).to_string(), width, "…")
                .into_owned()
        });
        let prompt = dialoguer::MultiSelect::new().with_prompt(question).items(fitted);
        let picked = crate::signals::prompting(|| prompt.report(false).interact_opt());
        picked.ok().flatten().unwrap_or_default()
    }

    /// A reader that has gone, as `head` does, is no failure.
    pub(crate) fn finish(&self, exit: Exit) -> Exit {
        self.out(|out| out.flush());
        let error =
            self.state().error.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        error.map_or(exit, |error| {
            self.labelled(RED, "error", format!("failed to write the output: {error}"));
            exit.max(Exit::Unavailable)
        })
    }
}

pub(crate) fn write_diff(out: &mut dyn Write, diff: &str) -> io::Result<()> {
    for line in diff.split_inclusive('\n') {
        let style = match line.as_bytes()[0] {
            b'+' => AnsiColor::Green.on_default(),
            b'-' => AnsiColor::Red.on_default(),
            b'@' => AnsiColor::Cyan.on_default(),
            b' ' => Style::new(),
            _ => BOLD,
        };
        write!(out, "{style}{}{style:#}", Escaped::block(line))?;
    }
    Ok(())
}

pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
