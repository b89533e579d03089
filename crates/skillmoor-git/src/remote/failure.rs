//! Reads git's error output. This is the one place that knows what git and its servers say.

/// Why a request failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The server wants a login, and git has none.
    NoLogin,
    /// The server doesn't know the login that it was given.
    WrongLogin,
    /// The server won't let this login read the repository.
    Forbidden,
    /// There is no such repository. A host says that of a private one too.
    NoRepository,
    /// There is no such branch or tag.
    NoRef,
    /// The server lacks a commit or a file, or won't be asked for it by its id.
    NoObject,
    /// The repository is at another address, and redirects weren't allowed.
    Redirect,
    /// The server has had too many requests.
    RateLimit,
    /// The server failed, or the connection broke. This one is retried.
    Interrupted,
    /// The server has SHA-256 objects.
    OtherObjectFormat,
    /// The server can't leave out a commit's history.
    NoShallowFetch,
    /// Anything else.
    Other,
}

/// What git says of itself, or passes on word for word. These outrank an HTTP status.
const EXACT_PHRASES: &[(&str, Cause)] = &[
    ("temporarily limiting", Cause::RateLimit),
    ("rate limited by", Cause::RateLimit),
    ("couldn't find remote ref", Cause::NoRef),
    ("no such remote ref", Cause::NoRef),
    ("not our ref", Cause::NoObject),
    ("unadvertised object", Cause::NoObject),
    ("mismatched algorithms", Cause::OtherObjectFormat),
    ("object format", Cause::OtherObjectFormat),
    ("does not support shallow", Cause::NoShallowFetch),
    ("authentication failed for", Cause::WrongLogin),
    ("could not read username", Cause::NoLogin),
    ("could not read password", Cause::NoLogin),
    ("unable to get password", Cause::NoLogin),
    ("fatal: repository '", Cause::NoRepository),
    ("does not appear to be a git repository", Cause::NoRepository),
    ("permission denied (", Cause::WrongLogin),
    ("too many authentication failures", Cause::WrongLogin),
    ("host key verification failed", Cause::NoLogin),
];

/// What hosts write for people, and then what git adds to any connection that ends early.
const LOOSE_PHRASES: &[(&str, Cause)] = &[
    ("repository not found", Cause::NoRepository),
    ("cannot find repository", Cause::NoRepository),
    ("could not be found", Cause::NoRepository),
    ("does not exist", Cause::NoRepository),
    ("saml sso", Cause::Forbidden),
    ("access denied", Cause::Forbidden),
    ("permission denied", Cause::Forbidden),
    ("not authorized", Cause::Forbidden),
    ("too many requests", Cause::RateLimit),
    ("rpc failed", Cause::Interrupted),
    ("connection reset", Cause::Interrupted),
    ("connection closed by", Cause::Interrupted),
    ("closed by remote host", Cause::Interrupted),
    ("empty reply from server", Cause::Interrupted),
    ("transfer closed", Cause::Interrupted),
    ("bytes missing", Cause::Interrupted),
    ("recv failure", Cause::Interrupted),
    ("recv error", Cause::Interrupted),
    ("send failure", Cause::Interrupted),
    ("unexpected eof", Cause::Interrupted),
    ("non-properly terminated", Cause::Interrupted),
    ("not closed cleanly", Cause::Interrupted),
    ("bytes of body are still expected", Cause::Interrupted),
    ("bytes of length header", Cause::Interrupted),
    ("unexpected disconnect", Cause::Interrupted),
    ("early eof", Cause::Interrupted),
    ("expected flush", Cause::Interrupted),
    ("remote end hung up", Cause::Interrupted),
];

/// How lines start that say nothing of the cause. OpenSSH starts its warnings with `**`.
const NOISE: [&str; 6] = [
    "warning:",
    "hint:",
    "** ",
    "debug1:",
    "please make sure you have the correct access rights",
    "and the repository exists",
];
const MAX_LINES: usize = 4;
const MAX_LINE_CHARS: usize = 300;

