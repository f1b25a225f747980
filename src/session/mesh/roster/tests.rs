use super::*;
use crate::common::ids::{peer, seat};
use crate::common::units::Delay;
use crate::format::wire::Malformed;
pub const MATCH_START: MatchStart = MatchStart { seed: 7, delay: Delay(256) };
const NOW: Time = Time(0);

pub fn member(index: u8) -> Member {
    Member { seats: Seats::one(seat(index)), token: u64::from(index) + 1, user_id: 0 }
}

/// Acts on a roster's changes as a session with empty logs would, and returns them.
fn changes(roster: &mut Roster, now: Time) -> Vec<RosterChange> {
    let mut changes = Vec::new();
    while !matches!(changes.last(), Some(RosterChange::Out(_)))
        && let Some(change) = roster.poll_change(now)
    {
        if let RosterChange::Joined(member) = change {
            roster.handle_connected(member.id());
        }
        changes.push(change);
    }
    changes
}

/// Delivers messages among these rosters until there are none. Returns each one's changes.
fn exchange(rosters: &mut [Roster], now: Time) -> Vec<Vec<RosterChange>> {
    let mut all: Vec<_> = rosters.iter_mut().map(|roster| changes(roster, now)).collect();
    let count = rosters.len();
    for (from, to) in (0..8 * count * count).map(|turn| (turn / count % count, turn % count)) {
        let (sender, receiver) = (rosters[from].me().unwrap(), rosters[to].me().unwrap());
        while rosters[to].status(sender).is_some()
            && let Some(message) = rosters[from].poll_message(now, receiver)
        {
            rosters[to].handle_message(now, sender, &message).unwrap();
            all[to].extend(changes(&mut rosters[to], now));
        }
    }
    all
}

fn in_the_lobby(count: u8) -> Vec<Roster> {
    in_a_lobby_with(count, &[])
}

fn in_a_match(count: u8) -> Vec<Roster> {
    in_a_match_with(count, &[])
}

pub fn in_a_lobby_with(count: u8, rules: &[Rule]) -> Vec<Roster> {
    let mut rosters = vec![Roster::new(Seats::first(4), true); count.into()];
    rosters[0].create(NOW, member(0), rules.iter().copied().collect());
    for guest in 1..count {
        rosters[0].admit(NOW, MemberEntry::of(member(guest)), None);
        rosters[usize::from(guest)].enter(NOW, member(guest), member(0));
    }
    exchange(&mut rosters, NOW);
    rosters
}

pub fn in_a_match_with(count: u8, rules: &[Rule]) -> Vec<Roster> {
    let mut rosters = in_a_lobby_with(count, rules);
    for roster in rosters.iter_mut() {
        _ = roster.declare_set(true);
    }
    exchange(&mut rosters, NOW);
    rosters[0].start(NOW, MATCH_START);
    assert!(
        exchange(&mut rosters, NOW).iter().all(|it| it == &[RosterChange::Started(MATCH_START)])
    );
    rosters
}

#[test]
fn a_match_starts_only_when_all_are_set_for_the_present_view() {
    let mut rosters = in_the_lobby(2);
    for roster in rosters.iter_mut() {
        _ = roster.declare_set(true);
    }
    assert!(!rosters[0].may_start());
    exchange(&mut rosters, NOW);
    assert!(rosters[0].may_start() && !rosters[1].may_start());
    rosters[0].admit(NOW, MemberEntry::of(member(2)), None);
    assert!(!rosters[0].declare_set(true) && !rosters[0].may_start());
}

#[test]
fn in_the_lobby_the_leader_drops_a_guest_alone_and_a_guest_can_only_go() {
    let mut rosters = in_the_lobby(3);
    rosters[1].accuse(peer(2), Some(EndReason::TimedOut));
    assert_eq!(exchange(&mut rosters, NOW), [[]; 3]);
    rosters[0].accuse(peer(2), Some(EndReason::NeverReady));
    let removal =
        [RosterChange::Fenced, RosterChange::Removed].map(|it| it(peer(2), EndReason::NeverReady));
    assert_eq!(exchange(&mut rosters[..2], NOW), [removal; 2]);
    rosters[1].accuse(peer(0), Some(EndReason::TimedOut));
    let out = RosterChange::Out(Ending::new(EndReason::TimedOut, peer(0)));
    assert_eq!(changes(&mut rosters[1], NOW), [out]);
}

