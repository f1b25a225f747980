//! A ggrs peer in lockstep mode. Its messages are serialised as its own UDP socket does it.

use std::hint::black_box;
use std::time::Duration;

use anyhow::Result;
use ggrs::{
    Message, NonBlockingSocket, P2PSession, PlayerType, PredictRepeatLast, SessionBuilder,
    SessionState,
};

use super::{MemoryLink, Peer};

const DELAY_FRAMES: usize = 2;

struct GgrsConfig;

impl ggrs::Config for GgrsConfig {
    type Input = u16;
    type InputPredictor = PredictRepeatLast;
    type State = ();
    type Address = usize;
}

struct Socket {
    seat: usize,
    link: MemoryLink,
}

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        // ggrs reads the system clock, and has no use for the time of sending.
        self.link.send(self.seat, *to, Duration::ZERO, |out| {
            bincode::serialize_into(out, message).expect("a vector takes any message");
        });
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let mut messages = Vec::new();
        self.link.receive(self.seat, |from, _, datagram| {
            messages.push((from, bincode::deserialize(datagram).expect("the wire is faultless")));
        });
        messages
    }
}

struct Ggrs {
    session: P2PSession<GgrsConfig>,
    seat: usize,
}

pub fn start(seat: usize, link: &MemoryLink) -> Result<Box<dyn Peer>> {
    let mut builder = SessionBuilder::new()
        .with_num_players(link.peers())?
        .with_max_prediction_window(0)
        .with_input_delay(DELAY_FRAMES);
    for player in 0..link.peers() {
        let kind = if player == seat { PlayerType::Local } else { PlayerType::Remote(player) };
        builder = builder.add_player(kind, player)?;
    }
    let session = builder.start_p2p_session(Socket { seat, link: link.clone() })?;
    Ok(Box::new(Ggrs { session, seat }))
}

impl Peer for Ggrs {
    fn tick(&mut self, _: Duration, input: u16) -> Result<bool> {
        if self.session.current_state() != SessionState::Running {
            self.session.poll_remote_clients();
            return Ok(false);
        }
        self.session.add_local_input(self.seat, input)?;
        // This polls too, and in lockstep mode its only request is to advance.
        Ok(!black_box(self.session.advance_frame()?).is_empty())
    }
}
