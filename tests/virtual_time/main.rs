//! Matches in virtual time. Each test is named after what a player would expect.

mod adaptive;
mod connecting;
mod delay_control;
mod delay_modes;
mod hostile_links;
mod leaving;
mod lobby;
mod mistakes;
mod pacing;
mod rules;
mod stalls;
mod traffic;

use framelock::{Config, DelayMode, EndReason, Pacing, PeerId};
use framelock_sim::{Game, config};

const PACINGS: [Pacing; 3] = [Pacing::Game, Pacing::Tick, Pacing::Subframe];

fn fixed(delay_frames: u32, pacing: Pacing) -> Config {
    let mut config = config(2, DelayMode::Fixed, pacing);
    config.delay_frames = delay_frames;
    config
}

fn variable(pacing: Pacing) -> Config {
    config(2, DelayMode::Variable, pacing)
}

fn ending(game: &Game) -> Option<(EndReason, PeerId)> {
    game.session.end().map(|end| (end.reason, end.peer))
}
