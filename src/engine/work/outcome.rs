//! Records what became of a step. Text is masked before it is cut, or half a secret would be left.

use serde_json::Value;

use crate::definition::contract;
use crate::engine::record::output::Form;
use crate::engine::walk::place::Place;
use crate::engine::{Address, Engine, Event, Halt, HaltCause, Notice, Origin, Outcome, Output};
use crate::expr::Field;
use crate::text::{head, one_line};

pub const SUMMARY_BYTES: usize = 300;
pub const DETAIL_BYTES: usize = 1600;
pub const NO_SUMMARY: &str = "Completed successfully";

pub fn masked_line(engine: &Engine, text: &str) -> String {
    one_line(&engine.store.secrets().mask(text), SUMMARY_BYTES)
}

fn summary_line(engine: &Engine, place: &Place, text: &str) -> String {
    if place.list.file.reads(&place.step.name, Field::Summary) {
        return one_line(text, SUMMARY_BYTES);
    }
    masked_line(engine, text)
}

pub fn masked_detail(engine: &Engine, text: &str) -> String {
    head(&engine.store.secrets().mask(text), DETAIL_BYTES).into()
}

/// The whole of a text that is too long for a summary.
pub fn overflow(engine: &Engine, text: &str) -> Option<String> {
    let is_long = text.len() > SUMMARY_BYTES || text.trim().contains('\n');
    is_long.then(|| masked_detail(engine, text))
}

pub fn produce(engine: &mut Engine, place: &Place, summary: &str, output: Option<Output>) {
    let summary = summary_line(engine, place, summary);
    engine.emit(Event::Produced { at: place.address.clone(), summary, output });
}

/// For the output of a command or a group, which cannot be asked to answer again.
pub fn produce_under_contract(
    engine: &mut Engine,
    place: &Place,
    summary: &str,
    mut output: Option<Output>,
) {
    let misfit = misfit(engine, place, &mut output);
    produce(engine, place, summary, output);
    if let Some(error) = misfit {
        fault(engine, place, Origin::Check, &error, None);
    }
}

/// The error, if the output does not fit the step's schema. If it does, it is read as the schema says.
pub fn misfit(engine: &Engine, place: &Place, output: &mut Option<Output>) -> Option<String> {
    let reasons = match (&place.step.modifiers.output, output) {
        (None, _) => None,
        _ if place.is_loop() => None,
        (Some(_), None) => Some("there is none".into()),
        (Some(schema), Some(output)) => {
            let bytes = output.blob.bytes(engine.store).map_err(|why| format!("it {why}"));
            let form = bytes.and_then(|bytes| form_under(schema, &bytes, output.form));
            form.map(|form| output.form = form).err()
        }
    };
    reasons.map(|reasons| format!("the output does not fit its schema: {reasons}"))
}

/// How to read `bytes` once they fit `schema`, or the reasons why they do not fit.
pub fn form_under(schema: &Value, bytes: &[u8], form: Form) -> Result<Form, String> {
    let is_bare_text = contract::fit(schema, bytes)?.is_string()
        && serde_json::from_slice::<String>(bytes).is_err();
    Ok(if is_bare_text { form } else { Form::Json })
}

pub fn fault(
    engine: &mut Engine,
    place: &Place,
    origin: Origin,
    error: &str,
    detail: Option<String>,
) {
    let error = summary_line(engine, place, error);
    let detail = detail.map(|detail| engine.store.secrets().mask(&detail).into());
    engine.emit(Event::Faulted { at: place.address.clone(), origin, error, detail });
}

pub fn halt(engine: &mut Engine, at: &Address, cause: HaltCause, error: &str) {
    let error = one_line(&engine.store.secrets().mask(error), 2 * SUMMARY_BYTES);
    engine.emit(Event::Halted(Halt { at: at.clone(), cause, error }));
}

pub fn skip(
    engine: &mut Engine,
    place: &Place,
    reason: &str,
    detail: Option<String>,
    outcome: Outcome,
    stops: bool,
) {
    let (at, reason) = (place.address.clone(), summary_line(engine, place, reason));
    engine.emit(Event::Excused { at: at.clone(), reason: reason.clone(), detail });
    engine.tell(Notice::Skipped { at: at.clone(), reason });
    engine.emit(Event::Finished { at, outcome, stops });
}

pub fn skip_by_user(engine: &mut Engine, place: &Place, reason: &str, detail: Option<String>) {
    let outcome = Outcome::Skipped { blocked: false, provisional: false };
    skip(engine, place, reason, detail, outcome, false);
}

pub fn reset(engine: &mut Engine, at: &Address) {
    if engine.state.nodes.contains_key(at) || engine.state.has_nodes_inside(at) {
        engine.emit(Event::Reset(at.clone()));
    }
}
