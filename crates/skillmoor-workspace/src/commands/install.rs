//! `skillmoor install`: from a source, for more agents, or from the lock.

mod hints;
mod select;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
pub(super) use hints::warn_if_not_shown;
use skillmoor_core::{RelPath, SkillName};
use skillmoor_install::{AddRequest, Options, Side};
use skillmoor_lock::{Branch, Lockfile};
use skillmoor_source::{Freshness, Offer, PLUGIN_PREFIX, SourceError, Spec, Wishes};

use super::{borrowed, packages::warn_of_changed_sources};
use crate::{
    Changes, CheckOptions, Error, PlannedChanges, Report, SourceOptions, Workspace,
    agents::WILDCARD,
};

/// What to install. `Debug` leaves out the source, which may hold a password.
#[derive(Clone, Default)]
pub struct InstallOptions {
    /// A site, a URL, a git repository or a folder; or a pinned skill, to give it more agents. With none, the disk is made to match the lock.
    pub source: Option<String>,
    /// How the source is read.
    pub reading: SourceOptions,
    /// The skills to take, or `*` for all. A source with one skill needs none.
    pub names: Vec<String>,
    /// The plugins to take whole.
    pub plugins: Vec<String>,
    /// Leaves out the skills that those named can't work without.
    pub no_deps: bool,
    /// Takes every skill that the source offers.
    pub all: bool,
    /// Installs one skill under this name, in its folder and its frontmatter.
    pub install_as: Option<String>,
    /// The agents whose folders get a copy. `*` is those that are set up here. With none, those of `skillmoor.toml`.
    pub agents: Vec<String>,
    /// Folders of the user's own that get a copy, inside the project. Without `agents`, no others do.
    pub dirs: Vec<Utf8PathBuf>,
    /// What a skill must pass.
    pub checks: CheckOptions,
    /// Moves an existing pin, or changes its source.
    pub replace: bool,
    /// Which side wins where a patch conflicts with the version that `replace` moves to.
    pub prefer: Option<Side>,
    /// Replaces hand edits and folders that aren't in the lock, and keeps them aside.
    pub force: bool,
    /// Which branch counts for a pin that both moved, if the lock has a merge conflict.
    pub branches: BTreeMap<SkillName, Branch>,
}

impl std::fmt::Debug for InstallOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InstallOptions")
            .field("names", &self.names)
            .field("agents", &self.agents)
            .finish_non_exhaustive()
    }
}

impl InstallOptions {
    /// Whether they say something that only a source can answer.
    fn need_a_source(&self) -> bool {
        let SourceOptions { path, digest, .. } = &self.reading;
        self.all
            || self.replace
            || !self.plugins.is_empty()
            || self.install_as.is_some()
            || path.is_some()
            || digest.is_some()
    }
}

impl Workspace {
    /// `skillmoor install`. If the source offers several skills and none is named, `choose` is
    /// given them, and returns the indexes of those to take. `None` means that nobody can be asked.
    pub fn install(
        &self,
        options: &InstallOptions,
        choose: impl FnOnce(&[&Offer]) -> Option<Vec<usize>>,
    ) -> Result<Report<Changes>, Error> {
        self.plan_install(options, choose)?.apply()
    }

    /// What [`install`](Self::install) would do.
    pub fn plan_install(
        &self,
        options: &InstallOptions,
        choose: impl FnOnce(&[&Offer]) -> Option<Vec<usize>>,
    ) -> Result<PlannedChanges<'_>, Error> {
        self.plan(|| plan(self, options, choose))
    }
}

fn plan<'a>(
    workspace: &'a Workspace,
    options: &InstallOptions,
    choose: impl FnOnce(&[&Offer]) -> Option<Vec<usize>>,
) -> Result<PlannedChanges<'a>, Error> {
    // Wrong options, or a lock that can't be read, stop the command before any request.
    let (installer, folders) = destination(workspace, options)?;
    let Some(source) = &options.source else { return sync(workspace, options, installer) };
    let lock = workspace.project.read_lock()?.unwrap_or_default();
    let mut planned = match pinned_names(workspace, source, options, &lock) {
        Some(names) => {
            let parts = (workspace.sources()?, installer);
            let mut planned =
                PlannedChanges::make(workspace, parts, &["install"], |installer, _| {
                    Ok(installer.plan_copies(&names, &folders)?)
                })?;
            planned.offered.extend(lock.skills.keys().map(SkillName::to_string));
            planned
        }
        None => add(workspace, source, options, (installer, folders), &lock, choose)?,
    };
    planned.agents = workspace.agents(&options.agents)?;
    workspace.say_what_agents_go_without(&planned.agents, &mut planned.plan);
    Ok(planned)
}

/// The installer's options, and the folders that the user named.
pub(super) fn destination(
    workspace: &Workspace,
    options: &InstallOptions,
) -> Result<(Options, BTreeSet<RelPath>), Error> {
    let mut installer = Options {
        prefer: options.prefer,
        force: options.force,
        own: workspace.options_with_own()?.own,
        ..workspace.installer_options(&options.agents, &options.checks, options.reading.strict)?
    };
    let mut folders = workspace.dirs(&options.dirs)?;
    if !options.agents.is_empty() {
        folders.extend(installer.default_folders.iter().cloned());
    } else if !folders.is_empty() {
        installer.checks.agent_check = None;
    } else {
        installer.default_folders.extend(super::usual_agents::existing_folders(workspace));
    }
    Ok((installer, folders))
}

