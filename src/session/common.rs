//! The parts that every role has, and the wiring between them that the roles share. Only roles use
//! it: no part is given it.

use crate::Config;
use crate::api::event::{End, EndReason, Ending, Mismatch, RecordingStop};
use crate::common::entropy::Entropy;
use crate::common::ids::PeerId;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind, Slot};
use crate::format::wire::control::{ControlMessage, Goodbye, MAX_CONTROL_SIZE};
use crate::format::wire::handshake::Hello;
use crate::format::wire::room::{Code, RoomRefusal, Secret};
use crate::format::wire::{Malformed, Route};
use crate::lockstep::history::HistoryFeed;
use crate::net::endpoint::{Endpoint, LinkId};
use crate::net::link::{Activity, Arrival, HISTORY_STREAM, LinkCommand};
use crate::session::fetcher::{FetchError, FetchStep};
use crate::session::lobby::{DataAction, DataSync, Host, OwnSlots, SlotContent};
use crate::session::output::MatchOutput;
use crate::session::send_errors::SendErrors;
use crate::session::shutdown::Shutdown;
use crate::session::stream::{
    HistoryReceiver, SenderAction, Spectators, StreamClient, StreamEvent, StreamPlayer,
};
use crate::session::timers::Timers;
pub struct Common {
    pub config: Config,
    pub endpoint: Endpoint,
    pub output: MatchOutput,
    pub timers: Timers,
    pub send_errors: SendErrors,
    /// The session calls its host by an invite, and through no room.
    pub calls_by_invite: bool,
    /// The players' secret and the room's code that it has called with, if any.
    pub room_secret: Option<Secret>,
    pub room_code: Option<Code>,
    /// The error code with which an outside relay last refused the session.
    pub relay_refusal: Option<u16>,
    /// The limit or the fault of a login for which the room's server has refused it.
    pub server_refusal: Option<RoomRefusal>,
    pub entropy: Entropy,
}

impl Common {
    pub fn new(config: Config, output: MatchOutput, mut entropy: Entropy) -> Self {
        Self {
            endpoint: Endpoint::new(&config, entropy.fork()),
            output,
            timers: Timers::new(config.tick_rate.period()),
            send_errors: SendErrors::new(),
            calls_by_invite: false,
            room_secret: None,
            room_code: None,
            relay_refusal: None,
            server_refusal: None,
            entropy,
            config,
        }
    }

    /// For a session that turns out to watch. It may have been given the players' config, but it serves
    /// nobody.
    pub fn for_viewer(&mut self) -> Self {
        let config = Config { max_spectators: 0, ..self.config.clone() };
        Self::new(config, self.output.for_viewer(), self.entropy.fork())
    }

    /// Moves all that it holds to a session that turns out to have a hub.
    pub fn take(&mut self) -> Self {
        let unused =
            Self::new(self.config.clone(), MatchOutput::new(&self.config), self.entropy.fork());
        std::mem::replace(self, unused)
    }

