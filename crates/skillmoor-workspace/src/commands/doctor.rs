use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
};

use serde::Serialize;
use skillmoor_agents::{AgentProblem, Doctor, Launch, LockedCopy, Setup, SkillEntry};
use skillmoor_autoload::HookProblem;
use skillmoor_core::{Hint, Invocation, Warning};
use skillmoor_install::{Checks, Drift, DriftKind, DriftPlace, Installer, Status, what_it_lacks};
use skillmoor_lint::{Linter, Rule, Severity};
use skillmoor_lock::Pin;

use super::list::is_listed_by_its_name;
use crate::{CheckOptions, Error, ListedSkill, Report, Workspace};

/// One repair can uncover another, as when a skill is moved and then misread.
const REPAIR_ROUNDS: usize = 3;

/// What to examine.
#[derive(Debug, Clone, Default)]
pub struct DoctorOptions {
    /// The agents. With none, those of `skillmoor.toml`, else Claude Code.
    pub agents: Vec<String>,
    /// Examines the agents of `skillmoor.toml`, else those on this machine, in place of `agents`.
    pub all_agents: bool,
    /// Skills that must be listed, beside the locked ones. Each is looked for wherever it may lie.
    pub names: Vec<String>,
    /// How each agent is started.
    pub launch: Launch,
    /// Makes the safe repairs, inside the project. Nothing is overwritten or deleted.
    pub fix: bool,
}

/// Why skills wouldn't be seen or chosen.
#[derive(Debug, Clone, Serialize)]
pub struct Diagnosis {
    /// What is wrong, after any repairs.
    pub problems: Vec<DoctorProblem>,
    /// How skills that work could be better. It never fails the command.
    pub advice: Vec<DoctorProblem>,
    /// The named skills that an agent does list.
    pub listed: Vec<ListedBy>,
    /// The repairs that were made.
    pub fixed: Vec<Repaired>,
    /// The ids of the agents that were examined.
    pub agents: Vec<&'static str>,
    /// For each of them that was measured, the version that its rules are for.
    pub measured_on: BTreeMap<&'static str, &'static str>,
}

/// One thing that keeps a skill from being seen or chosen. Its texts can quote the skill, unescaped.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct DoctorProblem {
    /// A stable, kebab-case name.
    pub code: &'static str,
    /// An error is certain; a warning is a judgement.
    pub severity: Severity,
    /// The skill, if it is about one.
    pub skill: Option<String>,
    /// The file that it is in.
    pub path: String,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub remedy: String,
    /// Whether [`DoctorOptions::fix`] does that.
    pub fixable: bool,
    /// The ids of the agents that it hits.
    pub agents: Vec<&'static str>,
}

/// A skill, as one agent lists it.
#[derive(Debug, Clone, Serialize)]
pub struct ListedBy {
    /// The agent's id.
    pub agent: &'static str,
    /// The skill.
    #[serde(flatten)]
    pub skill: ListedSkill,
}

/// Why each skill that `--fix` couldn't restore is still missing.
type RestoreErrors = BTreeMap<String, Error>;

/// One repair that was made.
#[derive(Debug, Clone, Serialize)]
pub struct Repaired {
    /// The code of the problem.
    pub code: &'static str,
    /// What was done.
    pub change: String,
}

impl Workspace {
    /// `skillmoor doctor`: fails if any problem is an error.
    pub fn doctor(&self, options: &DoctorOptions) -> Result<Report<Diagnosis>, Error> {
        self.run(|| {
            let agents =
                if options.all_agents { self.all_agents()? } else { self.agents(&options.agents)? };
            let setups: Vec<_> = agents
                .iter()
                .map(|agent| self.installed_setup(agent, options.launch.clone()))
                .collect();
            let agents: Vec<_> = agents.iter().map(|agent| agent.id()).collect();
            let (mut fixed, mut errors) = (Vec::new(), RestoreErrors::new());
            if options.fix {
                errors = self.restore_missing(&mut fixed)?;
                self.repair(&setups, &mut fixed)?;
            }

            let drift = self.drift_if_locked()?;
            let mut problems = self.drift_problems(&drift, &errors, &agents)?;
            problems.extend(self.lacking_skills(&agents)?);
            let mut advice = Vec::new();
            let mut doctors = self.doctors(&setups)?;
            let expected = self.expected_skills(options, &drift)?;
            for doctor in &mut doctors {
                doctor.expected.clone_from(&expected);
                doctor.named.clone_from(&options.names);
            }
            for problem in AgentProblem::merge(doctors.iter().map(Doctor::examine)) {
                let list = if problem.is_advice { &mut advice } else { &mut problems };
                list.push(self.describe(&problem));
            }
            problems.extend(self.hook_problems(&setups));
            problems.extend(self.idle_rules(&agents)?);
            let listed = self.listed_by(&setups, &options.names)?;

            let mut measured_on = BTreeMap::new();
            for setup in &setups {
                self.note_assumptions(setup);
                measured_on
                    .extend(setup.rules_version().map(|version| (setup.agent.id(), version)));
            }
            self.note_supporting_files(&doctors);
            let passed = problems.iter().all(|problem| problem.severity != Severity::Error);
            Ok(Report::new(Diagnosis { problems, advice, listed, fixed, agents, measured_on })
                .passed_if(passed))
        })
    }