#[test]
fn a_replaced_member_is_removed_before_its_new_session_joins() {
    let mut rosters = in_the_lobby(3);
    let new_session = Member { token: 99, ..member(2) };
    rosters[0].admit(NOW, MemberEntry::of(new_session), Some(peer(2)));
    let [fenced, removed] =
        [RosterChange::Fenced, RosterChange::Removed].map(|it| it(peer(2), EndReason::TimedOut));
    assert_eq!(
        exchange(&mut rosters[..2], NOW),
        [[fenced, removed, RosterChange::Joined(new_session)]; 2]
    );
}

#[test]
fn a_log_is_cut_only_when_every_survivor_holds_the_same() {
    let mut rosters = in_a_match(3);
    rosters[0].fence(peer(2), EndReason::Kicked);
    rosters[0].handle_held(peer(2), 5);
    assert_eq!(
        exchange(&mut rosters[..2], NOW),
        [[RosterChange::Fenced(peer(2), EndReason::Kicked)]; 2]
    );
    assert!(rosters[0].held_by(peer(1)).eq([(peer(2), 0)]));
    rosters[1].handle_held(peer(2), 5);
    assert_eq!(
        exchange(&mut rosters[..2], NOW),
        [[RosterChange::Cut(peer(2), EndReason::Kicked)]; 2]
    );
}

#[test]
fn the_lowest_survivor_leads_once_the_leader_is_cut() {
    let mut rosters = in_a_match(4);
    for roster in rosters[1..].iter_mut() {
        roster.accuse(peer(0), Some(EndReason::TimedOut));
    }
    exchange(&mut rosters[1..], NOW);
    assert!(
        rosters[1..].iter().all(|roster| roster.view().leader == peer(1) && roster.is_stable())
    );
}

#[test]
fn a_view_that_no_correct_leader_issues_is_malformed() {
    let guest = &mut in_a_match(3)[1];
    let next = View { epoch: guest.view().epoch + 1, ..*guest.view() };
    let (mut unfenced_cut, mut stranger) = (next, next);
    unfenced_cut.entries[2] =
        Some(MemberEntry { gone: Some(EndReason::Left), ..MemberEntry::of(member(2)) });
    stranger.entries[3] = Some(MemberEntry::of(member(3)));
    let closed_early = View { stage: RosterStage::Lobby, ..next };
    for view in [unfenced_cut, stranger, closed_early, View { epoch: 99, ..next }] {
        assert_eq!(guest.handle_message(NOW, peer(0), &RosterMessage::View(view)), Err(Malformed));
    }
    let guest = &mut in_the_lobby(3)[1];
    let mut beyond_the_seats = View { epoch: 99, ..*guest.view() };
    beyond_the_seats.entries[9] = Some(MemberEntry::of(member(9)));
    assert_eq!(
        guest.handle_message(NOW, peer(0), &RosterMessage::View(beyond_the_seats)),
        Err(Malformed)
    );
    let from_a_guest = View { epoch: 99, leader: peer(2), ..*guest.view() };
    assert_eq!(
        guest.handle_message(NOW, peer(2), &RosterMessage::View(from_a_guest)),
        Err(Malformed)
    );
}

#[test]
fn a_guest_cannot_take_the_lead_by_closing_the_match() {
    let host = &mut in_a_match(3)[0];
    host.declare_set(true);
    let takeover = View { epoch: 99, leader: peer(1), stage: RosterStage::Lobby, ..*host.view() };
    assert_eq!(host.handle_message(NOW, peer(1), &RosterMessage::View(takeover)), Err(Malformed));
}
