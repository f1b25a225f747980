//! The benchmarks behind `cargo xtask bench`. Each prints Markdown for docs/performance.md.

mod cost;
mod links;
mod narrow;
mod rejoining;
mod server;
mod sockets;
mod table;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match *arguments.iter().map(String::as_str).collect::<Vec<_>>() {
        ["links"] => links::run(None),
        ["links", chart] => links::run(Some(chart.as_ref())),
        ["narrow"] => narrow::run(),
        ["comeback"] => rejoining::run(),
        ["cost"] => cost::run(),
        ["server", ours, coturn] => server::run(ours, coturn),
        ["server-hubs", ours] => server::run_hubs(ours),
        ["gateway", ours] => server::run_gateway(ours),
        #[cfg(target_os = "linux")]
        ["gateway-loss", ours] => server::loss::run(ours),
        #[cfg(target_os = "linux")]
        ["gateway-loss", ours, "in-namespace"] => server::loss::run_in_namespace(ours),
        ["sockets"] => sockets::host(),
        ["sockets", "join", address] => sockets::join(address),
        _ => bail!(
            "name one section: `links [chart.svg]`, `narrow`, `comeback`, `cost`, `sockets`, `server-hubs <framelock>`, `gateway <framelock>`, `gateway-loss <framelock>` or `server <framelock> <turnserver>`"
        ),
    }
}
