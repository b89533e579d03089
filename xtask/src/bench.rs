//! Us and our peers, in turn, against one loopback server. Each run starts afresh and is checked.

mod floor;
mod git;
mod hook;
mod publisher;
mod usage;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use publisher::{Publisher, name, skill};
use skillmoor_os::{Boundary, Depth};
use skillmoor_testkit::{Repo, Run, Sandbox, Server};

use crate::{
    corpus::Corpus,
    tools,
    workspace::{self, Profile},
};

const COPIES: &str = ".claude/skills";

type Step<'a> = &'a dyn Fn(&Sandbox) -> Result<()>;

/// One program's way to do a piece of work.
struct Job<'a> {
    program: &'a Utf8Path,
    prepare: Step<'a>,
    args: &'a [&'a str],
    check: &'a dyn Fn(&Sandbox, &Run) -> bool,
}

struct Figures {
    time: Duration,
    requests: usize,
    memory_mib: f64,
}

struct Bench {
    ours: Utf8PathBuf,
    runs: usize,
}

pub(crate) fn run(corpus: Option<&Utf8Path>, runs: usize) -> Result<()> {
    let bench = Bench { ours: workspace::binary(Profile::Dist)?, runs };
    tools::isolated(&["skills", "apm", "agnix"], || {
        let corpus = corpus.map(Corpus::open).transpose()?;
        let part = |name| corpus.as_ref().and_then(|corpus| corpus.part(name));
        if let Some(repos) = part("repos") {
            print_heading();
            bench.git_installs(&repos)?;
            bench.git_protocol(&repos)?;
        }
        bench.git_checks()?;
        print_heading();
        bench.installs()?;
        bench.verify()?;
        if let Some(skills) = part("skills") {
            bench.lint(&skills)?;
        }
        hook::run(&bench.ours, runs)?;
        usage::run(&bench.ours, runs)?;
        bench.scaling()
    })
}

fn print_heading() {
    println!(
        "\n| Work | skillmoor | Requests | Memory | Floor | Peer | Its time | Requests | Memory | Ratio |"
    );
    println!("|{}", "---|".repeat(10));
}

fn must(sandbox: &Sandbox, program: &Utf8Path, args: &[&str]) -> Result<()> {
    let run = sandbox.run(program, args);
    ensure!(run.code == 0, "{program} {args:?}: {run}");
    Ok(())
}

/// Whether `folder` holds exactly these skills, the first `moved` of them in their second version.
fn holds(sandbox: &Sandbox, folder: &str, count: usize, moved: usize) -> bool {
    let is_right = |at| {
        fs_err::read_to_string(sandbox.project.join(format!("{folder}/{}/SKILL.md", name(at))))
            .is_ok_and(|text| text == skill(at, at < moved))
    };
    sandbox.project.join(folder).read_dir().is_ok_and(|entries| entries.count() == count)
        && (0..count).all(is_right)
}

impl Bench {
    /// The jobs take turns. One more run of each, under GNU time, gives its memory.
    fn measure<const N: usize>(&self, server: &Server, jobs: [&Job; N]) -> Result<[Figures; N]> {
        let mut results = jobs.map(|_| (Vec::new(), 0, 0.0));
        for round in 0..=self.runs {
            for (job, (times, requests, memory)) in jobs.iter().zip(&mut results) {
                let sandbox = Sandbox::default();
                (job.prepare)(&sandbox)?;
                // What the preparation wrote would otherwise be flushed by the timed run's own sync.
                sandbox.run("sync", &["--file-system", "."]);
                server.take_requests();
                let (peak, start) = (sandbox.root().join("peak"), Instant::now());
                let run = match round {
                    0 => sandbox.run(
                        "/usr/bin/time",
                        &[&["-qf%M", "-o", peak.as_str(), job.program.as_str()], job.args].concat(),
                    ),
                    _ => sandbox.run(job.program, job.args),
                };
                times.extend((round > 0).then(|| start.elapsed()));
                *requests = server.take_requests().len();
                ensure!(
                    (job.check)(&sandbox, &run),
                    "{} {:?} didn't do the work: {:.3000}",
                    job.program,
                    job.args,
                    run.to_string()
                );
                if round == 0 {
                    *memory = fs_err::read_to_string(peak)?.trim().parse::<f64>()? / 1024.0;
                }
            }
        }
        Ok(results.map(|(times, requests, memory_mib)| Figures {
            time: median(times),
            requests,
            memory_mib,
        }))
    }

