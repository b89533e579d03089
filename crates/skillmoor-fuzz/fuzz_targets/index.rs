#![no_main]

use skillmoor_core::SkillName;
use skillmoor_index::{Content, Index};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let url = "https://meterco.example/.well-known/agent-skills/index.json".parse().unwrap();
    for entry in Index::parse(bytes, &url).into_iter().flat_map(|index| index.entries) {
        assert!(entry.content.is_err() || entry.name.parse::<SkillName>().is_ok());
        if let Ok(Content::Files(files)) = entry.content {
            assert!(files.iter().any(|file| file.path.as_str() == "SKILL.md"));
        }
    }
});
