//! A whole agent loop: `cargo run -p skillmoor-catalog --example agent_loop -- "Version 2 is out."`
//!
//! `model` stands in for a call to a model's API. Like a real one, it knows only what it is sent.
#![expect(clippy::print_stdout, reason = "it is a program")]

use serde_json::{Value, json};
use skillmoor_catalog::{Catalog, CatalogError, Layer, Tools};

enum Reply {
    Call(&'static str, Value),
    Answer(String),
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split(end).next()).unwrap_or_default()
}

fn model(system: &str, notes: &str, results: &[String]) -> Reply {
    let skill = between(system, "<name>", "</name>");
    match results {
        [] => Reply::Call("skill", json!({"name": skill})),
        [instructions] => Reply::Call(
            "get-resource",
            json!({"skill": skill, "path": between(instructions, "Read `", "`")}),
        ),
        [.., checklist] => {
            let unmet = checklist
                .lines()
                .filter(|item| !notes.to_lowercase().contains(between(item, "`", "`")));
            Reply::Answer(format!("Not met:\n{}", unmet.collect::<Vec<_>>().join("\n")))
        }
    }
}

fn review(notes: &str) -> Result<String, CatalogError> {
    let catalog =
        Catalog::new([Layer::folder(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skills"))]);
    let (system, tools, mut results) = (catalog.summaries(), Tools::new(catalog), Vec::new());
    loop {
        match model(&system, notes, &results) {
            Reply::Call(tool, arguments) => {
                println!("→ {tool} {arguments}");
                results.push(tools.call(tool, &arguments)?);
            }
            Reply::Answer(text) => return Ok(text),
        }
    }
}

fn main() -> Result<(), CatalogError> {
    println!(
        "{}",
        review(&std::env::args().nth(1).unwrap_or_else(|| "Version 2 is out.".to_owned()))?
    );
    Ok(())
}

#[test]
fn the_answer_comes_from_the_checklist() {
    assert_eq!(
        review("Version 2: no breaking changes.").ok().as_deref(),
        Some("Not met:\n- Says how to `upgrade`")
    );
}
