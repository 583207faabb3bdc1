//! Builds the tree from parser events. Nothing else knows the parser.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, Tag};

use super::{Document, Entry, Node, Position, Problem, Value, Weight, hints};
use crate::limits;
use crate::text::brief;

fn problem(code: &'static str, at: Position, message: &str, help: &str) -> Problem {
    Problem { code, at, message: message.into(), help: help.into() }
}

fn too_large(at: Position, what: &str) -> Problem {
    let message = format!("{what} is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
    problem("limit", at, &message, "split it up, or move long text to files that the steps read")
}

fn too_deep(at: Position) -> Problem {
    let message = format!("nested past the limit of {} YAML levels", limits::YAML_DEPTH);
    problem("limit", at, &message, "flatten it")
}

fn unreadable(source: &str, error: &ScanError) -> Problem {
    let noticed = (error.marker().line(), error.marker().col());
    // The parser blames the value before a line that is indented with a tab.
    let is_tab = matches!(error.kind(), ErrorKind::TabInPlainScalar);
    let tab = is_tab.then(|| hints::tab_after(source, noticed.0)).flatten();
    let (line, column) = tab.unwrap_or(noticed);
    let at = Position { line: narrow(line), column: narrow(column + 1), width: 1 };
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(at),
        _ => problem("syntax", at, &error.info(), hints::for_syntax_error(source, line)),
    }
}

pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(too_large(Position::START, "the file"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 can grow, and a run's plan holds the file as UTF-8.
    if text.len() > limits::FILE_BYTES && !malformed {
        return Err(too_large(Position::START, "as UTF-8, the file"));
    }
    // YAML reads all three as line ends, and line numbers must agree with it.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let Some(bad) = text.find(if malformed { '\u{fffd}' } else { '\0' }) else {
        return Ok(text);
    };
    let line = narrow(text[..bad].matches('\n').count() + 1);
    let at = Position { line, ..Position::START };
    Err(problem("encoding", at, "this line is not UTF-8 text", "save the file as UTF-8"))
}

pub fn load(source: &str) -> Result<Document, Problem> {
    let mut builder = Builder::default();
    for event in Parser::new_from_str(source) {
        let (event, span) = event.map_err(|error| unreadable(source, &error))?;
        builder.accept(event, span, source)?;
    }
    let root = builder.root.unwrap_or_else(|| scalar("", true, Position::START));
    Ok(Document {
        root,
        weight: builder.weight,
        errors: builder.errors,
        warnings: builder.warnings,
    })
}

