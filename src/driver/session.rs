//! Creating and dropping a session, and the calls that do not depend on its transport.

use std::io;
use std::sync::Arc;

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::address;
use super::clock::SessionClock;
use super::inner::{Inner, Shared};
use super::platform::{self, Background, Network};
use super::tick_loop::TickBudget;
use crate::Player;
use crate::api::config::{self, Config, FakeLink, Key, Transport};
use crate::api::error::{Cause, Error, fitting};
use crate::api::event::{End, Event, State};
use crate::api::stats::{PlayerStats, Stats};
use crate::common::entropy::Entropy;
use crate::common::units::Time;
use crate::net::discovery::server_list::ServerList;
use crate::net::endpoint::keys;
use crate::net::fake_link::Impairment;
use crate::session::{Core, Push, Step};

pub(super) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|cause| {
        Error(Cause::System { action: "supply random bytes", cause: io::Error::other(cause) })
    })
}

/// A fresh key, for the game's lobby to hand to every player.
pub fn generate_key() -> Result<Key, Error> {
    random()
}

/// The key for spectators of a session with this key. It cannot be used to join as a player, and
/// the players' key cannot be worked out from it.
pub fn derive_spectator_key(key: &Key) -> Key {
    keys::derive_spectator_key(key)
}

/// One machine's part in a match. Any method may be called from any thread.
///
/// Dropping it leaves the match. On UDP that waits at most 250 ms for the disconnect notice to get
/// through. It also waits for a recording's file to be complete, and up to 5 s for spectators to
/// get the end of a finished match.
pub struct Session {
    pub(super) shared: Arc<Shared>,

    pub(super) background: Background,
    pub(super) replay: super::replay::ReplayState,
    pub(super) tick_budget: Mutex<TickBudget>,
}

impl Session {
    /// Checks the config, and on UDP binds the socket.
    pub fn new(config: &Config) -> Result<Self, Error> {
        Self::check(config)?;
        let network = match config.transport {
            Transport::Udp => Some(Network::open(config)?),
            Transport::External => None,
        };
        Self::with_network(config, network, random()?)
    }

    pub(super) fn check(config: &Config) -> Result<(), Error> {
        config.validate()?;
        ServerList::of(config)?.names().try_for_each(|name| address::parse_remote(name).map(drop))
    }

    pub(super) fn with_network(
        config: &Config,
        network: Option<Network>,
        seed: [u8; 32],
    ) -> Result<Self, Error> {
        let serves_network =
            network.is_some() && config.network_thread && config.clock == config::Clock::System;
        let inner = |shared| Inner {
            core: Core::new(config, Entropy::new(seed)),
            shared,
            clock: SessionClock::new(config.clock),
            impairment: None,
            remotes: Vec::new(),
            buffer: [0; _],
            pending: None,
            sleeper_wakes_at: Time::LONG_AGO,
            waiter_polls_socket: false,
            stopping: false,
        };
        let shared = Arc::new_cyclic(|shared| Shared {
            inner: Mutex::new(inner(shared.clone())),
            changed: Condvar::new(),
            network,
            transport: config.transport,
            input_size: config.input_size,
        });
        let session = Self {
            background: Background::start(&shared, serves_network)?,
            shared,
            replay: Default::default(),
            tick_budget: Mutex::new(TickBudget::new(config.pacing)),
        };
        session.set_fake_link(config.fake_link)?;
        Ok(session)
    }

    /// The UDP port that was bound. `None` with the external transport, or in a browser.
    pub fn local_port(&self) -> Option<u16> {
        self.shared.network.as_ref()?.port()
    }

    /// Says whether this peer is ready for the next match to start; see [`Config::auto_ready`].
    pub fn set_ready(&self, ready: bool) {
        self.shared.update(|inner, now| inner.core.set_ready(now, ready));
    }

    /// Submits a local player's input for this tick. It is sent at once, and takes effect after the
    /// input delay.
    pub fn push_local_input(&self, player: Player, input: &[u8]) -> Result<Push, Error> {
        self.shared.update(|inner, now| inner.core.push(now, player, input))
    }

    /// Whether a push for this local player would be stored now, for a game that cannot build an input twice.
    /// While it is false, the tick needs no push.
    ///
    /// A match can end, or be paused, between this call and the push. Keep an input that is not stored, and push
    /// it the next time that this is true.
    pub fn wants_input(&self, player: Player) -> bool {
        self.shared.update(|inner, now| inner.core.wants_input(now, player))
    }

    /// Processes received datagrams, and runs timers. Never blocks.
    pub fn poll_remote_input(&self) {
        self.shared.update(|inner, now| match &self.shared.network {
            Some(network) => inner.receive(network),
            None => inner.core.run_timers(now),
        });
    }

    /// Advances to the next frame if every player's input for it is here.
    pub fn step_frame(&self) -> Result<Step, Error> {
        self.shared.update(|inner, now| inner.core.step(now))
    }

