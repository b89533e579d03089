//! Loads the skills that were discovered, from a source that has folders.

use std::collections::BTreeMap;

use skillmoor_core::{
    Digest, File, Limits, PLUGIN_MANIFEST, Tree, TreeBuilder, TreeError, Warning,
};
use skillmoor_lock::{Manifest, Source};
use skillmoor_skill::FolderKind;

use super::{
    choose::Choice,
    lacks::{self, PluginParts},
    plugins,
};
use crate::{
    Offer, Skill, SourceError, Sources, backend::Loader, download::needs_more_memory,
    name::needs_rename,
};

const BUILD_FILES: [&str; 9] = [
    "CMakeLists.txt",
    "Cargo.toml",
    "Gemfile",
    "build.gradle",
    "composer.json",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
];
/// More files than this, outside the usual subfolders, are no longer a skill's.
const MAX_OTHER_FILES: usize = 40;
/// While one thread waits for git or the disk, the others hash and cache what they have.
const READERS: usize = 4;

/// Reads the skills' folders of one source.
pub(crate) trait FolderReader: Send + Sync {
    /// The digest that a pin of `folder` would have, where that is known without reading it.
    fn known_digest(&self, _folder: &str) -> Option<Digest> {
        None
    }

    /// Gets ready to read all of `folders`, where doing that at once is faster.
    fn prepare(&self, _sources: &Sources, _folders: &[Folder]) -> Result<(), SourceError> {
        Ok(())
    }

    fn read(&self, sources: &Sources, folder: Folder) -> Result<(Tree, Source), SourceError>;

    /// The names of the files directly in `folder`.
    fn files_in(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// One of a plugin's settings files.
    fn read_file(&self, _path: &str) -> Option<Vec<u8>> {
        None
    }
}

/// A skill's folder in a source.
#[derive(Clone, Copy)]
pub(crate) struct Folder<'a> {
    pub(crate) path: &'a str,
    /// The folders of other skills below it, from this one.
    pub(super) left_out: &'a [String],
    /// A plugin's pin names the folder that was searched, where its marketplace is found again.
    pub(crate) is_plugin: bool,
    /// A plugin's manifest, in place of the one that the folder has.
    pub(super) manifest: Option<&'a [u8]>,
}

impl<'a> Folder<'a> {
    /// The source's root, with everything in it.
    pub(crate) const WHOLE: Self = Self::whole("");

    pub(crate) const fn whole(path: &'a str) -> Self {
        Self { path, left_out: &[], is_plugin: false, manifest: None }
    }

    /// A tree with the files that don't come from the folder.
    pub(crate) fn start_tree(&self, limits: Limits) -> Result<TreeBuilder, TreeError> {
        let mut tree = TreeBuilder::new(limits);
        if let Some(manifest) = self.manifest {
            tree.file(PLUGIN_MANIFEST.parse()?, File::new(manifest, false))?;
        }
        Ok(tree)
    }

