//! Pins the skills that other installers, or people, have put in the agents' folders. No skill's
//! bytes change: a copy is pinned at the version that it came from, and the rest becomes a patch.

mod adopt;
mod apm_lock;
mod copies;
mod gh_skill;
mod hash;
mod originals;
mod package_json;
mod record;
mod skills_lock;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
pub(crate) use copies::foreign_folders;
use copies::{Found, folders_with};
use originals::Wanted;
use record::{Origin, Record};
use skillmoor_core::{Hint, RelPath, SkillName, Warning, list_at_most};
use skillmoor_lock::Lockfile;
use skillmoor_source::{Freshness, Offering, SourceError, Spec, is_version_of};

pub use copies::{UnpinnedSkill, unpinned_skills};
#[cfg(feature = "fuzzing")]
pub use record::fuzz_records;

use crate::{
    InstallError, Installer, Outcome, Plan, Project,
    plan::{self, Desired, OnConflict, Request, State},
};

/// Where to learn what the skills in the agents' folders are. Of two that name one skill, the first counts.
#[derive(Debug, Clone, Default)]
pub struct ImportRequest {
    /// Each is an `apm.lock.yaml`, a `package.json`, or else a lock of the `skills` package.
    pub files: Vec<Utf8PathBuf>,
    /// Whether to read what `gh skill` has written into the copies' frontmatter.
    pub read_frontmatter: bool,
    /// Sources that the user names, which the other copies are compared with.
    pub from: Vec<Spec>,
}

const MAX_SHOWN: usize = 20;

/// Each skill's request, by its name.
type Requests = BTreeMap<String, Request>;

pub(crate) fn plan(installer: &Installer, request: &ImportRequest) -> Result<Plan, InstallError> {
    let state = State::read(installer)?;
    let mut records = Vec::new();
    for file in &request.files {
        records.extend(record::read(installer.project, file)?);
    }
    if request.read_frontmatter {
        records.extend(gh_skill::records(installer.project, &state.lock));
    }
    let mut guessed = Vec::new();
    let mut requests = from_records(installer, records, &state.lock, &mut guessed);
    for spec in &request.from {
        from_named_source(installer, spec, &state.lock, &mut requests, &mut guessed)?;
    }
    if requests.is_empty() {
        return Err(match request.from.is_empty() {
            true => InstallError::NothingToImport,
            false => {
                InstallError::Import("no skill that isn't pinned is a copy of one there".into())
            }
        });
    }
    let mut requests = Vec::from_iter(requests.into_values());
    // What is left to do comes last.
    requests.sort_by_key(Result::is_err);
    guessed.retain(|name| requests.iter().flatten().any(|desired| desired.name == *name));
    let warnings = [guess_warning(&guessed), links_warning(installer.project, &requests)];
    let mut plan = plan::make(installer, state, requests)?;
    plan.warnings.extend(warnings.into_iter().flatten());
    Ok(plan)
}

fn guess_warning(guessed: &[SkillName]) -> Option<Warning> {
    let names = list_at_most(guessed, MAX_SHOWN);
    let message =
        format!("no exact version was found, so the most similar one is pinned for {names}");
    let hint = "check that each patch holds only your edits";
    (!guessed.is_empty()).then(|| Warning::new("import-nearest", message).with_hint(hint))
}

/// A team that has committed its links would otherwise learn this from `git status`.
fn links_warning(project: &Project, requests: &[Request]) -> Option<Warning> {
    let mut folders = BTreeSet::new();
    for Desired { name, pin, .. } in requests.iter().flatten() {
        let is_link = |folder: &&RelPath| {
            project.resolve(folder).is_ok_and(|it| it.join(name.as_str()).is_symlink())
        };
        folders.extend(pin.iter().flat_map(|pin| &pin.folders).filter(is_link));
    }
    let folders = Vec::from_iter(folders.into_iter().map(RelPath::as_str));
    project
        .checkout()
        .tracked_files(&folders)
        .ok()
        .filter(|it| !folders.is_empty() && !it.is_empty())?;
    let message =
        format!("the links in {} become copies, which can be verified", folders.join(", "));
    let hint = Hint::new("commit them; or ignore them in git, since ")
        .command(["install"])
        .text(" restores them");
    Some(Warning::new("import-links", message).with_hint(hint))
}

