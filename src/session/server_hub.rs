//! The hub of one room, as `framelock serve` runs it: a session with no game, no seat and no socket.
//!
//! Times are since any fixed moment, and never go back.

use std::net::SocketAddr;
use std::time::Duration;

use super::hub::Hub;
pub use super::hub::{BlobUse, HubOperator};
use super::{ConnectMethod, Core, Seating};
use crate::api::config::Config;
use crate::api::event::{Event, State};
use crate::common::entropy::Entropy;
use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::replay::{FileHead, Recorder};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::hub_settings::{self, HubKeys};
use crate::format::wire::room::HostRequest;
use crate::format::wire::{Malformed, Route};

/// About as much of a recording as a crash can lose.
const RECORDING_INTERVAL: Micros = Micros::from_ms(1000);

fn time(now: Duration) -> Time {
    Time(Micros::from(now).0)
}

/// What the player who opens a room asks of its hub.
pub struct HubSpec {
    /// The server lowers what is beyond its limits.
    pub config: Config,
    keys: HubKeys,
    opener: u64,
    description: String,
    needs_key: bool,
}

impl HubSpec {
    /// Fails for another version's settings, and for any that no session can have.
    pub fn read(request: &HostRequest<'_>) -> Result<Self, Malformed> {
        let (config, keys) = hub_settings::read(request.hub.ok_or(Malformed)?)?;
        let Advertisement { description, needs_key, .. } =
            Advertisement::read(request.advertisement)?;
        Ok(Self { config, keys, opener: request.token, description: description.into(), needs_key })
    }
}

/// The advertisement and the hub's settings that a session with this config and one seat sends to open a room,
/// for the server's fuzzer and benchmark.
pub fn example_offer(config: &Config) -> [Vec<u8>; 2] {
    let advertisement =
        super::admission::advertise(config, 1, config.player_count as usize - 1, 0, false);
    [advertisement.write(&mut [0; _]).to_vec(), hub_settings::write(config, &HubKeys::default())]
}

/// How a room stands, for those who have yet to join it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HubStatus {
    pub advertisement: Vec<u8>,
    pub free_seats: u8,
    pub under_way: bool,
    /// It has no player, and expects none.
    pub is_deserted: bool,
}

/// The next bytes of a match's replay file.
pub struct RecordingPart {
    pub match_id: u64,
    pub bytes: Vec<u8>,
    /// With the last part: a bit for each peer that gave no checksums.
    pub end: Option<u32>,
}

struct Recording {
    match_id: u64,
    /// Its bytes are those that have yet to be given out.
    head: FileHead,
    due: Time,
}

pub struct ServerHub {
    core: Core,
    needs_key: bool,
    /// The largest replay, if matches are recorded.
    max_replay_size: Option<usize>,
    recording: Option<Recording>,
}

impl ServerHub {
    /// `seed` must be secret. `max_replay_size` is at least 64 KB.
    pub fn new(
        now: Duration,
        spec: HubSpec,
        max_replay_size: Option<usize>,
        seed: [u8; 32],
        operator: Box<dyn HubOperator>,
    ) -> Self {
        let now = time(now);
        // A guest could forge its state, so a replay that decides a result has none.
        let config = Config { key_frame_interval: 0, ..spec.config };
        let mut core = Core::new(&config, Entropy::new(seed));
        for seat in 0..config.player_count {
            core.add_player(seat, Seating::Open).expect("every seat is free");
        }
        core.connect(now, None, ConnectMethod::Address);
        core.role.common_mut().endpoint.handshakes_mut().keys_mut().demand_keys(spec.keys);
        let mut hub = Self { core, needs_key: spec.needs_key, max_replay_size, recording: None };
        hub.hub().run_on_server(now, spec.opener, &spec.description, operator);
        hub
    }

