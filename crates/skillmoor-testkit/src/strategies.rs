use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

/// The same 256 cases on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Arbitrary bytes, and `sample` with a few splices. Random bytes alone rarely pass a parser's first check.
pub fn mutations<S: AsRef<[u8]> + ?Sized>(sample: &S) -> impl Strategy<Value = Vec<u8>> + use<S> {
    let sample = sample.as_ref().to_vec();
    let insert = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..3),
        r#"[\n\r\t :#"'&*\[\]{},./|>@é語a0-]{0,4}"#.prop_map(String::into_bytes),
    ];
    let spliced =
        prop::collection::vec((any::<Index>(), 0..4usize, insert), 1..4).prop_map(move |splices| {
            let mut bytes = sample.clone();
            for (at, removed, inserted) in splices {
                let start = at.index(bytes.len() + 1);
                bytes.splice(start..(start + removed).min(bytes.len()), inserted);
            }
            bytes
        });
    prop_oneof![1 => any::<Vec<u8>>(), 7 => spliced]
}
