//! The plugins of a tree, each as a whole, whichever agent's manifest describes it.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use skillmoor_core::{PLUGIN_MANIFEST, SKILL_MD, SkillName, strip_bom};

use super::{join, listed_skills, owner};
use crate::{Discovery, Role, discover::ancestors};

/// Where a folder has several, the first counts. The last is that of Agent Plugins 1.0.
const MANIFESTS: [&str; 4] =
    [PLUGIN_MANIFEST, ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json", STANDARD];
const STANDARD: &str = "plugin.json";
const MARKETPLACES: [&str; 3] =
    [super::MARKETPLACE, ".agents/plugins/marketplace.json", ".cursor-plugin/marketplace.json"];
/// The keys that mean the same in every agent's manifest.
const COMMON_KEYS: [&str; 3] = ["description", "skills", "version"];
/// The parts that an entry in Claude Code's marketplace can give a plugin.
const PARTS: [&str; 7] =
    ["agents", "commands", "hooks", "lspServers", "mcpServers", "outputStyles", "skills"];

/// One plugin that a tree holds or lists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plugin {
    /// Its name, as that of a folder. It is invalid only if no valid one could be made.
    pub name: String,
    /// Its description, as written.
    pub description: Option<String>,
    /// Where its files are.
    pub place: PluginPlace,
}

/// Where a [`Plugin`]'s files are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PluginPlace {
    /// In the same tree.
    Here {
        /// Its folder. The root is `""`.
        folder: String,
        /// The folders in that one, from there, of skills that aren't its own.
        left_out: Vec<String>,
        /// What to write to `.claude-plugin/plugin.json`, if the folder's own lacks something.
        manifest: Option<Vec<u8>>,
    },
    /// In a git repository that a marketplace names.
    Repository {
        /// A URL, or GitHub's `owner/repo`, as written.
        address: String,
        /// A commit, a tag or a branch.
        reference: Option<String>,
        /// Its folder there.
        folder: Option<String>,
        /// The parts that only the marketplace's entry gives it, such as `mcpServers`.
        parts_in_entry: Vec<&'static str>,
    },
    /// In the package of this name, in a registry such as npm's.
    Package(String),
}

impl Plugin {
    /// Whether the file at `path` may describe a plugin, or list some.
    pub fn is_described_by(path: &str) -> bool {
        MARKETPLACES.contains(&path) || MANIFESTS.iter().any(|it| owner(path, it).is_some())
    }

    /// The plugins among `paths`, by name. Those are each SKILL.md, and each file that
    /// [describes](Self::is_described_by) a plugin.
    pub fn find(paths: &[&str], read: impl Fn(&str) -> Option<Vec<u8>>) -> Vec<Self> {
        let json = |path: &str| serde_json::from_slice::<Value>(strip_bom(&read(path)?)).ok();
        let mut tree = Manifests { paths, own: BTreeMap::new() };
        for name in MANIFESTS {
            for path in paths {
                if let Some(folder) = owner(path, name)
                    && !tree.own.contains_key(folder)
                    && let Some(manifest) = json(path).filter(|it| it["name"].is_string())
                    // Many other programs have a file of this name.
                    && (name != STANDARD || is_standard(&manifest))
                {
                    tree.own.insert(folder, (name == PLUGIN_MANIFEST, manifest));
                }
            }
        }
        let mut plugins = BTreeMap::new();
        for path in MARKETPLACES.into_iter().filter(|path| paths.contains(path)) {
            let marketplace = json(path).unwrap_or_default();
            let base = marketplace["metadata"]["pluginRoot"].as_str().unwrap_or_default();
            for entry in marketplace["plugins"].as_array().into_iter().flatten() {
                if let Some(plugin) = tree.listed(entry, base, path == super::MARKETPLACE) {
                    plugins.entry(plugin.name.clone()).or_insert(plugin);
                }
            }
        }
        let mut folders = Vec::from_iter(tree.own.keys().copied());
        folders.retain(|folder| !plugins.values().any(|it| it.folder() == Some(folder)));
        folders.retain(|folder| is_for_use(folder));
        folders.sort_by_key(|folder| folder.split('/').count());
        for plugin in folders.into_iter().filter_map(|it| tree.here(it, &Value::Null, false)) {
            plugins.entry(plugin.name.clone()).or_insert(plugin);
        }
        plugins.into_values().collect()
    }

    /// A whole tree with no manifest as the plugin `name`, as a marketplace elsewhere lists it.
    pub fn of_bare_tree(name: &str, paths: &[&str]) -> Option<Self> {
        let found = Discovery::default().find(paths.iter().copied(), |_| None);
        let skills = found.iter().filter(|skill| skill.role == Role::Skill);
        let skills: Vec<_> = skills.map(|skill| format!("./{}", skill.folder)).collect();
        let entry = serde_json::json!({"name": name, "skills": skills});
        Manifests { paths, own: BTreeMap::new() }.here("", &entry, true)
    }

