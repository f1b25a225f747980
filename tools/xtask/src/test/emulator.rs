//! The libretro frontend, played between processes on a real NES core.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::cpp::{self, clang_tidy};
use crate::cc::{self, Linking};
use crate::library::{self, Library};
use crate::local_server::LocalServer;
use crate::play;
use crate::process::{MATCH_TIMEOUT, Process};
use crate::tools::{self, Source, Tool};

const SOURCE: &str = "samples/emulator/main.cpp";
const PARTS: &str = "tests/emulator/parts.cpp";

const CORE: Tool = Tool {
    program: "/usr/lib/x86_64-linux-gnu/libretro/nestopia_libretro.so",
    source: Source::Apt(&["libretro-nestopia"]),
    advice: "install Debian's libretro-nestopia",
};

const LIBRETRO_H: Tool = Tool {
    program: "/usr/include/libretro-common/libretro.h",
    source: Source::Apt(&["retroarch-dev"]),
    advice: "install Debian's retroarch-dev",
};

const CC65: Tool = Tool { program: "ca65", source: Source::Apt(&["cc65"]), advice: "install cc65" };

const ROM: &str = "pads.nes";
/// It runs at another rate too, which must not keep its owner from hearing which ROM the host has.
const OTHER_ROM: &str = "pal.nes";
const BAD_LINK: &str = "--lag 40 --jitter 15 --loss 5";
const BATTERY_SIZE: usize = 8192;
/// The bytes of the battery save in which the ROM keeps its CRC.
const CRC_SIZE: usize = 4;

/// The folder that holds the programs and the ROMs, and in which they run.
struct Fixture {
    dir: PathBuf,
}

impl Fixture {
    fn build(sh: &Shell, library: &Library, flags: &[String]) -> Result<Self> {
        let dir = library.scratch(sh, "emulator")?;
        let cc = cc::compiler(sh);
        let cxx = cpp::compiler(sh)?;
        let link = &cc::link_arguments(sh, library, Linking::Static, &dir)?;
        for (source, name) in [(SOURCE, "emulator"), (PARTS, "parts")] {
            cmd!(sh, "{cxx} -O1 {flags...} {source} -o {dir}/{name} {link...} -lSDL2")
                .quiet()
                .run()?;
        }
        let include = libretro_flag(sh)?;
        for core in ["forgetful", "battery"] {
            cmd!(
                sh,
                "{cc} -shared -fPIC {include} tests/emulator/{core}_core.c -o {dir}/{core}.so"
            )
            .quiet()
            .run()?;
        }
        for (rom, define) in [(ROM, None), (OTHER_ROM, Some("-DPAL"))] {
            cmd!(sh, "ca65 {define...} tests/emulator/pads.s -o {dir}/pads.o").quiet().run()?;
            cmd!(sh, "ld65 -C tests/emulator/pads.cfg {dir}/pads.o -o {dir}/{rom}")
                .quiet()
                .run()?;
        }
        Ok(Self { dir })
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.dir.join(name));
        command.current_dir(&self.dir).env("SDL_VIDEODRIVER", "dummy");
        command.env("SDL_AUDIODRIVER", "dummy");
        command
    }

    fn command(&self, core: &str, rom: &str, words: &str) -> Command {
        let mut command = self.program("emulator");
        command.args([core, rom, "--bind", "127.0.0.1", "--tickets", "."]).args(words.split(' '));
        command
    }

    fn start(&self, words: &str) -> Result<Process> {
        Process::start(&mut self.command(CORE.program, ROM, words))
    }

    fn expect_refusal(&self, core: &str, rom: &str, words: &str, reason: &str) -> Result<()> {
        let output = self.command(core, rom, words).output()?;
        let printed = String::from_utf8_lossy(&output.stderr);
        let is_clear = output.status.code() == Some(1) && printed.contains(reason);
        ensure!(is_clear, "in place of {reason:?} came {} and {printed:?}", output.status);
        Ok(())
    }
}

fn libretro_flag(sh: &Shell) -> Result<String> {
    Ok(format!("-isystem{}", LIBRETRO_H.need(sh)?.with_file_name("").display()))
}

