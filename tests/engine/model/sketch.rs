//! The test's own picture of a pipeline, and the YAML for it.

use pipeline_helper::definition::Plan;
use serde_json::{Value, json};

/// The first file is the one that runs. A file calls only those after it.
#[derive(Clone)]
pub struct Sketch(pub Vec<File>);

#[derive(Clone, Default)]
pub struct File {
    pub confirms: bool,
    pub continues: Option<bool>,
    pub steps: Vec<Step>,
    pub finally: Vec<Step>,
}

#[derive(Clone, Default)]
pub struct Step {
    pub name: String,
    pub body: Body,
    pub children: Vec<Step>,
    /// Tells one version of the step's commands from another.
    pub revision: u32,
    pub condition: bool,
    pub when: Option<When>,
    pub stops: bool,
    pub fails: bool,
    pub input: Option<String>,
    pub foreach: Option<Items>,
    pub concurrency: Option<usize>,
    pub contract: bool,
    pub verify: bool,
    pub until_attempt: Option<u32>,
    pub attempts: Option<u32>,
    pub subagent: bool,
    pub timeout: bool,
    pub env: Option<String>,
    pub continues: Option<bool>,
    pub confirm: Option<bool>,
    pub depends_on: Option<String>,
    pub choices: bool,
    /// Each pattern is the start of a path.
    pub changes: Option<&'static [&'static str]>,
    pub protect: &'static [&'static str],
    pub undo: bool,
    pub recheck: bool,
    pub cache: bool,
    pub review: bool,
    pub agent: bool,
    pub cwd: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Body {
    #[default]
    Prompt,
    Skill,
    Ask,
    Run,
    Steps,
    Parallel,
    Call(usize),
}

#[derive(Clone)]
pub enum When {
    Fixed(bool),
    Status(String, &'static str),
    Nonsense,
}

#[derive(Clone)]
pub enum Items {
    List(usize),
    Step(String),
    Expression(String),
}

pub const MOST_ITEMS: usize = 3;

/// One step on the way down to an address.
#[derive(Clone)]
pub struct Level<'p> {
    pub step: &'p Step,
    /// The step's address, and that of its item if the way leads through one.
    pub whole: String,
    pub at: String,
    pub parent: String,
    pub earlier: &'p [Step],
    pub in_parallel: bool,
    pub in_finally: bool,
    pub is_top_of_file: bool,
    pub file: &'p File,
}

impl Level<'_> {
    pub fn is_item(&self) -> bool {
        self.at != self.whole
    }

    pub fn is_loop(&self) -> bool {
        self.step.foreach.is_some() && !self.is_item()
    }

    pub fn attempts(&self) -> u32 {
        let is_checked = self.step.verify || self.step.has_limits();
        let usual = if self.step.is_agent_work() && is_checked { 3 } else { 1 };
        if self.is_loop() { 1 } else { self.step.attempts.unwrap_or(usual) }
    }
}

pub fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.into() } else { format!("{parent}/{name}") }
}

pub fn is_within(at: &str, scope: &str) -> bool {
    let rest = at.strip_prefix(scope);
    scope.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
}

fn file_name(index: usize) -> String {
    if index == 0 { "main".into() } else { format!("sub{index}") }
}

fn error_word(continues: Option<bool>) -> Option<&'static str> {
    continues.map(|continues| if continues { "continue" } else { "halt-and-report" })
}

/// JSON is YAML. Each step gets a line of its own, for the reader of a failure.
fn written(mut map: Value, lists: &[(&str, &[Step])], depth: usize) -> String {
    map.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let mut text = map.to_string();
    text.pop();
    for (key, steps) in lists.iter().filter(|(_, steps)| !steps.is_empty()) {
        let line = |step: &Step| format!("\n{}{}", "  ".repeat(depth), step.yaml(depth + 1));
        text += &format!(",\"{key}\":[{}]", steps.iter().map(line).collect::<Vec<_>>().join(","));
    }
    text + "}"
}

impl Sketch {
    pub fn plan(&self) -> Plan {
        let files = self.0.iter().enumerate().map(|(index, file)| {
            let top = json!({
                "name": file_name(index),
                "description": "d",
                "mode": if file.confirms { "confirm" } else { "auto" },
                "error": error_word(file.continues),
                "params": { "on": { "type": "boolean", "default": true }, "text": { "default": "t" } },
            });
            let lists = [("steps", &*file.steps), ("finally", &*file.finally)];
            (file_name(index), written(top, &lists, 1))
        });
        Plan(files.collect())
    }

    pub fn has_cache(&self) -> bool {
        self.addresses().iter().any(|(at, _)| self.levels(at).last().unwrap().step.cache)
    }

