//! The end of a hub's session, which is the end of its guests' too.

use super::{Hub, Phase};
use crate::api::event::{EndReason, Ending, Mismatch};
use crate::common::units::Time;
use crate::format::wire::control::{ControlMessage, Goodbye};
use crate::net::link::Activity;
use crate::session::hub::HubRole;

impl Hub {
    /// Everyone is sent the rest of the history, and then our goodbye.
    pub(super) fn part_from_everyone(
        &mut self,
        now: Time,
        ending: Ending,
        mismatch: Option<Mismatch>,
    ) {
        let for_others =
            Ending { reason: EndReason::HubLeft, peer: self.local.seats.local().holder() };
        let end = self.local.common.explain(ending, mismatch, self.timeline().length());
        let is_finished = matches!(self.phase, Phase::Finishing { .. });
        // From here on nothing leads back to this call.
        self.local.begin_shutdown(now, end);
        if is_finished {
            self.close_match(now, None);
        } else if self.is_in_match() {
            self.complete_snapshot(now, None);
            self.verify_checksums(true);
        }
        self.local.common.output.report_end(self.sequencer.timeline().length(), Some(for_others));
        self.send_pending(now);
        for (_, guest) in self.guests.iter() {
            let log_size = if guest.awaits_stream { 0 } else { self.published };
            let goodbye = Goodbye {
                ending: for_others,
                match_number: guest.match_number,
                log_size,
                successor: None,
            };
            let link = self.local.common.endpoint.link_mut(guest.link);
            link.send_control(now, &ControlMessage::Goodbye(goodbye));
            link.set_activity(now, Activity::Idle);
        }
        self.local.common.part_from_spectators(now, &self.spectators, for_others);
    }

    /// The links keep sending while the spectators get more.
    pub(super) fn continue_shutdown(&mut self, now: Time) {
        let delivered = self.local.common.delivered_to_spectators(&self.spectators);
        if let Some(shutdown) = &mut self.local.shutdown {
            shutdown.handle_delivered(now, delivered);
        }
        self.local.continue_shutdown(now, self.has_undelivered());
    }

    pub(super) fn owes_guests(&self) -> bool {
        let mut staying = self.guests.values().filter(|guest| guest.goodbye.is_none());
        staying
            .any(|guest| !self.local.common.endpoint.link(guest.link).is_delivered(self.published))
    }
}
