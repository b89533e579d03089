//! How one skill of a source refers to the others: by `requires`, and by links.

use skillmoor_skill::{Document, Link, Span};

use crate::{Offer, Offering, StoredTree};

/// A link in one skill that leads, upstream, into another.
#[derive(Debug, Clone)]
pub struct SiblingLink {
    /// The file that has the link.
    pub file: String,
    /// The link's target, as written.
    pub target: String,
    /// Where it stands in that file.
    pub span: Span,
    /// Where that leads from the skill's own folder, such as `../auth/SKILL.md`.
    pub path: String,
    /// The name that the other skill is offered under.
    pub sibling: String,
    /// The file in that skill. It is empty for the folder itself.
    pub path_in_sibling: String,
}

/// A skill that another of the same source can't work without.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Needed {
    /// The name that it is offered under.
    pub name: String,
    /// If several folders hold a skill of that name, the one nearest to the skill that needs it.
    pub folder: Option<String>,
}

impl Offering<'_> {
    /// The skill that an entry of another's `requires` means: by its name, or by the end of its path.
    pub fn required(&self, written: &str) -> Option<&Offer> {
        let name = skillmoor_core::SkillName::slug(written);
        self.listed_as(&name).or_else(|| self.listed_at(written).next())
    }

    /// The skills here that the skill `name`, whose files are `tree`, can't work without.
    pub fn needs_of(&self, name: &str, tree: &StoredTree) -> Vec<Needed> {
        let skill_md = tree.skill_md();
        let text = String::from_utf8_lossy(skill_md.bytes());
        let sibling = |written: &str| self.required(written).filter(|offer| offer.name != name);
        let document = Document::parse(&text);
        let needs = document.needs(|written| sibling(written).is_some());
        let own_folder = self.get(name).ok().and_then(|offer| offer.folder.as_deref());
        let needed = |offer: &Offer| Needed {
            name: offer.name.clone(),
            folder: own_folder.and_then(|folder| nearest_rival(offer, folder)),
        };
        needs.iter().filter_map(|need| sibling(need.name)).map(needed).collect()
    }

    /// The links in the Markdown of the skill `name`, whose files are `tree`, that lead into other skills.
    pub fn sibling_links(&self, name: &str, tree: &StoredTree) -> Vec<SiblingLink> {
        let mut links = Vec::new();
        let Some(own_folder) = self.get(name).ok().and_then(|offer| offer.folder.as_ref()) else {
            return links;
        };
        for (file, _) in tree.manifest().files().filter(|(it, _)| it.as_str().ends_with(".md")) {
            let Ok(bytes) = tree.read(file.as_str()) else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let folder = file.as_str().rsplit_once('/').map_or("", |(folder, _)| folder);
            let to_sibling = |target: &str, span: Span| {
                let path = Link::local_path(target, folder)?;
                if tree.manifest().contains(&path) {
                    return None;
                }
                let upstream = Link::local_path(target, &format!("{own_folder}/{folder}"))?;
                let (sibling, path_in_sibling) = self.skill_around(&upstream)?;
                (sibling.name != name).then(|| SiblingLink {
                    file: file.to_string(),
                    target: target.to_owned(),
                    span,
                    path,
                    sibling: sibling.name.clone(),
                    path_in_sibling: path_in_sibling.to_owned(),
                })
            };
            if Link::possible_targets(&text)
                .any(|target| to_sibling(target, Span::default()).is_some())
            {
                for link in Document::parse(&text).links() {
                    links.extend(to_sibling(&link.target, link.span));
                }
            }
        }
        links
    }

    /// The innermost skill that holds `path`, and the path from that skill's folder.
    fn skill_around<'p>(&self, path: &'p str) -> Option<(&Offer, &'p str)> {
        let at = |folder: &str| {
            self.listed_at(folder).find(|offer| offer.folder.as_deref() == Some(folder))
        };
        // A skill at the root doesn't own every file of its source.
        if path == skillmoor_core::SKILL_MD {
            return Some((at("")?, path));
        }
        let mut ends = std::iter::once(path.len()).chain(path.rmatch_indices('/').map(|it| it.0));
        let found = ends.find_map(|end| Some((at(&path[..end]).filter(|_| end > 0)?, end)));
        found.map(|(offer, end)| (offer, path[end..].trim_start_matches('/')))
    }
}

/// Two plugins may each have a `setup`, and a skill means that of its own.
fn nearest_rival(offer: &Offer, folder: &str) -> Option<String> {
    let shared = |other: &&String| {
        other.split('/').zip(folder.split('/')).take_while(|(a, b)| a == b).count()
    };
    let rivals = offer.rival_folders.iter().filter(|_| offer.is_contested);
    let nearest = rivals.clone().max_by_key(shared)?;
    let is_alone = rivals.filter(|other| shared(other) == shared(&nearest)).count() == 1;
    is_alone.then(|| nearest.clone())
}
