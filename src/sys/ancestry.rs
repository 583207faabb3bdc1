//! What the system says of other processes.

/// The fields of `/proc/PID/stat` after the name, which may hold anything. The state comes first.
fn stat(pid: u32) -> Option<Vec<String>> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    Some(stat.rsplit_once(')')?.1.split_whitespace().map(String::from).collect())
}

pub fn parent() -> u32 {
    std::os::unix::process::parent_id()
}

/// When a live process started, which tells it from a later one with its id. Known only on Linux.
pub fn birth(pid: u32) -> Option<String> {
    stat(pid).filter(|fields| fields.first().is_some_and(|state| state != "Z"))?.into_iter().nth(19)
}

#[cfg(target_os = "linux")]
pub fn parent_and_program(pid: u32) -> Option<(u32, String)> {
    // The name in `stat` is the script's when a shell runs one.
    let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    Some((stat(pid)?.get(1)?.parse().ok()?, program.to_str()?.into()))
}

#[cfg(not(target_os = "linux"))]
pub fn parent_and_program(pid: u32) -> Option<(u32, String)> {
    let ps = std::process::Command::new("ps")
        .args(["-o", "ppid=", "-o", "comm=", "-p", &pid.to_string()])
        .output();
    let line = String::from_utf8(ps.ok()?.stdout).ok()?;
    let (parent, program) = line.trim().split_once(' ')?;
    Some((parent.parse().ok()?, program.trim().into()))
}
