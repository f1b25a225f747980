//! Tells a socket that can send nothing from one that only cannot reach some addresses, as is usual
//! when every address of a peer is tried.

use crate::event::Event;
use crate::units::{Micros, Time};

const BELIEVED_AFTER: Micros = Micros::from_ms(500);

#[derive(Clone, Copy, Default)]
pub enum SendErrors {
    #[default]
    None,
    /// Every send has failed since then, the last with this error of the system's.
    Suspected(Time, i32),
    Reported(i32),
}

impl SendErrors {
    #[must_use]
    pub fn handle(&mut self, now: Time, error: Option<i32>) -> Option<Event> {
        let before = *self;
        *self = match (error, before) {
            (None, _) => Self::None,
            (Some(code), Self::None) => Self::Suspected(now, code),
            (Some(code), Self::Suspected(since, _)) if now - since < BELIEVED_AFTER => {
                Self::Suspected(since, code)
            }
            (Some(code), _) => Self::Reported(code),
        };
        match (before, *self) {
            (Self::Suspected(..), Self::Reported(code)) => Some(Event::SendFailed(code)),
            _ => None,
        }
    }

    pub fn cause(&self) -> Option<i32> {
        match *self {
            Self::None => None,
            Self::Suspected(_, code) | Self::Reported(code) => Some(code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_socket_that_sends_nothing_is_reported_and_only_once() {
        let mut errors = SendErrors::default();
        let sends = [Some(1), None, Some(1), None, Some(1), Some(1), Some(13), Some(13)];
        let events = sends.iter().zip(0..).map(|(it, at)| errors.handle(Time(at * 300_000), *it));
        assert_eq!(events.flatten().collect::<Vec<_>>(), [Event::SendFailed(13)]);
    }
}
