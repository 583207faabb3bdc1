//! Evaluation is strict: what makes no sense is a failure, never `false`.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use serde_json::Value;

use super::{Expression, Operator, Path, Root, Tree};
use crate::json;
use crate::text::brief;

const TEXT_BY_DEFAULT: &str =
    "; params and outputs are text unless `type:` or `output:` says otherwise";

pub trait Scope {
    fn lookup(&self, root: &Root) -> Result<Value, Failure>;

    /// For a scope that keeps large values, so that one field can be read with no copy of the rest.
    fn share(&self, root: &Root) -> Result<Rc<Value>, Failure> {
        self.lookup(root).map(Rc::new)
    }
}

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// The step that the path names gave no output.
    NoValue(String),
    NoField(String),
    Invalid(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::NoValue(why) | Self::NoField(why) | Self::Invalid(why)) = self;
        f.write_str(why)
    }
}

/// Text as it is; anything else as JSON.
pub fn to_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

impl Expression {
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, Failure> {
        evaluate(&self.tree, scope)
    }

    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, Failure> {
        holds(&self.tree, scope)
    }

    /// A line for each path that has a value, which says what it is.
    pub fn explain(&self, scope: &dyn Scope) -> impl Iterator<Item = String> {
        self.paths().into_iter().filter_map(|path| {
            Some(format!("{} is {}", brief(&path.source), describe(&follow(path, scope).ok()?)))
        })
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => format!("the text \"{}\"", brief(text)),
        Value::Number(number) => format!("the number {number}"),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "an object".into(),
        other => other.to_string(),
    }
}

fn holds(tree: &Tree, scope: &dyn Scope) -> Result<bool, Failure> {
    let value = evaluate(tree, scope)?;
    let cure = if value.is_string() { TEXT_BY_DEFAULT } else { "" };
    let not_boolean = || format!("expected true or false, but got {}{cure}", describe(&value));
    value.as_bool().ok_or_else(|| Failure::Invalid(not_boolean()))
}

fn evaluate(tree: &Tree, scope: &dyn Scope) -> Result<Value, Failure> {
    Ok(match tree {
        Tree::Literal(value) => value.clone(),
        Tree::Path(path) => follow(path, scope)?,
        Tree::List(trees) => trees.iter().map(|t| evaluate(t, scope)).collect::<Result<_, _>>()?,
        Tree::Not(inner) => (!holds(inner, scope)?).into(),
        Tree::All(trees) | Tree::Any(trees) => {
            let decisive = matches!(tree, Tree::Any(_));
            for tree in trees {
                if holds(tree, scope)? == decisive {
                    return Ok(decisive.into());
                }
            }
            (!decisive).into()
        }
        Tree::Compare(left, operator, right) => match (&**left, operator, &**right) {
            (Tree::Literal(Value::Null), Operator::Equal, other)
            | (other, Operator::Equal, Tree::Literal(Value::Null)) => {
                match evaluate(other, scope) {
                    Err(Failure::NoValue(_) | Failure::NoField(_)) => true.into(),
                    value => value?.is_null().into(),
                }
            }
            _ => compare(&evaluate(left, scope)?, *operator, &evaluate(right, scope)?)?.into(),
        },
    })
}

fn follow(path: &Path, scope: &dyn Scope) -> Result<Value, Failure> {
    let mut root = scope.share(&path.root)?;
    if path.keys.is_empty() {
        return Ok(Rc::unwrap_or_clone(root));
    }
    // A record on a line, as from `jq -c`, is an item as it was printed. It has its fields too.
    if let (Root::Item, Some(line)) = (&path.root, root.as_str())
        && let Ok(record @ Value::Object(_)) = json::parse(line.as_bytes())
    {
        root = Rc::new(record);
    }
    let mut value = Cow::Borrowed(&*root);
    for key in &path.keys {
        let found = if let Cow::Borrowed(whole) = value { field(whole, key) } else { None };
        value = found.ok_or_else(|| {
            let why =
                format!("{}: {} has no `{}`", brief(&path.source), describe(&value), brief(key));
            match *value {
                Value::Object(_) | Value::Array(_) | Value::Null => Failure::NoField(why),
                _ => Failure::Invalid(why),
            }
        })?;
    }
    Ok(value.into_owned())
}

fn field<'v>(value: &'v Value, key: &str) -> Option<Cow<'v, Value>> {
    let size = |size: usize| Some(Cow::Owned(size.into()));
    match (value, key) {
        (Value::Object(fields), _) if fields.contains_key(key) => {
            fields.get(key).map(Cow::Borrowed)
        }
        (Value::Object(fields), "length") => size(fields.len()),
        (Value::Array(values), "length") => size(values.len()),
        (Value::String(text), "length") => size(text.chars().count()),
        (Value::Array(values), "lines") => {
            Some(Cow::Owned(values.iter().cloned().map(line).collect::<String>().into()))
        }
        (Value::Array(values), _) => values.get(key.parse::<usize>().ok()?).map(Cow::Borrowed),
        _ => None,
    }
}

/// Quoted where git would quote a file's name, so that one element is always one line.
fn line(value: Value) -> String {
    let text = to_text(value);
    if !text.starts_with('"') && !text.contains(['\n', '\r']) {
        return text + "\n";
    }
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"\n", escaped.replace('\n', "\\n").replace('\r', "\\r"))
}

fn is_equal(left: &Value, right: &Value) -> bool {
    compare(left, Operator::Equal, right) == Ok(true)
}

fn compare(left: &Value, operator: Operator, right: &Value) -> Result<bool, Failure> {
    use Value::{Array, Null, Number, Object, String};
    Ok(match (left, operator, right) {
        (String(part), Operator::In, String(text)) => text.contains(part),
        (String(key), Operator::In, Object(fields)) => fields.contains_key(key),
        (_, Operator::In, Array(values)) => {
            let tests = values.iter().map(|value| compare(left, Operator::Equal, value));
            let (answers, misfits): (Vec<_>, Vec<_>) = tests.partition(Result::is_ok);
            match misfits.into_iter().next() {
                Some(misfit) if answers.is_empty() => misfit?,
                _ => answers.contains(&Ok(true)),
            }
        }
        (Number(a), _, Number(b)) if operator != Operator::In => {
            let whole = a.as_i128().zip(b.as_i128()).map(|(a, b)| a.cmp(&b));
            let order = whole.or_else(|| a.as_f64().partial_cmp(&b.as_f64()));
            order.is_some_and(|order| match operator {
                Operator::Less => order.is_lt(),
                Operator::LessOrEqual => order.is_le(),
                Operator::Greater => order.is_gt(),
                Operator::GreaterOrEqual => order.is_ge(),
                Operator::Equal | Operator::In => order.is_eq(),
            })
        }
        (Array(a), Operator::Equal, Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
        }
        (Object(a), Operator::Equal, Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a, b)))
        }
        (Null, Operator::Equal, _) | (_, Operator::Equal, Null) => left == right,
        (_, Operator::Equal, _)
            if std::mem::discriminant(left) == std::mem::discriminant(right) =>
        {
            left == right
        }
        _ => {
            let (a, b) = (describe(left), describe(right));
            let cure = if left.is_string() || right.is_string() { TEXT_BY_DEFAULT } else { "" };
            return Err(Failure::Invalid(format!("cannot compare {a} with {b} in this way{cure}")));
        }
    })
}
