//! Launches, with real processes. Starting one changes the working folder for a moment, so these
//! tests have a process to themselves and take turns.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pipeline_helper::engine::{Address, Blob, Exit, JobResult, Reusable, Store};
use pipeline_helper::error::Result;
use pipeline_helper::exec::{Launch, OutputFile, Outputs, Pool, Workplace};
use pipeline_helper::secrets::Secrets;
use pipeline_helper::sys::ancestry::birth;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const SECRET: &str = "made-up-Value42";

/// Ways to leave a sleeper behind, which writes its id to the file `$ID`.
const ESCAPES: &[&str] = &[
    "sleeper &",
    "(trap '' TERM; sleeper) &",
    "(perl -e 'setpgrp; exec @ARGV' env -i ID=$ID /bin/sh -c \"$SLEEPER\" &)",
    // Only its environment tells whose it is, and macOS does not show that of its own Perl.
    #[cfg(target_os = "linux")]
    "(perl -MPOSIX -e 'setsid; POSIX::close $_ for 3..999; exec @ARGV' perl -e \"$PERL_SLEEPER\" >/dev/null 2>&1 &)",
    // Only the files that it inherited tell.
    #[cfg(target_os = "linux")]
    "(setsid env -i ID=$ID /bin/sh -c \"$SLEEPER\" >/dev/null 2>&1 &)",
    "(trap '' TERM; perl -MPOSIX -e 'setsid; exec @ARGV' env -i ID=$ID /bin/sh -c \"$SLEEPER\"; :) &",
    "/bin/sh -c 'echo $$ > $ID; kill -STOP $$' &",
];

struct Files(PathBuf);

impl Store for Files {
    fn scratch(&self) -> String {
        "scratch".into()
    }

    fn secrets(&self) -> &Secrets {
        pipeline_helper::exec::secrets()
    }

    fn recall(&self, _: &str) -> Option<Reusable> {
        None
    }

    fn read(&self, id: u64, _: u64, _: u64) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(File::open(self.0.join(id.to_string()))?))
    }

    fn write(&self, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Blob> {
        let mut output = self.begin_output().unwrap();
        fill(&mut output.file).unwrap();
        Ok(self.keep_output(output).unwrap())
    }

    fn path(&self, _: &Blob) -> String {
        unreachable!("no launch here has a file for its input")
    }
}

impl Outputs for Files {
    fn begin_output(&self) -> io::Result<OutputFile> {
        let id = fastrand::u64(..);
        Ok(OutputFile { id, file: File::create(self.0.join(id.to_string()))? })
    }

    fn keep_output(&self, OutputFile { id, file }: OutputFile) -> io::Result<Blob> {
        Ok(Blob::File { id, size: file.metadata()?.len() })
    }

    fn discard_output(&self, _: OutputFile) {}
}

struct Bench {
    pool: Pool,
    root: TempDir,
    shown: Vec<u8>,
    _turn: MutexGuard<'static, ()>,
}

fn launch(ticket: u32, command: &str) -> Launch {
    Launch {
        ticket,
        at: serde_json::from_str::<Address>("\"a\"").unwrap(),
        command: command.into(),
        folder: None,
        env: vec![("API_TOKEN".into(), SECRET.into())],
        unset: Vec::new(),
        stdin: Vec::new(),
        timeout_ms: None,
        delay_ms: 0,
        is_read: false,
        ends_children: false,
    }
}

/// Leaves a sleeper in each way, and then does `last`.
fn escaping(ticket: u32, last: &str) -> Launch {
    let mut command = String::from(
        r#"SLEEPER='echo $$ > $ID; exec /bin/sleep 600'; sleeper() { /bin/sh -c "$SLEEPER"; }
        PERL_SLEEPER='open F, ">$ENV{ID}"; print F "$$\n"; close F; sleep 600'"#,
    );
    for (index, escape) in ESCAPES.iter().enumerate() {
        command += &format!("\nexport ID=id-{ticket}-{index}\n{escape}");
        command += "\nuntil [ -s $ID ]; do sleep 0.01; done";
    }
    launch(ticket, &format!("{command}\n{last}"))
}

impl Bench {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let root = TempDir::new().unwrap();
        let store = Rc::new(Files(root.path().into()));
        let pool = Pool::new(Workplace { root: root.path().into(), store });
        Self { pool, root, shown: Vec::new(), _turn }
    }

    fn wait(&mut self) -> Vec<(u32, JobResult)> {
        self.pool.wait(Duration::from_millis(50), |_, _, _, bytes| self.shown.extend(bytes))
    }

    fn run_all(&mut self, launches: impl IntoIterator<Item = Launch>) -> BTreeMap<u32, JobResult> {
        launches.into_iter().for_each(|launch| self.pool.start(launch, None));
        let mut results = BTreeMap::new();
        while !self.pool.is_idle() {
            results.extend(self.wait());
        }
        results
    }

    fn run(&mut self, launch: Launch) -> JobResult {
        self.run_all([launch]).pop_first().unwrap().1
    }

    fn text(&self, blob: &Blob) -> String {
        io::read_to_string(blob.reader(&Files(self.root.path().into()), 0).unwrap()).unwrap()
    }

    /// The sleepers of a ticket that are alive.
    fn sleepers(&self, ticket: u32) -> Vec<u32> {
        let files = fs::read_dir(self.root.path()).unwrap().map(Result::unwrap);
        let files = files.filter(|file| {
            file.file_name().to_str().unwrap().starts_with(&format!("id-{ticket}-"))
        });
        let ids =
            files.filter_map(|file| fs::read_to_string(file.path()).unwrap().trim().parse().ok());
        ids.filter(|id| birth(*id).is_some()).collect()
    }
}

