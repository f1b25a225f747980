//! Matches between homes through real routers, with our relay and with coturn. Nothing here leaves
//! the lab's namespaces.

mod lab;
mod outside_relays;
mod privacy;
mod public_play;
mod without_udp;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;

use anyhow::{Context, Result, ensure};
use lab::NatKind::{self, Cone, Double, DualStack, Open, Symmetric, UnfilteredCone};
use lab::{Home, Lab, SERVER, SERVER_ALIAS, SERVER_IPV6};
use outside_relays::{NEXT_LOGIN, OutsideRelayTests};
use xshell::Shell;

use crate::cc::{self, Linking};
use crate::library;
use crate::local_server::LocalServer;
use crate::process::Process;
use crate::tools::COTURN;

const SECRET: &str = "only-for-the-lab";
const LOGIN: &str = "ann:only-for-the-lab";
/// The ports of a coturn that trusts our server's credentials, and of one that has a user.
const SHARED_COTURN: u16 = 3484;
const OWN_COTURN: u16 = 3490;
/// Paths are checked every two seconds until they are right, at most this many times.
const MAX_PATH_CHECKS: usize = 10;

/// As `FRAMELOCK_END_*`.
const WRONG_CODE: u32 = 16;
const NO_SERVER: u32 = 18;
const WRONG_SERVER_KEY: u32 = 19;

/// A match by a room: its players' homes, and for each what `tests/c/home.c` must report.
type RoomCase = (&'static [NatKind], &'static [&'static str]);

const PAIRS: [RoomCase; 6] = [
    (&[Cone, Cone], &["-d 2", "d- 2"]),
    (&[Cone, Symmetric], &["-r 2", "r- 3"]),
    (&[Symmetric, Symmetric], &["-r 3", "r- 3"]),
    (&[Double, Cone], &["-d 2", "d- 2"]),
    (&[Symmetric, Double], &["-r 3", "r- 2"]),
    (&[Symmetric, Open], &["-d 3", "d- 1"]),
];
const FOUR: RoomCase =
    (&[Cone, Symmetric, Double, Open], &["-rdd 2", "r-rd 3", "dr-d 2", "ddd- 1"]);

#[derive(Clone, Copy)]
struct Setup<'a> {
    lab: &'a Lab,
    player: &'a Path,
    server_address: &'a str,
    relay_address: &'a str,
}

impl Setup<'_> {
    fn start(&self, machine: &str, method: &str, players: usize, code: &str) -> Result<Process> {
        let mut command = self.lab.command(machine, self.player);
        command.args([method, &players.to_string(), self.server_address, self.relay_address, code]);
        Process::start(&mut command)
    }

    /// `method` is "room", "room-again", "invites" or "lan".
    fn connect_all(&self, method: &str, machines: &[String]) -> Result<Vec<Process>> {
        let mut all =
            vec![self.start(&machines[0], &format!("host-{method}"), machines.len(), "")?];
        let code = all[0].expect("word ")?;
        for machine in &machines[1..] {
            let mut guest =
                self.start(machine, &format!("join-{method}"), machines.len(), &code)?;
            if method == "invites" {
                all[0].send_line(&guest.expect("reply ")?)?;
            }
            // Seats go in the order of arrival, which the expected reports rely on.
            guest.expect("seated")?;
            all.push(guest);
        }
        Ok(all)
    }

    fn ends_with(&self, machine: &str, method: &str, code: &str, reason: u32) -> Result<()> {
        self.start(machine, method, 2, code)?.expect(&format!("ended {reason}:")).map(drop)
    }
}

/// Plays on until the players report these paths, with the same state everywhere.
fn play(players: &mut [Process], expected: &[&str]) -> Result<()> {
    let mut reports = Vec::new();
    for _ in 0..MAX_PATH_CHECKS {
        for player in &mut *players {
            player.send_line("play 120")?;
        }
        reports = players.iter_mut().map(|it| it.expect("paths ")).collect::<Result<_>>()?;
        if reports == expected {
            break;
        }
    }
    ensure!(reports == expected, "the paths are {reports:?}, not {expected:?}");
    Ok(())
}

fn machines(homes: &[Home]) -> Vec<String> {
    homes.iter().map(|home| home.machine(0)).collect()
}

type TestCase<'a> = (String, Box<dyn FnOnce() -> Result<()> + Send + 'a>);

