//! Strangers behind symmetric NATs, whose match the server runs and records.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use super::Setup;
use super::lab::{Lab, NatKind, SERVER};
use crate::cc::{self, Linking};
use crate::library::Library;
use crate::local_server::{LocalServer, Recording};
use crate::process::Process;

const PLAYERS: usize = 4;

/// Four homes find a listed room, play, lose the player who opened it, take it back and finish.
pub fn test(
    sh: &Shell,
    lab: &mut Lab,
    library: &Library,
    player: &Path,
    command: &Path,
) -> Result<()> {
    let homes = (0..PLAYERS).map(|_| Ok(lab.add_home(NatKind::Symmetric)?.machine(0)));
    let machines: Vec<_> = homes.collect::<Result<_>>()?;
    let dir = sh.create_temp_dir()?;
    let mut serve = lab.command_as_user(sh, "server", command)?;
    serve.args(["serve", "--listen", ":3450", "--public-name", SERVER, "--record"]).arg(dir.path());
    let server = LocalServer::run(sh, &mut serve)?;
    let setup = Setup { lab, player, server_address: &server.address, relay_address: "" };

    let mut players = vec![setup.start(&machines[0], "host-room-listed-again", PLAYERS, "")?];
    players[0].expect("word ")?;
    for machine in &machines[1..] {
        // It is given no code, and has to find the room.
        let mut guest = setup.start(machine, "join-listed-again", PLAYERS, "")?;
        guest.expect("seated")?;
        players.push(guest);
    }
    play(&mut players).context("at first")?;

    players[0].send_line("ticket")?;
    let ticket = players[0].expect("ticket ")?;
    lab.kill_processes(&machines[0])?;
    for survivor in &mut players[1..] {
        survivor.expect("leader 1")?;
    }
    play(&mut players[1..]).context("without the opener")?;

    players[0] = setup.start(&machines[0], "rejoin-listed-again", PLAYERS, &ticket)?;
    players[0].line_after("resumed")?;
    play(&mut players).context("with the opener back")?;

    players[1].send_line("finish")?;
    let ends: Vec<_> =
        players.iter_mut().map(|it| it.expect("finished: ")).collect::<Result<_>>()?;
    let recording = Recording::wait_in(sh, dir.path())?;
    let Recording { replay, result } = &recording;
    println!("a listed room on the server: {result}");
    ensure!(ends.iter().all(|end| *end == recording.summary()), "the players have {ends:?}");
    ensure!(result["outcome"] == "finished" && result["differed"] == Value::Array(Vec::new()));
    for list in ["left", "joined"] {
        let seats = result[list].as_array().into_iter().flatten().map(|it| &it["seat"]);
        ensure!(seats.eq([0].iter()), "`{list}` does not name the opener alone");
    }

    let play_back =
        cc::build(sh, library, "tools/xtask/src/releases/play_back.c", Linking::Static)?;
    let played = cmd!(sh, "{play_back} {replay}").quiet().read()?;
    let text = |key: &str| result[key].as_str().unwrap_or_default();
    let expected = format!(
        " {} frames, id {}, digest {},",
        result["frames"],
        text("match_id"),
        text("digest")
    );
    ensure!(played.contains(&expected), "the replay gives {played}");
    Ok(())
}

/// Returns once their checksums have agreed for two seconds more.
fn play(players: &mut [Process]) -> Result<()> {
    for player in &mut *players {
        player.send_line("play 120")?;
    }
    players.iter_mut().try_for_each(|player| player.expect("paths ").map(drop))
}
