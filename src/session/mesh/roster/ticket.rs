//! Checks a rejoin ticket against the view.

use super::votes::Votes;
use crate::api::event::{Denial, EndReason};
use crate::api::rules::Rule;
use crate::common::ids::PeerId;
use crate::format::wire::roster::MemberEntry;
use crate::format::wire::ticket::Claim;

/// `token` is the one that the claim's secret gives.
pub fn check(votes: Votes<'_>, claim: &Claim, token: u64) -> Result<PeerId, Denial> {
    let view = votes.view;
    if !view.rules.has(Rule::Rejoin) || claim.party != view.party {
        return Err(Denial::ForeignTicket);
    }
    // A lobby keeps nobody's seats, but a guest need not wait for its old session to time out.
    let is_guest = |it: &&MemberEntry| it.gone.is_none() && it.member.id() != view.leader;
    let mut entries = view.entries.iter().flatten().filter(|it| votes.in_match() || is_guest(it));
    let entry = entries.find(|it| it.member.seats == claim.seats).ok_or(Denial::StaleTicket)?;
    let peer = entry.member.id();
    let is_current =
        token == entry.member.token || token == entry.former && !votes.has_fetched_ticket(peer);
    let ending = entry.gone.or(votes.peer_states.ending_of(peer).map(|it| it.reason));
    if !is_current {
        let was_used = entry.former != 0 && claim.match_number == view.match_number;
        let is_superseded = was_used || token == entry.former;
        Err(if is_superseded { Denial::SupersededTicket } else { Denial::StaleTicket })
    } else if ending == Some(EndReason::Kicked) {
        Err(Denial::Kicked)
    } else if votes.has_leader_quorum() && peer == votes.acting_leader() {
        Err(Denial::Ended)
    } else {
        Ok(peer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::event::Ending;
    use crate::common::ids::peer;
    use crate::format::wire::roster::Member;
    use crate::session::mesh::roster::Roster;
    use crate::session::mesh::roster::tests::{in_a_lobby_with, in_a_match_with, member};

    fn claim(roster: &Roster, index: u8) -> Claim {
        let (party, seats) = (roster.view().party, member(index).seats);
        Claim::example(party, seats)
    }

    fn creators_ticket(roster: &Roster, index: u8) -> Result<PeerId, Denial> {
        roster.check_ticket(&claim(roster, index), member(index).token)
    }

    #[test]
    fn a_ticket_opens_its_own_seats_in_its_own_match() {
        let host = &in_a_match_with(3, &[Rule::Rejoin])[0];
        assert_eq!(creators_ticket(host, 2), Ok(peer(2)));
        assert_eq!(host.check_ticket(&claim(host, 1), member(2).token), Err(Denial::StaleTicket));
        assert_eq!(creators_ticket(host, 3), Err(Denial::StaleTicket));
    }

    #[test]
    fn in_a_lobby_only_a_guests_ticket_is_good() {
        let lobby = &in_a_lobby_with(3, &[Rule::Rejoin])[1];
        assert_eq!(creators_ticket(lobby, 2), Ok(peer(2)));
        assert_eq!(creators_ticket(lobby, 0), Err(Denial::StaleTicket));
    }

    #[test]
    fn a_ticket_is_foreign_to_other_players_and_where_there_are_no_tickets() {
        let host = &in_a_match_with(3, &[Rule::Rejoin])[0];
        let theirs = Claim { party: 99, ..claim(host, 2) };
        assert_eq!(host.check_ticket(&theirs, member(2).token), Err(Denial::ForeignTicket));
        assert_eq!(creators_ticket(&in_a_match_with(3, &[])[0], 2), Err(Denial::ForeignTicket));
    }

    #[test]
    fn a_kick_voids_the_ticket_before_the_cut() {
        let host = &mut in_a_match_with(3, &[Rule::Rejoin])[0];
        host.fence(peer(2), EndReason::Kicked);
        assert_eq!(creators_ticket(host, 2), Err(Denial::Kicked));
    }

    #[test]
    fn a_used_ticket_is_good_until_its_successor_is_fetched() {
        let returner = &mut in_a_match_with(3, &[Rule::Rejoin])[2];
        let new_session = MemberEntry::of(Member { token: 99, ..member(2) });
        returner.view.list(MemberEntry { former: member(2).token, ..new_session });
        assert_eq!(creators_ticket(returner, 2), Ok(peer(2)));
        returner.declare_ticket_fetched();
        assert_eq!(creators_ticket(returner, 2), Err(Denial::SupersededTicket));
        assert_eq!(returner.check_ticket(&claim(returner, 2), 99), Ok(peer(2)));
    }

    #[test]
    fn under_the_leaders_quorum_a_leader_returns_only_after_naming_a_successor() {
        let guest = &mut in_a_match_with(3, &[Rule::Rejoin, Rule::LeadersQuorum])[1];
        assert_eq!(creators_ticket(guest, 0), Err(Denial::Ended));
        guest.handle_goodbye(peer(0), Ending::new(EndReason::Left, peer(0)), Some(peer(1)));
        assert_eq!(creators_ticket(guest, 0), Ok(peer(0)));
    }
}
