//! The parts that a player and a viewer both have.

use super::events::Events;
use super::parting::Parting;
use super::send_errors::SendErrors;
use super::snapshots::Snapshots;
use super::timers::Timers;
use crate::api::config::Config;
use crate::api::event::{End, Ending, Mismatch, RecordingStop};
use crate::common::entropy::Entropy;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::Time;
use crate::format::blob::Blob;
use crate::format::replay::{Incident, KeyFrame, Opening};
use crate::format::wire::Route;
use crate::format::wire::handshake::Hello;
use crate::lockstep::data::DataStore;
use crate::lockstep::history::MatchRecord;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::Endpoint;

pub struct Base {
    pub config: Config,
    pub endpoint: Endpoint,
    pub data: DataStore,
    pub record: MatchRecord,
    pub snapshots: Snapshots,
    pub events: Events,
    pub timers: Timers,
    pub send_errors: SendErrors,
    pub entropy: Entropy,
}

impl Base {
    pub fn new(config: Config, record: MatchRecord, mut entropy: Entropy) -> Self {
        Self {
            endpoint: Endpoint::new(&config, entropy.fork()),
            data: DataStore::default(),
            record,
            snapshots: Snapshots::default(),
            events: Events::new(),
            timers: Timers::new(config.tick_rate.period()),
            send_errors: SendErrors::new(),
            entropy,
            config,
        }
    }

    /// For a session that turns out to watch. It may well have been given the players' config, but
    /// it serves nobody.
    pub fn for_viewer(&mut self) -> Self {
        let config = Config { max_spectators: 0, ..self.config.clone() };
        let mut base = Self::new(config, self.record.hand_over(), self.entropy.fork());
        std::mem::swap(&mut base.events, &mut self.events);
        base
    }

    /// Before there is any link or recording: takes on the host's settings.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        self.endpoint.reconfigure(&config);
        self.record.reconfigure(&config);
        self.timers = Timers::new(config.tick_rate.period());
        self.timers.wake(now);
        self.config = config;
    }

    /// A match begins, with the data that is held.
    pub fn open_match(&mut self, opening: Opening) {
        self.snapshots = Snapshots::default();
        self.events.push_any(self.record.open(opening, self.data.blobs()));
    }

    /// Likewise for one that is under way. The game loads the snapshot with its first frame.
    pub fn resume_match(&mut self, now: Time, key_frame: KeyFrame) {
        self.snapshots = Snapshots::default();
        self.snapshots.load_before(key_frame.bookmark.place.next, key_frame.snapshot.clone());
        self.events.push_any(self.record.resume(now, key_frame, self.data.blobs()));
    }

    /// The game is to go on from this state, which is then the record's too.
    pub fn load_state(&mut self, now: Time, timeline: &Timeline, state: Blob) {
        self.snapshots.load_before(timeline.gate.next(), state.clone());
        self.record.mark(now, &timeline.key_frame(state), self.data.blobs());
    }

    /// Tells the game and the record of something that has happened before the frame `next`.
    pub fn report(&mut self, incident: Incident, next: Frame) {
        self.events.push(incident.event(next));
        self.events.push_any(self.record.note(incident));
    }

    /// What the game is told of an ending.
    pub fn explain(&self, ending: Ending, mismatch: Option<Mismatch>, agreed_frames: u32) -> End {
        let system_error = self.send_errors.cause().filter(|_| ending.reason.is_a_silence());
        End { mismatch, system_error, ..ending.after(agreed_frames) }
    }

    pub fn dial(&mut self, now: Time, peer: PeerId, hello: Hello, routes: Vec<Route>) {
        self.endpoint.handshakes_mut().dial(peer, hello, routes);
        self.timers.wake(now);
    }

    /// The session is over.
    pub fn close(&mut self, now: Time) {
        self.endpoint.hang_up();
        self.timers.wake(now);
    }

    pub fn abort(&mut self, now: Time, ending: Ending) -> Parting {
        self.endpoint.abort();
        self.events.push_any(self.record.stop_recording(RecordingStop::Finished));
        let mut parting = Parting::begin(now, ending.after(0));
        parting.conclude(0);
        self.follow_parting(now, &mut parting, false);
        parting
    }

    /// Tells the game of the end unless it is to `wait`, and in time stops all timers.
    pub fn follow_parting(&mut self, now: Time, parting: &mut Parting, wait: bool) {
        self.events.push_any(parting.announce(now, wait));
        parting.fall_quiet_if_due(now, &mut self.endpoint);
        if parting.is_quiet() {
            self.timers.stop();
        }
    }
}