    /// `user_id` is that of the sender's login, if the server checks those.
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        (from, user_id): (SocketAddr, Option<u64>),
        datagram: &[u8],
        arrived_at: Duration,
    ) {
        self.hub().set_senders_login(user_id);
        let age = now.saturating_sub(arrived_at).into();
        self.core.handle_datagram(time(now), &Route::Udp(from), datagram, Some(age));
    }

    /// Runs the timers that are due, and writes the next datagram that is.
    pub fn poll_transmit(
        &mut self,
        now: Duration,
        out: &mut [u8; MAX_DATAGRAM_SIZE],
    ) -> Option<(SocketAddr, usize)> {
        loop {
            if let (Route::Udp(to), size) = self.core.poll_transmit(time(now), out)? {
                return Some((to, size));
            }
        }
    }

    /// To be called after each `poll_transmit` that gives nothing, since a recording has to begin before its
    /// match's first frame.
    pub fn poll_recording(&mut self, now: Duration) -> Option<RecordingPart> {
        let now = time(now);
        let is_closed = !self.core.is_recording();
        if let Some(recording) = self.recording.as_mut().filter(|it| is_closed || now >= it.due) {
            recording.due = now + RECORDING_INTERVAL;
            return self.take_recording(now, is_closed);
        }
        while let Some(event) = self.core.poll_event() {
            if let Event::MatchStarted(_) = event {
                self.start_recording(now);
            }
        }
        None
    }

    /// When `poll_transmit` next has something to do. `None` once the hub has closed.
    pub fn deadline(&self) -> Option<Duration> {
        let is_closed = self.core.state() == State::Ended;
        (!is_closed).then(|| Micros(self.core.deadline().0).into())
    }

    /// `None` once it is closing.
    pub fn status(&self, now: Duration) -> Option<HubStatus> {
        let hub = self.core.hub()?;
        let advertisement = Advertisement {
            description: hub.description(),
            needs_key: self.needs_key,
            ..hub.advertisement(time(now))?
        };
        Some(HubStatus {
            advertisement: advertisement.write(&mut [0; _]).to_vec(),
            free_seats: advertisement.free_seats,
            under_way: advertisement.under_way,
            is_deserted: hub.is_deserted(),
        })
    }

    /// It closes once no match is on.
    pub fn drain(&mut self) {
        self.hub().drain();
    }

    /// It says goodbye to its guests, and closes.
    pub fn stop(&mut self, now: Duration) {
        self.core.leave(time(now));
    }

    fn hub(&mut self) -> &mut Hub {
        self.core.hub_mut().expect("it has connected as one")
    }

    fn start_recording(&mut self, now: Time) {
        let (Some(capacity), Some(info)) = (self.max_replay_size, self.core.match_info()) else {
            return;
        };
        let head = FileHead::new(self.core.config(), &[]).expect("it has no metadata");
        let recorder = Recorder::new(self.core.config(), &head, capacity, 4096);
        if let (Ok(recorder), Ok(())) = (recorder, self.core.check_start_recording()) {
            self.core.start_recording(recorder);
            self.recording = Some(Recording { match_id: info.id, head, due: now });
        }
    }

    fn take_recording(&mut self, now: Time, is_closed: bool) -> Option<RecordingPart> {
        self.core.update_recording(now);
        let end = is_closed.then(|| self.hub().peers_without_checksums().bits());
        let (recording, recorder) = (self.recording.as_mut()?, self.core.recorder()?);
        let (FileHead { bytes, framer }, mut stream) = (&mut recording.head, Vec::new());
        let embedded_blobs = recorder.take(&mut stream);
        let part = embedded_blobs.map(|embedded_blobs| {
            embedded_blobs.write_around(&stream, framer, bytes);
            if recorder.is_complete() {
                framer.finish(bytes);
            }
            RecordingPart { match_id: recording.match_id, bytes: std::mem::take(bytes), end }
        });
        self.recording.take_if(|_| is_closed);
        part
    }
}