/// The cause of a failure, from all that git printed, and the lines that explain it.
pub(super) fn classify(stderr: &str) -> (Cause, String) {
    let mut lines: Vec<_> = stderr.split(['\r', '\n']).map(str::trim).collect();
    lines.retain(|line| !is_noise(line));
    lines.dedup();
    let lower_case: Vec<_> = lines.iter().map(|line| line.to_lowercase()).collect();
    let by_phrase = |phrases: &[(&str, Cause)]| {
        phrases.iter().find_map(|(phrase, cause)| {
            Some((lower_case.iter().position(|line| line.contains(phrase))?, *cause))
        })
    };
    let by_pattern =
        || lower_case.iter().enumerate().find_map(|(at, line)| Some((at, cause_in(line)?)));
    let found = by_phrase(EXACT_PHRASES).or_else(by_pattern).or_else(|| by_phrase(LOOSE_PHRASES));

    let Some((deciding, cause)) = found else {
        return (Cause::Other, join(&lines[lines.len().saturating_sub(MAX_LINES)..]));
    };
    // What the server says for people often tells them what to do.
    let mut shown = lines.clone();
    shown.retain(|line| {
        line.starts_with("remote:")
            || line.starts_with("ERROR:")
            || line.contains("HOST IDENTIFICATION")
    });
    shown.truncate(MAX_LINES - 1);
    if !shown.contains(&lines[deciding]) {
        shown.push(lines[deciding]);
    }
    (cause, join(&shown))
}

fn is_noise(line: &str) -> bool {
    let text = line.strip_prefix("remote:").unwrap_or(line);
    !text.contains(char::is_alphanumeric)
        || NOISE.iter().any(|start| line.to_lowercase().starts_with(start))
}

/// The causes that no fixed phrase shows.
fn cause_in(line: &str) -> Option<Cause> {
    // JGit, which Gerrit runs on, says `want ID not valid`.
    if line.contains("want ") && line.contains(" not valid") {
        return Some(Cause::NoObject);
    }
    let (_, rest) = line.split_once("returned error: ")?;
    Some(match rest.get(..3)?.parse().ok()? {
        300..=399 => Cause::Redirect,
        401 => Cause::WrongLogin,
        404 | 410 => Cause::NoRepository,
        // Some hosts answer a kind of token that they don't know with a 400.
        400 | 403 => Cause::Forbidden,
        429 => Cause::RateLimit,
        status if skillmoor_fetch::is_retried(status) => Cause::Interrupted,
        _ => Cause::Other,
    })
}

fn join(lines: &[&str]) -> String {
    let short = |line: &&str| {
        let line = line.trim_start_matches("fatal: ").trim_start_matches("error: ");
        line.chars().take(MAX_LINE_CHARS).collect::<String>()
    };
    lines.iter().map(short).collect::<Vec<_>>().join("; ")
}

impl Cause {
    /// Whether another login might get further.
    pub(super) fn is_refusal(self) -> bool {
        matches!(self, Self::NoLogin | Self::WrongLogin | Self::Forbidden | Self::NoRepository)
    }

