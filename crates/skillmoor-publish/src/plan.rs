use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::{Value, json};
use skillmoor_archive::Layout;
use skillmoor_core::{Digest, Limits, RelPath, Verified, Warning, decode_text};
use skillmoor_index::{ArtifactKind, WELL_KNOWN_PATH};
use skillmoor_lint::Withheld;

use crate::{
    CheckedSkill, Collection, Earlier, Package, PublishError, card, history, hosts::Hosting, links,
    llms_txt,
};

/// The form of the index.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    /// The discovery draft 0.2.0.
    #[default]
    V02,
    /// A bare array, which some site scanners demand. It has lone SKILL.md files only.
    Array,
}

/// What to write beside the index and the current artifacts.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The form of the index.
    pub dialect: Dialect,
    /// Drops earlier artifacts, after which old pins no longer restore.
    pub prune: bool,
    /// Earlier artifacts from elsewhere, to keep too.
    pub earlier: Earlier,
    /// An A2A Agent Card to mirror the skills into.
    pub agent_card: Option<Utf8PathBuf>,
    /// An llms.txt to keep a Skills section in.
    pub llms_txt: Option<Utf8PathBuf>,
}

/// How a web root is behind its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Staleness {
    /// It isn't in the index yet.
    New,
    /// Its entry or its file is out of date.
    Changed,
    /// It is in the index, and no longer in the source.
    Dropped,
}

impl fmt::Display for Staleness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Dropped => "dropped",
        })
    }
}

/// One skill's part of a plan.
#[derive(Debug, Clone, Serialize)]
pub struct SiteChange {
    /// Its name. That of a dropped one is from the old index, and may be unsafe.
    pub name: String,
    /// `None` if it is current.
    pub staleness: Option<Staleness>,
    /// Its artifact's URL from the index, and its digest. A dropped one has none.
    pub artifact: Option<(String, Digest)>,
    /// How many files its artifact holds. A dropped one has none.
    pub files: Option<usize>,
}

/// What publishing would change. A check and a real run share it.
#[derive(Debug, Clone)]
pub struct SitePlan {
    changes: Vec<SiteChange>,
    /// In order: artifacts, then the index, then what points to it.
    writes: Vec<(Utf8PathBuf, Vec<u8>)>,
    removals: Vec<Utf8PathBuf>,
    /// Some removal is of a skill that now stays behind.
    withdraws: bool,
    folder: Utf8PathBuf,
    web_root: Utf8PathBuf,
    /// The Agent Card and llms.txt, with their links followed. They may lie outside the web root.
    companions: Vec<Utf8PathBuf>,
    hosting: Hosting,
}

impl Collection {
    /// Works out what `web_root` needs, and changes nothing.
    pub fn plan(&self, web_root: &Utf8Path, options: &Options) -> Result<SitePlan, PublishError> {
        if let failing @ 1.. = self.skills.iter().filter(|skill| !skill.report.passed()).count() {
            return Err(PublishError::Lint(failing));
        }
        let hosting = Hosting::of(web_root, options.dialect);
        let artifacts = self.packages(options.dialect, &hosting)?;
        let index_path = web_root.join(WELL_KNOWN_PATH);
        let listings = Vec::from_iter(artifacts.iter().map(Package::listing));
        let index = match options.dialect {
            Dialect::V02 => skillmoor_index::try_write(&listings)?,
            Dialect::Array => skillmoor_index::write_array(&listings),
        };
        let mut plan = SitePlan {
            changes: Vec::new(),
            writes: Vec::new(),
            removals: Vec::new(),
            withdraws: false,
            folder: index_path.parent().unwrap_or(web_root).to_owned(),
            web_root: web_root.to_owned(),
            companions: Vec::new(),
            hosting,
        };
        plan.check_links(&index_path)?;
        plan.check_links(&plan.folder.join(history::FILE_NAME))?;
        let mut old = own_entries(&present(&index_path)?.unwrap_or_default())
            .ok_or_else(|| PublishError::ForeignIndex(index_path.clone()))?;
        let new = own_entries(index.as_bytes()).unwrap_or_default();

        for Package { name, url, digest, files, bytes, .. } in &artifacts {
            let is_written = plan.want(plan.folder.join(url.as_str()), bytes)?;
            let staleness = match old.remove(name.as_str()) {
                None => Some(Staleness::New),
                Some(entry) => {
                    (is_written || entry != new[name.as_str()]).then_some(Staleness::Changed)
                }
            };
            plan.changes.push(SiteChange {
                name: name.to_string(),
                staleness,
                artifact: Some((url.to_string(), *digest)),
                files: Some(*files),
            });
        }
        plan.changes.extend(old.keys().map(|name| SiteChange {
            name: name.clone(),
            staleness: Some(Staleness::Dropped),
            artifact: None,
            files: None,
        }));
        plan.keep_earlier(self, &artifacts, options)?;
        plan.want(index_path, index.as_bytes())?;
        if let Some(path) = plan.hosting.no_jekyll_file.clone() {
            plan.want(path, b"")?;
        }
        if let Some(path) = &options.agent_card {
            plan.want_companion(path, |card| {
                card::updated(card, &artifacts, |id| old.contains_key(id))
            })?;
        }
        if let Some(path) = &options.llms_txt {
            let way = llms_txt::way(path, web_root)?;
            plan.want_companion(path, |text| llms_txt::updated(text, &artifacts, &way))?;
        }
        Ok(plan)
    }

