//! Any bytes are read or named as damage. Any events come back as written, and add up to a state.
#![no_main]

use pipeline_helper::engine::{Event, State};
use pipeline_helper::store::journal::{Bookmark, encode, read};

fn events_in(line: &[u8]) -> Option<Vec<Event>> {
    let mut line: serde_json::Value = serde_json::from_slice(line).ok()?;
    serde_json::from_value(line.get_mut("events")?.take()).ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = read(bytes, &mut Bookmark::default(), |_, _| {});

    // A mutation never passes the checksum, so the lines are written again with right ones.
    let (mut journal, mut end, mut written) = (Vec::new(), Bookmark::default(), Vec::new());
    for events in bytes.split(|byte| *byte == b'\n').filter_map(events_in) {
        let addition = encode(&mut end, 0, &events).unwrap();
        journal.truncate(addition.offset as usize);
        journal.extend(addition.bytes);
        written.extend(events);
    }
    let (mut state, mut found) = (State::default(), Vec::new());
    let visit = |event: &Event, at| {
        state.apply(event, at);
        found.push(event.clone());
    };
    read(&journal[..], &mut Bookmark::default(), visit).unwrap();
    assert_eq!(found, written);
    let checkpoint = serde_json::to_vec(&state).unwrap();
    assert_eq!(serde_json::from_slice::<State>(&checkpoint).unwrap(), state);
});
