//! One skill on its way to a site: filtered, linted, and then packed.

use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_core::{ByteSize, Digest, Limits, RelPath, SKILL_MD, SkillName, Tree};
use skillmoor_index::{ArtifactKind, Listing};
use skillmoor_lint::{Linter, Outgoing, Report, Rule, Subject, Withheld};
use skillmoor_skill::Document;

use crate::{PublishError, history};

/// They have done their work once the skill is read.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// A skill that has been through `publish`'s checks, whether or not it passed.
#[derive(Debug, Clone)]
pub struct CheckedSkill {
    folder: Utf8PathBuf,
    files: Outgoing,
    pub(crate) report: Report,
}

/// One skill, as it is served.
#[derive(Debug, Clone)]
pub struct Package {
    /// Its name in the index.
    pub name: SkillName,
    /// Its description in the index.
    pub description: String,
    /// Where it goes, from the index. The path holds its digest.
    pub url: RelPath,
    /// Whether it is a lone SKILL.md or an archive.
    pub kind: ArtifactKind,
    /// The digest of `bytes`.
    pub digest: Digest,
    /// How many files it holds.
    pub files: usize,
    /// What to serve.
    pub bytes: Vec<u8>,
}

impl Package {
    /// Its entry in the index.
    pub fn listing(&self) -> Listing {
        Listing::new(
            self.name.clone(),
            self.kind,
            &self.description,
            self.url.as_str(),
            self.digest,
        )
    }
}

impl CheckedSkill {
    /// Checks a skill that is in memory, such as an upload, as `publish` checks a folder.
    pub fn of_tree(tree: &Tree, linter: &Linter) -> Self {
        Self::new(Utf8PathBuf::new(), None, Outgoing::of_tree(tree), linter)
    }

    pub(crate) fn new(
        folder: Utf8PathBuf,
        folder_name: Option<&str>,
        mut files: Outgoing,
        linter: &Linter,
    ) -> Self {
        files.retain(|path| !IGNORE_FILES.contains(&path.rsplit('/').next().unwrap_or(path)));
        let mut subject = Subject::tree(files.tree_with_secrets());
        if let Some(name) = folder_name {
            subject = subject.in_folder(name);
        }
        // What is published can't be taken back.
        let report = linter.clone().deny_unless_allowed(Rule::SECRET).check(&subject);
        Self { folder, files, report }
    }

    /// Its folder, which is empty for a skill in memory.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    /// The files that would be shipped.
    pub fn tree(&self) -> &Tree {
        self.files.tree_with_secrets()
    }

    /// What the linter found. A secret is an error.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The skills inside it that aren't shipped.
    pub fn withheld(&self) -> &[Withheld] {
        self.files.withheld()
    }

    /// Its name in the index: the frontmatter's, or if that isn't valid its folder's.
    pub fn name(&self) -> Option<SkillName> {
        let text = self.text();
        let document = Document::parse(&text);
        let mut names = [document.name(), self.folder.file_name()].into_iter().flatten();
        names.find_map(|name| name.trim().parse().ok())
    }

    /// What to serve for it, unless it failed a check or is internal.
    pub fn package(&self) -> Result<Package, PublishError> {
        let is_lone = self.tree().files().len() == 1;
        self.package_as(if is_lone { ArtifactKind::SkillMd } else { ArtifactKind::Archive })
    }

    pub(crate) fn package_as(&self, kind: ArtifactKind) -> Result<Package, PublishError> {
        if !self.report.passed() {
            return Err(PublishError::Lint(1));
        }
        let (tree, text) = (self.tree(), self.text());
        let document = Document::parse(&text);
        let lacks = |field| PublishError::Field(self.folder.join(SKILL_MD), field);
        let name = self.name().ok_or_else(|| lacks("name"))?;
        if document.is_internal() {
            return Err(PublishError::AllLeftOut(name.as_str().into()));
        }
        if let Some((path, _)) =
            tree.files().find(|(_, it)| skillmoor_git::is_lfs_pointer(it.bytes()))
        {
            return Err(PublishError::LfsPointer(self.folder.join(path.as_str())));
        }
        let description = document.description().map(str::trim).filter(|text| !text.is_empty());
        let description = description.ok_or_else(|| lacks("description"))?.to_owned();
        let (bytes, limits) = match kind {
            ArtifactKind::Archive => {
                (skillmoor_archive::pack(tree), Limits::default().for_whole_skills())
            }
            _ if tree.files().len() > 1 => return Err(PublishError::NeedsArchive(name)),
            _ => (tree.skill_md().bytes().to_vec(), Limits::default()),
        };
        for (size, limit) in [(text.len(), limits.skill_size), (bytes.len(), limits.archive_size)] {
            if ByteSize(size as u64) > limit {
                return Err(PublishError::TooLarge(name, limit));
            }
        }
        let digest = Digest::of(&bytes);
        let url = history::address(&name, kind, digest);
        Ok(Package { name, description, url, kind, digest, files: tree.files().len(), bytes })
    }

    pub(crate) fn is_internal(&self) -> bool {
        Document::parse(&self.text()).is_internal()
    }

    fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.tree().skill_md().bytes())
    }
}
