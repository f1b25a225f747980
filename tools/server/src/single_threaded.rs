//! A server and all of its hubs in one, for the simulator, the tests and the fuzzer.

use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::server_hub::RecordingPart;

use crate::{HubOutput, Hubs, Port, Server, Settings};

const MAX_REPLAY_SIZE: usize = 16 << 20;

/// What the driver does with several threads, in one and with no clock.
pub struct SingleThreaded {
    /// The rooms.
    pub server: Server,
    /// Their hubs.
    pub hubs: Hubs,
    /// All that the hubs have recorded.
    pub recordings: Vec<RecordingPart>,
}

impl SingleThreaded {
    /// As [`Server::new`].
    pub fn new(settings: Settings, private_key: [u8; 32], seed: [u8; 32]) -> Self {
        let server = Server::new(settings, private_key, seed);
        Self { server, hubs: Hubs::new(Some(MAX_REPLAY_SIZE)), recordings: Vec::new() }
    }

    /// As [`Server::handle_datagram`], and then runs the hubs that are due.
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        port: Port,
        from: SocketAddr,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        if let Some(target) = self.server.handle_datagram(now, port, from, datagram, send) {
            self.hubs.handle_datagram(now, (target, from), datagram, now);
        }
        self.run_hubs(now, send);
    }

    /// To be called by [`Hubs::deadline`].
    pub fn run_hubs(&mut self, now: Duration, send: &mut impl FnMut(SocketAddr, &[u8])) {
        while let Some((room, command)) = self.server.poll_hub_command() {
            self.hubs.handle_command(now, room, command);
        }
        while self.hubs.run_next(now, send) {}
        while let Some((room, output)) = self.hubs.poll_output() {
            match output {
                HubOutput::Report(report) => self.server.handle_hub_report(now, room, report),
                HubOutput::Recording(part) => self.recordings.push(part),
            }
        }
    }

    /// As the first SIGTERM does.
    pub fn drain(&mut self, now: Duration) {
        self.server.drain();
        self.hubs.drain(now);
    }
}
