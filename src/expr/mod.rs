//! The expressions of `when`, `until` and `{{ … }}`.

mod eval;
mod parse;
pub mod patterns;
mod template;

use serde_json::Value;

pub use eval::{Failure, Scope, to_text};
pub use patterns::{Pattern, Patterns};
pub use template::{Part, Template};

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub source: String,
    tree: Tree,
}

#[derive(Clone, Debug, PartialEq)]
enum Tree {
    Literal(Value),
    Path(Path),
    List(Vec<Tree>),
    Not(Box<Tree>),
    All(Vec<Tree>),
    Any(Vec<Tree>),
    Compare(Box<Tree>, Operator, Box<Tree>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub source: String,
    pub root: Root,
    pub keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Root {
    Param(String),
    Item,
    Attempt,
    Run,
    /// `run.added`: the new files that are part of the code.
    Added,
    Scratch,
    Step(String, Field),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Status,
    Summary,
    Output,
    /// The output in the round before.
    Previous,
    Changed,
}

const ROOT_NAMES: [&str; 6] = ["params", "steps", "item", "attempt", "run", "scratch"];

impl Expression {
    /// Reads a whole value, such as that of `when`. Braces around it are allowed.
    pub fn parse(source: &str) -> Result<Self, String> {
        let source = source.trim();
        let bare = source.strip_circumfix("{{", "}}");
        match parse::prefix(bare.unwrap_or(source), &mut 0)? {
            (expression, "") => Ok(expression),
            (_, rest) => Err(parse::unexpected(rest)),
        }
    }

    pub fn as_path(&self) -> Option<&Path> {
        match &self.tree {
            Tree::Path(path) => Some(path),
            _ => None,
        }
    }

    pub fn paths(&self) -> Vec<&Path> {
        let mut paths = Vec::new();
        self.tree.each(&mut |tree| {
            if let Tree::Path(path) = tree {
                paths.push(path);
            }
        });
        paths
    }

    /// Each path that is tested for being some literal text, with that text.
    pub fn tested_texts(&self) -> Vec<(&Path, &str)> {
        let mut tests = Vec::new();
        self.tree.each(&mut |tree| {
            let Tree::Compare(left, operator, right) = tree else { return };
            let (path, others) = match (&**left, operator, &**right) {
                (Tree::Path(path), Operator::In, Tree::List(others)) => (path, others.as_slice()),
                (Tree::Path(path), Operator::Equal, other)
                | (other, Operator::Equal, Tree::Path(path)) => (path, std::slice::from_ref(other)),
                _ => return,
            };
            for other in others {
                if let Tree::Literal(Value::String(text)) = other {
                    tests.push((path, text.as_str()));
                }
            }
        });
        tests
    }
}

impl Tree {
    fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Literal(_) | Self::Path(_) => {}
            Self::Not(inner) => inner.each(visit),
            Self::List(trees) | Self::All(trees) | Self::Any(trees) => {
                for tree in trees {
                    tree.each(visit);
                }
            }
            Self::Compare(left, _, right) => {
                left.each(visit);
                right.each(visit);
            }
        }
    }
}

#[cfg(test)]
mod tests;
