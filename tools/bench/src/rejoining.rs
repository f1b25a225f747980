//! What a rejoin and a change of leader cost, and memory over a long match, in virtual time.

use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::{Config, DelayMode, Pacing};
use framelock_sim::{Link, Match, Uplink, config, heap, ms, secs};

use crate::table;

const STATE_SIZE: usize = 1_000_000;

pub fn run() -> Result<()> {
    let heading = ["a rejoin", "playing after, s", "the others' frozen time, ms"];
    let cases = [
        ("with a 1 MB snapshot, an hour in", true, 3600),
        ("from frame 0, ten minutes in", false, 600),
    ];
    table::print(&heading, cases.into_iter().map(rejoin).collect::<Result<Vec<_>>>()?);

    let mut world = playing(|config| config.host_migration = true);
    world.games[0].session.leave();
    world.run_for(secs(3));
    println!(
        "A leader that leaves cleanly freezes the others for {} ms.\n",
        frozen(&world, [1, 2]).as_millis()
    );

    let heading = ["a rejoin every ten minutes, for", "the leader's heap, bytes"];
    table::print(&heading, [1, 10].into_iter().map(memory).collect::<Result<Vec<_>>>()?);
    Ok(())
}

/// Three players at a round trip of 60 ms, each with an uplink of 10 Mbit/s.
fn playing(change: impl FnOnce(&mut Config)) -> Match {
    let mut config = config(3, DelayMode::Variable, Pacing::Tick);
    change(&mut config);
    let mut world = Match::new(&config).over(Link::one_way_ms(30));
    for (index, game) in world.games.iter_mut().enumerate() {
        game.snapshot_size = STATE_SIZE;
        game.gives_checksums = true;
        world.network.set_uplink(index, Some(Uplink::new(10_000, ms(100))));
    }
    let mut world = world.started();
    world.run_for(secs(1));
    world
}

/// The longer of the two games' stalled times.
fn frozen(world: &Match, games: [usize; 2]) -> Duration {
    games.iter().map(|game| world.games[*game].session.stats().stalled).max().unwrap_or_default()
}

/// The last game crashes, and rejoins after `away`. Returns the time from its rejoin call to its
/// first stored input, and how long the others stalled.
fn drop_and_rejoin(world: &mut Match, away: Duration) -> Result<(Duration, Duration)> {
    let old = world.games.len() - 1;
    world.games[old].crashed = true;
    world.run_for(away);
    let since = world.now;
    let before = frozen(world, [0, 1]);
    let new = world.rejoin(old, 0);
    ensure!(world.run_until(secs(60), |it| !it.games[new].stored.is_empty()), "it never rejoined");
    let took = world.now - since;
    world.run_for(secs(3));
    Ok((took, frozen(world, [0, 1]) - before))
}

fn rejoin((name, snapshots, seconds): (&str, bool, u64)) -> Result<Vec<String>> {
    let mut world = playing(|config| {
        config.allow_rejoin = true;
        config.snapshots = snapshots;
    });
    let (took, lost) = drop_and_rejoin(&mut world, secs(seconds))?;
    Ok(vec![name.into(), format!("{:.2}", took.as_secs_f64()), lost.as_millis().to_string()])
}

fn memory(hours: u64) -> Result<Vec<String>> {
    let mut world = playing(|config| {
        config.allow_rejoin = true;
        config.snapshots = true;
    });
    for _ in 0..6 * hours {
        world.run_for(secs(580));
        drop_and_rejoin(&mut world, secs(15))?;
    }
    // The links of dropped peers answer for two minutes more.
    world.run_for(secs(150));
    Ok(vec![format!("{hours} h"), heap::held_by(world.games.swap_remove(0).session).to_string()])
}
