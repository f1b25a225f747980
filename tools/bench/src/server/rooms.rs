//! What open rooms cost, each with a host that waits and holds an allocation.

use anyhow::Result;

use super::member::Member;
use super::process::Programs;
use crate::table;

pub fn run(programs: &Programs<'_>) -> Result<()> {
    let rows = [1000, 5000, 10_000].map(|count| measure(programs, count));
    let heading = [
        "open rooms",
        "resident MB",
        "with allocations",
        "bytes per room",
        "µs to open one",
        "µs to keep one for 10 s",
    ];
    table::print(&heading, rows.into_iter().collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn measure(programs: &Programs<'_>, count: u32) -> Result<Vec<String>> {
    let server = programs.serve(None)?;
    let empty = server.resident_bytes()?;
    let started = server.cpu_time()?;
    let mut waiting: Vec<_> = (0..count).map(Member::new).collect();
    for host in &mut waiting {
        host.host(server.address)?;
    }
    let rooms_alone = server.resident_bytes()?;
    let mut hosts = Vec::new();
    for mut host in waiting {
        let relayed = host.allocate(server.address)?;
        host.bind(relayed)?;
        hosts.push((host, relayed));
    }
    let opened = server.cpu_time()?;
    // The echoes also show that every allocation is still there.
    for (host, relayed) in &mut hosts {
        host.host(server.address)?;
        host.echo(*relayed)?;
    }
    let kept = server.cpu_time()?;
    let full = server.resident_bytes()?;
    Ok(vec![
        count.to_string(),
        format!("{:.1}", rooms_alone / 1e6),
        format!("{:.1}", full / 1e6),
        format!("{:.0}", (full - empty) / f64::from(count)),
        ((opened - started) / count).as_micros().to_string(),
        ((kept - opened) / count).as_micros().to_string(),
    ])
}
