//! What loss costs a player whose datagrams go by a WebSocket, beside one on UDP.

use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use framelock::{Config, Pacing, PathKind, Session, Step, Topology};
use framelock_sim::{ms, secs};

use super::lossy_network::{self, LOCAL, Link};
use super::process::Process;
use crate::sockets::SMOOTH;
use crate::table;

/// From a player to the server, so that two players are 30 ms apart, as in virtual time.
const ONE_WAY: Duration = ms(15);
const LOSS: f64 = 0.02;
const WARM_UP: Duration = secs(10);
const MEASURED: Duration = secs(60);
/// So that neither side leaves within the other's measurement.
const COOL_DOWN: Duration = secs(2);
const TIMEOUT: Duration = secs(20);
const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
const FRAMES_PER_CHANGE: u32 = 8;

/// Runs this program again in a network namespace of its own, which has no route out.
pub fn run(ours: &str) -> Result<()> {
    let mut unshare = Command::new("unshare");
    unshare.args(["--net", "--map-root-user"]).arg(env::current_exe()?);
    let status = unshare
        .args(["gateway-loss", ours, "in-namespace"])
        .status()
        .context("cannot run unshare")?;
    ensure!(
        status.success(),
        "it failed; it needs the right to make a network namespace and a TUN device"
    );
    Ok(())
}

/// All the matches run at once. In each, the guest has the link of its row, and the host has clean UDP.
pub fn run_in_namespace(ours: &str) -> Result<()> {
    let links = [(false, 0.0), (true, 0.0), (false, LOSS), (true, LOSS)];
    let links = links.map(|(blocks_udp, loss)| Link { loss, blocks_udp });
    let addresses = lossy_network::start(links.into(), ONE_WAY)?;
    let dir = tempfile::tempdir()?;
    let mut serve = Command::new(ours);
    serve.args(["serve", "--listen", &format!("{LOCAL}:0"), "--key-file"]);
    let server = &Process::serve(serve.arg(dir.path().join("server.key")))?;
    let clean = addresses[0];
    let rows = thread::scope(|scope| {
        let start = |(link, address): (Link, Ipv4Addr)| {
            let play = |topology| {
                scope.spawn(move || play_match(server, topology, clean, (link, address)))
            };
            (link, [Topology::Mesh, Topology::Server].map(play))
        };
        let running = Vec::from_iter(links.into_iter().zip(addresses).map(start));
        let row = |(link, matches): (Link, [thread::ScopedJoinHandle<'_, _>; 2])| {
            let carrier = if link.blocks_udp { "WebSocket" } else { "UDP" };
            let mut row = vec![format!("{carrier}, {:.0}% loss", 100.0 * link.loss)];
            for playing in matches {
                let cells: Result<[String; 2]> = playing.join().ok().context("a match panicked")?;
                row.extend(cells?);
            }
            Ok(row)
        };
        running.into_iter().map(row).collect::<Result<Vec<_>>>()
    })?;
    let heading = [
        "lag, ms / frozen, %",
        "mesh: this player",
        "the other",
        "server's hub: this player",
        "the other",
    ];
    table::print(&heading, rows);
    Ok(())
}

/// Returns the guest's figures, and the host's.
fn play_match(
    server: &Process,
    topology: Topology,
    clean: Ipv4Addr,
    (link, address): (Link, Ipv4Addr),
) -> Result<[String; 2]> {
    let session = |by: Ipv4Addr| -> Result<_> {
        let mut config = Config::new(2, 2);
        config.topology = topology;
        config.pacing = Pacing::Tick;
        // On one machine they would find a direct path.
        config.share_addresses = false;
        config.server_address =
            server.server_address()?.replace(&LOCAL.to_string(), &by.to_string());
        Ok(Session::new(&config)?)
    };
    let (host, guest) = (session(clean)?, session(address)?);
    host.add_local_player(0)?;
    host.add_open_seat(1)?;
    host.open_room()?;
    let code = loop {
        ensure!(host.end().is_none(), "no room was opened: {:?}", host.end());
        match host.room_code()? {
            Some(code) => break code,
            None => thread::sleep(ms(10)),
        }
    };
    guest.join_room(&code, 1)?;
    thread::scope(|scope| {
        let hosting = scope.spawn(|| measure(&host));
        let (guests, path) = measure(&guest)?;
        ensure!((path == PathKind::WebSocket) == link.blocks_udp, "the guest's path is {path:?}");
        Ok([guests, hosting.join().ok().context("the host panicked")??.0])
    })
}

fn measure(session: &Session) -> Result<(String, PathKind)> {
    let mut player = Player { session, input: 0, unshown: VecDeque::new(), lags: Vec::new() };
    player.step()?;
    player.play(WARM_UP)?;
    player.lags.clear();
    let frozen = player.play(MEASURED)?;
    ensure!(!player.lags.is_empty(), "no input was shown");
    // A change on the pad waits half a frame to be sampled.
    let lag = player.lags.iter().sum::<Duration>() / player.lags.len() as u32 + PERIOD / 2;
    let path = session.stats().path;
    // The other side may leave first, which is no failure by now.
    _ = player.play(COOL_DOWN);
    Ok((
        format!(
            "{:.0} / {:.2}",
            lag.as_secs_f64() * 1e3,
            100.0 * frozen.div_duration_f64(MEASURED)
        ),
        path,
    ))
}

struct Player<'a> {
    session: &'a Session,
    /// It counts up.
    input: u16,
    /// Each change that no frame has shown yet, with the time at which it was given.
    unshown: VecDeque<(u16, Instant)>,
    lags: Vec<Duration>,
}

impl Player<'_> {
    /// Plays for `span`, and returns the time lost to late steps.
    fn play(&mut self, span: Duration) -> Result<Duration> {
        let began = Instant::now();
        let (mut last_step, mut frozen) = (began, Duration::ZERO);
        while last_step - began < span {
            self.step()?;
            let gap = last_step.elapsed();
            if gap > PERIOD.mul_f64(SMOOTH) {
                frozen += gap - PERIOD;
            }
            last_step += gap;
        }
        Ok(frozen)
    }

    fn step(&mut self) -> Result<()> {
        let (session, give_up) = (self.session, Instant::now() + TIMEOUT);
        while Instant::now() < give_up {
            session.wait_for_frame(ms(100));
            let Some(seat) = session.local_player(0) else { continue };
            let input = (session.stats().frames / FRAMES_PER_CHANGE) as u16;
            if input != self.input {
                self.input = input;
                self.unshown.push_back((input, Instant::now()));
            }
            session.push_local_input(seat, &input.to_le_bytes())?;
            session.poll_remote_input();
            match session.step_frame()? {
                Step::Frame(_) => {
                    let mut shown = [0; 2];
                    session.frame_input(seat, &mut shown)?;
                    let count = self
                        .unshown
                        .partition_point(|(input, _)| *input <= u16::from_le_bytes(shown));
                    self.lags.extend(self.unshown.drain(..count).map(|(_, at)| at.elapsed()));
                    return Ok(());
                }
                Step::Ended => bail!("the match ended early: {:?}", session.end()),
                Step::Stalled | Step::NotReady => {}
            }
        }
        bail!("no frame came within {TIMEOUT:?}")
    }
}
