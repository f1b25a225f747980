//! A running match: closing its frames, the games' orders, and its finish.

use super::checksums::Verdict;
use super::{Hub, Phase};
use crate::api::event::{EndReason, Ending, Event};
use crate::common::ids::{Frame, PeerId};
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::replay::{Entry, Incident};
use crate::format::wire::hub::Order;
use crate::format::wire::roster::Member;
use crate::session::hub::game::end_of_match;

/// A finish may name a frame this far back. The timeline can look no further.
const FINISH_REACH: u32 = 120;
/// How long a finish waits for the guests' last checksums.
const LAST_CHECKSUM_TIMEOUT: Micros = Micros::from_ms(1000);

impl Hub {
    /// Closes the frames that are due, and sends them.
    pub(super) fn close_frames(&mut self, now: Time) {
        if self.phase != Phase::Playing || self.local.is_over() {
            return;
        }
        while self.phase == Phase::Playing && self.sequencer.poll_due(now) {
            self.close_frame(now);
        }
        self.publish(now);
        self.local.common.timers.wake(if self.phase == Phase::Playing {
            self.sequencer.deadline()
        } else {
            Time::NEVER
        });
    }

    pub(super) fn review_match(&mut self, now: Time) {
        if !self.is_in_match() {
            return;
        }
        if let Some(last_frame) = self.guests_last_frame() {
            self.finish_by(now, last_frame);
        }
        self.close_frames(now);
        self.verify_checksums(false);
        self.review_snapshots(now, self.phase == Phase::Paused);
        if let Phase::Finishing { since } = self.phase
            && (now - since >= LAST_CHECKSUM_TIMEOUT || self.has_last_checksums())
        {
            self.close_match(now, None);
        } else if let Some(ending) = self.abandonment(now) {
            self.close_match(now, Some(ending));
        }
    }

    pub(super) fn handle_order(&mut self, now: Time, from: PeerId, order: Order) {
        let is_hub = from == self.me();
        match (order, self.phase) {
            (Order::Resume, Phase::Paused) => {
                self.phase = Phase::Playing;
                self.sequencer.resume(now);
            }
            (_, Phase::Lobby { .. }) => {}
            _ if !is_hub
                && self.sequencer.queue(from).match_number() != self.sequencer.match_number() => {}
            (Order::Pause, Phase::Playing) => {
                self.phase = Phase::Paused;
                // Without a frame between them, two pauses are one.
                if self.sequencer.timeline().paused_by().is_none() {
                    self.report_incident(Incident::Paused(from));
                }
            }
            (Order::Speed(speed), _) => self.next_speed = Some(speed),
            (Order::Finish(last_frame), _) if is_hub => self.finish_by(now, last_frame),
            (Order::Finish(last_frame), _) => self.guests[from].last_frame = Some(last_frame),
            (Order::Pause | Order::Resume, _) => {}
        }
    }

    /// It happens before the next frame.
    pub(super) fn report_incident(&mut self, incident: Incident) {
        self.sequencer.handle_incident(&incident);
        self.local.common.output.report_incident(incident, self.sequencer.next());
    }

    /// Closes the history's match, and says why it broke off if it did.
    pub(super) fn close_match(&mut self, now: Time, broke_off: Option<Ending>) {
        self.complete_snapshot(now, None);
        self.verify_checksums(true);
        let frames = self.sequencer.timeline().length();
        self.sequencer.close_match();
        self.phase = Phase::Lobby { since: now, set_since: None };
        self.dropped = Table::new();
        // Those that wait to be skipped ahead have nowhere left to go.
        for peer in self.guest_ids().iter() {
            if self.guests[peer].awaits_stream && self.guests[peer].streams > 0 {
                self.remove_guest(now, peer, EndReason::TooSlow);
            }
        }
        if !self.is_stepping() {
            self.local.game.stop(now);
            self.local.notify(end_of_match(frames, broke_off.is_some()));
        }
        self.local.common.output.write(|record, _| record.close_as(frames, broke_off));
    }