fn from_records(
    installer: &Installer,
    records: Vec<Record>,
    lock: &Lockfile,
    guessed: &mut Vec<SkillName>,
) -> Requests {
    let project = installer.project;
    let mut requests = Requests::new();
    let mut by_origin = BTreeMap::<Origin, Vec<Wanted>>::new();
    let mut seen = BTreeSet::new();
    for record in records {
        let origin = record.origin.clone();
        let records = with_names(installer, record).unwrap_or_else(|outcome| {
            requests.insert(outcome.name.clone(), Err(outcome));
            Vec::new()
        });
        for record in records {
            let wanted = installed_name(project, &record.name).and_then(|name| {
                let copies =
                    Found::all(installer, &name).map_err(|it| Outcome::stopped(&name, it))?;
                Ok(Wanted { name, record, copies })
            });
            match wanted {
                Ok(wanted) if !seen.insert(wanted.name.clone()) => {}
                Ok(wanted) => by_origin.entry(origin.clone()).or_default().push(wanted),
                Err(outcome) => drop(requests.insert(outcome.name.clone(), Err(outcome))),
            }
        }
    }
    for (origin, skills) in by_origin {
        let spec = origin.spec(project.root());
        match spec.and_then(|spec| from_recorded_source(installer, &spec, &skills, lock, guessed)) {
            Ok(found) => requests.extend(found),
            Err(error) => {
                for Wanted { name, .. } in skills {
                    let outcome = Outcome::stopped(&name, error.clone());
                    requests.insert(name.to_string(), Err(outcome.into()));
                }
            }
        }
    }
    requests
}

/// A record that names no skill stands for all that its source offers.
fn with_names(installer: &Installer, record: Record) -> Result<Vec<Record>, Box<Outcome>> {
    if record.name != Record::ALL {
        return Ok(vec![record]);
    }
    let spec = record.origin.spec(installer.project.root());
    let spec = spec.map_err(|error| Outcome::stopped(Record::ALL, error))?;
    let offering = installer.sources.open(&spec, Freshness::Revalidate);
    let offering = offering.map_err(|error| Outcome::stopped(&spec, error))?;
    Ok(offering.offers().map(|it| Record { name: it.name.clone(), ..record.clone() }).collect())
}

/// The `skills` package allows `.` and `_` in a folder's name, and the specification doesn't.
fn installed_name(project: &Project, key: &str) -> Result<SkillName, Box<Outcome>> {
    let folder = skills_lock::folder_name(key);
    let name = SkillName::from_typed(&folder).map_err(|error| Outcome::stopped(key, error))?;
    if name.as_str() != folder && !folders_with(project, &folder).is_empty() {
        let error =
            InstallError::Import(format!("its folder's name, {folder}, is no valid skill name"));
        let hint =
            Hint::new(format!("rename it to {name} in each agent's folder, and import again"));
        return Err(Outcome { hint: Some(hint), ..Outcome::stopped(key, error) }.into());
    }
    Ok(name)
}

fn from_recorded_source(
    installer: &Installer,
    spec: &Spec,
    skills: &[Wanted],
    lock: &Lockfile,
    guessed: &mut Vec<SkillName>,
) -> Result<Requests, InstallError> {
    let mut requests = Requests::new();
    let mut new = Vec::new();
    for wanted in skills {
        let pin = lock.skills.get(&wanted.name);
        // The pin may have moved on since an earlier import, and the record hasn't.
        match pin.filter(|pin| spec.has_address_of(&pin.source, installer.project.root())) {
            Some(pin) => {
                let desired = Desired::new(wanted.name.clone(), Some(pin.clone()));
                let desired = Desired { on_conflict: OnConflict::OnlyRestore, ..desired };
                requests.insert(wanted.name.to_string(), Ok(desired));
            }
            None => new.push(wanted),
        }
    }
    let mut offering = None;
    for (wanted, original) in new.iter().zip(originals::find(installer, spec, &new, lock)?) {
        let original = original.map_err(|error| Outcome::stopped(&wanted.name, error).into());
        let mut request =
            original.and_then(|it| adopt::request(installer, wanted, it, lock, guessed));
        if let Err(outcome) = &mut request
            && outcome.error.as_ref().is_some_and(InstallError::is_about_import)
        {
            offering =
                offering.or_else(|| installer.sources.open(spec, Freshness::Revalidate).ok());
            outcome.hint = Some(hint(spec, offering.as_ref(), wanted));
        }
        if let Err(outcome) = &mut request
            && let Some(InstallError::Source(SourceError::PlaceNotNamed { typed, .. })) =
                &outcome.error
        {
            let command = match wanted.copies.is_empty() {
                true => vec!["install", typed],
                false => vec!["import", "--from", typed],
            };
            outcome.hint = Some(
                Hint::new("if its files may be copied into the project, name it: ")
                    .command(command),
            );
        }
        requests.insert(wanted.name.to_string(), request);
    }
    Ok(requests)
}

