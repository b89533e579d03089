//! Index dialects, archives, lone artifacts and folders.

use insta::assert_snapshot;
use serde_json::json;
use skillmoor_testkit::{
    INDEX_PATH,
    Member::{self, File, Folder, Link, Script},
    Reply, Site, sha256, skill_md, tar_gz, zip,
};

use crate::user::{COPY, LOCK, User, meterco, targets};

const LEGACY: &str = "/.well-known/skills";

fn legacy_site() -> Site {
    let site = Site::start();
    let index =
        json!({"skills": [{"name": "meterco-api", "files": ["SKILL.md", "references/a.md"]}]});
    site.serve(&format!("{LEGACY}/index.json"), Reply::ok(index.to_string()));
    site.serve(
        &format!("{LEGACY}/meterco-api/SKILL.md"),
        Reply::ok(skill_md("meterco-api", "Old.")),
    );
    site.serve(&format!("{LEGACY}/meterco-api/references/a.md"), Reply::ok("A\n"));
    site
}

#[test]
fn content_with_no_digest_needs_consent_for_each_version() {
    let (user, site) = (User::default(), legacy_site());
    user.write("skillmoor.toml", "[lint]\nallow = [\"no-digest\"]\n");
    user.expect(1, format!("install {}", site.url()));
    user.remove("skillmoor.toml");
    user.expect(1, format!("install {} --strict --allow no-digest", site.url()));
    user.expect(0, format!("install {} --allow no-digest", site.url()));
    user.expect(0, "update");

    site.serve(&format!("{LEGACY}/meterco-api/references/a.md"), Reply::ok("B\n"));
    user.expect(1, "update");
    user.expect(0, "update --allow no-digest");

    assert_eq!(user.read(".claude/skills/meterco-api/references/a.md"), "B\n");
    assert_snapshot!(user.transcript());
}

#[test]
fn a_failed_digest_never_falls_back_to_the_older_index() {
    let (user, site) = (User::default(), legacy_site());
    site.publish("meterco-api", skill_md("meterco-api", "New."));
    site.serve("/files/meterco-api/SKILL.md", Reply::ok("changed"));

    let code = user.error_code(1, format!("install {} --allow no-digest", site.url()));

    assert_eq!(code, "digest-mismatch");
    assert!(!targets(&site).iter().any(|target| target.starts_with(LEGACY)));
}

#[test]
fn wild_entries_are_read_or_refused_by_their_shape() {
    let (user, site) = (User::default(), Site::start());
    let entry = |name: &str, text: &str, mut fields: serde_json::Value| {
        site.serve(&format!("/docs/{name}.md"), Reply::ok(text));
        (fields["name"], fields["url"]) = (json!(name), json!(format!("../../{name}.md")));
        fields
    };
    let (good, page) = (skill_md("bare-hex", "Body."), "<!doctype html><p>Hi");
    let skills = [
        entry("bare-hex", &good, json!({"type": "skill", "sha256": sha256(&good)[7..]})),
        entry("placeholder", &good, json!({"digest": sha256("")})),
        entry("broken", &good, json!({"digest": "sha256:TODO"})),
        entry("page", page, json!({"digest": sha256(page)})),
        entry("plain", "# Notes\n", json!({"digest": sha256("# Notes\n")})),
        entry("renamed", &good, json!({"digest": sha256(&good)})),
        entry("service", "", json!({"type": "api"})),
    ];
    let index = json!({"$schema": "https://meterco.example/schema", "skills": skills});
    site.serve(&format!("/docs{INDEX_PATH}"), Reply::ok(format!("\u{feff}{index}")));

    user.expect(1, format!("install {}/docs --all --allow no-digest", site.url()));
    user.expect(1, format!("install {}/docs service", site.url()));
    user.expect(1, format!("install {}/docs bare-hex --strict", site.url()));

    assert_eq!(user.files().len(), 2);
    assert_snapshot!(user.transcript());
}

#[test]
fn a_path_never_falls_back_to_the_root() {
    let (user, site) = (User::default(), meterco());
    assert_eq!(user.error_code(1, format!("install {}/docs", site.url())), "no-index");
}

