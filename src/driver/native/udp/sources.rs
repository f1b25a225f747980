//! Which local address each remote last dialled, so that answers leave from it.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

const CAPACITY: usize = 128;
/// After this much silence the system chooses again. The address may still exist while its network
/// no longer works, as when a phone walks out of its Wi-Fi.
const LIFETIME: Duration = Duration::from_secs(3);

struct SourceEntry {
    remote: SocketAddr,
    local: IpAddr,
    heard_at: Instant,
    /// Such an entry outlasts those of strangers, so that a flood does not push a peer out.
    answered: bool,
}

impl SourceEntry {
    fn is_fresh(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.heard_at) < LIFETIME
    }
}

pub struct SourceAddresses(Vec<SourceEntry>);

impl SourceAddresses {
    pub fn new() -> Self {
        Self(Vec::with_capacity(CAPACITY))
    }

    pub fn note(&mut self, now: Instant, remote: SocketAddr, local: IpAddr) {
        if let Some(known) = self.0.iter_mut().find(|it| it.remote == remote) {
            known.local = local;
            known.heard_at = now;
            return;
        }
        let entry = SourceEntry { remote, local, heard_at: now, answered: false };
        if self.0.len() < CAPACITY {
            return self.0.push(entry);
        }
        let retention_rank = |it: &&mut SourceEntry| (it.answered && it.is_fresh(now), it.heard_at);
        *self.0.iter_mut().min_by_key(retention_rank).expect("the table is full") = entry;
    }

    pub fn for_answering(&mut self, now: Instant, remote: SocketAddr) -> Option<IpAddr> {
        let entry = self.0.iter_mut().find(|it| it.remote == remote && it.is_fresh(now))?;
        entry.answered = true;
        Some(entry.local)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(port: u16) -> SocketAddr {
        ([192, 0, 2, 1], port).into()
    }

    fn local(last: u8) -> IpAddr {
        [10, 0, 0, last].into()
    }

    #[test]
    fn the_address_dialled_last_holds_until_the_remote_falls_silent() {
        let (mut sources, now) = (SourceAddresses::new(), Instant::now());
        sources.note(now, remote(1), local(1));
        sources.note(now, remote(1), local(2));
        assert_eq!(sources.for_answering(now, remote(1)), Some(local(2)));
        assert_eq!(sources.for_answering(now, remote(2)), None);
        assert_eq!(sources.for_answering(now + LIFETIME, remote(1)), None);
    }

    #[test]
    fn a_flood_of_strangers_pushes_out_no_peer_and_keeps_out_no_newcomer() {
        let (mut sources, start) = (SourceAddresses::new(), Instant::now());
        sources.note(start, remote(1), local(1));
        sources.for_answering(start, remote(1));
        let now = start + LIFETIME / 2;
        for port in 2..=1000 {
            sources.note(now, remote(port), local(2));
        }
        assert_eq!(sources.for_answering(now, remote(1)), Some(local(1)));
        assert_eq!(sources.for_answering(now, remote(1000)), Some(local(2)));
        assert_eq!(sources.0.len(), CAPACITY);
    }
}
