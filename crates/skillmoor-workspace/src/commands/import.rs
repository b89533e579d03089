use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_agents::Scope;
use skillmoor_core::{Hint, Warning};
use skillmoor_install::{ImportRequest, UnpinnedSkill, unpinned_skills};
use skillmoor_lock::{FILE_NAME, Lockfile};

use super::changes;
use crate::{Changes, CheckOptions, Error, PlannedChanges, Report, Workspace};

const PROJECT_LOCK: &str = "skills-lock.json";
/// The other installers' files, in the order in which they count.
const OTHER_RECORDS: [&str; 2] = ["apm.lock.yaml", "package.json"];
const USER_LOCK: &str = ".skill-lock.json";

/// What to import.
#[derive(Debug, Clone, Default)]
pub struct ImportOptions {
    /// Another installer's lock, or a package.json. With none, the nearest `skills-lock.json` upwards,
    /// else those in subfolders, or the user's own; and every other record beside it.
    pub file: Option<Utf8PathBuf>,
    /// Sources to compare hand-made copies with. Without `file`, no record is then read.
    pub from: Vec<String>,
    /// What a skill must pass.
    pub checks: CheckOptions,
    /// Refuses every lint error.
    pub strict: bool,
    /// Says what would change, and changes nothing.
    pub dry_run: bool,
}

impl Workspace {
    /// `skillmoor import`: pins what other installers, or people, have put in the agents' folders.
    pub fn import(&self, options: &ImportOptions) -> Result<Report<Changes>, Error> {
        self.run(|| {
            let files = match &options.file {
                Some(file) => vec![self.locate(file)],
                None if options.from.is_empty() => self.find_foreign_locks(),
                None => vec![self.foreign_lock()],
            };
            let mut report = changes::report(self, Vec::new(), options.dry_run);
            for file in files {
                let Report { result, warnings, failure } = match self.subproject_of(&file) {
                    Some(folder) => import_into_subfolder(self, &folder, &file, options)?,
                    None => import_here(self, &file, options)?,
                };
                report.result.skills.extend(result.skills);
                report.result.news.extend(result.news);
                report.warnings.extend(warnings);
                report = failure.into_iter().fold(report, Report::failed_with);
            }
            Ok(report)
        })
    }

    /// Whether the `skills` package has a lock here, and we have none yet.
    pub fn has_only_foreign_lock(&self) -> bool {
        self.foreign_lock().is_file() && matches!(self.project.read_lock(), Ok(None))
    }

    /// Where the `skills` package keeps its lock for this project, or this user.
    pub(super) fn foreign_lock(&self) -> Utf8PathBuf {
        if !self.settings.global {
            return self.project.root().join(PROJECT_LOCK);
        }
        let in_home = self.home.path().join(".agents").join(USER_LOCK);
        match self.environment.variable("XDG_STATE_HOME") {
            Some(state) => {
                let in_state = Utf8Path::new(state).join("skills").join(USER_LOCK);
                if in_state.exists() || !in_home.exists() { in_state } else { in_home }
            }
            None => in_home,
        }
    }

    /// Where the package has a lock, `import` is the likely cure for a missing lock or a folder in the way.
    pub(crate) fn point_to_import(&self, mut error: Error) -> Error {
        if matches!(&*error.code, "no-lock" | "unowned")
            && error.step().is_some()
            && self.foreign_lock().is_file()
        {
            let mut hint =
                Hint::default().command(["import"]).text(" takes over what `npx skills` installed");
            if let Some(rest) = error.step() {
                hint = hint.text("; or ").then(rest.clone());
            }
            error = error.with_hint(hint);
        }
        error
    }

    /// The package writes its lock in whichever folder it is run.
    fn find_foreign_locks(&self) -> Vec<Utf8PathBuf> {
        if self.settings.global {
            return vec![self.foreign_lock()];
        }
        let upwards = self.cwd().ancestors().take_while(|it| it.starts_with(self.project.root()));
        let nearest = upwards.map(|folder| folder.join(PROJECT_LOCK)).find(|file| file.exists());
        let below = self.foreign_locks_below();
        let files = match nearest {
            Some(nearest) => {
                for other in below.iter().map(|file| self.show_path(file)) {
                    let warning =
                        Warning::new("import-subfolder", format!("{other} isn't imported"));
                    self.reporter.warn(
                        warning.with_hint(Hint::new("take it with ").command(["import", &other])),
                    );
                }
                vec![nearest]
            }
            None if below.is_empty() => vec![self.foreign_lock()],
            None => below,
        };
        files.iter().map(|file| self.locate(self.show_path(file).as_str().into())).collect()
    }

    /// Those that have skills beside them. Outside a git checkout the current folder may be a whole
    /// home, so the search stays shallow.
    fn foreign_locks_below(&self) -> Vec<Utf8PathBuf> {
        let is_in_checkout = skillmoor_git::checkout_top(self.cwd()).is_some();
        let max_depth = if is_in_checkout { usize::MAX } else { 2 };
        let mut found = Vec::new();
        let mut pending = vec![(self.cwd().to_owned(), 0)];
        while let Some((folder, depth)) = pending.pop() {
            for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
                let name = entry.file_name();
                let is_searched = !name.starts_with('.') && !skillmoor_os::is_unsearched(name);
                if name == PROJECT_LOCK && depth > 0 && has_skills_folder(&folder) {
                    found.push(entry.into_path());
                } else if is_searched
                    && depth < max_depth
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !skillmoor_git::is_checkout(entry.path())
                {
                    pending.push((entry.into_path(), depth + 1));
                }
            }
        }
        found.sort();
        found
    }

    /// The subfolder of the project that `file` describes the skills of, as a project of its own.
    fn subproject_of(&self, file: &Utf8Path) -> Option<Utf8PathBuf> {
        let folder = self.cwd().join(file.parent().unwrap_or(file));
        let folder = skillmoor_os::resolve_inside(self.project.root(), &folder).ok()?;
        (!self.settings.global && folder != self.project.root() && has_skills_folder(&folder))
            .then_some(folder)
    }
}