    /// The steps and the `finally` steps directly inside this one.
    pub fn inside<'p>(&'p self, step: &'p Step) -> (&'p [Step], &'p [Step]) {
        match step.body {
            Body::Call(file) => (&self.0[file].steps, &self.0[file].finally),
            _ => (&step.children, &[]),
        }
    }

    pub fn levels(&self, address: &str) -> Vec<Level<'_>> {
        let mut levels = Vec::<Level>::new();
        for segment in address.split('/') {
            let name = segment.split('[').next().unwrap();
            let outer = levels.last();
            let (file, is_top_of_file) = match outer.map(|outer| (outer.step.body, outer.file)) {
                None => (&self.0[0], true),
                Some((Body::Call(file), _)) => (&self.0[file], true),
                Some((_, file)) => (file, false),
            };
            let (steps, finally) =
                outer.map_or((&*file.steps, &*file.finally), |outer| self.inside(outer.step));
            let in_finally = finally.iter().any(|step| step.name == name);
            let list = if in_finally { finally } else { steps };
            let index = list.iter().position(|step| step.name == name);
            let index = index.unwrap_or_else(|| panic!("{address} is not in the pipeline"));
            let parent = outer.map_or(String::new(), |outer| outer.at.clone());
            levels.push(Level {
                step: &list[index],
                whole: join(&parent, name),
                at: join(&parent, segment),
                parent,
                earlier: &list[..index],
                in_parallel: outer.is_some_and(|outer| outer.step.body == Body::Parallel),
                in_finally,
                is_top_of_file,
                file,
            });
        }
        levels
    }

    /// Every address that a run can have, each with what stays the same when its step is moved.
    pub fn addresses(&self) -> Vec<(String, String)> {
        let mut all = Vec::new();
        for step in self.0[0].steps.iter().chain(&self.0[0].finally) {
            self.add_addresses(step, "", "", &mut all);
        }
        all
    }

    fn add_addresses(
        &self,
        step: &Step,
        parent: &str,
        scope: &str,
        all: &mut Vec<(String, String)>,
    ) {
        let mut names = vec![step.name.clone()];
        if step.foreach.is_some() {
            all.push((join(parent, &step.name), join(scope, &step.name)));
            names = (1..=MOST_ITEMS).map(|number| format!("{}[{number}]", step.name)).collect();
        }
        for name in names {
            let (at, identity) = (join(parent, &name), join(scope, &name));
            let encloses = step.foreach.is_some() || matches!(step.body, Body::Call(_));
            let (steps, finally) = self.inside(step);
            for child in steps.iter().chain(finally) {
                self.add_addresses(child, &at, if encloses { &identity } else { scope }, all);
            }
            all.push((at, identity));
        }
    }
}

impl Step {
    pub fn is_agent_work(&self) -> bool {
        matches!(self.body, Body::Prompt | Body::Skill)
    }

    pub fn is_leaf(&self) -> bool {
        self.is_agent_work() || matches!(self.body, Body::Run | Body::Ask)
    }

    pub fn has_limits(&self) -> bool {
        self.changes.is_some() || !self.protect.is_empty()
    }

    pub fn command(&self, kind: &str) -> String {
        format!("{kind} {} {}", self.name, self.revision)
    }

    fn yaml(&self, depth: usize) -> String {
        let call = if let Body::Call(file) = self.body { Some(file_name(file)) } else { None };
        let output_of = |name: &String| format!("{{{{ steps.{name}.output }}}}");
        let map = json!({
            "name": self.name,
            "prompt": (self.body == Body::Prompt).then(|| format!("Try {} {{{{ attempt }}}}", self.name)),
            "args": (self.body == Body::Skill).then_some(&self.name),
            "ask": (self.body == Body::Ask).then_some("Which?"),
            "choices": self.choices.then_some(["[]", "none"]),
            "skill": (self.body == Body::Skill).then_some("some-skill"),
            "run": (self.body == Body::Run).then(|| self.command("run")),
            "with": call.as_ref().map(|_| json!({ "text": "{{ params.text }}" })),
            "pipeline": call,
            "condition": self.condition.then_some("it is needed"),
            "when": self.when.as_ref().map(|when| match when {
                When::Fixed(holds) => format!("params.on == {holds}"),
                When::Status(name, word) => format!("steps.{name}.status == '{word}'"),
                When::Nonsense => "params.text > 1".into(),
            }),
            "otherwise": self.stops.then_some("stop").or(self.fails.then_some("fail")),
            "input": self.input,
            "foreach": self.foreach.as_ref().map(|items| match items {
                Items::List(count) => json!(["x", "y", "z"][..*count]),
                Items::Step(name) => json!(name),
                Items::Expression(name) => json!(output_of(name)),
            }),
            "concurrency": self.concurrency,
            "output": self.contract.then(|| json!({ "type": "array" })),
            "verify": self.verify.then(|| self.command("verify")),
            "until": self.until_attempt.map(|attempt| format!("attempt >= {attempt}")),
            "attempts": self.attempts,
            "subagent": self.subagent.then_some(true),
            "timeout": self.timeout.then_some("5s"),
            "env": self.env.as_ref().map(|name| json!({ "VALUE": output_of(name) })),
            "error": error_word(self.continues),
            "confirm": self.confirm,
            "depends_on": self.depends_on,
            "changes": self.changes.map(|paths| if paths.is_empty() { json!("none") } else { json!(paths) }),
            "protect": Some(self.protect).filter(|paths| !paths.is_empty()),
            "undo": self.undo.then_some(true),
            "recheck": self.recheck.then_some(true),
            "cache": self.cache.then_some("src/"),
            "review": self.review.then_some(true),
            "agent": self.agent.then_some("codex"),
            "cwd": self.cwd.then_some("app"),
        });
        let key = if self.body == Body::Parallel { "parallel" } else { "steps" };
        written(map, &[(key, &self.children)], depth)
    }
}
