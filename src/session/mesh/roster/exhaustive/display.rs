//! Short forms of packets, for the steps that a failure prints.

use std::fmt;

use super::machine::ModelPacket;
use crate::common::ids::SmallId;
use crate::format::wire::roster::RosterStage;
use crate::session::mesh::roster::RosterMessage;

fn words(out: &mut fmt::Formatter<'_>, words: &[(bool, &str)]) -> fmt::Result {
    words.iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| write!(out, " {word}"))
}

impl fmt::Display for ModelPacket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ModelPacket::Roster(RosterMessage::View(view)) => {
                write!(out, "view {} by {}", view.epoch, view.leader.index())?;
                words(out, &[(view.stage == RosterStage::Lobby, "lobby")])?;
                view.entries.iter().flatten().try_for_each(|it| {
                    write!(out, ", {}", it.member.id().index())?;
                    let is_gone = it.gone.is_some();
                    words(out, &[(is_gone, "gone"), (it.is_learner, "entering"), (it.held, "held")])
                })
            }
            ModelPacket::Roster(RosterMessage::Vote(vote)) => {
                write!(out, "vote {} accusing {:?}", vote.epoch, vote.accused)?;
                words(out, &[(vote.set, "set"), (vote.welcome.is_some(), "welcome")])?;
                vote.fenced().try_for_each(|(peer, fence)| {
                    write!(out, ", sealed {} at {}", peer.index(), fence.held)?;
                    words(
                        out,
                        &[(fence.departed, "departed"), (fence.successor.is_some(), "with heir")],
                    )
                })
            }
            other => write!(out, "{other:?}"),
        }
    }
}
