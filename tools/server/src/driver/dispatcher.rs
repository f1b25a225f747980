//! Takes each datagram that comes in to the server or to its hub.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::clock::Clock;
use super::hub_threads::HubThreads;
use super::outbox::Outbox;
use crate::{Port, Server};

pub struct Dispatcher {
    pub server: Server,
    pub hubs: HubThreads,
    pub clock: Clock,
    /// In the order of [`Port`].
    outboxes: [Outbox; 2],
}

impl Dispatcher {
    pub fn new(server: Server, hubs: HubThreads, outboxes: [Outbox; 2]) -> Self {
        Self { server, hubs, clock: Clock::start(), outboxes }
    }

    /// `to` is the local address that it was sent to. True if it was for a hub. Any answer waits for `flush`.
    pub fn handle_datagram(
        &mut self,
        port: Port,
        (from, to): (SocketAddr, Option<IpAddr>),
        datagram: &[u8],
    ) -> bool {
        let (now, outbox) = (self.clock.now(), &mut self.outboxes[port as usize]);
        outbox.note_local_ip(now, from, to);
        let send = &mut |to, datagram: &[u8]| outbox.push(to, datagram);
        let target = self.server.handle_datagram(now, port, from, datagram, send);
        self.send_hub_commands();
        target.inspect(|target| self.hubs.send_datagram(*target, from, to, datagram)).is_some()
    }

    pub fn flush(&mut self) {
        for outbox in &mut self.outboxes {
            outbox.flush();
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        while let Some((room, report)) = self.hubs.poll_report() {
            self.server.handle_hub_report(now, room, report);
        }
        self.server.run_timers(now);
        self.send_hub_commands();
        for outbox in &mut self.outboxes {
            outbox.run_timers(now);
        }
        self.clock.catch_up();
    }

    /// The datagrams that the system would not send.
    pub fn unsent(&self) -> u64 {
        self.outboxes[0].unsent()
    }

    fn send_hub_commands(&mut self) {
        while let Some((room, command)) = self.server.poll_hub_command() {
            self.hubs.send_command(room, command);
        }
    }
}
