//! A scratch image of the user's disk that holds skills, and nothing that runs. What isn't copied
//! can't be a hazard, whatever an agent's next version learns to execute.

use std::{collections::HashSet, io};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use serde_json::{Map, Value};
use skillmoor_agents::Setup;
use skillmoor_core::{Limits, SKILL_MD, strip_bom};

use crate::runner::{Scratch, make_parent, write};

/// More than any one agent was seen to read, so that a probe notices when that changes.
const AGENT_FOLDERS: [&str; 5] = [".agents", ".claude", ".codex", ".gemini", ".opencode"];
const MAX_DEPTH: usize = 9;
const MAX_FOLDERS: usize = 200_000;

pub(crate) struct Mirror {
    scratch: Scratch,
    /// Folders that are mirrored apart, deepest first, for an agent whose budget counts their paths.
    apart: Vec<(Utf8PathBuf, Scratch)>,
    cwd: Utf8PathBuf,
    copied: HashSet<Utf8PathBuf>,
}

impl Mirror {
    pub(crate) fn of(setup: &Setup, keep_path_lengths: bool) -> io::Result<Self> {
        let mut bases = [setup.git_root().unwrap_or(&setup.cwd), setup.home.path()];
        bases.sort_by_key(|base| std::cmp::Reverse(base.as_str().len()));
        let bases = bases.into_iter().filter(|_| keep_path_lengths);
        let apart = bases
            .map(|base| Ok((base.to_owned(), Scratch::as_long_as(base)?)))
            .collect::<io::Result<_>>()?;
        let mut mirror = Self {
            scratch: Scratch::new()?,
            apart,
            cwd: setup.cwd.clone(),
            copied: HashSet::new(),
        };
        for folder in
            [mirror.place(&setup.cwd), mirror.place(setup.home.path()), mirror.temporary()]
        {
            fs_err::create_dir_all(folder)?;
        }
        for base in setup.cwd.ancestors().chain([setup.home.path()]) {
            mirror.copy_agent_folders(base)?;
        }
        for (_, folder) in &setup.folders {
            mirror.copy(folder)?;
            mirror.copy(&folder.with_file_name("commands"))?;
        }
        match (setup.git_root().map(|root| mirror.place(root)), setup.main_checkout()) {
            (Some(root), Some(main)) => {
                let (main, pointer) = (mirror.place(&main), root.join(".git"));
                let record = main.join(".git/worktrees/probe");
                make_repository(&main)?;
                write(&pointer, format!("gitdir: {record}\n"))?;
                for (name, text) in [
                    ("HEAD", "ref: refs/heads/probe"),
                    ("commondir", "../.."),
                    ("gitdir", pointer.as_str()),
                ] {
                    write(&record.join(name), format!("{text}\n"))?;
                }
            }
            (root, _) => root.iter().try_for_each(|root| make_repository(root))?,
        }
        Ok(mirror)
    }

    /// Keeps an agent that climbs to the git root from climbing out of the mirror.
    pub(crate) fn fence(&self) -> io::Result<()> {
        make_repository(&self.scratch.path)
    }

    pub(crate) fn temporary(&self) -> Utf8PathBuf {
        self.scratch.path.join("tmp")
    }

    /// Where `real` is in the mirror. No `..` leads out of it.
    pub(crate) fn place(&self, real: &Utf8Path) -> Utf8PathBuf {
        let (real, mut inside) = (self.cwd.join(real), Utf8PathBuf::new());
        let apart = self.apart.iter().find_map(|(base, scratch)| {
            Some((real.strip_prefix(base).ok()?, scratch.path.clone()))
        });
        let (rest, mut place) = apart.unwrap_or_else(|| (&real, self.scratch.path.join("disk")));
        for component in rest.components() {
            match component {
                Utf8Component::Normal(name) => inside.push(name),
                Utf8Component::ParentDir => drop(inside.pop()),
                _ => {}
            }
        }
        place.extend(&inside);
        place
    }

