//! A framelock peer: encrypted, with adaptive delay.

use std::hint::black_box;
use std::time::Duration;

use anyhow::Result;
use framelock::{DelayMode, MAX_DATAGRAM_SIZE, Pacing, Player, Session, Step};

use super::{MemoryLink, Peer};

struct Framelock {
    session: Session,
    seat: usize,
    link: MemoryLink,
}

pub fn start(seat: usize, link: &MemoryLink) -> Result<Box<dyn Peer>> {
    let config = framelock_sim::config(link.peers() as u32, DelayMode::Adaptive, Pacing::Game);
    let session = Session::new(&config)?;
    session.add_local_player(seat as Player)?;
    for other in (0..link.peers()).filter(|other| *other != seat) {
        session.add_external_player(other as Player, other as u64)?;
    }
    session.connect()?;
    Ok(Box::new(Framelock { session, seat, link: link.clone() }))
}

impl Peer for Framelock {
    fn tick(&mut self, now: Duration, input: u16) -> Result<bool> {
        let Self { session, seat, link } = self;
        session.set_time(now)?;
        link.receive(*seat, |from, sent, datagram| {
            let delivered = session.deliver_aged_datagram(from as u64, datagram, now - sent);
            delivered.expect("the transport is external");
        });
        session.push_local_input(*seat as Player, &input.to_le_bytes())?;
        session.poll_remote_input();
        let stepped = matches!(session.step_frame()?, Step::Frame(_));
        if stepped {
            for player in 0..link.peers() {
                session.frame_input(player as Player, black_box(&mut [0; 2]))?;
            }
        }
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        while let Some(taken) = session.take_datagram(&mut buffer)? {
            link.send(*seat, taken.route as usize, now, |out| out.extend(&buffer[..taken.size]));
        }
        Ok(stepped)
    }
}
