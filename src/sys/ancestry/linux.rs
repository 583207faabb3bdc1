//! Processes, as `/proc` shows them.

use std::fs;
use std::path::Path;

use super::Facts;

pub fn all_ids() -> Vec<u32> {
    // A sandbox may show the `/proc` of its host, whose ids mean other processes here.
    let own = std::process::id().to_string();
    if !fs::read_link("/proc/self").is_ok_and(|shown| shown == Path::new(&own)) {
        return Vec::new();
    }
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn facts(id: u32) -> Option<Facts> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name, in parentheses, may hold anything. The fields are numbered as in proc(5).
    let after_name: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let field = |number: usize| after_name.get(number - 3).copied();
    let (state, threads) = (field(3)?, field(20)?);
    if state == "X" || (state == "Z" && threads == "1") {
        return None;
    }
    Some(Facts {
        id,
        parent: field(4)?.parse().ok()?,
        group: field(5)?.parse().ok()?,
        session: field(6)?.parse().ok()?,
        birth: field(22)?.parse().ok()?,
    })
}

/// The name in `stat` would be the script's when a shell runs one.
pub fn program(id: u32) -> Option<String> {
    fs::read_link(format!("/proc/{id}/exe")).ok()?.into_os_string().into_string().ok()
}

/// The variables that it started with, each ended by a NUL.
pub fn environment(id: u32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{id}/environ")).ok()
}

/// The inode numbers of the pipes that it has open.
pub fn pipes(id: u32) -> Vec<u64> {
    let files = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
    let inodes = files.filter_map(|file| {
        let target = fs::read_link(file.path()).ok()?;
        target.to_str()?.strip_prefix("pipe:[")?.strip_suffix(']')?.parse().ok()
    });
    inodes.collect()
}
