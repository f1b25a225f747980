use super::retired_links::ANSWERING_TIME;
use super::*;
use crate::api::event::{Denial, MismatchKind};
use crate::common::ids::Seats;
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::handshake::{Hello, PeerInfo, SharedSettings};
use crate::net::link::{Arrival, Outgoing};

const ROUTE: Route = Route::External(1);

fn introduction(token: u64) -> PeerInfo {
    PeerInfo { token, seats: Seats::first(1), ..PeerInfo::default() }
}

/// A dialler and a listener, on a perfect link.
struct Pair {
    sides: [Endpoint; 2],
    now: Time,
    /// `None` accepts.
    refusal: Option<Mismatch>,
    links: [Option<LinkId>; 2],
    refused: Option<Mismatch>,
}

impl Pair {
    fn new(listeners_key: Option<[u8; 32]>, refusal: Option<Mismatch>) -> Self {
        let config = Config::new(2, 2);
        let configs = [(0, config.clone()), (1, Config { key: listeners_key, ..config.clone() })];
        let mut sides =
            configs.map(|(seed, config)| Endpoint::new(&config, Entropy::new([seed; 32])));
        let from = introduction(sides[0].handshakes().token());
        let hello = Hello {
            delay_limits: Default::default(),
            from,
            wanted_seats: 0,
            follows: false,
            insists: false,
            terms: SharedSettings::of(&config),
        };
        sides[0].handshakes_mut().dial(PeerId::HOST, hello, vec![ROUTE]);
        Self { sides, now: Time(0), refusal, links: [None; 2], refused: None }
    }

    /// Returns how many datagrams the listener sent.
    fn run_for(&mut self, ms: i64) -> u64 {
        let before = self.sides[1].traffic().datagrams_sent;
        for from in (0..ms / 5).map(|turn| turn as usize % 2) {
            self.now += Micros::from_ms(5);
            self.refused =
                self.refused.or(self.sides[from].run_timers(self.now).map(|(_, why)| why));
            let mut datagram = [0; MAX_DATAGRAM_SIZE];
            while let Some((_, size)) = self.sides[from].poll_transmit(
                self.now,
                &Outgoing::nothing(self.now),
                &mut datagram,
            ) {
                self.deliver(1 - from, &datagram[..size]);
            }
        }
        self.sides[1].traffic().datagrams_sent - before
    }

    fn deliver(&mut self, to: usize, datagram: &[u8]) {
        let (side, now) = (&mut self.sides[to], self.now);
        match side.handle_datagram(
            Arrival { now, at: now, timed: true },
            &ROUTE,
            datagram,
            &mut [[0; _]; _],
        ) {
            Some(Incoming::Caller(caller)) => {
                side.answer(
                    now,
                    caller,
                    self.refusal.map_or(Verdict::Accept(introduction(5)), Verdict::Refuse),
                );
            }
            Some(Incoming::Proven(pending_link)) => {
                self.links[to] = Some(side.open_link(now, *pending_link));
                side.handshakes_mut().hang_up_all();
            }
            Some(Incoming::RefusedBy(_, why)) => self.refused = Some(why),
            _ => {}
        }
    }
}

#[test]
fn a_refusal_that_is_sealed_holds_at_once_and_one_in_the_clear_only_in_time() {
    let mut pair = Pair::new(None, Some(Denial::UnderWay.into()));
    pair.run_for(20);
    assert_eq!(pair.refused, Some(Denial::UnderWay.into()));

    let mut pair = Pair::new(Some([1; 32]), None);
    pair.run_for(800);
    assert_eq!(pair.refused, None);
    pair.run_for(200);
    assert_eq!(
        (pair.refused.map(|why| why.kind), pair.links),
        (Some(MismatchKind::Key), [None; 2])
    );
}

#[test]
fn a_retired_link_delivers_its_goodbye_then_falls_silent_and_is_forgotten() {
    let mut pair = Pair::new(None, None);
    pair.run_for(100);
    let [dialler, listener] = pair.links.map(Option::unwrap);
    let goodbye = ControlMessage::Expel(crate::EndReason::Kicked);
    pair.sides[1].link_mut(listener).send_control(pair.now, &goodbye);
    pair.sides[1].retire(pair.now, listener);
    assert!(pair.run_for(1100) > 0 && pair.run_for(1000) == 0);
    let mut buffer = [0; MAX_CONTROL_SIZE];
    assert_eq!(pair.sides[0].link_mut(dialler).next_control(&mut buffer), Ok(Some(goodbye)));
    pair.run_for(ANSWERING_TIME.0 / 1000);
    assert_eq!(pair.sides[1].links_mut().count(), 0);
}