/// The tests mostly wait, so they run in parallel.
fn run_all(tests: Vec<TestCase<'_>>) -> Result<()> {
    thread::scope(|scope| {
        let running: Vec<_> =
            tests.into_iter().map(|(name, test)| (name, scope.spawn(test))).collect();
        let outcomes = running.into_iter().map(|(name, thread)| {
            let outcome = thread.join().expect("a test fails by its result");
            println!(
                "{name}: {}",
                outcome.as_ref().map_or_else(|error| format!("{error:#}"), |()| "ok".into())
            );
            outcome.context(name)
        });
        outcomes.collect::<Vec<_>>().into_iter().collect()
    })
}

/// The homes that each relay's tests run in.
struct RelayTestHomes {
    cases: Vec<(RoomCase, Vec<Home>)>,
    shared: Home,
    /// The second of each pair gets another address.
    moving: Vec<(RoomCase, Vec<Home>)>,
}

impl RelayTestHomes {
    fn build(lab: &mut Lab) -> Result<Self> {
        let shared = lab.add_home(Symmetric)?;
        let mut add_homes = |cases: &[RoomCase]| -> Result<Vec<(RoomCase, Vec<Home>)>> {
            let homes = |case: &RoomCase| {
                Ok((*case, case.0.iter().map(|kind| lab.add_home(*kind)).collect::<Result<_>>()?))
            };
            cases.iter().map(homes).collect()
        };
        Ok(Self { cases: add_homes(&[&PAIRS[..], &[FOUR]].concat())?, shared, moving: Vec::new() })
    }

    /// A changed address stays changed, so each run of those tests needs new homes.
    fn renew(&mut self, lab: &mut Lab) -> Result<()> {
        self.moving.clear();
        for case in &PAIRS[..2] {
            self.moving.push((*case, vec![lab.add_home(case.0[0])?, lab.add_home(case.0[1])?]));
        }
        Ok(())
    }

    fn tests<'a>(&'a self, relay: &str, setup: Setup<'a>) -> Vec<TestCase<'a>> {
        let mut tests: Vec<TestCase<'a>> = Vec::new();
        for ((kinds, expected), homes) in &self.cases {
            let test = move || play(&mut setup.connect_all("room", &machines(homes))?, expected);
            tests.push((format!("{kinds:?} with {relay}"), Box::new(test)));
        }
        for ((kinds, expected), homes) in &self.moving {
            let test = move || {
                let mut players = setup.connect_all("room", &machines(homes))?;
                play(&mut players, expected)?;
                for home in homes.iter().rev() {
                    setup.lab.rebind(*home)?;
                    play(&mut players, expected)?;
                }
                Ok(())
            };
            tests.push((format!("{kinds:?} with {relay}, and new addresses"), Box::new(test)));
        }
        let at_home = [0, 1].map(|index| self.shared.machine(index));
        let test = move || play(&mut setup.connect_all("room", &at_home)?, &["-d 3", "d- 3"]);
        tests.push((format!("one home with {relay}"), Box::new(test)));
        tests
    }
}

