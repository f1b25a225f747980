//! One room: its members, their cards, and what each is to be told.

use framelock::internals::room::{CARDS_PER_REPLY, Code, Grant, Refusal, Reply, Secret};

use crate::conversations::ConversationId;

/// With the host, whose place is kept while it is away.
pub const MAX_MEMBERS: usize = 64;

/// What a host says of its room in every request.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    /// The server tells it to nobody, so only those whom the host has told can take its place.
    pub claim: Secret,
    pub secret: Secret,
    pub spectator_secret: Secret,
    pub seen: u32,
    pub card: &'a [u8],
    pub notice: &'a [u8],
}

/// What a guest has come for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Play,
    Watch,
    /// To play on in a match that it dropped out of.
    Return,
}

impl Errand {
    /// A spectator has no seat to return to.
    pub fn new(to_watch: bool, returning: bool) -> Self {
        match (to_watch, returning) {
            (true, _) => Self::Watch,
            (false, true) => Self::Return,
            (false, false) => Self::Play,
        }
    }
}

struct Guest {
    id: ConversationId,
    errand: Errand,
    card: Vec<u8>,
    /// The room's count when the card last changed.
    news: u32,
}

pub struct Room {
    pub code: Code,
    pub spectator_code: Code,
    claim: Secret,
    secret: Secret,
    spectator_secret: Secret,
    /// Without one the room is closed, and lasts only for those who are in and who return.
    host: Option<ConversationId>,
    card: Vec<u8>,
    notice: Vec<u8>,
    /// In the order of their `news`.
    guests: Vec<Guest>,
    news: u32,
    seen: u32,
}

impl Room {
    pub fn new([code, spectator_code]: [Code; 2], offer: &Offer<'_>) -> Self {
        Self {
            code,
            spectator_code,
            claim: offer.claim,
            secret: offer.secret,
            spectator_secret: offer.spectator_secret,
            host: None,
            card: Vec::new(),
            notice: Vec::new(),
            guests: Vec::new(),
            // A host that outlived a restart of the server must not take new cards for seen ones.
            news: offer.seen.min(u32::MAX / 2),
            seen: 0,
        }
    }

    pub fn claim(&self) -> Secret {
        self.claim
    }

    pub fn host(&self) -> Option<ConversationId> {
        self.host
    }

    pub fn notice(&self) -> &[u8] {
        &self.notice
    }

    pub fn is_empty(&self) -> bool {
        self.host.is_none() && self.guests.is_empty()
    }

    pub fn admits(&self, code: Code, errand: Errand) -> bool {
        code == self.code || code == self.spectator_code && errand == Errand::Watch
    }

    /// Makes `id` the host. Returns the guests that are to be told of a new card.
    pub fn handle_offer(&mut self, id: ConversationId, offer: &Offer<'_>) -> Vec<ConversationId> {
        self.host = Some(id);
        (self.secret, self.spectator_secret) = (offer.secret, offer.spectator_secret);
        // A count that this room never reached is from an earlier one.
        self.seen = if offer.seen <= self.news { offer.seen } else { 0 };
        offer.notice.clone_into(&mut self.notice);
        if self.card == offer.card {
            return Vec::new();
        }
        offer.card.clone_into(&mut self.card);
        self.guests.iter().map(|guest| guest.id).collect()
    }

    pub fn check_space(&self) -> Result<(), Refusal> {
        if self.guests.len() + 1 < MAX_MEMBERS { Ok(()) } else { Err(Refusal::Full) }
    }

    /// Makes or keeps `id` a guest. Returns the members that are to be told: the host if it has yet
    /// to see the card, and the other players if it is a returner's new one.
    pub fn handle_guest(
        &mut self,
        id: ConversationId,
        errand: Errand,
        card: &[u8],
    ) -> Vec<ConversationId> {
        let known = self.guests.iter_mut().find(|guest| guest.id == id && guest.card == card);
        let was_returning = known.as_ref().is_some_and(|guest| guest.errand == Errand::Return);
        let news = if let Some(guest) = known {
            guest.errand = errand;
            guest.news
        } else {
            self.guests.retain(|guest| guest.id != id);
            // In a reply an empty card stands for none, so it cannot be news.
            self.news = self.news.saturating_add(u32::from(!card.is_empty()));
            self.guests.push(Guest { id, errand, card: card.to_vec(), news: self.news });
            self.news
        };
        if card.is_empty() {
            return Vec::new();
        }
        let mut to_tell = Vec::from_iter(self.host.filter(|_| news > self.seen));
        if errand == Errand::Return && !was_returning {
            let players = self.guests.iter().filter(|it| it.id != id && it.errand != Errand::Watch);
            to_tell.extend(players.map(|guest| guest.id));
        }
        to_tell
    }

    pub fn remove(&mut self, id: ConversationId) {
        self.host.take_if(|host| *host == id);
        self.guests.retain(|guest| guest.id != id);
    }

    pub fn reply_to<'a>(&'a self, member: ConversationId, grant: Grant<'a>) -> Reply<'a> {
        let Some(guest) = self.guests.iter().find(|guest| guest.id == member) else {
            return self.reply_to_host(grant);
        };
        let (secret, returner) = match guest.errand {
            Errand::Watch => (self.spectator_secret, &[][..]),
            Errand::Play | Errand::Return => (self.secret, self.latest_returner_besides(member)),
        };
        Reply::Entered { secret, grant, card: &self.card, returner }
    }

    /// Its card, or an empty one.
    fn latest_returner_besides(&self, member: ConversationId) -> &[u8] {
        let mut returners = self.guests.iter().filter(|it| it.errand == Errand::Return);
        returners.rfind(|it| it.id != member && !it.card.is_empty()).map_or(&[], |it| &it.card)
    }

    fn reply_to_host<'a>(&'a self, grant: Grant<'a>) -> Reply<'a> {
        let unseen = self.guests.iter().filter(|it| it.news > self.seen && !it.card.is_empty());
        let mut cards = [&[][..]; CARDS_PER_REPLY];
        let mut news = self.news;
        for (card, guest) in cards.iter_mut().zip(unseen) {
            *card = &guest.card;
            news = guest.news;
        }
        Reply::Hosting { code: self.code, spectator_code: self.spectator_code, grant, news, cards }
    }
}