fn import_here(
    workspace: &Workspace,
    file: &Utf8Path,
    options: &ImportOptions,
) -> Result<Report<Changes>, Error> {
    let planned = workspace.plan(|| {
        let parts = (
            workspace.sources()?,
            workspace.installer_options(&[], &options.checks, options.strict)?,
        );
        PlannedChanges::make(workspace, parts, &["import"], |installer, _| {
            Ok(installer.plan_import(&request_for(workspace, file, options)?)?)
        })
    })?;
    let mut left = unpinned_skills(&workspace.project, &planned.plan.proposed_lock());
    // One that was refused has its own next step.
    left.retain(|it| !planned.plan.skills().any(|own| own.error.is_some() && own.name == it.name));
    let own = workspace.own_places()?;
    left.retain(|it| !skillmoor_os::resolve(&it.path).is_ok_and(|path| own.contains(&path)));
    let lock = planned.plan.proposed_lock();
    let mut notes = notes_on(workspace, left, &lock);
    let mut agents = workspace.agents(&[])?;
    agents.retain(|agent| !workspace.config.agents.is_empty() || workspace.is_set_up(agent));
    notes.extend(super::verify::agents_without_copies(workspace, &agents, &lock));
    for note in &mut notes {
        note.hint = note.hint.take().map(|hint| workspace.invocation().hint(hint));
    }
    let mut report = if options.dry_run { planned.preview() } else { planned.apply()? };
    report.warnings.extend(notes.iter().cloned());
    report.result.news.extend(notes);
    Ok(report)
}

/// `file` is the one that was named, or else where the `skills` package's lock may be.
fn request_for(
    workspace: &Workspace,
    file: &Utf8Path,
    options: &ImportOptions,
) -> Result<ImportRequest, Error> {
    let read_all = options.file.is_none() && options.from.is_empty();
    let mut files = Vec::from_iter(options.file.is_some().then(|| file.to_owned()));
    if read_all {
        let others = OTHER_RECORDS.iter().filter(|_| !workspace.settings.global);
        files.push(file.to_owned());
        files.extend(others.map(|name| workspace.project.root().join(name)));
        files.retain(|file| workspace.cwd().join(file).symlink_metadata().is_ok());
    }
    let spec = |source: &String| workspace.spec(source, &Default::default(), &options.checks);
    let from = options.from.iter().map(spec).collect::<Result<_, _>>()?;
    Ok(ImportRequest { files, read_frontmatter: read_all, from })
}

/// What is left in the agents' folders, with the next step.
fn notes_on(workspace: &Workspace, left: Vec<UnpinnedSkill>, lock: &Lockfile) -> Vec<Warning> {
    let (namesakes, unknown): (Vec<_>, Vec<_>) =
        left.into_iter().partition(|skill| lock.skills.contains_key(skill.name.as_str()));
    let mut notes = Vec::new();
    for UnpinnedSkill { name, path } in namesakes {
        let shown = workspace.show_path(&path);
        let message =
            format!("{shown} is another skill than the pinned {name}, and is left as it is");
        let hint =
            "give its folder and its `name` another name, so that no agent sees two of one name";
        notes.push(Warning::new("import-left", message).with_hint(hint));
    }
    let mut names: Vec<_> = unknown.iter().map(|skill| skill.name.as_str()).collect();
    names.dedup();
    if !names.is_empty() {
        let message = format!("no source is known for: {}", names.join(", "));
        let hint = Hint::new("for a copy, run ")
            .command(["import", "--from", "SOURCE"])
            .text("; for a skill of your own, name its folder under `own` in skillmoor.toml");
        let note = Warning::new("import-left", message);
        notes.push(note.with_hint(hint));
    }
    notes
}

/// Paths are given from the folder that the user is in.
fn import_into_subfolder(
    workspace: &Workspace,
    folder: &Utf8Path,
    file: &Utf8Path,
    options: &ImportOptions,
) -> Result<Report<Changes>, Error> {
    let mut report = import_here(&workspace.workspace_at(folder)?, file, options)?;
    let lock = folder.join(FILE_NAME);
    if !options.dry_run && lock.symlink_metadata().is_err() {
        // Only a lock makes the folder a project, which the hints' commands rely on.
        skillmoor_os::replace_file(&lock, Lockfile::default().to_json().as_bytes())
            .map_err(Error::io)?;
    }
    if workspace.cwd().starts_with(folder) {
        return Ok(report);
    }
    let folder = workspace.show_path(folder);
    for skill in &mut report.result.skills {
        for path in skill.copies.iter_mut().map(|copy| &mut copy.path).chain(&mut skill.paths) {
            *path = format!("{folder}/{path}");
        }
    }
    let note = Warning::new(
        "import-subfolder",
        format!("the skills of {folder} have a lock of their own there"),
    );
    workspace.reporter.note(note.with_hint("run later commands in that folder"));
    Ok(report)
}

fn has_skills_folder(folder: &Utf8Path) -> bool {
    Scope::Project.known_folders().iter().any(|skills| folder.join(skills.as_str()).is_dir())
}
