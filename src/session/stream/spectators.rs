//! The spectators that a player serves.

use crate::common::units::{Micros, Time};
use crate::format::wire::control::ControlMessage;
use crate::lockstep::history::{History, HistoryFeed};
use crate::net::endpoint::LinkId;
use crate::net::link::LinkStatus;
use crate::session::stream::{HistorySender, SenderAction};
use crate::{Config, Denial, EndReason, Event};
/// Spectators time out even where players do not, or those that vanish would keep their places.
const LONGEST_SILENCE: Micros = Micros::from_ms(120_000);

/// How long either end of a spectator's link waits for the other.
pub fn silence_timeout(config: &Config) -> Micros {
    Micros::limit(config.disconnect_timeout).min(LONGEST_SILENCE)
}

pub struct Spectators {
    senders: Vec<HistorySender>,
    places: usize,
    silence_timeout: Micros,
    /// The count that the game was last told.
    announced: usize,
}

impl Spectators {
    pub fn new(config: &Config) -> Self {
        let places = config.max_spectators as usize;
        let silence_timeout = silence_timeout(config);
        Self { senders: Vec::with_capacity(places), places, silence_timeout, announced: 0 }
    }

    pub fn check_room(&self) -> Result<(), Denial> {
        match self.places {
            0 => Err(Denial::NoSpectators),
            _ if self.free_places() == 0 => Err(Denial::Taken),
            _ => Ok(()),
        }
    }

    pub fn free_places(&self) -> usize {
        self.places - self.senders.len()
    }

    pub fn senders(&self) -> &[HistorySender] {
        &self.senders
    }

    pub fn contains(&self, link: LinkId) -> bool {
        self.senders.iter().any(|sender| sender.link() == link)
    }

    pub fn add(&mut self, now: Time, link: LinkId, takes_snapshots: bool) {
        assert!(self.free_places() > 0, "admission has checked for room");
        self.senders.push(HistorySender::new(now, link, takes_snapshots, HistoryFeed::Delayed));
    }

    /// False if the link is no spectator's.
    pub fn remove(&mut self, link: LinkId) -> bool {
        let index = self.senders.iter().position(|sender| sender.link() == link);
        index.map(|index| self.senders.swap_remove(index)).is_some()
    }

    /// A spectator only asks for blobs and says goodbye.
    pub fn handle_control(
        &mut self,
        link: LinkId,
        message: &ControlMessage<'_>,
        history: &History,
    ) -> SenderAction {
        let sender = self.senders.iter_mut().find(|sender| sender.link() == link);
        match (*message, sender) {
            (ControlMessage::Fetch(request), Some(sender)) => sender.handle_fetch(request, history),
            (ControlMessage::Goodbye(_), _) => SenderAction::Dismiss(EndReason::Left),
            _ => SenderAction::Dismiss(EndReason::ProtocolViolation),
        }
    }

    /// What to do for the spectator at this index of `senders`.
    pub fn poll(
        &mut self,
        now: Time,
        index: usize,
        history: &History,
        link: &LinkStatus,
    ) -> SenderAction {
        if now - link.last_heard >= self.silence_timeout {
            return SenderAction::Dismiss(EndReason::TimedOut);
        }
        self.senders[index].poll(now, history, link)
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        let count = self.senders.len();
        let has_changed = std::mem::replace(&mut self.announced, count) != count;
        has_changed.then_some(Event::SpectatorsChanged(count as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_spectator_loses_its_place_even_without_a_disconnect_timeout() {
        let config = Config { max_spectators: 1, disconnect_timeout: None, ..Config::new(2, 2) };
        let mut spectators = Spectators::new(&config);
        spectators.add(Time(0), LinkId::default(), false);
        assert_eq!(spectators.check_room(), Err(Denial::Taken));
        assert_eq!(
            [(); 2].map(|()| spectators.poll_event()),
            [Some(Event::SpectatorsChanged(1)), None]
        );
        let action = spectators.poll(
            Time(0) + LONGEST_SILENCE,
            0,
            &History::new(&config),
            &LinkStatus::default(),
        );
        assert_eq!(action, SenderAction::Dismiss(EndReason::TimedOut));
    }
}
