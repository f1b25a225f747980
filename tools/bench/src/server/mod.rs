//! `framelock serve` over loopback. Each server has one core, and the load another.

mod crowd;
mod hub_memory;
mod hubs;
mod member;
mod process;
mod relaying;
mod rooms;

use anyhow::Result;

/// The matches whose hubs the server runs.
pub fn run_hubs(ours: &str) -> Result<()> {
    let programs = process::Programs::new(ours)?;
    hubs::run(&programs)?;
    hub_memory::run(&programs)
}

pub fn run(ours: &str, coturn: &str) -> Result<()> {
    let programs = process::Programs::new(ours)?;
    relaying::run(&programs, coturn)?;
    rooms::run(&programs)
}