    fn close_frame(&mut self, now: Time) {
        while let Some(peer) = self.sequencer.next_joiner() {
            let Member { seats, user_id, .. } = self.guests[peer].member;
            self.guests[peer].input_at = now;
            self.checksums.add_peer(peer);
            self.report_incident(Incident::Joined { seats, user_id });
        }
        let resumes = self.sequencer.timeline().paused_by().is_some();
        self.local.notify(resumes.then_some(Event::MatchResumed));
        self.sequencer.close_frame(now);
        self.count_frame(now);
        self.write_frame();
        if let Some(speed) =
            self.next_speed.take().filter(|speed| *speed != self.sequencer.timeline().speed())
        {
            self.report_incident(Incident::Speed(speed));
        }
        // Playing their input may have made room for more of their logs.
        for peer in self.guest_ids().iter() {
            if self.sequencer.queue(peer).inbox.unread() > 0 && self.read_log(peer).is_err() {
                self.remove_guest(now, peer, EndReason::ProtocolViolation);
            }
        }
        self.verify_checksums(false);
        if self.sequencer.timeline().is_finished() {
            self.phase = Phase::Finishing { since: now };
        } else {
            // A reader that starts here would lack a staged command's first parts.
            self.review_snapshots(now, !self.sequencer.commands().is_staging());
        }
    }

    /// The history gets a large command in its parts, and a recording gets it whole.
    fn write_frame(&mut self) {
        let (commands, output) = (self.sequencer.commands(), &mut self.local.common.output);
        if let Some((part, history)) = commands.part().zip(output.history_mut()) {
            history.write(&part);
            if let Some((seat, parts)) = commands.completed() {
                history.write(&Entry::StagedCommand(seat, commands.key()));
                output
                    .write(|record, _| record.write_to_recording(&Entry::Command { seat, parts }));
            }
        }
        output.report_frame(self.sequencer.timeline(), commands.whole());
    }

    fn finish_by(&mut self, now: Time, last_frame: Frame) {
        let next = self.sequencer.next();
        // No game can have stepped beyond the frame that closed last.
        let is_now =
            last_frame < next.back(FINISH_REACH) || last_frame == Frame(crate::COMING_FRAME);
        self.sequencer.finish_by(if is_now { next.back(1) } else { last_frame });
        if self.sequencer.timeline().is_finished() && !matches!(self.phase, Phase::Finishing { .. })
        {
            self.phase = Phase::Finishing { since: now };
        }
    }

    /// The first frame by which enough guests have called for a finish.
    fn guests_last_frame(&self) -> Option<Frame> {
        let percent = self.local.common.config.hub_finish_percent as usize;
        let voters = self.guest_ids() & self.sequencer.playing();
        let needed = (percent * voters.len()).div_ceil(100);
        let named = voters.iter().filter_map(|peer| self.guests[peer].last_frame);
        let has_enough =
            |frame: &Frame| named.clone().filter(|other| other <= frame).count() >= needed;
        named.clone().filter(has_enough).min()
    }

    /// Whether every game that plays has given all the checksums that it will.
    fn has_last_checksums(&self) -> bool {
        let end = Frame(self.sequencer.timeline().length());
        let mut playing =
            self.guests.iter().filter(|(peer, _)| self.sequencer.playing().contains(*peer));
        self.checksums.has_compared(end)
            || playing.all(|(_, guest)| guest.pace.next() >= end) && self.checksums.is_level()
    }

    /// Why a match that has no players left is over, unless one may yet come back.
    fn abandonment(&self, now: Time) -> Option<Ending> {
        let timeout = Micros::limit(self.local.common.config.return_timeout());
        let is_abandoned = self.guests.len() == 0
            && self.local.seats.local().is_empty()
            && self.returnable().all(|guest| now - guest.at >= timeout);
        self.dropped
            .values()
            .max_by_key(|guest| guest.at)
            .filter(|_| is_abandoned)
            .map(|last| last.ending)
    }

    /// Records what the checksums that have come show. If that `is_final`, no more are waited for.
    pub(super) fn verify_checksums(&mut self, is_final: bool) {
        let (next, end) = (self.sequencer.next(), Frame(self.sequencer.timeline().length()));
        while let Some(Verdict { frame, checksum, odd }) = self.checksums.poll(next, end, is_final)
        {
            if let Some(checksum) = checksum {
                let entry = Entry::LateChecksum { frames_ago: (next - frame - 1) as u8, checksum };
                // Every guest is sent the history, and only spectators have a use for this.
                if self.local.common.config.max_spectators > 0
                    && self
                        .checksums
                        .poll_sample(frame, frame == self.sequencer.timeline().last_frame())
                {
                    self.history_mut().write(&entry);
                }
                self.local.common.output.write(|record, _| record.write_to_recording(&entry));
            }
            if !odd.is_empty() {
                self.report_incident(Incident::Desync { frame, peers: odd });
            }
        }
        if is_final {
            self.local.common.output.report_verified(self.checksums.verified());
        }
    }
}
