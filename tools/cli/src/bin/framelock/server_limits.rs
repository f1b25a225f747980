//! The flags of `framelock serve` that limit what callers may use.

use clap::builder::RangedU64ValueParser;
use framelock_server::{Rate, Settings};

#[derive(clap::Args)]
#[command(
    next_help_heading = "Limits (a caller is an IPv4 address or an IPv6 /64; a /56 gets twice as much, and a /48 four times)"
)]
pub struct Limits {
    /// The most rooms in total
    #[arg(long, value_name = "N", value_parser = count(), default_value_t = defaults().max_rooms)]
    max_rooms: usize,
    /// The most sessions in total that are in a room or ask about one
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().max_connections)]
    max_sessions: usize,
    /// The most wrong codes per minute in total
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().max_guesses.per_minute as usize)]
    max_guesses_per_minute: usize,
    /// The most rooms per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().rooms_per_caller)]
    rooms_per_caller: usize,
    /// The most sessions per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().connections_per_caller)]
    sessions_per_caller: usize,
    /// The most wrong codes per minute per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().guesses.per_minute as usize)]
    guesses_per_minute: usize,
    /// The most handshakes per second per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().handshakes))]
    handshakes_per_second: usize,
    /// Signals in a second, such as handshakes, that a caller sends to other members
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().signals))]
    notices_per_second: usize,
    /// STUN answers to a caller in a second
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().stun_answers))]
    stun_answers_per_second: usize,
    /// TURN answers in a second to a caller's addresses that have no allocation
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().turn_challenges))]
    turn_challenges_per_second: usize,
    /// Bytes in a second that a caller may send through the relay
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().relayed_bytes))]
    relayed_bytes_per_second: usize,
    /// Pages of listed rooms that a caller is sent in a second
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().pages))]
    pages_per_second: usize,
    /// The most hubs in total
    #[arg(long, value_name = "N", value_parser = count(), default_value_t = defaults().max_hubs)]
    max_hubs: usize,
    /// The most hubs for the rooms that a caller has opened
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().hubs_per_caller)]
    hubs_per_caller: usize,
    /// The most seats and places for spectators in all hubs, each counted once per 60 Hz
    #[arg(long, value_name = "N", value_parser = count(), default_value_t = defaults().max_seats)]
    max_seats: usize,
    /// The most of those in a caller's hubs
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().seats_per_caller)]
    seats_per_caller: usize,
    /// The most memory that all hubs could come to use, with their history, data and snapshots
    #[arg(long, value_name = "SIZE", value_parser = size, default_value_t = defaults().max_hub_memory)]
    max_hub_memory: usize,
    /// The most of that for a caller's hubs, data and snapshots
    #[arg(long, value_name = "SIZE", value_parser = size)]
    #[arg(default_value_t = defaults().hub_memory_per_caller)]
    hub_memory_per_caller: usize,
    /// The most input of all of a hub's seats for one frame
    #[arg(long, value_name = "SIZE", value_parser = size, default_value_t = defaults().max_frame_size)]
    max_frame_size: usize,
    /// The largest match data or snapshot that a hub takes
    #[arg(long, value_name = "SIZE", value_parser = size, default_value_t = defaults().max_data_size)]
    max_data_size: usize,
    /// How much of a match a hub keeps for those who join it; at least 64K
    #[arg(long, value_name = "SIZE", value_parser = history_size)]
    #[arg(default_value_t = defaults().history_size)]
    history_size: usize,
    /// Bytes in a second that one session may send to its hub
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = per_second(defaults().hub_bytes))]
    hub_bytes_per_second: usize,
    /// The most WebSockets and WebTransport sessions in total
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().max_gateway_connections)]
    max_gateway_connections: usize,
    /// The most of those per caller
    #[arg(long, value_name = "N", value_parser = count())]
    #[arg(default_value_t = defaults().gateway_connections_per_caller)]
    gateway_connections_per_caller: usize,
}

fn defaults() -> Settings {
    Settings::default()
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000_000)
}

/// Bytes, or with K, M or G after the number, that many times 1,024, 1,024² or 1,024³.
pub fn size(text: &str) -> Result<usize, &'static str> {
    let (number, unit) =
        text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start().to_ascii_uppercase();
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G"].iter().position(|it| *it == prefix);
    let size = power
        .zip(number.parse::<usize>().ok())
        .and_then(|(power, it)| it.checked_mul(1 << (10 * power)));
    size.filter(|size| *size > 0)
        .ok_or("give a whole number of bytes above 0, such as 4096, 64K, 512M or 2G")
}

fn history_size(text: &str) -> Result<usize, &'static str> {
    Some(size(text)?).filter(|size| *size >= 64 << 10).ok_or("give at least 64K")
}

fn per_second(rate: Rate) -> usize {
    rate.per_minute as usize / 60
}

impl Limits {
    pub fn settings(&self) -> Settings {
        // The burst keeps its proportion to the rate.
        let each_minute = |defaults: Rate, count: u64| {
            let burst = u128::from(defaults.burst) * u128::from(count);
            Rate { burst: burst.div_ceil(defaults.per_minute.into()) as u64, per_minute: count }
        };
        let each_second = |defaults, count: usize| each_minute(defaults, 60 * count as u64);
        let defaults = defaults();
        Settings {
            max_rooms: self.max_rooms,
            max_connections: self.max_sessions,
            rooms_per_caller: self.rooms_per_caller,
            connections_per_caller: self.sessions_per_caller,
            max_guesses: each_minute(defaults.max_guesses, self.max_guesses_per_minute as u64),
            guesses: each_minute(defaults.guesses, self.guesses_per_minute as u64),
            handshakes: each_second(defaults.handshakes, self.handshakes_per_second),
            signals: each_second(defaults.signals, self.notices_per_second),
            stun_answers: each_second(defaults.stun_answers, self.stun_answers_per_second),
            turn_challenges: each_second(defaults.turn_challenges, self.turn_challenges_per_second),
            relayed_bytes: each_second(defaults.relayed_bytes, self.relayed_bytes_per_second),
            pages: each_second(defaults.pages, self.pages_per_second),
            max_hubs: self.max_hubs,
            hubs_per_caller: self.hubs_per_caller,
            max_seats: self.max_seats,
            seats_per_caller: self.seats_per_caller,
            max_hub_memory: self.max_hub_memory,
            hub_memory_per_caller: self.hub_memory_per_caller,
            max_frame_size: self.max_frame_size,
            max_data_size: self.max_data_size,
            history_size: self.history_size,
            hub_bytes: each_second(defaults.hub_bytes, self.hub_bytes_per_second),
            max_gateway_connections: self.max_gateway_connections,
            gateway_connections_per_caller: self.gateway_connections_per_caller,
            ..defaults
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_as_people_write_it() {
        let sizes = ["4096", "64K", "512m", "2 GB", "1MiB"].map(|text| size(text).unwrap());
        assert_eq!(sizes, [4096, 64 << 10, 512 << 20, 2 << 30, 1 << 20]);
        for text in ["", "0", "1.5G", "-1", "M", "9T", "99999999999999999G"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
