//! A record of each library's public API, so that a break shows in review.

use std::fmt::Write;

use anyhow::Result;

use crate::workspace;

pub(crate) fn run(check: bool) -> Result<()> {
    let mut libraries = workspace::public_crates()?;
    libraries.pop();
    let target = workspace::root().join("target/api");
    let mut cargo = workspace::cargo_command();
    // rustdoc's JSON is still unstable, and this is its documented switch for a stable toolchain.
    cargo
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json");
    cargo.args(["doc", "--lib", "--no-deps", "--all-features", "--target-dir", target.as_str()]);
    workspace::output(cargo.args(libraries.iter().map(|name| format!("--package={name}"))))?;
    for name in libraries {
        let json = target.join(format!("doc/{}.json", name.replace('-', "_")));
        let api = public_api::Builder::from_rustdoc_json(json)
            .omit_blanket_impls(true)
            .omit_auto_trait_impls(true)
            .build()?;
        let mut record = String::new();
        // A derived impl's own line says all that its methods would.
        let is_miettes = |line: &str| {
            line.starts_with("pub fn")
                && line.contains("::Option<")
                && (line.contains("miette::") || line.contains("dyn core::fmt::Display"))
        };
        let is_derived_method = |line: &str| {
            ["clone", "cmp", "default", "eq", "fmt", "hash", "partial_cmp"].iter().any(|method| {
                line.contains(&format!("::{method}(")) || line.contains(&format!("::{method}<"))
            })
        };
        for line in api.items().map(ToString::to_string).filter(|line| {
            !is_derived_method(line) && !is_miettes(line) && !line.contains("StructuralPartialEq")
        }) {
            writeln!(record, "{}", line.replace(&format!("{}::", name.replace('-', "_")), ""))?;
        }
        workspace::generate(&format!("crates/{name}/api.txt"), &record, check, "api")?;
    }
    Ok(())
}
