//! What becomes of whatever stands where one copy belongs.

use camino::Utf8Path;
use skillmoor_core::{SkillName, Warning};
use skillmoor_lock::Manifest;

use crate::{
    InstallError, Installer, Status,
    copy::{Comparison, DiskEntry, InstalledCopy, line_endings_warning},
    folders::PinnedCopy,
    own::Original,
    pinned,
};

/// What to do about something in the way that isn't as we wrote it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnConflict {
    /// Refuse the skill, unless forced.
    Refuse,
    /// Warn, and leave it. This is for a pin that doesn't move.
    LeaveEdits,
    /// Leave it silently, and an outdated copy too.
    OnlyRestore,
    /// `Refuse` for a copy that is to go, and `LeaveEdits` for one that stays.
    RefuseRemovals,
    /// Replace it, and keep it for the user, as `--force` does.
    SetAside,
    /// The copies and links in the pin's folders are known to be this skill.
    Adopt,
}

/// What the lock and the receipt say of one copy.
#[derive(Clone)]
pub(super) struct Expected<'a> {
    pub(super) name: &'a SkillName,
    /// What belongs there afterwards.
    pub(super) wanted: Option<PinnedCopy<'a>>,
    /// What the lock has there now.
    pub(super) locked: Option<PinnedCopy<'a>>,
    pub(super) last_written: Option<&'a Manifest>,
    /// What it is to follow, if it is for one of the project's own skills.
    pub(super) original: Option<&'a Original>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// It is right already.
    Keep,
    /// It isn't right, and stays all the same.
    Leave,
    /// Nothing is there.
    Create,
    /// It is these files, which we wrote, so it may be deleted.
    Replace(Manifest),
    /// It goes, and any files in it are kept for the user.
    Displace,
}

pub(super) struct Decision {
    pub(super) action: Action,
    /// The user's own files there, which the new copy takes over.
    pub(super) local_files: Vec<String>,
    pub(super) warning: Option<Warning>,
}

impl From<Action> for Decision {
    fn from(action: Action) -> Self {
        Self { action, local_files: Vec::new(), warning: None }
    }
}

