//! Peers and strangers that send whatever a script of bytes tells them to. The tests here make up
//! seeded scripts, and `cargo xtask fuzz` searches for them. No script may make a session panic,
//! spin or send without end.

mod forgery;
mod handshakes;
mod hubs;
mod network;
mod payloads;
mod rooms;

#[cfg(framelock_fuzzing)]
pub use {handshakes::handshakes, hubs::hubs, payloads::payloads, rooms::rooms};

/// Later actions are ignored, which bounds the time that a script takes.
const MAX_ACTIONS: usize = 32;

/// Gives zeros once it has run out.
struct Script<'a>(&'a [u8]);

impl<'a> Script<'a> {
    fn is_over(&self) -> bool {
        self.0.is_empty()
    }

    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// As a rule a few, and now and then most of a datagram's worth.
    fn bytes(&mut self) -> &'a [u8] {
        let size = match usize::from(self.byte()) {
            size @ ..248 => size % 64,
            size => (size - 247) * 137,
        };
        self.0.split_off(..size.min(self.0.len())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    /// Runs `target` on scripts that are rich in the small and the extreme values that formats use.
    /// Returns the sum of its results per script.
    fn mean_of(target: fn(&[u8]) -> u32) -> u32 {
        let seeds = if std::env::var_os("FRAMELOCK_EMULATED").is_some() { 10 } else { 200 };
        let results = (0..seeds).map(|seed: u32| {
            let mut rng = Rng::with_seed(seed.into());
            let byte = |_| [0, 1, 0xff, rng.u8(..12), rng.u8(..12), rng.u8(..)][rng.usize(..6)];
            let script: Vec<u8> = (0..8000).map(byte).collect();
            std::panic::catch_unwind(|| target(&script)).unwrap_or_else(|_| panic!("seed {seed}"))
        });
        results.sum::<u32>() / seeds
    }

    #[test]
    fn nothing_that_a_peer_sends_makes_a_session_panic_or_spin() {
        assert!(mean_of(super::payloads::payloads) >= 5);
    }

    #[test]
    fn no_guest_stops_a_hubs_match_and_no_hub_makes_a_guest_panic_or_spin() {
        assert!(mean_of(super::hubs::hubs) >= 5);
    }

    #[test]
    fn nothing_that_a_server_sends_makes_a_session_panic_or_spin() {
        assert!(mean_of(super::rooms::rooms) >= 5);
    }

    #[test]
    fn no_handshake_makes_a_session_panic_or_send_a_stranger_more_than_it_got() {
        assert!(mean_of(super::handshakes::handshakes) >= 1);
    }
}
