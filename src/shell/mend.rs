//! Finds where the shell would give a wrong status, and adds what gives the right one.

use std::collections::BTreeSet;
use std::ops::Range;

use super::parse::parse;
use super::{Command, Join, Pipe, Statement, Statements, Syntax};

/// Around a statement whose failure `-e` would overlook: it does see that of an `eval`.
const GUARD: [&str; 2] = [" { ", "; eval \"(exit $?)\"; }"];
/// Around a reader such as `grep -q`, so that its writer does not fail on a closed pipe.
/// The rest is read in the background, since a daemon may keep the pipe open for ever.
const DRAIN: [&str; 2] = [" { ", " && { cat <&0 >/dev/null 2>&1 & }; }"];
/// Before the name of a variable that is given to `eval`, for a copy with its text mended.
const COPY_PREFIX: &str = "PIPELINE_EVAL_";

/// A command as it is to be run.
pub struct Mended {
    pub text: String,
    /// More variables that it needs.
    pub env: Vec<(String, String)>,
    pub doubts: Vec<Doubt>,
}

/// What could not be mended.
#[derive(Debug, PartialEq)]
pub enum Doubt {
    /// We cannot follow the text, so it is left as it is.
    Unread,
    /// This pipe's writer can end only by failing, whatever its reader finds.
    EndlessWriter { pipe: String, is_tested: bool },
}

#[derive(Clone, Copy, Default)]
struct Situation {
    /// Nothing follows, so that its status is that of the whole.
    is_last: bool,
    /// Its status decides what happens next, and `-e` does not apply.
    is_tested: bool,
    /// In `$( )`, where `-e` does not apply either.
    is_substituted: bool,
    /// `|| true` follows.
    is_excused: bool,
}

struct Mender<'t> {
    text: &'t str,
    variables: &'t [(String, String)],
    /// In the order in which those at one offset are to stand.
    insertions: Vec<(usize, &'static str)>,
    evaluated: BTreeSet<&'t str>,
    /// The command deals with `pipefail` itself.
    handles_pipes: bool,
    doubts: Vec<Doubt>,
}

/// `variables` are those of the step, whose text the command may give to `eval`.
pub fn mend(text: &str, variables: &[(String, String)]) -> Mended {
    let Some(list) = parse(text) else {
        return Mended { text: text.into(), env: Vec::new(), doubts: vec![Doubt::Unread] };
    };
    let handles_pipes = ["+o pipefail", "PIPESTATUS"].iter().any(|sign| text.contains(sign));
    let (insertions, evaluated, doubts) = Default::default();
    let mut mender = Mender { text, variables, insertions, evaluated, handles_pipes, doubts };
    mender.list(&list, Situation { is_last: true, ..Situation::default() });
    mender.insertions.sort_by_key(|(at, _)| *at);
    let (mut mended, mut done) = (String::with_capacity(text.len()), 0);
    for (at, addition) in mender.insertions {
        mended.extend([&text[done..at], addition]);
        done = at;
    }
    mended.push_str(&text[done..]);
    let evaluated = variables.iter().filter(|(name, _)| mender.evaluated.contains(name.as_str()));
    let env = evaluated.map(|(name, text)| (format!("{COPY_PREFIX}{name}"), mend(text, &[]).text));
    Mended { text: mended, env: env.collect(), doubts: mender.doubts }
}

/// The index of the first pipe of those whose failure is a fault that `-e` would overlook.
fn overlooked_from(pipes: &[Pipe]) -> Option<usize> {
    let (last, leading) = pipes.split_last()?;
    let follows_and = leading.last().is_some_and(|pipe| pipe.join == Some(Join::And));
    if last.fails_unseen() || (follows_and && last.is_check()) {
        return Some(0);
    }
    if last.is_reaction() || leading.iter().any(|pipe| pipe.join == Some(Join::Or)) {
        return None;
    }
    let first_action = leading.iter().rposition(Pipe::is_question).map_or(0, |index| index + 1);
    (first_action < leading.len()).then_some(first_action)
}

