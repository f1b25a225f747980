//! Tells a socket that can send nothing from one that only cannot reach some addresses, as is usual
//! when every address of a peer is tried.

use std::net::SocketAddr;

use crate::event::Event;
use crate::units::{Micros, Time};

const BELIEVED_AFTER: Micros = Micros::from_ms(500);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Family {
    #[default]
    Fine,
    /// Every send has failed since then.
    Suspected(Time),
    /// With the system's latest error.
    Broken(i32),
    /// It fails, but the other one works.
    Excused,
}

/// For IPv4 and for IPv6.
#[derive(Default)]
pub struct SendErrors([Family; 2]);

impl SendErrors {
    #[must_use]
    pub fn handle(&mut self, now: Time, to: SocketAddr, error: Option<i32>) -> Option<Event> {
        let (was_known, this) = (self.cause().is_some(), usize::from(to.is_ipv6()));
        self.0[this] = match (error, self.0[this]) {
            (None, _) => Family::Fine,
            (Some(_), Family::Fine) => Family::Suspected(now),
            (Some(code), Family::Suspected(since)) if now - since >= BELIEVED_AFTER => {
                Family::Broken(code)
            }
            (Some(code), Family::Broken(_)) => Family::Broken(code),
            (Some(_), as_it_was) => as_it_was,
        };
        if error.is_none() && self.0[1 - this] != Family::Fine {
            self.0[1 - this] = Family::Excused;
        }
        self.cause().filter(|_| !was_known).map(Event::SendFailed)
    }

    pub fn cause(&self) -> Option<i32> {
        self.0.iter().find_map(|it| if let Family::Broken(code) = it { Some(*code) } else { None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each send is 300 ms after the last.
    fn events(sends: &[(&str, Option<i32>)]) -> Vec<Event> {
        let mut errors = SendErrors::default();
        let mut handle = |((to, error), at): (&(&str, _), i64)| {
            errors.handle(Time(at * 300_000), to.parse().unwrap(), *error)
        };
        sends.iter().zip(0..).filter_map(&mut handle).collect()
    }

    #[test]
    fn only_a_socket_that_sends_nothing_is_reported_and_only_once() {
        let sends = [Some(1), None, Some(1), None, Some(1), Some(1), Some(13), Some(13)];
        assert_eq!(events(&sends.map(|it| ("192.0.2.1:7", it))), [Event::SendFailed(13)]);
    }

    #[test]
    fn a_machine_without_ipv6_is_not_reported_however_seldom_it_sends_by_ipv4() {
        let (good, bad) = (("192.0.2.1:7", None), ("[2001:db8::1]:7", Some(101)));
        assert_eq!(events(&[bad, good, bad, bad, bad, bad]), []);
    }
}
