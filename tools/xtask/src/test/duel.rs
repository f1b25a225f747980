//! The sample game, played by its own script on a virtual screen.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, TempDir, cmd};

use crate::bindings::cpp::clang_tidy;
use crate::local_server::LocalServer;
use crate::process::{MATCH_TIMEOUT, Process};
use crate::tools::{Source, Tool};
use crate::{pair, play};

const XVFB: Tool =
    Tool { program: "Xvfb", source: Source::Apt(&["xvfb"]), advice: "install the xvfb package" };

const XDOTOOL: Tool = Tool {
    program: "xdotool",
    source: Source::Apt(&["xdotool"]),
    advice: "install the xdotool package",
};

/// Four times as fast as people play, over a link with jitter and loss.
const SETTINGS: [&str; 8] = ["--tick-rate", "240", "--lag", "5", "--jitter", "5", "--loss", "3"];

struct VirtualDisplay {
    server: Child,
    display: String,
    tickets: TempDir,
}

impl VirtualDisplay {
    fn start(sh: &Shell) -> Result<Self> {
        let tickets = sh.create_temp_dir()?;
        // The server picks a free display, and names it once it is ready.
        let server = Command::new(XVFB.need(sh)?)
            .args("-displayfd 1 -nolisten tcp -noreset -screen 0 1280x720x24".split(' '))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut screen = Self { server, display: String::new(), tickets };
        let output = screen.server.stdout.as_mut().context("its output is piped")?;
        let number = BufReader::new(output).lines().next().context("Xvfb did not start")??;
        screen.display = format!(":{number}");
        Ok(screen)
    }

    /// Plays one match, unless `extra` says otherwise.
    fn script(&self, game: &Path, extra: &[&str]) -> Command {
        let mut command = Command::new(game);
        command.args(["--script", "1"]).args(extra).arg("--tickets").arg(self.tickets.path());
        command.env("DISPLAY", &self.display).env("SDL_VIDEODRIVER", "x11");
        // Emulated OpenGL is far slower than none.
        command.env("SDL_RENDER_DRIVER", "software").env("SDL_FRAMEBUFFER_ACCELERATION", "0");
        command
    }

    /// Runs xdotool on the only window.
    fn xdotool(&self, sh: &Shell, action: &[&str]) -> Result<()> {
        let xdotool = XDOTOOL.need(sh)?;
        let run = |arguments: &[&str]| {
            cmd!(sh, "{xdotool} {arguments...}").env("DISPLAY", &self.display).quiet().run()
        };
        // With no window manager, nothing else gives it the keyboard.
        run(&["search", "--sync", "--name", "framelock duel", "windowfocus", "--sync"])?;
        Ok(run(action)?)
    }

    /// Types into the only window, and presses Enter.
    fn enter(&self, sh: &Shell, text: &str) -> Result<()> {
        self.xdotool(sh, &["type", text])?;
        self.xdotool(sh, &["key", "Return"])
    }

    /// The tickets that its windows have saved.
    fn tickets(&self, sh: &Shell) -> Result<Vec<PathBuf>> {
        let mut files = sh.read_dir(self.tickets.path())?;
        files.retain(|file| file.extension().is_some_and(|it| it == "ticket"));
        Ok(files)
    }
}

impl Drop for VirtualDisplay {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn by_code(sh: &Shell, screen: &VirtualDisplay, game: &Path) -> Result<()> {
    let server = LocalServer::start(sh)?;
    let guests_screen = VirtualDisplay::start(sh)?;
    let start = |screen: &VirtualDisplay, command: &[&str]| {
        let room = ["--server", &server.address, "--bind", "127.0.0.1"];
        Process::start(screen.script(game, command).args(room).args(SETTINGS))
    };
    let mut host = start(screen, &[])?;
    host.line_after("screen: MENU")?;
    screen.enter(sh, "")?;
    let code = host.line_after("room code ")?;
    let spectators_code = host.line_after("spectator code ")?;
    host.line_after(&format!("screen: {code}"))?;

