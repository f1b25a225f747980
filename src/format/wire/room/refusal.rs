//! Why a room server refuses.

use crate::api::event::EndReason;

/// Those from `MaxRooms` to `MaxDataSize` are named after the server's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RoomRefusal {
    /// No room has had it lately, or it is a spectators' code and the caller came to play.
    WrongCode = 1,
    /// Its host has left or fallen silent.
    Closed,
    /// The room has as many members as it can have.
    Full,
    /// The server finishes its matches, and starts no more.
    Stopping,
    /// The settings for a hub are of another version, or invalid.
    OtherVersion,
    MaxRooms,
    RoomsPerCaller,
    Guesses,
    MaxGuesses,
    MaxHubs,
    HubsPerCaller,
    MaxSeats,
    SeatsPerCaller,
    MaxHubMemory,
    HubMemoryPerCaller,
    MaxFrameSize,
    MaxDataSize,
    NoToken,
    MalformedToken,
    ForgedToken,
    ExpiredToken,
    EarlyToken,
    LongLivedToken,
    OtherUsersToken,
}

use RoomRefusal::*;

/// In the order of their codes, each with its cause and fix.
const ALL: [(RoomRefusal, &str); 24] = [
    (WrongCode, "no room has that code"),
    (Closed, "the room has closed"),
    (Full, "the room is full"),
    (Stopping, "the server is stopping, and starts no new match; try again later"),
    (OtherVersion, "the server runs the hubs of another version of framelock"),
    (MaxRooms, "the server is at its limit --max-rooms; try again in a minute"),
    (RoomsPerCaller, "this network is at the server's limit --rooms-per-caller"),
    (Guesses, "this network is at the server's limit --guesses-per-minute; wait a minute"),
    (MaxGuesses, "the server is at its limit --max-guesses-per-minute; wait a minute"),
    (MaxHubs, "the server is at its limit --max-hubs; try again in a minute"),
    (HubsPerCaller, "this network is at the server's limit --hubs-per-caller"),
    (MaxSeats, "the server is at its limit --max-seats; try again in a minute"),
    (SeatsPerCaller, "this network is at the server's limit --seats-per-caller"),
    (MaxHubMemory, "the server is at its limit --max-hub-memory; try again in a minute"),
    (HubMemoryPerCaller, "this network is at the server's limit --hub-memory-per-caller"),
    (MaxFrameSize, "player_count times input_size is over the server's limit --max-frame-size"),
    (MaxDataSize, "the match's data is over the server's limit --max-data-size"),
    (NoToken, "the server admits only players who have logged in; set login_token"),
    (
        MalformedToken,
        "the login token is not a JWT signed by HS256, with a string as sub, an exp and no aud",
    ),
    (ForgedToken, "the login token is not signed with the server's secret"),
    (ExpiredToken, "the login token has expired; get a new one"),
    (EarlyToken, "the login token is not valid yet; check the clocks of both servers"),
    (LongLivedToken, "the login token lasts over an hour; give it an earlier exp"),
    (OtherUsersToken, "the login token's sub is not this session's user_id"),
];

impl RoomRefusal {
    pub fn from_code(code: u8) -> Option<Self> {
        ALL.get(usize::from(code).checked_sub(1)?).map(|(refusal, _)| *refusal)
    }

    pub fn text(self) -> &'static str {
        ALL[self as usize - 1].1
    }

    pub fn reason(self) -> EndReason {
        match self {
            WrongCode => EndReason::WrongCode,
            Closed => EndReason::RoomClosed,
            Full => EndReason::Refused,
            _ if self >= NoToken => EndReason::LoginRefused,
            _ => EndReason::ServerRefused,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_listed_at_its_code() {
        let read = (0..=u8::MAX).filter_map(|code| Some((code, RoomRefusal::from_code(code)?)));
        assert_eq!(read.filter(|(code, it)| *code == *it as u8).count(), OtherUsersToken as usize);
    }
}
