use std::{collections::BTreeMap, sync::Arc};

use skillmoor_core::Filter;

use crate::{Diagnostic, DiagnosticKind, Layer, Skill};

/// A set of skills, by name. It never changes: a clone is free, and [`with`](Self::with) and
/// [`only`](Self::only) make one conversation's own set without reading any source again.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    skills: Arc<Vec<Arc<Skill>>>,
    diagnostics: Arc<Vec<Diagnostic>>,
}

impl Catalog {
    /// A later layer's skill overrides an earlier one of its name, and a diagnostic says so.
    pub fn new(layers: impl IntoIterator<Item = Layer>) -> Self {
        layers.into_iter().fold(Self::default(), |catalog, layer| catalog.with(layer))
    }

    /// This set, with `layer` over it.
    pub fn with(&self, layer: Layer) -> Self {
        let mut diagnostics = [&self.diagnostics[..], &layer.diagnostics].concat();
        let mut by_name = BTreeMap::<&str, &Arc<Skill>>::new();
        for skill in self.skills.iter().chain(&layer.skills) {
            // The same skill in two agents' folders is nothing to report.
            if let Some(old) = by_name
                .insert(skill.name(), skill)
                .filter(|old| old.files.skill_md().ok() != skill.files.skill_md().ok())
            {
                let message = format!("{} overrides {}", skill.location(), old.location());
                diagnostics.push(Diagnostic {
                    kind: DiagnosticKind::Overridden,
                    skill: skill.name().to_owned(),
                    message,
                });
            }
        }
        Self {
            skills: Arc::new(by_name.into_values().cloned().collect()),
            diagnostics: Arc::new(diagnostics),
        }
    }

    /// The part of this set that `filter` admits.
    pub fn only(&self, filter: &Filter) -> Self {
        let admitted = self.skills.iter().filter(|skill| {
            filter.admits(skill.plugin.as_deref(), &[skill.own_name(), &skill.folder_name])
        });
        Self {
            skills: Arc::new(admitted.cloned().collect()),
            diagnostics: self.diagnostics.clone(),
        }
    }

    /// Every skill, sorted by name.
    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().map(Arc::as_ref)
    }

    /// The skill with this name.
    pub fn get(&self, name: &str) -> Option<&Skill> {
        Some(&self.skills[self.skills.binary_search_by(|skill| skill.name().cmp(name)).ok()?])
    }

    /// What was overridden, recovered or left out.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}