/// The skills of `install NAME… -a ID`, if `first` names a pinned skill and no source.
fn pinned_names<'a>(
    workspace: &Workspace,
    first: &'a str,
    options: &'a InstallOptions,
    lock: &Lockfile,
) -> Option<Vec<&'a str>> {
    let is_name = !first.contains(['.', ':']);
    let (_, pin) = lock.find(first).filter(|_| is_name && !options.need_a_source())?;
    let names = [vec![first], borrowed(&options.names)].concat();
    // The word may also name a local folder. That is a source if the pin is from it, or if a skill
    // that isn't pinned is asked for.
    let path = workspace.cwd().join(first);
    let is_source = Spec::folder(&path).covers(&pin.source, workspace.project.root())
        || (path.is_dir() && names.iter().any(|name| lock.find(name).is_none()));
    (!is_source).then_some(names)
}

fn sync<'a>(
    workspace: &'a Workspace,
    options: &InstallOptions,
    installer: Options,
) -> Result<PlannedChanges<'a>, Error> {
    let lock = || workspace.project.read_lock().map(Option::unwrap_or_default);
    if options.need_a_source() || !options.names.is_empty() {
        let message =
            "--skill, --plugin, --all, --as, --replace, --path and --digest need a source";
        return Err(Error::usage(message, hints::name_the_source(workspace, options, &lock()?)));
    }
    if !options.agents.is_empty() || !options.dirs.is_empty() || !options.checks.terms.is_empty() {
        let message =
            "--agent, --dir and --terms change the lock, which `install` with no name never does";
        return Err(Error::usage(message, hints::name_the_skills(&lock()?)));
    }
    let merge = Some(options.branches.clone());
    let parts = (workspace.sources()?, Options { merge, ..installer });
    let planned = PlannedChanges::make(workspace, parts, &["install"], |installer, _| {
        Ok(installer.plan_sync()?)
    })?;
    warn_of_changed_sources(workspace, &planned.plan);
    Ok(planned)
}

fn add<'a>(
    workspace: &'a Workspace,
    source: &str,
    options: &InstallOptions,
    (installer, folders): (Options, BTreeSet<RelPath>),
    lock: &Lockfile,
    choose: impl FnOnce(&[&Offer]) -> Option<Vec<usize>>,
) -> Result<PlannedChanges<'a>, Error> {
    let spec = workspace.spec(source, &options.reading, &options.checks);
    let spec =
        spec.map_err(|error| hints::suggest_pinned_names(workspace, source, options, lock, error))?;
    let mut named = options.names.clone();
    named.extend(spec.skill().map(str::to_owned));
    named.extend(options.plugins.iter().map(|name| format!("{PLUGIN_PREFIX}{name}")));
    let wishes = Wishes {
        pinned_builds: builds_to_keep(workspace, &spec, lock, options)?,
        likely_names: named.clone(),
        full_depth: options.reading.full_depth,
        ..workspace.wishes_for(&options.agents)?
    };
    let spec = spec.wishing(wishes);
    let install_as = options.install_as.as_deref().map(str::parse).transpose()?;

    let mut offered = Vec::new();
    let parts = (workspace.sources()?.strict(options.reading.strict), installer);
    let mut planned =
        PlannedChanges::make(workspace, parts, &["install"], |installer, sources| {
            let offering = sources.open(&spec, Freshness::Revalidate)?;
            offering.warnings().iter().for_each(|it| workspace.reporter.warn(it.clone()));
            offered.extend(offering.offers().map(|offer| offer.name.clone()));
            // What follows `@` may be meant as a version, and then no other may be installed.
            if let Some(name) = spec.skill()
                && let Err(error @ SourceError::NotOffered { .. }) = offering.get(name)
            {
                let error = Error::from(error);
                let hint = error.step().cloned().unwrap_or_default().text(format!(
                    ". A tag or a commit is written after #, as in {}",
                    source.replacen('@', "#", 1)
                ));
                return Err(error.with_hint(hint));
            }
            let takes_all = options.all || named.iter().any(|name| name == WILDCARD);
            let request = AddRequest {
                names: select::names(named, options.all, &offering, choose)?,
                folders,
                keep_names: takes_all && install_as.is_none(),
                install_as,
                replace: options.replace,
                no_deps: options.no_deps,
                foreign_lock: Some(workspace.foreign_lock()),
            };
            Ok(installer.plan_add(&offering, &request)?)
        })?;
    planned.offered = offered;
    if !options.agents.is_empty() {
        hints::point_to_pinned_versions(workspace, &spec, &options.agents, &mut planned.plan);
    } else if options.dirs.is_empty() {
        hints::mention_skills_with_no_agent(workspace, &planned.plan);
    }
    Ok(planned)
}

/// The paths that are pinned from the repository `spec`, at any ref. Of a skill's builds for
/// several agents, the pinned one stays, unless agents are named that it isn't for, or with `--replace`.
fn builds_to_keep(
    workspace: &Workspace,
    spec: &Spec,
    lock: &Lockfile,
    options: &InstallOptions,
) -> Result<Vec<RelPath>, Error> {
    let agents = workspace.agents(&options.agents)?;
    let mut paths = Vec::new();
    for pin in lock.skills.values() {
        let Some(Ok(path)) = pin.source.folder_inside().map(str::parse::<RelPath>) else {
            continue;
        };
        let mut read = agents.iter().flat_map(|agent| agent.project_folders());
        let is_for_them = read.any(|folder| path.as_str().contains(folder.as_str()));
        if (options.agents.is_empty() || (is_for_them && !options.replace))
            && spec.has_address_of(&pin.source, workspace.project.root())
        {
            paths.push(path);
        }
    }
    Ok(paths)
}
