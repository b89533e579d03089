#![no_main]

// What other tools write down about skills: their locks, and the directory's answers.
libfuzzer_sys::fuzz_target!(|text: &str| {
    for folder in skillmoor_install::fuzz_records(text) {
        assert!(!folder.contains('/') && !folder.starts_with('.'));
    }
    for address in skillmoor_workspace::fuzz_directory(text.as_bytes()) {
        let rest = address.strip_prefix("github:").or(address.strip_prefix("https://"));
        assert!(rest.is_some_and(|it| !it.contains([':', '@', '#', ' ']) && !it.starts_with('.')));
    }
});