impl<'t> Mender<'t> {
    fn list(&mut self, list: &Statements<'t>, place: Situation) {
        for (index, statement) in list.iter().enumerate() {
            let next = list.get(index + 1);
            let is_tested = place.is_tested || next.is_some_and(|next| self.reads_status(next));
            let is_last = place.is_last && next.is_none();
            if !statement.is_background {
                self.statement(&statement.pipes, Situation { is_last, is_tested, ..place });
            }
        }
    }

    fn reads_status(&self, statement: &Statement) -> bool {
        let text = &self.text[statement.pipes[0].span.clone()];
        let start = text.split([';', '\n', '|', '&']).next().unwrap_or(text);
        start.contains("$?") || start.contains("PIPESTATUS")
    }

    fn statement(&mut self, pipes: &[Pipe<'t>], place: Situation) {
        let needs_guard = !place.is_last && !place.is_tested && !place.is_substituted;
        let guarded_from = if needs_guard { overlooked_from(pipes) } else { None };
        for (index, pipe) in pipes.iter().enumerate() {
            if guarded_from == Some(index) {
                self.insertions.push((pipe.span.start, GUARD[0]));
            }
            let is_tested = place.is_tested || pipe.is_negated || pipe.join.is_some();
            let is_excused = place.is_excused
                || (pipe.join == Some(Join::Or)
                    && pipes.get(index + 1).is_some_and(Pipe::is_no_op));
            self.pipe(pipe, Situation { is_tested, is_excused, ..place });
            if guarded_from.is_some() && pipe.join.is_none() {
                self.insertions.push((pipe.span.end, GUARD[1]));
            }
        }
    }

    fn pipe(&mut self, pipe: &Pipe<'t>, place: Situation) {
        // As in `(yes || true) | head`, where the writer may also be a function.
        self.handles_pipes |= place.is_excused && pipe.last().is_endless();
        let mut has_endless_writer = false;
        let mut wants_drain = !place.is_excused;
        for (index, command) in pipe.commands.iter().enumerate() {
            if index > 0 && wants_drain && !self.handles_pipes && command.may_stop_reading() {
                if has_endless_writer {
                    let pipe = self.text[pipe.span.clone()].to_owned();
                    self.doubts.push(Doubt::EndlessWriter { pipe, is_tested: place.is_tested });
                    wants_drain = false;
                } else {
                    self.surround(&command.span, DRAIN);
                }
            }
            has_endless_writer |= command.is_endless();
            self.command(command, place);
        }
    }

    fn surround(&mut self, span: &Range<usize>, [before, after]: [&'static str; 2]) {
        self.insertions.extend([(span.start, before), (span.end, after)]);
    }

    fn command(&mut self, command: &Command<'t>, place: Situation) {
        match &command.form {
            Syntax::Simple(_) => self.evaluation(command),
            Syntax::Test => {}
            Syntax::Assignment(lists) => {
                lists
                    .iter()
                    .for_each(|list| self.list(list, Situation { is_substituted: true, ..place }));
            }
            Syntax::Unit(list) => self.list(list, Situation { is_last: true, ..place }),
            Syntax::Block { conditions, bodies, repeats } => {
                let is_last = place.is_last && !repeats;
                conditions
                    .iter()
                    .for_each(|list| self.list(list, Situation { is_tested: true, ..place }));
                bodies.iter().for_each(|list| self.list(list, Situation { is_last, ..place }));
            }
        }
    }

    /// Points `eval "$NAME"` to a mended copy, so that the variable itself stays exact.
    fn evaluation(&mut self, command: &Command<'t>) {
        let ("eval", [_, word]) = (command.program(), command.words()) else { return };
        let Some(name) = word.text.strip_circumfix("\"$", '"') else {
            return;
        };
        let braced = name.strip_circumfix('{', '}');
        let (name, offset) = braced.map_or((name, 2), |name| (name, 3));
        let Some((_, value)) = self.variables.iter().rfind(|(known, _)| known == name) else {
            return;
        };
        let is_reassigned =
            ["=", "+="].iter().any(|sign| self.text.contains(&format!("{name}{sign}")));
        if !is_reassigned && (self.evaluated.contains(name) || mend(value, &[]).text != *value) {
            self.insertions.push((word.start + offset, COPY_PREFIX));
            self.evaluated.insert(name);
        }
    }
}
