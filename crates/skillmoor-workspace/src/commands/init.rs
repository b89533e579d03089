use serde::Serialize;
use skillmoor_core::Warning;

use crate::{Error, Report, Workspace, checks::without_blanks};

/// A new skill.
#[derive(Debug, Clone, Serialize)]
pub struct Created {
    /// Its SKILL.md.
    pub path: String,
}

impl Workspace {
    /// `skillmoor init`: starts a skill in the current folder. `terms` are the words that a task
    /// would use for its API, the usual one first.
    pub fn init(&self, name: &str, terms: &[String]) -> Result<Report<Created>, Error> {
        self.run(|| {
            let parent = self.locate(".".into());
            let file = skillmoor_publish::init(&parent, &name.parse()?, &without_blanks(terms))?;
            if let Some(hint) = self.how_to_own(&parent) {
                self.reporter.note(
                    Warning::new("not-own", format!("not every agent sees {name} yet"))
                        .with_hint(hint),
                );
            }
            Ok(Report::new(Created { path: self.show_path(&file) }))
        })
    }
}