    fn row(
        &self,
        work: &str,
        server: &Server,
        jobs: [&Job; 2],
        floor: &dyn Fn() -> Result<Duration>,
    ) -> Result<()> {
        let [ours, peer] = self.measure(server, jobs)?;
        let floor = median((0..self.runs).map(|_| floor()).collect::<Result<_>>()?);
        let cells = |it: &Figures| {
            format!("{:.1} ms | {} | {:.0} MiB", milliseconds(it.time), it.requests, it.memory_mib)
        };
        let (name, ratio) = (
            jobs[1].program.file_name().unwrap_or_default(),
            peer.time.div_duration_f64(ours.time),
        );
        println!(
            "| {work} | {} | {:.1} ms | {name} | {} | {ratio:.1}× |",
            cells(&ours),
            milliseconds(floor),
            cells(&peer)
        );
        Ok(())
    }

    fn installs(&self) -> Result<()> {
        let (skills, nothing) = (tools::program("skills")?, &|_: &Sandbox| Ok(()));
        for (work, count, delay) in [
            ("install 1 of 100", 1, 0),
            ("install 100", 100, 0),
            ("install 100, 50 ms a request", 100, 50),
        ] {
            let (publisher, first) = (Publisher::start(100, Duration::from_millis(delay)), name(0));
            let (url, check) =
                (publisher.url(), &|sandbox: &Sandbox, _: &Run| holds(sandbox, COPIES, count, 0));
            let (ours, theirs) = if count == 1 { (&*first, &*first) } else { ("--all", "*") };
            let ours = Job {
                program: &self.ours,
                prepare: nothing,
                args: &["install", &url, ours],
                check,
            };
            let peer = Job {
                program: &skills,
                args: &["add", &url, "-y", "-a", "claude-code", "-s", theirs],
                ..ours
            };
            self.row(work, &publisher, [&ours, &peer], &|| floor::download(&publisher, count))?;
        }

        let publisher = Publisher::start(100, Duration::ZERO);
        let url = publisher.url();
        let installed = |sandbox: &Sandbox, program: &Utf8Path| {
            publisher.release(0);
            let args: &[&str] = if program == skills {
                &["add", &url, "-y", "-a", "claude-code", "-s", "*"]
            } else {
                &["install", &url, "--all"]
            };
            must(sandbox, program, args)
        };
        let emptied = |sandbox: &Sandbox, program| {
            installed(sandbox, program).map(|()| sandbox.remove(".claude"))
        };
        let behind = |sandbox: &Sandbox, program| {
            installed(sandbox, program).map(|()| publisher.release(10))
        };
        // The peer may restore and update into a folder of its own choosing.
        let has = |sandbox: &Sandbox, moved| {
            let is_moved = |at| {
                sandbox.has(&format!(".agents/skills/{}", name(at)))
                    && sandbox.read(&format!(".agents/skills/{}/SKILL.md", name(at)))
                        == skill(at, true)
            };
            [COPIES, ".agents/skills"].iter().any(|folder| holds(sandbox, folder, 100, moved))
                || (moved > 0 && (0..moved).all(is_moved))
        };
        let ours = Job {
            program: &self.ours,
            prepare: &|sandbox| emptied(sandbox, &self.ours),
            args: &["install"],
            check: &|sandbox, _| holds(sandbox, COPIES, 100, 0),
        };
        let peer = Job {
            program: &skills,
            prepare: &|sandbox| emptied(sandbox, &skills),
            args: &["experimental_install"],
            check: &|sandbox, _| has(sandbox, 0),
        };
        self.row("restore 100 from the cache", &publisher, [&ours, &peer], &|| floor::write(100))?;
        let ours = Job {
            program: &self.ours,
            prepare: &|sandbox| behind(sandbox, &self.ours),
            args: &["update"],
            check: &|sandbox, _| holds(sandbox, COPIES, 100, 10),
        };
        let peer = Job {
            program: &skills,
            prepare: &|sandbox| behind(sandbox, &skills),
            args: &["update", "-p", "-y"],
            check: &|sandbox, _| has(sandbox, 10),
        };
        self.row("update 10 of 100", &publisher, [&ours, &peer], &|| {
            floor::download(&publisher, 10)
        })
    }

