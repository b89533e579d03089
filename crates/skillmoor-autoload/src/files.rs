//! Plans and makes the changes to `skillmoor.toml`, hook files and instruction files.

mod instructions;
mod residue;

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use skillmoor_agents::{Agent, Home};
use skillmoor_core::Limits;
use skillmoor_edit::{EditError, SettingsFile, Syntax};

use crate::{
    AutoloadError, HookedAgent, Pointer, Rule, block,
    rules::{FILE_NAME, TABLE},
    settings::{HookFile, Hooks},
};

/// Where autoloading is set up: in one project, or for one user.
#[derive(Debug, Clone, Copy)]
pub struct Site<'a> {
    /// The folder of `skillmoor.toml`.
    pub root: &'a Utf8Path,
    /// The user's home.
    pub home: &'a Home,
    /// Whether the agents' files are the user's own, and not the project's.
    pub is_global: bool,
    /// A folder of the user's own, for what is needed to give a file's bytes back.
    pub state_folder: Option<&'a Utf8Path>,
}

/// What is to be set up. Everything else of ours goes.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// Each skill's rule.
    pub rules: BTreeMap<String, Rule>,
    /// What instruction files say of those skills.
    pub pointers: Vec<Pointer>,
    /// The ids of the agents that get the rules, with hooks or without.
    pub agents: BTreeSet<&'static str>,
    /// The agents that restore the copies when they start.
    pub restoring: BTreeSet<HookedAgent>,
}

/// One file's change. Its texts may be others'.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// The file, with links resolved.
    pub path: Utf8PathBuf,
    /// `None` if it is created.
    pub before: Option<String>,
    /// `None` if it is deleted.
    pub after: Option<String>,
    /// For our first change to a file: what would be left of it if all of ours went again.
    bare: Option<String>,
}

