//! Records the edits in a skill's copy as its patch, or drops the patch.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use skillmoor_adapt::{Patch, with_line_endings_of};
use skillmoor_core::{File, Hint, Limits, RelPath, SKILL_MD, SkillName, Tree, TreeBuilder};
use skillmoor_lint::{Outgoing, OutgoingFilter, Rule};
use skillmoor_lock::{Difference, Pin};
use skillmoor_os::HAS_EXECUTABLE_BIT;

use crate::{
    InstallError, Installer, Outcome, Plan,
    candidate::Candidate,
    copy::InstalledCopy,
    pinned,
    plan::{self, State},
    receipt::Receipt,
    verify::{self, CheckedCopy},
};

pub(crate) fn plan(
    installer: &Installer,
    names: &[&str],
    folders: &BTreeSet<RelPath>,
) -> Result<Plan, InstallError> {
    let state = State::read_existing(installer)?;
    let receipt = state.receipt.clone();
    let mut plan = plan::change_pins(installer, state, names, |name, pin| {
        let candidate = copies_to_record(installer, &receipt, (name, pin), folders)
            .and_then(|copies| record(installer, name, pin, &copies))
            .map_err(|error| Outcome::stopped(name, error))?;
        let desired = installer.options.checks.accept(candidate, Some(pin), installer.sources)?;
        Ok(desired.in_folders(installer.project, Some(pin), &BTreeSet::new()))
    })?;
    // These errors' own hints are to tell the publisher, and to run `patch`.
    for outcome in plan.skills_mut() {
        outcome.hint = match &outcome.error {
            Some(InstallError::Lint { rules, .. }) => {
                let flags = rules.join(" --allow ");
                Some(Hint::new(format!(
                    "fix the copy, or record it as it is with `--allow {flags}`"
                )))
            }
            Some(InstallError::Edited { .. }) => Some(
                "--force gives it the recorded edits, and keeps its own under .skillmoor/displaced"
                    .into(),
            ),
            _ => None,
        };
    }
    Ok(plan)
}

pub(crate) fn plan_drop(installer: &Installer, names: &[&str]) -> Result<Plan, InstallError> {
    // A poor description is the usual reason for a patch, and no reason to keep one.
    let mut checks = installer.options.checks.clone();
    checks.linter = checks.linter.allow(Rule::named("description-terms").expect("it exists"));
    plan::change_pins(installer, State::read_existing(installer)?, names, |name, pin| {
        if pin.patch().is_none() {
            return Err(Outcome::stopped(name, InstallError::NoPatch(name.clone())).into());
        }
        let base = pinned::unpatched(installer, name, pin)
            .map_err(|error| Outcome::stopped(name, error))?;
        let mut candidate = Candidate::pinned(name, pin, base.clone().into());
        candidate.set_patch(installer.sources, base, None);
        let desired = checks.accept(candidate, Some(pin), installer.sources)?;
        Ok(desired.in_folders(installer.project, Some(pin), &BTreeSet::new()))
    })
}

fn record(
    installer: &Installer,
    name: &SkillName,
    pin: &Pin,
    copies: &[CheckedCopy],
) -> Result<Candidate, InstallError> {
    let [first, others @ ..] = copies else { return Err(InstallError::NoCopy(name.clone())) };
    let force = installer.options.force;
    let base = pinned::unpatched(installer, name, pin)?;
    let pinned = pinned::recall(installer, name, pin).map(|tree| tree.shared_with(&base));
    let reader = EditReader { name, pin, models: [pinned.as_ref(), Some(&base)], force };
    let edited = reader.read(first)?;
    for other in others {
        if reader.read(other)? != edited {
            return Err(InstallError::EditsDiffer {
                first: first.shown.clone(),
                other: other.shown.clone(),
            });
        }
    }
    let has_markers = |file: &File| {
        let mut lines = file.bytes().split(|byte| *byte == b'\n');
        lines.any(|it| it.starts_with(b"<<<<<<< ")) && lines.any(|it| it.starts_with(b">>>>>>> "))
    };
    for (path, _) in edited.files().filter(|(_, file)| has_markers(file)) {
        if !base.get(path.as_str()).is_some_and(has_markers) {
            return Err(InstallError::ConflictMarkers(format!("{}/{path}", first.shown)));
        }
    }
    let patch = match installer.sources.read_patch(name, pin) {
        Ok(patch) if pinned.as_ref() == Some(&edited) => patch,
        _ => Patch::record(&base, &edited)?,
    };
    drop(pinned);
    if !installer.options.checks.linter_for(Some(pin)).allows(Rule::SECRET) {
        refuse_secrets(&base, &edited)?;
    }
    let mut candidate = Candidate::pinned(name, pin, base.into());
    // With --force the copy may lack the old patch, so keep that file.
    candidate.supersedes_patch = patch.is_some() && !force;
    candidate.set_patch(installer.sources, edited, patch);
    Ok(candidate)
}

/// A patch is committed, so the lines that it adds mustn't hold a token. Upstream's are out already.
pub(crate) fn refuse_secrets(base: &Tree, edited: &Tree) -> Result<(), InstallError> {
    let lines = |file| File::bytes(file).split_inclusive(|byte| *byte == b'\n');
    for (path, file) in edited.files().filter(|(path, file)| base.get(path.as_str()) != Some(file))
    {
        if skillmoor_os::is_env_file(path.as_str()) {
            return Err(InstallError::EnvFile(path.to_string()));
        }
        let known: HashSet<_> = base.get(path.as_str()).into_iter().flat_map(lines).collect();
        let added: Vec<_> =
            lines(file).filter(|line| !known.contains(line)).flatten().copied().collect();
        if let Err(secret) = Outgoing::of_tree(&Tree::lone(File::new(added, false))).tree() {
            return Err(InstallError::Secret { path: path.to_string(), kind: secret.kind });
        }
    }
    Ok(())
}

