use std::{
    collections::HashMap,
    sync::{Arc, RwLock},
    time::Duration,
};

use serde_json::{Value, json};
use skillmoor_testkit::{INDEX_PATH, Reply, Server, sha256, skill_md};

const SKILL_BYTES: usize = 8 << 10;

pub(super) fn name(at: usize) -> String {
    format!("skill-{at:04}")
}

pub(super) fn skill(at: usize, is_moved: bool) -> String {
    let line = "Send each usage event with its own idempotency key, and retry a 429 later.\n";
    let body =
        format!("Version {}.\n{}", 1 + u8::from(is_moved), line.repeat(SKILL_BYTES / line.len()));
    skill_md(&name(at), &body)[..SKILL_BYTES - 1].to_owned() + "\n"
}

/// A site whose answers are made beforehand, so that it takes little of the machine.
pub(super) struct Publisher {
    server: Server,
    pages: Arc<RwLock<HashMap<String, Reply>>>,
    count: usize,
}

impl Publisher {
    pub(super) fn start(count: usize, delay: Duration) -> Self {
        let pages = Arc::<RwLock<HashMap<String, Reply>>>::default();
        let served = pages.clone();
        let server = Server::start(move |request| {
            std::thread::sleep(delay);
            served
                .read()
                .ok()
                .and_then(|pages| pages.get(&request.target).cloned())
                .unwrap_or(Reply::status(404))
        });
        let publisher = Self { server, pages, count };
        publisher.release(0);
        publisher
    }

    /// Serves the first `moved` skills in their second version.
    pub(super) fn release(&self, moved: usize) {
        let mut pages = self.pages.write().expect("no reader panics");
        let mut entry = |at| {
            let (url, text) = (format!("/{}/SKILL.md", name(at)), skill(at, at < moved));
            let entry = json!({"name": name(at), "type": "skill-md", "description": "Meterco API.", "url": url, "digest": sha256(&text)});
            pages.insert(url, Reply::ok(text).header("content-type", "text/markdown"));
            entry
        };
        let skills: Value = (0..self.count).map(&mut entry).collect();
        let index = json!({"$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json", "skills": skills});
        pages.insert(
            INDEX_PATH.to_owned(),
            Reply::ok(index.to_string()).header("content-type", "application/json"),
        );
    }
}

impl std::ops::Deref for Publisher {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
