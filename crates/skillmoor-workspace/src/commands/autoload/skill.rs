//! Finds a rule's skill, and decides whether its text may be given.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_agents::{Agent, Cause, Launch, Origin, SkillEntry};
use skillmoor_autoload::{HookedAgent, Pointer, Rule, SkillText};
use skillmoor_core::{FaultClass, Hint, Invocation, Limits, SKILL_MD, Tree, decode_text};
use skillmoor_install::{Installer, Options};
use skillmoor_lock::Pin;
use skillmoor_skill::Document;

use crate::{
    Error, Workspace,
    commands::usage::{SkillTerms, terms_of},
};

/// A skill of the project, or under `-g` of the user.
pub(super) struct Located {
    /// The name of its folder, which its rule has.
    pub(super) name: String,
    folder: Utf8PathBuf,
    pin: Option<Pin>,
}

pub(super) struct Locator<'a> {
    workspace: &'a Workspace,
    pinned: BTreeMap<Utf8PathBuf, Pin>,
    unpinned: OnceCell<Vec<SkillEntry>>,
}

impl<'a> Locator<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Result<Self, Error> {
        Ok(Self {
            workspace,
            pinned: workspace.project.pinned_copies()?,
            unpinned: OnceCell::new(),
        })
    }

    /// A pinned skill wins over another folder of its name, and is found even with no copy on disk.
    pub(super) fn find(&self, name: &str) -> Option<Located> {
        let pinned = |name: &str| {
            let mut copies =
                self.pinned.iter().filter(|(folder, _)| folder.file_name() == Some(name));
            let (folder, pin) =
                copies.clone().find(|(folder, _)| folder.is_dir()).or(copies.next())?;
            Some(Located { name: name.to_owned(), folder: folder.clone(), pin: Some(pin.clone()) })
        };
        pinned(name).or_else(|| {
            let entry = self
                .on_disk()
                .iter()
                .filter(|entry| entry.answers_to(name))
                .min_by_key(|entry| !entry.folder().ends_with(name))?;
            let name = entry.folder().file_name()?;
            pinned(name).or(Some(Located {
                name: name.to_owned(),
                folder: entry.folder().to_owned(),
                pin: None,
            }))
        })
    }

    pub(super) fn require(&self, name: &str) -> Result<Located, Error> {
        self.find(name).ok_or_else(|| {
            let known = BTreeSet::from_iter(self.on_disk().iter().map(|entry| entry.name.as_str()));
            let nearest = skillmoor_source::nearest_names(name, known);
            let (place, hint) = match self.workspace.settings.global {
                true => ("among your own skills", "for a project's skill, leave -g out"),
                false => ("in this project", "for a skill of your own, add -g"),
            };
            let hint = if nearest.is_empty() {
                hint.to_owned()
            } else {
                format!("the nearest names are: {}; {hint}", nearest.join(", "))
            };
            Error::new(
                FaultClass::Refused,
                "no-such-skill",
                format!("there is no skill {name:?} {place}"),
                hint,
            )
        })
    }

    /// With a path that holds on another machine too.
    pub(super) fn pointer(&self, skill: &Located, rule: Rule) -> Pointer {
        let (workspace, file) = (self.workspace, skill.folder.join(SKILL_MD));
        let file = match workspace.settings.global {
            true => {
                Invocation { home: Some(workspace.home.path().to_owned()), ..Invocation::default() }
                    .path(&file)
            }
            false => skillmoor_os::relative(&file, workspace.project.root()),
        };
        Pointer { name: skill.name.clone(), file, rule }
    }

    /// The skills of this scope that any agent with hooks, or of the project's, finds.
    fn on_disk(&self) -> &[SkillEntry] {
        self.unpinned.get_or_init(|| {
            let hooked =
                HookedAgent::ALL.into_iter().filter_map(|agent| Agent::named(agent.id()).ok());
            let agents = hooked.chain(self.workspace.config.agents.iter().copied());
            agents.flat_map(|agent| entries(self.workspace, agent)).collect()
        })
    }
}

fn entries(workspace: &Workspace, agent: &'static Agent) -> Vec<SkillEntry> {
    let origin = if workspace.settings.global { Origin::User } else { Origin::Project };
    let mut entries = workspace.setup(agent, Launch::default()).predict().entries;
    entries.retain(|entry| {
        entry.origin == origin
            && entry.path.ends_with(SKILL_MD)
            && entry.cause != Some(Cause::UnsafeLink)
    });
    entries
}

impl Located {
    /// The copy that `agent` finds, if it finds one.
    pub(super) fn entry_for(
        &self,
        workspace: &Workspace,
        agent: &'static Agent,
    ) -> Option<SkillEntry> {
        let copies = entries(workspace, agent)
            .into_iter()
            .filter(|entry| entry.folder().ends_with(&self.name));
        copies.min_by_key(|entry| !entry.is_listed())
    }

