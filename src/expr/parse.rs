//! Recursive descent, from the loosest operator (`or`) to single values.

use serde_json::Value;

use super::{Expression, Field, Operator, Path, ROOT_NAMES, Root, Tree};
use crate::limits;
use crate::text::{brief, nearest};

const STEP_FIELDS: &str =
    "a step has only `.status`, `.summary`, `.output`, `.previous` and `.changed`";

type Parsed<T> = Result<T, String>;

/// Reads one expression from the start of `source`, and returns what follows it.
/// `paths` counts those of the whole value, which in a template has several expressions.
pub fn prefix<'a>(source: &'a str, paths: &mut usize) -> Parsed<(Expression, &'a str)> {
    let mut parser = Parser { rest: source, depth: 0, paths: *paths };
    let tree = parser.any()?;
    *paths = parser.paths;
    let expression = Expression { source: parser.read_since(source), tree };
    Ok((expression, parser.rest.trim_start()))
}

const NO_FUNCTIONS: &str = "there are no functions; to search, write `\"text\" in VALUE`";

pub fn unexpected(rest: &str) -> String {
    let cure = match rest.chars().next() {
        None => return "the expression ends too early".into(),
        Some('=') => "to compare, write `==`",
        Some('$' | '{') => "write paths bare, with no `$` and no braces: `params.NAME == \"text\"`",
        Some('|') => "there are no filters, and `or` is `||`",
        Some('+' | '-' | '*' | '/' | '%') => "there is no arithmetic; work it out in a `run` step",
        Some('“' | '”' | '‘' | '’') => "use straight quotes",
        Some('(') => NO_FUNCTIONS,
        _ if leading_word(rest) == "contains" => NO_FUNCTIONS,
        _ => "the operators are ==, !=, <, <=, >, >=, in, and, or, not",
    };
    format!("cannot read `{}`: {cure}", brief(rest))
}

fn unknown(word: &str, rest: &str) -> String {
    let cure = match (word, rest.starts_with('(')) {
        ("always" | "failure" | "success" | "cancelled", true) => {
            "test `steps.NAME.status`, or put the step under `finally`".into()
        }
        (_, true) => NO_FUNCTIONS.into(),
        _ => match nearest(word, ROOT_NAMES.into_iter().chain(["true", "false", "null"])) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "text needs quotes, and a value is `params.NAME`, `steps.NAME.output`, \
                     `steps.NAME.status`, `item`, `attempt`, `run` or `scratch`"
                .into(),
        },
    };
    format!("`{}` is unknown: {cure}", brief(word))
}

pub fn leading_word(text: &str) -> &str {
    let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-'));
    &text[..end.unwrap_or(text.len())]
}

fn negated(tree: Tree) -> Tree {
    Tree::Not(Box::new(tree))
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    paths: usize,
}

