//! Who learns whose address in a room. A session probes every address that it learns, so a machine
//! that sends only to the server has learnt none.

use anyhow::{Result, ensure};

use super::lab::{Lab, NatKind};
use super::{Setup, play};

/// As `FRAMELOCK_END_REFUSED`.
const REFUSED: u32 = 5;

/// Five machines in homes of their own, which could all reach each other directly.
pub struct PrivacyHomes([String; 5]);

impl PrivacyHomes {
    pub fn build(lab: &mut Lab) -> Result<Self> {
        let mut machines = <[String; 5]>::default();
        for machine in &mut machines {
            *machine = lab.add_home(NatKind::Cone)?.machine(0);
            lab.count_direct_datagrams(machine)?;
        }
        Ok(Self(machines))
    }

    pub fn test(&self, setup: Setup<'_>) -> Result<()> {
        let [hosts, refused, hiders, viewers, guests] = &self.0;
        let expect_none_sent = |machines: &[&String], when: &str| {
            for machine in machines {
                let sent = setup.lab.direct_datagrams(machine)?;
                ensure!(sent == 0, "{machine} sent {sent} datagrams past the server {when}");
            }
            Ok(())
        };
        let mut host = setup.start(hosts, "host-room", 2, "")?;
        let code = host.expect("word ")?;
        setup.ends_with(refused, "join-room-other-game", &code, REFUSED)?;
        expect_none_sent(&[hosts, refused], "for a refused caller")?;

        host.send_line("spectator code")?;
        let mut viewer = setup.start(viewers, "watch-room", 2, &host.expect("word ")?)?;
        let mut hider = setup.start(hiders, "join-room-hidden", 2, &code)?;
        hider.expect("seated")?;
        let mut players = [host, hider];
        play(&mut players, &["-r 2", "r- 2"])?;
        viewer.send_line("play 120")?;
        viewer.expect("paths ")?;
        expect_none_sent(&[hosts, hiders, viewers], "in a match with a hidden guest")?;

        // The counters do count: players who hide nothing go directly.
        play(&mut setup.connect_all("room", &[hosts.clone(), guests.clone()])?, &["-d 2", "d- 2"])?;
        ensure!(setup.lab.direct_datagrams(guests)? > 0, "no direct datagram was counted");
        Ok(())
    }
}
