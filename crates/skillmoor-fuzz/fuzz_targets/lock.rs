#![no_main]

use skillmoor_lock::Lockfile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(lock) = Lockfile::parse(bytes) {
        assert_eq!(Lockfile::parse(lock.to_json().as_bytes()).unwrap(), lock);
    }
});
