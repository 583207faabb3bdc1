//! Params, and which values they accept.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Pipeline;
use super::read::reader::suggest;
use crate::limits;
use crate::text::{brief, listed};

/// Params' values by name, as they were typed.
pub type Arguments = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub description: Option<String>,
    pub default: Option<String>,
    pub choices: Vec<String>,
    pub kind: ParamType,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParamType {
    Text,
    Number,
    Boolean,
}

#[derive(Debug)]
pub enum ParamProblem {
    Missing(Vec<Param>),
    Invalid(String),
}

impl Param {
    pub fn variable(&self) -> String {
        variable_for(&self.name)
    }

    /// The text to store for a value that someone typed.
    pub fn accept(&self, text: &str) -> Result<String, String> {
        let text = match self.kind {
            ParamType::Boolean => text.to_ascii_lowercase(),
            _ => text.to_owned(),
        };
        let expected = if !self.choices.is_empty() && !self.choices.contains(&text) {
            format!("one of {}", listed(&self.choices, 400))
        } else if text.len() > limits::VARIABLE_BYTES {
            format!("within the limit of {} bytes (pass a file's path)", limits::VARIABLE_BYTES)
        } else if self.kind == ParamType::Text || !self.value(&text).is_string() {
            return Ok(text);
        } else if self.kind == ParamType::Number {
            "a number".into()
        } else {
            "true or false".into()
        };
        Err(format!("`{}` must be {expected}, not `{}`", self.name, brief(&text)))
    }

    pub fn value(&self, text: &str) -> Value {
        let typed = match self.kind {
            ParamType::Text => None,
            ParamType::Number => text.parse().ok().map(Value::Number),
            ParamType::Boolean => text.parse().ok().map(Value::Bool),
        };
        typed.unwrap_or_else(|| text.into())
    }
}

pub(super) fn variable_for(param: &str) -> String {
    format!("PARAM_{}", param.to_ascii_uppercase().replace('-', "_"))
}

pub(super) fn help_for_unknown(name: &str, params: &[Param]) -> String {
    let names: Vec<_> = params.iter().map(|param| param.name.as_str()).collect();
    suggest(name, &names, || match names.as_slice() {
        [] => "no params are declared under `params:`".into(),
        names => format!("the params are: {}", listed(names, 400)),
    })
}

impl Pipeline {
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    /// Each word is `key=value`, or the value of the next param that has none. Just as many of
    /// those as there are required params go to the required ones.
    pub fn name_values(&self, words: &[String]) -> Result<Arguments, String> {
        let is_key = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        // Such as `CI=1 make test`.
        let is_command = |key: &str, rest: &str| {
            self.param(key).is_none() && key == key.to_ascii_uppercase() && rest.contains(' ')
        };
        let (mut given, mut bare) = (Arguments::new(), Vec::new());
        for word in words {
            match word.split_once('=').filter(|(key, rest)| is_key(key) && !is_command(key, rest)) {
                Some((key, _)) if given.contains_key(key) => {
                    return Err(format!("`{}` is given twice", brief(key)));
                }
                Some((key, value)) => drop(given.insert(key.into(), value.into())),
                None => bare.push(word),
            }
        }
        let mut open: Vec<_> =
            self.params.iter().filter(|param| !given.contains_key(&param.name)).collect();
        if open.iter().filter(|param| param.default.is_none()).count() == bare.len() {
            open.retain(|param| param.default.is_none());
        }
        if let Some(word) = bare.get(open.len()) {
            return Err(format!("`{}` is not key=value, and no param is left for it", brief(word)));
        }
        given.extend(
            open.into_iter().map(|param| param.name.clone()).zip(bare.into_iter().cloned()),
        );
        Ok(given)
    }

    /// Checks the given values and adds the defaults. A required param may still be missing.
    pub fn bind_some(&self, given: &Arguments) -> Result<Arguments, ParamProblem> {
        if let Some(name) = given.keys().find(|name| self.param(name).is_none()) {
            let help = help_for_unknown(name, &self.params);
            let why = format!("`{}` has no param `{}`; {help}", brief(&self.name), brief(name));
            return Err(ParamProblem::Invalid(why));
        }
        let bound = self.params.iter().filter_map(|param| {
            let text = given.get(&param.name).or(param.default.as_ref())?;
            Some(param.accept(text).map(|text| (param.name.clone(), text)))
        });
        bound.collect::<Result<_, _>>().map_err(ParamProblem::Invalid)
    }

    pub fn bind(&self, given: &Arguments) -> Result<Arguments, ParamProblem> {
        let bound = self.bind_some(given)?;
        let missing = self.params.iter().filter(|param| !bound.contains_key(&param.name));
        let missing: Vec<_> = missing.cloned().collect();
        if missing.is_empty() { Ok(bound) } else { Err(ParamProblem::Missing(missing)) }
    }
}
