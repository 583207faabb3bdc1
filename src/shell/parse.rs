//! The shell's grammar. `None` means text that we cannot follow.

use super::scan::Scanner;
use super::{Command, Join, Pipe, Statement, Statements, Syntax};

const CLOSING_KEYWORDS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const CASE_ENDS: [&str; 3] = [";;&", ";;", ";&"];
const ENDLESS_DEVICES: [&str; 3] = ["/dev/urandom", "/dev/random", "/dev/zero"];

pub fn parse(text: &str) -> Option<Statements<'_>> {
    let mut scanner = Scanner::new(text);
    let list = scanner.list()?;
    scanner.peek().is_none().then_some(list)
}

fn is_assignment(word: &str) -> bool {
    let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after_name.len() < word.len() && (after_name.starts_with('=') || after_name.starts_with("+="))
}

fn sets_a_variable(arithmetic: &str) -> bool {
    let rest = ["==", "!=", "<=", ">="].iter().fold(arithmetic.to_owned(), |s, c| s.replace(c, ""));
    ["=", "++", "--"].iter().any(|operator| rest.contains(operator))
}

impl<'t> Scanner<'t> {
    pub fn list_until(&mut self, end: &str) -> Option<Statements<'t>> {
        let list = self.list()?;
        self.take(end).then_some(list)
    }

    fn sees_case_end(&self) -> bool {
        CASE_ENDS.iter().any(|end| self.sees(end))
    }

    fn list(&mut self) -> Option<Statements<'t>> {
        let mut list = Vec::new();
        loop {
            self.blank_lines();
            let is_closed = CLOSING_KEYWORDS.iter().any(|word| self.sees_keyword(word));
            if is_closed || self.peek().is_none() || self.sees(")") || self.sees_case_end() {
                return Some(list);
            }
            list.push(self.nested(Self::statement)?);
        }
    }

    fn statement(&mut self) -> Option<Statement<'t>> {
        let mut pipes = vec![self.pipe()?];
        while pipes.last()?.join.is_some() {
            self.blank_lines();
            pipes.push(self.pipe()?);
        }
        let is_background = self.take("&");
        if !self.sees_case_end() {
            self.take(";");
        }
        Some(Statement { pipes, is_background })
    }

    fn pipe(&mut self) -> Option<Pipe<'t>> {
        let (start, mut is_negated) = (self.at, false);
        loop {
            if self.take_keyword("!") {
                is_negated = !is_negated;
            } else if !self.take_keyword("time") {
                break;
            }
            self.blanks();
        }
        let mut commands = vec![self.command()?];
        while !self.sees("||") && (self.take("|&") || self.take("|")) {
            self.blank_lines();
            commands.push(self.command()?);
        }
        let joins = [("&&", Join::And), ("||", Join::Or)];
        let join = joins.into_iter().find(|(text, _)| self.take(text)).map(|(_, join)| join);
        Some(Pipe { span: start..commands.last()?.span.end, join, is_negated, commands })
    }

    fn command(&mut self) -> Option<Command<'t>> {
        let start = self.at;
        let outer_substitutions = std::mem::take(&mut self.substitutions);
        let mut compound = self.compound()?;
        let (mut words, mut end, mut is_silenced) = (Vec::new(), self.at, false);
        loop {
            self.blanks();
            if self.sees_redirection() {
                is_silenced |= self.redirection()? == "/dev/null";
            } else if compound.is_none() && self.sees_word() {
                let word = self.word()?;
                if !words.is_empty() || !is_assignment(word.text) {
                    words.push(word);
                }
            } else if compound.is_none() && words.len() == 1 && self.sees("(") {
                compound = Some(self.function()?);
            } else {
                break;
            }
            end = self.at;
        }
        let substitutions = std::mem::replace(&mut self.substitutions, outer_substitutions);
        let form = match compound {
            Some(form) => form,
            None if end == start => return None,
            None if words.is_empty() => Syntax::Assignment(substitutions),
            None => Syntax::Simple(words),
        };
        let text = self.text.get(start..end)?;
        let reads_a_device = ENDLESS_DEVICES.iter().any(|device| text.contains(device));
        Some(Command { span: start..end, form, is_silenced, reads_a_device })
    }

    /// `Some(None)` if no compound command starts here.
    fn compound(&mut self) -> Option<Option<Syntax<'t>>> {
        let start = self.at;
        let block = |bodies| Syntax::Block { conditions: Vec::new(), bodies, repeats: false };
        let form = if self.take("((") {
            self.arithmetic()?;
            let sets = sets_a_variable(self.text.get(start..self.at)?);
            if sets { Syntax::Assignment(Vec::new()) } else { Syntax::Test }
        } else if self.take_keyword("[[") {
            self.words_until("]]")?;
            Syntax::Test
        } else if self.take("(") {
            Syntax::Unit(self.list_until(")")?)
        } else if self.take_keyword("{") {
            block(vec![self.list_until("}")?])
        } else if self.take_keyword("case") {
            block(self.case_bodies()?)
        } else if self.take_keyword("if") {
            self.branches()?
        } else if self.take_keyword("while") || self.take_keyword("until") {
            let conditions = vec![self.list_until("do")?];
            Syntax::Block { conditions, bodies: vec![self.list_until("done")?], repeats: true }
        } else if self.take_keyword("for") || self.take_keyword("select") {
            self.loop_head()?;
            let bodies = vec![self.list_until("done")?];
            Syntax::Block { conditions: Vec::new(), bodies, repeats: true }
        } else if self.take_keyword("function") {
            self.blanks();
            self.word()?;
            self.blanks();
            self.function()?
        } else {
            return Some(None);
        };
        Some(Some(form))
    }

    /// What follows a function's name.
    fn function(&mut self) -> Option<Syntax<'t>> {
        if self.take("(") {
            self.blanks();
            self.expect(")")?;
        }
        self.blank_lines();
        let body = self.nested(Self::command)?;
        self.at = body.span.end;
        let pipe =
            Pipe { span: body.span.clone(), join: None, is_negated: false, commands: vec![body] };
        Some(Syntax::Unit(vec![Statement { pipes: vec![pipe], is_background: false }]))
    }

    fn branches(&mut self) -> Option<Syntax<'t>> {
        let (mut conditions, mut bodies) = (Vec::new(), Vec::new());
        while conditions.is_empty() || self.take_keyword("elif") {
            conditions.push(self.list_until("then")?);
            bodies.push(self.list()?);
        }
        if self.take_keyword("else") {
            bodies.push(self.list()?);
        }
        self.take_keyword("fi").then_some(Syntax::Block { conditions, bodies, repeats: false })
    }

    /// From after `for` to after `do`.
    fn loop_head(&mut self) -> Option<()> {
        self.blanks();
        if self.take("((") {
            self.arithmetic()?;
        } else {
            self.word()?;
        }
        self.blank_lines();
        if self.take_keyword("in") {
            self.blanks();
            while self.sees_word() {
                self.word()?;
                self.blanks();
            }
        }
        self.take(";");
        self.blank_lines();
        self.expect_keyword("do")
    }

    fn case_bodies(&mut self) -> Option<Vec<Statements<'t>>> {
        self.blanks();
        self.word()?;
        self.blank_lines();
        self.expect_keyword("in")?;
        let mut bodies = Vec::new();
        loop {
            self.blank_lines();
            if self.take_keyword("esac") {
                return Some(bodies);
            }
            self.take("(");
            self.words_until(")")?;
            bodies.push(self.list()?);
            if !CASE_ENDS.iter().any(|end| self.take(end)) && !self.sees_keyword("esac") {
                return None;
            }
        }
    }
}
