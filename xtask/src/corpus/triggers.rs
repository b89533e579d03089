//! How often `match` ranks the labelled skill first, among all the skills of the file.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde_json::Value;
use skillmoor_lint::Ranker;

use super::{json_lines, percent};

fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap_or_default()
}

pub(super) fn check(file: &Utf8Path) -> Result<()> {
    let rows = json_lines(file)?;
    let skills: BTreeMap<_, _> =
        rows.iter().map(|row| (text(row, "skill"), text(row, "description"))).collect();
    let ranker = Ranker::new(&skills.into_iter().collect::<Vec<_>>());
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter().filter(|row| row["should_trigger"] == true) {
        let place = ranker
            .rank(text(row, "query"))
            .iter()
            .position(|found| found.name == text(row, "skill"));
        places.entry(text(row, "repo")).or_default().push(place.unwrap_or(usize::MAX));
    }
    let mut by_size: Vec<_> = places.into_values().collect();
    by_size.sort_by_key(Vec::len);
    let share = |places: &[usize], top| {
        percent(places.iter().filter(|place| **place < top).count(), places.len())
    };
    let (all, rest) = (by_size.concat(), by_size[..by_size.len().saturating_sub(1)].concat());
    for (label, places) in [("all", &all), ("all but the largest repository's", &rest)] {
        println!(
            "match, {label} {} queries: first {:.1}%, top three {:.1}%",
            places.len(),
            share(places, 1),
            share(places, 3)
        );
    }
    ensure!(share(&all, 1) >= 55.0, "that is under 55%");
    Ok(())
}
