//! What coturn does besides relaying: redirects, refusals, and an allocation that outlives its
//! player.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use xshell::Shell;

use super::lab::NatKind::{Cone, Symmetric};
use super::lab::{Home, Lab, SERVER};
use super::{LOGIN, OWN_COTURN, Servers, Setup, TestCase, machines, play};
use crate::local_server::LocalServer;
use crate::process::Process;

/// A coturn that sends everyone on to the one that has users.
const REDIRECTING_COTURN: u16 = 3495;
/// The second user of that one.
pub const NEXT_LOGIN: &str = "bob:also-for-the-lab";
/// Members hear of new credentials within 11 s, and release the old allocation 10 s later.
const RENEWAL_TIME: Duration = Duration::from_secs(23);
/// What a symmetric host and its cone guest report.
const RELAYED: [&str; 2] = ["-r 3", "r- 2"];

pub struct OutsideRelayTests<'a> {
    servers: &'a Servers,
    /// The address of a server that takes its credentials from a file, which names the redirecting
    /// coturn.
    with_file: String,
    homes: [[Home; 2]; 3],
}

impl<'a> OutsideRelayTests<'a> {
    /// Also returns the servers that it has started, which stop when they are dropped.
    pub fn build(
        sh: &Shell,
        lab: &mut Lab,
        servers: &'a Servers,
    ) -> Result<(Self, (LocalServer, Process))> {
        // The guest's cone gives it the same public port after a crash.
        let mut pair = || anyhow::Ok([lab.add_home(Symmetric)?, lab.add_home(Cone)?]);
        let homes = [pair()?, pair()?, pair()?];
        let alternate = format!("{SERVER}:{OWN_COTURN}");
        let access = ["--lt-cred-mech", "--user", LOGIN, "--alternate-server", &alternate];
        let redirecting = servers.coturn(lab, REDIRECTING_COTURN, &access)?;
        write_credentials(servers, LOGIN)?;
        let mut command = lab.command("server", &servers.command);
        command.args(["serve", "--listen", ":3450", "--public-name", SERVER]);
        command.arg("--turn-credentials-file").arg(servers.dir.join("turn.json"));
        let with_file = LocalServer::run(sh, command.stderr(Stdio::null()))?;
        Ok((
            Self { servers, with_file: with_file.address.clone(), homes },
            (with_file, redirecting),
        ))
    }

    /// `setup` has the server that shares its secret with coturn.
    pub fn tests(&'a self, setup: Setup<'a>) -> Vec<TestCase<'a>> {
        vec![
            ("a crash behind coturn".into(), Box::new(move || self.crash(setup))),
            ("a redirect and new credentials".into(), Box::new(move || self.renewal(setup))),
            ("a wrong password".into(), Box::new(move || self.wrong_password(setup))),
        ]
    }

    fn crash(&self, setup: Setup<'_>) -> Result<()> {
        let machines = machines(&self.homes[0]);
        let mut players = setup.connect_all("room-again", &machines)?;
        play(&mut players, &RELAYED)?;
        players[1].send_line("ticket")?;
        let ticket = players[1].expect("ticket ")?;
        setup.lab.kill_processes(&machines[1])?;
        sleep(Duration::from_secs(2));
        players[1] = setup.start(&machines[1], "rejoin-again", 2, &ticket)?;
        players[1].expect("seated")?;
        play(&mut players, &RELAYED)
    }

    fn renewal(&self, setup: Setup<'_>) -> Result<()> {
        let setup = Setup { server_address: &self.with_file, ..setup };
        let machines = machines(&self.homes[1]);
        let mut players = setup.connect_all("room", &machines)?;
        play(&mut players, &RELAYED)?;
        write_credentials(self.servers, NEXT_LOGIN)?;
        sleep(RENEWAL_TIME);
        play(&mut players, &RELAYED)?;
        for machine in &machines {
            let sockets = setup.lab.udp_sockets(machine)?;
            ensure!(sockets == 2, "{machine} has {sockets} sockets, so no second allocation");
        }
        Ok(())
    }

    fn wrong_password(&self, setup: Setup<'_>) -> Result<()> {
        let relay_address = &format!("ann:wrong@{SERVER}:{OWN_COTURN}");
        let setup = Setup { server_address: "", relay_address, ..setup };
        let mut host = setup.start(&self.homes[2][0].machine(0), "host-invites", 2, "")?;
        host.expect("word ")?;
        host.expect("relay refused 401").map(drop)
    }
}

fn write_credentials(servers: &Servers, login: &str) -> Result<()> {
    let (username, credential) = login.split_once(':').expect("a login has a colon");
    let login = format!(r#""username": "{username}", "credential": "{credential}""#);
    let urls = format!(r#""urls": ["turn:{SERVER}:{REDIRECTING_COTURN}?transport=udp"]"#);
    Ok(fs::write(
        servers.dir.join("turn.json"),
        format!(r#"{{"iceServers": [{{{urls}, {login}}}]}}"#),
    )?)
}