    let mut guest = start(&guests_screen, &[])?;
    guest.line_after("screen: MENU")?;
    let wrong = format!("{}{}", &code[..8], if code.ends_with('2') { '3' } else { '2' });
    for (typed, reason) in [("k7qm", "eight letters"), (&wrong, "no room has that code")] {
        guests_screen.enter(sh, typed)?;
        let printed = guest.line_after("cannot connect: ")?;
        ensure!(printed.contains(reason), "{typed} was refused with: {printed}");
    }
    let refused =
        start(screen, &["join", &wrong])?.finish("script", Instant::now() + MATCH_TIMEOUT);
    let printed = refused.err().context("a script got in by a wrong code")?.to_string();
    ensure!(printed.contains("no room has that code"), "{printed}");
    let mut watcher = start(screen, &["spectate", &spectators_code, "--leave-at", "100"])?;

    guests_screen.enter(sh, &code.to_lowercase().replace('-', " "))?;
    let watched = watcher.finish("spectator", Instant::now() + MATCH_TIMEOUT)?;
    ensure!(watched.contains("frames 100,"), "the spectator saw {watched}");
    pair::compare(host, guest)?;

    let mut host = start(screen, &["host"])?;
    let guest = start(screen, &["join", &host.line_after("room code ")?])?;
    pair::compare(host, guest)
}

/// By quick play, from the command line and from the menu, and then by the list of rooms.
fn with_strangers(sh: &Shell, screen: &VirtualDisplay, game: &Path, topology: &str) -> Result<()> {
    let guests_screen = VirtualDisplay::start(sh)?;
    let start = |screen: &VirtualDisplay, server: &LocalServer, command: &[&str]| {
        let room = ["--server", &server.address, "--bind", "127.0.0.1", "--topology", topology];
        Process::start(screen.script(game, command).args(room).args(SETTINGS))
    };
    let server = LocalServer::start(sh)?;
    let first = start(screen, &server, &["quick"])?;
    let mut second = start(&guests_screen, &server, &[])?;
    second.line_after("screen: MENU")?;
    guests_screen.xdotool(sh, &["key", "Down", "Down", "Return"])?;
    pair::compare(first, second)?;

    // A new server, on which the last room cannot linger.
    let server = LocalServer::start(sh)?;
    let mut host = start(screen, &server, &["host", "--list", "on the roof"])?;
    let code = host.line_after("room code ")?;
    let mut guest = start(&guests_screen, &server, &["rooms"])?;
    let listed = guest.line_after("listed: ")?;
    ensure!(listed == format!("{code}, free, on the roof"), "the list shows {listed}");
    guests_screen.xdotool(sh, &["key", "Escape"])?;
    guest.line_after("screen: MENU")?;
    guests_screen.xdotool(sh, &["key", "Down", "Down", "Down", "Return"])?;
    guest.line_after("listed: ")?;
    guests_screen.xdotool(sh, &["key", "Return"])?;
    pair::compare(host, guest)
}

/// Kills the guest and then the host, which `--hang-at` holds in mid-fight, and starts each again.
/// They must finish in agreement.
fn kill_each_in_turn(mut players: [Process; 2], mut commands: [Command; 2]) -> Result<()> {
    for (victim, observer) in [(1, 0), (0, 1)] {
        players[victim].line_after("hanging")?;
        players[victim].kill()?;
        players[observer].line_after(&format!("screen: PLAYER {} IS AWAY", victim + 1))?;
        players[victim] = Process::start(&mut commands[victim])?;
    }
    let [host, guest] = players;
    pair::compare(host, guest)
}

const HOST_HANGS: [&str; 2] = ["--hang-at", "280"];
const GUEST_HANGS: [&str; 2] = ["--hang-at", "180"];

/// A window that finds a copy of the ticket of a guest who still plays is refused.
fn a_second_copy_keeps_the_ticket(sh: &Shell, game: &Path) -> Result<()> {
    let hosts = VirtualDisplay::start(sh)?;
    let guests = VirtualDisplay::start(sh)?;
    let seconds = VirtualDisplay::start(sh)?;
    let start = |screen: &VirtualDisplay, words: &[&str]| {
        Process::start(screen.script(game, words).args(["--bind", "127.0.0.1"]).args(SETTINGS))
    };
    let mut host = start(&hosts, &["host", "0", "--pause-at", "90"])?;
    let address = format!("127.0.0.1:{}", host.line_after("listening on port ")?);
    let mut guest = start(&guests, &["join", &address])?;
    guest.line_after("screen: PAUSED BY P1")?;
    let file = guests.tickets(sh)?.pop().context("the guest saved no ticket")?;
    sh.copy_file(file, seconds.tickets.path())?;

    let mut second = start(&seconds, &["join", &address])?;
    let printed = second.line_after("cannot rejoin")?;
    ensure!(printed.contains("still in the match"), "the ticket was refused with{printed}");
    ensure!(second.finish("second copy", Instant::now() + MATCH_TIMEOUT).is_err(), "it got in");
    ensure!(seconds.tickets(sh)?.len() == 1, "it removed a ticket that is in use");
    guests.xdotool(sh, &["key", "p"])?;
    pair::compare(host, guest)
}

/// Rejoins by address, with a pause before the crashes and a rematch after them. Then checks that
/// the guest's first ticket, stale and then damaged, does not keep it from a new match.
fn rejoin_by_address(sh: &Shell, screen: &VirtualDisplay, game: &Path) -> Result<()> {
    let guests_screen = VirtualDisplay::start(sh)?;
    let command = |screen: &VirtualDisplay, words: &[&str], extra: &[&str]| {
        let mut command = screen.script(game, words);
        command.args(["--bind", "127.0.0.1"]).args(SETTINGS).args(extra);
        command
    };
    let mut hosting =
        command(screen, &["host", "0", "--script", "2", "--pause-at", "90"], &HOST_HANGS);
    let mut host = Process::start(&mut hosting)?;
    let port = host.line_after("listening on port ")?;
    let address = format!("127.0.0.1:{port}");
    let mut joining = command(&guests_screen, &["join", &address, "--script", "2"], &GUEST_HANGS);
    let mut guest = Process::start(&mut joining)?;

    host.line_after("screen: PAUSED BY YOU")?;
    guest.line_after("screen: PAUSED BY P1")?;
    let file = guests_screen.tickets(sh)?.pop().context("the guest saved no ticket")?;
    let ticket = sh.read_binary_file(&file)?;
    #[cfg(unix)]
    {
        let mode = std::os::unix::fs::MetadataExt::mode(&file.metadata()?);
        ensure!(mode & 0o777 == 0o600, "the ticket's mode is {mode:o}");
    }
    guests_screen.xdotool(sh, &["key", "p"])?;

    kill_each_in_turn([host, guest], [hosting, joining])?;
    ensure!(guests_screen.tickets(sh)?.is_empty(), "a clean exit left its ticket");

    for (bytes, reason) in [(&ticket[..], "ticket"), (&ticket[..20], "damaged")] {
        sh.write_file(&file, bytes)?;
        let mut host = Process::start(&mut command(screen, &["host", &port], &[]))?;
        host.line_after("listening on port ")?;
        let mut guest = Process::start(&mut command(&guests_screen, &["join", &address], &[]))?;
        let printed = guest.line_after("cannot rejoin")?;
        ensure!(printed.contains(reason), "the ticket was refused with{printed}");
        pair::compare(host, guest)?;
    }
    Ok(())
}

/// Both start at the menu, so only the lock on a ticket tells whose it is.
fn rejoin_by_code(sh: &Shell, screen: &VirtualDisplay, game: &Path) -> Result<()> {
    let server = LocalServer::start(sh)?;
    let guests_screen = VirtualDisplay::start(sh)?;
    let mut commands = [(screen, HOST_HANGS), (&guests_screen, GUEST_HANGS)].map(|(own, hangs)| {
        let mut command = own.script(game, &hangs);
        command.args(["--server", &server.address, "--bind", "127.0.0.1"]).args(SETTINGS);
        command.arg("--tickets").arg(guests_screen.tickets.path());
        command
    });
    let mut host = Process::start(&mut commands[0])?;
    host.line_after("screen: MENU")?;
    screen.enter(sh, "")?;
    let code = host.line_after("room code ")?;
    let mut guest = Process::start(&mut commands[1])?;
    guest.line_after("screen: MENU")?;
    guests_screen.enter(sh, &code)?;
    kill_each_in_turn([host, guest], commands)?;
    ensure!(guests_screen.tickets(sh)?.is_empty(), "a clean exit left its ticket");
    Ok(())
}

/// The guest is killed after the first match, and is back for the second.
fn rejoin_between_matches(screen: &VirtualDisplay, game: &Path) -> Result<()> {
    let start = |words: &[&str]| {
        Process::start(screen.script(game, words).args(["--bind", "127.0.0.1"]).args(SETTINGS))
    };
    let mut host = start(&["host", "0", "--script", "2"])?;
    let address = format!("127.0.0.1:{}", host.line_after("listening on port ")?);
    let mut guest = start(&["join", &address, "--script", "2", "--idle-after", "1"])?;
    guest.line_after("idling")?;
    // The peers close a match a round trip after its last frame, and no event says when.
    std::thread::sleep(Duration::from_secs(2));
    guest.kill()?;
    let mut guest = start(&["join", &address])?;
    guest.line_after("screen: REJOINING")?;
    pair::compare(host, guest)
}

/// On a link too slow for the delay, both press R during a pause, and the host again during another.
fn predict(sh: &Shell, screen: &VirtualDisplay, game: &Path) -> Result<()> {
    let guests_screen = VirtualDisplay::start(sh)?;
    let start = |screen: &VirtualDisplay, words: &[&str]| {
        let link = ["--bind", "127.0.0.1", "--mode", "fixed", "--delay", "2", "--lag", "12"];
        Process::start(screen.script(game, words).args(SETTINGS).args(link))
    };
    let mut host = start(screen, &["host", "0", "--pause-at", "30"])?;
    let address = format!("127.0.0.1:{}", host.line_after("listening on port ")?);
    let mut guest = start(&guests_screen, &["join", &address, "--pause-at", "500"])?;
    guest.line_after("screen: PAUSED BY P1")?;
    guests_screen.xdotool(sh, &["key", "r"])?;
    for pauser in ["YOU", "P2"] {
        host.line_after(&format!("screen: PAUSED BY {pauser}"))?;
        screen.xdotool(sh, &["key", "r", "p"])?;
    }
    let give_up = Instant::now() + MATCH_TIMEOUT;
    let ends = [host.finish("host", give_up)?, guest.finish("guest", give_up)?];
    println!("host:  {}\nguest: {}", ends[0], ends[1]);
    ensure!(
        !ends.iter().any(|end| end.contains("re-simulated 0,")),
        "one of them re-simulated no frame"
    );
    let [ours, theirs] = ends.each_ref().map(|end| Some(end.split_once("checksum ")?.1));
    ensure!(ours.is_some() && ours == theirs, "the checksums differ");
    Ok(())
}

pub fn test(sh: &Shell) -> Result<()> {
    let screen = VirtualDisplay::start(sh)?;
    let game = play::build(sh)?;
    let duel = |host: &[&str], guest: &[&str]| {
        let [host, guest] = [host, guest].map(|options| screen.script(&game, options));
        pair::play(host, guest, &SETTINGS.map(String::from))
    };
    let alone = |extra: &[&str], expected: &str| {
        let output = screen.script(&game, extra).stderr(Stdio::inherit()).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.success() && printed.contains(expected),
            "with {extra:?}:\n{printed}"
        );
        Ok(())
    };

