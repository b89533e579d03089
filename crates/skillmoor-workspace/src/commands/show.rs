//! Reads a source without installing, or an installed skill.

mod installed;

use serde::Serialize;
use skillmoor_core::{Digest, FaultClass, PLUGIN_MANIFEST, RelPath, SKILL_MD, SkillName, Warning};
use skillmoor_install::Allowance;
use skillmoor_lint::Finding;
use skillmoor_lock::FileRecord;
use skillmoor_source::{
    Freshness, Offer, Offering, Policy, Power, Skill, SourceError, Sources, Spec, Wishes,
    nearest_names,
};

use crate::{CheckOptions, Error, Report, Workspace};

/// How a source is read.
#[derive(Debug, Clone, Default)]
pub struct SourceOptions {
    /// Looks only below this folder of a git repository or a local folder.
    pub path: Option<String>,
    /// The digest that a lone file must have.
    pub digest: Option<Digest>,
    /// Refuses every lint error, and an index or archive that isn't exact v0.2.
    pub strict: bool,
    /// Offers the skills inside a skill too.
    pub full_depth: bool,
}

/// How to show a source.
#[derive(Debug, Clone, Default)]
pub struct ShowOptions {
    /// How the source is read.
    pub reading: SourceOptions,
    /// What a skill is linted by.
    pub checks: CheckOptions,
}

/// What a source offers.
#[derive(Debug, Clone, Serialize)]
pub struct Offers {
    /// Each skill, in the source's order.
    pub skills: Vec<OfferedSkill>,
    /// Each plugin, by name.
    pub plugins: Vec<OfferedSkill>,
}

/// One skill that a source offers. Its texts are the publisher's, unescaped.
#[derive(Debug, Clone, Serialize)]
pub struct OfferedSkill {
    /// Its name.
    pub name: String,
    /// Its description.
    pub description: Option<String>,
    /// The digest that the publisher gives.
    pub digest: Option<Digest>,
    /// Why it can't be installed.
    pub error: Option<Error>,
}

/// One skill of a source, in full.
#[derive(Debug, Clone, Serialize)]
pub struct ShownSkill {
    /// Its name.
    pub name: SkillName,
    /// Its source, without any secret.
    pub source: String,
    /// The digest that a pin would have.
    pub digest: Digest,
    /// False if the publisher gives no digest.
    pub verified: bool,
    /// Its files.
    pub files: Vec<ShownFile>,
    /// What it can do besides giving advice.
    pub powers: Vec<Power>,
    /// What the linter found.
    pub findings: Vec<Finding>,
    /// Its SKILL.md, or a plugin's manifest, unescaped.
    pub text: String,
}

/// One file of a skill.
#[derive(Debug, Clone, Serialize)]
pub struct ShownFile {
    /// Its path in the skill.
    pub path: RelPath,
    /// The digest of its bytes.
    pub digest: Digest,
    /// How many bytes.
    pub size: u64,
    /// Whether it carries the executable bit.
    pub executable: bool,
}

/// One file of a source's skill, with its content.
#[derive(Debug, Clone, Serialize)]
pub struct FileContent {
    /// The skill's name.
    pub name: SkillName,
    /// Its path, digest, size and executable bit.
    #[serde(flatten)]
    pub file: ShownFile,
    /// Its content, unescaped. `None` if that isn't UTF-8.
    pub text: Option<String>,
    /// Its content, whatever it is.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl ShownFile {
    fn new(path: &RelPath, &FileRecord { digest, size, executable }: &FileRecord) -> Self {
        Self { path: path.clone(), digest, size, executable }
    }
}

impl Workspace {
    /// `skillmoor show SOURCE`: lists what a source offers.
    pub fn show_source(
        &self,
        source: &str,
        options: &ShowOptions,
    ) -> Result<Report<Offers>, Error> {
        self.run(|| {
            let sources = self.sources_to_show(options)?;
            let spec = self.spec(source, &options.reading, &options.checks);
            let spec = spec.map_err(|error| installed::as_mistyped_name(self, source, error))?;
            let offering = self.open_to_show(&sources, spec, options, &[])?;
            let shown = |offer: &Offer| OfferedSkill {
                name: offer.plugin_name().unwrap_or(&offer.name).to_owned(),
                description: offer.description.clone(),
                digest: offer.digest(),
                error: offer.problem().map(|problem| self.reporter.error(problem.clone())),
            };
            let skills = offering.offers().map(shown).collect();
            Ok(Report::new(Offers { skills, plugins: offering.plugins().map(shown).collect() }))
        })
    }

    /// Whether `word` names an installed skill, and no source.
    pub fn is_installed(&self, word: &str) -> Result<bool, Error> {
        Ok(installed::find(self, word)?.is_some())
    }

