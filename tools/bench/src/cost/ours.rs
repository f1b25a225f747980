//! A framelock peer: encrypted, with adaptive delay.

use std::hint::black_box;
use std::time::Duration;

use anyhow::Result;
use framelock::{DelayMode, MAX_DATAGRAM_SIZE, Pacing, Player, Session, Step};

use super::{Peer, Wire};

struct Framelock {
    session: Session,
    seat: usize,
    wire: Wire,
}

pub fn start(seat: usize, wire: &Wire) -> Result<Box<dyn Peer>> {
    let config = framelock_sim::config(wire.peers() as u32, DelayMode::Adaptive, Pacing::Game);
    let session = Session::new(&config)?;
    session.add_local_player(seat as Player)?;
    for other in (0..wire.peers()).filter(|other| *other != seat) {
        session.add_external_player(other as Player, other as u64)?;
    }
    session.connect()?;
    Ok(Box::new(Framelock { session, seat, wire: wire.clone() }))
}

impl Peer for Framelock {
    fn turn(&mut self, now: Duration, input: u16) -> Result<bool> {
        let Self { session, seat, wire } = self;
        session.set_time(now)?;
        wire.receive(*seat, |from, sent, datagram| {
            let delivered = session.deliver_aged_datagram(from as u64, datagram, now - sent);
            delivered.expect("the transport is external");
        });
        session.push_local_input(*seat as Player, &input.to_le_bytes())?;
        session.poll_remote_input();
        let stepped = matches!(session.step_frame()?, Step::Frame(_));
        if stepped {
            for player in 0..wire.peers() {
                session.frame_input(player as Player, black_box(&mut [0; 2]))?;
            }
        }
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        while let Some(taken) = session.take_datagram(&mut buffer)? {
            wire.send(*seat, taken.route as usize, now, |out| out.extend(&buffer[..taken.size]));
        }
        Ok(stepped)
    }
}
