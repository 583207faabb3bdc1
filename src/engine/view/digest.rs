//! Short stand-ins for a question and for a task, to tell later whether they are still the same.
//!
//! Another build of the helper may hash differently. That costs a question or a reuse, never safety.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::rc::Rc;

use crate::definition::Body;
use crate::engine::walk::place::Place;
use crate::engine::{Blob, View};
use crate::expr::Template;

impl<'a> View<'a> {
    fn hash_blob(&self, blob: &Blob, hasher: &mut DefaultHasher) -> Option<()> {
        let (mut reader, mut buffer) = (blob.reader(self.store, 0).ok()?, vec![0; 1 << 16]);
        blob.size().hash(hasher);
        loop {
            match reader.read(&mut buffer).ok()? {
                0 => return Some(()),
                read => hasher.write(&buffer[..read]),
            }
        }
    }

    /// The text of the agent's task with every value whole, and its inputs.
    fn hash_task(&self, place: &Place<'a>, hasher: &mut DefaultHasher) -> Option<()> {
        let (step, values) = (place.step, self.values(place));
        let whole = |template: &Template| template.preview(&values);
        match &step.body {
            Body::Prompt(prompt) => whole(prompt).hash(hasher),
            Body::Skill { name, args } => {
                (name, args.as_ref().map(whole), whole(&step.description)).hash(hasher)
            }
            _ => {}
        }
        for name in &step.modifiers.inputs {
            name.hash(hasher);
            if let Ok(output) = values.output(name) {
                self.hash_blob(&output.blob, hasher)?;
            }
        }
        Some(())
    }

    pub(crate) fn digest_of_question(&self, place: &Rc<Place<'a>>) -> u64 {
        let mut hasher = DefaultHasher::new();
        for job in self.covered_jobs(place) {
            let variables = job.values.iter().filter(|(name, _)| !name.starts_with("(stdin"));
            // The scratch folder's path differs where a run is carried to another machine.
            let variables =
                variables.map(|(name, value)| (name, value.replace(&self.store.scratch(), "")));
            (&job.text, Vec::from_iter(variables)).hash(&mut hasher);
            job.items.iter().for_each(|items| (items.count, &items.first).hash(&mut hasher));
        }
        if let Some((lines, _)) = self.item_lines(place) {
            self.hash_blob(&lines, &mut hasher);
        }
        self.hash_task(place, &mut hasher);
        hasher.finish()
    }

    /// None if a part of the task cannot be read.
    pub(crate) fn digest_of_task(&self, place: &Place<'a>) -> Option<u64> {
        let (mut hasher, values) = (DefaultHasher::new(), self.values(place));
        let mut expressions =
            super::fill::task_templates(place).into_iter().flat_map(Template::expressions);
        if expressions
            .any(|value| matches!(value.evaluate(&values), Err(crate::expr::Failure::Invalid(_))))
        {
            return None;
        }
        self.hash_task(place, &mut hasher)?;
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
}
