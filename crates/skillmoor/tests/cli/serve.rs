//! `prompt`, and `serve` over real pipes.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use insta::assert_snapshot;
use serde_json::{Value, json};
use skillmoor_testkit::{Reply, Repo, skill_md};

use crate::user::{BINARY, COPY, User, customer};

#[test]
fn prompt_layers_its_sources_in_order() {
    let (user, site) = customer();
    user.write(".agents/skills/meterco-api/SKILL.md", user.read(COPY));
    user.write("mine/api/SKILL.md", "---\nname: meterco-api\ndescription: Ours: <b> & more\n---\n");
    let repo = Repo::init(user.root().join("upstream"));
    repo.commit(&[
        ("a/upstream-name/SKILL.md", &skill_md("chosen", "")),
        ("a/b/SKILL.md", &skill_md("b", "")),
        ("c/SKILL.md", ""),
    ]);

    user.expect(0, "prompt");
    user.expect(0, format!("prompt --from {} --from mine", site.url()));
    user.expect(
        0,
        format!("prompt --from git+{}#main --path a --skills upstream-name,c", repo.url()),
    );
    user.expect(0, "prompt --skills \"\"");
    user.write(COPY, "edited");
    user.expect(0, "prompt --from skills.lock.json --offline");
    user.quietly(0, "cache clean");
    site.serve("/files/meterco-api/SKILL.md", Reply::ok("changed"));
    user.expect(1, format!("prompt --from {}", site.url()));
    user.expect(1, "prompt --from ./missing");
    assert_snapshot!(user.transcript());
}

/// The results of an `initialize` and then of `requests`.
fn session(user: &User, flags: &[&str], requests: &[(&str, Value)]) -> Vec<Value> {
    let mut child = user
        .command(BINARY)
        .arg("serve")
        .args(flags)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut results = Vec::new();
    for (id, (method, params)) in [("initialize", hello())].iter().chain(requests).enumerate() {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
        .unwrap();
        results.push(
            serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"]
                .take(),
        );
        if id == 0 {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
                .unwrap();
        }
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    results
}

#[test]
fn serve_offers_scripts_only_when_allowed() {
    let (user, _site) = customer();
    user.write(".claude/skills/meterco-api/references/a.md", "A");
    user.write(".claude/skills/meterco-api/scripts/a.sh", "printf %s \"$1\"");
    let call = |name, arguments| ("tools/call", json!({"name": name, "arguments": arguments}));
    let requests = [
        ("tools/list", json!({})),
        call("skill", json!({"name": "meterco-api"})),
        call("get-resource", json!({"skill": "meterco-api", "path": "references/a.md"})),
        call(
            "run-script",
            json!({"skill": "meterco-api", "path": "scripts/a.sh", "args": ["ran"]}),
        ),
    ];
    for allowed in [false, true] {
        let results = session(&user, if allowed { &["--allow-scripts"] } else { &[] }, &requests);
        let text = |at: usize| results[at]["content"][0]["text"].as_str().unwrap();
        for place in [&results[0]["instructions"], &results[1]["tools"][0]["description"]] {
            assert!(place.as_str().unwrap().contains("Use when recording usage events."));
        }
        assert_eq!(results[1]["tools"].as_array().unwrap().len(), 2 + usize::from(allowed));
        assert!(text(2).starts_with(&user.read(COPY)) && text(2).contains("- references/a.md"));
        assert_eq!(text(3), "A");
        assert_eq!((text(4) == "ran", results[4]["isError"] == true), (allowed, !allowed));
    }
}

#[cfg(unix)]
#[test]
fn a_script_ends_with_the_server() {
    let (user, _site) = customer();
    let fifo = user.root().join("fifo");
    assert_eq!(user.run("mkfifo", &[fifo.as_str()]).code, 0);
    user.write(".claude/skills/meterco-api/scripts/a.sh", format!("sleep 600 > {fifo}"));
    let mut child = user
        .command(BINARY)
        .args(["serve", "--allow-scripts", "--timeout=600"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let call = json!({"name": "run-script", "arguments": {"skill": "meterco-api", "path": "scripts/a.sh"}});
    for (id, (method, params)) in
        [("initialize", hello()), ("tools/call", call)].into_iter().enumerate()
    {
        writeln!(
            child.stdin.as_ref().unwrap(),
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
        .unwrap();
    }
    // Opening waits for the script, and reading ends only when that has gone.
    let held = std::fs::File::open(fifo).unwrap();
    user.run("bash", &["-c", &format!("kill {}", child.id())]);
    assert_eq!(std::io::read_to_string(held).unwrap(), "");
    assert!(child.wait().unwrap().success());
}

fn hello() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}})
}
