//! Players behind a router that drops all UDP.

use anyhow::{Context, Result};

use super::lab::NatKind::{Blocked, Cone};
use super::lab::{Home, Lab};
use super::{Setup, TestCase, machines, play};

/// As `FRAMELOCK_END_UDP_BLOCKED`.
const UDP_BLOCKED: u32 = 20;

pub struct HomesWithoutUdp {
    open: Home,
    blocked: [Home; 2],
    /// Its router begins to block in the middle of a match.
    changing: Home,
}

impl HomesWithoutUdp {
    pub fn build(lab: &mut Lab) -> Result<Self> {
        Ok(Self {
            open: lab.add_home(Cone)?,
            blocked: [lab.add_home(Blocked)?, lab.add_home(Blocked)?],
            changing: lab.add_home(Cone)?,
        })
    }

    /// The server at `with_coturn` sends other rooms to an outside relay, which only UDP reaches.
    pub fn tests<'a>(&'a self, setup: Setup<'a>, with_coturn: &'a str) -> Vec<TestCase<'a>> {
        let Self { open, blocked: [blocked, other_blocked], .. } = *self;
        let outside = Setup { server_address: with_coturn, ..setup };
        let rooms = [
            ("a guest", setup, [open, blocked], ["-r 2", "w- 0"]),
            ("a host", setup, [blocked, open], ["-w 0", "r- 2"]),
            ("both", setup, [blocked, other_blocked], ["-w 0", "w- 0"]),
            ("a guest of a server with coturn", outside, [open, blocked], ["-r 2", "w- 0"]),
        ];
        let mut tests: Vec<TestCase<'a>> = Vec::new();
        for (who, setup, homes, expected) in rooms {
            let test = move || play(&mut setup.connect_all("room", &machines(&homes))?, &expected);
            tests.push((format!("{who} without UDP"), Box::new(test)));
        }
        let refuses = move || {
            setup.ends_with(&blocked.machine(0), "join-room-udp-only", "0000-0000", UDP_BLOCKED)
        };
        tests.push(("no UDP, and no gateway allowed".into(), Box::new(refuses)));
        tests.push((
            "the server's hub without UDP".into(),
            Box::new(move || self.on_the_server(setup)),
        ));
        tests.push(("UDP blocked halfway".into(), Box::new(move || self.blocked_halfway(setup))));
        tests
    }

    fn on_the_server(&self, setup: Setup<'_>) -> Result<()> {
        let [opener, guest] = self.blocked.map(|home| home.machine(0));
        let mut opener = setup.start(&opener, "host-room-listed-again", 2, "")?;
        opener.expect("word ")?;
        let mut guest = setup.start(&guest, "join-listed-again", 2, "")?;
        guest.expect("seated")?;
        play(&mut [opener, guest], &["-w 0", "w- 0"])
    }

    fn blocked_halfway(&self, setup: Setup<'_>) -> Result<()> {
        let mut players = setup.connect_all("room", &machines(&[self.open, self.changing]))?;
        play(&mut players, &["-d 2", "d- 2"])?;
        setup.lab.block_udp(self.changing, true)?;
        play(&mut players, &["-r 2", "w- 2"]).context("once it is blocked")?;
        setup.lab.block_udp(self.changing, false)?;
        play(&mut players, &["-d 2", "d- 2"]).context("once it is back")
    }
}
