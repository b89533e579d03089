//! The file, in every version. It is apart from the public types so that either can change alone.

mod entry;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    marker::PhantomData,
};

use entry::StoredLockSource;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use skillmoor_core::{Digest, Limits, RelPath, SKILL_MD, SkillName, decode_text};
use url::Url;

use crate::{
    Adaptation, Commit, Download, Ecosystem, FileRecord, GitRef, GitRemote, Lacks, LocalPath,
    LockError, Lockfile, Manifest, Package, PackageVersion, Pin, PinnedPlugin, Rename, Source,
};

/// The newest version that can be read.
const VERSION: u64 = 3;

/// The oldest version that can hold `pin`. A lock is written in the oldest that holds all of its
/// pins, so that an older skillmoor reads it if it can, and otherwise says that it is newer.
fn version_of(pin: &Pin) -> u64 {
    if !pin.needs.is_empty()
        || pin.is_dependency
        || pin.held.is_some()
        || pin.plugin.is_some()
        || !pin.lacks.is_empty()
    {
        return 3;
    }
    if pin.folders.is_empty()
        || !pin.folders.is_disjoint(&pin.dirs)
        || !pin.tolerated.is_empty()
        || pin.adaptation.is_some()
    {
        return 2;
    }
    match &pin.source {
        Source::File { .. } | Source::Package { .. } => 2,
        Source::Folder { path } | Source::WebRoot { path } if path.is_on_another_drive() => 2,
        Source::Git { remote, .. } if remote.is_host_and_path() => 2,
        Source::Lock { .. } => 2,
        _ => 1,
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `version` and `skills`")]
struct Header {
    version: u64,
}

/// The exact bytes of each pinned skill, where they came from, and where they go.
// Unknown keys are refused, because rewriting the file would drop them.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(title = "skills.lock.json"))]
#[serde(deny_unknown_fields)]
struct StoredLock {
    /// The oldest version of the format that holds every pin.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = VERSION)))]
    version: u64,
    /// The pins, by the name of the folder that each is installed as.
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, StoredPin>"))]
    skills: UniqueMap<SkillName, StoredPin>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct StoredPin {
    /// The SHA-256 of the one download, or else of the list of files.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    digest: Digest,
    source: StoredSource,
    /// The agents' skills folders that hold a copy.
    #[cfg_attr(feature = "schema", schemars(with = "BTreeSet<String>"))]
    folders: BTreeSet<RelPath>,
    /// Folders of the user's own that hold a copy. Since version 2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[cfg_attr(feature = "schema", schemars(with = "BTreeSet<String>"))]
    dirs: BTreeSet<RelPath>,
    /// Words of which the description must name one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    terms: Vec<String>,
    /// Rules that the user waived.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    allow: BTreeSet<String>,
    /// Rules that these bytes break with no harm to the chosen agents, so that they only warn. Since version 2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    tolerated: BTreeSet<String>,
    /// The skills that it can't work without, pinned or not. Since version 3.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[cfg_attr(feature = "schema", schemars(with = "BTreeSet<String>"))]
    needs: BTreeSet<SkillName>,
    /// It was installed only because another skill needs it. Since version 3.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    dependency: bool,
    /// The commit or tag at which it is held. Since version 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    held: Option<GitRef>,
    /// Its files are a whole plugin. Since version 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plugin: Option<PinnedPlugin>,
    /// What it uses from outside its folder. Since version 3.
    #[serde(default, skip_serializing_if = "Lacks::is_empty")]
    lacks: Lacks,
    /// What the skill is called upstream, if it is installed under another name. Since version 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    renamed: Option<StoredRename>,
    /// The SHA-256 of skill-patches/NAME.patch. Since version 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    patch: Option<Digest>,
    /// Each file that the rename and the patch change or add, or null for one that they delete. Since version 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Option<BTreeMap<String, Option<FileRecord>>>")
    )]
    adapted: Option<UniqueMap<RelPath, Option<FileRecord>>>,
    /// Each file as the source gave it, by its path in the skill.
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, FileRecord>"))]
    files: Manifest,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct StoredRename {
    /// The name that the source offers it under.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    from: SkillName,
    /// Its `name` field as upstream wrote it, or nothing.
    field: String,
}

/// Where the bytes came from.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
enum StoredSource {
    /// A lone SKILL.md, from an index or named directly.
    SkillMd {
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
        index: Option<Url>,
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        url: Url,
    },
    /// A .tar.gz or .zip, from an index or named directly.
    Archive {
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
        index: Option<Url>,
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        url: Url,
        size: u64,
    },
    /// An index's entry that lists its files one by one.
    Files {
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        index: Url,
    },
    /// A folder in a git repository.
    Git {
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        url: GitRemote,
        /// What `update` follows. Without it, the default branch.
        #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
        reference: Option<GitRef>,
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        commit: Commit,
        /// The skill's folder. Without it, the repository's root.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
        path: Option<RelPath>,
    },
    /// Another lock, which `update` follows. Since version 2.
    Lock(StoredLockSource),
    /// A skill's folder, relative to the lock.
    Folder {
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        path: LocalPath,
    },
    /// A web root with an index, relative to the lock.
    WebRoot {
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        path: LocalPath,
    },
    /// An archive or a lone Markdown file, relative to the lock. Since version 2.
    File {
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        path: LocalPath,
    },
    /// A folder in an installed npm package. Since version 2.
    Npm(StoredPackage),
    /// A folder in an installed Python package. Since version 2.
    Pypi(StoredPackage),
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline))]
#[serde(deny_unknown_fields)]
struct StoredPackage {
    /// The name that the project knows the package by.
    package: String,
    /// The version that the files are from.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    version: PackageVersion,
    /// The skill's folder in the package. Without it, the package's top.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    path: Option<RelPath>,
    /// The folder of the project whose copy of the package is followed. Without it, the project's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    workspace: Option<RelPath>,
}

