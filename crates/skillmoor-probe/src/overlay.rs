//! The user's home without one skill. Everything else in it is a link, so their login still works.

use std::{io, process::Command};

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_agents::Origin;

use crate::{ProbeError, Trial, runner::Scratch};

/// An agent that renews its login may replace the link to one of these, and the old token is then void.
const LOGINS: [&str; 2] = [".credentials.json", "auth.json"];

pub(crate) struct Overlay {
    scratch: Scratch,
    /// Each login's link, and the file behind it.
    logins: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

impl Overlay {
    /// Points `command` at an overlay of each folder of the user's that holds the skill.
    pub(crate) fn hide(trial: &Trial, command: &mut Command) -> Result<Self, ProbeError> {
        let is_installed_plugin =
            |path: &Utf8Path| trial.plugins().any(|plugin| path.starts_with(&plugin.root));
        let own = trial
            .copies
            .iter()
            .filter(|copy| copy.origin != Origin::Project && !is_installed_plugin(&copy.path));
        let hidden: Vec<_> = own
            .map(|copy| {
                if copy.path.ends_with(skillmoor_core::SKILL_MD) {
                    copy.folder()
                } else {
                    &copy.path
                }
            })
            .collect();
        // Another agent's copy isn't listed, but it can be read.
        let name = trial.skill().folder().file_name().unwrap_or_default();
        let others: Vec<_> = trial
            .setup
            .home
            .folders()
            .values()
            .map(|folder| folder.join(name))
            .filter(|copy| copy.exists())
            .collect();
        let hidden = [hidden, others.iter().map(Utf8PathBuf::as_path).collect()].concat();
        let moved = trial
            .setup
            .home
            .variables()
            .filter(|(name, _)| ["CLAUDE_CONFIG_DIR", "CODEX_HOME"].contains(name));
        let home = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        let mut overlay = Self { scratch: Scratch::new()?, logins: Vec::new() };
        for (variable, real) in moved.chain([(home, trial.setup.home.path().as_str())]) {
            if hidden.iter().any(|path| path.starts_with(real)) {
                let place = overlay.scratch.path.join(variable.to_lowercase());
                let unlinkable = |error| {
                    ProbeError::NotIsolated(format!("it is in your home folder too, and {error}"))
                };
                overlay.link_all_but(&hidden, real.into(), &place).map_err(unlinkable)?;
                command.env(variable, place);
                if variable == "CLAUDE_CONFIG_DIR"
                    && std::env::var_os("CLAUDE_SECURESTORAGE_CONFIG_DIR").is_none()
                {
                    // The keychain's entry is named after the folder.
                    command.env("CLAUDE_SECURESTORAGE_CONFIG_DIR", real);
                }
            }
        }
        Ok(overlay)
    }

    fn link_all_but(
        &mut self,
        hidden: &[&Utf8Path],
        real: &Utf8Path,
        place: &Utf8Path,
    ) -> io::Result<()> {
        fs_err::create_dir(place)?;
        for child in real.read_dir_utf8()?.flatten().filter(|child| !hidden.contains(&child.path()))
        {
            let at = place.join(child.file_name());
            if hidden.iter().any(|path| path.starts_with(child.path())) {
                self.link_all_but(hidden, child.path(), &at)?;
                continue;
            }
            skillmoor_os::link(child.path(), &at)?;
            if LOGINS.contains(&child.file_name()) {
                self.logins.push((at, child.into_path()));
            }
        }
        Ok(())
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        for (link, real) in self.logins.iter().filter(|(link, _)| !link.is_symlink()) {
            let _ = fs_err::read(link).and_then(|renewed| {
                skillmoor_os::replace_file(&skillmoor_os::canonical(real)?, &renewed)
            });
        }
    }
}
