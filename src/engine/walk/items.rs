//! `foreach`: where items come from, and how their outputs are gathered.

use std::rc::Rc;

use serde_json::Value;

use super::group::completed_output;
use super::place::{Guard, Place};
use crate::definition::{Item, Items};
use crate::engine::record::item_list::{ItemList, Lines};
use crate::engine::record::output::Form;
use crate::engine::record::step_state::Each;
use crate::engine::work::{guard, outcome, ticket};
use crate::engine::{Address, Blob, Engine, Event, Origin, Output, View, Work};
use crate::error::Result;
use crate::expr::{Failure, Field, Path, Root};

const ARCHIVE_ITEMS: usize = 64;

pub enum ItemSearch {
    Items(Lines),
    Reported(ItemList),
    /// The step that was to give them has no output.
    Nothing(String),
    AskTheAgent,
}

pub fn find<'a>(
    view: View<'a>,
    place: &'a Place<'a>,
    source: &Items,
) -> Result<ItemSearch, String> {
    let values = view.guard_values(place);
    let found = match source {
        Items::List(items) => {
            let items = items.iter().map(|item| match item {
                Item::Text(text) => {
                    values.text(text).map(Value::from).map_err(|why| why.to_string())
                }
                Item::Data(data) => Ok(data.clone()),
            });
            ItemSearch::Items(Lines::of(&items.collect::<Result<Vec<_>, _>>()?)?)
        }
        Items::Expression(expression) => match expression.evaluate(&values) {
            Ok(Value::Array(items)) => ItemSearch::Items(Lines::of(&items)?),
            Ok(Value::String(text)) => ItemSearch::Items(Lines::printed(&text)?),
            Ok(_) => return Err(format!("`{}` is not a list", expression.source)),
            Err(Failure::NoValue(why)) => ItemSearch::Nothing(why),
            Err(why) => return Err(why.to_string()),
        },
        Items::Step(name) => match values.output(name) {
            Err(why) => ItemSearch::Nothing(why),
            Ok(Output { items: Some(items), .. }) => ItemSearch::Reported(items.clone()),
            Ok(Output { blob: Blob::Lost, form: Form::Prose, .. }) => ItemSearch::AskTheAgent,
            Ok(Output { blob, form, .. }) => {
                let refuse = |why: &str| format!("the output of `{name}` {why}");
                let bytes = blob.bytes(view.store).map_err(|why| refuse(&why))?;
                let text = str::from_utf8(&bytes).map_err(|_| refuse("is not UTF-8 text"))?;
                match form {
                    Form::Stdout => ItemSearch::Items(Lines::printed(text)?),
                    Form::Prose | Form::Json => {
                        Lines::of_array(text)?.map_or(ItemSearch::AskTheAgent, ItemSearch::Items)
                    }
                }
            }
        },
    };
    let is_from_a_loop = step_named_by(source)
        .and_then(|name| values.node(name))
        .is_some_and(|node| node.each.is_some());
    Ok(match found {
        // There, null stands for an item that failed or was skipped.
        ItemSearch::Items(lines) if is_from_a_loop => ItemSearch::Items(lines.without_nulls()),
        found => found,
    })
}

/// The step whose whole output is the list.
fn step_named_by(source: &Items) -> Option<&str> {
    match source {
        Items::Step(name) => Some(name),
        Items::Expression(expression) => match expression.as_path()? {
            Path { root: Root::Step(name, Field::Output), keys, .. } if keys.is_empty() => {
                Some(name)
            }
            _ => None,
        },
        Items::List(_) => None,
    }
}

pub fn list<'a>(engine: &mut Engine<'a>, place: &Rc<Place<'a>>, source: &Items) -> Result<()> {
    match find(engine.view(), place, source) {
        Ok(ItemSearch::Items(lines)) => accept(engine, place, lines.keep(engine.store)?),
        Ok(ItemSearch::Reported(items)) => accept(engine, place, items),
        Ok(ItemSearch::Nothing(why)) => {
            guard::skip_empty_loop(engine, place, &format!("No items: {why}"))
        }
        Ok(ItemSearch::AskTheAgent) => {
            ticket::give_to_agent(engine, place, Work::Items, Guard::default())
        }
        Err(why) => {
            outcome::fault(engine, place, Origin::Definition, &format!("foreach: {why}"), None)
        }
    }
    Ok(())
}

pub fn accept(engine: &mut Engine, place: &Place, items: ItemList) {
    if items.count == 0 {
        return guard::skip_empty_loop(engine, place, "No items");
    }
    engine.emit(Event::Listed { at: place.address.clone(), items });
}

/// Moves the outputs of finished items out of the state, once there are enough of them.
pub(super) fn archive(engine: &mut Engine, at: &Address) -> Result<()> {
    let Some(each) = engine.view().each(at).filter(|each| each.outputs.len() >= ARCHIVE_ITEMS)
    else {
        return Ok(());
    };
    let outputs =
        engine.store.write(&mut |file| Ok(serde_json::to_writer(file, &each.outputs)?))?;
    engine.emit(Event::Archived { at: at.clone(), outputs });
    Ok(())
}

/// An array in item order, with null for an item that failed or was never done.
pub(super) fn gather(engine: &Engine, at: &Address, each: &Each) -> Result<Output> {
    let mut archived = Vec::<(usize, Option<Output>)>::new();
    for archive in &each.archives {
        let bytes = archive.bytes(engine.store).unwrap_or_default();
        let Ok(mut outputs) = serde_json::from_slice(&bytes) else {
            return Ok(Output { blob: Blob::Lost, form: Form::Json, items: None });
        };
        archived.append(&mut outputs);
    }
    let folded =
        archived.iter().chain(&each.outputs).map(|(index, output)| (*index, output.as_ref()));
    let live = each.live.iter().map(|index| (*index, completed_output(engine, &at.item(*index))));
    let mut parts = vec![(None, None); each.items.count];
    for (index, output) in folded.chain(live) {
        if let Some(part) = parts.get_mut(index) {
            part.1 = output;
        }
    }
    Output::gather(engine.store, &parts)
}
