//! Public play: hubs that the server runs, its list of rooms, quick play and logins.

mod found_by_faults;
mod helpers;
mod hubs;
mod limits;
mod listing;
mod logins;
mod quick_play;
