//! The shell's words, quotes and here-documents. `None` means text that we cannot follow.

use super::{Statements, Word};

const METACHARACTERS: &[u8] = b" \t\n;&|<>()";
const DEPTH: usize = 64;

pub struct Scanner<'t> {
    pub text: &'t str,
    pub at: usize,
    /// The lists in the `$( )` of the command that is being read.
    pub substitutions: Vec<Statements<'t>>,
    /// Those whose body starts at the next line: the word that ends it, and whether tabs may precede that.
    here_documents: Vec<(String, bool)>,
    depth: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0, substitutions: Vec::new(), here_documents: Vec::new(), depth: 0 }
    }

    fn rest(&self) -> &'t [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    pub fn take(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        if is_there {
            self.at += text.len();
        }
        is_there
    }

    pub fn sees_keyword(&self, word: &str) -> bool {
        self.sees(word) && self.rest().get(word.len()).is_none_or(|b| METACHARACTERS.contains(b))
    }

    pub fn take_keyword(&mut self, word: &str) -> bool {
        self.sees_keyword(word) && self.take(word)
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        if self.take(text) { Some(()) } else { None }
    }

    pub fn expect_keyword(&mut self, word: &str) -> Option<()> {
        if self.take_keyword(word) { Some(()) } else { None }
    }

    /// Bounds the recursion that a text can cause.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == DEPTH {
            return None;
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        found
    }

    fn rest_of_line(&mut self) -> &'t [u8] {
        let line = self.rest().split(|byte| *byte == b'\n').next().unwrap_or_default();
        self.at += line.len();
        line
    }

    /// Passes over spaces and a comment.
    pub fn blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.sees("#") {
            self.rest_of_line();
        }
    }

    /// Passes over line breaks too, and the here-documents that follow them.
    pub fn blank_lines(&mut self) {
        self.blanks();
        while self.take("\n") {
            for (end, may_indent) in std::mem::take(&mut self.here_documents) {
                while self.peek().is_some() {
                    let line = self.rest_of_line();
                    self.take("\n");
                    let tabs = line.iter().take_while(|byte| may_indent && **byte == b'\t').count();
                    if line[tabs..] == *end.as_bytes() {
                        break;
                    }
                }
            }
            self.blanks();
        }
    }

    pub fn sees_word(&self) -> bool {
        self.sees("<(")
            || self.sees(">(")
            || self.peek().is_some_and(|b| !METACHARACTERS.contains(&b))
    }

    pub fn word(&mut self) -> Option<Word<'t>> {
        let start = self.at;
        while self.sees_word() {
            if self.take("<(") || self.take(">(") {
                self.list_until(")")?;
            } else if ["=(", "?(", "*(", "+(", "@(", "!("].iter().any(|open| self.take(open)) {
                self.words_until(")")?;
            } else {
                self.piece()?;
            }
        }
        let text = self.text.get(start..self.at)?;
        (!text.is_empty()).then_some(Word { start, text })
    }

    /// For arrays, patterns and `[[ ]]`, where operators are no more than text.
    pub fn words_until(&mut self, end: &str) -> Option<()> {
        self.nested(|scanner| {
            loop {
                scanner.blank_lines();
                if scanner.sees(end) && (end == ")" || scanner.sees_keyword(end)) {
                    scanner.take(end);
                    return Some(());
                } else if scanner.sees_word() {
                    scanner.word()?;
                } else if scanner.take("(") {
                    scanner.pieces_until(")")?;
                } else {
                    scanner.piece()?;
                }
            }
        })
    }

    /// The rest of `(( ))`, after its opening.
    pub fn arithmetic(&mut self) -> Option<()> {
        self.pieces_until(")")?;
        self.expect(")")
    }

    fn pieces_until(&mut self, end: &str) -> Option<()> {
        self.nested(|scanner| {
            while !scanner.take(end) {
                match end {
                    ")" if scanner.take("(") => scanner.pieces_until(")")?,
                    "\"" => scanner.expansion()?,
                    _ => scanner.piece()?,
                }
            }
            Some(())
        })
    }

    fn text_until(&mut self, end: &str, has_escapes: bool) -> Option<()> {
        while !self.take(end) {
            self.at += if self.peek()? == b'\\' && has_escapes { 2 } else { 1 };
        }
        Some(())
    }

    /// A quoted text, an expansion or one byte.
    fn piece(&mut self) -> Option<()> {
        if self.take("'") {
            self.text_until("'", false)
        } else if self.take("$'") {
            self.text_until("'", true)
        } else if self.take("\"") {
            self.pieces_until("\"")
        } else {
            self.expansion()
        }
    }

    /// What has a meaning inside double quotes too, or one byte.
    fn expansion(&mut self) -> Option<()> {
        if self.take("$((") {
            self.arithmetic()
        } else if self.take("$(") {
            let list = self.list_until(")")?;
            self.substitutions.push(list);
            Some(())
        } else if self.take("${") {
            self.pieces_until("}")
        } else if self.take("`") {
            self.text_until("`", true)
        } else {
            self.at += if self.peek()? == b'\\' || self.sees("$$") { 2 } else { 1 };
            Some(())
        }
    }

    pub fn sees_redirection(&self) -> bool {
        let digits = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &self.rest()[digits..] {
            [b'<' | b'>', b'(', ..] => false,
            [b'<' | b'>', ..] => true,
            _ => self.sees("&>"),
        }
    }

    /// Returns its target.
    pub fn redirection(&mut self) -> Option<&'t str> {
        self.at += self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        let operators = ["<<<", "<<-", "<<", "&>>", "&>", ">>", ">|", ">&", "<&", "<>", "<", ">"];
        let operator = operators.into_iter().find(|operator| self.take(operator))?;
        self.blanks();
        let target = self.word()?.text;
        if ["<<", "<<-"].contains(&operator) {
            self.here_documents.push((target.replace(['\'', '"', '\\'], ""), operator == "<<-"));
        }
        Some(target)
    }
}
