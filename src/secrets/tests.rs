use super::*;

const VALUE: &str = "made-up_Value42";

fn is_masked(name: &str, value: &str) -> bool {
    Secrets::from_variables([(name, value)]).mask(value) == MASK
}

#[test]
fn a_name_says_whether_a_value_is_secret() {
    let secret = "GITHUB_TOKEN OPENAI_API_KEY PGPASSWORD MYSQL_PWD DB_PASS npm_config__authToken \
        AWS_SECRET_ACCESS_KEY SSH_PRIVATE_KEY GOOGLE_CREDENTIALS SECRET_KEY_BASE PARAM_TOKEN \
        SLACK_WEBHOOK_URL STRIPE_KEY API_KEY_2 GH_PAT";
    for name in secret.split(' ') {
        assert!(is_masked(name, VALUE), "{name}");
    }
    let plain = "PWD OLDPWD PATH SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKEN_FILE SECRET_NAME CACHE_KEY \
        MAX_TOKENS TOKENIZERS_PARALLELISM PUBLIC_KEY GIT_CONFIG_KEY_0 KEYBOARD GIT_ASKPASS ITEM";
    for name in plain.split(' ') {
        assert!(!is_masked(name, VALUE), "{name}");
    }
}

#[test]
fn short_and_ordinary_values_are_left_alone() {
    for value in ["", "true", "x1", "100000000", "postgres", "/run/secrets/db", "./key.json"] {
        assert!(Secrets::from_variables([("PASSWORD", value)]).is_empty(), "{value}");
    }
    for value in ["/k7Qx+9made/UpValue", "correct horse battery", "12345678901234567890"] {
        assert!(is_masked("PASSWORD", value), "{value}");
    }
}

#[test]
fn a_url_loses_only_its_password() {
    let query = "postgres://db/app?user=application&password=made-up-42&ssl=1";
    let masked = Secrets::from_variables([("URL", query)]).mask(query);
    assert_eq!(masked, "postgres://db/app?user=application&password=***&ssl=1");

    let url = "postgres://app:made%40up-42@db.invalid/app";
    let secrets = Secrets::from_variables([("DATABASE_URL", url)]);
    assert_eq!(secrets.mask(url), "postgres://app:***@db.invalid/app");
    assert_eq!(secrets.mask("bad password made@up-42"), "bad password ***");
    assert!(Secrets::from_variables([("URL", "postgres://postgres:postgres@db/a@b")]).is_empty());
}

#[test]
fn a_secret_stays_hidden_however_we_write_it() {
    let value = "first\"line_42\\\x07|*\n  it's line #2@\nend";
    let secrets = Secrets::from_variables([("TOKEN", value)]);
    assert_eq!(secrets.mask(value), MASK);
    assert_eq!(secrets.mask(&serde_json::to_string(value).unwrap()), "\"***\"");
    assert_eq!(secrets.mask(&text::one_line(value, 200)), MASK);
    assert_eq!(secrets.mask(&text::one_line(value, 10)), "***…");
    assert_eq!(secrets.mask(&text::shell_word(value)), "'***'");
    assert_eq!(secrets.mask(&text::quoted(value)), "| ***\n|   ***\n| end");
    let secrets = Secrets::from_variables([("TOKEN", VALUE)]);
    assert_eq!(secrets.mask(&text::markdown(VALUE)), MASK);
}

#[test]
fn a_stream_holds_back_only_what_may_be_a_secret() {
    let mut masker = Secrets::from_variables([("TOKEN", VALUE)]).masker();
    assert_eq!(*masker.push(b"a line\nmade-"), *b"a line\n");
    assert_eq!(*masker.push(b"up_Value42, made"), *b"***, ");
    assert_eq!(masker.finish(), b"made");
}

#[test]
fn a_stream_is_masked_alike_wherever_it_is_split() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut letters = |length| -> String {
        (0..length).map(|_| if random.u8(..4) == 0 { 'B' } else { 'A' }).collect()
    };
    for round in 0..2000 {
        let (values, text) = ([letters(8), letters(11)], letters(200));
        let secrets = Secrets::from_variables(values.iter().map(|value| ("TOKEN", value)));
        let (mut masker, mut streamed) = (secrets.masker(), Vec::new());
        for piece in text.as_bytes().chunks(1 + round % 23) {
            streamed.extend(masker.push(piece).iter());
            assert!(masker.held.len() < 11);
        }
        streamed.extend(masker.finish());
        let streamed = String::from_utf8(streamed).unwrap();
        assert_eq!(streamed, secrets.mask(&text));
        assert!(values.iter().all(|value| !streamed.contains(value)));
    }
}