    /// Whether it has a copy in the folder that `agent` reads first.
    pub(super) fn is_pinned_for(&self, workspace: &Workspace, agent: &Agent) -> bool {
        let folder = workspace.folders_read_by(agent).first();
        self.pin.as_ref().zip(folder).is_some_and(|(pin, folder)| pin.folders.contains(folder))
    }

    pub(super) fn terms(&self, workspace: &Workspace) -> SkillTerms {
        let text = self.admitted_text(workspace).unwrap_or_default();
        terms_of(&self.name, self.pin.as_ref(), || text)
    }

    /// Whether the user, or the skill itself, keeps it from this agent's model.
    pub(super) fn is_kept_from(&self, workspace: &Workspace, agent: &'static Agent) -> bool {
        self.keeps(workspace, agent, self.entry_for(workspace, agent).as_ref())
    }

    fn keeps(
        &self,
        workspace: &Workspace,
        agent: &'static Agent,
        entry: Option<&SkillEntry>,
    ) -> bool {
        // `paths` only delays a skill until a file calls for it, as a rule does.
        let is_hidden = |entry: &SkillEntry| matches!(entry.cause, Some(Cause::OnPurpose(field)) if !field.contains("paths"));
        let setup = workspace.setup(agent, Launch::default());
        entry.is_some_and(|entry| entry.is_disabled() || is_hidden(entry))
            || setup.switched_off(&self.name)
            || setup.denies_calls_of(&self.name)
    }

    /// What a hook gives `agent`, unless it may give nothing.
    pub(super) fn text_for(
        &self,
        workspace: &Workspace,
        agent: &'static Agent,
    ) -> Option<SkillText> {
        let (text, entry) = (self.admitted_text(workspace).ok()?, self.entry_for(workspace, agent));
        if self.keeps(workspace, agent, entry.as_ref()) {
            return None;
        }
        let own_copy = entry.as_ref().map(SkillEntry::folder).filter(|folder| self.is_copy(folder));
        Some(SkillText {
            name: self.name.clone(),
            listed_name: entry.as_ref().map_or(&self.name, |entry| &entry.name).clone(),
            folder: own_copy.unwrap_or(&self.folder).to_owned(),
            body: Document::parse(&text).body().to_owned(),
        })
    }

    fn is_own(&self, workspace: &Workspace) -> bool {
        let folder = skillmoor_os::resolve(&self.folder);
        folder.is_ok_and(|folder| workspace.own_places().is_ok_and(|own| own.contains(&folder)))
    }

    fn is_copy(&self, folder: &Utf8Path) -> bool {
        let skills = folder.parent().unwrap_or(folder);
        self.pin.iter().flat_map(|pin| &pin.folders).any(|pinned| skills.ends_with(pinned.as_str()))
    }

    /// Its SKILL.md, as the lock has it, if that passes the checks of an install.
    pub(super) fn admitted_text(&self, workspace: &Workspace) -> Result<String, Error> {
        let name = &self.name;
        let refuse = |why: &str, hint: Hint| {
            Error::new(
                FaultClass::Refused,
                "not-autoloadable",
                format!("{name} can't be given: {why}"),
                hint,
            )
        };
        let admitted = match &self.pin {
            Some(pin) => {
                let sources = workspace.offline_sources();
                let installer = Installer::new(&workspace.project, &sources, Options::new([]));
                let admitted =
                    installer.admitted_copy(&name.parse()?, pin)?.filter(|_| self.folder.is_dir());
                admitted.ok_or_else(|| {
                    refuse("no copy matches the lock", Hint::new("run ").command(["install"]))
                })?
            }
            None if workspace.config.require_lock && !self.is_own(workspace) => {
                return Err(refuse(
                    "it isn't pinned, and the policy has require-lock",
                    "install it from its source".into(),
                ));
            }
            None => {
                let (root, mut file) = (workspace.project.root(), self.folder.join(SKILL_MD));
                if !workspace.settings.global {
                    file = skillmoor_os::resolve_inside(
                        skillmoor_git::checkout_top(root).unwrap_or(root),
                        &file,
                    )?;
                }
                let tree = Tree::lone(skillmoor_os::read_file(&file, Limits::LOCAL_SKILL_SIZE)?);
                skillmoor_install::admit(tree, &workspace.config.policy)?
            }
        };
        let file = admitted.tree().skill_md();
        let text = decode_text(file.bytes())
            .ok_or_else(|| refuse("it isn't UTF-8", "save it as UTF-8".into()))?;
        if Document::parse(&text).disables_model_invocation() {
            return Err(refuse(
                "it hides itself from the model with disable-model-invocation",
                "call it by its name when you need it".into(),
            ));
        }
        Ok(text.into_owned())
    }
}
