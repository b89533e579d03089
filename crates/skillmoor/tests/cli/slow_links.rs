//! Many downloads over a slow link, under a rate limit, and from a server that drips.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;
use skillmoor_testkit::{Reply, Server, Site, sha256, skill_md};

use crate::user::User;

fn body(name: &str, size: usize) -> String {
    skill_md(name, &"x".repeat(size))
}

/// An index of `count` skills of about `size` bytes, which `files` serves at `/NAME`.
fn site_of(files: &Server, count: usize, size: usize) -> Site {
    let site = Site::start();
    for name in (0..count).map(|number| format!("skill-{number}")) {
        let (url, digest) = (format!("{}/{name}", files.url()), sha256(body(&name, size)));
        site.list(json!({"name": name, "type": "skill-md", "description": "A.", "url": url, "digest": digest}));
    }
    site
}

/// Sends `size` bytes in chunks of 4 KB, and calls `pause` before each.
fn paced(size: usize, pause: impl Fn() + Send + Sync + 'static) -> Server {
    let pause = Arc::new(pause);
    Server::start(move |request| {
        let (text, pause) = (body(&request.target[1..], size), pause.clone());
        Reply::raw(move |stream| {
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                text.len()
            )?;
            for chunk in text.as_bytes().chunks(4000) {
                pause();
                stream.write_all(chunk)?;
            }
            Ok(())
        })
    })
}

#[test]
fn forty_downloads_share_a_link_of_one_megabyte_a_second() {
    let link_is_free_at = Mutex::new(Instant::now());
    let files = paced(200_000, move || {
        let mut free_at = link_is_free_at.lock().unwrap();
        *free_at = Instant::now().max(*free_at) + Duration::from_millis(4);
        let turn = *free_at;
        drop(free_at);
        thread::sleep(turn.saturating_duration_since(Instant::now()));
    });
    let (user, site) = (User::default(), site_of(&files, 40, 200_000));
    user.quietly(0, format!("install {} --all --timeout 3", site.url()));
    assert_eq!(user.lock()["skills"].as_object().unwrap().len(), 40);
}

#[test]
fn a_server_that_allows_ten_requests_a_second_yields_all() {
    for (status, counts_refusals) in [(429, false), (429, true), (503, false)] {
        let recent = Mutex::new(Vec::<Instant>::new());
        let files = Server::start(move |request| {
            let mut recent = recent.lock().unwrap();
            recent.retain(|time| time.elapsed() < Duration::from_secs(1));
            let is_allowed = recent.len() < 10;
            recent.extend((is_allowed || counts_refusals).then(Instant::now));
            if is_allowed {
                Reply::ok(body(&request.target[1..], 1))
            } else {
                Reply::status(status)
            }
        });
        let (user, site) = (User::default(), site_of(&files, 40, 1));
        user.quietly(0, format!("install {} --all", site.url()));
    }
}

#[test]
fn many_dripping_responses_are_not_tried_one_by_one() {
    // The first stalls. The second is slow by itself, which looks like a slow link until fewer run.
    for (pause, most_requests) in [(5000, 40), (250, 80)] {
        let files = paced(200_000, move || thread::sleep(Duration::from_millis(pause)));
        let (user, site) = (User::default(), site_of(&files, 40, 200_000));
        let run = user.quietly(3, format!("install {} --all --timeout 1 --json", site.url()));
        let report = run.json();
        assert!(
            report["skills"].as_array().unwrap().iter().all(|it| it["error"]["code"] == "timeout")
        );
        let requests = files.take_requests().len();
        assert!(requests <= most_requests, "{requests}");
    }
}

#[test]
fn a_server_that_pauses_after_a_burst_yields_all() {
    let accepted = Mutex::new(Vec::<Instant>::new());
    let files = Server::start(move |request| {
        let mut accepted = accepted.lock().unwrap();
        // The pause is longer than the retries of a plain failure.
        if accepted.len() == 10 && accepted[9].elapsed() < Duration::from_secs(2) {
            return Reply::status(429);
        }
        accepted.push(Instant::now());
        Reply::ok(body(&request.target[1..], 1))
    });
    let (user, site) = (User::default(), site_of(&files, 16, 1));
    user.quietly(0, format!("install {} --all", site.url()));
}