#[test]
fn archives_keep_every_kind_of_file() {
    let text = skill_md("meterco-api", "Body.");
    let files = [
        ("SKILL.md", text.as_bytes()),
        ("assets/logo.png", b"\x89PNG\r\n\0\xff"),
        (".env.example", b"KEY=\r\n"),
        ("scripts/__init__.py", b""),
    ];
    type Pack = fn(&[Member]) -> Vec<u8>;
    let shapes: [(&str, Pack, &str); 3] =
        [("tar.gz", tar_gz, "./"), ("zip", zip, ""), ("zip", zip, "wrapper/")];
    for (extension, pack, prefix) in shapes {
        let (user, site) = (User::default(), Site::start());
        let paths = files.map(|(path, _)| format!("{prefix}{path}"));
        let (script, link) = (format!("{prefix}scripts/run.sh"), format!("{prefix}README.md"));
        let mut members = vec![Script(&script, b"#!/bin/sh\n"), Link(&link, "SKILL.md")];
        members.extend(paths.iter().zip(files).map(|(path, (_, bytes))| File(path, bytes)));
        members.extend((!prefix.is_empty()).then_some(Folder(prefix)));
        site.publish_archive("meterco-api", extension, pack(&members));

        user.quietly(i32::from(prefix == "wrapper/"), format!("install {} --strict", site.url()));
        user.quietly(0, format!("install {}", site.url()));
        user.remove(".claude");
        user.quietly(0, "install --offline");

        let (installed, folder) = (user.files(), ".claude/skills/meterco-api");
        for (path, bytes) in files.into_iter().chain([("README.md", text.as_bytes())]) {
            assert_eq!(installed[&format!("{folder}/{path}")], bytes);
        }
        #[cfg(unix)]
        assert_eq!(user.run(user.project.join(folder).join("scripts/run.sh"), &[""]).code, 0);
    }
}

#[test]
fn an_unsafe_archive_writes_nothing() {
    let (user, site) = (User::default(), Site::start());
    let text = skill_md("meterco-api", "Body.");
    let names: Vec<_> = (0..10_000).map(|number| number.to_string()).collect();
    let extras = [
        vec![File("../escape", b"")],
        vec![File("/etc/escape", b"")],
        vec![Link("key", "../../../.ssh/id_rsa")],
        vec![File("SKILL.md", b"second")],
        vec![File("a.md", b""), File("A.md", b"")],
        vec![File("aux.txt", b"")],
        names.iter().map(|name| File(name, b"")).collect(),
    ];
    for extra in extras {
        let members = [vec![File("SKILL.md", text.as_bytes())], extra].concat();
        site.publish_archive("meterco-api", "tar.gz", tar_gz(&members));
        user.expect(1, format!("install {}", site.url()));
    }
    user.expect(1, format!("install {} --max-archive-size 1KiB", site.url()));

    assert!(user.files().is_empty());
    assert_snapshot!(user.transcript());
}

#[test]
fn a_lone_artifact_needs_its_digest() {
    let (user, site) = (User::default(), meterco());
    let install = format!("install {}/files/meterco-api/SKILL.md", site.url());

    user.expect(1, &install);
    user.expect(1, format!("{install} --digest {}", sha256("other")));
    user.expect(0, format!("{install} --digest {}", sha256(skill_md("meterco-api", "Version 1."))));
    user.expect(0, "update");
    user.expect(1, format!("install {}", site.url()));
    crate::user::release(&site, "Version 2.");
    user.expect(1, "update --check");
    user.expect(1, "update");
    user.quietly(0, "update --allow no-digest");
    assert_snapshot!(user.transcript());
}

#[test]
fn a_folder_is_pinned_relative_to_the_lock() {
    let user = User::default();
    user.write("vendor/deep/upstream-name/SKILL.md", skill_md("meterco-api", "Version 1."));
    user.write("vendor/other/SKILL.md", skill_md("other", "Body."));
    user.write(LOCK, r#"{"version": 1, "skills": {}}"#);

    user.expect(2, "install ./vendor");
    user.expect(2, "install vendor/other");
    user.expect(0, "-C vendor install ./deep");
    user.write("vendor/deep/upstream-name/SKILL.md", skill_md("meterco-api", "Version 2."));
    user.expect(0, "update");
    user.expect(1, "install ./.claude/skills/meterco-api --replace");
    user.expect(1, "install ./missing");

    let source = json!({"type": "folder", "path": "./vendor/deep/upstream-name"});
    assert_eq!(user.lock()["skills"]["meterco-api"]["source"], source);
    assert!(user.read(COPY).contains("Version 2."));
    assert_snapshot!(user.transcript());
}

#[test]
fn a_web_root_is_verified_like_a_site() {
    let user = User::default();
    let text = skill_md("meterco-api", "Body.");
    let index =
        json!({"skills": [{"name": "meterco-api", "url": "/a.md", "digest": sha256(&text)}]});
    user.write(&format!("site{INDEX_PATH}"), index.to_string());
    user.write("site/a.md", "changed");
    assert_eq!(user.error_code(1, "install ./site"), "digest-mismatch");

    user.write("site/a.md", &text);
    user.quietly(0, "install ./site");
    assert_eq!(user.read(COPY), text);
}
