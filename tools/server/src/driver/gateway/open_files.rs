//! The system's limit on open files, of which each TCP connection takes one.

use crate::driver::log::Log;

/// Raises the limit, and returns how many of `connections` then fit. The rest of the server keeps some files for
/// itself, so that no crowd can stop a recording or a scrape.
#[cfg(unix)]
pub fn make_room_for(connections: usize, log: &mut Log) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    const RESERVE: u64 = 512;
    let (limit, wanted) = (getrlimit(Resource::Nofile), connections as u64 + RESERVE);
    if limit.current.is_some_and(|current| current < wanted) {
        let current = Some(wanted.min(limit.maximum.unwrap_or(u64::MAX)));
        // What was granted is read back below.
        _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(wanted);
    let fitting = (files - RESERVE.min(files / 2)).min(connections as u64) as usize;
    if fitting < connections {
        log.write_line(format!(
            "warning: only {files} files may be open, so the gateway takes {fitting} connections and \
             not {connections}; raise `ulimit -n`, or lower --max-gateway-connections"
        ));
    }
    fitting
}

/// Windows has no such limit.
#[cfg(not(unix))]
pub fn make_room_for(connections: usize, _: &mut Log) -> usize {
    connections
}
