//! The data that a match starts from.

use super::Session;
use crate::Player;
use crate::api::config::within;
use crate::api::error::Error;
use crate::common::units::{MAX_MATCH_DATA_SIZE, MAX_PLAYER_DATA_SIZE};
use crate::format::blob::Blob;
use crate::lockstep::data::Data;

impl Session {
    /// On the host, while no match is running: gives the save, level or rules that the next match
    /// starts from. It is copied, and is reused for rematches until it is replaced; an empty one
    /// removes it. The start waits until every player has it.
    pub fn set_match_data(&self, data: &[u8]) -> Result<(), Error> {
        within("the match data's size", data.len() as f64, 0, MAX_MATCH_DATA_SIZE as u32)?;
        let blob = Blob::copy_of(data)?;
        self.shared.update(|inner, now| inner.core.set_match_data(now, blob))
    }

    /// The match's data, which is complete before frame 0 for players, spectators and replays.
    /// [`Stats`](crate::Stats) has the progress, and [`Event::MatchData`](crate::Event::MatchData)
    /// reports its arrival.
    pub fn match_data(&self) -> Data {
        self.shared.with_core(|core, _| core.match_data())
    }

    /// While no match is running: gives the name, character or deck of this machine's `index`th
    /// seat, counted as in [`Session::local_player`], so that it can be given before joining. Data
    /// that was set by the time this peer became ready is guaranteed to be in the match.
    pub fn set_local_player_data(&self, index: u32, data: &[u8]) -> Result<(), Error> {
        within("the player data's size", data.len() as f64, 0, MAX_PLAYER_DATA_SIZE as u32)?;
        let blob = Blob::copy_of(data)?;
        self.shared.update(|inner, now| inner.core.set_local_player_data(now, index, blob))
    }

    /// As [`Session::match_data`], for any seat.
    pub fn player_data(&self, player: Player) -> Result<Data, Error> {
        self.shared.with_core(|core, _| core.player_data(player))
    }
}
