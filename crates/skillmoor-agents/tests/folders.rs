//! The table of agents, and the choice of folders.
#![cfg(test)]

use skillmoor_agents::{Agent, Home, Scope};

fn fewest(scope: Scope, ids: &str) -> String {
    let agents: Vec<_> = ids.split(' ').map(|id| Agent::named(id).unwrap()).collect();
    match scope.fewest_folders(&agents) {
        Ok(folders) => folders.iter().map(|folder| folder.as_str()).collect::<Vec<_>>().join(" "),
        Err(error) => error.to_string(),
    }
}

#[test]
fn agents_share_a_folder_where_they_can() {
    for (ids, folders) in [
        ("cursor", ".agents/skills"),
        ("cursor claude-code opencode", ".claude/skills"),
        ("codex Gemini cursor amp", ".agents/skills"),
        ("claude codex windsurf", ".agents/skills .claude/skills .windsurf/skills"),
    ] {
        assert_eq!(fewest(Scope::Project, ids), folders);
    }
    for agent in Agent::all() {
        assert_eq!(fewest(Scope::Project, agent.id()), agent.project_folders()[0].as_str());
    }
}

#[test]
fn a_variable_moves_only_its_own_agents_folder() {
    let plain = Home::new("/home/a", |_| Some(String::new()));
    assert_eq!(fewest(Scope::User(&plain), "claude-code cursor"), ".claude/skills");
    assert_eq!(fewest(Scope::User(&plain), "eve"), "eve has no skills folder in the home folder");

    let moved = Home::new("/home/a", |name| Some(format!("/{name}")));
    assert_eq!(moved.folders()[".claude/skills"], "/CLAUDE_CONFIG_DIR/skills");
    assert_eq!(moved.folders()[".config/goose/skills"], "/XDG_CONFIG_HOME/goose/skills");
    assert_eq!(moved.folders()[".config/crush/skills"], "/home/a/.config/crush/skills");
    assert_eq!(fewest(Scope::User(&moved), "claude-code cursor"), ".claude/skills .cursor/skills");
}
