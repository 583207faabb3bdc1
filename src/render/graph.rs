//! A pipeline as a Mermaid flowchart.

use super::step::notes;
use crate::definition::{Arguments, Body, Pipeline, Step};
use crate::engine::KnownParams;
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

fn caption(step: &Step, params: &KnownParams) -> String {
    let mut caption = escape(&step.description.preview(params));
    for notes in notes(step, params) {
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