impl StoredPackage {
    fn into_source(self, ecosystem: Ecosystem) -> Result<Source, &'static str> {
        let Self { package, version, path, workspace } = self;
        let package =
            Package::new(ecosystem, &package).map_err(|_| "names a package that can't exist")?;
        Ok(Source::Package { package, version, path, workspace })
    }
}

impl Lockfile {
    /// Reads a lockfile. The version is checked before anything else.
    pub fn parse(bytes: &[u8]) -> Result<Self, LockError> {
        if bytes.len() as u64 > Limits::DOCUMENT_SIZE.0 {
            return Err(LockError::TooLarge);
        }
        let text =
            &*decode_text(bytes).ok_or_else(|| LockError::Invalid("it isn't UTF-8".to_owned()))?;
        let invalid = |error: serde_json::Error| {
            let is_marker = |line: &str| {
                ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark))
            };
            match text.lines().position(is_marker) {
                Some(index) => LockError::MergeConflict { line: index + 1 },
                None => LockError::Invalid(error.to_string()),
            }
        };
        match serde_json::from_str::<Header>(text).map_err(invalid)?.version {
            1..=VERSION => {}
            0 => return Err(LockError::Invalid("there is no version 0".to_owned())),
            newer => return Err(LockError::Newer(newer)),
        }
        let file: StoredLock = serde_json::from_str(text).map_err(invalid)?;
        let skills =
            file.skills.0.into_iter().map(|(name, pin)| match pin.into_pin(file.version) {
                Ok(pin) => Ok((name, pin)),
                Err(problem) => Err(LockError::Invalid(format!("{name} {problem}"))),
            });
        Ok(Self { skills: skills.collect::<Result<_, _>>()? })
    }

    /// A JSON Schema of the file, for editors.
    #[cfg(feature = "schema")]
    pub fn json_schema() -> serde_json::Value {
        let settings = schemars::generate::SchemaSettings::draft07();
        settings.into_generator().into_root_schema_for::<StoredLock>().to_value()
    }

    /// The file's text: sorted, and the same for the same pins on any machine.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is text") + "\n"
    }
}

/// As the file has it.
impl Serialize for Lockfile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let skills = self.skills.iter().map(|(name, pin)| (name.clone(), pin.into())).collect();
        let version = self.skills.values().map(version_of).max().unwrap_or(1);
        StoredLock { version, skills: UniqueMap(skills) }.serialize(serializer)
    }
}

/// As the file has it.
impl Serialize for Pin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredPin::from(self).serialize(serializer)
    }
}

/// As the file has it.
impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredSource::from(self.clone()).serialize(serializer)
    }
}

