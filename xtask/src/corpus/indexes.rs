//! Real publishers' indexes, each served on loopback.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use regex::Regex;
use serde_json::Value;
use skillmoor_testkit::{Reply, Sandbox, Server};

/// One row of expected.tsv.
struct Entry<'a> {
    site: &'a str,
    name: &'a str,
    digest: &'a str,
    frontmatter: &'a str,
}

pub(super) fn check(binary: &Utf8Path, folder: &Utf8Path) -> Result<()> {
    let table = fs_err::read_to_string(folder.join("expected.tsv"))?;
    let mut sites = BTreeMap::<_, Vec<_>>::new();
    for row in table.lines().skip(1) {
        let [site, name, _, digest, frontmatter, ..] = row.split('\t').collect::<Vec<_>>()[..]
        else {
            anyhow::bail!("expected.tsv has a short row: {row}");
        };
        sites.entry(site).or_default().push(Entry { site, name, digest, frontmatter });
    }
    // Any request for a real host would end here.
    let proxy = Server::start(|_| Reply::status(403));
    let mut tally = BTreeMap::<_, usize>::new();
    for (site, entries) in &sites {
        let server = serve(&folder.join(site))?;
        let sandbox = || {
            let mut sandbox = Sandbox::default();
            sandbox.set("ALL_PROXY", proxy.url());
            sandbox
        };
        let scan = sandbox().run(binary, &["scan", "--json", &server.url()]).json();
        for entry in entries {
            ensure!(
                entry.is_named_in(&scan),
                "{site} {}: scan misses its fault: {scan:#}",
                entry.name
            );
            let sandbox = sandbox();
            let fate = fate(&sandbox, binary, &server.url(), entry.name)?;
            ensure!(entry.implies(&fate), "{} {}: unexpectedly {fate:?}", entry.site, entry.name);
            *tally.entry((entry.digest, entry.frontmatter, fate.join(", then "))).or_default() += 1;
        }
    }
    ensure!(proxy.take_requests().is_empty(), "a request was aimed outside loopback");
    println!(
        "scan names each entry's known fault on {} sites; install ends as follows",
        sites.len()
    );
    for ((digest, frontmatter, fate), count) in tally {
        println!("{count:3}  {digest:12} {frontmatter:15} {fate}");
    }
    Ok(())
}

/// Serves a web root, with every absolute URL of its indexes turned to this server.
fn serve(root: &Utf8Path) -> Result<Server> {
    let (root, absolute) = (root.to_owned(), Regex::new(r#""https?://([^/"]+)"#)?);
    Ok(Server::start(move |request| {
        let target = &request.target;
        if let (true, Ok(index)) =
            (target.ends_with("/index.json"), fs_err::read_to_string(root.join(&target[1..])))
        {
            let local = |found: &regex::Captures| match &found[1] {
                "schemas.agentskills.io" => found[0].to_owned(),
                host => {
                    format!("\"http://{}/_hosts/{host}", request.header("host").unwrap_or_default())
                }
            };
            return Reply::ok(absolute.replace_all(&index, local).into_owned())
                .header("content-type", "application/json");
        }
        // The site's own host has no folder under `_hosts`.
        match target.strip_prefix("/_hosts/").and_then(|rest| rest.split_once('/')) {
            Some((host, path)) if !root.join("_hosts").join(host).exists() => {
                Reply::file(&root, path)
            }
            _ => Reply::file(&root, target),
        }
    }))
}

/// Installs an entry, taking each `--allow` that a refusal names. Returns each refusal, then the end.
fn fate(sandbox: &Sandbox, binary: &Utf8Path, url: &str, name: &str) -> Result<Vec<String>> {
    let (mut fate, mut allowed) = (Vec::new(), Vec::new());
    loop {
        let mut args = ["install", "--json", url, name].map(str::to_owned).to_vec();
        args.extend(allowed.iter().map(|rule| format!("--allow={rule}")));
        let run = sandbox.run(binary, &args);
        let json = run.json();
        if run.code == 0 {
            ensure!(sandbox.run(binary, &["verify"]).code == 0, "{name} doesn't verify");
            fate.push("installed".to_owned());
            return Ok(fate);
        }
        ensure!(run.code == 1 && !sandbox.has(".claude"), "{name}: {run}");
        let skill = &json["skills"][0];
        let code =
            json.get("error").unwrap_or(&skill["error"])["code"].as_str().context("no code")?;
        let errors = skill["findings"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|found| found["severity"] == "error");
        let rule = |finding: &Value| finding["rule"].as_str().map(str::to_owned);
        let rules: Vec<_> = match code {
            "no-digest" => vec![code.to_owned()],
            "lint-failed" => errors.filter_map(rule).collect(),
            _ => return Ok([fate, vec![code.to_owned()]].concat()),
        };
        ensure!(!rules.iter().all(|rule| allowed.contains(rule)), "{name}: --allow had no effect");
        fate.extend(rules.clone());
        allowed.extend(rules);
    }
}

impl Entry<'_> {
    /// Whether a scan has exactly the findings that this row implies, of those that it can imply.
    fn is_named_in(&self, scan: &Value) -> bool {
        let own = || {
            scan["findings"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|finding| finding["skill"] == self.name)
        };
        let has =
            |rules: &[&str]| own().any(|finding| rules.iter().any(|rule| finding["rule"] == *rule));
        has(&["digest-missing"]) == (self.digest == "no digest")
            && has(&["digest-mismatch"]) == self.digest.starts_with("mismatch")
            && (self.digest != "not in repo" || has(&["artifact-missing", "digest-placeholder"]))
            && has(&["frontmatter-missing", "frontmatter-syntax"])
                != matches!(self.frontmatter, "ok" | "")
    }
    fn implies(&self, fate: &[String]) -> bool {
        let met = |step: &str| fate.iter().any(|other| other == step);
        // An entry that lists another skill's files is refused before anything is fetched.
        if fate == ["unsafe-path"] || fate == ["unknown-type"] {
            return !self.digest.contains("match");
        }
        let by_digest = match self.digest {
            digest if digest.starts_with("mismatch") => {
                return fate == ["digest-mismatch"] || fate == ["digest-placeholder"];
            }
            "not in repo" => return !met("installed"),
            "no digest" => fate[0] == "no-digest",
            _ => !met("no-digest") && met("installed"),
        };
        by_digest
            && match self.frontmatter {
                "ok" => {
                    met("installed") && !fate.iter().any(|step| step.starts_with("frontmatter-"))
                }
                "" => self.digest != "no digest" || !met("installed"),
                _ => met("frontmatter-missing") || met("frontmatter-syntax") || met("web-page"),
            }
    }
}
