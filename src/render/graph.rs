//! A pipeline as a Mermaid flowchart.

use crate::definition::{Arguments, Body, Items, Otherwise, Pipeline, Step};
use crate::engine::KnownParams;
use crate::expr::Template;
use crate::text::one_line;

const TEXT_BYTES: usize = 120;
/// By default Mermaid wraps a label after two or three words.
const HEADER: &str = "\
---
config:
  flowchart: { wrappingWidth: 420, rankSpacing: 25, padding: 10 }
---
flowchart TD
  classDef caption fill:none,stroke:none";

#[derive(Default)]
struct Chart {
    text: String,
    depth: usize,
    nodes: usize,
}

/// As entities, punctuation means nothing to Mermaid, Markdown or HTML.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        // Mermaid 11 reads these even as entities: `$$` as a formula, `ﬂ°` and `¶ß` as its own
        // escapes. A word joiner parts them.
        '$' | 'ﬂ' | '¶' => format!("#{};#8288;", u32::from(c)),
        ',' | '-' | '/' => c.into(),
        c if c.is_ascii_punctuation() => format!("#{};", u32::from(c)),
        c => c.into(),
    };
    let escaped: String = one_line(text, TEXT_BYTES).chars().map(escape).collect();
    // Any line with `direction LR` in it is read as that statement, even where it is quoted.
    escaped.replace("direction ", "direction#32;")
}

/// What decides whether the step runs.
fn guards(step: &Step, params: &KnownParams) -> Vec<Option<String>> {
    let modifiers = &step.modifiers;
    vec![
        modifiers.when.as_ref().map(|when| format!("when {}", when.source)),
        modifiers.condition.as_ref().map(|condition| format!("if {}", condition.preview(params))),
        match modifiers.otherwise {
            Otherwise::Skip => None,
            Otherwise::Stop => Some("otherwise stop".into()),
            Otherwise::Fail => Some("otherwise fail".into()),
        },
        (modifiers.confirm == Some(true)).then(|| "asks first".into()),
    ]
}

/// How it runs.
fn manner(step: &Step) -> Vec<Option<String>> {
    let modifiers = &step.modifiers;
    vec![
        match &step.body {
            Body::Skill { name, .. } => Some(format!("skill {name}")),
            Body::Pipeline { pipeline, .. } => Some(format!("pipeline {}", pipeline.name)),
            Body::Ask { .. } => Some("asks the user".into()),
            Body::Parallel(_) => Some("in parallel".into()),
            Body::Prompt(_) | Body::Run(_) | Body::Steps(_) => None,
        },
        modifiers.foreach.as_ref().map(|items| match items {
            Items::Step(name) => format!("for each item of {name}"),
            _ => "for each item".into(),
        }),
        modifiers.verify.is_some().then(|| "verified".into()),
        modifiers.until.as_ref().map(|until| format!("until {}", until.source)),
        (modifiers.attempts > 1).then(|| format!("up to {} attempts", modifiers.attempts)),
    ]
}

/// What holds for the files, and who has a say.
fn terms(step: &Step, params: &KnownParams) -> Vec<Option<String>> {
    let modifiers = &step.modifiers;
    let patterns = |patterns: &[Template]| {
        Vec::from_iter(patterns.iter().map(|pattern| pattern.preview(params))).join(", ")
    };
    vec![
        modifiers.agent.map(|agent| format!("by {agent}")),
        modifiers.changes.as_ref().map(|changes| match changes.as_slice() {
            [] => "changes nothing".into(),
            changes => format!("changes only {}", patterns(changes)),
        }),
        (!modifiers.protect.is_empty())
            .then(|| format!("protects {}", patterns(&modifiers.protect))),
        modifiers.undo.then(|| "undone if it fails".into()),
        modifiers.recheck.then(|| "rechecked".into()),
        (!modifiers.cache.is_empty()).then(|| "cached".into()),
        modifiers.review.then(|| "reviewed by the user".into()),
    ]
}

fn caption(step: &Step, params: &KnownParams) -> String {
    let mut caption = escape(&step.description.preview(params));
    for notes in [guards(step, params), manner(step), terms(step, params)] {
        let notes: Vec<_> = notes.iter().flatten().map(|note| escape(note)).collect();
        if !notes.is_empty() {
            caption.extend(["<br/><i>", &notes.join(" · "), "</i>"]);
        }
    }
    caption
}

impl Chart {
    fn id(&mut self) -> String {
        self.nodes += 1;
        format!("n{}", self.nodes)
    }

    fn line(&mut self, line: &str) {
        self.text.extend(["\n", &"  ".repeat(self.depth + 1), line]);
    }

    /// Returns the id of the first step, as `children` does.
    fn file(&mut self, params: &KnownParams) -> Vec<String> {
        let mut ids = self.sequence(&params.pipeline.steps, params);
        if let (Some(last), finally @ [_, ..]) = (ids.last(), &*params.pipeline.finally) {
            let id = self.group("<b>finally</b>", |chart| drop(chart.sequence(finally, params)));
            self.line(&format!("{last} -.-> {id}"));
        }
        ids.truncate(1);
        ids
    }

    fn sequence(&mut self, steps: &[Step], params: &KnownParams) -> Vec<String> {
        let ids: Vec<_> = steps.iter().map(|step| self.step(step, params)).collect();
        for pair in ids.windows(2) {
            self.line(&pair.join(" --> "));
        }
        ids
    }

    /// Returns the ids of those that open first.
    fn children(&mut self, body: &Body, params: &KnownParams) -> Vec<String> {
        match body {
            Body::Parallel(steps) => steps.iter().map(|step| self.step(step, params)).collect(),
            Body::Pipeline { pipeline, .. } => {
                self.file(&KnownParams { pipeline, arguments: &Arguments::new() })
            }
            _ => self.sequence(body.children().0, params).into_iter().take(1).collect(),
        }
    }

    fn group(&mut self, title: &str, fill: impl FnOnce(&mut Self)) -> String {
        let id = self.id();
        self.line(&format!("subgraph {id} [\"{title}\"]"));
        self.depth += 1;
        self.line("direction TB");
        fill(self);
        self.depth -= 1;
        self.line("end");
        id
    }

    fn step(&mut self, step: &Step, params: &KnownParams) -> String {
        let (name, caption) = (format!("<b>{}</b>", escape(&step.name)), caption(step, params));
        if step.body.is_group() {
            // A title has room for one line, so the rest is a node above the children.
            return self.group(&name, |chart| {
                let id = chart.id();
                chart.line(&format!("{id}[\"{caption}\"]:::caption"));
                let first = chart.children(&step.body, params);
                chart.line(&format!("{id} ~~~ {}", first.join(" & ")));
            });
        }
        let (open, close) = if step.body.is_agent_work() { ("([", "])") } else { ("[", "]") };
        let id = self.id();
        self.line(&format!("{id}{open}\"{name}<br/>{caption}\"{close}"));
        id
    }
}

/// An agent's work is round, and a command is square.
pub fn flowchart(pipeline: &Pipeline, arguments: &Arguments) -> String {
    let mut chart = Chart { text: HEADER.into(), ..Chart::default() };
    chart.file(&KnownParams { pipeline, arguments });
    chart.text
}
