//! The terminal. Every line of text is escaped here, whoever wrote it.

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde::Serialize;
use skillmoor_core::{Escaped, Warning, is_invisible_control};
use skillmoor_source::Progress;
use skillmoor_workspace::{Error, Event, Report};

use crate::exit::Exit;

pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const BOLD: Style = Style::new().bold();

/// How much is said, from least to most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verbosity {
    /// Problems, and what was asked for.
    Quiet,
    #[default]
    Normal,
    /// Every skill, script and finding.
    Verbose,
}

pub(crate) struct Ui {
    pub(crate) json: bool,
    pub(crate) verbosity: Verbosity,
    state: Mutex<State>,
}

struct State {
    stdout: BufWriter<AutoStream<io::Stdout>>,
    /// The first failure to write. A command still finishes, so that its exit code holds.
    error: Option<io::Error>,
    /// The bar, and the bytes so far.
    progress: Option<(ProgressBar, u64)>,
    /// A command that fails returns no report, so its JSON gets these.
    warnings: Vec<Warning>,
    /// The warnings that wait for the results to be printed. `None` if they are said at once.
    held: Option<Vec<Warning>>,
}

impl Ui {
    pub(crate) fn new(json: bool, verbosity: Verbosity) -> Self {
        // Stripping colour means scanning, and would also drop a DEL from a JSON string.
        let stdout = if json {
            AutoStream::always_ansi(io::stdout())
        } else {
            AutoStream::auto(io::stdout())
        };
        Self {
            json,
            verbosity,
            state: Mutex::new(State {
                stdout: BufWriter::with_capacity(64 << 10, stdout),
                error: None,
                progress: None,
                warnings: Vec::new(),
                held: None,
            }),
        }
    }

    /// Writes to stdout. `write` must do its own escaping.
    pub(crate) fn out(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut state = self.state.lock();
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
        match &self.state.lock().progress {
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

    pub(crate) fn document(&self, value: &impl Serialize) {
        self.out(|out| write_json(out, &(serde_json::to_string_pretty(value)? + "\n")));
    }

    /// Prints a command's report, as JSON or with `write_text`, and returns its exit code.
    pub(crate) fn render<T: Serialize>(
        &self,
        report: &Report<T>,
        write_text: impl FnOnce(&T),
    ) -> Exit {
        if self.json {
            self.document(report);
        } else {
            write_text(&report.result);
        }
        report.failure.map_or(Exit::Done, Exit::from)
    }

    pub(crate) fn labelled(&self, style: Style, label: &str, text: impl ToString) {
        self.err(|err| {
            writeln!(err, "{style}{label}:{style:#} {}", Escaped::line(&text.to_string()))
        });
    }

    pub(crate) fn warn(&self, text: impl ToString) {
        self.labelled(YELLOW, "warning", text);
    }

    /// Keeps warnings back, so that they don't scroll away above a long list of results.
    pub(crate) fn hold_warnings(&self) {
        self.state.lock().held.get_or_insert_default();
    }

    pub(crate) fn say_held_warnings(&self) {
        let held = self.state.lock().held.as_mut().map(std::mem::take);
        held.into_iter().flatten().for_each(|warning| self.warn(warning));
    }

    pub(crate) fn note(&self, text: impl ToString) {
        if self.verbosity > Verbosity::Quiet {
            self.labelled(BOLD, "note", text);
        }
    }

    /// What a person would do next. A script's log has no use for it.
    pub(crate) fn next_step(&self, hint: impl ToString) {
        if self.shows_progress() && !self.json {
            self.labelled(BOLD, "next", hint);
        }
    }

    fn shows_progress(&self) -> bool {
        self.verbosity > Verbosity::Quiet && io::stderr().is_terminal()
    }

    pub(crate) fn hint(&self, hint: &Option<impl std::fmt::Display>) {
        if let Some(hint) = hint {
            self.labelled(BOLD, "  hint", hint);
        }
    }

    /// Reports that the whole command failed.
    pub(crate) fn fail(&self, error: &Error) -> Exit {
        self.say_held_warnings();
        if self.json {
            let warnings = std::mem::take(&mut self.state.lock().warnings);
            self.document(&serde_json::json!({"error": error, "warnings": warnings}));
        } else {
            self.labelled(RED, "error", &error.message);
            self.hint(&error.hint);
        }
        error.class.into()
    }

    pub(crate) fn event(&self, event: Event) {
        match event {
            Event::Warning(warning) => {
                let mut state = self.state.lock();
                state.warnings.push(warning.clone());
                match &mut state.held {
                    Some(held) => held.push(warning),
                    None => {
                        drop(state);
                        self.warn(warning);
                    }
                }
            }
            Event::Note(note) => {
                self.note(&note);
                self.state.lock().warnings.push(note);
            }
            Event::Waiting => {
                self.note("waiting for another skillmoor process in this project");
            }
            Event::Reading { done, total } => self.show_reading(done, total),
            Event::Progress(progress) => self.advance(&progress),
        }
    }

    fn show_reading(&self, done: u64, total: u64) {
        let progress = &mut self.state.lock().progress;
        if done == total {
            progress.take().inspect(|(bar, _)| bar.finish_and_clear());
        } else if self.shows_progress() {
            let (bar, _) = progress.get_or_insert_with(|| {
                let template = "reading transcripts [{bar:30}] {bytes}/{total_bytes}";
                let style = ProgressStyle::with_template(template).expect("a constant template");
                (ProgressBar::new(total).with_style(style.progress_chars("=> ")), 0)
            });
            bar.set_position(done);
        }
    }

    fn advance(&self, event: &Progress) {
        let progress = &mut self.state.lock().progress;
        match (event, &mut *progress) {
            (Progress::Queued(count @ 1..), None) if self.shows_progress() => {
                let style =
                    ProgressStyle::with_template("downloading [{bar:30}] {pos}/{len} {msg}");
                let bar = ProgressBar::new(*count as u64)
                    .with_style(style.expect("a constant template").progress_chars("=> "));
                bar.tick();
                *progress = Some((bar, 0));
            }
            (Progress::Queued(count), Some((bar, _))) => bar.inc_length(*count as u64),
            (Progress::Received(count), Some((bar, received))) => {
                *received += count;
                bar.set_message(HumanBytes(*received).to_string());
            }
            (Progress::Finished, Some((bar, _))) => {
                bar.inc(1);
                if Some(bar.position()) >= bar.length() {
                    bar.finish_and_clear();
                    *progress = None;
                }
            }
            _ => {}
        }
    }

    /// A reader that has gone, as `head` does, is no failure.
    pub(crate) fn finish(&self, exit: Exit) -> Exit {
        self.say_held_warnings();
        self.out(|out| out.flush());
        let error = self.state.lock().error.take();
        match error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.labelled(RED, "error", format!("failed to write the output: {error}"));
                exit.max(Exit::Unavailable)
            }
            _ => exit,
        }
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

/// JSON may hold direction and C1 controls as they are, and a terminal would act on them.
pub(crate) fn write_json(out: &mut dyn Write, json: &str) -> io::Result<()> {
    let mut written = 0;
    for (at, control) in json.match_indices(|c| c != '\n' && is_invisible_control(c)) {
        out.write_all(&json.as_bytes()[written..at])?;
        for unit in control.encode_utf16() {
            write!(out, "\\u{unit:04x}")?;
        }
        written = at + control.len();
    }
    out.write_all(&json.as_bytes()[written..])
}
