//! Follows links inside a set of files, without touching a disk.

use std::{collections::BTreeMap, ops::Bound};

use crate::{File, RelPath, TreeBuilder, TreeError};

const MAX_HOPS: usize = 32;
const MAX_TARGET_BYTES: usize = 1024;
const LEAVES: &str = "leads outside the skill's folder";
const LOOPS: &str = "leads in a circle";

/// The entries below `folder`, by their paths relative to it.
pub(crate) fn under<'a, T>(
    entries: &'a BTreeMap<RelPath, T>,
    folder: &str,
) -> impl Iterator<Item = (&'a str, &'a T)> {
    let prefix = format!("{folder}/");
    entries
        .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
        .map_while(move |(path, entry)| Some((path.as_str().strip_prefix(&prefix)?, entry)))
}

/// The files that stand in for the builder's links.
pub(crate) fn copies(tree: &TreeBuilder) -> Result<Vec<(RelPath, File)>, TreeError> {
    let mut copies = Vec::new();
    let mut pending: Vec<_> =
        tree.links.keys().map(|link| (link.clone(), link.to_string(), 0)).collect();
    while let Some((shown_at, link, depth)) = pending.pop() {
        let refuse = |reason| TreeError::Link { path: link.clone(), reason };
        let target = resolve(tree, &link).map_err(refuse)?;
        if let Some(file) = tree.files.get(target.as_str()) {
            copies.push((shown_at, file.clone()));
            continue;
        }
        if depth == MAX_HOPS || target.is_empty() || link.starts_with(&format!("{target}/")) {
            return Err(refuse(LOOPS));
        }
        let before = copies.len() + pending.len();
        for (path, file) in under(&tree.files, &target) {
            copies.push((format!("{shown_at}/{path}").parse()?, file.clone()));
        }
        for (path, _) in under(&tree.links, &target) {
            pending.push((
                format!("{shown_at}/{path}").parse()?,
                format!("{target}/{path}"),
                depth + 1,
            ));
        }
        match copies.len() + pending.len() {
            after if after == before => return Err(refuse("leads to nothing in the skill")),
            after if after > tree.limits.files => {
                return Err(TreeError::TooManyFiles(tree.limits.files));
            }
            _ => {}
        }
    }
    Ok(copies)
}

fn resolve(tree: &TreeBuilder, link: &str) -> Result<String, &'static str> {
    follow_links(link, LEAVES, |path| Some(tree.links.get(path)?))
}

/// What `realpath` would say of `path` among files whose root can't be left, or why it leads
/// nowhere. `target_of` reads a link, and `leaves` is the reason to give for one that leads out.
pub fn follow_links<'a>(
    path: &'a str,
    leaves: &'static str,
    target_of: impl Fn(&str) -> Option<&'a str>,
) -> Result<String, &'static str> {
    let mut reached: Vec<&str> = Vec::new();
    let mut ahead: Vec<&str> = path.rsplit('/').collect();
    let mut hops = 0;
    while let Some(segment) = ahead.pop() {
        match segment {
            "" | "." => continue,
            ".." => {
                reached.pop().ok_or(leaves)?;
                continue;
            }
            _ => reached.push(segment),
        }
        let Some(target) = target_of(&reached.join("/")) else { continue };
        if target.starts_with('/') || target.contains(['\\', ':']) {
            return Err(leaves);
        }
        hops += 1;
        if hops > MAX_HOPS {
            return Err(LOOPS);
        }
        reached.pop();
        ahead.extend(target.rsplit('/'));
        if target.len() > MAX_TARGET_BYTES || ahead.len() + reached.len() > MAX_TARGET_BYTES / 4 {
            return Err("has a target that is too long");
        }
    }
    Ok(reached.join("/"))
}
