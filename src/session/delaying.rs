//! What this peer wants of the delay, and what all the wishes come to.

use super::{Core, Peer, Phase};
use crate::config::{Config, DelayMode, Pacing};
use crate::delay;
use crate::event::Event;
use crate::units::{Delay, Micros, Time};
use crate::wire::control::{DelayWish, Status};

pub fn first_status(config: &Config) -> Status {
    let [wanted, min, max] =
        [config.delay_frames, config.min_delay_frames, config.max_delay_frames].map(Delay::frames);
    Status {
        ready: config.auto_ready,
        game_paced: config.pacing == Pacing::Game,
        delay: DelayWish { wanted, min, max },
        ..Status::default()
    }
}

impl Core {
    fn delay_is_fixed(&self) -> bool {
        self.config.delay_mode == DelayMode::Fixed || self.is_offline()
    }

    pub(super) fn wish_for_measured_delay(&mut self, now: Time) {
        let for_peer = |peer: &Peer| {
            let allowances = peer.link.repair_time(now) + self.pacer.allowance();
            let round_trip = peer.link.timing.round_trips.top_of_usual();
            delay::delay_for_link(round_trip, allowances, self.config.tick_rate)
        };
        let measured = self.peers.iter().map(for_peer).max().filter(|_| !self.delay_is_fixed());
        self.wish_for(now, measured.unwrap_or(Delay::frames(self.config.delay_frames)));
    }

    /// A stall has ended that was the link's fault, after `waited`.
    pub(super) fn wish_after_stall(&mut self, now: Time, waited: Micros, needed: Micros) {
        if self.config.delay_mode == DelayMode::Dynamic {
            let stored_with = self.stored_with();
            let enough =
                delay::delay_after_stall(stored_with, waited, needed, self.config.tick_rate);
            self.wish_for(now, self.status.delay.wanted.max(enough));
        }
    }

    fn wish_for(&mut self, now: Time, wanted: Delay) {
        self.status.delay.wanted = wanted;
        self.agree_on_delay();
        self.update_links(now);
    }

    pub(super) fn agree_on_delay(&mut self) {
        let running = self.phase == Phase::Running;
        let wish_of = |status: &Status| {
            let mut wish = status.delay;
            if running && status.match_number != self.status.match_number {
                // It spoke before it heard of the start, which settled the matter.
                wish.wanted = self.current.first_delay;
            }
            if self.delay_is_fixed() {
                (wish.min, wish.max) = (Delay::default(), Delay::MAX);
            }
            wish
        };
        let heard = self.peers.iter().filter(|peer| peer.status != Status::default());
        let agreed = delay::agree(wish_of(&self.status), heard.map(|peer| wish_of(&peer.status)));
        if running && agreed.whole_frames() != self.delay.whole_frames() {
            self.events.push(Event::DelayChanged(agreed.whole_frames()));
        }
        self.delay = agreed;
    }
}
