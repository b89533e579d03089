//! `show`.

use insta::assert_snapshot;
use skillmoor_testkit::read_tree;

use crate::user::{User, customer, meterco};

#[test]
fn show_and_a_dry_run_write_nothing_in_the_project() {
    let (user, site) = (User::default(), meterco());
    user.expect(0, format!("show {}", site.url()));
    user.expect(0, format!("show {} meterco-api --terms Billco", site.url()));
    user.expect(0, format!("install {} --dry-run", site.url()));
    assert!(read_tree(&user.project).is_empty());
    assert_snapshot!(user.transcript());
}

#[test]
fn a_mistyped_name_gets_the_nearest_ones() {
    let (user, _site) = customer();
    user.expect(2, "show meterco-apii");
    assert_snapshot!(user.transcript());
}
