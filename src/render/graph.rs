//! A pipeline as a Mermaid flowchart.

use crate::definition::{Arguments, Body, Items, Pipeline, Step};
use crate::engine::KnownParams;
use crate::text::one_line;

struct Chart {
    lines: Vec<String>,
    nodes: usize,
}

/// As entities, punctuation means nothing to Mermaid, Markdown or HTML.
fn escape(text: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii_punctuation() && !",-/".contains(c) {
            format!("#{};", u32::from(c))
        } else {
            c.into()
        }
    };
    one_line(text, 90).chars().map(escape).collect()
}

fn notes(step: &Step, params: &KnownParams) -> Vec<String> {
    let modifiers = &step.modifiers;
    let notes = [
        modifiers.when.as_ref().map(|when| format!("when {}", when.source)),
        modifiers.condition.as_ref().map(|condition| format!("if {}", condition.preview(params))),
        (modifiers.confirm == Some(true)).then(|| "asks first".into()),
        modifiers.foreach.as_ref().map(|items| match items {
            Items::Step(name) => format!("for each item of {name}"),
            _ => "for each item".into(),
        }),
        modifiers.verify.is_some().then(|| "verified".into()),
        modifiers.until.as_ref().map(|until| format!("until {}", until.source)),
        (modifiers.attempts > 1).then(|| format!("up to {} attempts", modifiers.attempts)),
    ];
    notes.iter().flatten().map(|note| escape(note)).collect()
}

impl Chart {
    fn id(&mut self) -> String {
        self.nodes += 1;
        format!("n{}", self.nodes)
    }

    fn file(&mut self, params: &KnownParams) {
        let last = self.sequence(&params.pipeline.steps, params);
        if !params.pipeline.finally.is_empty() {
            let id = self.id();
            self.group(&id, "finally", |chart| {
                drop(chart.sequence(&params.pipeline.finally, params))
            });
            self.lines.extend(last.map(|last| format!("{last} -.-> {id}")));
        }
    }

    /// Returns the id of the last step.
    fn sequence(&mut self, steps: &[Step], params: &KnownParams) -> Option<String> {
        let mut ids: Vec<_> = steps.iter().map(|step| self.step(step, params)).collect();
        self.lines.extend(ids.windows(2).map(|pair| pair.join(" --> ")));
        ids.pop()
    }

    fn group(&mut self, id: &str, title: &str, fill: impl FnOnce(&mut Self)) {
        self.lines.extend([format!("subgraph {id} [\"{title}\"]"), "direction TB".into()]);
        fill(self);
        self.lines.push("end".into());
    }

    fn step(&mut self, step: &Step, params: &KnownParams) -> String {
        let (id, notes) = (self.id(), notes(step, params));
        let title =
            [step.name.clone()].into_iter().chain(notes.clone()).collect::<Vec<_>>().join(" · ");
        let label = [format!("<b>{}</b>", step.name), escape(&step.description.preview(params))];
        let label = label
            .into_iter()
            .chain(notes.iter().map(|note| format!("<i>{note}</i>")))
            .collect::<Vec<_>>()
            .join("<br/>");
        match &step.body {
            Body::Prompt(_) | Body::Skill { .. } => self.lines.push(format!("{id}([\"{label}\"])")),
            Body::Run(_) => self.lines.push(format!("{id}[\"{label}\"]")),
            Body::Steps(steps) => {
                self.group(&id, &title, |chart| drop(chart.sequence(steps, params)))
            }
            Body::Parallel(steps) => self.group(&id, &title, |chart| {
                steps.iter().for_each(|step| drop(chart.step(step, params)))
            }),
            Body::Pipeline { pipeline, .. } => {
                self.group(&id, &title, |chart| {
                    chart.file(&KnownParams { pipeline, arguments: &Arguments::new() })
                });
            }
        }
        id
    }
}

/// An agent's work is round, and a command is square.
pub fn flowchart(pipeline: &Pipeline, arguments: &Arguments) -> String {
    let mut chart = Chart { lines: vec!["flowchart TD".into()], nodes: 0 };
    chart.file(&KnownParams { pipeline, arguments });
    chart.lines.join("\n  ")
}
