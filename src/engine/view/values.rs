//! What expressions and templates see from one place in a run.

use std::rc::Rc;

use serde_json::Value;

use crate::definition::{Arguments, Body, Param, ParamProblem, Pipeline};
use crate::engine::walk::place::Place;
use crate::engine::{Blob, Outcome, Output, StepState, View};
use crate::expr::{Expression, Failure, Field, Root, Scope, Template, to_text};

pub(crate) struct Values<'a> {
    pub(super) view: View<'a>,
    pub(super) place: &'a Place<'a>,
    /// A guard is judged before the step's own first attempt.
    is_guard: bool,
}

/// The scope before a run starts: nothing is known but the params.
pub struct KnownParams<'a> {
    pub pipeline: &'a Pipeline,
    pub arguments: &'a Arguments,
}

impl Scope for KnownParams<'_> {
    fn lookup(&self, root: &Root) -> Result<Value, Failure> {
        let known = match root {
            Root::Param(name) => self.pipeline.param(name).zip(self.arguments.get(name)),
            _ => None,
        };
        let unknown = || Failure::Invalid("it is not known yet".into());
        known.map(|(param, text)| param.value(text)).ok_or_else(unknown)
    }
}

impl<'a> View<'a> {
    pub(crate) fn values(&self, place: &'a Place<'a>) -> Values<'a> {
        Values { view: *self, place, is_guard: false }
    }

    pub(crate) fn guard_values(&self, place: &'a Place<'a>) -> Values<'a> {
        Values { view: *self, place, is_guard: true }
    }
}

impl<'a> Values<'a> {
    pub fn node(&self, name: &str) -> Option<&'a StepState> {
        self.view.state.nodes.get(&self.place.resolve(name))
    }

    fn is_adopted(&self, name: &str) -> bool {
        self.node(name).and_then(StepState::value).is_some_and(|output| output.blob == Blob::Lost)
    }

    /// Only a step's own checks see it as completed before they have passed.
    fn status(&self, name: &str) -> &'static str {
        let is_own = || self.place.resolve(name) == self.place.address;
        match self.node(name).map(|node| (node.outcome, node.value())) {
            Some((Some(Outcome::Failed { .. }), _)) => "failed",
            Some((Some(Outcome::Skipped { .. }), _)) => "skipped",
            Some((Some(Outcome::Completed), _)) => "completed",
            Some((None, Some(_))) if is_own() => "completed",
            _ => "pending",
        }
    }

    /// The output of the named step, or why it has none.
    pub fn output(&self, name: &str) -> Result<&'a Output, String> {
        self.node(name).and_then(StepState::value).ok_or_else(|| match self.status(name) {
            "failed" => format!("`{name}` failed, so it has no output"),
            "skipped" => format!("`{name}` was skipped, so it has no output"),
            _ => format!("`{name}` has no output"),
        })
    }

    pub fn text(&self, template: &Template) -> Result<String, Failure> {
        template.render(|expression| self.text_of(expression))
    }

    /// For `env`, where a round that has none before it must still be able to run.
    pub fn variable(&self, template: &Template) -> Result<String, Failure> {
        template.render(|expression| match expression.as_path().map(|path| &path.root) {
            Some(Root::Step(name, Field::Previous)) if self.previous(name).is_none() => {
                Ok(String::new())
            }
            _ => self.text_of(expression),
        })
    }

    fn text_of(&self, expression: &Expression) -> Result<String, Failure> {
        match expression.evaluate(self)? {
            Value::Null => Err(Failure::NoField(format!("`{}` is null", expression.source))),
            value => Ok(to_text(value)),
        }
    }

    /// The params that this step passes to the pipeline that it calls.
    pub fn call_arguments(&self) -> Result<Arguments, String> {
        let Body::Pipeline { pipeline, with } = &self.place.step.body else {
            return Ok(Arguments::new());
        };
        let given = with.iter().map(|(name, template)| {
            let text = self.text(template).map_err(|why| format!("with.{name}: {why}"))?;
            Ok((name.clone(), text))
        });
        pipeline.bind(&given.collect::<Result<_, String>>()?).map_err(|problem| match problem {
            ParamProblem::Invalid(why) => why,
            ParamProblem::Missing(_) => "a param is missing from `with`".into(),
        })
    }

    pub fn argument(&self, param: &Param) -> Result<String, Failure> {
        let Some(caller) = self.place.file_list().parent.as_deref() else {
            return Ok(self.view.state.start.params.get(&param.name).cloned().unwrap_or_default());
        };
        match caller.step.body.value_for(&param.name) {
            Some(template) => {
                param.accept(&self.view.values(caller).text(template)?).map_err(Failure::Invalid)
            }
            None => Ok(param.default.clone().unwrap_or_default()),
        }
    }

    pub fn item(&self) -> Option<Result<Value, String>> {
        let place = self.place.lineage_in_file().find(|place| place.item.is_some())?;
        Some(self.view.item(&place.address))
    }

    /// The step's output in the round before, of the nearest group around both.
    fn previous(&self, name: &str) -> Option<&'a Output> {
        let (at, state) = (self.place.resolve(name), self.view.state);
        let mut rounds = self.place.lineage_in_file().filter(|group| {
            group.address.is_above(&at) && (group.attempts() > 1 || group.step.modifiers.review)
        });
        state.memory(&rounds.next()?.address)?.previous.get(&at)
    }

    fn parsed(&self, name: &str, output: &Output) -> Result<Rc<Value>, Failure> {
        let value = self.view.state.parsed.value(output, self.view.store);
        value.map_err(|why| Failure::Invalid(format!("the output of `{name}` {why}")))
    }

    /// The attempt of the nearest step that has several.
    fn attempt(&self) -> u32 {
        let mut lineage = self.place.lineage_in_file().skip(usize::from(self.is_guard));
        let repeated = lineage.find(|place| place.attempts() > 1);
        repeated
            .and_then(|place| self.view.state.nodes.get(&place.address))
            .map_or(1, StepState::attempt)
    }
}