    /// Whether the file at `path`, from this folder, belongs to its skill.
    pub(crate) fn owns(&self, path: &str) -> bool {
        let is_in = |other: &String| {
            path.strip_prefix(other.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        !(self.left_out.iter().any(is_in) || (self.manifest.is_some() && path == PLUGIN_MANIFEST))
    }
}

pub(super) struct FolderLoader<R> {
    pub(super) reader: R,
    pub(super) choices: Vec<Choice>,
    pub(super) plugins: Vec<PluginParts>,
    pub(super) left_out: BTreeMap<String, Vec<String>>,
    pub(super) flatten: bool,
    pub(super) is_repository: bool,
}

impl<R: FolderReader> Loader for FolderLoader<R> {
    fn load(&self, sources: &Sources, offers: &[&Offer]) -> Vec<Result<Skill, SourceError>> {
        let all: Vec<_> = offers.iter().flat_map(|offer| self.folders_of(offer)).collect();
        if let Err(error) = self.reader.prepare(sources, &all) {
            return vec![Err(error); offers.len()];
        }
        let load = |offer: &&Offer, limits| {
            (self.load_one(&sources.clone().limits(limits), offer), limits)
        };
        let needs_more = |(result, given): &(Result<Skill, SourceError>, Limits)| {
            result.as_ref().is_err_and(|error| needs_more_memory(error, *given, sources.limits))
        };
        let loaded =
            skillmoor_os::map_in_bounded_memory(offers, READERS, sources.limits, load, needs_more);
        let mut skills: Vec<_> = loaded.into_iter().map(|(skill, _)| skill).collect();
        if let Some(first) = skills.iter_mut().flatten().next() {
            first.warnings.extend(self.which_builds(offers));
        }
        skills
    }

    fn pin_digest(&self, _: &Sources, offer: &Offer) -> Result<Option<Digest>, SourceError> {
        Ok(match self.choices.get(offer.position).map(|choice| &choice.folders[..]) {
            Some([folder]) => self.reader.known_digest(folder),
            _ => None,
        })
    }
}

impl<R: FolderReader> FolderLoader<R> {
    fn folders_of<'a>(&'a self, offer: &'a Offer) -> Vec<Folder<'a>> {
        if let Some(plugin) = &offer.plugin {
            return Vec::from_iter(Folder::of_plugin(plugin));
        }
        let paths = match offer.is_contested {
            true => self.choices[offer.position].folders.iter(),
            false => offer.folder.as_slice().iter(),
        };
        let left_out = |path: &str| self.left_out.get(path).map_or(&[][..], Vec::as_slice);
        paths.map(|path| Folder { left_out: left_out(path), ..Folder::whole(path) }).collect()
    }

    fn load_one(&self, sources: &Sources, offer: &Offer) -> Result<Skill, SourceError> {
        if let Some(plugin) = &offer.plugin {
            return plugins::load(sources, &self.reader, plugin);
        }
        let folders = self.folders_of(offer);
        let (tree, source) = self.reader.read(sources, folders[0])?;
        let mut warnings = Vec::new();
        if self.is_repository && folders[0].path.is_empty() && holds_a_code_base(&tree) {
            let message = format!(
                "{} is at the root of its repository, so all {} files of that are installed with it",
                offer.name,
                tree.files().len()
            );
            let hint = "its publisher can move it to a folder of its own, such as skills/NAME";
            warnings.push(Warning::new("root-skill", message).with_hint(hint));
        }
        sources.cache_files(&tree);
        let is_a_siblings = |path: &str| {
            self.choices
                .iter()
                .flat_map(|it| &it.folders)
                .any(|it| path.starts_with(&format!("{it}/")))
        };
        let lacks = lacks::find(
            &self.reader,
            (folders[0].path, &tree),
            self.plugin_around(folders[0].path),
            is_a_siblings,
        );
        let needs_rename = self.flatten && needs_rename(tree.skill_md().bytes(), &offer.name);
        let skill = sources.store_skill(offer.name.parse()?, tree, source, false);
        let skill = Skill { needs_rename, warnings, lacks, ..skill };
        for other in &folders[1..] {
            if Manifest::of(&self.reader.read(sources, *other)?.0) != *skill.tree.manifest() {
                let [first, other] = [folders[0], *other].map(|it| format!("./{}", it.path));
                return Err(SourceError::Conflict { first, other });
            }
        }
        Ok(skill)
    }

    /// The innermost plugin that holds the skill in `folder`.
    fn plugin_around(&self, folder: &str) -> Option<&PluginParts> {
        let holds = |plugin: Folder| match plugin.path {
            "" => plugin.owns(folder),
            path => folder
                .strip_prefix(path)
                .and_then(|it| it.strip_prefix('/'))
                .is_some_and(|it| plugin.owns(it)),
        };
        let around =
            self.plugins.iter().filter(|it| Folder::of_plugin(&it.plugin).is_some_and(holds));
        around.max_by_key(|it| it.plugin.folder().map(str::len))
    }

    /// One line for each agent's folder, however many skills come from it.
    fn which_builds(&self, offers: &[&Offer]) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        for choice in offers.iter().filter_map(|offer| self.choices.get(offer.position)) {
            if let (true, Some((agent_folder, _))) =
                (choice.is_build, choice.folders[0].rsplit_once('/'))
            {
                by_agent.entry(agent_folder).or_default().push(&choice.folders[0]);
            }
        }
        for (agent_folder, taken) in by_agent {
            let what = match &taken[..] {
                [folder] => (*folder).clone(),
                _ => format!("{} skills from {agent_folder}", taken.len()),
            };
            let message =
                format!("the source has a build for each of several agents: taking {what}");
            warnings
                .push(Warning::new("agent-build", message).with_hint("--path DIR takes another"));
        }
        warnings
    }
}

fn holds_a_code_base(tree: &Tree) -> bool {
    let is_other = |path: &&str| {
        path.split_once('/').is_none_or(|(folder, _)| {
            !FolderKind::of(folder).is_some_and(FolderKind::is_usual_in_a_skill)
        })
    };
    let others = tree.files().map(|(path, _)| path.as_str()).filter(is_other).count();
    let is_built = BUILD_FILES.iter().any(|name| tree.get(name).is_some());
    others > MAX_OTHER_FILES
        || (is_built && ["src", "lib", "packages"].iter().any(|it| tree.contains(it)))
}
