//! What hubs really take, beside what the server counts for them against `--max-hub-memory`.

use anyhow::Result;
use framelock_server::Settings;
use framelock_sim::{noise, secs};

use super::crowd::{self, Crowd};
use super::process::{Process, Programs};
use crate::table;

type Load = fn(&Process) -> Result<Crowd>;

pub fn run(programs: &Programs<'_>) -> Result<()> {
    let loads: [(&str, Load); 3] = [
        ("2 players, largest inputs", |server| play_noise(server, 16, 2)),
        ("32 players, largest inputs", |server| play_noise(server, 2, 32)),
        ("lobbies, largest match data", send_match_data),
    ];
    let mut rows = Vec::new();
    for (name, load) in loads {
        let server = programs.serve(None)?;
        let empty = server.resident_bytes()?;
        let _crowd = load(&server)?;
        let metrics = server.metrics()?;
        rows.push(vec![
            name.into(),
            metrics["hubs"].to_string(),
            format!("{:.1}", metrics["hub_memory_bytes"] / 1e6),
            format!("{:.1}", (server.peak_resident_bytes()? - empty) / 1e6),
        ]);
    }
    table::print(&["load", "hubs", "counted MB", "peak resident MB, less an idle server's"], rows);
    Ok(())
}

/// Every byte of input changes on every frame, for long enough to fill the history.
fn play_noise(server: &Process, matches: u32, players: u32) -> Result<Crowd> {
    let input_size = Settings::default().max_frame_size / players as usize;
    let config = crowd::config(server, players, input_size)?;
    let mut crowd = Crowd::new(1)?;
    for _ in 0..matches {
        crowd.add_match(&config)?;
    }
    let frames = Settings::default().history_size / (players as usize * input_size);
    crowd.run_until(|crowd| crowd.sessions().all(|it| it.stats().frames as usize > frames))?;
    Ok(crowd)
}

/// More hubs than the memory has room for, whose leaders keep changing the match's data.
fn send_match_data(server: &Process) -> Result<Crowd> {
    let config = crowd::config(server, 2, 2)?;
    let mut crowd = Crowd::new(1)?;
    for _ in 0..24 {
        crowd.open_room(&config)?;
    }
    for round in 0..4 {
        let data = noise(round, Settings::default().max_data_size);
        for session in crowd.sessions().filter(|it| it.end().is_none()) {
            session.set_match_data(&data)?;
        }
        crowd.run_for(secs(6))?;
    }
    Ok(crowd)
}
