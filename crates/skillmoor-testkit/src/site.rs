use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Authority, Reply, Request, Server};

/// Where a [`Site`] serves its index.
pub const INDEX_PATH: &str = "/.well-known/agent-skills/index.json";

/// `sha256:` and the hex digest of `bytes`.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// A SKILL.md that passes every rule.
pub fn skill_md(name: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Meterco metering API. Use when recording usage events.\n---\n\n{body}\n"
    )
}

#[derive(Default)]
struct Content {
    pages: BTreeMap<String, Reply>,
    entries: BTreeMap<String, Value>,
}

/// A publisher whose files and v0.2 index can change while it runs.
pub struct Site {
    server: Server,
    content: Arc<Mutex<Content>>,
}

impl Site {
    /// Serves plain HTTP.
    pub fn start() -> Self {
        Self::listen(None)
    }

    /// Serves HTTPS with a certificate from `authority`.
    pub fn start_tls(authority: &Authority) -> Self {
        Self::listen(Some(authority))
    }

    fn listen(authority: Option<&Authority>) -> Self {
        let content = Arc::<Mutex<Content>>::default();
        let served = content.clone();
        let handler = move |request: &Request| {
            let content = served.lock().unwrap();
            let path = request.target.split('?').next().unwrap();
            match content.pages.get(path) {
                Some(reply) => reply.clone(),
                None if path == INDEX_PATH && !content.entries.is_empty() => {
                    let skills: Vec<_> = content.entries.values().collect();
                    let schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
                    Reply::ok(json!({"$schema": schema, "skills": skills}).to_string())
                        .header("content-type", "application/json")
                }
                None => Reply::status(404),
            }
        };
        Self { server: Server::listen(authority, Arc::new(handler)), content }
    }

    /// Answers `path` with `reply`. The index doesn't change.
    pub fn serve(&self, path: &str, reply: Reply) {
        self.content.lock().unwrap().pages.insert(path.to_owned(), reply);
    }

    /// Puts `entry` in the index, in place of any with its name.
    pub fn list(&self, entry: Value) {
        self.content.lock().unwrap().entries.insert(entry["name"].to_string(), entry);
    }

    /// Serves and lists a lone SKILL.md, at `/files/NAME/SKILL.md`.
    pub fn publish(&self, name: &str, text: impl Into<Vec<u8>>) {
        self.publish_as(name, "skill-md", &format!("/files/{name}/SKILL.md"), text.into());
    }

    /// Serves and lists an archive, at `/files/NAME.EXTENSION`.
    pub fn publish_archive(&self, name: &str, extension: &str, bytes: Vec<u8>) {
        self.publish_as(name, "archive", &format!("/files/{name}.{extension}"), bytes);
    }

    fn publish_as(&self, name: &str, kind: &str, url: &str, bytes: Vec<u8>) {
        let description = "Meterco metering API. Use when recording usage events.";
        self.list(json!({"name": name, "type": kind, "description": description, "url": url, "digest": sha256(&bytes)}));
        self.serve(url, Reply::ok(bytes));
    }
}

impl std::ops::Deref for Site {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
