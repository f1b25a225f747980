//! What a hub and a guest cost per frame, by the number of guests.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::callgrind::{self, Profile};
use crate::cc::{self, Linking};

const GUESTS: [u32; 3] = [4, 16, 32];
/// The program's argument, and the name in the table.
const INPUTS: [(&str, &str); 2] = [("pads", "pads"), ("noise", "16 changing bytes")];

/// Per frame.
struct Cost {
    instructions: f64,
    ns: f64,
    bytes: f64,
}

struct Measurement {
    hub: Cost,
    guest: Cost,
    /// By the hub and all the guests, in all the frames.
    allocations: u64,
}

pub fn run(sh: &Shell, symbols: bool) -> Result<()> {
    let valgrind = callgrind::find(sh)?;
    let library = super::measured_library(sh, symbols)?;
    let program = cc::build(sh, &library, "tools/bench/hub_cost.c", Linking::Shared)?;
    let mut hub_rows = String::new();
    let mut guest_rows = String::new();
    for (input, input_name) in INPUTS {
        for guests in GUESTS {
            let polled = measure(sh, &valgrind, &program, guests, input, "polled")?;
            let woken = measure(sh, &valgrind, &program, guests, input, "woken")?;
            let name = format!("{guests} guests, {input_name}");
            let per_guest = |cost: &Cost| cost.instructions / f64::from(guests);
            hub_rows += &format!(
                "| {name} | {:.0} / {:.0} | {:.0} / {:.0} | {:.1} / {:.1} | {:.0} | {} |\n",
                polled.hub.instructions,
                woken.hub.instructions,
                per_guest(&polled.hub),
                per_guest(&woken.hub),
                polled.hub.ns / 1e3,
                woken.hub.ns / 1e3,
                woken.hub.bytes,
                polled.allocations + woken.allocations,
            );
            let Cost { instructions, ns, bytes } = woken.guest;
            guest_rows += &format!(
                "| {name} | {instructions:.0} | {:.1} | {bytes:.0} | {:.0} |\n",
                ns / 1e3,
                woken.hub.bytes / f64::from(guests),
            );
        }
    }
    println!(
        "| a hub's frame, polled / woken | instructions | for each guest | µs | bytes sent | allocations |\n\
         |---|--:|--:|--:|--:|--:|\n{hub_rows}\n\
         | a guest's frame | instructions | µs | bytes sent | bytes received |\n\
         |---|--:|--:|--:|--:|\n{guest_rows}\n\
         The profiles are {}\n",
        program.with_file_name("callgrind.*").display()
    );
    Ok(())
}

/// Plays the match once for its time and bytes, and again under callgrind.
fn measure(
    sh: &Shell,
    valgrind: &Path,
    program: &Path,
    guests: u32,
    input: &str,
    driven: &str,
) -> Result<Measurement> {
    let arguments = [&guests.to_string(), input, driven];
    let timed = cmd!(sh, "{program} {arguments...}").env_remove("LD_LIBRARY_PATH").quiet();
    let [_, hub_ns, hub_bytes, guest_ns, guest_bytes] = figures(&timed.read()?)?;

    let path = program.with_file_name(format!("callgrind.{}", arguments.join("-")));
    let counted = callgrind::command(sh, valgrind, program, &path).args(arguments);
    let [frames, ..] = figures(&counted.read()?)?;
    ensure!(
        Profile::before_measuring(sh, &path)?.allocations()? > 0,
        "callgrind saw no allocation even while connecting, so it cannot count them here"
    );
    let profile = Profile::read(sh, &path)?;
    let hub = profile.calls_to("hub_turn")?.instructions;
    let all_guests = profile.calls_to("guest_turn")?.instructions;
    ensure!(hub + all_guests == profile.total()?, "{} does not add up", path.display());
    Ok(Measurement {
        hub: Cost { instructions: hub as f64 / frames, ns: hub_ns, bytes: hub_bytes },
        guest: Cost {
            instructions: all_guests as f64 / frames / f64::from(guests),
            ns: guest_ns,
            bytes: guest_bytes,
        },
        allocations: profile.allocations()?,
    })
}

fn figures(printed: &str) -> Result<[f64; 5]> {
    let figures: Vec<f64> = printed.split(' ').map(str::parse).collect::<Result<_, _>>()?;
    figures.try_into().ok().context("the program did not print its five figures")
}
