//! Short stand-ins for a question and for a task, to tell later whether they are still the same.
//!
//! Another build of the helper may hash differently. That costs a question or a reuse, never safety.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::rc::Rc;

use super::listing;
use crate::definition::Assignment;
use crate::engine::walk::place::Place;
use crate::engine::{Blob, View};
use crate::expr::Template;

fn hash_blob(view: View, blob: &Blob, hasher: &mut DefaultHasher) -> Option<()> {
    let (mut reader, mut buffer) = (blob.reader(view.store, 0).ok()?, vec![0; 1 << 16]);
    blob.size().hash(hasher);
    loop {
        match reader.read(&mut buffer).ok()? {
            0 => return Some(()),
            read => hasher.write(&buffer[..read]),
        }
    }
}

/// The text of the agent's task with every value whole, and its inputs.
fn hash_task<'a>(view: View<'a>, place: &Place<'a>, hasher: &mut DefaultHasher) -> Option<()> {
    let (step, values) = (place.step, view.values(place));
    let whole = |template: &Template| template.preview(&values);
    if let Some(Assignment { text, skill, args, .. }) = step.assignment() {
        (whole(text), skill, args.map(whole)).hash(hasher);
    }
    for name in &step.modifiers.inputs {
        name.hash(hasher);
        if let Ok(output) = values.output(name) {
            hash_blob(view, &output.blob, hasher)?;
        }
    }
    Some(())
}

pub(crate) fn of_question<'a>(view: View<'a>, place: &Rc<Place<'a>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for job in listing::covered_jobs(view, place) {
        let variables = job.values.iter().filter(|(name, _)| !name.starts_with("(stdin"));
        // The scratch folder's path differs where a run is carried to another machine.
        let variables =
            variables.map(|(name, value)| (name, value.replace(&view.store.scratch(), "")));
        (&job.text, Vec::from_iter(variables)).hash(&mut hasher);
        job.items.iter().for_each(|items| (items.count, &items.first).hash(&mut hasher));
    }
    if let Some((lines, _)) = listing::item_lines(view, place) {
        hash_blob(view, &lines, &mut hasher);
    }
    hash_task(view, place, &mut hasher);
    hasher.finish()
}

/// None if a part of the task cannot be read.
pub(crate) fn of_task<'a>(view: View<'a>, place: &Place<'a>) -> Option<u64> {
    let (mut hasher, values) = (DefaultHasher::new(), view.values(place));
    let mut expressions = place.step.assignment()?.templates().flat_map(Template::expressions);
    if expressions
        .any(|value| matches!(value.evaluate(&values), Err(crate::expr::Failure::Invalid(_))))
    {
        return None;
    }
    hash_task(view, place, &mut hasher)?;
    let item = values.item().transpose().ok()?.map(|item| item.to_string());
    let schema = place.step.modifiers.output.as_ref().map(ToString::to_string);
    let model = format!("{:?}", place.inherited(|modifiers| modifiers.model.as_ref()));
    (
        item,
        schema,
        place.agent(),
        model,
        values.folder().ok()?,
        place.feeds_a_loop(),
        place.is_read(),
    )
        .hash(&mut hasher);
    Some(hasher.finish())
}
