//! What the game, and those who search for one, are shown of a player.

use super::{Player, links_by_peer};
use crate::api::event::State;
use crate::api::rules::Rule;
use crate::api::stats::{MatchInfo, PlayerStats, Stats};
use crate::common::ids::{PeerId, Seat};
use crate::common::units::{Speed, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::roster::Member;
use crate::net::link::Quality;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::mesh::recovery::CatchUp;
use crate::session::stream::StreamPlayer;

impl Player {
    pub fn match_info(&self) -> Option<MatchInfo> {
        let info = self.history_player().map_or(self.runner.logs().info(), StreamPlayer::info)?;
        Some(MatchInfo {
            buffered_frames: info.buffered_frames + self.runner.frames_behind(),
            ..info
        })
    }

    fn qualities(&self) -> impl Iterator<Item = (PeerId, Quality)> {
        self.members.qualities(|link| self.common.endpoint.link(link).quality())
    }

    pub fn describe(&self, now: Time, stats: &mut Stats) {
        self.runner.describe(now, stats);
        stats.is_host = self.is_host();
        stats.joining = self.is_catching_up();
        stats.leader = self.roster.me().map(|_| self.roster.view().leader.into());
        if self.state() != State::Running {
            stats.speed_percent = Speed::NORMAL.percent().into();
        }
        let link_to = links_by_peer(&self.members, &self.common.endpoint);
        let (store, link_to) =
            (self.common.output.data(), |peer| link_to(peer).unwrap_or_default());
        stats.match_data_done = match self.catch_up.as_deref().map(CatchUp::receiver) {
            Some(receiver) => receiver.match_progress(store, &link_to(receiver.peer())),
            None => self.data_sync.progress(self.host(), store, link_to),
        };
        for (_, quality) in self.qualities() {
            quality.add_to(stats);
        }
    }

    pub fn describe_seat(&self, now: Time, seat: Seat, stats: &mut PlayerStats) {
        stats.local = self.seats.local().contains(seat);
        if stats.local {
            self.describe_member(self.me(), stats);
            stats.ready = self.roster.our_vote().ready;
            self.runner.describe_own_game(stats);
            stats.nat = self.common.endpoint.own_candidates().map(|it| it.nat).unwrap_or_default();
            return;
        }
        let mut members = self.roster.view().members();
        let holder = members.find(|it| it.seats.contains(seat) && self.members.contains(it.id()));
        if let Some(member) = holder {
            self.describe_member(*member, stats);
        }
        // A seat keeps the stalls of a holder that has gone.
        if let Some(peer) = holder.map(Member::id).or(self.roster.last_holder(seat)) {
            self.runner.describe_peer(now, peer, stats);
        }
    }

    fn describe_member(&self, member: Member, stats: &mut PlayerStats) {
        let peer = member.id();
        let quality = self
            .qualities()
            .find(|(it, _)| *it == peer)
            .map(|(_, quality)| quality)
            .unwrap_or_default();
        let candidates =
            self.members.link(peer).and_then(|link| self.common.endpoint.candidates_of(link));
        *stats = PlayerStats {
            peer: Some(peer.into()),
            user_id: member.user_id,
            seats: member.seats.bits(),
            ready: self.roster.is_ready(peer),
            interrupted: self.members.is_interrupted(peer),

            nat: candidates.map(|it| it.nat).unwrap_or_default(),
            match_data_done: self.data_sync.progress_of(peer),
            ..*stats
        };
        quality.describe(stats);
    }

    /// What a host tells those who have yet to join, less its game's description.
    pub fn advertisement(&self, now: Time) -> Option<Advertisement<'static>> {
        let takes_players = !self.roster.in_match() || self.roster.has_rule(Rule::LateJoin);
        let free_seats =
            if takes_players { self.seats.open().without(self.taken_seats(now)).len() } else { 0 };
        (self.is_host() && !matches!(self.phase, PlayerPhase::Created) && !self.is_over()).then(
            || {
                self.identity().advertise(
                    free_seats,
                    self.spectators.free_places(),
                    self.roster.in_match(),
                )
            },
        )
    }
}
