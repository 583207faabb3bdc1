//! Outputs. The state holds small ones and the names of large ones, which are only ever streamed.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;
use super::item_list::ItemList;
use crate::engine::Reusable;
use crate::error::Result;
use crate::secrets::Secrets;
use crate::{json, limits, text};

pub const INLINE_BYTES: usize = 1024;
/// Read past a cut, so that a secret that lies across it is still known for one.
const MARGIN: usize = 8192;
const PARSED_OUTPUTS: usize = 16;
const PARSED_BYTES: u64 = 16 << 20;

/// Where bytes too large for the journal are kept.
pub trait Store {
    /// Fails if the file is gone or shorter than `size`.
    fn read(&self, file: u64, size: u64, from: u64) -> io::Result<Box<dyn Read>>;
    /// Returns once the bytes would survive a crash.
    fn write(&self, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Blob>;
    /// A file in which an agent can read the whole of this.
    fn path(&self, blob: &Blob) -> String;
    /// The run's scratch folder.
    fn scratch(&self) -> String;
    /// What must be shown and stored nowhere, unless a step reads it.
    fn secrets(&self) -> &Secrets;
    /// An earlier run's result under this key, with its output copied here.
    fn recall(&self, key: &str) -> Option<Reusable>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blob {
    Text(String),
    File {
        id: u64,
        size: u64,
    },
    #[default]
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub blob: Blob,
    pub form: Form,
    /// What the agent reported with `--item`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub items: Option<ItemList>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Prose,
    Stdout,
    Json,
}

/// Text to show, cut to its head and tail if it is long.
#[derive(Debug, PartialEq)]
pub struct Excerpt {
    pub text: String,
    pub is_cut: bool,
}

impl Blob {
    pub fn keep(store: &dyn Store, bytes: &[u8]) -> Result<Self> {
        match str::from_utf8(bytes) {
            Ok(text) if bytes.len() <= INLINE_BYTES => Ok(Self::Text(text.into())),
            _ => store.write(&mut |file| file.write_all(bytes)),
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Text(text) => text.len() as u64,
            Self::File { size, .. } => *size,
            Self::Lost => 0,
        }
    }

    pub fn reader<'b>(&'b self, store: &dyn Store, from: u64) -> io::Result<Box<dyn Read + 'b>> {
        match self {
            Self::Text(text) => {
                let rest = usize::try_from(from).ok().and_then(|from| text.as_bytes().get(from..));
                Ok(Box::new(rest.unwrap_or_default()))
            }
            Self::File { id, size } => {
                Ok(Box::new(store.read(*id, *size, from)?.take(size.saturating_sub(from))))
            }
            Self::Lost => Err(io::ErrorKind::NotFound.into()),
        }
    }

    pub fn is_lost(&self, store: &dyn Store) -> bool {
        self.reader(store, 0).is_err()
    }

