//! Says what a skill lacks once it is installed apart from its neighbours.

use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{Hint, SKILL_MD, SkillName, Warning, list_at_most};
use skillmoor_lint::Finding;
use skillmoor_lock::{Lockfile, Pin};
use skillmoor_skill::Document;
use skillmoor_source::{Needed, Offering, SiblingLink, StoredTree};

use crate::{Installer, Plan, Status, pinned::Pinned, plugins::what_it_lacks};

const MAX_SHOWN: usize = 20;

/// Warns of each required skill that won't be installed, and of each link to a sibling that will
/// lead nowhere. Only an `offering` knows where links led.
pub(crate) fn report(installer: &Installer, plan: &mut Plan, offering: Option<&Offering>) {
    let lock = plan.proposed_lock();
    let incoming: Vec<_> =
        plan.incoming().map(|(name, pin, files)| (name, pin, files.tree())).collect();
    let size = |(.., tree): &(_, _, &StoredTree)| tree.manifest().size();
    let found = skillmoor_os::map_on_cores_by_size(incoming, size, |(name, pin, tree)| {
        let links = offering.map(|it| it.sibling_links(pin.upstream_name(name).as_str(), tree));
        let links = links.unwrap_or_default();
        let mut warnings = missing_warnings((name, pin), tree, offering, &lock);
        warnings.extend(links_warning((name, pin), &links, &lock));
        let lacks =
            what_it_lacks(installer.sources, (name, pin), |path| tree.read(path).ok(), |_| false);
        (name.to_string(), (warnings, links, lacks))
    });
    let mut found = BTreeMap::from_iter(found);
    for outcome in
        plan.skills_mut().filter(|it| matches!(it.status, Status::Installed | Status::Updated))
    {
        let Some((warnings, links, lacks)) = found.remove(&outcome.name) else { continue };
        outcome.warnings.extend(warnings.into_iter().chain(lacks));
        // The linter sees one skill alone, and calls all of these broken.
        outcome.findings.retain(|finding| !links.iter().any(|link| is_about(finding, link)));
    }
}

fn missing_warnings(
    (name, pin): Pinned,
    tree: &StoredTree,
    offering: Option<&Offering>,
    lock: &Lockfile,
) -> Vec<Warning> {
    let skill_md = tree.skill_md();
    let text = String::from_utf8_lossy(skill_md.bytes());
    let offered = BTreeSet::from_iter(pin.missing_needs(lock).map(SkillName::to_string));
    let mut warnings = Vec::new();
    let needs = offering
        .filter(|_| !pin.needs.is_empty())
        .map(|it| it.needs_of(pin.upstream_name(name).as_str(), tree));
    for Needed { name: need, folder } in needs.unwrap_or_default() {
        let Some(other) = lock.skills.get(need.as_str()) else { continue };
        let is_in_folder = match (other.source.folder_inside(), folder) {
            (Some(pinned), Some(folder)) => pinned.ends_with(&folder),
            _ => true,
        };
        if !(is_in_folder && installed_as(&need, pin, lock).is_some()) {
            let message = format!("{name} needs its own {need}, and another skill has that name");
            let hint = Hint::new("to make room, run ")
                .command(["remove", &need, "--force"])
                .text(", and this again");
            warnings.push(Warning::new("requires-missing", message).with_hint(hint));
        }
    }
    let mut others = BTreeSet::new();
    for written in Document::parse(&text).required_skills() {
        let is_known = offering.is_some_and(|offering| offering.required(written).is_some())
            || offered.contains(written)
            || lock.skills.iter().any(|pinned| answers_to(pinned, written));
        others.extend((!is_known).then(|| written.to_owned()));
    }
    let elsewhere = match offering {
        Some(offering) => {
            format!("{} doesn't offer that, but a related source may", offering.place())
        }
        None => format!("look in {}", pin.source),
    };
    for (names, hint) in [(offered, "install that from the same source"), (others, &elsewhere)] {
        let verb = if names.len() == 1 { "isn't" } else { "aren't" };
        let message =
            format!("{name} requires {}, which {verb} installed", list_at_most(&names, MAX_SHOWN));
        warnings.extend(
            (!names.is_empty()).then(|| Warning::new("requires-missing", message).with_hint(hint)),
        );
    }
    warnings
}

fn links_warning((name, pin): Pinned, links: &[SiblingLink], lock: &Lockfile) -> Option<Warning> {
    let mut broken = BTreeSet::new();
    for SiblingLink { file, target, path, sibling, path_in_sibling, .. } in links {
        let link = if file == SKILL_MD { target.clone() } else { format!("{target} in {file}") };
        let Some(name) = installed_as(sibling, pin, lock) else {
            broken.insert(format!("{link} ({sibling} isn't installed)"));
            continue;
        };
        let now = format!("../{name}/{path_in_sibling}");
        if now.trim_end_matches('/') != path {
            let climb = "../".repeat(file.matches('/').count());
            broken.insert(format!("{link} (now {climb}{now})"));
        }
    }
    let message = format!(
        "{name} has links to other skills that lead nowhere: {}",
        list_at_most(&broken, MAX_SHOWN)
    );
    let hint =
        Hint::new("to correct a link, edit the copy and run ").command(["patch", name.as_str()]);
    (!broken.is_empty()).then(|| Warning::new("sibling-link", message).with_hint(hint))
}

/// Whether `finding` calls `link` broken.
fn is_about(finding: &Finding, link: &SiblingLink) -> bool {
    finding.rule == "broken-link"
        && finding.file.as_deref().unwrap_or(SKILL_MD) == link.file
        && finding.span.as_ref() == Some(&link.span)
}

/// The name in `lock` of the skill that the source of `pin` offers as `sibling`.
pub(crate) fn installed_as<'a>(
    sibling: &str,
    pin: &Pin,
    lock: &'a Lockfile,
) -> Option<&'a SkillName> {
    // A local skill's source is its own folder, and a repository may be followed at two refs.
    let is_related = |other: &skillmoor_lock::Source| {
        other.same_address(&pin.source)
            || (other.local_folder().is_some() && pin.source.local_folder().is_some())
    };
    let mut pins = lock.skills.iter();
    let found = pins
        .find(|(name, it)| it.upstream_name(name).as_str() == sibling && is_related(&it.source));
    found.map(|(name, _)| name)
}

/// Whether a pin from any source is the one that `written` names, as `auth` or as `group/auth`.
fn answers_to((name, pin): (&SkillName, &Pin), written: &str) -> bool {
    let folder = pin.source.folder_inside().or(pin.source.local_path()).unwrap_or_default();
    let flat = written.replace('/', "-");
    flat == name.as_str()
        || flat == pin.upstream_name(name).as_str()
        || format!("/{folder}").ends_with(&format!("/{written}"))
}
