//! An endpoint's links, each with when it next has something to send.
//!
//! That is asked after every datagram. A hub has dozens of links, of which a datagram changes one, so the
//! answer is kept until a link is borrowed to be changed.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

use super::LinkId;
use crate::common::table::Table;
use crate::common::units::Time;
use crate::net::link::Link;

#[derive(Clone, Copy)]
pub struct Deadlines {
    /// Of a datagram that does not wait for the budget.
    pub prompt: Time,
    /// Of bulk, or of a spectator's keepalive.
    pub budgeted: Time,
}

struct Entry {
    link: Link,
    deadlines: Cell<Option<Deadlines>>,
}

impl Entry {
    fn link_mut(&mut self) -> &mut Link {
        self.deadlines.set(None);
        &mut self.link
    }

    #[inline]
    fn deadlines(&self) -> Deadlines {
        self.deadlines.get().unwrap_or_else(|| {
            let link = &self.link;
            let deadlines = Deadlines {
                prompt: link.deadline(),
                budgeted: link.bulk_deadline().min(link.keepalive_deadline()),
            };
            self.deadlines.set(Some(deadlines));
            deadlines
        })
    }
}

pub struct Links(Table<LinkId, Entry>);

impl Links {
    pub fn new() -> Self {
        Self(Table::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn insert(&mut self, id: LinkId, link: Link) {
        self.0.insert(id, Entry { link, deadlines: Cell::new(None) });
    }

    pub fn remove(&mut self, id: LinkId) -> Option<Link> {
        self.0.remove(id).map(|entry| entry.link)
    }

    pub fn iter(&self) -> impl Iterator<Item = (LinkId, &Link)> {
        self.0.iter().map(|(id, entry)| (id, &entry.link))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (LinkId, &mut Link)> {
        self.0.iter_mut().map(|(id, entry)| (id, entry.link_mut()))
    }

    pub fn values(&self) -> impl Iterator<Item = &Link> {
        self.0.values().map(|entry| &entry.link)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Link> {
        self.0.values_mut().map(Entry::link_mut)
    }

    /// The link that takes the datagrams with this number.
    pub fn with_slot(&mut self, slot: u8) -> Option<(LinkId, &mut Link)> {
        self.0
            .iter_mut()
            .find(|(_, entry)| entry.link.slot() == slot)
            .map(|(id, entry)| (id, entry.link_mut()))
    }

    /// Those that have a datagram which does not wait for the budget.
    pub fn due(&mut self, now: Time) -> impl Iterator<Item = &mut Link> {
        self.0
            .values_mut()
            .filter(move |entry| now >= entry.deadlines().prompt)
            .map(Entry::link_mut)
    }

    /// The earliest of any link's.
    #[inline]
    pub fn deadlines(&self) -> Deadlines {
        let mut earliest = Deadlines { prompt: Time::NEVER, budgeted: Time::NEVER };
        for Deadlines { prompt, budgeted } in self.0.values().map(Entry::deadlines) {
            earliest.prompt = earliest.prompt.min(prompt);
            earliest.budgeted = earliest.budgeted.min(budgeted);
        }
        earliest
    }
}

impl Index<LinkId> for Links {
    type Output = Link;

    #[inline]
    fn index(&self, id: LinkId) -> &Link {
        &self.0[id].link
    }
}

impl IndexMut<LinkId> for Links {
    #[inline]
    fn index_mut(&mut self, id: LinkId) -> &mut Link {
        self.0[id].link_mut()
    }
}
