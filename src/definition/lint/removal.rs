//! Commands that would remove the run that they are a step of.

use crate::definition::read::reader::Reader;
use crate::yaml::Node;

/// With `-f` twice, `git clean` removes nested repositories, and so the runs behind their decoy.
fn cleans_runs_away(arguments: &[&str]) -> bool {
    let mut flags = String::new();
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        match word {
            _ if word.contains(".pipeline") => return false,
            "--force" => flags.push('f'),
            "--dry-run" => flags.push('n'),
            "-e" | "--exclude" => {
                if words.next().is_some_and(|kept| kept.contains(".pipeline")) {
                    return false;
                }
            }
            "." | ":/" => flags.push('d'),
            _ if word.starts_with("--") || word.starts_with("-e") || word.contains('>') => {}
            _ if word.starts_with('-') => flags.push_str(word),
            // It keeps to the paths that it is given.
            _ => return false,
        }
    }
    flags.matches('f').count() >= 2
        && flags.contains('d')
        && flags.contains(['x', 'X'])
        && !flags.contains('n')
}

fn is_runs_folder(word: &str) -> bool {
    let path = word.trim_matches(['\'', '"']).trim_start_matches("./").trim_end_matches(['/', '*']);
    matches!(path, ".pipeline" | ".pipeline/runs")
}

/// What to write instead, if one simple command removes the runs.
fn cure(words: &[&str]) -> Option<&'static str> {
    match words {
        ["git", "clean", arguments @ ..] if cleans_runs_away(arguments) => {
            Some("give `-f` only once, or end the command with `-- ':!.pipeline'`")
        }
        ["rm", arguments @ ..] if arguments.iter().any(|word| is_runs_folder(word)) => {
            Some("leave it; `pipeline-helper clean` removes finished runs")
        }

        _ => None,
    }
}

pub fn check(reader: &mut Reader, command: &str, node: &Node) {
    let mut simple_commands = command.split(['\n', ';', '&', '|', '(', ')']);
    let help = simple_commands.find_map(|text| {
        let words = text
            .split_whitespace()
            .skip_while(|word| ["then", "else", "do"].contains(word))
            .take_while(|word| !word.starts_with('#'));
        cure(&words.collect::<Vec<_>>())
    });
    if let Some(help) = help {
        let message = "this removes `.pipeline/`, and with it earlier outputs and other runs";
        reader.warn("removes-runs", node.at, message, help);
    }
}
