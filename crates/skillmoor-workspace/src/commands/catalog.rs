//! Skills for someone's own agent: what `prompt` prints, and what `serve` offers.

use std::{collections::BTreeMap, fmt, sync::Arc};

use camino::Utf8Path;
use serde::Serialize;
use skillmoor_agents::Scope;
use skillmoor_catalog::{
    Catalog, Diagnostic, DiagnosticKind, Filter, FolderOptions, Layer, Skill, Tools,
};
use skillmoor_core::{FaultClass, Tree, Warning, show_path};
use skillmoor_index::{LEGACY_PATH, WELL_KNOWN_PATH};
use skillmoor_lint::Rule;
use skillmoor_lock::Source;
use skillmoor_os::Boundary;
use skillmoor_source::{Power, Spec};

use crate::{Error, Report, Workspace, workspace::project_around};

/// Which skills to offer. `Debug` leaves out the sources, which may hold a password.
#[derive(Clone, Default)]
pub struct CatalogOptions {
    /// Folders, sites, git repositories or lockfiles. A later one overrides an earlier one by name.
    /// With none, the project's skills folders.
    pub from: Vec<String>,
    /// Looks only below this folder of each git repository.
    pub path: Option<String>,
    /// The skills to keep.
    pub skills: Filter,
    /// Takes what a publisher gives no digest for.
    pub allow_no_digest: bool,
    /// Offers a skill in a folder even if it holds a private key or a token.
    pub allow_secrets: bool,
}

impl fmt::Debug for CatalogOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CatalogOptions").field("skills", &self.skills).finish_non_exhaustive()
    }
}

/// Skills' summaries for a system prompt.
#[derive(Debug, Clone, Serialize)]
pub struct Prompt {
    /// Each skill that a model may use.
    pub skills: Vec<Skill>,
    /// The `<available_skills>` block.
    pub prompt: String,
}

impl Workspace {
    /// `skillmoor prompt`: the block for a system prompt, in at most `budget` characters. It fails
    /// if a skill couldn't be verified, or was refused.
    pub fn prompt(
        &self,
        options: &CatalogOptions,
        budget: Option<usize>,
    ) -> Result<Report<Prompt>, Error> {
        self.run(|| {
            let catalog = self.build_catalog(options)?;
            let skills: Vec<_> =
                catalog.skills().filter(|it| it.is_for_models()).cloned().collect();
            let (budget, least) = (budget.unwrap_or(usize::MAX), catalog.least_budget());
            if budget < least {
                let message = format!("{budget} characters can't hold the name of every skill");
                let hint = format!("give --budget {least} or more, or choose some with --skills");
                return Err(Error::new(FaultClass::Refused, "budget-too-small", message, hint));
            }
            let prompt = Prompt { skills, prompt: catalog.summaries_within(budget) };
            Ok(Report::new(prompt).passed_if(!catalog.diagnostics().iter().any(is_failure)))
        })
    }

    /// The skills that `skillmoor serve` offers.
    pub fn catalog(&self, options: &CatalogOptions) -> Result<Report<Catalog>, Error> {
        self.run(|| {
            let catalog = self.build_catalog(options)?;
            for diagnostic in catalog.tools_only() {
                let warning = Warning::new("tools-only", diagnostic);
                self.reporter.warn(warning.with_hint("the `skill` tool still offers it"));
            }
            Ok(Report::new(catalog))
        })
    }

    /// The tools for `catalog`. A script gets its few variables from this workspace's environment.
    pub fn tools(&self, catalog: Catalog) -> Tools {
        Tools::new(catalog).variables(|name| self.environment.variable(name).map(str::to_owned))
    }

    fn build_catalog(&self, options: &CatalogOptions) -> Result<Catalog, Error> {
        let mut layers =
            if options.from.is_empty() { self.own_layers(options)? } else { Vec::new() };
        for source in &options.from {
            layers.push(self.layer(source, options)?);
        }
        let catalog = Catalog::new(layers).only(&options.skills);
        for Diagnostic { kind, message, .. } in catalog.diagnostics() {
            let message = self.reporter.invocation.hint(message.clone());
            match kind {
                DiagnosticKind::Overridden => {
                    self.reporter.warn(Warning::new("skill-overridden", message))
                }
                DiagnosticKind::Recovered => {
                    self.reporter.warn(Warning::new("skill-recovered", message))
                }
                DiagnosticKind::Withheld => {
                    self.reporter.note(Warning::new("skill-left-out", message))
                }
                _ => self.reporter.warn(Warning::new("skill-left-out", message)),
            }
        }
        // A skill that failed has been explained, and may be the one that is missing.
        if !catalog.diagnostics().iter().any(is_failure) {
            self.require_skills(&catalog, options)?;
        }
        Ok(catalog)
    }

    fn require_skills(&self, catalog: &Catalog, options: &CatalogOptions) -> Result<(), Error> {
        if let Filter::Only(names) = &options.skills {
            for name in names {
                if catalog.only(&Filter::Only(vec![name.clone()])).skills().next().is_none() {
                    let message = format!("--skills names {name:?}, which no source gives");
                    let hint = "leave out --skills to see every name";
                    return Err(Error::new(FaultClass::Refused, "no-such-skill", message, hint));
                }
            }
        }
        if options.skills != Filter::NONE && !catalog.skills().any(Skill::is_for_models) {
            let message = "there is no skill that a model may use";
            let hint = "install one, or give --from a folder with skills below it";
            if !options.from.is_empty() && catalog.skills().next().is_none() {
                return Err(Error::new(FaultClass::Refused, "no-skill", message, hint));
            }
            self.reporter.warn(Warning::new("no-skill", message).with_hint(hint));
        }
        Ok(())
    }