/// Adds a request for each skill with no pin and no record that is a copy of one in `spec`.
fn from_named_source(
    installer: &Installer,
    spec: &Spec,
    lock: &Lockfile,
    requests: &mut Requests,
    guessed: &mut Vec<SkillName>,
) -> Result<(), InstallError> {
    // This names a wrong address at once, and gives later commands leave to read a place on this disk.
    installer.sources.open(spec, Freshness::Revalidate)?;
    let mut skills = BTreeMap::new();
    for unpinned in unpinned_skills(installer.project, lock) {
        if let Ok(name) = unpinned.name.parse::<SkillName>()
            && !lock.skills.contains_key(&name)
            && !requests.contains_key(name.as_str())
            && spec.skill().is_none_or(|only| only == name.as_str())
            && let Ok(copies) = Found::all(installer, &name)
        {
            let record = Record::new(name.as_str(), Origin::Typed(spec.to_string()));
            skills.insert(name.clone(), Wanted { name, record, copies });
        }
    }
    let skills = Vec::from_iter(skills.values().filter(|wanted| !wanted.copies.is_empty()));
    for (wanted, original) in skills.iter().zip(originals::find(installer, spec, &skills, lock)?) {
        let request = match original {
            Ok(original) => adopt::request(installer, wanted, original, lock, guessed),
            Err(error) => Err(Outcome::stopped(&wanted.name, error).into()),
        };
        // It is someone else's skill, or the user's own.
        let error = request.as_ref().err().and_then(|outcome| outcome.error.as_ref());
        if !matches!(error, Some(InstallError::ImportDiffers(_))) {
            requests.insert(wanted.name.to_string(), request);
        }
    }
    Ok(())
}

/// What to do about a skill that can't be pinned as it is.
fn hint(
    spec: &Spec,
    offering: Option<&Offering>,
    Wanted { name, record, copies }: &Wanted,
) -> Hint {
    let source = spec.to_string();
    let upstream_name = record.upstream_name.as_deref().unwrap_or(name.as_str());
    let Some((offering, offer)) = offering.and_then(|it| Some((it, it.get(upstream_name).ok()?)))
    else {
        let next = match copies.is_empty() {
            false => "keep the copy as a skill of your own, or delete it",
            true => "take its entry out of the file that names it",
        };
        return Hint::new(format!("{source} doesn't offer it: {next}"));
    };
    let mut command = vec!["install", &source, &offer.name];
    if let Some(path) = record.path.as_ref().filter(|path| offer.is_one_of_several_at(path)) {
        command.extend(["--path", path]);
    }
    // Only a copy of this very skill may be replaced, and only the package's lock tells `install` which.
    let current = offering.load(&[offer], |_| true).pop().and_then(Result::ok);
    let is_its_copy = |copy: &Found| {
        let own = copy.files.skill_md();
        current.as_ref().is_some_and(|it| is_version_of(it.tree.skill_md().bytes(), own.bytes()))
    };
    let may_replace = record.is_from_skills_lock && copies.iter().any(is_its_copy);
    if !copies.is_empty() && !may_replace {
        let other = format!("{name}-upstream");
        let command = [&command[..], &["--as", &other]].concat();
        return Hint::default().command(command).text(" installs the source's version beside it");
    }
    if offer.name != name.as_str() {
        command.extend(["--as", name.as_str()]);
    }
    if copies.is_empty() {
        return Hint::default().command(command).text(" installs the version that it has now");
    }
    command.push("--force");
    Hint::default().command(command).text(
        " gives the source's version to every agent that has a copy, and keeps the old files under .skillmoor/displaced",
    )
}
