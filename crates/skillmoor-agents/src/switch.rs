//! Whether a skill is switched off, and the setting with which a user does that.

use camino::Utf8PathBuf;
use serde_json::{Value, json};
use skillmoor_core::SKILL_MD;
use wildmatch::WildMatch;

use crate::{Cause, InstalledPlugin, Origin, Setup, SkillEntry, Switch, Trust};

/// An agent's setting for switching single skills off.
pub(crate) struct SkillSetting {
    pub(crate) keys: &'static [&'static str],
    pub(crate) form: Form,
    /// The user's file, by its usual path in the home folder.
    pub(crate) user_file: &'static str,
    /// The project's file, if the setting works there.
    pub(crate) project_file: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// A list of the skills that are off.
    List { matches: fn(&str, &str) -> bool },
    /// A word for each skill's name. The word `on` overrides a weaker file.
    Map { off: &'static str, on: Option<&'static str> },
    /// Codex's list of tables, each with a `path` or a `name`.
    Paths,
}

impl Form {
    pub(crate) const NAMES: Self =
        Self::List { matches: |item, name| item.trim().eq_ignore_ascii_case(name) };
}

pub(crate) fn matches_pattern(pattern: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(pattern.trim()).matches(name)
}

/// The switch of an agent that has a [`Form::List`].
pub(crate) fn in_list(setup: &Setup, entry: &SkillEntry) -> Option<Switch> {
    let setting = setup.agent.rules().skill_setting.as_ref()?;
    let Form::List { matches } = setting.form else { return None };
    setup.settings.iter().find_map(|file| {
        let item = file.texts(setting.keys).find(|item| matches(item, &entry.name))?;
        let names_it = item.trim().eq_ignore_ascii_case(&entry.name);
        Some(Switch { names_it, ..Switch::general(&file.path, setting.keys.join(".")) })
    })
}

/// How to switch one skill, or one plugin, off and on in an agent's settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Toggle {
    /// The file that does it for this project, if the agent has one. A team may share it.
    pub project_file: Option<Utf8PathBuf>,
    /// The user's own file.
    pub user_file: Utf8PathBuf,
    /// Where the setting is in either file.
    pub keys: Vec<String>,
    /// What to write there.
    pub form: ToggleForm,
    /// Whether it names a project's file, and so holds for that project alone, even in `user_file`.
    pub names_project_file: bool,
}

/// What a [`Toggle`] writes.
#[derive(Debug, Clone, PartialEq)]
pub enum ToggleForm {
    /// An item of a list.
    Item {
        /// The item to add.
        off: Value,
        /// Other items that switch the same skill off.
        alike: Vec<Value>,
    },
    /// A value of its own.
    Value {
        /// The value that switches it off.
        off: Value,
        /// The value that overrides a weaker file's, if there is one.
        on: Option<Value>,
    },
    /// `true` or `false`. To leave it out would uninstall the plugin.
    Flag,
}

impl Setup {
    /// The setting or variable that switches `entry` off, whether or not it is also hidden otherwise.
    pub fn switch_of(&self, entry: &SkillEntry) -> Option<Switch> {
        match &entry.cause {
            Some(Cause::SwitchedOff(switch)) if !entry.is_listed() => Some(switch.clone()),
            _ => (self.agent.rules().switch)(self, entry),
        }
    }

    /// Whether settings switch off the skill in a folder of this `name`. No skill is read.
    pub fn switched_off(&self, name: &str) -> bool {
        let in_folder = |(origin, folder): &(Origin, Utf8PathBuf)| {
            SkillEntry::new(folder.join(name).join(SKILL_MD), *origin, folder)
        };
        let copies: Vec<_> = self.folders.iter().map(in_folder).collect();
        let copy = copies.iter().find(|copy| copy.path.exists()).or(copies.first());
        copy.is_some_and(|copy| self.switch_of(copy).is_some())
    }

