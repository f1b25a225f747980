//! A host whose guests reach each other only through it, on its way back into their match.
//!
//! The guests cannot agree to drop its old session until they hear each other. So its ticket makes a
//! link to each of them, not only to the leader, and it forwards before it is a member.

use crate::common::ids::PeerId;
use crate::format::wire::roster::Member;
use crate::net::endpoint::LinkId;

/// The links that the ticket has made, until the roster announces their members.
#[derive(Default)]
pub struct RejoinLinks(Vec<(Member, LinkId)>);

impl RejoinLinks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the link to an earlier holder of its seats, which is to be retired.
    #[must_use]
    pub fn add(&mut self, member: Member, link: LinkId) -> Option<LinkId> {
        let replaced = self.link(member.id());
        self.0.retain(|(old, _)| old.id() != member.id());
        self.0.push((member, link));
        replaced
    }

    pub fn iter(&self) -> impl Iterator<Item = (Member, LinkId)> {
        self.0.iter().copied()
    }

    pub fn member(&self, peer: PeerId) -> Option<Member> {
        self.iter().map(|(member, _)| member).find(|member| member.id() == peer)
    }

    pub fn link(&self, peer: PeerId) -> Option<LinkId> {
        self.iter().find(|(member, _)| member.id() == peer).map(|(_, link)| link)
    }

    pub fn owner(&self, link: LinkId) -> Option<Member> {
        self.iter().find(|(_, it)| *it == link).map(|(member, _)| member)
    }

    pub fn pop(&mut self) -> Option<LinkId> {
        self.0.pop().map(|(_, link)| link)
    }

    pub fn take(&mut self, member: &Member) -> Option<LinkId> {
        let index = self.0.iter().position(|(it, _)| it == member)?;
        Some(self.0.remove(index).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::mesh::roster::tests::member;

    #[test]
    fn a_link_goes_only_to_the_session_that_it_was_made_with() {
        let (mut links, link) = (RejoinLinks::default(), LinkId::default());
        let restarted = Member { token: 99, ..member(1) };
        assert_eq!(links.add(member(1), link), None);
        assert_eq!(links.add(restarted, link), Some(link));
        assert_eq!([links.take(&member(1)), links.take(&restarted)], [None, Some(link)]);
        assert!(links.is_empty());
    }
}
