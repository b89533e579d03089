//! `skillmoor show NAME`: a skill as it is on disk.

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_agents::{Agent, Cause, Launch, Origin};
use skillmoor_core::{Hint, SKILL_MD, SkillName, Warning};
use skillmoor_lock::{Pin, Source, undo_line_endings};
use skillmoor_source::{Skill, nearest_names};

use crate::{Error, Workspace};

/// One copy of a skill.
pub(super) struct Installed {
    folder: Utf8PathBuf,
    pin: Option<Pin>,
}

/// The skill that `word` names: a pinned one, or one that an agent in use here finds. A word that
/// could be a source is one.
pub(super) fn find(workspace: &Workspace, word: &str) -> Result<Option<Installed>, Error> {
    if word.contains(['/', '\\', '.']) || workspace.cwd().join(word).exists() {
        return Ok(None);
    }
    let locked = workspace.locked_copies()?;
    let pinned = locked.0.iter().filter(|(folder, _)| {
        folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(word))
    });
    let own_first =
        pinned.filter(|(folder, _)| folder.is_dir()).min_by_key(|(_, copy)| copy.is_global);
    if let Some((folder, copy)) = own_first {
        return Ok(Some(Installed { folder: folder.clone(), pin: Some(copy.pin.clone()) }));
    }
    let root = workspace.project.root();
    let top = skillmoor_git::checkout_top(root).unwrap_or(root);
    let shared = [Agent::named("claude-code")?, Agent::named("codex")?];
    for agent in workspace.agents_in_use(&[])?.into_iter().chain(shared) {
        let listing = workspace.setup(agent, Launch::default()).predict();
        let entry = listing
            .get(word)
            .filter(|it| it.path.ends_with(SKILL_MD) && it.cause != Some(Cause::UnsafeLink));
        let Some(entry) = entry else { continue };
        let folder = match entry.origin {
            Origin::Project => skillmoor_os::resolve_inside(top, entry.folder())?,
            _ => entry.folder().to_owned(),
        };
        let pin = locked.around(&folder).map(|(_, copy)| copy.pin.clone());
        return Ok(Some(Installed { folder, pin }));
    }
    Ok(None)
}

/// A plain word that is no source was more likely meant as a skill's name.
pub(super) fn as_mistyped_name(workspace: &Workspace, word: &str, error: Error) -> Error {
    if word.parse::<SkillName>().is_err() {
        return error;
    }
    let lock = workspace.project.read_lock().ok().flatten().unwrap_or_default();
    let nearest = nearest_names(word, lock.skills.keys().map(SkillName::as_str));
    let mut hint = Hint::default().command(["list"]).text(" shows your skills");
    if !nearest.is_empty() {
        hint = hint.text(format!("; the nearest in the lock are: {}", nearest.join(", ")));
    }
    let hint = hint.text(". A source is a site, a URL, owner/repo or ./dir");
    let message = format!("{word:?} is no installed skill, and no source");
    Error::new(error.class, &error.code, message, hint)
}

impl Installed {
    pub(super) fn read(self, workspace: &Workspace) -> Result<Skill, Error> {
        let Self { folder, pin } = self;
        let name = folder.file_name().unwrap_or_default();
        let tree = skillmoor_os::read_tree(&folder, workspace.settings.limits)?;
        let is_edited = |pin: &Pin| {
            let (pinned, file) = (pin.copy_files().skill_md().digest, tree.skill_md());
            file.digest() != pinned && undo_line_endings(file.bytes(), pinned).is_none()
        };
        if pin.as_ref().is_some_and(is_edited) {
            let hint = Hint::default().command(["diff", name]).text(" shows how");
            workspace.reporter.warn(
                Warning::new(
                    "copy-edited",
                    format!("the SKILL.md of {name} differs from the lock"),
                )
                .with_hint(hint),
            );
        }
        let source = match pin {
            Some(pin) => pin.source,
            None => Source::Folder { path: local_path(&folder, workspace.cwd()).parse()? },
        };
        Ok(Skill {
            name: name.parse()?,
            needs_rename: false,
            is_plugin: tree.get(SKILL_MD).is_none(),
            needs: Default::default(),
            lacks: Default::default(),
            tree: tree.into(),
            source,
            unverified: false,
            warnings: Vec::new(),
        })
    }
}

/// As a source is typed.
fn local_path(folder: &Utf8Path, from: &Utf8Path) -> String {
    let path = skillmoor_os::relative(folder, from);
    if path.starts_with("../") { path } else { format!("./{path}") }
}
