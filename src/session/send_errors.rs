//! Tells a socket that can send nothing from one that only cannot reach some addresses, as is usual
//! when every address of a peer is tried.

use std::net::SocketAddr;

use crate::api::event::Event;
use crate::common::units::{Micros, Time};

const BELIEVED_AFTER: Micros = Micros::from_ms(500);
/// A failure this soon after the other IP version has worked is taken to be that version's alone.
const EXCUSED_FOR: Micros = Micros::from_ms(1000);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    /// The last send worked, at this time.
    Fine(Time),
    /// Every send has failed since then.
    Suspected(Time),
    /// With the system's latest error.
    Broken(i32),
    /// It fails, but the other one works.
    Excused,
}

/// For IPv4 and for IPv6.
pub struct SendErrors([Family; 2]);

impl SendErrors {
    pub fn new() -> Self {
        Self([Family::Fine(Time::LONG_AGO); 2])
    }

    #[must_use]
    pub fn handle(&mut self, now: Time, to: SocketAddr, error: Option<i32>) -> Option<Event> {
        let (was_known, this) = (self.cause().is_some(), usize::from(to.is_ipv6()));
        let other_works = matches!(self.0[1 - this], Family::Fine(at) if now - at < EXCUSED_FOR);
        self.0[this] = match (error, self.0[this]) {
            (None, _) => Family::Fine(now),
            (Some(_), Family::Fine(_)) if other_works => Family::Excused,
            (Some(_), Family::Fine(_)) => Family::Suspected(now),
            (Some(code), Family::Suspected(since)) if now - since >= BELIEVED_AFTER => {
                Family::Broken(code)
            }
            (Some(code), Family::Broken(_)) => Family::Broken(code),
            (Some(_), as_it_was) => as_it_was,
        };
        if error.is_none() && !matches!(self.0[1 - this], Family::Fine(_)) {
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
        let mut errors = SendErrors::new();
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
        assert_eq!(events(&[good, bad, bad, bad, bad]), []);
    }

    #[test]
    fn a_machine_that_loses_both_versions_is_reported() {
        let [four, six] =
            ["192.0.2.1:7", "[2001:db8::1]:7"].map(|to| [(to, None), (to, Some(101))]);
        let sends = [four[0], six[0], four[1], six[1], four[1], six[1]];
        assert_eq!(events(&sends), [Event::SendFailed(101)]);
    }
}
