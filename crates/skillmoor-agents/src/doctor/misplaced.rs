//! Skills that lie where the agent doesn't look, and so are in no listing.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{Hint, SKILL_MD};
use skillmoor_lint::Severity;
use skillmoor_os::{Boundary, Depth};

use super::{AgentProblem, Doctor, project_files, remedy::destination, repair::Repair};
use crate::{
    Cause, Listing, Origin, Scope, SkillEntry,
    find::{self, Found, Reach},
};

/// Where people put skills by mistake, beside other agents' folders.
const MISTAKEN_FOLDERS: [&str; 4] = [".claude/skill", ".claude/Skills", ".agents/skill", ".skills"];
const EVERYWHERE: Reach =
    Reach { depth: find::MAX_DEPTH, inside_skills: true, node_modules: false, ..Reach::CHILDREN };

/// The names that are accounted for: listed, or already the subject of a problem.
struct Known(BTreeSet<String>);

impl Known {
    /// Adds the entry's names, and says whether both were new.
    fn insert(&mut self, entry: &SkillEntry) -> bool {
        let names = entry.own_names();
        let is_new = !names.iter().any(|name| self.0.contains(*name));
        if is_new {
            self.0.extend(names.map(str::to_owned));
        }
        is_new
    }
}

impl Doctor<'_> {
    pub(super) fn misplaced(&self, listing: &Listing) -> Vec<AgentProblem> {
        let mut known = Known(BTreeSet::new());
        for entry in &listing.entries {
            known.0.extend(entry.own_names().map(str::to_owned));
            known.0.insert(entry.name.clone());
            // A plugin, or its pin, is accounted for by its skills.
            known.0.extend(entry.plugin.clone());
            if entry.root.join(entry.disk_name()) != entry.folder() || entry.plugin.is_some() {
                known.0.extend(self.lock_of(&entry.path).map(|(name, _)| name.to_owned()));
            }
        }
        let mut problems = self.in_other_agents_folders(&mut known);
        problems.extend(self.inside_other_skills(listing, &mut known));
        problems.extend(self.in_other_directories(&mut known));
        problems.extend(self.above_the_repository(&mut known));
        problems.extend(self.expected_elsewhere(&mut known));
        // A skill may lie out of reach on purpose, but not one that the user expects.
        for problem in &mut problems {
            if problem.skill.as_ref().is_some_and(|name| self.expected.contains(name)) {
                problem.severity = Severity::Error;
            }
        }
        problems
    }

    /// The skills directly in `folder`, as if the agent read them.
    fn skills_in(&self, folder: &Utf8Path, origin: Origin) -> Vec<SkillEntry> {
        let mut found = Reach::CHILDREN.find(folder);
        found.retain(|found| found.skipped.is_none());
        found
            .into_iter()
            .filter_map(|found| SkillEntry::read(self.setup, found, origin, folder))
            .collect()
    }

    fn in_other_agents_folders(&self, known: &mut Known) -> Vec<AgentProblem> {
        let folders = Scope::Project.dot_folders();
        let names = folders.iter().map(|folder| folder.as_str());
        let mut problems = Vec::new();
        for name in names.chain(MISTAKEN_FOLDERS) {
            for directory in self.setup.cwd.ancestors().filter(|path| path.starts_with(self.root)) {
                for entry in self.skills_in(&directory.join(name), Origin::Project) {
                    if known.insert(&entry) {
                        problems.push(self.wrong_folder(&entry, directory));
                    }
                }
            }
        }
        problems
    }

    /// `directory` is the one whose skills folder holds `entry`.
    fn wrong_folder(&self, entry: &SkillEntry, directory: &Utf8Path) -> AgentProblem {
        let agent = self.setup.agent;
        let folder = &agent.project_folders()[0];
        let name = entry.disk_name();
        let is_read =
            |directory: &&Utf8Path| self.setup.rank_of(&directory.join(folder.as_str())).is_some();
        let mut target = directory.join(folder.as_str()).join(name);
        let is_own_folder =
            agent.project_folders().iter().any(|own| directory.join(own.as_str()) == entry.root);
        let mut repair = None;
        let remedy = if !is_read(&directory) && is_read(&self.root) {
            target = self.root.join(folder.as_str()).join(name);
            Hint::new("move it to ")
                .path(&target)
                .text(", since the agent reads only the git root's skills")
        } else if is_own_folder || target.join(SKILL_MD).exists() {
            Hint::new("start the agent in ").path(directory)
        } else if self.is_locked(&entry.path) {
            self.install_again(entry).text(format!(", which adds {folder}"))
        } else if is_read(&directory) {
            let as_link = cfg!(unix) && agent.follows_linked_folders();
            let remedy = Hint::new("link or copy it to ").then(destination(&target));
            repair = Some(Repair::ShareFolder { target, as_link });
            remedy
        } else {
            Hint::new("copy it to ")
                .then(destination(&target))
                .text(", and start the agent in ")
                .path(directory)
        };
        let mut problem = unread(entry, remedy);
        problem.repairs.extend(repair);
        problem
    }

    /// The command that gives this agent a copy of a locked skill.
    fn install_again(&self, entry: &SkillEntry) -> Hint {
        let agent = self.setup.agent.id();
        let command = self
            .lock_of(&entry.path)
            .map(|(_, copy)| copy.command(&["install", &copy.pin, "-a", agent]));
        Hint::new("run ").then(command.unwrap_or_default())
    }

    /// A SKILL.md in a locked skill is one of its files, unless the user expects it as a skill.
    fn inside_other_skills(&self, listing: &Listing, known: &mut Known) -> Vec<AgentProblem> {
        let mut problems = Vec::new();
        for (outer, inner) in self.inner_skills(listing) {
            let is_locked = self.is_locked(&outer.path);
            let is_expected = self.expected.iter().any(|name| inner.answers_to(name));
            if (is_locked && !is_expected) || !known.insert(&inner) {
                continue;
            }
            let target = destination(&outer.root.join(inner.disk_name()));
            let remedy = if is_locked {
                Hint::new("copy its folder to ")
                    .then(target)
                    .text(", or have its source offer it by itself")
            } else {
                Hint::new("if it is meant as a skill of its own, move its folder to ").then(target)
            };
            let message =
                format!("it is inside the skill {}, where the agent doesn't look", outer.name);
            let problem = AgentProblem::unlisted(&inner, "inside-skill", message, remedy);
            problems.push(AgentProblem { severity: Severity::Warning, ..problem });
        }
        problems
    }

    /// The SKILL.md files inside locked skills that this agent doesn't list as skills. They are no
    /// problem, but they explain a name that is missing from the listing.
    pub fn supporting_skill_files(&self) -> Vec<Utf8PathBuf> {
        if self.locked.is_empty() {
            return Vec::new();
        }
        let listing = self.setup.predict();
        let mut inner = self.inner_skills(&listing);
        inner.retain(|(outer, _)| self.is_locked(&outer.path));
        inner.into_iter().map(|(_, inner)| inner.path).collect()
    }

    /// Each skill that the agent passes over because it is inside another, with that other one.
    fn inner_skills<'l>(&self, listing: &'l Listing) -> Vec<(&'l SkillEntry, SkillEntry)> {
        let mut pairs = Vec::new();
        if self.setup.agent.rules().reach.inside_skills {
            return pairs;
        }
        for outer in &listing.entries {
            if outer.origin == Origin::Plugin || !outer.path.ends_with(SKILL_MD) {
                continue;
            }
            for found in EVERYWHERE.find(outer.folder()) {
                if found.skipped.is_none()
                    && let Some(inner) =
                        SkillEntry::read(self.setup, found, outer.origin, &outer.root)
                {
                    pairs.push((outer, inner));
                }
            }
        }
        pairs
    }

    /// Skills in the agent's own folders, but of a directory that it isn't started in.
    fn in_other_directories(&self, known: &mut Known) -> Vec<AgentProblem> {
        let mut problems = Vec::new();
        for directory in project_files::directories(self.root) {
            for name in self.setup.agent.project_folders() {
                if !name.as_str().starts_with('.') {
                    continue;
                }
                for entry in self.skills_in(&directory.join(name.as_str()), Origin::Project) {
                    if known.insert(&entry) {
                        problems.push(self.other_directory(&entry, &directory, name.as_str()));
                    }
                }
            }
        }
        problems
    }

    fn other_directory(
        &self,
        entry: &SkillEntry,
        directory: &Utf8Path,
        folder: &str,
    ) -> AgentProblem {
        let message = Hint::new("it belongs to ")
            .path(directory)
            .text(", and the agent is started elsewhere");
        let target = destination(&self.root.join(folder).join(entry.disk_name()));
        let remedy = if self.setup.agent.rules().reads_only_git_root() {
            Hint::new("copy its folder to ")
        } else {
            Hint::new("start the agent in ").path(directory).text(", or copy its folder to ")
        };
        let problem = AgentProblem::about(entry, "other-directory", message, remedy.then(target));
        AgentProblem { effect: Some("the model isn't told of it at the start".into()), ..problem }
    }

    /// The expected skills of a project that holds this repository. No agent climbs past a git root.
    fn above_the_repository(&self, known: &mut Known) -> Vec<AgentProblem> {
        let mut problems = Vec::new();
        let Some(root) = self.setup.git_root() else { return problems };
        if self.expected.iter().all(|name| known.0.contains(name)) {
            return problems;
        }
        let own_folder = root.join(self.setup.agent.project_folders()[0].as_str());
        let is_home = |directory: &&Utf8Path| *directory == self.setup.home.path();
        for directory in root.ancestors().skip(1).filter(|directory| !is_home(directory)) {
            for folder in Scope::Project.dot_folders() {
                for entry in self.skills_in(&directory.join(folder.as_str()), Origin::Project) {
                    let is_expected = self.expected.iter().any(|name| entry.answers_to(name));
                    if !is_expected || !known.insert(&entry) {
                        continue;
                    }
                    let message =
                        "it is above the root of this repository, and the agent looks no higher";
                    let remedy = Hint::new("start the agent in ")
                        .path(directory)
                        .text(", or copy its folder to ")
                        .then(destination(&own_folder.join(entry.disk_name())));
                    problems.push(AgentProblem::unlisted(
                        &entry,
                        "other-directory",
                        message,
                        remedy,
                    ));
                }
            }
        }
        problems
    }

    /// The expected skills that nothing has accounted for: in the home, anywhere in the project, or nowhere.
    fn expected_elsewhere(&self, known: &mut Known) -> Vec<AgentProblem> {
        if self.expected.iter().all(|name| known.0.contains(name)) {
            return Vec::new();
        }
        let mut candidates = Vec::new();
        for folder in self.setup.home.folders().values() {
            for found in EVERYWHERE.find(folder) {
                candidates.extend(SkillEntry::read(self.setup, found, Origin::User, folder));
            }
        }
        let files =
            skillmoor_os::search_for_skills(self.root, Depth::Everything, &Boundary::ANYWHERE);
        for path in files.paths.iter().filter(|path| !path.ends_with(".json")) {
            let found = Found::new(self.root.join(path), None);
            candidates.extend(SkillEntry::read(self.setup, found, Origin::Project, self.root));
        }
        let mut problems = Vec::new();
        for name in &self.expected {
            if !known.0.insert(name.clone()) {
                continue;
            }
            match candidates.iter().find(|entry| entry.answers_to(name)) {
                Some(entry) => problems.push(unread(entry, self.bring_into_reach(entry))),
                None if self.setup.agent.has_built_in(name) => {}
                None => problems.push(self.not_found(name)),
            }
        }
        problems
    }

    fn bring_into_reach(&self, entry: &SkillEntry) -> Hint {
        if self.is_locked(&entry.path) {
            return self.install_again(entry);
        }
        let agent = self.setup.agent;
        let folder = match (entry.origin, agent.user_folders().first()) {
            (Origin::User, Some(own)) => self.setup.home.path_for(agent, own.as_str()),
            _ => self.root.join(agent.project_folders()[0].as_str()),
        };
        Hint::new("copy its folder to ").then(destination(&folder.join(entry.disk_name())))
    }

    fn not_found(&self, name: &str) -> AgentProblem {
        let message = "no skill of this name is in the project, or in your home's skills folders";
        let remedy =
            Hint::new("check the name with ").command(["list"]).text(", or install the skill");
        let problem = AgentProblem::warning("not-found", self.root, message, remedy);
        AgentProblem { severity: Severity::Error, skill: Some(name.to_owned()), ..problem }
    }
}

fn unread(entry: &SkillEntry, remedy: Hint) -> AgentProblem {
    AgentProblem::unlisted(entry, Cause::WrongFolder.name(), Cause::WrongFolder.describe(), remedy)
}
