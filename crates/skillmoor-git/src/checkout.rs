//! Questions about a work tree on this disk.

use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::ByteSize;

use crate::{
    Git, GitError,
    program::{MAX_OUTPUT, output_of},
};

/// Whether `folder` is the top of a checkout, a linked work tree or a submodule.
pub fn is_checkout(folder: &Utf8Path) -> bool {
    folder.join(".git").exists()
}

/// As [`is_checkout`], but not for a linked work tree or a submodule, whose `.git` is a file.
pub fn is_main_checkout(folder: &Utf8Path) -> bool {
    folder.join(".git").is_dir()
}

/// The top of the nearest checkout at or above `path`. No git is run.
pub fn checkout_top(path: &Utf8Path) -> Option<&Utf8Path> {
    path.ancestors().find(|folder| is_checkout(folder))
}

/// A folder in a git checkout. Every path is `/`-separated, and starts from that folder.
///
/// The checkout may be a stranger's, with settings of its own, so git is kept from running any
/// program that they name.
#[derive(Debug, Clone)]
pub struct Checkout {
    git: Git,
    pub(crate) folder: Utf8PathBuf,
}

impl Checkout {
    /// Nothing is run until it is asked. Outside a checkout, each question then fails.
    pub fn new(git: &Git, folder: impl Into<Utf8PathBuf>) -> Self {
        Self { git: git.clone(), folder: folder.into() }
    }

    /// The files that git tracks at or below `paths`, in any letter case. No paths means all.
    pub fn tracked_files(&self, paths: &[&str]) -> Result<Vec<String>, GitError> {
        let mut git = self.command(&["ls-files", "-z", "--"]);
        git.env_remove("GIT_LITERAL_PATHSPECS");
        records_of(git.args(paths.iter().map(|path| format!(":(literal,icase){path}"))))
    }

    /// The submodules below the folder, whether or not they have been checked out.
    pub fn submodules(&self) -> Result<Vec<String>, GitError> {
        self.tracked_with_mode("160000 ")
    }

    /// The files that git tracks as executable. A Windows disk has no such bit.
    pub fn executable_files(&self) -> Result<Vec<String>, GitError> {
        self.tracked_with_mode("100755 ")
    }

    fn tracked_with_mode(&self, mode: &str) -> Result<Vec<String>, GitError> {
        // Each record is `MODE OBJECT STAGE`, a tab, and the path.
        let records = records_of(&mut self.command(&["ls-files", "--stage", "-z"]))?;
        let entries = records.iter().filter_map(|it| it.strip_prefix(mode)?.split_once('\t'));
        Ok(entries.map(|(_, path)| path.to_owned()).collect())
    }

    /// The files at or below `paths` that `git status` shows as new. Ask at the top of the checkout.
    pub fn untracked_files(&self, paths: &[&str]) -> Result<Vec<String>, GitError> {
        self.list_work_tree(&[&["--"], paths].concat())
    }

    /// The files that git tracks or would add. A submodule is one entry. Ask at the top of the checkout.
    pub fn unignored_files(&self) -> Result<Vec<String>, GitError> {
        self.list_work_tree(&["--cached"])
    }

    /// What git ignores. A folder that it ignores whole is one entry. Ask at the top of the checkout.
    pub fn ignored_paths(&self) -> Result<Vec<String>, GitError> {
        self.list_work_tree(&["--ignored", "--directory"])
    }

    /// An unpacked archive can bring a repository's config, which must not name another work tree.
    fn list_work_tree(&self, flags: &[&str]) -> Result<Vec<String>, GitError> {
        let list = ["--work-tree=.", "ls-files", "-z", "--others", "--exclude-standard"];
        let paths = records_of(self.command(&list).args(flags))?;
        Ok(paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    /// The full hash of the commit that `revision` names.
    pub fn commit_of(&self, revision: &str) -> Result<String, GitError> {
        let wanted = format!("{revision}^{{commit}}");
        match self.text(&["rev-parse", "--verify", "--end-of-options", &wanted]) {
            Err(GitError::Failed(reason)) if reason.contains("single revision") => {
                Err(GitError::Failed("this checkout has no such commit".to_owned()))
            }
            commit => commit,
        }
    }

    /// The last commit that changed anything at or below `path`. It is empty if none did.
    pub fn last_change(&self, path: &str) -> Result<String, GitError> {
        self.text(&["rev-list", "--max-count=1", "HEAD", "--", path])
    }

    /// The base, ours and theirs of a file that has a merge conflict. Each is `None` if git has none.
    pub fn merge_stages(
        &self,
        path: &str,
        limit: ByteSize,
    ) -> Result<[Option<Vec<u8>>; 3], GitError> {
        let mut stages = [None, None, None];
        // Each line is `MODE ID STAGE PATH`.
        for line in self.text(&["ls-files", "--unmerged", "--", path])?.lines() {
            if let [_, id, stage, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
                && let Ok(stage @ 1..=3) = stage.parse::<usize>()
            {
                stages[stage - 1] =
                    Some(output_of(&mut self.command(&["cat-file", "blob", id]), limit)?);
            }
        }
        Ok(stages)
    }

    /// False if git writes a link as a plain file here, as it does under `core.symlinks=false`.
    pub fn keeps_links(&self) -> bool {
        !self
            .text(&["config", "--type=bool", "core.symlinks"])
            .is_ok_and(|value| value.trim() == "false")
    }

    /// The regular file at `path` in `commit`. `None` if the commit has nothing there.
    pub fn file_at(
        &self,
        commit: &str,
        path: &str,
        limit: ByteSize,
    ) -> Result<Option<Vec<u8>>, GitError> {
        // The line is `MODE TYPE ID PATH`. An object that a partial clone lacks is still listed.
        let entry = self.text(&["ls-tree", "--end-of-options", commit, path])?;
        match entry.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(None),
            ["100644" | "100755", _, id, ..] => {
                output_of(&mut self.command(&["cat-file", "blob", id]), limit).map(Some)
            }
            _ => Err(GitError::Failed(format!("{path} is a link or a folder there"))),
        }
    }

    pub(crate) fn text(&self, args: &[&str]) -> Result<String, GitError> {
        let output = output_of(&mut self.command(args), MAX_OUTPUT)?;
        Ok(String::from_utf8_lossy(&output).trim_end().to_owned())
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut git = self.git.command();
        git.current_dir(&self.folder);
        // A missing object would be fetched, by a transport that the settings choose.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
        for setting in
            ["core.fsmonitor=", "core.hooksPath=/dev/null", "safe.bareRepository=explicit"]
        {
            git.args(["-c", setting]);
        }
        git.args(args);
        git
    }
}

/// The output of a command that ends each record with a NUL.
fn records_of(git: &mut Command) -> Result<Vec<String>, GitError> {
    let output = output_of(git, MAX_OUTPUT)?;
    Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect())
}