pub fn test(sh: &Shell) -> Result<()> {
    let mut lab = Lab::new(sh)?;
    COTURN.need(sh)?;
    let player = sh.current_dir().join(cc::build(
        sh,
        &library::build(sh)?,
        "tests/c/home.c",
        Linking::Static,
    )?);
    let dir = sh.create_temp_dir()?;
    let private_homes = privacy::PrivacyHomes::build(&mut lab)?;
    let servers = Servers { command: LocalServer::build(sh)?, dir: dir.path().into() };
    // As Notepad saves it.
    sh.write_file(dir.path().join("secret"), format!("\u{feff}{SECRET}\r\n"))?;

    let mut test_homes = RelayTestHomes::build(&mut lab)?;
    let without_udp = without_udp::HomesWithoutUdp::build(&mut lab)?;
    let [dual, other_dual, lan] = [DualStack, DualStack, Cone].map(|kind| lab.add_home(kind));
    let dual = [dual?, other_dual?];

    let lan = lan?;
    let unfiltered = [lab.add_home(UnfilteredCone)?, lab.add_home(UnfilteredCone)?];
    let cable = lab.add_cable()?;
    let (outside_relays, _their_servers) = OutsideRelayTests::build(sh, &mut lab, &servers)?;
    let _coturns = [
        servers.coturn(
            &lab,
            SHARED_COTURN,
            &["--use-auth-secret", "--static-auth-secret", SECRET],
        )?,
        servers.coturn(
            &lab,
            OWN_COTURN,
            &["--lt-cred-mech", "--user", LOGIN, "--user", NEXT_LOGIN],
        )?,
    ];
    let with_coturn = servers.ours(sh, &lab, 3470, Some(SHARED_COTURN))?;
    let with_own_relay = servers.ours(sh, &lab, 3478, None)?;
    // Its relay is at a port where nothing listens.
    let without_relay = servers.ours(sh, &lab, 3460, Some(9))?;

    for (relay, server_address) in
        [("our relay", &with_own_relay.address), ("coturn", &with_coturn.address)]
    {
        test_homes.renew(&mut lab)?;
        let setup = Setup { lab: &lab, player: &player, server_address, relay_address: "" };
        run_all(test_homes.tests(relay, setup))?;
    }
    let setup = Setup {
        lab: &lab,
        player: &player,
        server_address: &with_own_relay.address,
        relay_address: "",
    };
    let mut tests = other_tests(setup, &test_homes, dual, lan);
    tests.extend(without_udp.tests(setup, &with_coturn.address));
    tests.push(("who learns whose address".into(), Box::new(|| private_homes.test(setup))));

    tests.extend(outside_relays.tests(Setup { server_address: &with_coturn.address, ..setup }));
    let test = move || an_early_datagram_takes_the_port(setup, unfiltered);
    tests.push(("routers that accept unasked UDP".into(), Box::new(test)));
    let offline = Setup { server_address: "", ..setup };
    let test = move || play(&mut offline.connect_all("invites", &cable)?, &["-d 0", "d- 0"]);
    tests.push(("invites over a cable, with self-assigned addresses".into(), Box::new(test)));

    let dead_relay = Setup { server_address: &without_relay.address, ..setup };
    let cones = machines(&test_homes.cases[0].1);
    let test = move || play(&mut dead_relay.connect_all("room", &cones)?, PAIRS[0].1);
    tests.push(("a dead relay".into(), Box::new(test)));
    run_all(tests)?;

    let mut direct = setup.connect_all("room", &machines(&test_homes.cases[0].1))?;
    play(&mut direct, PAIRS[0].1)?;
    lab.kill_processes("server")?;
    play(&mut direct, PAIRS[0].1).context("a direct match when the server has died")
}

/// It has a lab of its own, and needs no coturn.
pub fn test_public_play(sh: &Shell) -> Result<()> {
    let mut lab = Lab::new(sh)?;
    let library = library::build(sh)?;
    let player = sh.current_dir().join(cc::build(sh, &library, "tests/c/home.c", Linking::Static)?);
    public_play::test(sh, &mut lab, &library, &player, &LocalServer::build(sh)?)
}

fn other_tests<'a>(
    setup: Setup<'a>,
    test_homes: &'a RelayTestHomes,
    dual: [Home; 2],

    lan: Home,
) -> Vec<TestCase<'a>> {
    let cones = &test_homes.cases[0].1;
    let symmetric = &test_homes.cases[2].1;
    let key = setup.server_address.split_once('#').map_or("", |(_, key)| key);
    let by = move |server_address: &str, method: &str, homes: &[Home], expected: &[&str]| {
        play(
            &mut Setup { server_address, ..setup }.connect_all(method, &machines(homes))?,
            expected,
        )
    };
    let ends = move |server_address: &str, home: Home, reason| {
        Setup { server_address, ..setup }.ends_with(
            &home.machine(0),
            "join-room",
            "0000-0000",
            reason,
        )
    };
    let test =
        |name: &str, test: Box<dyn FnOnce() -> Result<()> + Send + 'a>| (name.to_owned(), test);
    vec![
        test(
            "IPv6 past two symmetric routers",
            Box::new(move || {
                let server_address = format!("{SERVER}:3478#{key},[{SERVER_IPV6}]:3478#{key}");
                by(&server_address, "room", &dual, &["-d 3", "d- 3"])
            }),
        ),
        test(
            "a server's second address",
            Box::new(move || {
                by(&format!("{SERVER_ALIAS}:3478#{key}"), "room", symmetric, PAIRS[2].1)
            }),
        ),
        test(
            "invites with coturn for STUN",
            Box::new(move || {
                by(&format!("{SERVER}:{OWN_COTURN}"), "invites", cones, &["-d 0", "d- 0"])
            }),
        ),
        test(
            "invites with a relay of the game's own",
            Box::new(move || {
                let relay_address = &format!("{LOGIN}@{SERVER}:{OWN_COTURN}");
                let setup = Setup { server_address: "", relay_address, ..setup };
                play(&mut setup.connect_all("invites", &machines(symmetric))?, &["-r 0", "r- 0"])
            }),
        ),
        test(
            "a search of the LAN",
            Box::new(move || {
                let machines = [0, 1].map(|index| lan.machine(index));
                play(
                    &mut Setup { server_address: "", ..setup }.connect_all("lan", &machines)?,
                    &["-d 0", "d- 0"],
                )
            }),
        ),
        test("a wrong code", Box::new(move || ends(setup.server_address, cones[0], WRONG_CODE))),
        test(
            "a dead server",
            Box::new(move || ends(&format!("{SERVER}:9#{key}"), cones[0], NO_SERVER)),
        ),
        test(
            "a wrong key",
            Box::new(move || {
                ends(&format!("{SERVER}:3478#{}", "7a".repeat(32)), cones[0], WRONG_SERVER_KEY)
            }),
        ),
        test("coturn's STUN client", Box::new(move || ask_stun(setup.lab, cones[0]))),
        test(
            "coturn's TURN client, which is in no room",
            Box::new(move || ask_turn(setup.lab, cones[1])),
        ),
    ]
}

