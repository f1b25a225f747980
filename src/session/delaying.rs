//! What this peer wants of the delay, and what all the wishes come to.

use super::{Core, Peer, Phase};
use crate::config::{self, Config, DelayMode, Pacing};
use crate::delay::{self, Adaptive, Circumstances};
use crate::error::Error;
use crate::event::Event;
use crate::units::{Delay, MAX_DELAY_FRAMES, Micros, Time};
use crate::wire::control::{DelayWish, Status};

/// How late a game runs its ticks changes slowly, and takes a sort to work out.
const LATENESS_GAP: Micros = Micros::from_ms(1000);

pub fn first_status(config: &Config) -> Status {
    let [wanted, min, max] =
        [config.delay_frames, config.min_delay_frames, config.max_delay_frames].map(Delay::frames);
    Status {
        ready: config.auto_ready,
        game_paced: config.pacing == Pacing::Game,
        delay: DelayWish {
            wanted,
            min,
            max,
            held: None,
            fractional: config.pacing == Pacing::Subframe,
        },
        ..Status::default()
    }
}

impl Core {
    fn delay_is_fixed(&self) -> bool {
        self.config.delay_mode == DelayMode::Fixed || self.is_offline()
    }

    pub(super) fn wish_for_measured_delay(&mut self, now: Time) {
        let pacing =
            if self.status.game_paced { self.pacer.period() / 2 } else { self.pacer.lateness() };
        let for_peer = |peer: &Peer| {
            let allowances = peer.link.repair_time(now) + pacing;
            let round_trip = peer.link.timing.round_trips.top_of_usual();
            delay::delay_for_link(round_trip, allowances, self.config.tick_rate)
        };
        let measured = self.peers.iter().map(for_peer).max().filter(|_| !self.delay_is_fixed());
        self.wish_for(now, measured.unwrap_or(Delay::frames(self.config.delay_frames)));
    }

    /// A stall has ended that was the link's fault, after `waited`.
    pub(super) fn wish_after_stall(&mut self, now: Time, waited: Micros, needed: Micros) {
        if self.config.delay_mode == DelayMode::Dynamic {
            let stored_with = self.stored_with().whole_frames();
            let enough =
                delay::delay_after_stall(stored_with, waited, needed, self.config.tick_rate);
            self.wish_for(now, self.status.delay.wanted.max(enough));
        }
    }

    /// A match has started with `self.delay`.
    pub(super) fn start_delay(&mut self, now: Time) {
        let wish = &mut self.status.delay;
        wish.held = wish.held.and(Some(self.delay));
        if self.config.delay_mode != DelayMode::Fixed {
            wish.wanted = self.delay;
        }
        for peer in &mut self.peers {
            if let Some(adaptive) = &mut peer.adaptive {
                **adaptive = Adaptive::new(now, peer.link.timing.smoothed / 2, self.delay);
            }
        }
    }

    pub(super) fn adapt_delay(&mut self, now: Time) {
        if self.config.delay_mode != DelayMode::Adaptive {
            return;
        }
        if now - self.lateness.1 >= LATENESS_GAP {
            self.lateness = (self.pacer.lateness(), now);
        }
        let mut wanted = None;
        for index in 0..self.peers.len() {
            let peer = &self.peers[index];
            let given = Circumstances {
                rate: self.config.tick_rate,
                price_us: self.config.frozen_price_ms * 1e5,
                allowance: self.lateness.0 + self.phase_allowance(peer),
                stall_overhead: if self.status.game_paced {
                    self.pacer.period()
                } else {
                    Micros::ZERO
                },
                fractional: self.status.delay.fractional && peer.status.delay.fractional,
            };
            let live = peer.is_live();
            let adaptive = self.peers[index].adaptive.as_mut().filter(|_| live);
            wanted = wanted.max(adaptive.map(|adaptive| adaptive.update(now, &given)));
        }
        if let Some(wanted) = wanted.filter(|wanted| *wanted != self.status.delay.wanted) {
            self.wish_for(now, wanted);
        }
    }

    /// A peer is going, and its wish with it. Only adaptive delay may come down for that.
    pub(super) fn keep_delay(&mut self, now: Time) {
        if self.phase == Phase::Running && self.config.delay_mode != DelayMode::Adaptive {
            let wishes = self
                .peers
                .iter()
                .filter(|peer| peer.status.match_number == self.status.match_number);
            let largest = wishes
                .fold(self.status.delay.wanted, |most, peer| most.max(peer.status.delay.wanted));
            self.wish_for(now, largest);
        }
    }

    pub fn set_delay(&mut self, now: Time, frames: u32) -> Result<(), Error> {
        config::within("the delay in frames", frames, 0, MAX_DELAY_FRAMES)?;
        if !self.delay_is_fixed() {
            return self.set_delay_bounds(now, frames, frames);
        }
        self.config.delay_frames = frames;
        self.wish_for(now, Delay::frames(frames));
        Ok(())
    }

    pub fn set_delay_bounds(&mut self, now: Time, min: u32, max: u32) -> Result<(), Error> {
        config::validate_delay_bounds(min, max)?;
        (self.status.delay.min, self.status.delay.max) = (Delay::frames(min), Delay::frames(max));
        self.wish_for(now, self.status.delay.wanted);
        Ok(())
    }

    pub fn hold_delay(&mut self, now: Time, hold: bool) {
        let wish = &mut self.status.delay;
        wish.held = hold.then(|| wish.held.unwrap_or(self.delay));
        self.wish_for(now, self.status.delay.wanted);
    }

    pub fn set_analog_mask(&mut self, mask: &[u8]) -> Result<(), Error> {
        self.check_size(mask).map(|()| self.sampler.set_analog_mask(mask))
    }

    pub fn set_latch_mask(&mut self, mask: &[u8]) -> Result<(), Error> {
        self.check_size(mask).map(|()| self.sampler.set_latch_mask(mask))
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
                wish.held = wish.held.and(Some(wish.wanted));
            }
            wish.held = wish.held.filter(|_| running);
            if self.delay_is_fixed() {
                (wish.min, wish.max) = (Delay::default(), Delay::MAX);
            }
            wish
        };
        let heard = self.live_peers().filter(|peer| peer.status != Status::default());
        let agreed = delay::agree(wish_of(&self.status), heard.map(|peer| wish_of(&peer.status)));
        if running && agreed.whole_frames() != self.delay.whole_frames() {
            self.events.push(Event::DelayChanged(agreed.whole_frames()));
        }
        self.delay = agreed;
    }
}