#[test]
fn all_that_a_command_started_ends_with_it_unless_it_succeeds() {
    let mut bench = Bench::new();
    let agent = Launch { ends_children: true, ..escaping(2, "true") };
    let results = bench.run_all([escaping(0, "true"), escaping(1, "exit 3"), agent]);
    let left = [0, 1, 2].map(|ticket| bench.sleepers(ticket));
    for id in left.iter().flatten() {
        kill_process(Pid::from_raw(*id as i32).unwrap(), Signal::KILL).unwrap();
    }
    assert_eq!(left.map(|ids| ids.len()), [ESCAPES.len(), 0, 0]);
    assert_eq!([&results[&1].exit, &results[&2].exit], [&Exit::Status(3), &Exit::Status(0)]);
}

#[test]
fn no_command_outlives_the_pool() {
    let mut bench = Bench::new();
    bench.pool.start(escaping(0, "sleep 600"), None);
    while bench.sleepers(0).len() < ESCAPES.len() {
        assert!(bench.wait().is_empty());
    }
    let store = Rc::new(Files(bench.root.path().into()));
    bench.pool = Pool::new(Workplace { root: bench.root.path().into(), store });
    assert_eq!(bench.sleepers(0).len(), 0);
}

#[test]
fn many_timeouts_at_once_spare_their_neighbour() {
    let mut bench = Bench::new();
    let neighbour = launch(0, "until [ -e stop ]; do sleep 0.05; done");
    bench.pool.start(neighbour, None);
    for ticket in 1..256 {
        let command = format!("set -m; sleep 600 & echo $! > id-1-{ticket}; wait");
        bench.pool.start(Launch { timeout_ms: Some(2000), ..launch(ticket, &command) }, None);
    }
    let mut ended = Vec::new();
    while ended.len() < 255 {
        ended.extend(bench.wait());
    }
    assert!(ended.iter().all(|(_, result)| result.exit == Exit::TimedOut { ms: 2000 }));
    assert_eq!(bench.sleepers(1).len(), 0);
    assert_eq!(bench.run_all([launch(1, "touch stop")])[&0].exit, Exit::Status(0));
}

#[test]
fn only_a_stdout_that_is_read_keeps_its_secrets() {
    let command = r#"say() { seq 20000; printf %s "${API_TOKEN%-*}"; sleep 0.05; echo -Value42; }
        say; say >&2"#;
    for (is_read, kept) in [(true, SECRET), (false, "***")] {
        let mut bench = Bench::new();
        let result = bench.run(Launch { is_read, ..launch(0, command) });
        let numbers: String = (1..=20000).map(|number| format!("{number}\n")).collect();
        assert!(bench.text(&result.stdout) == format!("{numbers}{kept}\n"));
        assert!(bench.text(&result.stderr) == format!("{numbers}***\n"));
        let shown = String::from_utf8(bench.shown).unwrap();
        assert_eq!((shown.matches("***").count(), shown.contains("made-up")), (2, false));
    }
}

#[test]
fn trailing_output_that_is_read_is_waited_for_or_called_cut() {
    let mut bench = Bench::new();
    let late = Launch { is_read: true, ..launch(0, "(sleep 0.4; echo late) &") };
    let held = Launch { is_read: true, ends_children: true, ..launch(1, "sleep 600 &") };
    let results = bench.run_all([late, held]);
    assert_eq!((bench.text(&results[&0].stdout), results[&0].is_cut), ("late\n".into(), false));
    assert!(results[&1].is_cut);
}

#[test]
fn a_launch_has_its_folder_and_its_variables() {
    let (mut bench, own_folder) = (Bench::new(), std::env::current_dir().unwrap());
    let inner = Launch {
        folder: Some("inner".into()),
        unset: vec!["CARGO_MANIFEST_DIR".into()],
        ..launch(0, "echo ${PWD##*/} ${CARGO_MANIFEST_DIR-unset}")
    };
    let missing = Exit::NotStarted("there is no folder `inner` in the project".into());
    assert_eq!(bench.run(inner.clone()).exit, missing);
    fs::create_dir(bench.root.path().join("inner")).unwrap();
    assert_eq!(bench.run(inner).stdout, Blob::Text("inner unset\n".into()));
    assert_eq!(std::env::current_dir().unwrap(), own_folder);
}

#[test]
fn a_delayed_launch_starts_later_or_is_withdrawn() {
    let mut bench = Bench::new();
    bench.pool.start(Launch { delay_ms: u64::MAX, ..launch(0, "true") }, None);
    bench.pool.start(Launch { delay_ms: 20, ..launch(1, "true") }, None);
    assert!(bench.pool.processes.is_empty());
    let first = std::iter::repeat_with(|| bench.wait()).flatten().next().unwrap();
    assert_eq!((first.0, first.1.exit), (1, Exit::Status(0)));
    bench.pool.withdraw_delayed();
    assert_eq!(bench.run_all([])[&0].exit, Exit::Withdrawn);
}
