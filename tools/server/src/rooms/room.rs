//! One room: its members, their cards, and what each is to be told.

use framelock::internals::room::{CARDS_PER_REPLY, Code, Grant, Refusal, Reply, Secret};

use crate::conversations::ConversationId;

/// With the host, whose place is kept while it is away.
pub const MAX_MEMBERS: usize = 64;

/// What a host says of its room in every request.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    /// Only the host knows it, so no guest can take its place.
    pub claim: Secret,
    pub secret: Secret,
    pub spectator_secret: Secret,
    pub seen: u32,
    pub card: &'a [u8],
    pub notice: &'a [u8],
}

struct Guest {
    id: ConversationId,
    to_watch: bool,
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
    /// Without one the room is closed, and lasts only for those who are in.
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

    pub fn admits(&self, code: Code, to_watch: bool) -> bool {
        code == self.code || code == self.spectator_code && to_watch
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

    /// Makes or keeps `id` a guest. Returns the host if that has yet to see the card.
    pub fn handle_guest(
        &mut self,
        id: ConversationId,
        to_watch: bool,
        card: &[u8],
    ) -> Option<ConversationId> {
        let known = self.guests.iter_mut().find(|guest| guest.id == id && guest.card == card);
        let news = if let Some(guest) = known {
            guest.to_watch = to_watch;
            guest.news
        } else {
            self.guests.retain(|guest| guest.id != id);
            // In a reply an empty card stands for none, so it cannot be news.
            self.news = self.news.saturating_add(u32::from(!card.is_empty()));
            self.guests.push(Guest { id, to_watch, card: card.to_vec(), news: self.news });
            self.news
        };
        self.host.filter(|_| !card.is_empty() && news > self.seen)
    }

    pub fn remove(&mut self, id: ConversationId) {
        self.host.take_if(|host| *host == id);
        self.guests.retain(|guest| guest.id != id);
    }

    pub fn reply_to<'a>(&'a self, member: ConversationId, grant: Grant<'a>) -> Reply<'a> {
        match self.guests.iter().find(|guest| guest.id == member) {
            Some(guest) => {
                let secret = if guest.to_watch { self.spectator_secret } else { self.secret };
                Reply::Entered { secret, grant, card: &self.card }
            }
            None => self.reply_to_host(grant),
        }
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
