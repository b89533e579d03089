//! Pins skills of a source, or gives pinned ones more copies.

use std::collections::BTreeSet;

use skillmoor_core::{ByteSize, Hint, RelPath, SkillName, Warning};
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_source::{Offering, Skill, StoredTree};

use crate::{
    InstallError, Installer, Outcome, Plan,
    candidate::Candidate,
    import,
    needs::{self, Needs},
    own, pinned,
    plan::{self, Desired, Request, State},
    plugins, siblings,
};

/// Which skills of a source to pin, and how.
#[derive(Debug, Clone, Default)]
pub struct AddRequest {
    /// The skills, by any name that the source knows them by, and each plugin as `plugin:NAME`.
    pub names: Vec<String>,
    /// The folders that get a copy, beside those that a pin has already. One that no agent reads is
    /// pinned as the user's own. With none, a new skill gets the installer's default folders.
    pub folders: BTreeSet<RelPath>,
    /// The name to install one skill under, in its folder and its frontmatter.
    pub install_as: Option<SkillName>,
    /// Gives a skill the name that it is already pinned under, and so no second copy.
    pub keep_names: bool,
    /// Leaves out the skills that those named can't work without.
    pub no_deps: bool,
    /// Lets a pin move, or change its source.
    pub replace: bool,
    /// The `skills` package's lock. When a skill that it lists is forced in, all its copies are replaced.
    pub foreign_lock: Option<camino::Utf8PathBuf>,
}

impl AddRequest {
    /// A request for these skills, with nothing special about it.
    pub fn named(names: &[&str]) -> Self {
        Self { names: names.iter().map(|name| (*name).to_owned()).collect(), ..Self::default() }
    }
}

pub(crate) fn plan(
    installer: &Installer,
    offering: &Offering,
    request: &AddRequest,
) -> Result<Plan, InstallError> {
    let state = State::read(installer)?;
    if request.install_as.is_some() && BTreeSet::from_iter(&request.names).len() > 1 {
        return Err(InstallError::OneNameForMany);
    }
    let mut requests = Vec::new();
    for loaded in load(installer, offering, request, &state.lock) {
        requests.push(loaded.and_then(|desired| place(installer, desired, request, &state.lock)));
    }
    for pin in requests.iter_mut().flatten().filter_map(|desired| desired.pin.as_mut()) {
        pin.is_dependency = false;
    }
    Needs { installer, lock: &state.lock, requests: &mut requests }.gather(
        offering,
        0,
        !request.no_deps,
    );
    own::refuse_their_names(installer, &state, &mut requests);
    let lock = state.lock.clone();
    let mut plan = plan::make(installer, state, requests)?;
    siblings::report(installer, &mut plan, Some(offering));
    let proposed = plan.proposed_lock();
    for outcome in plan.skills_mut() {
        let held_in = |lock: &Lockfile| lock.find(&outcome.name)?.1.held.clone();
        match (&outcome.error, held_in(&lock), held_in(&proposed)) {
            (
                Some(
                    InstallError::Unowned(_)
                    | InstallError::Link(_)
                    | InstallError::OwnNameTaken { .. },
                ),
                ..,
            ) => {
                outcome.suggest(Hint::new("`--as OTHER` installs it under another name"));
            }
            (Some(InstallError::PinDiffers { .. }), Some(held), _) => {
                let hint = Hint::new(format!("it is held at {held}: "));
                outcome.hint =
                    Some(hint.command(["update", &outcome.name, "--latest"]).text(" lets go"));
            }
            (None, Some(held), None) => {
                let message = format!("{} is no longer held at {held}", outcome.name);
                outcome.warnings.push(Warning::new("hold-ended", message));
            }
            _ => {}
        }
    }
    Ok(plan)
}

