use std::collections::{BTreeMap, BTreeSet};

use skillmoor_core::{Digest, RelPath, SkillName};

use crate::{Adaptation, Download, GitRef, Lacks, Manifest, PinnedPlugin, Source};

/// Every pinned skill of one project, or of one user.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lockfile {
    /// The pins, by the name of the folder that each is installed as.
    pub skills: BTreeMap<SkillName, Pin>,
}

impl Lockfile {
    /// The pin that a user means by `typed`, which may be a name as its author wrote it, such as
    /// `PDF Tools (v2)`.
    pub fn find(&self, typed: &str) -> Option<(&SkillName, &Pin)> {
        self.skills.get_key_value(&SkillName::from_typed(typed).ok()?)
    }

    /// The pin that has copies called `name`: its own, or those of a plugin's skill.
    pub fn owner_of(&self, name: &SkillName) -> Option<(&SkillName, &Pin)> {
        let has_it = |(_, pin): &(_, &Pin)| pin.loose_skills().any(|skill| skill == name);
        self.skills.get_key_value(name).or_else(|| self.skills.iter().find(has_it))
    }

    /// The pins that need `name`.
    pub fn needing<'a>(&'a self, name: &'a SkillName) -> impl Iterator<Item = &'a SkillName> {
        self.skills.iter().filter(move |(_, pin)| pin.needs.contains(name)).map(|(name, _)| name)
    }

    /// The dependencies that no skill needs any more, directly or through others.
    pub fn orphans(&self) -> BTreeSet<&SkillName> {
        let (mut orphans, mut pending) = (BTreeSet::new(), Vec::new());
        for (name, pin) in &self.skills {
            if pin.is_dependency {
                orphans.insert(name);
            } else {
                pending.push(pin);
            }
        }
        while let Some(pin) = pending.pop() {
            let needed = pin.needs.iter().filter(|name| orphans.remove(name));
            pending.extend(needed.map(|name| &self.skills[name]));
        }
        orphans
    }
}

/// One skill's exact bytes, where they came from, and where they go.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    /// Where the bytes came from.
    pub source: Source,
    pub(crate) files: Manifest,
    /// How the copies differ from [upstream's files](Self::upstream_files), if they do.
    pub adaptation: Option<Adaptation>,
    /// The skills folders that hold a copy.
    pub folders: BTreeSet<RelPath>,
    /// Those of `folders` that are the user's own, and no agent's.
    pub dirs: BTreeSet<RelPath>,
    /// Words of which the description must name one.
    pub terms: Vec<String>,
    /// Rules that the user waived.
    pub allow: BTreeSet<String>,
    /// Rules that these bytes break with no harm to the chosen agents, so that they only warn.
    pub tolerated: BTreeSet<String>,
    /// The skills that it can't work without, pinned or not.
    pub needs: BTreeSet<SkillName>,
    /// Whether it was installed only because another skill needs it.
    pub is_dependency: bool,
    /// The commit or tag at which the user holds it. `update` passes over such a pin.
    pub held: Option<GitRef>,
    /// Set if its files are a whole plugin, and not one skill.
    pub plugin: Option<PinnedPlugin>,
    /// What it uses from outside its folder.
    pub lacks: Lacks,
}

impl Pin {
    /// The skills that it needs and that `lock` doesn't have, as after `--no-deps`.
    pub fn missing_needs<'a>(&'a self, lock: &'a Lockfile) -> impl Iterator<Item = &'a SkillName> {
        self.needs.iter().filter(|name| lock.owner_of(name).is_none())
    }

    /// A pin with no folders, terms or allowances yet.
    pub fn new(source: Source, files: Manifest) -> Self {
        Self {
            source,
            files,
            adaptation: None,
            folders: BTreeSet::new(),
            dirs: BTreeSet::new(),
            terms: Vec::new(),
            allow: BTreeSet::new(),
            tolerated: BTreeSet::new(),
            needs: BTreeSet::new(),
            is_dependency: false,
            held: None,
            plugin: None,
            lacks: Lacks::default(),
        }
    }

    /// Whether it has a copy in some agent's folder, and not only in folders of the user's own.
    pub fn is_for_agents(&self) -> bool {
        !self.folders.is_subset(&self.dirs)
    }

    /// The skills of a plugin that have copies of their own, for agents that load no plugin.
    pub fn loose_skills(&self) -> impl Iterator<Item = &SkillName> {
        self.plugin.iter().filter(|it| !it.skills_only.is_empty()).flat_map(|it| it.skills.keys())
    }

    /// One digest for what the pin says is true: that this source has these files.
    pub fn claim(&self) -> Digest {
        let source = serde_json::to_string(&self.source).expect("every key is text");
        Digest::of(format!("{source}\n{}", self.files.digest()).as_bytes())
    }

    /// Upstream's digest: the artifact's where there is one artifact, and otherwise [`Manifest::digest`].
    pub fn digest(&self) -> Digest {
        match self.source.download() {
            Some(Download::SkillMd { .. }) => self.files.skill_md().digest,
            Some(Download::Archive { digest, .. }) => *digest,
            None => self.files.digest(),
        }
    }
}
