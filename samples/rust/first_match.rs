//! A whole match through the Rust API: two sessions in one process, over loopback UDP.
//!
//! Run it with `cargo run --example first_match`.

use std::time::Duration;

use framelock::{Config, Error, Event, Pacing, Player, Session, Step};

const FRAMES: u32 = 120;

fn open(seat: Player, host: Option<&str>) -> Result<Session, Error> {
    let mut config = Config::new(2, 1);
    config.game_id = "first match 1".into();
    config.auto_ready = false; // Or a rematch would follow the finish at once.
    config.bind_address = "127.0.0.1:0".into();
    config.pacing = Pacing::Tick;
    config.fake_link.lag = Duration::from_millis(50);
    let session = Session::new(&config)?;
    session.add_local_player(seat)?;
    session.add_remote_player(1 - seat, host)?;
    session.connect()?;
    session.set_ready(true);
    Ok(session)
}

/// There is a result only once the other side has confirmed the last frame.
fn is_finished(session: &Session) -> bool {
    std::iter::from_fn(|| session.poll_event())
        .any(|event| matches!(event, Event::MatchFinished { .. }))
}

/// The game's final state, or `None` if the match ended early.
fn play(session: Session, seat: Player) -> Result<Option<u32>, Error> {
    let (mut state, mut played) = (0u32, 0);
    while !is_finished(&session) {
        session.wait_for_frame(Duration::from_millis(100));
        session.push_local_input(seat, &[(played / 7 + seat) as u8])?;
        session.poll_remote_input();
        match session.step_frame()? {
            Step::Frame(_) => played += 1,
            Step::Stalled | Step::NotReady => continue,
            Step::Ended if is_finished(&session) => break,
            Step::Ended => return Ok(None),
        }
        for player in 0..2 {
            let mut pad = [0];
            session.frame_input(player, &mut pad)?;
            state = state.wrapping_mul(31).wrapping_add(pad[0].into());
        }
        if played == FRAMES {
            session.finish_match(FRAMES - 1)?;
        }
    }
    println!("player {seat}: delay {}, checksum {state:08x}", session.stats().delay_frames);
    Ok(Some(state))
}

fn main() -> Result<(), Error> {
    let host = open(0, None)?;
    let guest = open(1, host.local_port().map(|port| format!("127.0.0.1:{port}")).as_deref())?;
    let guest = std::thread::spawn(|| play(guest, 1));
    let (ours, theirs) = (play(host, 0)?, guest.join().expect("the guest does not panic")?);
    assert!(ours.is_some() && ours == theirs);
    Ok(())
}