impl Expected<'_> {
    /// `None` where there is nothing to report.
    pub(super) fn status_after(&self, action: &Action) -> Option<Status> {
        let Some(wanted) = &self.wanted else {
            let is_no_news =
                *action == Action::Leave || (*action == Action::Create && self.locked.is_none());
            return (!is_no_news).then_some(Status::Removed);
        };
        Some(match action {
            Action::Keep if self.original.is_some() => Status::Unchanged,
            _ if self.locked.is_none()
                && (self.original.is_none() || self.last_written.is_none()) =>
            {
                Status::Installed
            }
            _ if self.pin_moves() => Status::Updated,
            Action::Keep | Action::Leave => Status::Unchanged,
            Action::Replace(files) if files != wanted.files() => Status::Updated,
            _ => Status::Restored,
        })
    }

    pub(super) fn changes_disk(&self, action: &Action) -> bool {
        match action {
            Action::Keep | Action::Leave => false,
            Action::Create => self.wanted.is_some(),
            Action::Replace(_) | Action::Displace => true,
        }
    }

    /// The target of the link that belongs at `path`, if one does.
    pub(super) fn link(&self, path: &Utf8Path) -> Option<String> {
        let folder = self.wanted.as_ref()?.folder;
        Some(self.original.filter(|it| it.linked_from.contains(folder))?.link_target(path))
    }

    fn pin_moves(&self) -> bool {
        let (Some(wanted), Some(locked)) = (&self.wanted, &self.locked) else { return false };
        locked.pin.digest() != wanted.pin.digest()
            || locked.pin.adaptation != wanted.pin.adaptation
            || !locked.pin.source.same_upstream(&wanted.pin.source)
    }

    /// `shown` is `path`, for messages.
    pub(super) fn decide(
        &self,
        installer: &Installer,
        path: &Utf8Path,
        shown: &str,
        on_conflict: OnConflict,
    ) -> Result<Decision, InstallError> {
        let on_conflict = match (on_conflict, &self.wanted) {
            (OnConflict::OnlyRestore, None) => return Ok(Action::Leave.into()),
            (OnConflict::RefuseRemovals, Some(_)) => OnConflict::LeaveEdits,
            _ => on_conflict,
        };
        let is_adopted = on_conflict == OnConflict::Adopt;
        let is_ours = self.locked.is_some() || self.last_written.is_some() || is_adopted;
        let was_written_here = self.last_written.is_some() || is_adopted;
        let mut local_files = Vec::new();
        let conflict = match DiskEntry::at(path, installer.project, was_written_here)? {
            DiskEntry::Nothing => return Ok(Action::Create.into()),
            DiskEntry::Link
                if self.wanted.is_some()
                    && self.original.is_some_and(|it| it.is_linked_at(path)) =>
            {
                return Ok(Action::Keep.into());
            }
            // Only an own skill has a link in the receipt and not in the lock. It may have moved or gone.
            DiskEntry::Link
                if is_adopted || (self.last_written.is_some() && self.locked.is_none()) =>
            {
                return Ok(Action::Displace.into());
            }
            DiskEntry::File if self.original.is_some_and(|it| is_link_as_text(it, path)) => {
                return Ok(Action::Displace.into());
            }
            DiskEntry::Link => InstallError::Link(shown.to_owned()),
            DiskEntry::File => InstallError::Unowned(shown.to_owned()),
            DiskEntry::Folder(copy) if copy.is_empty() => return Ok(Action::Displace.into()),
            DiskEntry::Folder(copy) => {
                let (action, found) = self.recognize(installer, &copy, is_ours, on_conflict)?;
                if let Some(action) = action {
                    let is_converted = action == Action::Keep && !found.converted.is_empty();
                    let warning = is_converted.then(|| line_endings_warning(shown));
                    return Ok(Decision { action, local_files: found.local, warning });
                }
                if let Some(files) =
                    self.original.and_then(|it| it.when_copied(installer.project, &copy))
                    && let earlier = copy.compare(&files, || None)?
                    && earlier.is_untouched()
                {
                    return Ok(Decision {
                        local_files: earlier.local,
                        ..Action::Replace(files).into()
                    });
                }
                if is_ours {
                    local_files = found.local;
                    InstallError::Edited { name: self.name.clone(), copy: shown.to_owned() }
                } else {
                    InstallError::Unowned(shown.to_owned())
                }
            }
        };
        match on_conflict {
            OnConflict::OnlyRestore => Ok(Action::Leave.into()),
            OnConflict::LeaveEdits => {
                let warning =
                    Warning::new("left-as-is", format!("{conflict}; it is left as it is"));
                Ok(Decision { warning: Some(warning), ..Action::Leave.into() })
            }
            _ if installer.options.force || on_conflict == OnConflict::SetAside => {
                Ok(Decision { local_files, ..Action::Displace.into() })
            }
            _ => Err(conflict),
        }
    }

    /// The action for a copy that is one of the versions that we know, with nobody's work in it,
    /// and how it compares with that version.
    fn recognize(
        &self,
        installer: &Installer,
        copy: &InstalledCopy,
        is_ours: bool,
        on_conflict: OnConflict,
    ) -> Result<(Option<Action>, Comparison), InstallError> {
        // `install` puts back a deleted file, as it is asked to. An update mustn't.
        let may_restore = !self.pin_moves() && on_conflict != OnConflict::LeaveEdits;
        let mut versions = Vec::new();
        for pinned in self.wanted.iter().chain(&self.locked) {
            versions.push((pinned.files(), Some(pinned)));
        }
        versions.extend(self.last_written.map(|files| (files, None)));
        versions.dedup_by_key(|(files, _)| *files);
        if on_conflict == OnConflict::OnlyRestore {
            versions.truncate(1);
        }

        let mut found = Comparison::default();
        for (index, (files, pinned)) in versions.into_iter().enumerate() {
            found = copy.compare(files, || pinned::recall_copy(installer, pinned?))?;
            let is_wanted = index == 0 && self.wanted.is_some();
            let needs_repair =
                on_conflict != OnConflict::Adopt && copy.has_broken_script(&found.converted);
            if is_wanted && found.edits.is_empty() && !needs_repair {
                return Ok((Some(Action::Keep), found));
            }
            if (is_ours || found.edits.is_empty())
                && (found.is_untouched() || (may_restore && found.holds_no_work()))
            {
                return Ok((Some(Action::Replace(files.clone())), found));
            }
        }
        Ok((None, found))
    }
}

