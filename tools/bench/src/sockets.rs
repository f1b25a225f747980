//! Two processes on loopback UDP, to show that real sockets and timers match virtual time.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use framelock::{Config, DelayMode, Pacing, Player, Session, Step};
use framelock_sim::{ms, secs};

use crate::table;

const WARM_UP: Duration = secs(2);
const MEASURED: Duration = secs(30);
/// So that neither side's disconnect notice falls within the other's measurement.
const COOL_DOWN: Duration = secs(1);
const TIMEOUT: Duration = secs(10);
/// As in virtual time, a step this little late is not a freeze.
pub const SMOOTH: f64 = 1.02;

/// Hosts a match against a second copy of this program, and prints how both fared.
pub fn host() -> Result<()> {
    let session = connect(0, None)?;
    let port = session.local_port().context("a UDP session has a port")?;
    let guest = Command::new(env::current_exe()?)
        .args(["sockets", "join", &format!("127.0.0.1:{port}")])
        .stdout(Stdio::piped())
        .spawn()?;
    let ours = measure("host", &session, 0);
    drop(session);
    let guest = guest.wait_with_output()?;
    let ours = ours?;
    ensure!(guest.status.success(), "the guest failed ({})", guest.status);
    let theirs = String::from_utf8(guest.stdout)?.lines().map(String::from).collect();
    let heading =
        ["process", "delay, frames", "stalled, %", "frozen, %", "network thread, % of a core"];
    table::print(&heading, [ours, theirs]);
    Ok(())
}

/// The second process. It prints its row, a cell a line.
pub fn join(address: &str) -> Result<()> {
    println!("{}", measure("guest", &connect(1, Some(address))?, 1)?.join("\n"));
    Ok(())
}

fn connect(seat: Player, address: Option<&str>) -> Result<Session> {
    let mut config = Config::new(2, 2);
    config.delay_mode = DelayMode::Adaptive;
    config.pacing = Pacing::Tick;
    config.bind_address = "127.0.0.1:0".into();
    config.fake_link.lag = ms(30);
    let session = Session::new(&config)?;
    session.add_local_player(seat)?;
    session.add_remote_player(1 - seat, address)?;
    session.connect()?;
    Ok(session)
}

fn measure(name: &str, session: &Session, seat: Player) -> Result<Vec<String>> {
    next_frame(session, seat)?;
    play(session, seat, WARM_UP)?;
    let began = Instant::now();
    let before = session.stats();
    let busy_before = network_thread_time();
    let frozen = play(session, seat, MEASURED)?;
    let elapsed = began.elapsed();
    let after = session.stats();
    let busy_after = network_thread_time();
    // The other side may leave first, which is no failure by now.
    let _ = play(session, seat, COOL_DOWN);
    let percent = |part: Duration| format!("{:.2}", 100.0 * part.div_duration_f64(elapsed));
    Ok(vec![
        name.into(),
        after.delay_frames.to_string(),
        percent(after.stalled - before.stalled),
        percent(frozen),
        busy_after.zip(busy_before).map_or("unknown".into(), |(to, from)| percent(to - from)),
    ])
}

/// Plays for `span`, and returns the time lost to late steps.
fn play(session: &Session, seat: Player, span: Duration) -> Result<Duration> {
    let period = secs(1) / 60;
    let began = Instant::now();
    let mut last_step = began;
    let mut frozen = Duration::ZERO;
    while last_step - began < span {
        let stepped = next_frame(session, seat)?;
        if stepped - last_step > period.mul_f64(SMOOTH) {
            frozen += stepped - last_step - period;
        }
        last_step = stepped;
    }
    Ok(frozen)
}

fn next_frame(session: &Session, seat: Player) -> Result<Instant> {
    let give_up = Instant::now() + TIMEOUT;
    // A change every eighth frame is about a player's pace.
    let input = (session.stats().frames / 8) as u16;
    while Instant::now() < give_up {
        session.wait_for_frame(ms(100));
        session.push_local_input(seat, &input.to_le_bytes())?;
        session.poll_remote_input();
        match session.step_frame()? {
            Step::Frame(_) => return Ok(Instant::now()),
            Step::Ended => bail!("the match ended early: {:?}", session.end()),
            Step::Stalled | Step::NotReady => {}
        }
    }
    bail!("no frame came within {TIMEOUT:?}")
}

/// The processor time that the session's thread has used. Only Linux tells.
fn network_thread_time() -> Option<Duration> {
    let mut threads = fs::read_dir("/proc/self/task").ok()?.flatten().map(|entry| entry.path());
    let ours = threads.find(|thread| {
        fs::read_to_string(thread.join("comm")).is_ok_and(|name| name.trim() == "framelock")
    })?;
    let figures = fs::read_to_string(ours.join("schedstat")).ok()?;
    figures.split(' ').next()?.parse().ok().map(Duration::from_nanos)
}