    let replay = game.with_file_name("match.flk").display().to_string();
    duel(&["--script", "2", "--record", &replay], &["--script", "2"])
        .context("a match and a rematch")?;
    // Playback fails on the first checksum that differs from the recording's.
    alone(&["replay", &replay], "matches 1,")?;
    alone(&["--tick-rate", "240", "--leave-at", "300"], "frames 300, re-simulated 0,")?;

    let failures: [(&[&str], _, _); 3] = [
        (&["--leave-at", "120"], "guest", "OPPONENT LEFT"),
        (&["--script", "2"], "host", "OPPONENT LEFT"),
        (&["--corrupt-at", "120"], "guest", "DESYNC"),
    ];
    for (host, observer, banner) in failures {
        let printed = duel(host, &[]).err().context("nobody noticed the failure")?.to_string();
        let shown = printed.contains(&format!("screen: {banner}"));
        ensure!(
            shown && printed.contains(observer),
            "the {observer} never showed {banner}: {printed}"
        );
    }

    predict(sh, &screen, &game).context("prediction")?;
    rejoin_between_matches(&screen, &game).context("rejoining between matches")?;
    by_code(sh, &screen, &game).context("a match by code")?;
    for topology in ["mesh", "server"] {
        with_strangers(sh, &screen, &game, topology)
            .with_context(|| format!("strangers, with the topology {topology}"))?;
    }
    rejoin_by_address(sh, &screen, &game).context("rejoining by address")?;
    rejoin_by_code(sh, &screen, &game).context("rejoining by code")?;
    a_second_copy_keeps_the_ticket(sh, &game).context("a second copy of the game")?;

    let flags = play::compile_flags(sh)?;
    Ok(clang_tidy(sh)?.args([play::SOURCE, "--"]).args(flags).run()?)
}
