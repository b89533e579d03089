//! What both formats share: paths, limits, and the folder that wraps the skill.

use std::{collections::BTreeMap, io::Read};

use skillmoor_core::{File, Limits, RelPath, SKILL_MD, Tree, TreeBuilder, TreeError, is_litter};

use crate::{ArchiveError, Layout};

#[derive(Clone)]
enum Member {
    File(File),
    Link(String),
}

pub(crate) struct Members {
    members: BTreeMap<RelPath, Member>,
    room: u64,
    pub(crate) limits: Limits,
}

impl Members {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { members: BTreeMap::new(), room: limits.unpacked_size.0, limits }
    }

    /// `size` is what the archive declares. No more than that is read.
    pub(crate) fn file(
        &mut self,
        path: RelPath,
        size: u64,
        executable: bool,
        content: impl Read,
    ) -> Result<(), ArchiveError> {
        self.room =
            self.room.checked_sub(size).ok_or(TreeError::TooLarge(self.limits.unpacked_size))?;
        let mut bytes = Vec::with_capacity(size as usize);
        content.take(size + 1).read_to_end(&mut bytes).map_err(ArchiveError::damaged)?;
        if bytes.len() as u64 != size {
            return Err(ArchiveError::damaged(format!(
                "{path} isn't of the size that its header gives"
            )));
        }
        self.add(path, Member::File(File::new(bytes, executable)))
    }

    pub(crate) fn link(&mut self, path: RelPath, target: String) -> Result<(), ArchiveError> {
        self.room = self
            .room
            .checked_sub(target.len() as u64)
            .ok_or(TreeError::TooLarge(self.limits.unpacked_size))?;
        self.add(path, Member::Link(target))
    }

    /// A hard link names an earlier entry, by its path from the archive's root.
    pub(crate) fn hard_link(&mut self, path: RelPath, target: &str) -> Result<(), ArchiveError> {
        let member =
            path_of(target).ok().flatten().and_then(|target| self.members.get(&target).cloned());
        let reason = "leads outside the skill's folder";
        let member = member.ok_or_else(|| TreeError::Link { path: path.to_string(), reason })?;
        self.add(path, member)
    }

    fn add(&mut self, path: RelPath, member: Member) -> Result<(), ArchiveError> {
        if self.members.contains_key(&path) {
            return Err(TreeError::Duplicate(path.to_string()).into());
        }
        if self.members.len() >= self.limits.files {
            return Err(TreeError::TooManyFiles(self.limits.files).into());
        }
        self.members.insert(path, member);
        Ok(())
    }

    pub(crate) fn into_tree(self, layout: Layout) -> Result<Tree, ArchiveError> {
        let paths = || self.members.keys().map(RelPath::as_str);
        let skill_md = paths()
            .filter(|path| {
                path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_MD))
            })
            .min_by_key(|path| path.matches('/').count())
            .ok_or(TreeError::NoSkillMd(None))?;
        let wrapper = &skill_md[..skill_md.len() - SKILL_MD.len()];
        let wraps_all = paths().all(|path| path.starts_with(wrapper));
        if !wrapper.is_empty() && (layout == Layout::Root || !wraps_all) {
            return Err(ArchiveError::NotAtRoot(skill_md.to_owned()));
        }
        let mut tree = TreeBuilder::new(self.limits);
        for (path, member) in &self.members {
            let path = path.as_str()[wrapper.len()..].parse().map_err(TreeError::from)?;
            match member.clone() {
                Member::File(file) => tree.file(path, file)?,
                Member::Link(target) => tree.link(path, target)?,
            }
        }
        let tree = tree.build()?;
        if tree.skill_md().bytes().len() as u64 > self.limits.skill_size.0 {
            return Err(ArchiveError::SkillTooLarge(self.limits.skill_size));
        }
        Ok(tree)
    }
}

/// An entry's checked path, or `None` for the root and for what packing tools add by themselves.
pub(crate) fn path_of(written: &str) -> Result<Option<RelPath>, TreeError> {
    let segments: Vec<_> =
        written.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    if segments.contains(&"..") || (written.starts_with('/') && !segments.is_empty()) {
        return Ok(Some(written.parse()?));
    }
    let by_product = |name: &&str| matches!(*name, ".git" | "__MACOSX") || name.starts_with("._");
    if segments.is_empty() || segments.iter().any(by_product) || is_litter(written) {
        return Ok(None);
    }
    Ok(Some(segments.join("/").parse()?))
}