    /// The folders of the skills that an agent loads from the plugin with these `paths`.
    /// `manifest` is its `.claude-plugin/plugin.json`.
    pub fn skill_folders<'a>(
        manifest: &[u8],
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Vec<&'a str> {
        let manifest: Value = serde_json::from_slice(strip_bom(manifest)).unwrap_or_default();
        let mut listed = skill_paths(&manifest).unwrap_or_default();
        listed.push("skills".to_owned());
        let folders = paths.into_iter().filter_map(|path| owner(path, SKILL_MD));
        folders.filter(|folder| is_listed(folder, &listed)).collect()
    }

    /// Its folder, if it is in the tree that was searched.
    pub fn folder(&self) -> Option<&str> {
        match &self.place {
            PluginPlace::Here { folder, .. } => Some(folder),
            PluginPlace::Repository { .. } | PluginPlace::Package(_) => None,
        }
    }
}

struct Manifests<'a> {
    paths: &'a [&'a str],
    /// Each plugin's own manifest by its folder, and whether that is Claude Code's.
    own: BTreeMap<&'a str, (bool, Value)>,
}

impl Manifests<'_> {
    /// The plugin that one `entry` of a marketplace means.
    fn listed(&self, entry: &Value, base: &str, is_claudes: bool) -> Option<Plugin> {
        let source = &entry["source"];
        let text = |key: &str| source[key].as_str().map(str::to_owned);
        if let Some(package) = text("package") {
            return described(&[entry], PluginPlace::Package(package));
        }
        let path = match text("repo").or_else(|| text("url")) {
            None if source.is_null() => "",
            None => source.as_str().or(source["path"].as_str())?,
            Some(address) => {
                let place = PluginPlace::Repository {
                    address,
                    reference: text("sha").or_else(|| text("ref")),
                    folder: text("path"),
                    parts_in_entry: parts_of(entry).filter(|key| *key != "skills").collect(),
                };
                return described(&[entry], place);
            }
        };
        // Publishers write `source` both with and without `pluginRoot` in front.
        let folders = [join(&[base, path])?, join(&[path])?];
        let has_files = |folder: &&String| self.below(folder).next().is_some();
        self.here(folders.iter().find(has_files).unwrap_or(&folders[1]), entry, is_claudes)
    }

    fn here(&self, folder: &str, entry: &Value, is_claudes_entry: bool) -> Option<Plugin> {
        let (is_claudes, own) = self.own.get(folder).cloned().unwrap_or_default();
        let mut manifest = Map::new();
        for (key, value) in [entry, &own].into_iter().filter_map(Value::as_object).flatten() {
            if key == "name" || COMMON_KEYS.contains(&key.as_str()) {
                manifest.insert(key.clone(), value.clone());
            }
        }
        if let Some(own) = own.as_object().filter(|_| is_claudes) {
            manifest.clone_from(own);
        }
        for key in parts_of(entry).filter(|_| is_claudes_entry) {
            manifest.entry(key).or_insert_with(|| entry[key].clone());
        }
        let mut manifest = Value::Object(manifest);
        let left_out = self.left_out(folder, skill_paths(entry), &manifest);
        // The same source must give the same bytes on every machine.
        manifest.sort_all_objects();
        let manifest = (!is_claudes || manifest != own).then(|| format!("{manifest:#}\n").into());
        described(
            &[entry, &own],
            PluginPlace::Here { folder: folder.to_owned(), left_out, manifest },
        )
    }

    /// Some agents list every SKILL.md below a folder, so a copy mustn't hold those of others.
    /// Plugins that share a folder each list their skills, as `only`.
    fn left_out(&self, folder: &str, only: Option<Vec<String>>, manifest: &Value) -> Vec<String> {
        let is_shared = only.is_some();
        let mut own = only.unwrap_or_else(|| vec!["skills".to_owned()]);
        own.extend(skill_paths(manifest).filter(|_| !is_shared).unwrap_or_default());
        let holds_own =
            |outer: &str| own.iter().any(|it| ancestors(it).any(|above| above == outer));
        let mut left_out = Vec::new();
        for path in self.below(folder) {
            let skill = owner(path, SKILL_MD);
            let plugin = MANIFESTS[..3].iter().find_map(|name| owner(path, name));
            let Some(other) = skill.or(plugin).filter(|it| !it.is_empty()) else { continue };
            let is_others =
                plugin.is_some() || is_shared || other.starts_with('.') || !is_for_use(other);
            let is_own = ancestors(other).chain([other]).any(|it| is_listed(it, &own));
            if is_others && !is_own && !holds_own(other) {
                left_out.push(other.to_owned());
            }
        }
        left_out
    }

    /// The paths in `folder`, from there.
    fn below<'f>(&'f self, folder: &'f str) -> impl Iterator<Item = &'f str> {
        self.paths.iter().filter_map(move |path| match folder {
            "" => Some(*path),
            _ => path.strip_prefix(folder)?.strip_prefix('/'),
        })
    }
}