impl<'a> Parser<'a> {
    fn read_since(&self, start: &str) -> String {
        start[..start.len() - self.rest.len()].trim().into()
    }

    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start();
        let is_word = token.starts_with(char::is_alphabetic);
        let found = rest.starts_with(token) && (!is_word || leading_word(rest) == token);
        if found {
            self.rest = &rest[token.len()..];
        }
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            return Ok(());
        }
        Err(format!("expected `{token}`, but {}", unexpected(self.rest.trim_start())))
    }

    fn word(&mut self) -> Parsed<&'a str> {
        let word = leading_word(self.rest);
        if word.is_empty() {
            return Err(unexpected(self.rest));
        }
        self.rest = &self.rest[word.len()..];
        Ok(word)
    }

    fn chain(
        &mut self,
        [word, symbol]: [&str; 2],
        operand: fn(&mut Self) -> Parsed<Tree>,
        join: fn(Vec<Tree>) -> Tree,
    ) -> Parsed<Tree> {
        let mut operands = vec![operand(self)?];
        while self.eat(word) || self.eat(symbol) {
            operands.push(operand(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands) })
    }

    fn any(&mut self) -> Parsed<Tree> {
        self.chain(["or", "||"], Self::all, Tree::Any)
    }

    fn all(&mut self) -> Parsed<Tree> {
        self.chain(["and", "&&"], Self::negation, Tree::All)
    }

    fn negation(&mut self) -> Parsed<Tree> {
        self.depth += 1;
        if self.depth > limits::EXPRESSION_DEPTH {
            return Err(format!("nested past the limit of {} levels", limits::EXPRESSION_DEPTH));
        }
        let is_negated = self.eat("not") || self.eat("!");
        let tree = if is_negated { self.negation().map(negated) } else { self.comparison() };
        self.depth -= 1;
        tree
    }

    fn comparison(&mut self) -> Parsed<Tree> {
        let left = self.value()?;
        let operators = [
            ("==", Operator::Equal),
            ("!=", Operator::Equal),
            ("<=", Operator::LessOrEqual),
            (">=", Operator::GreaterOrEqual),
            ("<", Operator::Less),
            (">", Operator::Greater),
            ("in", Operator::In),
            ("not", Operator::In),
        ];
        let Some((token, operator)) = operators.into_iter().find(|(t, _)| self.eat(t)) else {
            return Ok(left);
        };
        if token == "not" {
            self.expect("in")?;
        }
        let tree = Tree::Compare(Box::new(left), operator, Box::new(self.value()?));
        Ok(if matches!(token, "!=" | "not") { negated(tree) } else { tree })
    }

    fn value(&mut self) -> Parsed<Tree> {
        if self.eat("(") {
            let tree = self.any()?;
            return self.expect(")").map(|()| tree);
        }
        if self.eat("[") {
            let mut values = Vec::new();
            while !self.eat("]") {
                if !values.is_empty() {
                    self.expect(",")?;
                }
                values.push(self.any()?);
            }
            return Ok(Tree::List(values));
        }
        for (word, value) in [("true", true.into()), ("false", false.into()), ("null", Value::Null)]
        {
            if self.eat(word) {
                return Ok(Tree::Literal(value));
            }
        }
        self.rest = self.rest.trim_start();
        match self.rest.chars().next() {
            Some(quote @ ('"' | '\'')) => Ok(Tree::Literal(self.text(quote)?.into())),
            Some('-' | '0'..='9') => self.number(),
            _ => self.path().map(Tree::Path),
        }
    }

    fn number(&mut self) -> Parsed<Tree> {
        let end = self.rest.find(|c: char| !(c.is_ascii_alphanumeric() || "-.".contains(c)));
        let (digits, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        let number = digits.parse().map(|number| Tree::Literal(Value::Number(number)));
        number.map_err(|_| format!("`{}` is not a number; text needs quotes", brief(digits)))
    }

    fn text(&mut self, quote: char) -> Parsed<String> {
        let mut text = String::new();
        let mut chars = self.rest[1..].chars();
        while let Some(c) = chars.next() {
            if c == quote {
                self.rest = chars.as_str();
                return Ok(text);
            }
            match (c, (c == '\\').then(|| chars.next()).flatten()) {
                (_, Some('n')) => text.push('\n'),
                (_, Some('t')) => text.push('\t'),
                (_, Some(escaped @ ('\\' | '"' | '\''))) => text.push(escaped),
                (c, other) => text.extend([Some(c), other].into_iter().flatten()),
            }
        }
        Err(format!("a closing {quote} is missing"))
    }

    fn key(&mut self) -> Parsed<Option<String>> {
        if let Some(rest) = self.rest.strip_prefix('.') {
            self.rest = rest;
            return Ok(Some(self.word()?.into()));
        }
        let Some(rest) = self.rest.strip_prefix('[') else { return Ok(None) };
        self.rest = rest.trim_start();
        let key = match self.rest.chars().next() {
            Some(quote @ ('"' | '\'')) => self.text(quote)?,
            Some('0'..='9') => self.word()?.into(),
            _ => return Err("an index is a number from 0, or a field name in quotes".into()),
        };
        self.expect("]").map(|()| Some(key))
    }

    fn run_field(&mut self) -> Parsed<Root> {
        let before_key = self.rest;
        if self.key()?.as_deref() == Some("added") {
            return Ok(Root::Added);
        }
        self.rest = before_key;
        Ok(Root::Run)
    }

    fn path(&mut self) -> Parsed<Path> {
        self.paths += 1;
        if self.paths > limits::PATHS {
            return Err(format!("more paths than the limit of {} in one value", limits::PATHS));
        }
        let start = self.rest;
        let root = match self.word()? {
            "item" => Root::Item,
            "attempt" => Root::Attempt,
            "run" => self.run_field()?,
            "scratch" => Root::Scratch,
            "params" => Root::Param(self.key()?.ok_or("write `params.<name>`")?),
            "steps" => {
                let name = self.key()?.ok_or("write `steps.<name>.output`")?;
                let field = match self.key()?.as_deref() {
                    Some("status") => Field::Status,
                    Some("summary") => Field::Summary,
                    Some("output") => Field::Output,
                    Some("previous") => Field::Previous,
                    Some("changed") => Field::Changed,
                    _ => return Err(STEP_FIELDS.into()),
                };
                Root::Step(name, field)
            }
            word => return Err(unknown(word, self.rest)),
        };
        let keys = std::iter::from_fn(|| self.key().transpose()).collect::<Parsed<_>>()?;
        Ok(Path { source: self.read_since(start), root, keys })
    }
}