    /// `skillmoor show SOURCE NAME`: fetches, verifies and lints one skill. With an installed
    /// skill's name as both, it reads that one's copy.
    pub fn show_skill(
        &self,
        source: &str,
        name: &str,
        options: &ShowOptions,
    ) -> Result<Report<ShownSkill>, Error> {
        self.run(|| {
            let skill = self.load_to_show(source, name, options)?;
            let powers = skill.tree.powers();
            let allowed = self.offline_sources().check_source(&skill.source);
            let allowed = allowed.and_then(|()| Ok(self.config.policy.check_powers(&powers)?));
            if let Err::<_, SourceError>(error) = allowed {
                let message = format!("it can't be installed here: {error}");
                self.reporter.warn(Warning::new("against-policy", message));
            }
            Ok(Report::new(ShownSkill {
                source: skill.source.to_string(),
                digest: skill.pin().digest(),
                verified: !skill.unverified,
                files: skill
                    .tree
                    .manifest()
                    .files()
                    .map(|(path, file)| ShownFile::new(path, file))
                    .collect(),
                powers,
                findings: self.checks(&options.checks)?.report(&skill).findings,
                text: String::from_utf8_lossy(
                    &skill
                        .tree
                        .read(SKILL_MD)
                        .or_else(|_| skill.tree.read(PLUGIN_MANIFEST))
                        .map_err(Error::io)?,
                )
                .into_owned(),
                name: skill.name,
            }))
        })
    }

    /// `skillmoor show SOURCE NAME --file PATH`: fetches and verifies one skill, for one of its files.
    pub fn show_file(
        &self,
        source: &str,
        name: &str,
        path: &str,
        options: &ShowOptions,
    ) -> Result<Report<FileContent>, Error> {
        self.run(|| {
            let skill = self.load_to_show(source, name, options)?;
            let wanted = path.replace('\\', "/");
            let wanted = wanted.trim_start_matches("./");
            let Some((path, file)) =
                skill.tree.manifest().files().find(|(own, _)| own.as_str() == wanted)
            else {
                let nearest = nearest_names(
                    wanted,
                    skill.tree.manifest().files().map(|(own, _)| own.as_str()),
                );
                let message = format!("{} has no file {path:?}", skill.name);
                let hint = format!("the nearest paths are: {}", nearest.join(", "));
                return Err(Error::new(FaultClass::Refused, "no-such-path", message, hint));
            };
            let bytes = skill.tree.read(wanted).map_err(Error::io)?.into_owned();
            Ok(Report::new(FileContent {
                name: skill.name.clone(),
                file: ShownFile::new(path, file),
                text: str::from_utf8(&bytes).ok().map(str::to_owned),
                bytes,
            }))
        })
    }

    /// Reading a skill is how one decides whether the policy should allow its source.
    fn sources_to_show(&self, options: &ShowOptions) -> Result<Sources, Error> {
        Ok(self.sources()?.strict(options.reading.strict).with_policy(Policy::default()))
    }

    fn load_to_show(
        &self,
        source: &str,
        name: &str,
        options: &ShowOptions,
    ) -> Result<Skill, Error> {
        if source == name
            && let Some(copy) = installed::find(self, name)?
        {
            return copy.read(self);
        }
        let sources = self.sources_to_show(options)?;
        let spec = self.spec(source, &options.reading, &options.checks)?;
        let is_trusted = spec.is_trusted();
        let offering = self.open_to_show(&sources, spec, options, &[name])?;
        let skill = offering.load(&[offering.get(name)?], |_| is_trusted).remove(0)?;
        skill.warnings.iter().for_each(|warning| self.reporter.warn(warning.clone()));
        Ok(skill)
    }

    fn open_to_show<'a>(
        &self,
        sources: &'a Sources,
        spec: Spec,
        options: &ShowOptions,
        names: &[&str],
    ) -> Result<Offering<'a>, Error> {
        let wishes = Wishes {
            full_depth: options.reading.full_depth,
            likely_names: names.iter().map(|name| (*name).to_owned()).collect(),
            ..self.wishes_for(&[])?
        };
        let offering = sources.open(&spec.wishing(wishes), Freshness::Cached)?;
        offering.warnings().iter().for_each(|warning| self.reporter.warn(warning.clone()));
        Ok(offering)
    }

    pub(super) fn spec(
        &self,
        source: &str,
        reading: &SourceOptions,
        checks: &CheckOptions,
    ) -> Result<Spec, Error> {
        let is_trusted = self.checks(checks)?.allow.contains(&Allowance::NO_DIGEST);
        let mut spec = Spec::parse(source, self.cwd())?;
        if spec.is_package() {
            self.refuse_packages_if_global()?;
        }
        if let Some(path) = &reading.path {
            spec = spec.within(path)?;
        }
        if let Some(digest) = reading.digest {
            spec = spec.with_digest(digest)?;
        }
        Ok(if is_trusted { spec.trust_on_first_use() } else { spec })
    }
}