    fn packages(&self, dialect: Dialect, hosting: &Hosting) -> Result<Vec<Package>, PublishError> {
        let mut by_name = BTreeMap::new();
        for skill in &self.skills {
            let package = match dialect {
                Dialect::Array => skill.package_as(ArtifactKind::SkillMd)?,
                Dialect::V02 if hosting.converts_markdown => {
                    skill.package_as(ArtifactKind::Archive)?
                }
                Dialect::V02 => skill.package()?,
            };
            let folder = skill.folder().to_owned();
            if let Some((other, _)) =
                by_name.insert(package.name.clone(), (folder.clone(), package))
            {
                return Err(PublishError::Conflict(other, folder));
            }
        }
        Ok(by_name.into_values().map(|(_, package)| package).collect())
    }

    /// Whether an earlier artifact has what now stays behind. Keeping it would go on publishing that.
    fn withdraws(&self, url: &RelPath, content: impl FnOnce() -> Option<Verified>) -> bool {
        let name = url.as_str().split('/').next().unwrap_or_default();
        let is_named = |skill: &&CheckedSkill| skill.name().is_some_and(|own| own.as_str() == name);
        let was_named = |skill: &Withheld| {
            skill.name.as_deref() == Some(name) || Utf8Path::new(&skill.folder).ends_with(name)
        };
        // A draft may be the next version of a skill that is published.
        if self.withheld.iter().any(was_named) && !self.skills.iter().any(|it| is_named(&it)) {
            return true;
        }
        let limits = Limits::default().for_whole_skills();
        let unpack = |content| skillmoor_archive::unpack(&content, Layout::Root, limits).ok();
        let Some(tree) = content().and_then(unpack) else { return false };
        let with_parts = self.skills.iter().filter(|skill| !skill.withheld().is_empty());
        let mut parts = with_parts.filter(is_named).flat_map(CheckedSkill::withheld);
        let stays_behind = |path: &str| {
            let is_left_out = |skill: &CheckedSkill| {
                !skill.tree().contains(path) && skill.folder().join(path).is_file()
            };
            skillmoor_os::is_env_file(path) || self.skills.iter().filter(is_named).any(is_left_out)
        };
        parts.any(|part| tree.contains(&part.folder))
            || tree.files().any(|(path, _)| stays_behind(path.as_str()))
    }
}

pub(crate) fn present(path: &Utf8Path) -> Result<Option<Vec<u8>>, PublishError> {
    Ok(skillmoor_os::read_if_present(path, Limits::default().unpacked_size)?)
}

/// The entries of an index that we wrote, by name. `None` if it holds anything else.
fn own_entries(index: &[u8]) -> Option<BTreeMap<String, Value>> {
    const KEYS: [&str; 6] = ["name", "type", "description", "url", "digest", "sha256"];
    let text = decode_text(index)?;
    let index: Value =
        if text.trim().is_empty() { json!([]) } else { serde_json::from_str(&text).ok()? };
    let has_only = |value: &Value, keys: &[&str]| {
        value.as_object().is_some_and(|fields| fields.keys().all(|key| keys.contains(&&**key)))
    };
    let list = if has_only(&index, &["$schema", "skills"]) { &index["skills"] } else { &index };
    let mut entries = BTreeMap::new();
    for entry in list.as_array().filter(|list| list.iter().all(|entry| has_only(entry, &KEYS)))? {
        let (name, url) = (entry["name"].as_str()?, entry["url"].as_str()?);
        history::digest_in(url).filter(|_| url.split('/').next() == Some(name))?;
        entries.insert(name.to_owned(), entry.clone());
    }
    Some(entries)
}

impl SitePlan {
    /// Says whether the file needs writing.
    fn want(&mut self, path: Utf8PathBuf, bytes: &[u8]) -> Result<bool, PublishError> {
        self.check_links(&path)?;
        let differs = present(&path)?.as_deref() != Some(bytes);
        self.writes.extend(differs.then(|| (path, bytes.to_vec())));
        Ok(differs)
    }