    pub(super) fn advice(self, remote: &str) -> &'static str {
        let is_host_and_path = remote.contains(':') && !remote.contains("://");
        let is_ssh = is_host_and_path || remote.contains("ssh://");
        match self {
            Self::NoLogin | Self::WrongLogin | Self::Forbidden if is_ssh => {
                "run `git ls-remote` for that address, which shows all that ssh says: it must know the host's key, and the host must accept yours"
            }
            Self::NoRepository | Self::NoObject => {
                "check the address and the ref, and that your git credentials can see the repository"
            }
            Self::NoRef => {
                "check the ref. If a pinned branch was renamed or deleted, repeat the install line with another ref and --replace"
            }
            Self::WrongLogin | Self::Forbidden => {
                "check that `git ls-remote` works for that address, or give a token in SKILLMOOR_TOKENS. With two accounts on one host, set git's credential.URL.username"
            }
            Self::Redirect => {
                "the repository has moved, and no redirect is followed with a token, under allowed-origins or over plain HTTP: install from its new address, with --replace if it is pinned"
            }
            Self::RateLimit => {
                "try again later, or log in, which hosts limit less: set GH_TOKEN for github.com, or SKILLMOOR_TOKENS for another host"
            }
            Self::Interrupted => "the server or the network is failing: try again later",
            _ => {
                "check that `git ls-remote` works for that address: skillmoor uses your git and its credentials, and a token in SKILLMOOR_TOKENS"
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use skillmoor_testkit::{mutations, seeded};

    use super::*;

    const SSH_WARNING: &str = "** WARNING: connection is not using a post-quantum key exchange algorithm.\r\n\
        ** This session may be vulnerable to \"store now, decrypt later\" attacks.\r\n\
        ** The server may need to be upgraded. See https://openssh.com/pq.html\r\n";
    const BOILERPLATE: &str = "fatal: Could not read from remote repository.\n\n\
        Please make sure you have the correct access rights\nand the repository exists.\n";
    const STATUS: &str = "unable to access 'https://h/r.git/': The requested URL returned error:";

    #[test]
    fn the_cause_is_found_after_any_banner_and_only_its_lines_are_shown() {
        let banner = "Unauthorized use: access denied.\nbash: nvm: command not found\n";
        for (said, cause) in [
            ("git@h: Permission denied (publickey).", Cause::WrongLogin),
            ("couldn't find remote ref 12ab34c", Cause::NoRef),
            ("mismatched algorithms: client sha1; server sha256", Cause::OtherObjectFormat),
            ("remote error: want 12ab34c not valid", Cause::NoObject),
            ("remote error: upload-pack: not our ref 12ab34c", Cause::NoObject),
            ("ERROR: Repository not found.", Cause::NoRepository),
            (
                "remote error: GitHub is temporarily limiting some unauthenticated downloads",
                Cause::RateLimit,
            ),
            (&format!("{STATUS} 429"), Cause::RateLimit),
            (&format!("{STATUS} 301"), Cause::Redirect),
            (&format!("{STATUS} 501"), Cause::Other),
            (
                "RPC failed; HTTP 502 curl 22 The requested URL returned error: 502",
                Cause::Interrupted,
            ),
        ] {
            let stderr = format!("{SSH_WARNING}{banner}fatal: {said}\n{BOILERPLATE}");
            assert_eq!(classify(&stderr), (cause, said.to_owned()));
        }
    }

    #[test]
    fn a_servers_own_words_are_shown_without_their_frame() {
        let rule = "remote: \nremote: ==========\nremote: \n";
        let lost = "remote: The project you were looking for could not be found.";
        let stderr = format!("{rule}{lost}\n{rule}{BOILERPLATE}");
        assert_eq!(classify(&stderr), (Cause::NoRepository, lost.to_owned()));

        let stderr =
            format!("remote: It has SAML SSO.\nremote: Visit /sso.\nfatal: {STATUS} 403\n");
        let message = format!("remote: It has SAML SSO.; remote: Visit /sso.; {STATUS} 403");
        assert_eq!(classify(&stderr), (Cause::Forbidden, message));
    }

    #[test]
    fn a_changed_host_key_is_named_and_gets_no_advice_about_tokens() {
        let changed = "@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @";
        let (cause, message) = classify(&format!("{changed}\nHost key verification failed.\n"));
        assert!(message.starts_with(changed));
        assert!(!cause.advice("git@h:r.git").contains("token"));
    }

    #[test]
    fn a_status_outranks_the_words_of_its_page() {
        let stderr = format!("remote: Backend does not exist\nfatal: {STATUS} 503\n");
        assert_eq!(classify(&stderr).0, Cause::Interrupted);
    }

    #[test]
    fn an_unknown_failure_shows_its_last_lines() {
        let refused = "ssh: connect to host h port 22: Connection refused";
        let message = format!("{refused}; Could not read from remote repository.");
        let stderr = format!("{SSH_WARNING}{refused}\r\n{BOILERPLATE}");
        assert_eq!(classify(&stderr), (Cause::Other, message));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_message_is_one_short_line(bytes in mutations(&format!("remote: é\n{STATUS} 403\n{BOILERPLATE}"))) {
            let (_, message) = classify(&String::from_utf8_lossy(&bytes).repeat(20));
            prop_assert!(!message.contains('\n'));
            prop_assert!(message.chars().count() <= MAX_LINES * (MAX_LINE_CHARS + 2));
        }
    }
}