    /// What `probe` would require. A locked skill that has drifted has its finding already.
    fn expected_skills(
        &self,
        options: &DoctorOptions,
        drift: &[Drift],
    ) -> Result<Vec<String>, Error> {
        let mut locked = self.project.read_lock()?.unwrap_or_default().skills;
        locked.retain(|_, pin| pin.is_for_agents() && is_listed_by_its_name(pin));
        for file in drift {
            locked.remove(&file.skill);
        }
        let is_missing = |name: &&String| drift.iter().any(|file| file.skill.as_str() == *name);
        let named = options.names.iter().filter(|name| !is_missing(name)).cloned();
        Ok(locked.keys().map(ToString::to_string).chain(named).collect())
    }

    /// The parts of its plugin, and the other skills, that each pinned skill came without.
    fn lacking_skills(&self, agents: &[&'static str]) -> Result<Vec<DoctorProblem>, Error> {
        let (sources, copies) = (self.offline_sources(), self.locked_copies()?.0);
        let mut problems = Vec::new();
        let lock = self.project.read_lock()?.unwrap_or_default();
        for (name, pin) in &lock.skills {
            let copy = copies.iter().find(|(folder, copy)| {
                copy.is_global == self.settings.global && folder.ends_with(name.as_str())
            });
            let Some((folder, _)) = copy else { continue };
            let read = |path: &str| {
                let file = Some(folder.join(path)).filter(|it| it.is_file())?;
                fs::read(file).ok().map(Cow::Owned)
            };
            let exists = |path: &str| folder.join(path).exists();
            let lack = what_it_lacks(&sources, (name, pin), read, exists);
            let mut lacks = Vec::from_iter(lack.map(|lack| (lack, Severity::Error)));
            // The user may have gone without it by choice, or have it unpinned.
            for need in pin.missing_needs(&lock).filter(|need| !exists(&format!("../{need}"))) {
                let source = sources
                    .as_typed(&pin.source)
                    .ok()
                    .filter(|_| pin.source.local_folder().is_none());
                let hint = Hint::new("run ").command([
                    "install",
                    source.as_deref().unwrap_or("SOURCE"),
                    need.as_str(),
                ]);
                let lack = Warning::new(
                    "requires-missing",
                    format!("it needs {need}, which isn't installed"),
                );
                lacks.push((lack.with_hint(hint), Severity::Warning));
            }
            for (lack, severity) in lacks {
                problems.push(DoctorProblem {
                    code: lack.code,
                    severity,
                    skill: Some(name.to_string()),
                    path: self.show_path(&folder.join(skillmoor_core::SKILL_MD)),
                    message: lack.message,
                    remedy: self.invocation().hint(lack.hint.unwrap_or_default()).to_string(),
                    fixable: false,
                    agents: agents.to_vec(),
                });
            }
        }
        Ok(problems)
    }

    /// Why autoload's hooks wouldn't fire. The skill is still listed then, so each is a warning.
    fn hook_problems(&self, setups: &[Setup]) -> Vec<DoctorProblem> {
        let problems =
            setups.iter().flat_map(|setup| super::autoload::hook_problems(self, setup.agent));
        let describe = |problem: HookProblem| DoctorProblem {
            code: problem.code,
            severity: Severity::Warning,
            skill: None,
            path: self.show_path(&self.project.root().join("skillmoor.toml")),
            message: problem.message,
            remedy: self.invocation().hint(problem.hint).to_string(),
            fixable: false,
            agents: vec![problem.agent],
        };
        problems.map(describe).collect()
    }

    fn idle_rules(&self, agents: &[&'static str]) -> Result<Vec<DoctorProblem>, Error> {
        let mut problems = Vec::new();
        for (name, error) in super::autoload::idle_rules(self)? {
            let remedy = Hint::new("mend that, or run ").command(["autoload", &name, "--drop"]);
            problems.push(DoctorProblem {
                code: "not-autoloadable",
                severity: Severity::Warning,
                path: self.show_path(&self.project.root().join("skillmoor.toml")),
                message: format!("its autoload rule does nothing: {}", error.message),
                remedy: self.invocation().hint(remedy).to_string(),
                skill: Some(name),
                fixable: false,
                agents: agents.to_vec(),
            });
        }
        Ok(problems)
    }

    fn listed_by(&self, setups: &[Setup], names: &[String]) -> Result<Vec<ListedBy>, Error> {
        let mut listed = Vec::new();
        if names.is_empty() {
            return Ok(listed);
        }
        let inventory = self.inventory()?;
        for setup in setups {
            let (agent, listing) = (setup.agent.id(), setup.predict());
            for name in names {
                let is_in_plugin = |entry: &&SkillEntry| entry.plugin.as_ref() == Some(name);
                let mut entries = Vec::from_iter(listing.get(name));
                if entries.is_empty() {
                    entries.extend(listing.entries.iter().filter(is_in_plugin));
                }
                if entries.is_empty() && setup.agent.has_built_in(name) {
                    let message = format!("{name} is one of {agent}'s own skills");
                    self.reporter.note(Warning::new("built-in", message));
                }
                for entry in entries.into_iter().filter(|it| it.is_listed() && !it.has_problem()) {
                    listed.push(ListedBy { agent, skill: self.listed_skill(entry, &inventory) });
                }
            }
        }
        Ok(listed)
    }

    fn note_supporting_files(&self, doctors: &[Doctor]) {
        let files: BTreeSet<_> = doctors.iter().flat_map(Doctor::supporting_skill_files).collect();
        let Some(first) = files.first() else { return };
        let first = self.invocation().path(first);
        let message = format!(
            "a SKILL.md inside a pinned skill is one of its files, and isn't listed as a skill: {first} ({} in all)",
            files.len()
        );
        self.reporter.note(Warning::new("inside-skill", message));
    }

    pub(super) fn drift_if_locked(&self) -> Result<Vec<Drift>, Error> {
        let has_copies = self.project.read_lock()?.is_some() || !self.config.own.is_empty();
        if has_copies { Ok(self.verdict()?.drift) } else { Ok(Vec::new()) }
    }

    fn drift_problems(
        &self,
        drift: &[Drift],
        errors: &RestoreErrors,
        agents: &[&'static str],
    ) -> Result<Vec<DoctorProblem>, Error> {
        let locked = self.locked_copies()?;
        let path_of = |file: &Drift| self.project.root().join(&file.path);
        let copy_of = |file: &Drift| locked.around(&path_of(file)).map(|(folder, _)| folder);
        // A restore leaves an edited copy alone.
        let edited: HashSet<_> =
            drift.iter().filter(|it| it.kind != DriftKind::Missing).map(copy_of).collect();
        let mut problems = Vec::new();
        for file in drift {
            let skill = file.skill.as_str();
            let is_restorable = copy_of(file).is_some() && !edited.contains(&copy_of(file));
            let error = errors.get(skill).filter(|_| is_restorable);
            let is_own = matches!(file.place, DriftPlace::OwnCopy);
            let reference = if is_own { "its original" } else { "the lock" };
            let mut message = format!("it differs from {reference}: this file is {}", file.kind);
            let remedy = match error {
                Some(error) => {
                    message.push_str(&format!(", and it can't be restored: {error}"));
                    error.step().cloned().unwrap_or_default()
                }
                None if is_own => {
                    Hint::new("edit only the original, and run ").command(["install"])
                }
                None if is_restorable => Hint::new("restore it with ").command(["install"]),
                None => Hint::default()
                    .command(["diff"])
                    .text(" shows the edits, ")
                    .command(["patch", skill])
                    .text(" keeps them, and ")
                    .command(["install", "--force"])
                    .text(" sets them aside"),
            };
            problems.push(DoctorProblem {
                code: "drifted",
                severity: Severity::Error,
                skill: Some(skill.to_owned()),
                path: self.show_path(&path_of(file)),
                message,
                remedy: self.invocation().hint(remedy).to_string(),
                fixable: is_restorable && error.is_none(),
                agents: agents.to_vec(),
            });
        }
        Ok(problems)
    }

    fn doctors<'a>(&'a self, setups: &'a [Setup]) -> Result<Vec<Doctor<'a>>, Error> {
        let checks = self.checks(&CheckOptions::default())?;
        // The project's terms say nothing of the user's own skills.
        let mut other_checks = checks.clone();
        other_checks.linter = other_checks.linter.terms([""; 0]);
        let lock = self.project.read_lock()?.unwrap_or_default();
        let mut locked = BTreeMap::new();
        for (folder, copy) in self.locked_copies()?.0 {
            let checks =
                if copy.is_global == self.settings.global { &checks } else { &other_checks };
            let linter = linter_to_diagnose(checks, &copy.pin);
            let original = copy.source_folder;
            let name = folder.file_name().unwrap_or_default();
            let owner = name.parse().ok().and_then(|name| lock.owner_of(&name));
            let pin = owner.map_or(name, |(owner, _)| owner.as_str()).to_owned();
            locked.insert(folder, LockedCopy { pin, linter, is_global: copy.is_global, original });
        }
        let doctor = |setup| Doctor {
            linter: checks.linter_for(None),
            locked: locked.clone(),
            ..Doctor::new(setup, self.project.root())
        };
        Ok(setups.iter().map(doctor).collect())
    }

    fn restore_missing(&self, fixed: &mut Vec<Repaired>) -> Result<RestoreErrors, Error> {
        let mut errors = RestoreErrors::new();
        if !self.drift_if_locked()?.iter().any(|file| file.kind == DriftKind::Missing) {
            return Ok(errors);
        }
        let sources = self.sources()?;
        let installer = Installer::new(&self.project, &sources, self.options_with_own()?);
        for outcome in installer.apply(installer.plan_restore()?)?.skills {
            let restored =
                outcome.copies.into_iter().filter(|copy| copy.status != Status::Unchanged);
            fixed.extend(restored.map(|copy| Repaired { code: "drifted", change: copy.path }));
            errors.extend(outcome.error.map(|error| (outcome.name, error.into())));
        }
        Ok(errors)
    }

    fn repair(&self, setups: &[Setup], fixed: &mut Vec<Repaired>) -> Result<(), Error> {
        let doctors = self.doctors(setups)?;
        for _ in 0..REPAIR_ROUNDS {
            let count = fixed.len();
            for problem in AgentProblem::merge(doctors.iter().map(Doctor::examine)) {
                if problem.repair()? {
                    let change = Hint::default().path(problem.path).text(": ").then(problem.remedy);
                    fixed.push(Repaired { code: problem.code, change: self.word(change) });
                }
            }
            if fixed.len() == count {
                break;
            }
        }
        Ok(())
    }

    fn describe(&self, problem: &AgentProblem) -> DoctorProblem {
        DoctorProblem {
            code: problem.code,
            severity: problem.severity,
            skill: problem.skill.clone(),
            path: self.show_path(&problem.path),
            message: self.word(problem.describe()),
            remedy: self.word(match self.own_instead_of_copy(problem) {
                Some(own) => own.text("; or, for this one skill, ").then(problem.remedy.clone()),
                None => problem.remedy.clone(),
            }),
            fixable: problem.is_fixable(),
            agents: problem.agents.clone(),
        }
    }

    /// The better cure for a skill of the project's own that one of its agents doesn't find.
    fn own_instead_of_copy(&self, problem: &AgentProblem) -> Option<Hint> {
        let agents = self.agents(&[]).ok()?;
        let is_for_them = problem.agents.iter().all(|id| agents.iter().any(|it| it.id() == *id));
        if problem.code != "wrong-folder"
            || !is_for_them
            || self.locked_copies().ok()?.around(&problem.path).is_some()
        {
            return None;
        }
        self.how_to_own(problem.path.parent()?.parent()?)
    }

    /// A remedy may be about either lock, and has its own `-g` where it needs one.
    fn word(&self, text: Hint) -> String {
        Invocation { global: false, ..self.invocation().clone() }.hint(text).to_string()
    }
}

/// A description that was let in without its terms still keeps the skill from being chosen, and
/// a patch cures that. So the waiver makes it a warning here, where `lint` says nothing.
fn linter_to_diagnose(checks: &Checks, pin: &Pin) -> Linter {
    let terms = Rule::named("description-terms").expect("it exists");
    let mut unwaived = pin.clone();
    if unwaived.allow.remove(terms.name) {
        checks.linter_for(Some(&unwaived)).tolerate(terms)
    } else {
        checks.linter_for(Some(pin))
    }
}
