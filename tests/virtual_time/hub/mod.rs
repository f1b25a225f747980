//! Matches that have a hub. The hub is game 0, and its guests follow.

mod commands;
mod delays;
mod desyncs;
mod finishing;
mod helpers;
mod joining;
mod lateness;
mod leaving;
mod lobby;
mod messages;
mod prediction;
mod recording;
mod rooms;
mod seats;
mod settings;
mod slow_guests;
mod spectators;
mod stand_ins;
mod tempo;
mod traffic;
mod waiting;
