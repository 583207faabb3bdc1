//! What the helper refuses to go past.

pub const FILE_BYTES: usize = 4 << 20;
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
/// Nested loops whose steps are all skipped would otherwise spin for years within one call.
pub const EVENTS_WITHOUT_WORK: usize = 1_000_000;