/// What a program says as it ends.
struct Summary {
    counts: String,
    /// The frames played, and a hash of the RAM after them.
    outcome: String,
}

impl Summary {
    fn of(mut player: Process, name: &str) -> Result<Self> {
        let counts = player.line_after("shown ").with_context(|| format!("the {name}"))?;
        let outcome = player.finish(name, Instant::now() + MATCH_TIMEOUT)?;
        println!("{name}: {outcome}; shown {counts}");
        Ok(Self { counts: format!("shown {counts}"), outcome })
    }

    fn count(&self, name: &str) -> Result<f64> {
        let found = self.counts.split(", ").find_map(|part| part.strip_prefix(name));
        Ok(found.with_context(|| format!("no {name} in {}", self.counts))?.trim().parse()?)
    }

    /// The tolerance covers the audio queue's rate control, and ticks stretched to keep peers in
    /// phase.
    fn expect_samples_a_frame(&self, expected: f64) -> Result<()> {
        let made = self.count("samples made")? / self.count("shown")?;
        ensure!((made / expected - 1.0).abs() < 0.03, "{made} samples a frame, not {expected}");
        Ok(())
    }
}

fn bad_input_gets_a_clear_line(sh: &Shell, fixture: &Fixture, library: &Library) -> Result<()> {
    sh.write_file(fixture.dir.join("notes.txt"), "neither a core nor a ROM\n".repeat(9))?;
    let core = CORE.program;
    let not_a_core = library.shared().display().to_string();
    let cases = [
        ("missing.so", ROM, "--frames 1", "cannot load the core missing.so"),
        ("notes.txt", ROM, "--frames 1", "cannot load the core notes.txt"),
        (&not_a_core, ROM, "--frames 1", "is not a libretro core"),
        ("forgetful.so", ROM, "--frames 1", "Forgetful 1 cannot save its state"),
        (core, "missing.nes", "--frames 1", "cannot read the ROM missing.nes"),
        (core, "notes.txt", "--frames 1", "cannot play notes.txt"),
        (core, ROM, "--frames 1 --save notes.txt", "but pads.nes keeps 8192"),
        (core, ROM, "replay notes.txt", "replay"),
        (core, ROM, "--predict 31", "--predict takes a number from 1 to 30"),
    ];
    for (core, rom, words, reason) in cases {
        fixture.expect_refusal(core, rom, words, reason)?;
    }
    Ok(())
}

fn offline(sh: &Shell, fixture: &Fixture) -> Result<()> {
    let play = |words: &str| Summary::of(fixture.start(&format!("--frames 90 {words}"))?, words);
    let plain = play("--script 1")?;
    let checked = play("--script 1 --check")?;
    ensure!(checked.outcome == plain.outcome, "redoing frames changes the RAM");
    ensure!(checked.count("re-simulated")? > 600.0, "check mode re-simulated little");
    checked.expect_samples_a_frame(800.0).context("re-simulated frames are to be silent")?;

    let save = fixture.dir.join("offline.srm");
    sh.write_file(&save, [7; BATTERY_SIZE])?;
    let saved = play("--script 1 --speed 400 --save offline.srm")?;
    ensure!(saved.outcome != plain.outcome, "the save makes no difference");
    let written = sh.read_binary_file(&save)?;
    ensure!(written[..CRC_SIZE] != [7; CRC_SIZE], "the save was not written");
    ensure!(written[CRC_SIZE..] == [7; BATTERY_SIZE - CRC_SIZE], "the save was spoilt");
    Ok(())
}

/// The second match starts from the file that the first has written.
fn a_core_whose_state_lacks_the_battery_save(sh: &Shell, fixture: &Fixture) -> Result<()> {
    let start = |words: &str| Process::start(&mut fixture.command("battery.so", ROM, words));
    let save = fixture.dir.join("short.srm");
    sh.write_file(&save, [5; 20])?;
    for _ in 0..2 {
        let mut host =
            start(&format!("host 0 --script 1 --frames 90 --save short.srm {BAD_LINK}"))?;
        let port = host.line_after("listening on port ")?;
        let guest = start(&format!("join 127.0.0.1:{port} --script 2 --frames 90 {BAD_LINK}"))?;
        finish_and_compare(host, vec![(guest, "guest")])?;
        let written = sh.read_binary_file(&save)?;
        ensure!(written.len() == 256 && written[1..20] == [5; 19], "the save is now {written:?}");
    }
    Ok(())
}