impl Site<'_> {
    /// The agents that have our hooks for the rules.
    pub fn hooked_agents(&self) -> BTreeSet<HookedAgent> {
        HookedAgent::ALL.into_iter().filter(|agent| self.hooks_of(*agent).rules).collect()
    }

    /// Whether `agent` would run a hook of ours for the rules. Copilot runs Claude Code's too.
    pub fn applies_rules(&self, agent: HookedAgent) -> bool {
        let borrows = agent == HookedAgent::Copilot && !self.is_global;
        self.hooks_of(agent).rules || (borrows && self.hooks_of(HookedAgent::ClaudeCode).rules)
    }

    /// The agents that have our start hook.
    pub fn restoring_agents(&self) -> BTreeSet<HookedAgent> {
        HookedAgent::ALL.into_iter().filter(|agent| self.hooks_of(*agent).restore).collect()
    }

    /// The content of a hook file that has our hooks for the rules, and nothing else.
    pub fn bare_hook_file(&self, agent: HookedAgent) -> String {
        let file = HookFile { agent, is_global: self.is_global };
        file.write("", Hooks { rules: true, restore: false }).unwrap_or_default()
    }

    /// Works out every change before any is made, so that one bad file stops them all.
    pub fn plan(&self, wanted: &Wanted) -> Result<Vec<FileChange>, AutoloadError> {
        let rules =
            |text: &str| write_rules(text, &wanted.rules).map_err(|error| error.to_string());
        let no_rules =
            |text: &str| write_rules(text, &BTreeMap::new()).map_err(|error| error.to_string());
        let mut changes = vec![self.change(&self.root.join(FILE_NAME), rules, no_rules)?];

        for agent in HookedAgent::ALL {
            let hooks = Hooks {
                rules: !wanted.rules.is_empty() && wanted.agents.contains(agent.id()),
                restore: wanted.restoring.contains(&agent),
            };
            if hooks != Hooks::default() || self.hooks_of(agent) != Hooks::default() {
                let file = HookFile { agent, is_global: self.is_global };
                let (write, strip) = (
                    |text: &str| file.write(text, hooks),
                    |text: &str| file.write(text, Hooks::default()),
                );
                changes.push(self.change(&self.hook_path(agent), write, strip)?);
            }
        }

        let lines = block::lines(&wanted.pointers);
        for path in self.instruction_files(wanted) {
            let write = |text: &str| block::write(text, &self.with_note(&path, text, &lines));
            let change = self.change(&path, write, |text| block::write(text, &[]))?;
            // One instruction file is often a link to another.
            if changes.iter().all(|known| known.path != change.path) {
                changes.push(change);
            }
        }
        changes.retain(|change| change.before != change.after);
        Ok(changes)
    }

    /// Makes the changes that [`plan`](Self::plan) returned.
    pub fn apply(&self, changes: &[FileChange]) -> Result<(), AutoloadError> {
        for change in changes {
            let folder = change.path.parent().unwrap_or(self.root);
            residue::save(self.state_folder, change);
            if let Some(text) = &change.after {
                fs_err::create_dir_all(folder)?;
                skillmoor_os::replace_file(&change.path, text.as_bytes())?;
                continue;
            }
            fs_err::remove_file(&change.path)?;
            // The folders that were made for it go too. One that holds anything can't be removed.
            let is_agents = |folder: &&Utf8Path| ![self.root, self.home.path()].contains(folder);
            let _ =
                folder.ancestors().take(2).take_while(is_agents).try_for_each(fs_err::remove_dir);
        }
        Ok(())
    }

    /// Where the file that `agent` usually has at `usual` is.
    pub(crate) fn path_for(&self, agent: &str, usual: &str) -> Utf8PathBuf {
        match Agent::named(agent) {
            Ok(agent) if self.is_global => self.home.path_for(agent, usual),
            _ => self.root.join(usual),
        }
    }

    /// Where `agent` has its hooks.
    pub(crate) fn hook_path(&self, agent: HookedAgent) -> Utf8PathBuf {
        self.path_for(agent.id(), agent.hook_file(self.is_global))
    }

    pub(crate) fn hooks_of(&self, agent: HookedAgent) -> Hooks {
        let file = HookFile { agent, is_global: self.is_global };
        file.read(&self.text_of(&self.hook_path(agent)))
    }

    /// Empty for a file that can't be read.
    pub(crate) fn text_of(&self, path: &Utf8Path) -> String {
        self.read(path).ok().and_then(|(_, text)| text).unwrap_or_default()
    }

    /// A project's file may be a link only to another of its kind in the project.
    fn read(&self, path: &Utf8Path) -> Result<(Utf8PathBuf, Option<String>), AutoloadError> {
        let invalid = |problem: &str| AutoloadError::Invalid {
            path: path.to_owned(),
            problem: problem.into(),
        };
        let real = match self.is_global {
            true => skillmoor_os::resolve(path)?,
            false => skillmoor_os::resolve_inside(self.root, path)?,
        };
        if !self.is_global && real.extension() != path.extension() {
            return Err(invalid("it is a link to a file of another kind"));
        }
        let bytes = skillmoor_os::read_if_present(&real, Limits::DOCUMENT_SIZE)?;
        let text = bytes
            .map(String::from_utf8)
            .transpose()
            .map_err(|_| invalid("it must be saved as UTF-8 first"))?;
        Ok((real, text))
    }

    /// `write` gives the text as it should be, and `strip` gives it with nothing of ours.
    fn change(
        &self,
        path: &Utf8Path,
        write: impl Fn(&str) -> Result<String, String>,
        strip: impl Fn(&str) -> Result<String, String>,
    ) -> Result<FileChange, AutoloadError> {
        let (real, before) = self.read(path)?;
        let invalid = |problem| AutoloadError::Invalid { path: path.to_owned(), problem };
        let old = before.as_deref().unwrap_or_default();
        let new = write(old).map_err(invalid)?;
        if new == old {
            return Ok(FileChange { path: real, after: before.clone(), before, bare: None });
        }
        let (was_bare, bare) = (strip(old).map_err(invalid)? == old, strip(&new).map_err(invalid)?);
        let after = match residue::restore(self.state_folder, &real, &new) {
            Some(original) if new == bare => Some(original),
            // Deleting a link's target would leave the link dangling.
            _ => Some(new).filter(|text| !text.is_empty() || real != path && path.is_symlink()),
        };
        Ok(FileChange { path: real, before, after, bare: was_bare.then_some(bare) })
    }
}

/// `text` with exactly these rules. It is empty if nothing is left of the file.
fn write_rules(text: &str, rules: &BTreeMap<String, Rule>) -> Result<String, EditError> {
    let mut file = SettingsFile::parse(text, Syntax::Toml)?;
    let old = file.value()[TABLE].as_object().cloned().unwrap_or_default();
    for (name, rule) in rules {
        let lists = [("terms", &rule.terms), ("paths", &rule.paths)];
        let filled = lists.iter().filter(|(_, list)| !list.is_empty());
        let table = Value::from_iter(filled.map(|(key, list)| (*key, json!(list))));
        let is_same = old.get(name).is_some_and(|old| {
            serde_json::from_value(old.clone()).is_ok_and(|old: Rule| old == *rule)
        });
        if !is_same {
            file.set(&[TABLE, name], &table)?;
        }
    }
    for name in old.keys().filter(|name| !rules.contains_key(*name)) {
        file.remove(&[TABLE, name])?;
    }
    Ok(if file.is_blank() && file.text() != text { String::new() } else { file.text() })
}
