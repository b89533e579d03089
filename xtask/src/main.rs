//! `cargo xtask TASK`: the workspace's own tasks.
#![expect(clippy::print_stdout, reason = "a task reports to the person who runs it")]

mod agents;
mod corpus;
mod demo;
mod docs;
#[cfg(test)]
mod tidy;
mod tools;
mod workspace;

use camino::Utf8PathBuf;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Serve a stand-in vendor on a local port, and run the real binary against it
    Demo,
    /// Check the linter and the installer against real skills and indexes
    Corpus {
        /// A folder with the corpus, as archives or unpacked (see docs/development.md)
        folder: Utf8PathBuf,
    },
    /// Install four real agents, and check probe, list, doctor, compare, trigger and serve against them
    Agents {
        /// A corpus, for random projects of real skills
        corpus: Option<Utf8PathBuf>,
        /// Run one check alone
        #[arg(long, value_name = "CHECK")]
        only: Option<String>,
    },
    /// Write the generated pages of docs/
    Docs {
        /// Write nothing, and fail if a page is stale
        #[arg(long)]
        check: bool,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Corpus { folder } => corpus::run(&folder),
        Task::Agents { corpus, only } => agents::run(corpus.as_deref(), only.as_deref()),
        Task::Docs { check } => docs::run(check),
    }
}
