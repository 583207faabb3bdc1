//! Reads shell commands, to keep the shell from turning a check round.
//!
//! Under `bash -eo pipefail`, some failures stop nothing and some successes count as failures.
//! `mend` adds to a command's text what gives the right status. It never removes or moves any.

mod kinds;
mod mend;
mod parse;
mod scan;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use kinds::could_not_start;
pub use mend::{Doubt, Mended, mend};

/// Statements, one after the other.
type Statements<'t> = Vec<Statement<'t>>;

/// Pipes with `&&` or `||` between them. There is at least one.
struct Statement<'t> {
    pipes: Vec<Pipe<'t>>,
    is_background: bool,
}

/// Commands with `|` between them. There is at least one.
struct Pipe<'t> {
    span: Range<usize>,
    /// What comes after it.
    join: Option<Join>,
    is_negated: bool,
    commands: Vec<Command<'t>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Join {
    And,
    Or,
}

struct Command<'t> {
    span: Range<usize>,
    form: Syntax<'t>,
    /// It sends a stream to `/dev/null`.
    is_silenced: bool,
    /// It names a device that has no end, such as `/dev/urandom`.
    reads_a_device: bool,
}

enum Syntax<'t> {
    /// A program and its arguments, as typed.
    Simple(Vec<Word<'t>>),
    /// Only assignments, and the lists in their `$( )`.
    Assignment(Vec<Statements<'t>>),
    /// `[[ ]]`, or a `(( ))` that sets nothing.
    Test,
    /// `if`, `case` or `{ }`; or a loop, whose body `repeats`.
    Block { conditions: Vec<Statements<'t>>, bodies: Vec<Statements<'t>>, repeats: bool },
    /// A `( )` or a function, whose status is checked as a whole.
    Unit(Statements<'t>),
}

#[derive(Clone, Copy)]
struct Word<'t> {
    start: usize,
    text: &'t str,
}
