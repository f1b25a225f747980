//! A match's result, as one line of JSON. It is worked out from the replay, so the two cannot disagree, and a
//! match that was cut off gets its result in the same way.

use std::path::Path;
use std::time::SystemTime;

use framelock::{
    Config, EndReason, Error, Replay, ReplayIncident, ReplayInfo, Session, Step, Topology,
};
use serde_json::{Value, json};

/// What is not in the replay, and is known only to the server that ran the match.
#[derive(Clone, Copy)]
pub struct LiveFacts {
    pub checks_logins: bool,
    /// A bit for each peer, if the hub got as far as the match's end.
    pub peers_without_checksums: Option<u32>,
}

/// Ids are strings, since JavaScript's numbers do not hold 64 bits.
pub fn describe(path: &Path, facts: Option<LiveFacts>) -> Result<Value, Error> {
    let replay = Replay::open(path)?;
    let info = replay.info();
    let (match_id, digest) = id_and_digest(&replay)?;
    let mut users = info.user_ids.clone();
    let player = |users: &[u64], seat: u32| json!({ "seat": seat, "user_id": users[seat as usize].to_string() });
    let at = |mut player: Value, key: &str, frame: u32| {
        player[key] = frame.into();
        player
    };
    let players: Vec<_> = members(info.seats).map(|seat| player(&users, seat)).collect();
    let (mut joined, mut left, mut differed) = (Vec::new(), Vec::new(), Vec::new());
    for (next, incident) in replay.incidents() {
        match incident {
            ReplayIncident::Joined { seats, user_id, .. } => {
                for seat in members(seats) {
                    users[seat as usize] = user_id;
                    joined.push(at(player(&users, seat), "frame", next));
                }
            }
            ReplayIncident::Left { peer, reason, frame, .. } => {
                let mut departure = at(player(&users, peer), "empty_from", frame);
                departure["reason"] = crate::reason_name(reason).into();
                left.push(departure);
            }
            ReplayIncident::Desync { frame, peers, .. } => {
                let odd = members(peers).map(|peer| player(&users, peer));
                differed.extend(odd.map(|player| at(player, "after_frame", frame)));
            }
            _ => {}
        }
    }
    let unchecked = facts.and_then(|it| it.peers_without_checksums);
    let unchecked =
        unchecked.map(|peers| Vec::from_iter(members(peers).map(|it| player(&users, it))));
    let written_at = path.metadata().and_then(|it| it.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
    Ok(json!({
        "match_id": format!("{match_id:016x}"),
        "game_id": info.game_id,
        "outcome": outcome(info),
        "ended_at": written_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs(),
        "frames": info.frames,
        "verified_frames": info.verified_frames,
        "digest": format!("{digest:016x}"),
        "logins_checked": facts.map(|it| it.checks_logins),
        "players": players,
        "joined": joined,
        "left": left,
        "differed": differed,
        "gave_no_checksums": unchecked,
    }))
}

fn outcome(info: &ReplayInfo) -> &'static str {
    match info.broke_off.map(|end| end.reason) {
        _ if info.finished && !info.cut_short => "finished",
        None | Some(EndReason::HubLeft) => "cut_off",
        Some(_) => "abandoned",
    }
}

/// As a player's session has them after the last frame.
fn id_and_digest(replay: &Replay) -> Result<(u64, u64), Error> {
    let mut config = Config::new(0, 0);
    config.topology = Topology::Hub;
    let session = Session::play_back(replay, &config)?;
    while let Step::Frame(_) = session.step_frame()? {}
    Ok(session.match_info().map_or((0, 0), |info| (info.id, info.digest)))
}

fn members(bits: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS).filter(move |bit| bits >> bit & 1 == 1)
}