impl StoredPin {
    fn into_pin(self, version: u64) -> Result<Pin, &'static str> {
        let Self {
            digest,
            source,
            folders,
            dirs,
            terms,
            allow,
            tolerated,
            needs,
            dependency: is_dependency,
            held,
            plugin,
            lacks,
            renamed,
            patch,
            adapted,
            files,
        } = self;
        let from = |index, download| match index {
            Some(index) => Source::Index { index, download: Some(download) },
            None => Source::Artifact(download),
        };
        let source = match source {
            StoredSource::SkillMd { .. }
                if files.files().len() > 1 || files.skill_md().executable =>
            {
                return Err("is a lone SKILL.md, yet lists other files or an executable bit");
            }
            StoredSource::SkillMd { index, url } => from(index, Download::SkillMd { url }),
            StoredSource::Archive { index, url, size } => {
                from(index, Download::Archive { url, digest, size })
            }
            StoredSource::Files { index } => Source::Index { index, download: None },
            StoredSource::Git { url, reference, commit, path } => {
                Source::Git { remote: url, reference, commit, path }
            }
            StoredSource::Lock(stored) => stored.into_source(&files)?,
            StoredSource::Folder { path } => Source::Folder { path },
            StoredSource::WebRoot { path } => Source::WebRoot { path },
            StoredSource::File { path } => Source::File { path },
            StoredSource::Npm(stored) => stored.into_source(Ecosystem::Npm)?,
            StoredSource::Pypi(stored) => stored.into_source(Ecosystem::Pypi)?,
        };
        let rename = renamed.map(|StoredRename { from, field }| Rename { from, field });
        let adaptation = match (adapted, rename.is_some() || patch.is_some()) {
            (None, false) => None,
            (Some(UniqueMap(overrides)), true) => {
                let files = files
                    .with_overrides(overrides)
                    .map_err(|_| "has `adapted` files that don't make a skill")?;
                Some(Adaptation { rename, patch, files })
            }
            (None, true) => return Err("has `renamed` or `patch`, and no `adapted`"),
            (Some(_), false) => return Err("has `adapted`, and neither `renamed` nor `patch`"),
        };
        let folders = &folders | &dirs;
        let pin = Pin {
            source,
            files,
            adaptation,
            folders,
            dirs,
            terms,
            allow,
            tolerated,
            needs,
            is_dependency,
            held,
            plugin,
            lacks,
        };
        if pin.plugin.is_none()
            && [&pin.files, pin.copy_files()].iter().any(|it| it.get(SKILL_MD).is_none())
        {
            return Err("has no SKILL.md");
        }
        if version == 1 && pin.folders.is_empty() {
            return Err("has no folders");
        }
        if pin.digest() != digest {
            return Err("has a digest that doesn't match its files");
        }
        Ok(pin)
    }
}

impl From<&Pin> for StoredPin {
    fn from(pin: &Pin) -> Self {
        let Pin {
            source,
            files,
            adaptation,
            folders,
            dirs,
            terms,
            allow,
            tolerated,
            needs,
            is_dependency,
            held,
            plugin,
            lacks,
        } = pin.clone();
        let renamed =
            pin.rename().cloned().map(|Rename { from, field }| StoredRename { from, field });
        Self {
            digest: pin.digest(),
            source: source.into(),
            folders: &folders - &dirs,
            dirs: &folders & &dirs,
            terms,
            allow,
            tolerated,
            needs,
            dependency: is_dependency,
            held,
            plugin,
            lacks,
            renamed,
            patch: pin.patch(),
            adapted: adaptation.map(|adapted| UniqueMap(files.overrides_for(&adapted.files))),
            files,
        }
    }
}

impl From<Source> for StoredSource {
    fn from(source: Source) -> Self {
        let from = |index, download| match download {
            Download::SkillMd { url } => StoredSource::SkillMd { index, url },
            Download::Archive { url, size, .. } => StoredSource::Archive { index, url, size },
        };
        match source {
            Source::Index { index, download: Some(download) } => from(Some(index), download),
            Source::Index { index, download: None } => StoredSource::Files { index },
            Source::Artifact(download) => from(None, download),
            Source::Git { remote, reference, commit, path } => {
                StoredSource::Git { url: remote, reference, commit, path }
            }
            Source::Lock { address, entry } => {
                StoredSource::Lock(StoredLockSource::new(address, *entry))
            }
            Source::Folder { path } => StoredSource::Folder { path },
            Source::WebRoot { path } => StoredSource::WebRoot { path },
            Source::File { path } => StoredSource::File { path },
            Source::Package { package, version, path, workspace } => {
                let stored =
                    StoredPackage { package: package.name().to_owned(), version, path, workspace };
                match package.ecosystem() {
                    Ecosystem::Npm => StoredSource::Npm(stored),
                    Ecosystem::Pypi => StoredSource::Pypi(stored),
                }
            }
        }
    }
}

/// A JSON object that refuses a repeated key. A careless merge leaves those, and the last would win.
#[derive(Serialize)]
pub(crate) struct UniqueMap<K, V>(pub(crate) BTreeMap<K, V>);

impl<'de, K: Deserialize<'de> + Ord + fmt::Display, V: Deserialize<'de>> Deserialize<'de>
    for UniqueMap<K, V>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(UniqueKeys(PhantomData))
    }
}

struct UniqueKeys<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de> + Ord + fmt::Display, V: Deserialize<'de>> de::Visitor<'de>
    for UniqueKeys<K, V>
{
    type Value = UniqueMap<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some(key) = entries.next_key()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("\"{key}\" is listed twice")));
            }
            map.insert(key, entries.next_value()?);
        }
        Ok(UniqueMap(map))
    }
}