/// The first of `manifests` that has a name gives it, and so for the description.
fn described(manifests: &[&Value], place: PluginPlace) -> Option<Plugin> {
    let text = |key: &str| manifests.iter().find_map(|manifest| manifest[key].as_str());
    let description = text("description").map(str::to_owned);
    Some(Plugin { name: SkillName::slug(text("name")?), description, place })
}

fn is_standard(manifest: &Value) -> bool {
    manifest["$schema"].as_str().is_some_and(|schema| schema.contains("agent-plugins.org/"))
}

/// Whether `folder` is no test's input, and no draft.
fn is_for_use(folder: &str) -> bool {
    let found = Discovery::default().find([&*format!("{folder}/{SKILL_MD}")], |_| None);
    folder.is_empty() || found.iter().any(|skill| skill.role == Role::Skill)
}

fn parts_of(entry: &Value) -> impl Iterator<Item = &'static str> {
    PARTS.into_iter().filter(|key| !entry[*key].is_null())
}

fn skill_paths(manifest: &Value) -> Option<Vec<String>> {
    let listed = listed_skills(manifest)?;
    Some(listed.iter().filter_map(|path| join(&[path.trim_end_matches('*')])).collect())
}

/// A manifest lists a skill's folder, or the one that holds it.
fn is_listed(folder: &str, listed: &[String]) -> bool {
    listed.iter().any(|it| it == folder || ancestors(folder).next() == Some(it))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn find(files: &[(&str, &str)]) -> Vec<Plugin> {
        let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
        Plugin::find(&paths, |path| Some(files.iter().find(|it| it.0 == path)?.1.into()))
    }

    fn here(plugin: &Plugin) -> (&str, &str, String, Option<Value>) {
        let PluginPlace::Here { folder, left_out, manifest } = &plugin.place else { panic!() };
        let manifest = manifest.as_ref().map(|it| serde_json::from_slice(it).unwrap());
        (&plugin.name, folder, left_out.join(" "), manifest)
    }

    #[test]
    fn every_kind_of_manifest_makes_a_plugin_and_a_fixture_does_not() {
        let standard = r#"{"name": "a.b", "$schema": "https://agent-plugins.org/schemas/1.0.0/x"}"#;
        let plugins = find(&[
            ("a/plugin.json", standard),
            ("b/.claude-plugin/plugin.json", "\u{feff}{\"name\": \"b\", \"hooks\": {}}"),
            ("c/.codex-plugin/plugin.json", r#"{"name": "c", "interface": {}}"#),
            ("d/.cursor-plugin/plugin.json", r#"{"name": "d"}"#),
            ("grafana/plugin.json", r#"{"name": "panel"}"#),
            ("tests/fixtures/e/.claude-plugin/plugin.json", r#"{"name": "e"}"#),
        ]);
        let named = |name| Some(serde_json::json!({"name": name}));
        let expected = [
            ("a-b", "a", named("a.b")),
            ("b", "b", None),
            ("c", "c", named("c")),
            ("d", "d", named("d")),
        ];
        let found: Vec<_> = plugins.iter().map(here).map(|it| (it.0, it.1, it.3)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn plugins_that_share_a_folder_leave_out_each_others_skills() {
        let marketplace = r#"{"plugins": [
            {"name": "docs", "source": "./", "skills": ["./skills/pdf"]},
            {"name": "art", "source": "./", "skills": ["./skills/paint"]}]}"#;
        let plugins = find(&[
            (".claude-plugin/marketplace.json", marketplace),
            ("skills/paint/SKILL.md", ""),
            ("skills/pdf/SKILL.md", ""),
            ("skills/pdf/forms/SKILL.md", ""),
        ]);
        let manifest = serde_json::json!({"name": "docs", "skills": ["./skills/pdf"]});
        assert_eq!(here(&plugins[1]), ("docs", "", "skills/paint".to_owned(), Some(manifest)));
    }

    proptest! {
        #![proptest_config(skillmoor_testkit::seeded())]

        #[test]
        fn no_marketplace_leads_out_of_its_tree(
            source in "(\\.\\./|\\./|/|a/){0,4}a?",
            base in "(\\.\\./|\\./|/|a/){0,2}",
        ) {
            let entry = serde_json::json!({"name": "x", "source": {"source": "local", "path": source}});
            let text = serde_json::json!({"metadata": {"pluginRoot": base}, "plugins": [entry]});
            for plugin in find(&[(MARKETPLACES[1], &text.to_string())]) {
                let folder = plugin.folder().unwrap();
                prop_assert!(!folder.starts_with('/') && !folder.contains(".."));
            }
        }
    }
}