fn narrow(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

fn position(span: Span) -> Position {
    let (start, end) = (span.start, span.end);
    let width = if start.line() == end.line() { end.col().saturating_sub(start.col()) } else { 1 };
    Position { line: narrow(start.line()), column: narrow(start.col() + 1), width: narrow(width) }
}

fn scalar(text: &str, plain: bool, at: Position) -> Node {
    Node { value: Value::Scalar { text: text.into(), plain }, at }
}

/// What a node costs once its aliases are expanded. Aliases share memory, but readers walk them.
#[derive(Clone, Copy)]
struct Extent {
    bytes: usize,
    values: usize,
    depth: usize,
}

struct Collection {
    is_map: bool,
    at: Position,
    anchor: usize,
    children: Vec<Node>,
    extent: Extent,
}

#[derive(Default)]
struct Builder {
    open: Vec<Collection>,
    anchors: HashMap<usize, (Node, Extent)>,
    weight: Weight,
    root: Option<Node>,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Builder {
    fn accept(&mut self, event: Event, span: Span, source: &str) -> Result<(), Problem> {
        let at = position(span);
        if let Some(tag) = event.tag() {
            self.check_tag(tag, span.tag_span().map_or(at, position));
        }
        match &event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                if plain && !value.is_empty() {
                    self.check_cut_by_comment(source, span);
                }
                let is_text = tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let extent = Extent { bytes: value.len().max(1), values: 1, depth: 0 };
                self.charge(extent, at)?;
                self.place(scalar(value, plain && !is_text, at), *anchor_id, extent)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                let extent = Extent { bytes: 1, values: 1, depth: 1 };
                self.charge(extent, at)?;
                let children = Vec::new();
                self.open.push(Collection { is_map, at, anchor: *anchor_id, children, extent });
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            Event::Alias { anchor_id, .. } => {
                let (node, extent) = self.anchors.get(anchor_id).cloned().ok_or_else(|| {
                    problem("syntax", at, "this alias is inside its own anchor", "remove it")
                })?;
                self.charge(extent, at)?;
                self.place(node, 0, extent)
            }
            _ => Ok(()),
        }
    }

    /// YAML would silently drop the `!` of `run: ! grep …` and of `when: !params.dry`.
    fn check_tag(&mut self, tag: &Tag, at: Position) {
        if !tag.is_yaml_core_schema() {
            let message = "YAML reads a leading `!` as a tag, not as text";
            self.errors.push(problem("tag", at, message, "put the whole value in quotes"));
        }
    }

    /// In `prompt: Fix issue #12`, YAML takes `#12` for a comment.
    fn check_cut_by_comment(&mut self, source: &str, span: Span) {
        let rest = span.end.byte_offset().and_then(|end| source.get(end..)?.strip_prefix(" #"));
        if rest.is_some_and(|rest| rest.starts_with(|c: char| !c.is_whitespace())) {
            self.warnings.push(problem(
                "cut-by-comment",
                position(span),
                "this value ends at the `#`, which starts a comment",
                "put the value in quotes, or a space after the `#` if it is a comment",
            ));
        }
    }

    fn charge(&mut self, extent: Extent, at: Position) -> Result<(), Problem> {
        self.weight.bytes += extent.bytes;
        self.weight.values += extent.values;
        if self.weight.values > limits::YAML_VALUES {
            let message = format!(
                "with its aliases expanded, the file is past the limit of {} keys and values",
                limits::YAML_VALUES
            );
            return Err(problem(
                "limit",
                at,
                &message,
                "move the data to a file that a step reads",
            ));
        }
        if self.weight.bytes > limits::FILE_BYTES {
            return Err(too_large(at, "with its aliases expanded, the file"));
        }
        if self.open.len() + extent.depth > limits::YAML_DEPTH {
            return Err(too_deep(at));
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), Problem> {
        let Some(Collection { is_map, at, anchor, children, extent }) = self.open.pop() else {
            return Ok(());
        };
        let node = if is_map {
            self.map(children, at)
        } else {
            Node { value: Value::List(children.into()), at }
        };
        self.place(node, anchor, extent)
    }

    fn place(&mut self, node: Node, anchor: usize, extent: Extent) -> Result<(), Problem> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), extent));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.extent.bytes += extent.bytes;
            parent.extent.values += extent.values;
            parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
            parent.children.push(node);
        } else if !node.is_null() {
            let at = node.at;
            if self.root.replace(node).is_some() {
                let help = "remove the `---` above, or give each pipeline its own file";
                return Err(problem("syntax", at, "a second YAML document starts here", help));
            }
        }
        Ok(())
    }

    fn map(&mut self, children: Vec<Node>, at: Position) -> Node {
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            match key.value {
                Value::Scalar { text, plain: true } if &*text == "<<" => merged.push(value),
                Value::Scalar { text, .. } => entries.push(Entry { key: text, at: key.at, value }),
                _ => {
                    let message = "YAML reads this as a map inside a map, not as text";
                    self.errors.push(problem("syntax", at, message, hints::QUOTE_BRACES));
                    return scalar("[]", false, at);
                }
            }
        }
        let mut first_lines: HashMap<Rc<str>, u32> = HashMap::with_capacity(entries.len());
        entries.retain(|entry| {
            let Some(first) = first_lines.get(&entry.key) else {
                first_lines.insert(entry.key.clone(), entry.at.line);
                return true;
            };
            let message = format!("`{}` is already set on line {first}", brief(&entry.key));
            let help = "remove one of them; a new step starts with `- `";
            self.errors.push(problem("duplicate-key", entry.at, &message, help));
            false
        });
        let sources = merged.iter().flat_map(|m| m.list().unwrap_or(std::slice::from_ref(m)));
        for source in sources {
            let Some(inherited) = source.entries() else {
                let help = "write `<<: *anchor`, where the anchor is on a map";
                self.errors.push(problem("syntax", source.at, "only a map can be merged", help));
                continue;
            };
            let is_new = |e: &&Entry| first_lines.insert(e.key.clone(), e.at.line).is_none();
            entries.extend(inherited.iter().filter(is_new).cloned());
        }
        let at = entries.first().map_or(at, |first| first.at);
        Node { value: Value::Map(entries.into()), at }
    }
}
