//! Looks for skills: in the public directory, or in sources that the user names.

mod directory;

#[cfg(feature = "fuzzing")]
pub use directory::fuzz_directory;
use serde::Serialize;
use skillmoor_core::{SkillName, Warning};
use skillmoor_lint::Ranker;
use skillmoor_lock::Lockfile;
use skillmoor_source::{Freshness, Policy, Spec};

use crate::{Error, Report, Workspace};

/// As many as the `skills` package asks for.
const MAX_RESULTS: usize = 20;

/// What to look for, and where.
#[derive(Debug, Clone, Default)]
pub struct FindOptions {
    /// Words that say what the skill should be about.
    pub query: String,
    /// Asks the directory only for skills of this owner on GitHub.
    pub owner: Option<String>,
    /// Sources whose skills are ranked. With any, the directory isn't asked.
    pub from: Vec<String>,
}

/// The skills that fit a query.
#[derive(Debug, Clone, Serialize)]
pub struct FoundSkills {
    /// From the directory, the most installed first. From sources, the best match first.
    pub skills: Vec<FoundSkill>,
}

/// One skill that fits. Its texts are a stranger's, unescaped.
#[derive(Debug, Clone, Serialize)]
pub struct FoundSkill {
    /// Its name.
    pub name: String,
    /// Where it is: `owner/repo` or a site for the directory's skills, and else a source that was named.
    pub source: String,
    /// How often the directory has seen it installed.
    pub installs: Option<u64>,
    /// Its description. The directory gives none.
    pub description: Option<String>,
    /// Whether the lock has it from this source, under any name.
    pub installed: bool,
    /// Whether the project's policy allows its source.
    pub allowed: bool,
    /// What `install` and `show` take for its source. `None` if the directory names no usable one.
    #[serde(skip)]
    pub address: Option<String>,
}

impl Workspace {
    /// `skillmoor find`. The directory is sent the query and the owner, and no credential.
    pub fn find(&self, options: &FindOptions) -> Result<Report<FoundSkills>, Error> {
        self.run(|| {
            if options.query.trim().is_empty() {
                return Err(Error::usage("the query is empty", "say what the skill is for"));
            }
            let lock = self.project.read_lock()?.unwrap_or_default();
            if options.from.is_empty() {
                let skills = self.find_in_directory(options, &lock)?;
                return Ok(Report::new(FoundSkills { skills }));
            }
            self.find_in_sources(options, &lock)
        })
    }

    fn find_in_directory(
        &self,
        options: &FindOptions,
        lock: &Lockfile,
    ) -> Result<Vec<FoundSkill>, Error> {
        let under_policy = self.offline_sources();
        let mut skills = Vec::new();
        for entry in directory::search(self, &options.query, options.owner.as_deref())? {
            let address = entry.address();
            let spec = address.as_ref().and_then(|it| Spec::parse(it, self.cwd()).ok());
            skills.push(FoundSkill {
                installed: spec.as_ref().is_some_and(|it| self.has_pin(lock, it, &entry.name)),
                allowed: spec.as_ref().is_none_or(|it| under_policy.check_spec(it).is_ok()),
                source: entry.source().to_owned(),
                name: entry.name,
                installs: entry.installs,
                description: None,
                address,
            });
        }
        Ok(skills)
    }

    /// One source's failure doesn't hide the skills of the others.
    fn find_in_sources(
        &self,
        options: &FindOptions,
        lock: &Lockfile,
    ) -> Result<Report<FoundSkills>, Error> {
        // As with `show`, reading a source is how one decides whether the policy should allow it.
        let sources = self.sources()?.with_policy(Policy::default());
        let mut typed = Vec::new();
        for source in &options.from {
            if !typed.iter().any(|(known, _)| *known == source) {
                typed.push((source, self.spec(source, &Default::default(), &Default::default())?));
            }
        }
        let opened = skillmoor_os::map_in_parallel(&typed, MAX_RESULTS, |(_, spec)| {
            sources.open(spec, Freshness::Cached).map(|it| Vec::from_iter(it.offers().cloned()))
        });
        let mut candidates = Vec::new();
        let mut failures = Vec::new();
        for ((source, spec), offers) in typed.iter().zip(opened) {
            // What was typed may hold a password.
            let shown = if source.contains("://") { spec.to_string() } else { source.to_string() };
            let offers = match offers.map_err(Error::from) {
                Ok(offers) => offers,
                Err(error) if typed.len() == 1 => return Err(error),
                Err(error) => {
                    let message = format!("{shown} wasn't searched: {error}");
                    self.reporter.warn(Warning::new("source-failed", message));
                    failures.push(error.class);
                    continue;
                }
            };
            let allowed = self.offline_sources().check_spec(spec).is_ok();
            for offer in offers.into_iter().filter(|offer| offer.problem().is_none()) {
                candidates.push(FoundSkill {
                    installed: self.has_pin(lock, spec, &offer.name),
                    allowed,
                    name: offer.name,
                    source: shown.clone(),
                    installs: None,
                    description: offer.description,
                    address: Some(source.to_string()),
                });
            }
        }
        let report = Report::new(FoundSkills { skills: best_matches(candidates, &options.query) });
        Ok(failures.into_iter().fold(report, Report::failed_with))
    }

    /// The directory has a name as its author wrote it, and the lock as a folder has it.
    fn has_pin(&self, lock: &Lockfile, spec: &Spec, offered: &str) -> bool {
        let Ok(offered) = SkillName::from_typed(offered) else { return false };
        lock.skills.iter().any(|(name, pin)| {
            *pin.upstream_name(name) == offered && spec.covers(&pin.source, self.project.root())
        })
    }
}

/// Those that share a word with `query`, best first.
fn best_matches(candidates: Vec<FoundSkill>, query: &str) -> Vec<FoundSkill> {
    let texts =
        candidates.iter().map(|it| (&*it.name, it.description.as_deref().unwrap_or_default()));
    let matches = Ranker::new(&Vec::from_iter(texts)).rank(query);
    matches.iter().take(MAX_RESULTS).map(|found| candidates[found.position].clone()).collect()
}