    /// Before there is any link or recording: takes on the host's settings.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        self.endpoint.reconfigure(&config);
        self.output.record().reconfigure(&config);
        self.timers = Timers::new(config.tick_rate.period());
        self.timers.wake(now);
        self.config = config;
    }

    /// The timers are being run. They run sooner again while a user `is_waiting` on them.
    pub fn restart_timers(&mut self, now: Time, is_waiting: bool) {
        self.discount_own_pause(now);
        self.timers.restart(now, is_waiting);
    }

    /// `age` is how long ago a datagram reached this machine, if that is known.
    pub fn arrival(&mut self, now: Time, age: Option<Micros>) -> Arrival {
        self.discount_own_pause(now);
        Arrival {
            now,
            at: now - age.unwrap_or_default(),
            timed: age.is_some() || self.timers.is_attentive(now),
        }
    }

    /// Time in which this process did not run is not the peers' silence.
    fn discount_own_pause(&mut self, now: Time) {
        if let Some(pause) = self.timers.poll_pause(now) {
            for (_, link) in self.endpoint.links_mut() {
                link.discount_local_pause(now, pause);
            }
        }
    }

    /// On a host: callers come with the secret of its room or its invites.
    pub fn accept_secret(&mut self, secret: &Secret) {
        let keys = self.endpoint.handshakes_mut().keys_mut();
        if self.config.discoverable {
            keys.offer_alone(secret);
        } else {
            keys.demand(secret);
        }
    }

    /// Whether a caller must get no answer, which would show one who tries addresses that this is ours.
    pub fn is_hidden_from(&self, caller: &Route) -> bool {
        caller.is_direct() && self.endpoint.is_hidden() && !self.config.discoverable
    }

    pub fn remeasure_links(&mut self, now: Time) {
        for (_, link) in self.endpoint.links_mut() {
            link.paths().restart_measurement(now);
        }
    }

    pub fn dial(&mut self, now: Time, peer: PeerId, hello: Hello, routes: Vec<Route>) {
        self.endpoint.handshakes_mut().dial(peer, hello, routes);
        self.timers.wake(now);
    }

    /// Tells a spectator or a queued joiner why it is out, and retires its link.
    pub fn dismiss(&mut self, now: Time, link: LinkId, why: EndReason) {
        self.endpoint.link_mut(link).send_control(now, &ControlMessage::Expel(why));
        self.endpoint.retire(now, link);
    }

    /// Carries out what a history's sender has decided. Fails with why its reader has to go.
    pub fn act_for_history_reader(
        &mut self,
        now: Time,
        link: LinkId,
        action: SenderAction,
    ) -> Result<(), EndReason> {
        match (action, self.output.history_mut()) {
            (SenderAction::Command(command), _) => {
                self.endpoint.link_mut(link).execute(now, command)
            }
            (SenderAction::AskForSnapshot, Some(history)) => history.ask_for_snapshot(),
            (SenderAction::Dismiss(EndReason::NoSnapshot), Some(history)) => {
                history.note_missed_snapshot();
                return Err(EndReason::NoSnapshot);
            }
            (SenderAction::Dismiss(why), _) => return Err(why),
            (SenderAction::Nothing | SenderAction::AskForSnapshot, _) => {}
        }
        Ok(())
    }

    /// Finds each spectator a start, sends it what is new, or sends it away.
    pub fn serve_spectators(&mut self, now: Time, spectators: &mut Spectators) {
        // Backwards, since a spectator may be removed.
        for index in (0..spectators.senders().len()).rev() {
            let link = spectators.senders()[index].link();
            let history = self.output.history().expect("spectators come with a history");
            let action = spectators.poll(now, index, history, &self.endpoint.link(link).status());
            self.act_for_spectator(now, spectators, link, action);
        }
    }

    pub fn add_spectator(
        &mut self,
        now: Time,
        spectators: &mut Spectators,
        link: LinkId,
        takes_snapshots: bool,
    ) {
        self.endpoint.link_mut(link).set_activity(now, Activity::Streaming);
        spectators.add(now, link, takes_snapshots);
        self.serve_spectators(now, spectators);
    }

    pub fn act_for_spectator(
        &mut self,
        now: Time,
        spectators: &mut Spectators,
        link: LinkId,
        action: SenderAction,
    ) {
        if let Err(why) = self.act_for_history_reader(now, link, action)
            && spectators.remove(link)
        {
            self.dismiss(now, link, why);
        }
    }

    pub fn read_spectators_control(
        &mut self,
        now: Time,
        spectators: &mut Spectators,
        link: LinkId,
    ) -> Result<(), Malformed> {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        while spectators.contains(link)
            && let Some(message) = self.endpoint.link_mut(link).next_control(&mut buffer)?
        {
            let history = self.output.history().expect("spectators come with a history");
            let action = spectators.handle_control(link, &message, history);
            self.act_for_spectator(now, spectators, link, action);
        }
        Ok(())
    }

    /// The session is over, so the spectators get the rest of the history and then its goodbye.
    pub fn part_from_spectators(&mut self, now: Time, spectators: &Spectators, ending: Ending) {
        let Some(history) = self.output.history_mut() else { return };
        history.release_finished(now);
        for sender in spectators.senders() {
            let log_size = if sender.has_started() { history.end(HistoryFeed::Delayed) } else { 0 };
            let goodbye =
                Goodbye { ending, match_number: HISTORY_STREAM, log_size, successor: None };
            let link = self.endpoint.link_mut(sender.link());
            link.execute(now, LinkCommand::ExtendHistory(log_size));
            link.send_control(now, &ControlMessage::Goodbye(goodbye));
        }
    }

    /// Whether any has yet to get all that it may be sent.
    pub fn owes_spectators(&self, spectators: &Spectators) -> bool {
        let Some(history) = self.output.history() else { return false };
        let mut links = spectators.senders().iter().map(|it| self.endpoint.link(it.link()));
        links.any(|link| {
            !link.is_delivered(history.end(HistoryFeed::Delayed)) || link.bulk().is_sending_blob()
        })
    }

    /// How many bytes they are known to have, in all.
    pub fn delivered_to_spectators(&self, spectators: &Spectators) -> u64 {
        let links = spectators.senders().iter().map(|it| self.endpoint.link(it.link()).bulk());
        links.map(|bulk| bulk.stream_acked() + bulk.blob_acked()).sum()
    }

    /// Moves the next match's data along, between us and the peers that `link_to` has links for. Fails with
    /// a peer that no more can be taken from.
    pub fn sync_data(
        &mut self,
        now: Time,
        data_sync: &mut DataSync,
        (host, own): (Host, OwnSlots<'_>),
        link_to: &dyn Fn(PeerId) -> LinkId,
    ) -> Result<(), (PeerId, FetchError)> {
        for slot in Slot::all() {
            match data_sync.content(slot, host, own) {
                Some(SlotContent::Own(blob)) => self.output.store_own_data(slot, blob),
                Some(SlotContent::Offered(id)) => self.output.expect_data(slot, id),
                None => {}
            }
        }
        loop {
            let status = |peer| self.endpoint.link(link_to(peer)).status();
            match data_sync.poll(host, &|slot| own(slot), self.output.data(), status) {
                None => return Ok(()),
                Some(DataAction::Command(peer, command)) => {
                    self.endpoint.link_mut(link_to(peer)).execute(now, command)
                }
                Some(DataAction::Arrived(slot, blob)) => self.output.store_data(slot, &blob),
                Some(DataAction::Remeasure) => self.remeasure_links(now),
                Some(DataAction::Failed(peer, error)) => {
                    data_sync.remove_peer(peer);
                    return Err((peer, error));
                }
            }
        }
    }

    /// Plays a stream up to its next frame, opening or closing, or as far as it can be played.
    pub fn advance(
        &mut self,
        now: Time,
        player: &mut StreamPlayer,
    ) -> Result<StreamEvent, Malformed> {
        loop {
            let event = player.poll(self.output.data(), true)?;
            self.output.report_stream(now, &event, player);
            match event {
                StreamEvent::Announced(_)
                | StreamEvent::Checksum(..)
                | StreamEvent::LateChecksum { .. }
                | StreamEvent::Message(_)
                | StreamEvent::Verified(_)
                | StreamEvent::Incident(..) => {}
                _ => return Ok(event),
            }
        }
    }

    /// Gives a live stream's player what has been received.
    pub fn feed(&mut self, now: Time, playback: &mut StreamClient) {
        if let Some((link, ack)) = playback.feed() {
            self.endpoint.link_mut(link).execute(now, ack);
        }
    }

    /// Fetches what a live stream waits for, and then the `handover`, which it returns once that is here.
    pub fn fetch(
        &mut self,
        now: Time,
        playback: &mut StreamClient,
        mut handover: Option<BlobId>,
    ) -> Result<Option<Blob>, Ending> {
        let Some(link) = playback.receiver.as_ref().map(HistoryReceiver::link) else {
            return Ok(None);
        };
        let mut fetched = None;
        while let Some(step) =
            playback.poll_fetch(self.output.data(), handover, &self.endpoint.link(link).status())?
        {
            match step {
                FetchStep::Command(command) => self.endpoint.link_mut(link).execute(now, command),
                FetchStep::Complete(BlobKind::Data(slot), blob) => {
                    self.output.store_data(slot, &blob)
                }
                FetchStep::Complete(BlobKind::Snapshot, blob) => {
                    playback.player.handle_snapshot(blob)
                }
                FetchStep::Complete(BlobKind::Handover, blob) => {
                    handover = None;
                    fetched = Some(blob);
                }
            }
        }
        Ok(fetched)
    }

    /// What the game is told of an ending.
    pub fn explain(&self, ending: Ending, mismatch: Option<Mismatch>, agreed_frames: u32) -> End {
        let system_error = self.send_errors.cause().filter(|_| ending.reason.is_missing_reply());
        End {
            mismatch,
            system_error,
            was_invited: self.calls_by_invite,
            relay_refusal: self.relay_refusal,
            server_refusal: self.server_refusal,
            ..ending.after(agreed_frames)
        }
    }

    /// The session is over, so it dials nobody.
    pub fn hang_up(&mut self, now: Time) {
        self.endpoint.hang_up();
        self.timers.wake(now);
    }

    /// After a panic nothing can be trusted, so nothing more is sent.
    pub fn abort(&mut self, now: Time, ending: Ending) -> Shutdown {
        self.endpoint.abort();
        let stopped = self.output.record().stop_recording(RecordingStop::Finished);
        self.output.notify(stopped);
        let mut shutdown = Shutdown::begin(now, ending.after(0), false);
        shutdown.set_result(0);
        self.continue_shutdown(now, shutdown, false)
    }

    /// Tells the game of the end unless it `waits`, and in time silences the links and stops the timers.
    #[must_use]
    pub fn continue_shutdown(
        &mut self,
        now: Time,
        mut shutdown: Shutdown,
        waits: bool,
    ) -> Shutdown {
        self.output.notify(shutdown.poll_event(now, waits));
        if shutdown.poll_quiet(now) {
            for (_, link) in self.endpoint.links_mut() {
                link.set_activity(now, Activity::Silent);
            }
            self.timers.stop();
        }
        shutdown
    }
}
