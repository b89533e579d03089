use std::{cell::RefCell, collections::BTreeMap, fmt::Write};

use serde_json::Value;
use skillmoor_testkit::{Run, Sandbox, Site, read_tree, skill_md};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_skillmoor");
pub(crate) const COPY: &str = ".claude/skills/meterco-api/SKILL.md";
pub(crate) const LOCK: &str = "skills.lock.json";

/// Someone at a terminal, whose commands and their output are recorded.
#[derive(Default)]
pub(crate) struct User {
    pub(crate) sandbox: Sandbox,
    transcript: RefCell<String>,
}

impl std::ops::Deref for User {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl User {
    /// Runs a command line that must end with `code`, and records it.
    #[track_caller]
    pub(crate) fn expect(&self, code: i32, line: impl AsRef<str>) -> Run {
        let run = self.quietly(code, &line);
        write!(self.transcript.borrow_mut(), "$ skillmoor {}\n{run}\n", line.as_ref()).unwrap();
        run
    }

    /// As `expect`, with no record. Double quotes group words.
    #[track_caller]
    pub(crate) fn quietly(&self, code: i32, line: impl AsRef<str>) -> Run {
        let parts = line.as_ref().split('"').enumerate();
        let words = parts.flat_map(|(at, part)| match at % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let run = self.run(BINARY, &words.collect::<Vec<_>>());
        assert_eq!(run.code, code, "skillmoor {}\n{run}", line.as_ref());
        run
    }

    /// The code of the one error that a command line with `--json` ends in.
    #[track_caller]
    pub(crate) fn error_code(&self, code: i32, line: impl AsRef<str>) -> String {
        let json = self.quietly(code, format!("--json {}", line.as_ref())).json();
        let error = json.get("error").unwrap_or(&json["skills"][0]["error"]);
        error["code"].as_str().unwrap_or_else(|| panic!("{json:#}")).to_owned()
    }

    /// Runs the command that the first hint of `run` gives.
    #[track_caller]
    pub(crate) fn follow_hint(&self, run: &Run) {
        let command =
            run.stderr.split("`skillmoor ").nth(1).and_then(|rest| rest.split('`').next());
        self.quietly(0, command.unwrap_or_else(|| panic!("{run}")));
    }

    pub(crate) fn lock(&self) -> Value {
        serde_json::from_str(&self.read(LOCK)).unwrap()
    }

    /// The project's files, without what belongs to one checkout.
    pub(crate) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = read_tree(&self.project);
        files.retain(|path, _| !path.starts_with(".skillmoor/") && !path.starts_with(".git/"));
        files
    }

    /// Someone with another checkout of this project, which has no copies yet, and another cache.
    pub(crate) fn teammate(&self) -> Self {
        let teammate = Self::default();
        for (path, bytes) in self.files().iter().filter(|(path, _)| !path.starts_with('.')) {
            teammate.write(path, bytes);
        }
        teammate
    }

    /// Respells the program's name, and each path that is wholly in Windows' form or that a test
    /// typed. A path that skillmoor shows with both separators stays, and fails its snapshot.
    fn as_on_unix(&self, text: &str) -> String {
        let path = format!(r"(?m)(^\$ .*)?({}\S*)", regex::escape(self.root().as_str()));
        let respell = |found: &regex::Captures| match found.get(1) {
            None if found[2].contains('/') => found[0].to_owned(),
            typed => typed.map_or("", |it| it.as_str()).to_owned() + &found[2].replace('\\', "/"),
        };
        let text = regex::Regex::new(&path).unwrap().replace_all(text, respell);
        text.replace("skillmoor.exe", "skillmoor")
    }

    pub(crate) fn transcript(&self) -> String {
        let text = self.as_on_unix(&self.transcript.borrow());
        let text = text.replace(&self.root().as_str().replace('\\', "/"), "[ROOT]");
        let varying = [
            (r"127\.0\.0\.1:\d+", "[SITE]"),
            (r"\b[0-9a-f]{40}\b", "[COMMIT]"),
            (r"\b[0-9a-f]{7}(, | \()\d{4}-\d\d-\d\d", "[HASH]$1[DATE]"),
            (r"\(\d{4}-\d\d-\d\d\)", "([DATE])"),
            (r" \(os error \d+\)", ""),
        ];
        varying.iter().fold(text, |text, (pattern, stand_in)| {
            regex::Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into_owned()
        })
    }
}

/// A site with version 1 of `meterco-api`.
pub(crate) fn meterco() -> Site {
    let site = Site::start();
    release(&site, "Version 1.");
    site
}

pub(crate) fn release(site: &Site, body: &str) {
    site.publish("meterco-api", skill_md("meterco-api", body));
}

/// A user who has installed from [`meterco`].
pub(crate) fn customer() -> (User, Site) {
    let (user, site) = (User::default(), meterco());
    user.quietly(0, format!("install {}", site.url()));
    site.take_requests();
    (user, site)
}

pub(crate) fn targets(server: &skillmoor_testkit::Server) -> Vec<String> {
    server.take_requests().into_iter().map(|request| request.target).collect()
}