pub(crate) fn plan_copies(
    installer: &Installer,
    names: &[&str],
    folders: &BTreeSet<RelPath>,
) -> Result<Plan, InstallError> {
    let state = State::read_existing(installer)?;
    let lock = state.lock.clone();
    let all = needs::with_needs(names, &lock);
    let trees = pinned::trees(installer, &state.select(&all).0);
    let for_needs = installer.for_needs();
    plan::change_pins(installer, state, &all, |name, pin| {
        let is_named = names.iter().any(|typed| lock.find(typed).is_some_and(|it| it.0 == name));
        let installer = if is_named { installer } else { &for_needs };
        let tree = trees[name].clone().map_err(|error| Outcome::stopped(name, error))?;
        let mut desired = more_copies(installer, (name, pin), tree, folders)?;
        // To ask for a skill by its name is to want it for its own sake.
        if let Some(pin) = desired.pin.as_mut().filter(|_| is_named) {
            pin.is_dependency = false;
        }
        plugins::refuse_taken_names(desired, &lock)
    })
}

/// Gives a pin a copy of `tree`, its pinned bytes, in each of `folders` too.
pub(crate) fn more_copies(
    installer: &Installer,
    (name, pin): pinned::Pinned,
    tree: StoredTree,
    folders: &BTreeSet<RelPath>,
) -> Request {
    let candidate = Candidate::pinned(name, pin, tree);
    let desired = installer.options.checks.accept(candidate, Some(pin), installer.sources)?;
    let mut desired = desired.in_folders(installer.project, Some(pin), folders);
    if let Some(pin) = &mut desired.pin {
        plugins::place(&installer.options, pin, false, folders);
    }
    Ok(desired)
}

/// Downloads and checks each skill that is asked for. Its pin has no folders yet.
pub(crate) fn load(
    installer: &Installer,
    offering: &Offering,
    request: &AddRequest,
    lock: &Lockfile,
) -> Vec<Request> {
    let names: Vec<_> = request.names.iter().map(String::as_str).collect();
    let mut loaded = offering.load_named(&names, |offer| {
        let name = request.install_as.as_ref().map_or(&*offer.name, SkillName::as_str);
        installer.options.checks.may_read_unverified(lock.skills.get(name))
    });
    let mut skills = Vec::new();
    let mut seen = BTreeSet::new();
    for name in names {
        // A skill may be named twice, or in two ways.
        match loaded.remove(name) {
            Some(Ok(skill)) if !seen.insert((skill.name.clone(), skill.is_plugin)) => {}
            Some(Ok(skill)) if seen.contains(&(skill.name.clone(), !skill.is_plugin)) => {
                skills.push((
                    name,
                    Err(InstallError::SkillNameTaken {
                        skill: skill.name,
                        rival: "this command".to_owned(),
                    }),
                ));
            }
            Some(skill) => skills.push((name, skill.map_err(InstallError::from))),
            None => {}
        }
    }
    let size = |(_, skill): &(_, Result<Skill, InstallError>)| match skill {
        Ok(skill) => skill.tree.manifest().size(),
        Err(_) => ByteSize(0),
    };
    skillmoor_os::map_on_cores_by_size(skills, size, |(name, skill)| {
        check(installer, skill.map_err(|error| Outcome::stopped(name, error))?, request, lock)
    })
}

/// Whether a skill that was loaded may be pinned.
fn check(
    installer: &Installer,
    mut skill: Skill,
    request: &AddRequest,
    lock: &Lockfile,
) -> Request {
    let mut name = request.install_as.as_ref().unwrap_or(&skill.name).clone();
    if request.keep_names
        && let Some((pinned_name, pin)) = pinned_under_another_name(&skill, lock)
    {
        name = pinned_name.clone();
        skill.name = pin.upstream_name(pinned_name).clone();
        skill.needs_rename = pin.rename().is_some();
    }
    let stop = |error| Outcome::stopped(&name, error);
    if skill.is_plugin && name != skill.name {
        return Err(stop(InstallError::PluginRenamed).into());
    }
    let old = lock.skills.get(&name);
    if let Some(old) = old {
        skill =
            installer.sources.complete_from_pin(skill, old).map_err(|error| stop(error.into()))?;
        if !request.replace {
            refuse_to_move(&name, old, &skill).map_err(stop)?;
        }
    }
    let source = skill.source.clone();
    let candidate = Candidate::new(installer, &name, skill, old).map_err(stop)?;
    let mut desired = installer.options.checks.accept(candidate, old, installer.sources)?;
    // The same files keep their old pin, but the user may be choosing another member.
    if let Some(pin) = &mut desired.pin
        && request.replace
        && source.package().is_some()
    {
        if pin.source.member() != source.member() {
            let member = source.member().map_or("the root", RelPath::as_str);
            let message = format!("{name} now follows the version in {member}");
            desired.warnings.push(Warning::new("member-changed", message));
        }
        pin.source = source;
    }
    Ok(Desired { is_confirmed: true, ..desired })
}