    fn want_companion(
        &mut self,
        path: &Utf8Path,
        update: impl FnOnce(Option<Vec<u8>>) -> Result<Vec<u8>, String>,
    ) -> Result<bool, PublishError> {
        let target = links::companion_target(path, &self.web_root)?;
        let text = update(present(&target)?)
            .map_err(|problem| PublishError::Companion(path.to_owned(), problem))?;
        self.companions.push(target.clone());
        self.want(target, &text)
    }

    fn check_links(&self, path: &Utf8Path) -> Result<(), PublishError> {
        if self.companions.iter().any(|companion| companion == path) {
            return Ok(());
        }
        links::check_in_web_root(path, &self.web_root)?;
        links::refuse_any_in(&self.folder, path)
    }

    fn keep_earlier(
        &mut self,
        collection: &Collection,
        current: &[Package],
        options: &Options,
    ) -> Result<(), PublishError> {
        let current: BTreeSet<_> = current.iter().map(|package| &package.url).collect();
        let mut earlier = history::Artifacts::new();
        for (url, digest) in history::on_disk(&self.folder)? {
            let path = self.folder.join(url.as_str());
            let content = || Verified::check(present(&path).ok()??, digest).ok();
            if current.contains(&url) {
                continue;
            } else if collection.withdraws(&url, content) {
                self.withdraws = true;
                self.removals.push(path);
            } else if options.prune {
                self.removals.push(path);
            } else {
                earlier.insert(url, digest);
            }
        }
        for (url, content) in options.earlier.artifacts.iter().filter(|_| !options.prune) {
            let path = self.folder.join(url.as_str());
            if !current.contains(url)
                && !path.exists()
                && !collection.withdraws(url, || Some(content.clone()))
            {
                self.check_links(&path)?;
                self.writes.push((path, content.bytes().to_vec()));
                earlier.insert(url.clone(), content.digest());
            }
        }
        let list = self.folder.join(history::FILE_NAME);
        if earlier.is_empty() {
            self.removals.extend(list.exists().then_some(list));
        } else {
            self.want(list, history::write(earlier).as_bytes())?;
        }
        Ok(())
    }

    /// Each skill, by name, and then each that is dropped.
    pub fn changes(&self) -> &[SiteChange] {
        &self.changes
    }

    /// The files that would be written, in order.
    pub fn writes(&self) -> impl Iterator<Item = &Utf8Path> {
        self.writes.iter().map(|(path, _)| path.as_path())
    }

    /// The files that would be removed.
    pub fn removals(&self) -> impl Iterator<Item = &Utf8Path> {
        self.removals.iter().map(Utf8PathBuf::as_path)
    }

    /// What the web root's checkout shows that its host would do to these files.
    pub fn warnings(&self) -> &[Warning] {
        &self.hosting.warnings
    }

    /// Whether the site serves what its source has. The list of earlier artifacts and a `.nojekyll`
    /// have no say in that.
    pub fn is_current(&self) -> bool {
        !self.withdraws
            && self.writes().all(|path| {
                path == self.folder.join(history::FILE_NAME)
                    || Some(path) == self.hosting.no_jekyll_file.as_deref()
            })
    }

    /// Writes each file whole. The index never names an artifact that isn't there.
    pub fn apply(&self) -> Result<(), PublishError> {
        self.sweep()?;
        for (path, bytes) in &self.writes {
            self.check_links(path)?;
            fs_err::create_dir_all(path.parent().unwrap_or(path))?;
            skillmoor_os::replace_file(path, bytes)?;
        }
        for path in &self.removals {
            self.check_links(path)?;
            fs_err::remove_file(path)?;
            self.remove_empty_folders_above(path);
        }
        Ok(())
    }

    /// Removes the half-written files of a run that was killed, which would be deployed.
    fn sweep(&self) -> Result<(), PublishError> {
        self.check_links(&self.folder)?;
        for entry in skillmoor_os::walk(&self.folder, |_| false).unwrap_or_default() {
            let path = self.folder.join(entry.path);
            if path.file_name().is_some_and(skillmoor_os::is_partial_file) {
                skillmoor_os::sweep_partial_files(path.parent().unwrap_or(&self.folder));
                self.remove_empty_folders_above(&path);
            }
        }
        for folder in self.companions.iter().filter_map(|path| path.parent()) {
            skillmoor_os::sweep_partial_files(&Utf8Path::new(".").join(folder));
        }
        Ok(())
    }

    fn remove_empty_folders_above(&self, path: &Utf8Path) {
        let mut above = path.ancestors().skip(1).take_while(|folder| *folder != self.folder);
        // This stops at the first folder that still holds something.
        let _ = above.try_for_each(fs_err::remove_dir);
    }
}