/// At half speed, so each frame's sound has to last twice as long.
fn picture_and_sound(sh: &Shell, fixture: &Fixture) -> Result<()> {
    let mut command = fixture.command(CORE.program, ROM, "--script 1 --speed 50");
    command.env("SDL_AUDIODRIVER", "disk").env("SDL_DISKAUDIOFILE", "sound.raw");
    let mut player = Process::start(&mut command)?;
    player.line_after("frame 120 ")?;
    player.send_line("screenshot shot.bmp")?;
    player.send_line("quit")?;
    Summary::of(player, "half speed")?.expect_samples_a_frame(1600.0)?;
    let varies = |file: &Path| -> Result<bool> {
        let bytes = sh.read_binary_file(file)?;
        Ok(bytes.windows(2).filter(|pair| pair[0] != pair[1]).count() > 10_000)
    };
    ensure!(varies(&fixture.dir.join("shot.bmp"))?, "the picture is blank");
    ensure!(varies(&fixture.dir.join("sound.raw"))?, "the sound is silent");
    Ok(())
}

/// Both must stop on the same frame, with no predicted frame left.
fn pause(players: &mut [Process; 2], by: usize) -> Result<()> {
    players[by].send_line("pause")?;
    let mut places = Vec::new();
    for player in players {
        let frame = player.line_after("paused before frame ")?;
        let give_up = Instant::now() + MATCH_TIMEOUT;
        places.push(loop {
            player.send_line("where")?;
            let place = player.line_after("at frames ")?;
            if place.starts_with(&format!("{frame},")) && place.ends_with("predicted 0") {
                break place;
            }
            ensure!(Instant::now() < give_up, "paused before frame {frame}, but at {place}");
        });
    }
    ensure!(places[0] == places[1], "they paused at {places:?}");
    Ok(())
}

/// The next frame whose RAM the player reports, and that RAM.
fn next_report(player: &mut Process) -> Result<(u32, String)> {
    let line = player.line_after("frame ")?;
    let (frame, ram) = line.split_once(" RAM ").with_context(|| format!("it said {line}"))?;
    Ok((frame.parse()?, ram.to_owned()))
}

fn play_until(player: &mut Process, least: u32) -> Result<(u32, String)> {
    loop {
        let report = next_report(player)?;
        if report.0 >= least {
            return Ok(report);
        }
    }
}

fn finish_and_compare(host: Process, others: Vec<(Process, &str)>) -> Result<Summary> {
    let host = Summary::of(host, "host")?;
    for (player, name) in others {
        ensure!(Summary::of(player, name)?.outcome == host.outcome, "the {name}'s RAM differs");
    }
    Ok(host)
}

fn a_match_by_address_with_faults(sh: &Shell, fixture: &Fixture) -> Result<()> {
    sh.write_file(fixture.dir.join("host.srm"), [9; BATTERY_SIZE])?;
    let mut host = fixture
        .start(&format!("host 0 --script 1 --save host.srm --record match.flk {BAD_LINK}"))?;
    let address = format!("127.0.0.1:{}", host.line_after("listening on port ")?);
    let joining = format!("join {address} --script 2 --record guest.flk {BAD_LINK}");
    let hosts_rom = "the host's ROM is pads.nes";
    fixture.expect_refusal(CORE.program, OTHER_ROM, &joining, hosts_rom)?;

    let mut players = [host, fixture.start(&joining)?];
    let early = play_until(&mut players[0], 60)?;
    let watching = format!("spectate {address} --script 3 --record seen.flk {BAD_LINK}");
    let mut spectator = fixture.start(&watching)?;
    next_report(&mut spectator)?;
    fixture.expect_refusal(CORE.program, OTHER_ROM, &format!("spectate {address}"), hosts_rom)?;
    pause(&mut players, 0)?;
    players[1].send_line("pause")?;
    let (frame, _) = next_report(&mut players[1])?;

    players[1].kill()?;
    players[0].line_after("waiting for the guest")?;
    players[1] = fixture.start(&joining)?;
    players[1].line_after("rejoining")?;
    // Beyond the first key frame.
    let late = play_until(&mut players[1], 360.max(frame + 180))?;
    let [mut host, guest] = players;
    host.send_line("finish")?;
    let summary = finish_and_compare(host, vec![(guest, "guest"), (spectator, "spectator")])?;
    ensure!(summary.count("re-simulated")? > 0.0, "the host never mispredicted");
    summary.expect_samples_a_frame(800.0)?;

    fixture.expect_refusal(CORE.program, OTHER_ROM, "replay match.flk", hosts_rom)?;
    // These begin at a snapshot.
    for file in ["guest.flk", "seen.flk"] {
        let mut replay = fixture.start(&format!("replay {file} --script 1"))?;
        replay.send_line(&format!("seek {}", u32::MAX))?;
        ensure!(replay.line_after("over: ")? == summary.outcome, "{file} ends differently");
    }
    replay(fixture, &summary.outcome, &early, &late).context("the replay")
}

