use std::collections::BTreeSet;

use skillmoor_core::SkillName;

use crate::{
    InstallError, Installer, Outcome, disk,
    plan::{State, Wish},
};

impl Installer<'_> {
    /// Takes skills from the disk and the lock, whichever has them. With [`Options::folders`](crate::Options), only from those.
    pub fn remove(&self, names: &[&str]) -> Result<Vec<Outcome>, InstallError> {
        let names: BTreeSet<_> = names.iter().collect();
        self.execute(|state| {
            names
                .iter()
                .map(|name| {
                    self.removal(name, state)
                        .map_err(|error| Box::new(Outcome::stopped(name, error)))
                })
                .collect()
        })
    }

    fn removal(&self, typed: &str, State { lock, receipt }: &State) -> Result<Wish, InstallError> {
        let (name, named): (SkillName, _) = (typed.parse()?, &self.options.folders);
        if let Some(pin) = lock.skills.get(&name) {
            let mut rest = pin.clone();
            rest.folders.retain(|folder| !named.is_empty() && !named.contains(folder));
            if rest.folders == pin.folders {
                let folders: Vec<_> = pin.folders.iter().map(|folder| folder.as_str()).collect();
                return Err(InstallError::NotInstalled(
                    typed.to_owned(),
                    format!("it isn't in that agent's folder, only in {}", folders.join(", ")),
                ));
            }
            let pin = Some(rest).filter(|rest| !rest.folders.is_empty());
            return Ok(Wish::new(name, pin));
        }
        // A plain `skills` folder is more often the project's own source than an agent's.
        let searched = self.project.folders().filter(|(folder, _)| {
            if named.is_empty() {
                folder.as_str().starts_with('.')
            } else {
                named.contains(*folder)
            }
        });
        let also_clear: BTreeSet<_> = searched
            .filter(|(_, path)| disk::exists(&path.join(typed)))
            .map(|(folder, _)| folder.clone())
            .collect();
        also_clear.iter().try_for_each(|folder| self.project.resolve(folder).map(drop))?;
        if also_clear.is_empty() && !receipt.0.contains_key(&name) {
            return Err(InstallError::not_installed(typed, lock));
        }
        Ok(Wish { also_clear, ..Wish::new(name, None) })
    }
}