/// The edited copies in `folders`, or in any. If there are none, those that hold the patch already.
fn copies_to_record(
    installer: &Installer,
    receipt: &Receipt,
    (name, pin): pinned::Pinned,
    folders: &BTreeSet<RelPath>,
) -> Result<Vec<CheckedCopy>, InstallError> {
    let mut intact = Vec::new();
    let mut edited = Vec::new();
    let mut only_behind = Vec::new();
    let is_forced = installer.options.force;
    let behind = |copy: &CheckedCopy| InstallError::CopyBehind {
        name: name.clone(),
        copy: copy.shown.clone(),
    };
    for checked in verify::check_copies(installer, receipt, &[(name, pin)])?.into_values().flatten()
    {
        let is_named = folders.is_empty() || folders.contains(&checked.folder);
        let Some(copy) = checked.copy.as_ref().filter(|_| is_named) else { continue };
        // After a pull the lock has moved on, and only a committed copy has moved with it.
        let older = receipt.written(name, &checked.folder).filter(|written| {
            *written != pin.copy_files() && copy.tracked_files().is_none_or(|it| it.is_empty())
        });
        match older {
            _ if checked.edits.is_empty() => intact.push(checked),
            Some(older) if copy.compare(older, || None)?.holds_no_work() => {
                only_behind.push(checked)
            }
            Some(_) if !is_forced => return Err(behind(&checked)),
            _ => edited.push(checked),
        }
    }
    if !edited.is_empty() {
        return Ok(edited);
    }
    if let Some(copy) = only_behind.first() {
        return if is_forced { Ok(only_behind) } else { Err(behind(copy)) };
    }
    match (intact.first(), pin.patch()) {
        (Some(copy), None) => Err(InstallError::NoEdits(copy.shown.clone())),
        _ => Ok(intact),
    }
}

/// Reads an edited copy, without the changes that git or another system made to it.
struct EditReader<'a> {
    name: &'a SkillName,
    pin: &'a Pin,
    /// The versions that say which line endings a file has, the best first.
    models: [Option<&'a Tree>; 2],
    /// Reads a folder that we didn't write, and leaves out an added file that git ignores.
    force: bool,
}

impl EditReader<'_> {
    fn read(&self, checked: &CheckedCopy) -> Result<Tree, InstallError> {
        let CheckedCopy { shown, copy: Some(copy), edits, .. } = checked else {
            unreachable!("only copies that exist are read");
        };
        let may_read = copy.readable_files();
        let is_withheld =
            |(path, edit): (&String, &Difference)| *edit != Difference::Missing && !may_read(path);
        if !self.force && edits.iter().any(is_withheld) {
            return Err(InstallError::NotWrittenHere {
                name: self.name.clone(),
                copy: shown.clone(),
            });
        }
        let refuse = |path: &str, reason: &dyn ToString| InstallError::Unrecordable {
            path: format!("{shown}/{path}"),
            reason: reason.to_string(),
        };
        let pinned = self.pin.copy_files().files().map(|(path, _)| path.as_str());
        let mut tree = TreeBuilder::new(Limits::default());
        for path in pinned.chain(self.added_files(copy, edits, shown)?) {
            let difference = edits.get(path);
            if difference == Some(&Difference::Missing) {
                continue;
            }
            let in_tree: RelPath = path.parse().map_err(|error| refuse(path, &error))?;
            let file = self.read_file(copy, path, difference.is_some(), &tree);
            let file =
                file.ok_or_else(|| refuse(path, &"it is a link, too large, or unreadable"))?;
            tree.file(in_tree, file).map_err(|error| refuse(path, &error))?;
        }
        tree.build().map_err(|error| refuse("", &error))
    }

    /// A patch is committed, so it mustn't carry a file such as `.env` past the user's .gitignore.
    fn added_files<'d>(
        &self,
        copy: &InstalledCopy,
        edits: &'d BTreeMap<String, Difference>,
        shown: &str,
    ) -> Result<Vec<&'d str>, InstallError> {
        if !edits.values().any(|difference| *difference == Difference::Added) {
            return Ok(Vec::new());
        }
        let unignored = OutgoingFilter::default().list(&copy.path)?;
        let unignored: HashSet<_> =
            unignored.entries().iter().map(|entry| entry.path.as_str()).collect();
        let mut added = Vec::new();
        for (path, _) in edits.iter().filter(|(_, it)| **it == Difference::Added) {
            if unignored.contains(path.as_str()) {
                added.push(path.as_str());
            } else if !self.force {
                return Err(InstallError::IgnoredByGit(format!("{shown}/{path}")));
            }
        }
        Ok(added)
    }

    fn read_file(
        &self,
        copy: &InstalledCopy,
        path: &str,
        is_edited: bool,
        tree: &TreeBuilder,
    ) -> Option<File> {
        if !is_edited && let Some(pinned) = self.models[0] {
            return pinned.get(path).cloned();
        }
        let limit = if path == SKILL_MD { Limits::LOCAL_SKILL_SIZE } else { tree.room() };
        let mut file = copy.read(path, limit)?;
        if let Some(model) = self.models.iter().flatten().find_map(|tree| tree.get(path)) {
            file = with_line_endings_of(&file, model);
        }
        if !HAS_EXECUTABLE_BIT && self.pin.copy_files().get(path).is_some_and(|it| it.executable) {
            file = File::new(file.bytes(), true);
        }
        Some(file)
    }
}
