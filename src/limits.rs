//! What the helper refuses to go past.

pub const FILE_BYTES: usize = 4 << 20;
/// A pipeline together with all that it calls.
pub const CALLED_BYTES: usize = 16 << 20;
/// Keys and values in a pipeline and all that it calls.
pub const YAML_VALUES: usize = 1_000_000;
pub const STEPS: usize = 10_000;
pub const NESTING: usize = 16;
pub const ITEMS: usize = 100_000;
/// An agent's output, and any output that is read whole: as items, as JSON or in an expression.
pub const OUTPUT_BYTES: usize = 64 << 20;
/// Linux refuses to start a program with a variable of 128 KiB.
pub const VARIABLE_BYTES: usize = 100_000;
pub const NAME_BYTES: usize = 100;
pub const ATTEMPTS: u32 = 100;
pub const CONCURRENCY: u32 = 256;
pub const YAML_DEPTH: usize = 100;
pub const EXPRESSION_DEPTH: usize = 32;
/// In one expression or template. Each is a copy of its value.
pub const PATHS: usize = 1000;
/// Keys and values in an output that is read as JSON.
pub const JSON_VALUES: usize = 2_000_000;
pub const SCHEMA_VALUES: usize = 10_000;
/// Nested loops whose steps are all skipped would otherwise spin for years within one call.
pub const EVENTS_WITHOUT_WORK: usize = 1_000_000;
/// A snapshot only fingerprints a larger file.
pub const KEPT_FILE_BYTES: u64 = 16 << 20;
/// For a run's first snapshot, unless a key needs it.
pub const FIRST_SNAPSHOT_SECONDS: u64 = 2;
