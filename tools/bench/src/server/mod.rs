//! `framelock serve` over loopback. Each server has one core, and the load another.

mod connection;
mod crowd;
mod gateway;
mod hub_memory;
mod hubs;
#[cfg(target_os = "linux")]
pub mod loss;
#[cfg(target_os = "linux")]
mod lossy_network;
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

/// The time that the gateway adds.
pub fn run_gateway(ours: &str) -> Result<()> {
    gateway::run(&process::Programs::new(ours)?)
}

pub fn run(ours: &str, coturn: &str) -> Result<()> {
    let programs = process::Programs::new(ours)?;
    relaying::run(&programs, coturn)?;
    rooms::run(&programs)
}