    pub(crate) fn write_json(&self, real: &Utf8Path, value: &Value) -> io::Result<()> {
        write(&self.place(real), value.to_string())
    }

    pub(crate) fn copy_agent_folders(&mut self, base: &Utf8Path) -> io::Result<()> {
        let folders = AGENT_FOLDERS
            .iter()
            .flat_map(|agent| ["skills", "commands"].map(|name| base.join(agent).join(name)));
        folders.into_iter().try_for_each(|folder| self.copy(&folder))
    }

    /// Copies what a listing is made from below `real`, if that exists.
    pub(crate) fn copy(&mut self, real: &Utf8Path) -> io::Result<()> {
        let real = self.cwd.join(real);
        if real.is_dir() {
            self.follow(&real, real.file_name() == Some("commands"), 0)
        } else {
            Ok(())
        }
    }

    /// Agents treat links differently, so each stays one, to its target's place in the mirror.
    fn follow(&mut self, real: &Utf8Path, all_markdown: bool, depth: usize) -> io::Result<()> {
        let Ok(target) = skillmoor_os::canonical(real) else { return Ok(()) };
        let (at, mirrored) = (self.place(real), self.place(&target));
        make_parent(&at)?;
        make_parent(&mirrored)?;
        if target.is_dir() {
            fs_err::create_dir_all(&mirrored)?;
        }
        let is_linked =
            at != mirrored && (at.is_symlink() || skillmoor_os::link(&mirrored, &at).is_ok());
        let source = if is_linked { &target } else { real };
        if target.is_dir() {
            self.copy_folder(source, all_markdown, depth)
        } else {
            self.copy_file(source)
        }
    }

    fn copy_folder(&mut self, real: &Utf8Path, all_markdown: bool, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH || !self.copied.insert(real.to_owned()) {
            return Ok(());
        }
        if self.copied.len() > MAX_FOLDERS {
            return Err(io::Error::other(format!(
                "the skills folders hold over {MAX_FOLDERS} folders, {real} among them"
            )));
        }
        for child in real.read_dir_utf8().into_iter().flatten().flatten() {
            let (name, kind) = (child.file_name(), child.file_type()?);
            let is_folder = kind.is_dir() || (kind.is_symlink() && child.path().is_dir());
            let is_wanted = match name {
                ".git" | ".system" => false,
                "openai.yaml" | "plugin.json" => true,
                _ => {
                    is_folder
                        || name.eq_ignore_ascii_case(SKILL_MD)
                        || (name.ends_with(".md") && (all_markdown || depth == 0))
                }
            };
            let all_markdown = all_markdown || (name == "commands" && depth == 0);
            match (is_wanted, kind.is_symlink(), is_folder) {
                (false, ..) => {}
                (_, true, _) => self.follow(child.path(), all_markdown, depth + 1)?,
                (_, _, true) => self.copy_folder(child.path(), all_markdown, depth + 1)?,
                _ => self.copy_file(child.path())?,
            }
        }
        Ok(())
    }

    fn copy_file(&self, real: &Utf8Path) -> io::Result<()> {
        let Ok(bytes) = skillmoor_os::read(real, Limits::LOCAL_SKILL_SIZE) else { return Ok(()) };
        if real.extension() != Some("json") {
            return write(&self.place(real), bytes);
        }
        // A plugin's manifest can also hold hooks and servers.
        let mut manifest: Map<_, _> = serde_json::from_slice(strip_bom(&bytes)).unwrap_or_default();
        manifest.retain(|key, _| ["name", "version", "skills"].contains(&key.as_str()));
        self.write_json(real, &manifest.into())
    }
}

fn make_repository(folder: &Utf8Path) -> io::Result<()> {
    write(&folder.join(".git/HEAD"), "ref: refs/heads/main\n")?;
    ["objects", "refs"]
        .iter()
        .try_for_each(|name| fs_err::create_dir_all(folder.join(".git").join(name)))
}