fn lost(value: &str) -> Failure {
    Failure::Invalid(format!(
        "`{value}` was lost with the run's folder; start a new run, or skip this step"
    ))
}

impl Scope for Values<'_> {
    fn lookup(&self, root: &Root) -> Result<Value, Failure> {
        Ok(match root {
            Root::Param(name) => match self.place.list.file.param(name) {
                Some(param) => param.value(&self.argument(param)?),
                None => Value::Null,
            },
            Root::Item => {
                let item = self.item().unwrap_or_else(|| Err("there is no item here".into()));
                item.map_err(Failure::Invalid)?
            }
            Root::Attempt => self.attempt().into(),
            Root::Run => self.view.state.start.run.as_str().into(),
            Root::Added if self.view.state.is_adopted => return Err(lost("run.added")),
            Root::Added => {
                let unseen = || Failure::Invalid("`run.added` needs a git repository".into());
                self.view.state.watched.added().ok_or_else(unseen)?.into()
            }
            Root::Step(name, Field::Status) => self.status(name).into(),
            Root::Step(name, Field::Summary) => self.node(name).map_or("", |n| &n.summary).into(),
            Root::Scratch => self.view.store.scratch().into(),
            Root::Step(name, Field::Changed) if self.is_adopted(name) => {
                return Err(lost(&format!("steps.{name}.changed")));
            }
            Root::Step(name, Field::Changed) => {
                self.view.state.changed_by(&self.place.resolve(name)).into()
            }
            Root::Step(_, Field::Output | Field::Previous) => {
                Rc::unwrap_or_clone(self.share(root)?)
            }
        })
    }

    fn share(&self, root: &Root) -> Result<Rc<Value>, Failure> {
        match root {
            Root::Step(name, Field::Output) => {
                self.parsed(name, self.output(name).map_err(Failure::NoValue)?)
            }
            Root::Step(name, Field::Previous) => match self.previous(name) {
                Some(output) => self.parsed(name, output),
                None => Ok(Rc::new(Value::Null)),
            },
            _ => self.lookup(root).map(Rc::new),
        }
    }
}