    /// Copies a player's input for the frame just stepped into the start of `out`.
    /// False, with zeros, if the seat is empty.
    #[inline]
    pub fn frame_input(&self, player: Player, out: &mut [u8]) -> Result<bool, Error> {
        self.copy_input(self.shared.inner.lock().core.frame_input(player)?, out)
    }

    #[inline]
    pub(super) fn copy_input(&self, input: Option<&[u8]>, out: &mut [u8]) -> Result<bool, Error> {
        let out = fitting(out, self.input_size())?;
        match input {
            Some(input) => out.copy_from_slice(input),
            None => out.fill(0),
        }
        Ok(input.is_some())
    }

    /// The size of one player's input, in bytes.
    pub fn input_size(&self) -> usize {
        self.shared.input_size
    }

    /// True from a stalled step until the missing input is in.
    pub fn is_stalled(&self) -> bool {
        self.shared.inner.lock().core.is_stalled()
    }

    /// While true, tick again at once, without drawing: a joiner is catching up, a hub's guest has
    /// fallen behind, a spectator has more than half a second buffered, or a replay has yet to step
    /// the target frame of a seek.
    pub fn is_behind(&self) -> bool {
        self.shared.with_core(|core, _| core.is_behind())
    }

    /// Under library pacing, run a tick while this is zero. Under game pacing it is only the
    /// time until one period after the last step.
    pub fn time_until_tick(&self) -> Duration {
        self.shared.with_core(|core, now| core.time_until_tick(now)).into()
    }

    /// Under sub-frame pacing, push input when this is zero. Otherwise the time until the tick.
    pub fn time_until_input(&self) -> Duration {
        self.shared.with_core(|core, now| core.time_until_input(now)).into()
    }

    /// The share of the current tick that has passed, 0 to 1, for drawing between two frames.
    pub fn tick_fraction(&self) -> f32 {
        self.shared.with_core(|core, now| core.tick_fraction(now))
    }

    /// How long the present tick is, as a multiple of the tick rate's period: 0.5 at double speed, and
    /// up to 2% off while library pacing brings the peers into phase. Stretch a frame's sound by it.
    pub fn tick_scale(&self) -> f32 {
        self.shared.with_core(|core, _| core.tick_scale())
    }

    /// Sets the manual clock. Any origin will do, but it never goes backwards.
    pub fn set_time(&self, time: Duration) -> Result<(), Error> {
        self.set_time_us(time.as_micros().try_into().unwrap_or(u64::MAX))
    }

    pub(crate) fn set_time_us(&self, time_us: u64) -> Result<(), Error> {
        let mut inner = self.shared.inner.lock();
        inner.clock.set_us(time_us)?;
        self.shared.changed.notify_all();
        if inner.waiter_polls_socket
            && let Some(network) = &self.shared.network
        {
            network.wake();
        }
        Ok(())
    }

    /// Changes the lag, jitter and loss that are added to what this session sends.
    pub fn set_fake_link(&self, settings: FakeLink) -> Result<(), Error> {
        settings.validate()?;
        match &mut self.shared.inner.lock().impairment {
            Some(impairment) => impairment.settings = settings,
            None if settings == FakeLink::default() => {}
            none => *none = Some(Impairment::new(settings, u64::from_le_bytes(random()?))),
        }
        Ok(())
    }

    /// Leaves. The last input and a disconnect notice are resent until acknowledged, for at most a
    /// second, while the state is [`State::Leaving`].
    pub fn leave(&self) {
        self.shared.update(|inner, now| inner.core.leave(now));
    }

    /// Where the session is in its life.
    pub fn state(&self) -> State {
        self.shared.with_core(|core, _| core.state())
    }

    /// Why the session is over, once it is.
    #[must_use = "this only asks; to end the session, call `leave`"]
    pub fn end(&self) -> Option<End> {
        self.shared.with_core(|core, _| core.ending())
    }

    /// The match's random seed, the same on every peer, once the match has started.
    pub fn seed(&self) -> Option<u64> {
        self.shared.with_core(|core, _| core.match_info().map(|info| info.seed))
    }

    /// The oldest event that has not been polled. Once 64 are queued, the oldest event whose
    /// information is also in the stats is dropped; other events are kept until the game reads
    /// them.
    pub fn poll_event(&self) -> Option<Event> {
        self.shared.with_core(|core, _| core.poll_event())
    }

    /// Statistics for the session as a whole.
    pub fn stats(&self) -> Stats {
        self.shared.with_core(|core, now| core.stats(now))
    }

    /// Statistics for one player, and the link to them.
    pub fn player_stats(&self, player: Player) -> Result<PlayerStats, Error> {
        self.shared.with_core(|core, now| core.player_stats(now, player))
    }

    pub(crate) fn abort(&self) {
        self.shared.abort();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        platform::close(self);
    }
}
