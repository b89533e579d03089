//! What `verify` mentions beside drift, without failing for it.

use skillmoor_agents::Agent;
use skillmoor_core::{Hint, Warning, list_at_most};
use skillmoor_lock::{Lockfile, patch_path};

use crate::Workspace;

const MAX_SHOWN: usize = 5;

/// A warning for each of `agents` that lacks a pinned skill.
pub(crate) fn agents_without_copies(
    workspace: &Workspace,
    agents: &[&'static Agent],
    lock: &Lockfile,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for agent in agents {
        let mut lacking = Vec::new();
        for (name, pin) in &lock.skills {
            // The original may be in a folder that the agent reads.
            let original =
                pin.source.local_folder().and_then(|path| path.as_str().strip_prefix("./"));
            let mut folders = pin.folders.clone();
            folders.extend(original.and_then(|path| path.rsplit_once('/')?.0.parse().ok()));
            if pin.is_for_agents() && !workspace.reads_any(agent, &folders) {
                lacking.push(name.as_str());
            }
        }
        if lacking.is_empty() || workspace.folders_read_by(agent).is_empty() {
            continue;
        }
        let id = agent.id();
        let message = format!("{id} has no copy of {}", list_at_most(&lacking, MAX_SHOWN));
        let hint = Hint::default().command([&["install"], &lacking[..], &["-a", id]].concat());
        warnings.push(
            Warning::new("agent-without-copy", message).with_hint(hint.text(" gives it one")),
        );
    }
    warnings
}

/// Warns of a skill's patch file that its pin doesn't name, since nothing applies it.
pub(super) fn unpinned_patches(workspace: &Workspace, lock: &Lockfile) {
    for (name, pin) in &lock.skills {
        let path = patch_path(name);
        if pin.patch().is_none() && workspace.project.root().join(&path).is_file() {
            let message = format!("the lock doesn't pin {path}, so it isn't applied");
            let hint = Hint::new("delete it; or make its changes in the copy, and run ");
            let hint = hint.command(["patch", name.as_str(), "--force"]);
            workspace.reporter.warn(Warning::new("patch-unpinned", message).with_hint(hint));
        }
    }
}
