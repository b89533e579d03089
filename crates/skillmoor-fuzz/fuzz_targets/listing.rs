#![no_main]

use skillmoor_agents::Agent;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for agent in ["claude-code", "codex", "opencode"] {
        let sent = skillmoor_probe::read_listing(Agent::named(agent).unwrap(), text);
        for (name, description) in sent.into_iter().flatten() {
            assert!(text.contains(&name) && text.contains(&description.unwrap_or_default()));
        }
    }
});