    /// In reverse, so that `.agents/skills` comes late and wins.
    fn own_layers(&self, options: &CatalogOptions) -> Result<Vec<Layer>, Error> {
        let root = self.project.root();
        let (folders, boundary) = if self.settings.global {
            (self.home.folders().values().cloned().collect(), Boundary::ANYWHERE)
        } else {
            let folders = Scope::Project.dot_folders().into_iter().map(|it| root.join(it.as_str()));
            (Vec::from_iter(folders), Boundary::inside([root]))
        };
        let options = self.folder_options(boundary, options, true)?;
        Ok(folders.iter().rev().map(|it| Layer::folder_with(it, options.clone())).collect())
    }

    /// Holds each skill in a folder to the policy. One that isn't pinned is its own source, unless
    /// it is in an agent's folder, where `require-lock` decides.
    fn folder_options(
        &self,
        boundary: Boundary,
        options: &CatalogOptions,
        is_agents_folder: bool,
    ) -> Result<FolderOptions, Error> {
        let copies = self.locked_copies()?.0.into_iter();
        let pinned = Arc::new(BTreeMap::from_iter(copies.map(|(folder, copy)| (folder, copy.pin))));
        let (sources, pins) = (self.offline_sources(), pinned.clone());
        let (root, require_lock) = (self.project.root().to_owned(), self.config.require_lock);
        let check = move |folder: &Utf8Path, tree: &Tree| {
            let source = match folder.ancestors().find_map(|copy| pins.get(copy)) {
                Some(pin) => Some(pin.source.clone()),
                None if is_agents_folder && require_lock => {
                    return Err("the policy has require-lock, and it isn't pinned".to_owned());
                }
                None if is_agents_folder => None,
                None => {
                    let path = Utf8Path::new(".").join(skillmoor_os::relative(folder, &root));
                    let path = show_path(&path).parse().map_err(|_| "its path isn't portable")?;
                    Some(Source::Folder { path })
                }
            };
            if let Some(source) = source {
                sources.check_source(&source).map_err(|error| error.to_string())?;
            }
            if !sources.policy().denies_any_power() {
                return Ok(());
            }
            sources.policy().check_powers(&Power::of_tree(tree)).map_err(|error| error.to_string())
        };
        Ok(FolderOptions {
            boundary,
            excluded: self.config.excluded.clone(),
            allow_secrets: options.allow_secrets || self.config.linter.allows(Rule::SECRET),
            pinned,
            check: Some(Arc::new(check)),
        })
    }

    fn layer(&self, source: &str, options: &CatalogOptions) -> Result<Layer, Error> {
        if source.contains("://") {
            return self.source_layer(Spec::parse(source, self.cwd())?, options);
        }
        let path = self.cwd().join(source);
        self.offline_sources().refuse_strangers_link(&path)?;
        if path.is_dir() && could_be_a_site(source) {
            // Otherwise a checkout could put its own skills and scripts in the publisher's place.
            let message = format!("{source:?} is both a site's name and a local folder");
            let hint = format!("write ./{source} or https://{source}");
            return Err(Error::new(FaultClass::Usage, "source-ambiguous", message, hint));
        }
        if path.ends_with(skillmoor_lock::FILE_NAME) && path.is_file() {
            return self.locked_layer(path.parent().unwrap_or(&path));
        }
        let has_index =
            [WELL_KNOWN_PATH, LEGACY_PATH].iter().any(|index| path.join(index).exists());
        if path.is_dir() && !has_index && path.extension() != Some("git") {
            let boundary = Boundary::inside([path.as_path(), self.project.root()]);
            return Ok(Layer::folder_with(&path, self.folder_options(boundary, options, false)?));
        }
        let spec = if has_index { Spec::folder(path) } else { Spec::parse(source, self.cwd())? };
        self.source_layer(spec, options)
    }

    fn source_layer(&self, mut spec: Spec, options: &CatalogOptions) -> Result<Layer, Error> {
        if let (Some(folder), true) = (&options.path, spec.is_git()) {
            spec = spec.within(folder)?;
        }
        if options.allow_no_digest {
            spec = spec.trust_on_first_use();
        }
        Ok(Layer::source(&self.sources()?, &spec, &options.skills)?)
    }

    fn locked_layer(&self, folder: &Utf8Path) -> Result<Layer, Error> {
        let project = project_around(&self.environment, folder)?;
        let lock = project.read_lock()?.unwrap_or_default();
        let sources = self.sources_for(&project)?;
        skillmoor_install::Installer::new(&project, &sources, skillmoor_install::Options::new([]))
            .confirm(&lock)?;
        Ok(Layer::locked(&sources, &lock, project.root()))
    }
}

fn is_failure(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.kind, DiagnosticKind::Unverified | DiagnosticKind::Refused)
}

fn could_be_a_site(source: &str) -> bool {
    let first = source.split(['/', '\\']).next().unwrap_or_default();
    let is_path = first.starts_with('.') || Utf8Path::new(source).is_absolute();
    !is_path && first.contains(['.', ':']) && !source.trim_end_matches('/').ends_with(".git")
}
