#![no_main]

use skillmoor_lock::{GitRef, GitRemote};
use skillmoor_source::Spec;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Spec::parse(text, "/nowhere".into()).and_then(|spec| spec.within(text));
    if text.starts_with('-') || text.starts_with("ext::") {
        assert!(text.parse::<GitRemote>().is_err() && text.parse::<GitRef>().is_err());
    }
});
