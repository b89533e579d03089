//! Installs from real repositories, over git's smart HTTP.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_testkit::{
    Repo, Run, Sandbox, Scratch, Server, read_tree, skill_md, smart_http, write,
};

use super::{Bench, COPIES, Figures, Job, median, milliseconds, must, publisher::name};
use crate::{corpus, tools};

const DELAY: Duration = Duration::from_millis(50);
const SMALL: (&str, &str) = ("obra/superpowers", "brainstorming");
const LARGE: (&str, &str) = ("NVIDIA/skills", "cuopt-numerical-optimization-api");
const REPOSITORIES: usize = 8;

fn serve(root: &Utf8Path) -> Server {
    let root = root.to_owned();
    Server::start(move |request| {
        std::thread::sleep(DELAY);
        smart_http(&root, request)
    })
}

/// Returns where it is. It is packed, as a host keeps it.
fn publish(repos: &Utf8Path, name: &str) -> Result<Utf8PathBuf> {
    let folder = repos.join(format!("{name}.git"));
    fs_err::rename(repos.join(name), &folder).context("the corpus lacks a repository")?;
    corpus::commit(&folder).git(&["repack", "--quiet", "-a", "-d"]);
    Ok(folder)
}

/// Whether there are at least `count` copies, and each has its skill's SKILL.md.
fn holds(sandbox: &Sandbox, originals: &[Vec<u8>], count: usize) -> bool {
    let copies = sandbox.project.join(COPIES).read_dir().into_iter().flatten().flatten();
    let files: Vec<_> = copies.map(|copy| std::fs::read(copy.path().join("SKILL.md"))).collect();
    files.len() >= count
        && files.iter().all(|file| file.as_ref().is_ok_and(|bytes| originals.contains(bytes)))
}

/// Runs git with each list of arguments, all at once.
fn time_git(commands: &[Vec<&str>]) -> Result<Duration> {
    let sandbox = Sandbox::default();
    let start = Instant::now();
    let runs =
        skillmoor_os::map_in_parallel(commands, commands.len(), |args| sandbox.run("git", args));
    let time = start.elapsed();
    ensure!(runs.iter().all(|run| run.code == 0), "git failed: {runs:?}");
    Ok(time)
}

impl Bench {
    pub(super) fn git_installs(&self, repos: &Utf8Path) -> Result<()> {
        let (skills, server) = (tools::program("skills")?, serve(repos));
        for (repository, name) in [SMALL, LARGE] {
            let folder = publish(repos, repository)?;
            let url = format!("{}/{repository}.git", server.url());
            let mut originals = read_tree(&folder);
            originals.retain(|path, _| path.ends_with("/SKILL.md"));
            let originals = Vec::from_iter(originals.into_values());
            let clone = || time_git(&[vec!["clone", "--quiet", "--depth=1", &url]]);

            // The two programs take the same line.
            let one = ["add", &url, "-y", "-a", "claude-code", "-s", name];
            let ours = Job {
                program: &self.ours,
                prepare: &|_| Ok(()),
                args: &one,
                check: &|sandbox, _| holds(sandbox, &originals, 1),
            };
            let peer = Job { program: &skills, ..ours };
            self.row(&format!("1 of {repository}"), &server, [&ours, &peer], &clone)?;

            if repository == SMALL.0 {
                let used_before = |sandbox: &Sandbox, program| {
                    must(sandbox, program, &one)?;
                    fs_err::rename(&sandbox.project, sandbox.root().join("earlier"))?;
                    Ok(fs_err::create_dir(&sandbox.project)?)
                };
                let ours = Job { prepare: &|sandbox| used_before(sandbox, &self.ours), ..ours };
                let peer = Job { prepare: &|sandbox| used_before(sandbox, &skills), ..peer };
                let look_up = || time_git(&[vec!["ls-remote", &url, "HEAD"]]);
                self.row("the same, in another project", &server, [&ours, &peer], &look_up)?;
            } else {
                let count = folder.join("skills").read_dir()?.flatten();
                let count = count.filter(|it| it.path().join("SKILL.md").exists()).count();
                let ours = Job {
                    args: &["add", &url, "-y", "-a", "claude-code", "-s", "*"],
                    check: &|sandbox, _| holds(sandbox, &originals, count),
                    ..ours
                };
                let peer = Job { program: &skills, ..ours };
                self.row(&format!("all {count} of {repository}"), &server, [&ours, &peer], &clone)?;
            }
        }
        Ok(())
    }