/// Where git can't make a link that a teammate committed, it writes the target to a plain file.
fn is_link_as_text(original: &Original, path: &Utf8Path) -> bool {
    let target = original.link_target(path);
    skillmoor_os::read(path, skillmoor_core::ByteSize(target.len() as u64))
        .is_ok_and(|text| text == target.as_bytes())
}

#[cfg(test)]
mod tests {
    use skillmoor_core::{File, RelPath, Tree};
    use skillmoor_fetch::Fetcher;
    use skillmoor_lock::{Pin, Source};
    use skillmoor_source::Sources;
    use skillmoor_testkit::{Scratch, write};

    use super::{OnConflict::*, *};
    use crate::{Options, Project};

    fn pin(text: &str) -> Option<Pin> {
        let source = Source::Folder { path: "./source".parse().unwrap() };
        (text != "-").then(|| Pin::new(source, Manifest::of(&Tree::lone(File::new(text, false)))))
    }

    #[test]
    fn each_state_of_a_copy_has_its_action() {
        // SKILL.md on disk, as wanted, as locked and as last written; what to do on a conflict; the result.
        let table = [
            ("-", "new", "-", "-", Refuse, "create, installed"),
            ("-", "new", "new", "new", Refuse, "create, restored"),
            ("-", "-", "old", "old", Refuse, "create, removed"),
            ("-", "-", "-", "old", Refuse, "create, silent"),
            ("", "new", "new", "new", Refuse, "replace, restored"),
            ("\0\0\0", "new", "new", "new", Refuse, "replace, restored"),
            ("new", "new", "new", "-", Refuse, "keep, unchanged"),
            ("new", "new", "-", "-", Refuse, "keep, installed"),
            ("old", "new", "old", "-", Refuse, "replace, updated"),
            ("old", "new", "new", "old", Refuse, "replace, updated"),
            ("old", "-", "-", "old", Refuse, "replace, removed"),
            ("old", "new", "new", "-", Refuse, "edited"),
            ("mine", "new", "old", "old", Refuse, "edited"),
            ("mine", "-", "old", "old", Refuse, "edited"),
            ("mine", "new", "-", "-", Refuse, "unowned"),
            ("mine", "new", "new", "new", LeaveEdits, "leave, unchanged"),
            ("old", "new", "new", "old", LeaveEdits, "replace, updated"),
            ("-", "new", "new", "new", OnlyRestore, "create, restored"),
            ("old", "new", "new", "old", OnlyRestore, "leave, unchanged"),
            ("old", "-", "-", "old", OnlyRestore, "leave, silent"),
            ("mine", "new", "new", "new", RefuseRemovals, "leave, unchanged"),
            ("mine", "-", "old", "old", RefuseRemovals, "edited"),
            ("mine", "new", "-", "-", Adopt, "edited"),
        ];
        let (name, folder): (SkillName, RelPath) = ("copy".parse().unwrap(), "a".parse().unwrap());
        for row @ (on_disk, wanted, locked, written, on_conflict, result) in table {
            let root = Scratch::default();
            let path = root.join("copy");
            if on_disk != "-" {
                write(path.join("SKILL.md"), on_disk);
            }
            let project = Project::new(&root, []).unwrap();
            let sources = Sources::new(Fetcher::default(), &*root);
            let [wanted, locked, written] = [wanted, locked, written].map(pin);
            let copy = |pin| PinnedCopy {
                name: &name,
                pin,
                folder: &folder,
                path: path.clone(),
                part: None,
            };
            let expected = Expected {
                name: &name,
                wanted: wanted.as_ref().map(copy),
                locked: locked.as_ref().map(copy),
                last_written: written.as_ref().map(Pin::copy_files),
                original: None,
            };
            let decide = |force| {
                let installer =
                    Installer::new(&project, &sources, Options { force, ..Options::new([]) });
                expected.decide(&installer, &path, "copy", on_conflict).map(|it| it.action)
            };

            let found = match decide(false) {
                Ok(action) => {
                    let status = expected.status_after(&action).map(|status| status.to_string());
                    let action = format!("{action:?}").to_lowercase();
                    let action = action.split('(').next().unwrap();
                    format!("{action}, {}", status.as_deref().unwrap_or("silent"))
                }
                Err(error) => {
                    assert_eq!(decide(true).unwrap(), Action::Displace, "{row:?}");
                    skillmoor_core::Fault::error_code(&error)
                }
            };
            assert_eq!(found, result, "{row:?}");
        }
    }
}
