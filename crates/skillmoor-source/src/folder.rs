//! A local folder: one skill, many, or a web root.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{Limits, SKILL_MD, TreeError};
use skillmoor_lock::Source;

use crate::{
    Offer, Offering, Skill, SourceError, Sources,
    discover::{self, Found, MARKETPLACE, Marketplace},
    index,
    offering::Store,
};

pub(crate) struct Folder(Utf8PathBuf);

pub(crate) fn open<'a>(
    sources: &'a Sources,
    typed: &Utf8Path,
) -> Result<Offering<'a>, SourceError> {
    let typed = typed.parent().filter(|_| typed.file_name() == Some(SKILL_MD)).unwrap_or(typed);
    if !typed.is_dir() {
        let shown =
            sources.local_path(typed).map_or_else(|_| typed.to_string(), |path| path.to_string());
        return Err(SourceError::NoFolder(shown));
    }
    let root = skillmoor_os::canonical(typed)?;
    let is_skill = root.join(SKILL_MD).is_file();
    if !is_skill && let Some(offering) = index::open_web_root(sources, &root)? {
        return Ok(offering);
    }
    let files =
        if is_skill { vec![root.join(SKILL_MD)] } else { skillmoor_os::find_skill_files(&root)? };
    let (files, misspelled): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.file_name() == Some(SKILL_MD));
    if let ([], [file, ..]) = (&files[..], &misspelled[..]) {
        return Err(TreeError::NoSkillMd(Some(skillmoor_os::relative(file, &root))).into());
    }
    let found = files.iter().map(|file| {
        let path = skillmoor_os::relative(file, &root);
        let folder = path.trim_end_matches(SKILL_MD).trim_end_matches('/').to_owned();
        // One that can't be read is still offered, so that loading it gives the reason.
        let bytes = skillmoor_os::read(file, Limits::LOCAL_SKILL_SIZE).unwrap_or_default();
        Found::new(folder, &bytes, root.file_name().unwrap_or_default())
    });
    let marketplace =
        skillmoor_os::read_if_present(&root.join(MARKETPLACE), Limits::DOCUMENT_SIZE)?;
    let marketplace = marketplace.as_deref().map(Marketplace::parse).unwrap_or_default();
    let offers = discover::offers(found.collect(), &marketplace, &BTreeSet::new());
    let mut offering = Offering::new(
        sources,
        sources.local_path(&root)?.to_string(),
        Store::Folder(Folder(root)),
        offers,
    );
    offering.warnings = marketplace.warnings;
    Ok(offering)
}

impl Folder {
    pub(crate) fn load(&self, sources: &Sources, offer: &Offer) -> Result<Skill, SourceError> {
        let skill = discover::load(offer, |folder| {
            let folder = self.0.join(folder);
            Ok((
                skillmoor_os::read_tree(&folder, sources.limits)?,
                Source::Folder { path: sources.local_path(&folder)? },
            ))
        })?;
        sources.store_files(&skill.tree);
        Ok(skill)
    }
}