/// Gives a new pin its folders.
pub(crate) fn place(
    installer: &Installer,
    desired: Desired,
    request: &AddRequest,
    lock: &Lockfile,
) -> Request {
    let old = lock.skills.get(&desired.name);
    let mut desired = desired.in_folders(installer.project, old, &request.folders);
    let Some(pin) = &mut desired.pin else { return Ok(desired) };
    if let (true, None, Some(file)) = (installer.options.force, old, &request.foreign_lock)
        && let Some(files) = &desired.files
    {
        pin.folders.extend(import::foreign_folders(
            installer.project,
            file,
            (&desired.name, &pin.source),
            files.tree().skill_md().bytes(),
        ));
    }
    if pin.folders.is_empty() {
        pin.folders.clone_from(&installer.options.default_folders);
    }
    if pin.folders.is_empty() {
        return Err(Outcome::stopped(&desired.name, InstallError::NoFolders).into());
    }
    plugins::place(
        &installer.options,
        pin,
        old.is_none_or(|old| old.plugin.is_none()),
        &request.folders,
    );
    plugins::refuse_taken_names(desired, lock)
}

/// A pin moves, or changes its source, only when the user says so.
fn refuse_to_move(name: &SkillName, old: &Pin, new: &Skill) -> Result<(), InstallError> {
    let other_source = |pinned, offered| Err(InstallError::OtherSource { pinned, offered });
    let (from, to) = (&old.source, &new.source);
    if !from.same_upstream(to) {
        return other_source(from.to_string(), to.to_string());
    }
    if *old.upstream_name(name) != new.name {
        return other_source(
            format!("{} in {from}", old.upstream_name(name)),
            new.name.to_string(),
        );
    }
    if old.plugin.is_some() != new.pin().plugin.is_some() {
        let kinds = if new.is_plugin { ["skill", "plugin"] } else { ["plugin", "skill"] };
        return other_source(format!("{from}, as a {}", kinds[0]), format!("the {}", kinds[1]));
    }
    let (pinned, offered) = (old.digest(), new.pin().digest());
    if pinned == offered {
        return Ok(());
    }
    if from.member() != to.member() {
        let [old, new] = [from, to].map(|it| it.member().map_or("the project", RelPath::as_str));
        return other_source(format!("{from} in {old}"), format!("{from} in {new}"));
    }
    if from.same_version(to) && from.folder_inside() != to.folder_inside() {
        let folders = [from, to].map(|it| it.folder_inside().filter(|folder| !folder.is_empty()));
        let [old, new] = folders.map(|folder| folder.unwrap_or("the root"));
        return other_source(format!("{old} in {from}"), new.to_owned());
    }
    Err(InstallError::PinDiffers { name: name.clone(), pinned, offered })
}

/// The pin that `skill` has, if that is only under another name: from `--as`, or from before its
/// package gained a second skill of its name.
fn pinned_under_another_name<'l>(skill: &Skill, lock: &'l Lockfile) -> Option<pinned::Pinned<'l>> {
    let is_its_pin = |(name, pin): &pinned::Pinned| {
        let is_same_folder = pin.source.package().is_some()
            && pin.source.folder_inside() == skill.source.folder_inside();
        pin.source.same_address(&skill.source)
            && (is_same_folder || *pin.upstream_name(name) == skill.name)
    };
    if lock.skills.get_key_value(&skill.name).is_some_and(|own| is_its_pin(&own)) {
        return None;
    }
    lock.skills.iter().find(is_its_pin)
}
