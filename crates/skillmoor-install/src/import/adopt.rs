//! Makes a pin of a skill's original version, and a patch of what its copies have changed.

use std::collections::BTreeSet;

use skillmoor_adapt::{Patch, with_line_endings_of};
use skillmoor_core::{File, Limits, RelPath, SkillName, Tree, TreeBuilder};
use skillmoor_lint::{OutgoingFilter, Rule};
use skillmoor_lock::{Difference, Lockfile, Manifest, is_conversion_of};
use skillmoor_source::{Evidence, SourceError, is_version_of};

use super::{
    copies::{Found, is_only_for_agents},
    originals::{Original, Wanted},
    skills_lock::may_be_left_out,
};
use crate::{
    InstallError, Installer, Outcome,
    candidate::Candidate,
    copy::DiskEntry,
    gate::Inspected,
    patch::refuse_secrets,
    plan::{Desired, OnConflict, Request, overlaps},
};

/// Adds the skill to `guessed` if its version is only the one most like it.
pub(super) fn request(
    installer: &Installer,
    wanted: &Wanted,
    original: Original,
    lock: &Lockfile,
    guessed: &mut Vec<SkillName>,
) -> Request {
    let stop = |error| Outcome::stopped(&wanted.name, error);
    if let Some(old) = lock.skills.get(&wanted.name) {
        let (pinned, offered) = (old.source.to_string(), original.skill.source.to_string());
        return Err(stop(InstallError::OtherSource { pinned, offered }).into());
    }
    let (candidate, copies) = candidate(installer, wanted, original, guessed).map_err(stop)?;
    let mut desired = installer.options.checks.accept(candidate, None, installer.sources)?;
    let mut folders: BTreeSet<RelPath> = copies.iter().map(|copy| copy.folder.clone()).collect();
    let on_conflict = match (copies.first(), &desired.pin, &mut desired.files) {
        (Some(first), Some(pin), Some(files)) => {
            let tree = as_found(files.tree().to_tree(), first).map_err(|it| stop(it.into()))?;
            let inspected = Inspected::new(installer.sources.store_tree(tree));
            *files = inspected.admit(pin, installer.sources).map_err(stop)?;
            OnConflict::Adopt
        }
        _ => {
            folders.clone_from(&installer.options.default_folders);
            OnConflict::Refuse
        }
    };
    let desired = desired.in_folders(installer.project, None, &folders);
    Ok(Desired { on_conflict, is_confirmed: true, ..desired })
}

/// The skill with any patch, and the copies that hold it.
fn candidate<'a>(
    installer: &Installer,
    wanted: &'a Wanted,
    Original { skill, evidence }: Original,
    guessed: &mut Vec<SkillName>,
) -> Result<(Candidate, Vec<&'a Found>), InstallError> {
    let (project, name, source) = (installer.project, &wanted.name, skill.source.clone());
    let mut candidate = Candidate::new(installer, name, skill, None)?;
    let base = candidate.tree.to_tree()?;
    // A checkout's file can name any place on this disk, so nothing new may come from there.
    let check_place = || installer.sources.check_place(&source);

    let mut copies = Vec::from_iter(&wanted.copies);
    copies.retain(|copy| !overlaps(project, &source, &copy.path));
    let has_folder = copies.iter().any(|copy| is_only_for_agents(&copy.folder));
    copies.retain(|copy| is_version_of(base.skill_md().bytes(), copy.files.skill_md().bytes()));
    let Some(&first) = copies.first() else {
        let is_another_version = evidence.is_none() && wanted.record.names_a_version();
        // The user's own lock outlives the skills that they delete.
        if has_folder || is_another_version || project.is_users_own() {
            return Err(wanted.no_version());
        }
        check_place()?;
        return Ok((candidate, copies));
    };

    let edited = read_edits(installer, wanted, &base, first)?;
    let mut same = vec![first];
    for &other in &copies[1..] {
        let edits = read_edits(installer, wanted, &base, other)?;
        match first_difference(&edited, &edits) {
            None => same.push(other),
            Some(_) if !is_only_for_agents(&other.folder) => {}
            Some(path) => {
                let file = format!("{}/{path}", other.shown);
                return Err(InstallError::CopiesDiffer { file, other: first.folder.to_string() });
            }
        }
    }
    let lacks_a_file = |copy: &&Found| {
        edited.files().any(|(it, _)| copy.files.manifest().get(it.as_str()).is_none())
    };
    if let Some(path) = first_difference(&base, &edited) {
        check_place()?;
        let Some(evidence) = evidence else {
            return Err(InstallError::ImportDiffers(format!("{}/{path}", first.shown)));
        };
        if !installer.options.checks.linter_for(None).allows(Rule::SECRET) {
            refuse_secrets(&base, &edited)?;
        }
        if evidence == Evidence::Nearest {
            guessed.push(name.clone());
        }
        let patch = Patch::record(&base, &edited)?;
        candidate.set_patch(installer.sources, edited, patch);
    } else if same.iter().any(lacks_a_file) {
        check_place()?;
    }
    Ok((candidate, same))
}