    fn verify(&self) -> Result<()> {
        let (publisher, apm) = (Publisher::start(100, Duration::ZERO), tools::program("apm")?);
        let with_apm = |sandbox: &Sandbox| {
            (0..100).for_each(|at| {
                sandbox.write(
                    &format!("../package/.apm/skills/{}/SKILL.md", name(at)),
                    skill(at, false),
                )
            });
            sandbox.write("../package/apm.yml", "name: package\nversion: 1.0.0\n");
            Repo::init(&sandbox.project);
            must(sandbox, &apm, &["install", "../package", "--target", "claude"])
        };
        // A verifier did the work if it passes, and then fails once the last skill is edited.
        let notices = |sandbox: &Sandbox, run: &Run, program: &Utf8Path, args: &[&str]| {
            let passed = run.code == 0 && holds(sandbox, COPIES, 100, 0);
            sandbox.write(&format!("{COPIES}/{}/SKILL.md", name(99)), skill(99, true));
            passed && sandbox.run(program, args).code == 1
        };
        let prepare =
            &|sandbox: &Sandbox| must(sandbox, &self.ours, &["install", &publisher.url(), "--all"]);
        let ours = Job {
            program: &self.ours,
            prepare,
            args: &["verify"],
            check: &|sandbox, run| notices(sandbox, run, &self.ours, &["verify"]),
        };
        let peer = Job {
            program: &apm,
            prepare: &with_apm,
            args: &["audit", "--ci"],
            check: &|sandbox, run| notices(sandbox, run, &apm, &["audit", "--ci"]),
        };
        let installed = Sandbox::default();
        prepare(&installed)?;
        self.row("verify 100", &publisher, [&ours, &peer], &|| {
            floor::read(&installed.project.join(COPIES))
        })
    }

    fn lint(&self, folder: &Utf8Path) -> Result<()> {
        let agnix = tools::program("agnix")?;
        let found = skillmoor_os::search_for_skills(folder, Depth::Everything, &Boundary::ANYWHERE);
        let count = found.paths.iter().filter(|path| !path.ends_with(".json")).count();
        let check = &|_: &Sandbox, run: &Run| {
            run.json()["files"].as_array().is_some_and(|files| files.len() == count)
        };
        let ours = Job {
            program: &self.ours,
            prepare: &|_| Ok(()),
            args: &["lint", "--format", "json", folder.as_str()],
            check,
        };
        let check =
            &|_: &Sandbox, run: &Run| run.json()["files_checked"].as_u64() >= Some(count as u64);
        let peer = Job { program: &agnix, args: &ours.args[1..], check, ..ours };
        self.row(
            &format!("lint {count} real skills"),
            &Publisher::start(0, Duration::ZERO),
            [&ours, &peer],
            &|| floor::read(folder),
        )
    }

    fn scaling(&self) -> Result<()> {
        println!("\n| Command | 100 skills | 1,000 skills | Ratio |\n|---|---|---|---|");
        for command in ["install", "verify", "list", "lint"] {
            let time = |count| {
                let publisher = Publisher::start(count, Duration::ZERO);
                let (url, alone) = (publisher.url(), [command]);
                let install = ["install", &url, "--all"];
                let prepare = &|sandbox: &Sandbox| {
                    if command == "install" { Ok(()) } else { must(sandbox, &self.ours, &install) }
                };
                let check = &|sandbox: &Sandbox, run: &Run| {
                    run.code == 0
                        && holds(sandbox, COPIES, count, 0)
                        && (command == "verify" || run.stdout.contains(&name(count - 1)))
                };
                let job = Job {
                    program: &self.ours,
                    prepare,
                    args: if command == "install" { &install } else { &alone },
                    check,
                };
                self.measure(&publisher, [&job]).map(|[figures]| milliseconds(figures.time))
            };
            let (small, large) = (time(100)?, time(1000)?);
            println!("| {command} | {small:.1} ms | {large:.1} ms | {:.1}× |", large / small);
        }
        Ok(())
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
