//! The installer through its own API, with no binary.
#![cfg(test)]

use std::collections::BTreeSet;

use skillmoor_core::{File, RelPath, Tree};
use skillmoor_fetch::Fetcher;
use skillmoor_install::{
    AddRequest, Hold, InstallError, Installer, LockVersion, Options, Project, Review, Status,
    review_locks,
};
use skillmoor_source::{Freshness, Sources, Spec};
use skillmoor_testkit::{Scratch, Site, read_tree, skill_md, write};

const COPY: &str = ".claude/skills/api/SKILL.md";

struct Bench {
    root: Scratch,
    /// Holds the key that seals the receipt.
    _state: Scratch,
    site: Site,
    project: Project,
    sources: Sources,
}

impl Bench {
    fn new() -> Self {
        let (root, site) = (Scratch::default(), Site::start());
        site.publish("api", skill_md("api", "One."));
        let state = Scratch::default();
        let project = Project::new(&root, [folder()]).unwrap().state_folder(&*state);
        let sources = Sources::new(Fetcher::default(), &*root);
        Self { root, _state: state, site, project, sources }
    }

    /// With `api` pinned at one version, and another one published.
    fn outdated() -> Self {
        let bench = Self::new();
        bench.installer().apply(bench.plan_add()).unwrap();
        bench.site.publish("api", skill_md("api", "Two."));
        bench
    }

    fn installer(&self) -> Installer<'_> {
        Installer::new(&self.project, &self.sources, Options::new([folder()]))
    }

    fn plan_add(&self) -> skillmoor_install::Plan {
        let spec = Spec::parse(&self.site.url(), &self.root).unwrap();
        let offering = self.sources.open(&spec, Freshness::Revalidate).unwrap();
        self.installer().plan_add(&offering, &AddRequest::named(&["api"])).unwrap()
    }

    fn copy(&self) -> String {
        std::fs::read_to_string(self.root.join(COPY)).unwrap()
    }
}

fn folder() -> RelPath {
    ".claude/skills".parse().unwrap()
}

#[test]
fn a_plan_writes_nothing_and_its_lock_is_the_one_that_applying_it_writes() {
    let bench = Bench::new();
    let plan = bench.plan_add();
    assert!(read_tree(&bench.root).is_empty());
    let proposed = plan.proposed_lock();
    bench.installer().apply(plan).unwrap();
    assert_eq!(bench.project.read_lock().unwrap(), Some(proposed));
}

#[test]
fn an_update_has_a_review_and_can_be_declined() {
    let bench = Bench::outdated();
    let mut plan = bench.installer().plan_update(&[], &Hold::Keep).unwrap();
    assert_eq!(plan.reviews.len(), 1);
    plan.decline(&"api".parse().unwrap());
    assert_eq!(plan.proposed_lock(), *plan.current_lock());
    assert_eq!(bench.installer().apply(plan).unwrap().skills[0].status, Status::Outdated);
    assert!(bench.copy().contains("One."));
}

#[test]
fn an_edit_that_is_made_after_the_plan_is_kept() {
    let bench = Bench::outdated();
    let plan = bench.installer().plan_update(&[], &Hold::Keep).unwrap();
    write(bench.root.join(COPY), "Mine.");
    let applied = bench.installer().apply(plan).unwrap();
    assert!(matches!(applied.skills[0].error, Some(InstallError::Edited { .. })));
    assert_eq!(bench.copy(), "Mine.");
}

#[test]
fn a_patch_is_planned_and_then_verifies() {
    let bench = Bench::new();
    let installer = bench.installer();
    installer.apply(bench.plan_add()).unwrap();
    write(bench.root.join(COPY), skill_md("api", "Ours."));
    assert!(!installer.verify().unwrap().is_empty());
    let plan = installer.plan_patch(&["api"], &BTreeSet::new()).unwrap();
    assert!(!bench.root.join("skill-patches").exists());
    installer.apply(plan).unwrap();
    assert!(installer.verify().unwrap().is_empty());
}

#[test]
fn a_removal_reports_each_name_by_itself() {
    let bench = Bench::outdated();
    let plan = bench.installer().plan_remove(&["api", "absent"], &BTreeSet::new()).unwrap();
    let skills = bench.installer().apply(plan).unwrap().skills;
    assert_eq!(
        Vec::from_iter(skills.iter().map(|it| it.status)),
        [Status::Removed, Status::Refused]
    );
    assert!(!bench.root.join(COPY).exists());
}

#[test]
fn two_trees_are_reviewed_with_no_project() {
    let tree = |body| Tree::lone(File::new(skill_md("api", body), false));
    let (old, new) = (tree("One."), tree("Now: !`date`"));
    let review = Review::of_trees(&"api".parse().unwrap(), Some(&old), Some(&new));
    assert!(review.diff.text.contains("-One.\n+Now: !`date`"), "{}", review.diff.text);
    assert_eq!(review.summary.new_powers.len(), 1);
}

#[test]
fn two_locks_are_reviewed_with_no_project() {
    let bench = Bench::new();
    let (old, new) = (Default::default(), bench.plan_add().proposed_lock());
    let [old, new] = [&old, &new].map(|lock| LockVersion { lock, read: &|_| None });
    let changes = review_locks(&bench.sources, old, new);
    assert_eq!(changes.len(), 1);
    assert!(changes[0].review.as_ref().unwrap().diff.text.contains("+One."));
    assert!(read_tree(&bench.root).is_empty());
}
