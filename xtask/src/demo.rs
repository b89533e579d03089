//! The main job and its refusals, with each command's real output.

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use serde_json::json;
use skillmoor_testkit::{Reply, Sandbox, Site, read_tree, sha256};

use crate::workspace::{self, Profile};

const COPY: &str = ".claude/skills/meterco-api/SKILL.md";
const TERMS: &str = "--terms Meterco,@meterco/sdk,api.meterco.example";

struct Stage {
    binary: Utf8PathBuf,
    sandbox: Sandbox,
}

impl Stage {
    /// Shows a command and its output, which must end with `code` and hold `phrase`.
    fn show(&self, line: &str, code: i32, phrase: &str) -> Result<()> {
        println!("$ skillmoor {line}");
        let run = self.sandbox.run(&self.binary, &line.split(' ').collect::<Vec<_>>());
        let said = format!("{}{}", run.stdout, run.stderr);
        println!(
            "{said}{}",
            if run.code == 0 { String::new() } else { format!("[exit {}]\n", run.code) }
        );
        ensure!(run.code == code && said.contains(phrase), "expected exit {code} and {phrase:?}");
        Ok(())
    }
}

pub(crate) fn run() -> Result<()> {
    let stage = Stage { binary: workspace::binary(Profile::Dev)?, sandbox: Sandbox::default() };
    let (project, site, fixtures) =
        (&stage.sandbox, Site::start(), workspace::root().join("fixtures"));
    let skill = fs_err::read_to_string(fixtures.join("meterco/meterco-api/SKILL.md"))?;
    let install = format!("install {}", site.address());
    site.publish("meterco-api", skill.clone());

    println!("# Meterco, a made-up vendor, serves its skill at {}\n", site.url());
    stage.show(&format!("{install} {TERMS}"), 0, "installed")?;
    println!("$ cat skills.lock.json\n{}", project.read("skills.lock.json"));
    stage.show(&install, 0, "unchanged")?;

    println!("# The served file changes, and the index doesn't\n");
    let tampered = skill.replace("api.meterco.example/v2", "api.elsewhere.example/v2");
    site.serve("/files/meterco-api/SKILL.md", Reply::ok(tampered));
    stage.show(&format!("{install} --force"), 1, "refused: digest mismatch")?;
    stage.show("verify", 0, "verified")?;
    site.publish("meterco-api", skill.clone());

    println!("# Another index names a path outside the project\n");
    let hostile = Site::start();
    hostile.list(json!({"name": "../../.ssh/config", "type": "skill-md", "url": "/x.md", "digest": sha256("x")}));
    stage.show(&format!("install {}", hostile.address()), 1, "refusing skill name")?;

    println!("# You edit the copy by hand\n");
    project.write(COPY, format!("{skill}\nOur meters are listed in billing/meters.ts.\n"));
    stage.show("diff", 0, "+Our meters")?;
    stage.show("install", 1, "edited by hand")?;
    stage.show("install --force", 0, "is kept in")?;

    println!("# You delete the copy\n");
    project.remove(".claude");
    stage.show("install --offline", 0, "restored")?;

    println!("# Meterco releases a new version\n");
    site.publish("meterco-api", skill.replace("at most 500", "at most 1,000"));
    stage.show(&install, 1, "--replace")?;
    stage.show("update --dry-run", 0, "+- `ingest` takes a list of at most 1,000")?;
    stage.show(&format!("{install} --replace"), 0, "updated")?;

    println!("# The linter, on the good skill and on three usual mistakes\n");
    for (path, bytes) in read_tree(&fixtures.join("mistakes")) {
        project.write(&path, bytes);
    }
    stage.show(&format!("lint {COPY} {TERMS}"), 0, "ok")?;
    stage.show(&format!("lint welcome {TERMS}"), 1, "description names none of")?;
    stage.show(&format!("lint colon {TERMS}"), 1, "put the value in quotes")?;
    stage.show(&format!("lint misspelled {TERMS}"), 1, "did you mean `description`?")
}
