//! What no helper could do without: the starts of its processes, and a sync for each result.

use std::fs;
use std::process::Command;

use crate::project::{Project, cache};

/// Appends a line and syncs it; then does that again after each of as many commands as it is told.
const PROGRAM: &str = r#"
use std::{env, fs::File, io::Write, process::Command};
fn main() {
    let mut journal = File::options().append(true).create(true).open("floor").unwrap();
    let mut record = || journal.write_all(&[b'x'; 300]).and_then(|()| journal.sync_data()).unwrap();
    record();
    for _ in 0..env::args().nth(1).unwrap().parse().unwrap() {
        Command::new(env::args().nth(2).unwrap()).args(["-c", "true"]).output().unwrap();
        record();
    }
}"#;

/// Returns what times the program, which is linked and launched as the helper is.
pub fn floor(commands: usize) -> impl FnMut(usize) -> f64 {
    let (source, program) = (cache().join("floor.rs"), cache().join("floor"));
    fs::write(&source, PROGRAM).unwrap();
    let flags = ["-O", "-Crelocation-model=static", "-Ctarget-feature=+crt-static", "-o"];
    assert!(
        Command::new("rustc").args(flags).args([&program, &source]).status().unwrap().success()
    );
    let mut project = Project::new();
    let bash = project.shell("command -v bash").stdout.trim().to_owned();
    project.stand_in = Some(program);
    move |_| project.helper(&[&commands.to_string(), &bash]).ms
}