    pub(super) fn git_checks(&self) -> Result<()> {
        let root = Scratch::default();
        let server = serve(&root);
        let repos: Vec<_> =
            (0..REPOSITORIES).map(|number| small_repository(&root, number)).collect();
        let urls: Vec<_> =
            (0..REPOSITORIES).map(|it| format!("{}/{it}.git", server.url())).collect();
        let install = |sandbox: &Sandbox, count| {
            (0..count).try_for_each(|at| must(sandbox, &self.ours, &["add", &urls[at], &name(at)]))
        };
        let check = format!("{} update --check", self.ours);
        let times = |count| -> Result<[f64; 3]> {
            let on_terminal = Job {
                program: "script".into(),
                prepare: &|sandbox| install(sandbox, count),
                args: &["--quiet", "--return", "--command", &check, "/dev/null"],
                check: &|_, run: &Run| run.code == 0,
            };
            let as_in_ci = Job {
                program: &self.ours,
                prepare: &|sandbox| {
                    install(sandbox, count)?;
                    for (at, repo) in repos[..count].iter().enumerate() {
                        repo.commit(&[(
                            &format!("skills/{}/notes.md", name(at)),
                            sandbox.root().as_str(),
                        )]);
                    }
                    must(sandbox, &self.ours, &["cache", "clean"])
                },
                args: &["update", "--yes"],
                check: &|sandbox, _| {
                    let notes = |at| sandbox.read(&format!("{COPIES}/{}/notes.md", name(at)));
                    (0..count).all(|at| notes(at) == sandbox.root().as_str())
                },
            };
            let [checked, updated] = self.measure(&server, [&on_terminal, &as_in_ci])?;
            ensure!(checked.requests == 2 * count, "not every repository was asked");
            let look_ups: Vec<_> =
                urls[..count].iter().map(|url| vec!["ls-remote", url, "HEAD"]).collect();
            let floor = median((0..self.runs).map(|_| time_git(&look_ups)).collect::<Result<_>>()?);
            Ok([updated.time, checked.time, floor].map(milliseconds))
        };
        let (one, all) = (times(1)?, times(REPOSITORIES)?);
        println!(
            "\n| Command | 1 repository | {REPOSITORIES} at once | Ratio |\n|---|---|---|---|"
        );
        let commands =
            ["`update`, with an empty cache", "`update --check`, on a terminal", "`git ls-remote`"];
        for ((command, one), all) in commands.iter().zip(one).zip(all) {
            println!("| {command} | {one:.0} ms | {all:.0} ms | {:.1}× |", all / one);
        }
        Ok(())
    }

    /// Our own connection against plain `git fetch`, which is what we use where git's helper declines.
    /// It takes the repositories that `git_installs` has published.
    pub(super) fn git_protocol(&self, repos: &Utf8Path) -> Result<()> {
        let (root, server) = (Scratch::default(), serve(repos));
        // Both go through a script, so that neither is spared its cost.
        let [own, plain] = [("own", "never"), ("plain", "*remote-http*")].map(|(way, declined)| {
            let folder = root.join(way);
            let script = format!(
                "#!/bin/sh\ncase $* in {declined}) exec echo fallback;; esac\nPATH=${{PATH#*:}} exec git \"$@\"\n"
            );
            write(folder.join("git"), script);
            format!("chmod +x {folder}/git && PATH={folder}:$PATH exec {}", self.ours)
        });
        println!("\n| Work | Our connection | Requests | `git fetch` | Requests | Ratio |");
        println!("|{}", "---|".repeat(6));
        for (repository, name) in [SMALL, LARGE] {
            let url = format!("{}/{repository}.git", server.url());
            let [own, plain] = [&own, &plain].map(|start| format!("{start} add {url} {name}"));
            let own = Job {
                program: "sh".into(),
                prepare: &|_| Ok(()),
                args: &["-c", &own],
                check: &|sandbox, _| sandbox.has(&format!("{COPIES}/{name}/SKILL.md")),
            };
            let plain = Job { args: &["-c", &plain], ..own };
            let [own, plain] = self.measure(&server, [&own, &plain])?;
            let cells = |it: &Figures| format!("{:.0} ms | {}", milliseconds(it.time), it.requests);
            let ratio = plain.time.div_duration_f64(own.time);
            println!("| 1 of {repository} | {} | {} | {ratio:.2}× |", cells(&own), cells(&plain));
        }
        Ok(())
    }
}

/// `NUMBER.git`, with the skill of that number and one that is never installed.
fn small_repository(root: &Utf8Path, number: usize) -> Repo {
    let repo = Repo::init(root.join(format!("{number}.git")));
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
    for name in [name(number), "other".to_owned()] {
        write(repo.path().join(format!("skills/{name}/SKILL.md")), skill_md(&name, "Body."));
        write(repo.path().join(format!("skills/{name}/notes.md")), name);
    }
    repo.commit(&[]);
    repo
}
