//! One team on two systems: the Windows build and the Linux build must write the same bytes.

use std::process::Command;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_testkit::{Member, Run, Sandbox, Scratch, Site, read_tree, skill_md, tar_gz, write};

use super::Wine;
use crate::workspace::{self, Profile};

const LOCK: &str = "skills.lock.json";

struct Team<'a> {
    wine: &'a Wine,
    windows_binary: &'a Utf8Path,
    windows_project: Utf8PathBuf,
    linux_binary: Utf8PathBuf,
    linux: Sandbox,
}

impl Team<'_> {
    fn on_windows(&self, line: &str) -> Command {
        let mut command = self.wine.command("wine");
        command.current_dir(&self.windows_project).arg(self.windows_binary).args(line.split(' '));
        command
    }

    fn on_linux(&self, line: &str) -> Command {
        let mut command = self.linux.command(&self.linux_binary);
        command.args(line.split(' '));
        command
    }

    /// Runs a command on both systems, after which the projects must hold the same files.
    fn both(&self, line: &str) -> Result<()> {
        succeed(self.on_linux(line))?;
        succeed(self.on_windows(line))?;
        let [linux, windows] = [&self.linux.project, &self.windows_project].map(|project| {
            let mut files = read_tree(project);
            files.retain(|path, _| !path.starts_with(".skillmoor/"));
            files
        });
        for path in linux.keys().chain(windows.keys()) {
            ensure!(linux.get(path) == windows.get(path), "after `{line}`, {path} differs");
        }
        Ok(())
    }

    fn write(&self, path: &str, content: &str) {
        self.linux.write(path, content);
        write(self.windows_project.join(path), content);
    }
}

fn succeed(mut command: Command) -> Result<()> {
    let run = Run::from(command.output()?);
    ensure!(run.code == 0, "{:?} {:?}\n{run}", command.get_program(), command.get_args());
    Ok(())
}

pub(super) fn check(wine: &Wine, windows_binary: &Utf8Path) -> Result<()> {
    let team = Team {
        wine,
        windows_binary,
        windows_project: wine.drive_c().join("project"),
        linux_binary: workspace::binary(Profile::Dev)?,
        linux: Sandbox::default(),
    };
    fs_err::create_dir(&team.windows_project)?;
    let _site = installs_and_publishes_alike(&team)?;
    keeps_the_executable_bit(&team)?;
    restores_from_another_drive(&team)
}

fn installs_and_publishes_alike(team: &Team) -> Result<Site> {
    let site = Site::start();
    site.publish("meterco-api", skill_md("meterco-api", "Version 1."));
    let skill = skill_md("billing", "Run scripts/run.sh.");
    let members = [
        Member::File("SKILL.md", skill.as_bytes()),
        Member::File("references/café.md", b"Windows line endings.\r\n"),
        Member::Script("scripts/run.sh", b"#!/bin/sh\n"),
    ];
    site.publish_archive("billing", "tar.gz", tar_gz(&members));
    team.both(&format!("install {} --all -a claude-code -a codex", site.url()))?;

    team.write("skills/notes/SKILL.md", &skill_md("notes", "Body."));
    team.write("skills/notes/references/a/b.md", "Text.\n");
    team.both("install ./skills/notes")?;
    site.publish("meterco-api", skill_md("meterco-api", "Version 2."));
    team.both("update")?;
    team.both("publish skills --out public")?;
    println!("ok: Windows and Linux write the same lock, copies and published site");
    Ok(site)
}

/// A folder's script is pinned on Linux. Windows, whose disk has no such bit, must keep the pin's.
fn keeps_the_executable_bit(team: &Team) -> Result<()> {
    team.write("skills/tools/SKILL.md", &skill_md("tools", "Version 1."));
    team.write("skills/tools/run.sh", "#!/bin/sh\n");
    workspace::run(team.linux.command("chmod").args(["+x", "skills/tools/run.sh"]))?;
    succeed(team.on_linux("install ./skills/tools"))?;
    write(team.windows_project.join(LOCK), team.linux.read(LOCK));
    team.both("install")?;
    team.both("update --check")?;

    team.write("skills/tools/SKILL.md", &skill_md("tools", "Version 2."));
    team.both("update")?;
    team.both("verify")?;
    team.write("skills/tools/run.sh", "#!/bin/sh\necho 3\n");
    team.both("install ./skills/tools --replace")?;
    println!("ok: Windows restores and updates a folder's script, and its pin stays executable");
    Ok(())
}

fn restores_from_another_drive(team: &Team) -> Result<()> {
    let drive = Scratch::default();
    write(drive.join("far/SKILL.md"), skill_md("far", "Version 1."));
    team.wine.add_drive('d', &drive)?;
    succeed(team.on_windows(r"install D:\far"))?;
    let lock = fs_err::read_to_string(team.windows_project.join(LOCK))?;
    ensure!(lock.contains(r#""path": "D:/far""#), "{lock}");

    let copy = team.windows_project.join(".claude/skills/far");
    fs_err::remove_dir_all(&copy)?;
    succeed(team.on_windows("cache clean"))?;
    succeed(team.on_windows("install"))?;
    write(drive.join("far/SKILL.md"), skill_md("far", "Version 2."));
    succeed(team.on_windows("update far"))?;
    ensure!(fs_err::read_to_string(copy.join("SKILL.md"))?.contains("Version 2."), "no update");
    println!("ok: a folder on another drive is pinned, restored and updated");
    Ok(())
}
