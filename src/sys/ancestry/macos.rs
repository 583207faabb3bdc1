//! Processes, as `libproc` shows them. A sandbox would refuse to run `ps`, which is setuid.

use std::ptr::null_mut;

use super::Facts;

/// Process ids stay below this.
const MOST_PROCESSES: usize = 100_000;
/// `kern.argmax`: what arguments and variables may take together.
const ARGUMENT_BYTES: usize = 1 << 20;

pub fn all_ids() -> Vec<u32> {
    let mut ids = vec![0u32; MOST_PROCESSES];
    let bytes = size_of_val(ids.as_slice()) as i32;
    // SAFETY: the buffer has that many bytes.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), bytes) };
    ids.truncate(count.try_into().unwrap_or(0));
    ids
}

pub fn facts(id: u32) -> Option<Facts> {
    let pid = id.try_into().ok()?;
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: all zeroes is a valid `proc_bsdinfo`, and the call writes at most its size.
    let (written, info, session) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        let written = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, buffer, size);
        (written, info, libc::getsid(pid))
    };
    if written != size || info.pbi_status == libc::SZOMB {
        return None;
    }
    Some(Facts {
        id,
        parent: info.pbi_ppid,
        group: info.pbi_pgid,
        session: session.try_into().ok()?,
        birth: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
    })
}

pub fn program(id: u32) -> Option<String> {
    let mut path = vec![0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    let (pid, size) = (id.try_into().ok()?, path.len() as u32);
    // SAFETY: the buffer has that many bytes.
    let length = unsafe { libc::proc_pidpath(pid, path.as_mut_ptr().cast(), size) };
    if length <= 0 {
        return None;
    }
    path.truncate(length as usize);
    String::from_utf8(path).ok()
}

/// The arguments and then the variables that it started with, each ended by a NUL.
/// The system leaves out the variables of most of Apple's own programs.
pub fn environment(id: u32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, id.try_into().ok()?];
    let (mut bytes, mut length) = (vec![0u8; ARGUMENT_BYTES], ARGUMENT_BYTES);
    // SAFETY: the name has three parts, and the buffer has `length` bytes.
    let status = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &mut length, null_mut(), 0)
    };
    bytes.truncate(length);
    (status == 0).then_some(bytes)
}

/// Open pipes are looked up only on Linux.
pub fn pipes(_id: u32) -> Vec<u64> {
    Vec::new()
}
