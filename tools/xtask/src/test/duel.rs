//! The sample game, played by its own script on a virtual screen.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::cpp::CLANG_TIDY;
use crate::local_server::LocalServer;
use crate::player::{LIMIT, Player};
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

struct Screen {
    server: Child,
    display: String,
}

impl Screen {
    fn start(sh: &Shell) -> Result<Self> {
        // The server picks a free display, and names it once it is ready.
        let server = Command::new(XVFB.need(sh)?)
            .args("-displayfd 1 -nolisten tcp -noreset -screen 0 1280x720x24".split(' '))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut screen = Self { server, display: String::new() };
        let output = screen.server.stdout.as_mut().context("its output is piped")?;
        let number = BufReader::new(output).lines().next().context("Xvfb did not start")??;
        screen.display = format!(":{number}");
        Ok(screen)
    }

    /// Plays one match, unless `extra` says otherwise.
    fn script(&self, game: &Path, extra: &[&str]) -> Command {
        let mut command = Command::new(game);
        command.args(["--script", "1"]).args(extra);
        command.env("DISPLAY", &self.display).env("SDL_VIDEODRIVER", "x11");
        // Emulated OpenGL is far slower than none.
        command.env("SDL_RENDER_DRIVER", "software").env("SDL_FRAMEBUFFER_ACCELERATION", "0");
        command
    }

    /// Types into the only window, and presses Enter.
    fn enter(&self, sh: &Shell, text: &str) -> Result<()> {
        let xdotool = XDOTOOL.need(sh)?;
        let run = |arguments: &[&str]| {
            cmd!(sh, "{xdotool} {arguments...}").env("DISPLAY", &self.display).quiet().run()
        };
        // With no window manager, nothing else gives it the keyboard.
        run(&["search", "--sync", "--name", "framelock duel", "windowfocus", "--sync"])?;
        run(&["type", text])?;
        Ok(run(&["key", "Return"])?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn by_code(sh: &Shell, screen: &Screen, game: &Path) -> Result<()> {
    let (server, guests_screen) = (LocalServer::start(sh)?, Screen::start(sh)?);
    let start = |screen: &Screen, command: &[&str]| {
        let room = ["--server", &server.address, "--bind", "127.0.0.1"];
        Player::start(screen.script(game, command).args(room).args(SETTINGS))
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
        let said = guest.line_after("cannot connect: ")?;
        ensure!(said.contains(reason), "{typed} was refused with: {said}");
    }
    let refused = start(screen, &["join", &wrong])?.finish("script", Instant::now() + LIMIT);
    let said = refused.err().context("a script got in by a wrong code")?.to_string();
    ensure!(said.contains("no room has that code"), "{said}");
    let mut watcher = start(screen, &["spectate", &spectators_code, "--leave-at", "100"])?;

    guests_screen.enter(sh, &code.to_lowercase().replace('-', " "))?;
    let watched = watcher.finish("spectator", Instant::now() + LIMIT)?;
    ensure!(watched.contains("frames 100,"), "the spectator saw {watched}");
    pair::compare(host, guest)?;

    let mut host = start(screen, &["host"])?;
    let guest = start(screen, &["join", &host.line_after("room code ")?])?;
    pair::compare(host, guest)
}

pub fn test(sh: &Shell) -> Result<()> {
    let (screen, game) = (Screen::start(sh)?, play::build(sh)?);
    let duel = |host: &[&str], guest: &[&str]| {
        let [host, guest] = [host, guest].map(|options| screen.script(&game, options));
        pair::play(host, guest, &SETTINGS.map(String::from))
    };
    let alone = |extra: &[&str], expected: &str| {
        let output = screen.script(&game, extra).stderr(Stdio::inherit()).output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success() && said.contains(expected), "with {extra:?}:\n{said}");
        Ok(())
    };

    let replay = game.with_file_name("match.flk").display().to_string();
    duel(&["--script", "2", "--record", &replay], &["--script", "2"])
        .context("a match and a rematch")?;
    // Playback fails on the first checksum that differs from the recording's.
    alone(&["replay", &replay], "matches 1,")?;
    alone(&["--tick-rate", "240", "--leave-at", "300"], "frames 300,")?;

    let mishaps: [(&[&str], _, _); 3] = [
        (&["--leave-at", "120"], "guest", "OPPONENT LEFT"),
        (&["--script", "2"], "host", "OPPONENT LEFT"),
        (&["--corrupt-at", "120"], "guest", "DESYNC"),
    ];
    for (host, witness, banner) in mishaps {
        let said = duel(host, &[]).err().context("nobody noticed the mishap")?.to_string();
        let shown = said.contains(&format!("screen: {banner}"));
        ensure!(shown && said.contains(witness), "the {witness} never showed {banner}: {said}");
    }

    by_code(sh, &screen, &game).context("a match by code")?;

    let (tidy, flags, source) = (CLANG_TIDY.need(sh)?, play::compile_flags(sh)?, play::SOURCE);
    Ok(cmd!(sh, "{tidy} --quiet {source} -- {flags...}").run()?)
}