/// By an invite the guest must be told why there is no path. By a room they play all the same.
fn an_early_datagram_takes_the_port(setup: Setup<'_>, homes: [Home; 2]) -> Result<()> {
    let machines = machines(&homes);
    let mut host = setup.start(&machines[0], "host-invites", 2, "")?;
    let mut guest = setup.start(&machines[1], "join-invites", 2, &host.expect("word ")?)?;
    host.send_line(&guest.expect("reply ")?)?;
    let end = guest.expect("ended ")?;
    ensure!(end.ends_with("came early, need a room or a relay_address"), "it ended with {end}");
    // Whether that is by the relay depends on a race.
    let mut players = setup.connect_all("room", &machines)?;
    players[0].send_line("play 60")?;
    players[0].expect("paths ").map(drop)
}

fn output_of(lab: &Lab, home: Home, arguments: &[&str]) -> Result<String> {
    let output = lab.command(&home.machine(0), "timeout").arg("30").args(arguments).output()?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn ask_stun(lab: &Lab, home: Home) -> Result<()> {
    let printed = output_of(lab, home, &["turnutils_stunclient", "-p", "3478", SERVER])?;
    ensure!(
        printed.contains(&format!("reflexive addr: {}:", home.public_address())),
        "it says {printed:?}"
    );
    Ok(())
}

/// With coturn, where its login is good, it relays to itself. Ours must give it nothing.
fn ask_turn(lab: &Lab, home: Home) -> Result<()> {
    let (user, password) = LOGIN.split_once(':').context("a login has a colon")?;
    for (port, relays) in [(OWN_COTURN, true), (3478, false)] {
        let login = ["-u", user, "-w", password, "-p", &port.to_string(), SERVER];
        let printed = output_of(
            lab,
            home,
            &[&["turnutils_uclient", "-y", "-c", "-n", "2"], &login[..]].concat(),
        )?;
        ensure!(
            printed.contains("Total lost packets 0") == relays,
            "at port {port} it says {printed:?}"
        );
    }
    Ok(())
}

struct Servers {
    command: PathBuf,
    dir: PathBuf,
}

impl Servers {
    fn ours(&self, sh: &Shell, lab: &Lab, port: u16, coturn: Option<u16>) -> Result<LocalServer> {
        let mut command = lab.command("server", &self.command);
        command.args(["serve", "--listen", &format!(":{port}"), "--public-name", SERVER]);
        if let Some(coturn) = coturn {
            command
                .args(["--turn", &format!("{SERVER}:{coturn}"), "--turn-secret-file"])
                .arg(self.dir.join("secret"));
        }
        LocalServer::run(sh, command.stderr(Stdio::null()))
    }

    fn coturn(&self, lab: &Lab, port: u16, access: &[&str]) -> Result<Process> {
        let file = |name: &str| self.dir.join(format!("{port}.{name}"));
        let mut command = lab.command("server", "turnserver");
        command.args([
            "-n",
            "--no-cli",
            "--no-tls",
            "--no-dtls",
            "--no-tcp",
            "--no-rfc5780",
            "--realm",
            "lab",
        ]);
        command.args([
            "--listening-ip",
            SERVER,
            "--relay-ip",
            SERVER,
            "--listening-port",
            &port.to_string(),
        ]);
        command.arg("--pidfile").arg(file("pid")).arg("--db").arg(file("db"));
        Process::start(command.args(["--log-file", "stdout"]).args(access).stderr(Stdio::null()))
    }
}
