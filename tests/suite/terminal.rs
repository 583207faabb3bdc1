//! A call on a terminal of its own, with a user at the keyboard.

use std::fs::File;
use std::io::{Read, Write};

use rustix::fs::{Mode, OFlags, open};
use rustix::pty;

use crate::support::{Project, Reply};

pub struct Terminal {
    keyboard: File,
    call: std::process::Child,
    screen: Vec<u8>,
}

impl Terminal {
    pub fn run(project: &Project, args: &[&str]) -> Self {
        let keyboard =
            File::from(pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap());
        pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let terminal =
            || open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        let call = project.command(args).stdin(terminal()).stdout(terminal()).spawn().unwrap();
        Self { keyboard, call, screen: Vec::new() }
    }

    pub fn types(&mut self, line: &str) {
        self.keyboard.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn answers(&mut self, prompt: &str, line: &str) {
        let seen = self.screen.len();
        while !self.screen[seen..].ends_with(prompt.as_bytes()) {
            let mut byte = [0];
            let read = self.keyboard.read_exact(&mut byte);
            assert!(read.is_ok(), "no {prompt:?} in {}", String::from_utf8_lossy(&self.screen));
            self.screen.extend(byte);
        }
        self.types(line);
    }

    /// The exit status, and all that was on the screen.
    pub fn end(mut self) -> (Option<i32>, String) {
        // On Linux a closed terminal ends the reading with an error.
        drop(self.keyboard.read_to_end(&mut self.screen));
        (Reply::of(self.call).status, String::from_utf8(self.screen).unwrap())
    }
}