    /// Whether `permissions.deny` refuses each call of the skill `name`, which is listed all the same.
    pub fn denies_calls_of(&self, name: &str) -> bool {
        let rule = format!("Skill({name})");
        self.settings
            .iter()
            .any(|file| file.texts(&["permissions", "deny"]).into_iter().any(|it| it == rule))
    }

    /// Whether `switch` is this user's own choice about one skill, and not their team's.
    pub(crate) fn is_personal(&self, switch: &Switch) -> bool {
        let Some(file) = switch.place.as_ref().filter(|_| switch.names_it) else { return false };
        let is_users =
            |layer: &crate::SettingsLayer| layer.path == *file && layer.origin == Origin::User;
        self.settings.iter().any(is_users) || !self.is_shared_by_project(file)
    }

    /// What `skillmoor disable` takes to switch `entry`: its name, or else its plugin's id.
    pub(crate) fn name_to_switch<'a>(&'a self, entry: &'a SkillEntry) -> &'a str {
        let plugin = self.plugin_of(entry).filter(|_| self.switches_whole_plugins());
        plugin.map_or(&entry.name, |plugin| &plugin.id)
    }

    /// The installed plugin that `entry` is part of.
    pub fn plugin_of(&self, entry: &SkillEntry) -> Option<&InstalledPlugin> {
        let holds_it = |plugin: &&InstalledPlugin| entry.path.starts_with(&plugin.root);
        self.plugins.iter().find(holds_it).filter(|_| entry.origin == Origin::Plugin)
    }

    /// Whether it can switch a plugin's skills only all together.
    pub fn switches_whole_plugins(&self) -> bool {
        self.agent.id() == "claude-code"
    }

    /// How to switch `entry`, if the agent can. That may [take its whole plugin](Self::switches_whole_plugins).
    pub fn toggle(&self, entry: &SkillEntry) -> Option<Toggle> {
        let setting = self.agent.rules().skill_setting.as_ref()?;
        if let Some(plugin) = self.plugin_of(entry).filter(|_| self.switches_whole_plugins()) {
            let keys = vec!["enabledPlugins".to_owned(), plugin.id.clone()];
            return Some(self.toggle_in_usual_files(setting, keys, ToggleForm::Flag));
        }
        let mut keys: Vec<_> = setting.keys.iter().map(|key| (*key).to_owned()).collect();
        let form = match setting.form {
            Form::List { .. } => ToggleForm::Item { off: json!(entry.name), alike: Vec::new() },
            Form::Map { off, on } => {
                keys.push(entry.name.clone());
                ToggleForm::Value { off: off.into(), on: on.map(Value::from) }
            }
            Form::Paths => {
                let real = skillmoor_os::canonical(&entry.path).unwrap_or(entry.path.clone());
                let [by_path, by_real_path] =
                    [&entry.path, &real].map(|path| json!({"path": path, "enabled": false}));
                let by_name = json!({"name": entry.name, "enabled": false});
                // A plugin's path changes with its version.
                let off = if entry.origin == Origin::Plugin { &by_name } else { &by_path }.clone();
                ToggleForm::Item { off, alike: vec![by_path, by_real_path, by_name] }
            }
        };
        let names_project_file =
            matches!(setting.form, Form::Paths) && entry.origin == Origin::Project;
        Some(Toggle { names_project_file, ..self.toggle_in_usual_files(setting, keys, form) })
    }

    fn toggle_in_usual_files(
        &self,
        setting: &SkillSetting,
        keys: Vec<String>,
        form: ToggleForm,
    ) -> Toggle {
        let root = self.git_root().unwrap_or(&self.cwd);
        // Some agents read only the current directory's settings, and never its parents'.
        let reads_parents = self.agent.rules().settings.project_files.is_empty();
        let directory =
            if reads_parents && self.main_checkout().is_none() { root } else { &self.cwd };
        let user_file = self.home.path_for(self.agent, setting.user_file);
        let project_file = setting.project_file.map(|name| directory.join(name));
        let is_read = directory != self.home.path() && self.trust != Trust::Refused;
        let project_file = project_file.filter(|_| is_read);
        Toggle { project_file, user_file, keys, form, names_project_file: false }
    }
}