/// `base` with the edits of `copy`. Other line endings, a lost executable bit, and a file that the
/// installer leaves out are no edits.
fn read_edits(
    installer: &Installer,
    wanted: &Wanted,
    base: &Tree,
    copy: &Found,
) -> Result<Tree, InstallError> {
    let DiskEntry::Folder(on_disk) = DiskEntry::at(&copy.path, installer.project, true)? else {
        return Err(wanted.no_version());
    };
    let edits = on_disk.compare(&Manifest::of(base), || Some(base.clone()))?.edits;
    let has_added = edits.values().any(|edit| *edit == Difference::Added);
    let unignored = has_added.then(|| OutgoingFilter::default().list(&copy.path)).transpose()?;
    let unignored = unignored.iter().flat_map(|list| list.entries());
    let unignored: BTreeSet<_> = unignored.map(|entry| entry.path.as_str()).collect();
    let paths = base.files().map(|(path, _)| path.as_str()).chain(edits.keys().map(String::as_str));

    let mut tree = TreeBuilder::new(Limits::default());
    for path in BTreeSet::from_iter(paths) {
        let refuse = |reason: &dyn ToString| InstallError::Unrecordable {
            path: format!("{}/{path}", copy.shown),
            reason: reason.to_string(),
        };
        let found =
            || on_disk.read(path, tree.room()).ok_or_else(|| refuse(&"it is a link, or too large"));
        let file = match (edits.get(path), base.get(path)) {
            (None | Some(Difference::NotExecutable), Some(own)) => own.clone(),
            (Some(Difference::Missing), Some(own)) => {
                if !(wanted.record.is_from_skills_lock && may_be_left_out(path)) {
                    continue;
                }
                own.clone()
            }
            (_, Some(own)) => {
                let file = with_line_endings_of(&found()?, own);
                File::new(file.bytes(), file.is_executable() || own.is_executable())
            }
            // A patch is committed, so it mustn't carry a file past the user's .gitignore.
            _ if !unignored.contains(path) => {
                return Err(InstallError::IgnoredByGit(format!("{}/{path}", copy.shown)));
            }
            _ => found()?,
        };
        let in_tree = path.parse::<RelPath>().map_err(|error| refuse(&error))?;
        tree.file(in_tree, file).map_err(|error| refuse(&error))?;
    }
    Ok(tree.build().map_err(SourceError::from)?)
}

fn first_difference(a: &Tree, b: &Tree) -> Option<RelPath> {
    let mut paths = a.files().chain(b.files()).map(|(path, _)| path);
    paths.find(|path| a.get(path.as_str()) != b.get(path.as_str())).cloned()
}

/// The `pinned` files with the line endings that `copy` has. A copy that is a link, or lacks a file
/// or an executable bit, is written anew, and its other bytes mustn't change.
fn as_found(pinned: Result<Tree, SourceError>, copy: &Found) -> Result<Tree, SourceError> {
    let mut tree = TreeBuilder::new(Limits::default());
    for (path, file) in pinned?.files() {
        let found = copy.files.read(path.as_str()).ok();
        let file = match found.filter(|found| is_conversion_of(file.bytes(), found)) {
            Some(found) => File::new(found, file.is_executable()),
            None => file.clone(),
        };
        tree.file(path.clone(), file)?;
    }
    Ok(tree.build()?)
}
