//! `foreach`: where items come from, and how they are opened and gathered.

use std::io::{BufRead, BufReader};
use std::rc::Rc;

use serde_json::Value;
use serde_json::value::RawValue;

use super::node::Each;
use super::output::{Form, ItemList};
use super::place::{Guard, Place};
use super::{Address, Blob, Engine, Event, Origin, Output, Store, View, Work};
use crate::definition::{Item, Items};
use crate::error::{Error, Result};
use crate::expr::Failure;
use crate::limits;

const PAGE_ITEMS: usize = 128;
const ARCHIVE_ITEMS: usize = 64;

enum Found {
    Items(Vec<Value>),
    Reported(ItemList),
    Nothing(String),
    AskTheAgent,
}

impl ItemList {
    pub(super) fn keep(store: &dyn Store, items: &[Value]) -> Result<Self> {
        if items.len() > limits::ITEMS {
            return Err(Error::TooManyItems);
        }
        let (mut lines, mut pages) = (String::new(), Vec::new());
        for page in items.chunks(PAGE_ITEMS) {
            pages.push(lines.len() as u64);
            lines.extend(page.iter().flat_map(|item| [item.to_string(), "\n".into()]));
        }
        Ok(Self { lines: Blob::keep(store, lines.as_bytes())?, count: items.len(), pages })
    }

    fn get(&self, store: &dyn Store, index: usize) -> Option<Value> {
        let page = self.lines.reader(store, *self.pages.get(index / PAGE_ITEMS)?).ok()?;
        let mut page = BufReader::new(page);
        for _ in 0..index % PAGE_ITEMS {
            page.skip_until(b'\n').ok()?;
        }
        serde_json::from_str(&page.lines().next()?.ok()?).ok()
    }
}

/// One more item than the limit is enough to refuse, so no more are built.
pub(super) fn json_array(text: &str) -> Option<Vec<Value>> {
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let items = items.iter().take(limits::ITEMS + 1);
    items.map(|item| serde_json::from_str(item.get()).ok()).collect()
}

fn array_or_lines(text: &str) -> Vec<Value> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    json_array(text).unwrap_or_else(|| lines.take(limits::ITEMS + 1).map(Value::from).collect())
}

impl<'a> View<'a> {
    pub(super) fn each(&self, step: &Address) -> Option<&'a Each> {
        self.state.nodes.get(step)?.each.as_deref()
    }

    pub fn item(&self, at: &Address) -> Result<Value, String> {
        let step = at.parent();
        let item = self.each(&step).and_then(|each| each.items.get(self.store, at.item_index()?));
        item.ok_or_else(|| {
            format!("the items of `{step}` were lost; list them again with `resume --from`")
        })
    }

    fn find_items(&self, place: &'a Place<'a>, source: &Items) -> Result<Found, String> {
        let values = self.guard_values(place);
        Ok(match source {
            Items::List(items) => {
                let items = items.iter().map(|item| match item {
                    Item::Text(text) => {
                        values.text(text).map(Value::from).map_err(|why| why.to_string())
                    }
                    Item::Data(data) => Ok(data.clone()),
                });
                Found::Items(items.collect::<Result<_, _>>()?)
            }
            Items::Expression(expression) => match expression.evaluate(&values) {
                Ok(Value::Array(items)) => Found::Items(items),
                Ok(Value::String(text)) => Found::Items(array_or_lines(&text)),
                Ok(_) => return Err(format!("`{}` is not a list", expression.source)),
                Err(Failure::NoValue(why)) => Found::Nothing(why),
                Err(why) => return Err(why.to_string()),
            },
            Items::Step(name) => match values.output(name) {
                Err(why) => Found::Nothing(why),
                Ok(Output { items: Some(items), .. }) => Found::Reported(items.clone()),
                Ok(Output { blob: Blob::Lost, form: Form::Prose, .. }) => Found::AskTheAgent,
                Ok(Output { blob, form, .. }) => {
                    let bytes = blob
                        .bytes(self.store)
                        .map_err(|why| format!("the output of `{name}` {why}"))?;
                    match (str::from_utf8(&bytes), form) {
                        (Ok(text), Form::Stdout) => Found::Items(array_or_lines(text)),
                        (Ok(text), _) => json_array(text).map_or(Found::AskTheAgent, Found::Items),
                        (Err(_), _) => {
                            return Err(format!("the output of `{name}` is not UTF-8 text"));
                        }
                    }
                }
            },
        })
    }
}

impl<'a> Engine<'a> {
    pub(super) fn list_items(&mut self, place: &Rc<Place<'a>>, source: &Items) -> Result<()> {
        match self.view().find_items(place, source) {
            Ok(Found::Items(items)) => match ItemList::keep(self.store, &items) {
                Err(why @ Error::TooManyItems) => {
                    self.fault(place, Origin::Definition, &why.to_string(), None)
                }
                items => self.accept_items(place, items?),
            },
            Ok(Found::Reported(items)) => self.accept_items(place, items),
            Ok(Found::Nothing(why)) => {
                self.skip_by_guard(place, &format!("No items: {why}"), None, false)
            }
            Ok(Found::AskTheAgent) => self.open(place, Work::Items, Guard::default()),
            Err(why) => self.fault(place, Origin::Definition, &format!("foreach: {why}"), None),
        }
        Ok(())
    }

    pub(super) fn accept_items(&mut self, place: &Place<'a>, items: ItemList) {
        if items.count == 0 {
            return self.skip_by_guard(place, "No items", None, false);
        }
        self.emit(Event::Listed { at: place.address.clone(), items });
    }

    pub(super) fn archive(&mut self, at: &Address) -> Result<()> {
        let Some(each) = self.view().each(at).filter(|each| each.outputs.len() >= ARCHIVE_ITEMS)
        else {
            return Ok(());
        };
        let outputs =
            self.store.write(&mut |file| Ok(serde_json::to_writer(file, &each.outputs)?))?;
        self.emit(Event::Archived { at: at.clone(), outputs });
        Ok(())
    }

    /// An array in item order, with null for an item that failed or was never done.
    pub(super) fn gather_items(&self, at: &Address, each: &Each) -> Result<Output> {
        let mut archived = Vec::<(usize, Option<Output>)>::new();
        for archive in &each.archives {
            let bytes = archive.bytes(self.store).unwrap_or_default();
            let Ok(mut outputs) = serde_json::from_slice(&bytes) else {
                return Ok(Output { blob: Blob::Lost, form: Form::Json, items: None });
            };
            archived.append(&mut outputs);
        }
        let folded =
            archived.iter().chain(&each.outputs).map(|(index, output)| (*index, output.as_ref()));
        let live = each.live.iter().map(|index| (*index, self.completed_output(&at.item(*index))));
        let mut parts = vec![(None, None); each.items.count];
        for (index, output) in folded.chain(live) {
            if let Some(part) = parts.get_mut(index) {
                part.1 = output;
            }
        }
        Output::gather(self.store, &parts)
    }
}
