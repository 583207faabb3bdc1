//! What well-known commands do with their input and mean by their status.

use super::{Command, Pipe, Statements, Syntax, Word};
use crate::text::is_among;

const GREPS: [&str; 5] = ["grep", "egrep", "fgrep", "zgrep", "rg"];
/// Their status is an answer, and a no is not a fault.
const QUESTIONS: &str = "test [ true false command type hash which cmp diff pgrep kill getent id \
    read shift let expr awk grep egrep fgrep zgrep rg";

/// Whether the shell ended because it could not start a program.
/// Under `-e`, macOS's bash 3.2 exits with 1 if that is a script which is named by its path.
pub fn could_not_start(command: &str, status: i32, printed: &str) -> bool {
    let complaint = ["No such file or directory", "Permission denied"]
        .iter()
        .find_map(|why| printed.trim_end().strip_suffix(why)?.strip_suffix(": "));
    let script = complaint.and_then(|text| text.strip_prefix("bash: ")?.rsplit(": ").next());
    let is_first_word = script.is_some() && script == command.split_whitespace().next();
    matches!(status, 126 | 127) || (status == 1 && is_first_word)
}

impl<'t> Command<'t> {
    pub fn words(&self) -> &[Word<'t>] {
        match &self.form {
            Syntax::Simple(words) => words,
            _ => &[],
        }
    }

    /// The program's name, without its folder.
    pub fn program(&self) -> &'t str {
        self.words().first().and_then(|word| word.text.rsplit('/').next()).unwrap_or_default()
    }

    fn args(&self) -> impl Iterator<Item = &'t str> {
        self.words().iter().skip(1).map(|word| word.text)
    }

    fn has_arg(&self, args: &str) -> bool {
        self.args().any(|arg| is_among(arg.split('=').next().unwrap_or(arg), args))
    }

    /// Whether it has one of these short options, alone or in a cluster such as `-qi`.
    fn has_letter(&self, letters: &[char]) -> bool {
        self.args()
            .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letters))
    }

    fn is_quiet(&self) -> bool {
        self.has_letter(&['q']) || self.has_arg("--quiet --silent")
    }

    /// Whether it may succeed before it has read all its input. A wrong yes does no harm.
    pub fn may_stop_reading(&self) -> bool {
        match self.program() {
            "head" | "read" => true,
            "sed" => self.args().any(|arg| arg.contains(['q', 'Q'])),
            "awk" | "gawk" => self.args().any(|arg| arg.contains("exit")),
            program if GREPS.contains(&program) => {
                self.is_quiet()
                    || self.is_silenced
                    || self.has_letter(&['m', 'l', 'L'])
                    || self.has_arg("--max-count --files-with-matches --files-without-match")
            }
            _ => false,
        }
    }

    /// Whether it writes until its reader goes away.
    pub fn is_endless(&self) -> bool {
        let never_ends = |list: &Statements| {
            list.iter().flat_map(|it| &it.pipes).any(|pipe| pipe.last().is_endless())
        };
        match &self.form {
            Syntax::Unit(list) => return never_ends(list),
            Syntax::Block { conditions, bodies, repeats } => {
                let always_holds = conditions.iter().flatten().any(|test| test.pipes[0].is_no_op());
                return (*repeats && always_holds) || bodies.iter().any(never_ends);
            }
            _ => {}
        }
        let shows_a_log =
            self.words().iter().any(|word| is_among(word.text, "tail logs journalctl"));
        let follows = self.has_letter(&['f', 'F']) || self.has_arg("--follow");
        let is_time_limited = self.program() == "timeout";
        self.program() == "yes"
            || (shows_a_log && follows && !is_time_limited)
            || (is_among(self.program(), "cat tr base64 strings") && self.reads_a_device)
    }
}

impl Pipe<'_> {
    pub fn last(&self) -> &Command<'_> {
        &self.commands[self.commands.len() - 1]
    }

    pub fn is_no_op(&self) -> bool {
        is_among(self.last().program(), "true :")
    }

    /// Whether `-e` overlooks its failure: always after `!`, and under bash 3.2 in `[[ ]]` and `(( ))`.
    pub fn fails_unseen(&self) -> bool {
        self.is_negated || matches!(self.last().form, Syntax::Test)
    }

    /// Whether it has no use but its status.
    pub fn is_check(&self) -> bool {
        let last = self.last();
        self.fails_unseen()
            || is_among(last.program(), "test [")
            || (GREPS.contains(&last.program()) && last.is_quiet())
    }

    /// Whether, before `&&`, it reads as an `if`.
    pub fn is_question(&self) -> bool {
        let last = self.last();
        let is_plain = matches!(last.form, Syntax::Simple(_)) && !last.program().contains('$');
        !is_plain
            || self.is_negated
            || last.is_silenced
            || last.is_quiet()
            || last.has_arg("--exit-code --is-ancestor")
            || is_among(last.program(), QUESTIONS)
    }

    /// Whether, after `&&`, it makes an `if` of what comes before.
    pub fn is_reaction(&self) -> bool {
        let last = self.last();
        !matches!(last.form, Syntax::Simple(_))
            || is_among(last.program(), "exit return break continue false")
    }
}
