//! What the player who opens a room tells the server, for it to run that room's hub.

use std::time::Duration;

use super::handshake::SharedSettings;
use super::packet::PROTOCOL_VERSION;
use super::{Malformed, Reader, Writer};
use crate::api::config::{Config, DelayMode, Key, Topology};

pub const MAX_SIZE: usize = 512;
/// The longest game id that a server's hub takes.
pub const MAX_GAME_ID_SIZE: usize = 255;

/// The keys of the hub's handshakes: one for players, and two for spectators. Each is made from the room's
/// secret and the game's key, so the server never learns the latter.
pub type HubKeys = [Key; 3];

fn flags(config: &mut Config) -> [&mut bool; 8] {
    [
        &mut config.allow_rejoin,
        &mut config.allow_late_join,
        &mut config.allow_pause,
        &mut config.allow_speed,
        &mut config.repair_desyncs,
        &mut config.ban_kicked,
        &mut config.snapshots,
        &mut config.record_messages,
    ]
}

fn timeouts(config: &mut Config) -> [&mut Option<Duration>; 6] {
    [
        &mut config.ready_timeout,
        &mut config.stall_timeout,
        &mut config.interrupt_timeout,
        &mut config.disconnect_timeout,
        &mut config.seat_reservation,
        &mut config.join_timeout,
    ]
}

fn millis(span: Duration) -> u32 {
    span.as_millis().try_into().unwrap_or(u32::MAX)
}

/// Writes the settings of `config` that a hub goes by.
pub fn write(config: &Config, keys: &HubKeys) -> Vec<u8> {
    let config = &mut config.clone();
    let mut buffer = [0; MAX_SIZE];
    let mut out = Writer::new(&mut buffer);
    out.u16(PROTOCOL_VERSION);
    out.bytes(keys.as_flattened());
    SharedSettings::of(config).write(&mut out);
    out.short(config.game_id.as_bytes());
    out.flags(&flags(config).map(|flag| *flag));
    let numbers = [
        config.delay_mode as u32,
        config.max_spectators,
        config.hub_finish_percent,
        config.history_size as u32,
        config.max_data_size as u32,
        millis(config.spectator_delay),
        millis(config.hub_wait),
    ];
    for number in numbers.into_iter().chain(timeouts(config).map(|it| it.map_or(0, millis))) {
        out.u32(number);
    }
    out.finish().to_vec()
}

/// Fails for another version, and for settings that no session can have.
pub fn read(bytes: &[u8]) -> Result<(Config, HubKeys), Malformed> {
    let from = &mut Reader(bytes);
    if from.u16()? != PROTOCOL_VERSION {
        return Err(Malformed);
    }
    let keys = [from.array()?, from.array()?, from.array()?];
    let terms = SharedSettings::read(from)?;
    let mut config = Config::new(0, 0);
    config.game_id = from.text(MAX_GAME_ID_SIZE)?.to_owned();
    for (flag, value) in flags(&mut config).into_iter().zip(from.flags::<8>()?) {
        *flag = value;
    }
    config.delay_mode = DelayMode::from_code(from.u32()?.into()).ok_or(Malformed)?;
    config.max_spectators = from.u32()?;
    config.hub_finish_percent = from.u32()?;
    config.history_size = from.u32()? as usize;
    config.max_data_size = from.u32()? as usize;
    config.spectator_delay = Duration::from_millis(from.u32()?.into());
    config.hub_wait = Duration::from_millis(from.u32()?.into());
    for timeout in timeouts(&mut config) {
        *timeout = Some(Duration::from_millis(from.u32()?.into())).filter(|it| !it.is_zero());
    }
    let config = terms.applied_to(&config).filter(|it| it.topology == Topology::Server);
    Ok((config.ok_or(Malformed)?, keys))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_settings_read_back_and_the_games_key_stays_behind() {
        let mut config = Config::new(32, 16);
        config.topology = Topology::Server;
        config.game_id = "x".repeat(MAX_GAME_ID_SIZE);
        config.allow_rejoin = true;
        config.record_messages = true;
        config.stall_timeout = None;
        config.hub_wait = Duration::from_millis(40);
        config.key = Some([9; 32]);
        let bytes = write(&config, &[[1; 32], [2; 32], [3; 32]]);
        let (read, keys) = read(&bytes).unwrap();
        assert_eq!(write(&read, &keys), bytes);
        assert_eq!((read.player_count, read.stall_timeout, read.key), (32, None, None));
        assert!(read.allow_rejoin && read.record_messages && read.hub_wait == config.hub_wait);
    }
}
