//! The shell itself is the judge. For a longer run: `SEEDS=1000 FUZZ_SHELL=zsh cargo test --lib plain_command`.

use std::process::Command;
use std::{env, fs};

use super::words;
use crate::text::shell_word;

const COMMANDS_PER_SEED: usize = 4000;
const TAME: [&str; 12] = [" ", " ", "\t", "a", "é", "--item", "k=v", "'", "'", "\"", "\\'", "\\\n"];
/// Each is harmless if the shell does act on it, and shows in what it prints or in the folder.
const WILD: [&str; 44] = [
    "\n", "\r", ";", "&", "&&", "|", "||", ">", ">>", "<", "<<", "<<<", "2>&1", "<(say)", "(", ")",
    "{a,b}", "{", "}", "$", "$x", "${x}", "$(say)", "$((1))", "$'\\x41'", "`", "`say`", "\\",
    "\\\"", "*", "?", "[a-z]*", "~", "!", "!!", "#", "=", "=sh", "^", "\u{1}", "\u{7f}", "\u{a0}",
    "\u{2028}", "say",
];

fn fragment(random: &mut fastrand::Rng) -> String {
    match random.u8(..10) {
        0 => char::from(random.u8(1..128)).into(),
        1 | 2 => WILD[random.usize(..WILD.len())].into(),
        3 => format!("'{}'", fragment(random) + &fragment(random)),
        4 => format!("\"{}\"", fragment(random) + &fragment(random)),
        _ => TAME[random.usize(..TAME.len())].into(),
    }
}

/// For each command, the words that `say` was given, and anything else that was printed.
fn by_the_shell(commands: &[String]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("commands"), commands.join("\0") + "\0").unwrap();
    let script = r#"PATH=/nowhere x=expanded; say() { printf '%s\0' say "$@"; }
        while IFS= read -r -d '' command; do eval "$command" 2>&1 </dev/null; printf '\0\0end\0\0'; done <commands"#;
    let shell = env::var("FUZZ_SHELL").unwrap_or("bash".into());
    let output = Command::new(shell).args(["-c", script]).current_dir(&folder).output().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "a command made a file");
    String::from_utf8(output.stdout)
        .unwrap()
        .split_terminator("\0\0end\0\0")
        .map(String::from)
        .collect()
}

#[test]
fn whatever_is_taken_for_plain_is_one_call_with_those_words() {
    for seed in 0..env::var("SEEDS").map_or(3, |count| count.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut command = || {
            (0..random.usize(1..9)).fold("say ".to_owned(), |text, _| text + &fragment(&mut random))
        };
        let mut commands: Vec<_> = (0..COMMANDS_PER_SEED).map(|_| command()).collect();
        commands.retain(|command| words(command).is_some());
        assert!(
            (COMMANDS_PER_SEED / 10..COMMANDS_PER_SEED / 2).contains(&commands.len()),
            "{}",
            commands.len()
        );
        let seen = by_the_shell(&commands);
        assert_eq!(seen.len(), commands.len(), "seed {seed}");
        for (command, seen) in commands.iter().zip(seen) {
            assert_eq!(seen, words(command).unwrap().join("\0") + "\0", "seed {seed}: {command:?}");
        }
    }
}

#[test]
fn any_printable_text_is_plain_once_it_is_quoted() {
    for text in ["", "it's $5; a | b && `c`", "two\nlines", "\"\\\"", "/home/josé/my app", "'"] {
        assert_eq!(words(&format!("say {}", shell_word(text))).unwrap(), ["say", text]);
    }
}
