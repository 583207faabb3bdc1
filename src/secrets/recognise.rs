//! Which variables hold secrets, and which parts of their values.

use super::SHORTEST;
use crate::text::is_among;

/// These count at the end of a word too, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str =
    "TOKEN SECRET SECRETS PASSWORD PASSWD PASSPHRASE CREDENTIAL CREDENTIALS APIKEY PRIVATEKEY";
/// These count only as a name's last word, and not alone: `PWD` is a folder.
const SECRET_LAST_WORDS: &str = "PASS PWD PAT AUTH AUTHORIZATION COOKIE CREDS JWT";
/// A name that ends so tells about a secret and is none, as in `TOKEN_FILE`.
const ABOUT_A_SECRET: &str = "FILE PATH DIR URL URI ENDPOINT HOST NAME ID ARN USER USERNAME TYPE \
    HELPER COMMAND STORE BACKEND PROVIDER SOURCE LIMIT TTL EXPIRY EXPIRATION PATTERN";
/// A key after one of these opens nothing.
const PLAIN_KEYS: &str = "PUBLIC PUBLISHABLE CACHE SORT PRIMARY FOREIGN PARTITION IDEMPOTENCY \
    ISSUE TICKET PROJECT OBJECT CONFIG PARAM";
/// A URL's user name of this length, with no password, is a token.
const SHORTEST_TOKEN: usize = 20;
/// Up to this length, a word or a number is an ordinary one.
const LONGEST_WORD: usize = 12;

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let has_secret_ending =
        |word: &&str| SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending));
    let names_a_key = |pair: &[&str]| pair[1] == "KEY" && !is_among(pair[0], PLAIN_KEYS);
    match words.as_slice() {
        [.., "WEBHOOK"] | [.., "WEBHOOK", "URL"] => true,
        [.., last] if is_among(last, ABOUT_A_SECRET) => false,
        [_, .., last] if is_among(last, SECRET_LAST_WORDS) => true,
        _ => words.iter().any(has_secret_ending) || words.windows(2).any(names_a_key),
    }
}

fn is_word(text: &str) -> bool {
    let rest = text.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or("?");
    text.len() <= LONGEST_WORD && rest.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Base64 can start with a slash too, but hardly with a slash and a word.
fn is_path(value: &str) -> bool {
    match value.split('/').collect::<Vec<_>>().as_slice() {
        ["." | ".." | "~", _, ..] => true,
        ["", first, ..] => first.len() >= 3 && is_word(first),
        _ => false,
    }
}

fn is_ordinary(value: &str) -> bool {
    let is_number = value.len() <= LONGEST_WORD && value.parse::<f64>().is_ok();
    value.len() < SHORTEST || is_number || is_word(value) || is_path(value)
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy_owned(bytes)
}

/// The password in what follows a URL's `://`.
fn password(url: &str) -> Option<&str> {
    let authority = url.split(|c: char| c.is_whitespace() || "/?\"".contains(c)).next()?;
    let (user, _host) = authority.rsplit_once('@')?;
    match user.split_once(':') {
        Some((_, password)) => Some(password),
        None if user.len() >= SHORTEST_TOKEN => Some(user),
        None => None,
    }
}

pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    for password in value.split("://").skip(1).filter_map(password) {
        secrets.extend([password.to_owned(), percent_decoded(password)]);
    }
    if value.contains("://") {
        let settings =
            value.split(['?', '&', ';', ' ']).skip(1).filter_map(|it| it.split_once('='));
        for (_, secret) in settings.filter(|(key, _)| is_secret_name(key)) {
            secrets.extend([secret.to_owned(), percent_decoded(secret)]);
        }
    }
    if is_secret_name(name) {
        let value = value.trim();
        secrets.push(value.to_owned());
        // Each line alone, since lines are often shown apart or with something before them.
        secrets.extend(value.lines().map(|line| line.trim().to_owned()));
        secrets.extend(value.strip_prefix("Bearer ").map(str::to_owned));
    }
    secrets.retain(|secret| !is_ordinary(secret));
    secrets
}
