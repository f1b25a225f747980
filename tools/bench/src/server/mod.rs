//! `framelock serve` beside coturn, over loopback. Each server has one core, and the load another.

mod member;
mod process;
mod relaying;
mod rooms;

use anyhow::Result;

pub fn run(ours: &str, coturn: &str) -> Result<()> {
    let programs = process::Programs::new(ours, coturn)?;
    relaying::run(&programs)?;
    rooms::run(&programs)
}
