//! The benchmark that `benches/run` starts. docs/performance.md has its main figures.

mod bytes;
mod checkout;
mod floor;
mod growth;
mod hooks;
mod measure;
mod peers;
mod pipelines;
mod project;
mod setup;
mod table;
mod templates;
mod tenfold;
mod verbs;

use std::env;
use std::process::ExitCode;

use project::Project;

/// A name to pick it by, and what measures and prints it.
type Rows = (&'static str, fn());

struct Table {
    title: &'static str,
    header: fn(),
    rows: &'static [Rows],
}

const TABLES: [Table; 7] = [
    Table {
        title: "Beside the peers",
        header: table::comparison_header,
        rows: &[
            ("round-trip", peers::round_trip),
            ("validate", peers::validate),
            ("commands", peers::commands),
            ("list", peers::list),
            ("memory", peers::memory),
        ],
    },
    Table {
        title: "On its own",
        header: table::comparison_header,
        rows: &[
            ("late-item", growth::late_item),
            ("late-step", growth::late_step),
            ("resume", growth::resume),
            ("agents", growth::agents),
            ("launcher", setup::launcher_cost),
            ("hooks", hooks::cost),
            ("build", setup::first_build),
        ],
    },
    Table {
        title: "Snapshots of the checkout",
        header: table::comparison_header,
        rows: &[
            ("snapshot", checkout::snapshot),
            ("snapshot-count", checkout::count),
            ("large-file", checkout::large_file),
            ("store", checkout::store),
        ],
    },
    Table {
        title: "What 20 agent steps cost the model",
        header: table::comparison_header,
        rows: &[("bytes", bytes::print)],
    },
    Table {
        title: "Helper calls of the templates",
        header: templates::header,
        rows: &[("templates", templates::print)],
    },
    Table {
        title: "At ten times the usual size",
        header: tenfold::header,
        rows: &[("tenfold", tenfold::print)],
    },
    Table {
        title: "Every verb, in ms as text / as `--json`",
        header: verbs::header,
        rows: &[("verbs", verbs::print)],
    },
];

const MACHINE: &str = r#"
printf '%s cores of%s, %s, %s, load average %s at the start. ' "$(nproc)" \
    "$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2)" "$(uname -sm)" \
    "$(df --output=fstype . | tail -n 1)" "$(cut -d' ' -f1 /proc/loadavg)"
"#;

fn main() -> ExitCode {
    let (flags, wanted): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` starts benchmarks too, but without this flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let names = Vec::from_iter(TABLES.iter().flat_map(|table| table.rows).map(|(name, _)| *name));
    let has_unknown = flags.len() > 1 || wanted.iter().any(|word| !names.contains(&word.as_str()));
    let (Ok(versions), false) = (env::var("BENCH_VERSIONS"), has_unknown) else {
        eprintln!("usage: benches/run [NAME]...\nnames: {}", names.join(" "));
        return ExitCode::from(2);
    };

    setup::build_helper();
    println!("## Figures\n\n{}\n{versions}", Project::new().shell(MACHINE).stdout.trim_end());
    let is_wanted = |(name, _): &&Rows| wanted.is_empty() || wanted.iter().any(|word| word == name);
    for table in TABLES.iter().filter(|table| table.rows.iter().any(|rows| is_wanted(&rows))) {
        println!("\n### {}\n", table.title);
        (table.header)();
        table.rows.iter().filter(is_wanted).for_each(|(_, print)| print());
    }
    ExitCode::SUCCESS
}
