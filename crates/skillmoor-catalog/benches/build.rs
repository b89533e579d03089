//! `cargo bench -p skillmoor-catalog`: building a catalog, against only reading its files.
#![expect(clippy::print_stdout, reason = "it reports its figures")]

use std::time::Instant;

use skillmoor_catalog::{Catalog, Layer};
use skillmoor_testkit::{Scratch, skill_md, write};

const SKILLS: usize = 1000;
const RUNS: usize = 21;

fn main() {
    let root = Scratch::default();
    for name in (0..SKILLS).map(|at| format!("skill-{at}")) {
        write(root.join(&name).join("SKILL.md"), skill_md(&name, &"Fifteen letters\n".repeat(512)));
    }
    let read = || {
        let folders = root.read_dir().into_iter().flatten().flatten();
        folders.filter(|folder| std::fs::read(folder.path().join("SKILL.md")).is_ok()).count()
    };
    let build = || Catalog::new([Layer::folder(&*root)]).skills().count();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (work, times) in [&read as &dyn Fn() -> usize, &build].iter().zip(&mut times) {
            let start = Instant::now();
            assert_eq!(work(), SKILLS);
            times.push(start.elapsed());
        }
    }
    let [read, build] = times.map(|mut times| *times.select_nth_unstable(RUNS / 2).1);
    println!(
        "{SKILLS} skills of 8 KiB: read {read:.1?}, catalog {build:.1?} ({:.2}×)",
        build.div_duration_f64(read)
    );
}
