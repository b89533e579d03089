//! Sources through their own API, with no project.
#![cfg(test)]

use skillmoor_fetch::Fetcher;
use skillmoor_source::{Download, Freshness, Latest, SourceError, Sources, Spec};
use skillmoor_testkit::{Reply, Scratch, Site, skill_md, write};

#[test]
fn a_skill_is_verified_restored_and_seen_to_move() {
    let (root, site) = (Scratch::default(), Site::start());
    site.publish("api", skill_md("api", "One."));
    let sources = Sources::new(Fetcher::default(), &*root);
    let offering =
        sources.open(&Spec::parse(&site.url(), &root).unwrap(), Freshness::Revalidate).unwrap();
    let load = || offering.load(&[offering.get("api").unwrap()], |_| false).remove(0);
    let skill = load().unwrap();
    let pin = skill.pin();
    let pins = [(&skill.name, &pin)];
    let latest = || sources.latest(&pins, Download::OnlyToCompare, |_| false).skills.remove("api");
    assert!(matches!(latest(), Some(Ok(Latest::Same))));
    let restored = sources.restore(&pins, |_, _| None).remove("api").unwrap().unwrap();
    assert_eq!(restored.manifest(), pin.upstream_files());

    site.serve("/files/api/SKILL.md", Reply::ok("Tampered."));
    assert!(load().is_err());
    site.publish("api", skill_md("api", "Two."));
    assert!(matches!(latest(), Some(Ok(Latest::Announced(_)))));
    let restored = sources.restore(&pins, |_, _| None).remove("api");
    assert!(matches!(restored, Some(Err(SourceError::Overwritten { .. }))));
}

#[test]
fn a_folder_offers_its_skills_their_needs_and_its_plugin() {
    let root = Scratch::default();
    write(root.join(".claude-plugin/plugin.json"), r#"{"name": "kit"}"#);
    write(root.join("skills/a/SKILL.md"), skill_md("a", "First run the `/b` skill."));
    write(root.join("skills/b/SKILL.md"), skill_md("b", "Body."));
    let sources = Sources::new(Fetcher::default(), &*root);
    let offering = sources.open(&Spec::folder(&*root), Freshness::Revalidate).unwrap();
    assert_eq!(Vec::from_iter(offering.offers().map(|it| &it.name)), ["a", "b"]);

    let loaded = offering.load_named(&["a", "plugin:kit"], |_| false);
    let needs = offering.needs_of("a", &loaded["a"].as_ref().unwrap().tree);
    assert_eq!(Vec::from_iter(needs.iter().map(|need| &need.name)), ["b"]);
    assert_eq!(loaded["plugin:kit"].as_ref().unwrap().tree.skills_of_plugin().len(), 2);
    assert!(matches!(offering.get("kit"), Err(SourceError::IsPlugin(_))));
}