fn replay(
    fixture: &Fixture,
    outcome: &str,
    early: &(u32, String),
    late: &(u32, String),
) -> Result<()> {
    let mut replay = fixture.start("replay match.flk --script 1")?;
    let over = replay.line_after("over: ")?;
    ensure!(over == outcome, "it ended with {over}, and the match with {outcome}");
    replay.send_line("pause")?;
    for (frame, ram) in [late, early, late, early] {
        replay.send_line(&format!("seek {frame}"))?;
        ensure!(replay.line_after(&format!("frame {frame} RAM "))? == *ram, "at frame {frame}");
        replay.send_line("where")?;
        let place = replay.line_after("at frames ")?;
        ensure!(place.starts_with(&format!("{},", frame + 1)), "seek {frame} led to {place}");
    }
    replay.send_line(&format!("seek {}", late.0))?;
    replay.send_line("pause")?;
    ensure!(replay.line_after("over: ")? == outcome, "after seeking, it ends differently");
    replay.send_line("quit")?;
    Summary::of(replay, "replay").map(drop)
}

/// Here it is the host that is killed, and during a pause.
fn a_match_by_code(sh: &Shell, fixture: &Fixture) -> Result<()> {
    let server = LocalServer::start(sh)?;
    let room = format!("--server {} {BAD_LINK}", server.address);
    let hosting = format!("host --script 4 {room}");
    let mut host = fixture.start(&hosting)?;
    let code = host.line_after("room code ")?;
    let mut players = [host, fixture.start(&format!("join {code} --script 5 {room}"))?];
    play_until(&mut players[0], 60)?;
    pause(&mut players, 1)?;

    players[0].kill()?;
    players[1].line_after("waiting for the host")?;
    players[0] = fixture.start(&hosting)?;
    players[1].line_after("the host is back")?;
    let [mut host, mut guest] = players;
    guest.send_line("pause")?;
    next_report(&mut host)?;
    guest.send_line("finish")?;
    finish_and_compare(host, vec![(guest, "guest")]).map(drop)
}

pub fn test(sh: &Shell) -> Result<()> {
    tools::need_linux()?;
    CORE.need(sh)?;
    CC65.need(sh)?;
    let mut flags = play::compile_flags(sh)?;
    flags.push(libretro_flag(sh)?);
    let library = library::build(sh)?;
    let fixture = Fixture::build(sh, &library, &flags)?;

    ensure!(fixture.program("parts").status()?.success(), "{PARTS} failed");
    bad_input_gets_a_clear_line(sh, &fixture, &library)?;
    offline(sh, &fixture).context("offline")?;
    a_core_whose_state_lacks_the_battery_save(sh, &fixture).context("a separate battery save")?;
    picture_and_sound(sh, &fixture).context("picture and sound")?;
    a_match_by_address_with_faults(sh, &fixture).context("a match by address")?;
    a_match_by_code(sh, &fixture).context("a match by code")?;

    Ok(clang_tidy(sh)?.args([SOURCE, "--"]).args(flags).run()?)
}
