//! Offers the plugins of a source that has folders, and loads one whole.

use std::collections::BTreeMap;

use skillmoor_core::{PLUGIN_MANIFEST, RelPath, SkillName, Warning};
use skillmoor_skill::{Plugin, PluginPlace};

use super::{Folder, FolderReader, Listing, skill_md_in};
use crate::{
    Freshness, Offer, Offering, Skill, SourceError, Sources, Spec, StoredTree, Wishes,
    name::Identity,
};

/// In front of a plugin's name among a source's offers. A plugin often has a skill of its own name.
pub const PLUGIN_PREFIX: &str = "plugin:";

impl Listing<'_> {
    /// Whether the source is opened for pins of plugins. It then offers only plugins, by plain names.
    pub(super) fn is_for_plugins(&self) -> bool {
        self.pins.iter().any(|(_, (_, pin))| pin.plugin.is_some())
    }

    pub(super) fn plugin_offers(&self, wishes: &Wishes) -> Vec<Offer> {
        let pinned = self.pins.first().filter(|_| self.is_for_plugins());
        let mut plugins = Plugin::find(&self.paths, self.read);
        if plugins.is_empty()
            && let Some(name) =
                pinned.map(|(_, (name, _))| name.as_str()).or(wishes.plugin.as_deref())
        {
            plugins.extend(Plugin::of_bare_tree(name, &self.paths));
        }
        let prefix = if pinned.is_some() { "" } else { PLUGIN_PREFIX };
        let to_offer = |plugin: Plugin| Offer {
            problem: plugin.name.parse::<SkillName>().err().map(Into::into),
            listed: false,
            plugin: Some(plugin.clone()),
            ..Offer::new(format!("{prefix}{}", plugin.name), plugin.description)
        };
        plugins.into_iter().map(to_offer).collect()
    }
}

impl<'a> Folder<'a> {
    /// `None` if `plugin` is in another repository.
    pub(super) fn of_plugin(plugin: &'a Plugin) -> Option<Self> {
        let PluginPlace::Here { folder, left_out, manifest } = &plugin.place else { return None };
        Some(Self { path: folder, left_out, is_plugin: true, manifest: manifest.as_deref() })
    }
}

pub(super) fn load(
    sources: &Sources,
    reader: &impl FolderReader,
    plugin: &Plugin,
) -> Result<Skill, SourceError> {
    let Some(folder) = Folder::of_plugin(plugin) else { return follow(sources, plugin) };
    let (tree, source) = reader.read(sources, folder)?;
    if folder.manifest.is_some() && tree.files().len() == 1 && !folder.path.is_empty() {
        let what = format!("{} of the plugin {}", folder.path, plugin.name);
        return Err(SourceError::NoFolder(what));
    }
    sources.cache_files(&tree);
    Ok(Skill { is_plugin: true, ..sources.store_skill(plugin.name.parse()?, tree, source, false) })
}

/// Loads a plugin from the repository that a marketplace names. Its pin names that one too.
fn follow(sources: &Sources, plugin: &Plugin) -> Result<Skill, SourceError> {
    let (address, reference, folder, parts_in_entry) = match &plugin.place {
        PluginPlace::Repository { address, reference, folder, parts_in_entry } => {
            (address, reference, folder, parts_in_entry)
        }
        PluginPlace::Package(package) => return Err(SourceError::PluginInPackage(package.clone())),
        PluginPlace::Here { .. } => unreachable!("it has no folder here"),
    };
    let spec = Spec::of_listed_repository(address, reference.as_deref())?;
    let spec = spec.within(folder.as_deref().unwrap_or_default())?;
    let spec = spec.wishing(Wishes { plugin: Some(plugin.name.clone()), ..Wishes::NONE });
    let offering = sources.open(&spec, Freshness::Revalidate)?;
    // Only plugins that are there count, so that two marketplaces can't lead in a circle.
    let here = || offering.plugins().filter(|offer| offer.plugin_folder().is_some());
    let offer = here()
        .find(|offer| offer.plugin_name() == Some(&plugin.name))
        .or_else(|| here().find(|offer| offer.plugin_folder() == Some("")))
        .ok_or_else(|| offering.not_offered(&format!("{PLUGIN_PREFIX}{}", plugin.name)))?;
    let mut skill = offering.load(&[offer], |_| false).remove(0)?;
    if !parts_in_entry.is_empty() {
        let message = format!(
            "{} is pinned as {spec} has it, without the {} that only the marketplace gives it",
            skill.name,
            parts_in_entry.join(" and ")
        );
        skill.warnings.push(Warning::new("plugin-partial", message));
    }
    Ok(skill)
}

impl Offering<'_> {
    /// Every plugin, by name. Each one's name starts with `plugin:`.
    pub fn plugins(&self) -> impl Iterator<Item = &Offer> {
        self.all_offers().filter(|offer| offer.plugin.is_some())
    }
}

impl Offer {
    /// The name that it is pinned under, if it is a whole plugin.
    pub fn plugin_name(&self) -> Option<&str> {
        Some(&self.plugin.as_ref()?.name)
    }

    fn plugin_folder(&self) -> Option<&str> {
        self.plugin.as_ref()?.folder()
    }
}

impl StoredTree {
    /// The skills of the plugin with these files, and their folders in it.
    pub fn skills_of_plugin(&self) -> BTreeMap<SkillName, RelPath> {
        let manifest = self.read(PLUGIN_MANIFEST).unwrap_or_default();
        let paths = self.manifest().files().map(|(path, _)| path.as_str());
        let mut skills = BTreeMap::new();
        for folder in Plugin::skill_folders(&manifest, paths) {
            let skill_md = self.read(&skill_md_in(folder)).unwrap_or_default();
            let name = Identity::of(&skill_md, folder.rsplit('/').next().unwrap_or(folder)).name;
            if let (Ok(name), Ok(folder)) = (name.parse(), folder.parse()) {
                skills.entry(name).or_insert(folder);
            }
        }
        skills
    }
}