    fn range(&self, store: &dyn Store, from: u64, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes =
            Vec::with_capacity(self.size().saturating_sub(from).min(most as u64) as usize);
        self.reader(store, from)?.take(most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The whole of it, or what keeps it from being read: "it …".
    pub fn bytes(&self, store: &dyn Store) -> Result<Vec<u8>, String> {
        if self.size() > limits::OUTPUT_BYTES as u64 {
            let limit = limits::OUTPUT_BYTES >> 20;
            return Err(format!(
                "is past the limit of {limit} MiB for a value; pass it with `input`"
            ));
        }
        self.range(store, 0, limits::OUTPUT_BYTES).map_err(|_| LOST.into())
    }

    /// At most its first `most` bytes, as text.
    pub(crate) fn start(&self, store: &dyn Store, most: usize) -> io::Result<String> {
        Ok(String::from_utf8_lossy_owned(self.range(store, 0, most)?))
    }

    pub fn tail(&self, store: &dyn Store, budget: usize) -> io::Result<String> {
        let most = budget + MARGIN;
        let bytes = self.range(store, self.size().saturating_sub(most as u64), most)?;
        let text = String::from_utf8_lossy(&bytes);
        let text = store.secrets().mask(&text);
        let end = text::tail(&text, budget);
        let is_cut = end.len() < text.len();
        let whole_lines =
            end.split_once('\n').filter(|(_, rest)| is_cut && rest.len() > end.len() / 2);
        Ok(whole_lines.map_or(end, |(_, rest)| rest).into())
    }

    pub fn excerpt(&self, store: &dyn Store, budget: usize) -> io::Result<Excerpt> {
        let start = self.range(store, 0, budget + MARGIN)?;
        let start = String::from_utf8_lossy(&start);
        if text::head(&start, budget).len() == start.len() {
            return Ok(Excerpt { text: start.into(), is_cut: false });
        }
        let start = store.secrets().mask(&start);
        let (head, tail) = (text::head(&start, budget / 2), self.tail(store, budget / 2)?);
        let text = format!("{head}\n… cut: {} bytes in all …\n{tail}", self.size());
        Ok(Excerpt { text, is_cut: true })
    }
}

pub(crate) const LOST: &str = "was lost; make it again with `resume --from`";

impl Output {
    pub fn value(&self, store: &dyn Store) -> Result<Value, String> {
        let bytes = self.blob.bytes(store)?;
        if self.form == Form::Json {
            return json::parse(&bytes);
        }
        Ok(String::from_utf8_lossy(bytes.trim_suffix(b"\n")).into())
    }

    /// For a person: an object's fields one below the other, and its texts with their line breaks.
    pub(crate) fn readable(&self, store: &dyn Store) -> Blob {
        let fields = if self.form == Form::Json { self.value(store).ok() } else { None };
        let Some(Value::Object(fields)) = fields else { return self.blob.clone() };
        let lines = fields.into_iter().map(|(name, value)| match crate::expr::to_text(value) {
            text if text.contains('\n') => format!("{name}:\n{}\n", text.trim_end()),
            text => format!("{name}: {text}\n"),
        });
        Blob::Text(lines.collect())
    }

    /// The outputs of a group as one JSON array, or as an object if they have names.
    pub(crate) fn gather(
        store: &dyn Store,
        parts: &[(Option<&str>, Option<&Self>)],
    ) -> Result<Self> {
        let blobs = || parts.iter().filter_map(|(_, output)| Some(&(*output)?.blob));
        let is_object = parts.iter().any(|(name, _)| name.is_some());
        let mut fill = |json: &mut dyn Write| {
            json.write_all(if is_object { b"{" } else { b"[" })?;
            for (index, (name, output)) in parts.iter().enumerate() {
                json.write_all(if index == 0 { b"" } else { b"," })?;
                if let Some(name) = name {
                    write!(json, "\"{name}\":")?;
                }
                match output {
                    Some(output) => output.write_json(store, json)?,
                    None => json.write_all(b"null")?,
                }
            }
            json.write_all(if is_object { b"}" } else { b"]" })
        };
        let mut small = Vec::new();
        let blob = if blobs().any(|blob| blob.is_lost(store)) {
            Blob::Lost
        } else if blobs().map(Blob::size).sum::<u64>() <= INLINE_BYTES as u64
            && fill(&mut small).is_ok()
        {
            Blob::keep(store, &small)?
        } else {
            store.write(&mut fill)?
        };
        Ok(Self { blob, form: Form::Json, items: None })
    }

    fn write_json(&self, store: &dyn Store, json: &mut dyn Write) -> io::Result<()> {
        let size = self.blob.size();
        let ends_line = self.blob.range(store, size.saturating_sub(1), 1)? == b"\n";
        let mut reader = self.blob.reader(store, 0)?.take(size - u64::from(ends_line));
        if self.form == Form::Json {
            return io::copy(&mut reader, json).map(drop);
        }
        let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        json.write_all(b"\"")?;
        loop {
            let mut bytes = Vec::new();
            let is_last = (&mut reader).take(1 << 16).read_to_end(&mut bytes)? == 0;
            let mut text = String::with_capacity(3 * bytes.len() + 12);
            let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
            let escaped = serde_json::to_vec(&text)?;
            json.write_all(&escaped[1..escaped.len() - 1])?;
            if is_last {
                return json.write_all(b"\"");
            }
        }
    }
}

/// The large outputs that were last read as values, since each item of a loop may read a field of one.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParsedOutputs(RefCell<Vec<(Output, Rc<Value>)>>);

/// It only saves time, so two states are the same whatever it holds.
impl PartialEq for ParsedOutputs {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl ParsedOutputs {
    pub fn value(&self, output: &Output, store: &dyn Store) -> Result<Rc<Value>, String> {
        if !matches!(output.blob, Blob::File { .. }) {
            return output.value(store).map(Rc::new);
        }
        let mut kept = self.0.borrow_mut();
        if let Some((_, value)) = kept.iter().find(|(other, _)| other == output) {
            return Ok(value.clone());
        }
        let bytes: u64 = kept.iter().map(|(other, _)| other.blob.size()).sum();
        if kept.len() >= PARSED_OUTPUTS || bytes > PARSED_BYTES {
            kept.clear();
        }
        let value = Rc::new(output.value(store)?);
        kept.push((output.clone(), value.clone()));
        Ok(value)
    }
}
