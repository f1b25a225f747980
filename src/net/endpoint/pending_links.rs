//! Keys that have been agreed but not yet used. A hello can be replayed, so only a datagram that is
//! sealed with them makes a link.

use super::DatagramQueue;
use crate::common::entropy::Entropy;
use crate::common::ids::PeerId;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::handshake::PeerInfo;
use crate::format::wire::packet::Sealed;
use crate::net::link::{Cipher, SEAL_SIZE};

/// What a link's slot number leaves beside the links themselves: all players at once, with some to spare.
pub const MAX_PENDING_LINKS: usize = 47;
const WELCOME_LIFETIME: Micros = Micros::from_ms(5000);
const PROOF_GAP: Micros = Micros::from_ms(50);

enum PendingRole {
    /// It is kept for as long as its dial: the peer may have bound it, and then answers no hello.
    Dialler {
        dialled: PeerId,
        /// The routes to send proofs by.
        named: Vec<Route>,
        prove_at: Time,
        /// The bytes that the welcome's sender may still be sent, if it is none of those.
        credit: usize,
    },
    /// A repeated hello gets the same welcome, at no cost.
    Listener { hello: Vec<u8>, welcome: Vec<u8>, expires: Time },
}

pub struct PendingLink {
    cipher: Cipher,
    /// A caller's seats are those that it is being given.
    peer: PeerInfo,
    /// The way that its handshake message came.
    route: Route,
    role: PendingRole,
}

impl PendingLink {
    pub fn dialler(
        dialled: PeerId,
        named: &[Route],
        (route, size): (Route, usize),
        peer: PeerInfo,
        cipher: Cipher,
    ) -> Self {
        // The room's server says who has answered.
        let is_named = named.contains(&route) || route.is_signalled();
        let named = if is_named { vec![route] } else { named.to_vec() };
        // Anyone who saw the welcome may have resent it, so an address that we did not dial gets no
        // more bytes than it sent.
        let credit = if named.contains(&route) { 0 } else { size };
        let role = PendingRole::Dialler { dialled, named, prove_at: Time::LONG_AGO, credit };
        Self { cipher, peer, route, role }
    }

    pub fn listener(
        now: Time,
        (route, hello): (Route, Vec<u8>),
        peer: PeerInfo,
        (cipher, welcome): (Cipher, Vec<u8>),
    ) -> Self {
        let role = PendingRole::Listener { hello, welcome, expires: now + WELCOME_LIFETIME };
        Self { cipher, peer, route, role }
    }

    pub fn peer(&self) -> &PeerInfo {
        &self.peer
    }

    pub fn route(&self) -> Route {
        self.route
    }

    /// Whom we dialled, unless it was the other side that did.
    pub fn dialled(&self) -> Option<PeerId> {
        match self.role {
            PendingRole::Dialler { dialled, .. } => Some(dialled),
            PendingRole::Listener { .. } => None,
        }
    }

    /// The route that the handshake has shown to receive, if any, and others that may.
    pub fn routes(&self) -> (Option<Route>, &[Route]) {
        match &self.role {
            // It could not have the keys without the welcome, which went nowhere else.
            PendingRole::Listener { .. } => (Some(self.route), &[]),
            PendingRole::Dialler { named, .. } if named.contains(&self.route) => {
                (Some(self.route), &[])
            }
            PendingRole::Dialler { named, .. } => (None, named),
        }
    }

    pub fn into_cipher(self) -> Cipher {
        self.cipher
    }

    fn prove(&mut self, now: Time, outbox: &mut DatagramQueue) {
        let PendingRole::Dialler { named, prove_at, credit, .. } = &mut self.role else { return };
        if now < *prove_at {
            return;
        }
        *prove_at = now + PROOF_GAP;
        let unverified_route = (*credit >= SEAL_SIZE).then_some(self.route);
        *credit = credit.saturating_sub(SEAL_SIZE);
        for route in unverified_route.iter().chain(named.iter()) {
            let mut proof = [0; SEAL_SIZE];
            let size = self.cipher.seal(&[], &mut proof);
            outbox.push(now, *route, &proof[..size]);
        }
    }
}

pub struct PendingLinks(Vec<PendingLink>);

impl PendingLinks {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn iter(&self) -> impl Iterator<Item = &PendingLink> {
        self.0.iter()
    }

    pub fn slots(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(|pending_link| pending_link.cipher.slot())
    }

    pub fn add(&mut self, pending_link: PendingLink, entropy: &mut Entropy) {
        if self.0.len() == MAX_PENDING_LINKS {
            // Evict at random. Evicting the oldest would let a flood push each caller out just
            // before its proof.
            let start = entropy.u64() as usize % MAX_PENDING_LINKS;
            let mut places = (start..MAX_PENDING_LINKS).chain(0..start);
            self.0.remove(places.find(|at| self.0[*at].dialled().is_none()).unwrap_or(start));
        }
        self.0.push(pending_link);
    }

    pub fn retain(&mut self, keep: impl FnMut(&PendingLink) -> bool) {
        self.0.retain(keep);
        self.0.shrink_to_fit();
    }

    /// The welcome that this hello got when it last came by this route.
    pub fn welcome_for(&self, route: &Route, noise: &[u8]) -> Option<&[u8]> {
        self.0.iter().find_map(|pending_link| match &pending_link.role {
            PendingRole::Listener { hello, welcome, .. }
                if pending_link.route == *route && hello == noise =>
            {
                Some(&welcome[..])
            }
            _ => None,
        })
    }

    /// Takes out the one whose keys open this datagram. Whatever else that holds is sent reliably,
    /// and so comes again.
    pub fn confirm(&mut self, sealed: Sealed<'_>, buffer: &mut [u8]) -> Option<PendingLink> {
        let at = self.slots().position(|slot| slot == sealed.slot)?;
        self.0[at].cipher.open(sealed, buffer)?;
        Some(self.0.remove(at))
    }

    pub fn run_timers(&mut self, now: Time, outbox: &mut DatagramQueue) {
        if !self.0.is_empty() {
            self.retain(
                |it| !matches!(it.role, PendingRole::Listener { expires, .. } if now >= expires),
            );
            for pending_link in &mut self.0 {
                pending_link.prove(now, outbox);
            }
        }
    }
}
