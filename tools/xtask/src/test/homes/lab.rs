//! A small internet of network namespaces, with no route out: a server, and homes behind the
//! kernel's own NAT.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::tools::{Missing, Source, Tool, append_to_path, need_linux};

pub const SERVER: &str = "198.51.100.1";
pub const SERVER_IPV6: &str = "2001:db8::1";
/// A second address of the server's machine.
pub const SERVER_ALIAS: &str = "198.51.100.2";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NatKind {
    /// One machine with a public address.
    Open,
    Cone,
    /// A cone whose router takes unasked UDP for itself.
    UnfilteredCone,
    Symmetric,
    /// A cone behind the provider's cone.
    Double,
    /// Symmetric in IPv4, with IPv6 behind a firewall besides.
    DualStack,
    /// Its router drops all UDP.
    Blocked,
}

/// One home's network. `Home::machine` names its machines' namespaces.
#[derive(Clone, Copy)]
pub struct Home(u8);

impl Home {
    /// The namespace of machine 0, or of machine 1 in a home that has a router.
    pub fn machine(self, index: u8) -> String {
        format!("h{}m{index}", self.0)
    }

    pub fn public_address(self) -> String {
        format!("198.51.100.{}", 10 + self.0)
    }

    fn router(self) -> String {
        format!("r{}", self.0)
    }
}

/// Dropping it ends whatever still runs in its namespaces, and removes them.
pub struct Lab {
    /// The prefix that runs a command as root, or nothing if we are root.
    sudo: &'static [&'static str],
    path: String,
    namespaces: Vec<String>,
    homes: u8,
}

impl Lab {
    pub fn new(sh: &Shell) -> Result<Self> {
        need_linux()?;
        append_to_path(sh, "/usr/sbin".as_ref())?;
        for (program, packages) in [("ip", &["iproute2"]), ("nft", &["nftables"])] {
            Tool {
                program,
                source: Source::Apt(packages),
                advice: "install iproute2 and nftables",
            }
            .need(sh)?;
        }
        let is_root = cmd!(sh, "id -u").quiet().read()? == "0";
        let sudo: &[&str] = if is_root { &[] } else { &["sudo", "-n"] };
        let mut lab = Self { sudo, path: sh.var("PATH")?, namespaces: Vec::new(), homes: 0 };
        lab.add_machine("net").map_err(|error| {
            Missing(format!("it needs root, to make network namespaces: {error}"))
        })?;
        lab.add_switch("net")?;
        lab.add_machine("server")?;
        lab.connect_to_switch("server", "net", SERVER, None)?;
        lab.run("server", &format!("ip address add {SERVER_ALIAS}/24 dev wan"))?;
        lab.run("server", &format!("ip address add {SERVER_IPV6}/64 dev wan nodad"))?;
        Ok(lab)
    }

    /// Every home has the same private addresses, as real ones do.
    pub fn add_home(&mut self, kind: NatKind) -> Result<Home> {
        self.homes += 1;
        let home = Home(self.homes);
        let router = home.router();
        let public = home.public_address();
        if kind == NatKind::Open {
            self.add_machine(&home.machine(0))?;
            return self.connect_to_switch(&home.machine(0), "net", &public, None).map(|()| home);
        }
        self.add_machine(&router)?;
        if kind == NatKind::Double {
            let provider = format!("p{}", home.0);
            self.add_machine(&provider)?;
            self.connect_to_switch(&provider, "net", &public, None)?;
            self.make_router(&provider, "100.64.0.1", NatKind::Cone)?;
            self.connect_to_switch(&router, &provider, "100.64.0.2", Some("100.64.0.1"))?;
        } else {
            self.connect_to_switch(&router, "net", &public, None)?;
        }
        self.make_router(&router, "192.168.1.1", kind)?;
        for index in 0..2 {
            self.add_machine(&home.machine(index))?;
            self.connect_to_switch(
                &home.machine(index),
                &router,
                &format!("192.168.1.{}", 2 + index),
                Some("192.168.1.1"),
            )?;
        }
        if kind == NatKind::DualStack {
            self.route_ipv6(home)?;
        } else if kind == NatKind::Blocked {
            self.block_udp(home, true)?;
        }
        Ok(home)
    }

    /// Two machines that are joined only to each other, and have given themselves addresses.
    pub fn add_cable(&mut self) -> Result<[String; 2]> {
        self.add_machine("cable")?;
        self.add_switch("cable")?;
        let machines = ["c1", "c2"].map(String::from);
        for (number, machine) in (1..).zip(&machines) {
            self.add_machine(machine)?;
            self.connect_to_switch(machine, "cable", &format!("169.254.7.{number}"), None)?;
        }
        Ok(machines)
    }

    pub fn udp_sockets(&self, machine: &str) -> Result<usize> {
        let listed =
            self.command(machine, "ss").args(["--udp", "--all", "--no-header"]).output()?;
        Ok(String::from_utf8(listed.stdout)?.lines().count())
    }

    /// The home's router comes back with another public address.
    pub fn rebind(&self, home: Home) -> Result<()> {
        self.run(&home.router(), "ip -4 address flush dev wan")?;
        self.run(&home.router(), &format!("ip address add 198.51.100.{}/24 dev wan", 110 + home.0))
    }

    /// The home's router starts or stops dropping all UDP.
    pub fn block_udp(&self, home: Home, is_blocked: bool) -> Result<()> {
        let chain =
            "chain through { type filter hook forward priority -1; meta l4proto udp drop; }";
        let add = format!("nft 'table inet block {{\n{chain}\n}}'");
        self.run(&home.router(), if is_blocked { &add } else { "nft delete table inet block" })
    }

    /// From now on, counts the datagrams that a machine sends to anywhere but the server.
    pub fn count_direct_datagrams(&self, machine: &str) -> Result<()> {
        let rule = format!("meta l4proto udp oifname wan ip daddr != {SERVER} counter;");
        let chain = format!("chain out {{ type filter hook output priority 0; {rule} }}");
        self.run(machine, &format!("nft 'table inet watch {{\n{chain}\n}}'"))
    }

    /// What [`count_direct_datagrams`](Self::count_direct_datagrams) has counted.
    pub fn direct_datagrams(&self, machine: &str) -> Result<u64> {
        let listed =
            self.command(machine, "nft").args(["list", "table", "inet", "watch"]).output()?;
        let listed = String::from_utf8(listed.stdout)?;
        let mut words = listed.split_whitespace().skip_while(|code| *code != "packets");
        Ok(words.nth(1).with_context(|| format!("no counter in {listed:?}"))?.parse()?)
    }

    pub fn command(&self, machine: &str, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.as_root("ip");
        command.args(["netns", "exec", &namespace(machine)]).arg(program);
        command
    }

    /// As `command`, without root's rights, so that we can read and remove the files that it writes.
    pub fn command_as_user(
        &self,
        sh: &Shell,
        machine: &str,
        program: impl AsRef<OsStr>,
    ) -> Result<Command> {
        let user = cmd!(sh, "id -u").quiet().read()?;
        let group = cmd!(sh, "id -g").quiet().read()?;
        let mut command = self.command(machine, "setpriv");
        command.args(["--reuid", &user, "--regid", &group, "--clear-groups"]).arg(program);
        Ok(command)
    }

    /// Ends the processes that were started on a machine.
    pub fn kill_processes(&self, machine: &str) -> Result<()> {
        let listed =
            self.as_root("ip").args(["netns", "pids", &namespace(machine)]).output()?.stdout;
        for id in String::from_utf8_lossy(&listed).split_whitespace() {
            // It may have ended since it was listed.
            self.as_root("sh").args(["-c", &format!("kill -KILL {id}")]).output()?;
        }
        Ok(())
    }

    fn as_root(&self, program: &str) -> Command {
        let path = format!("PATH={}", self.path);
        let mut words = self.sudo.iter().copied().chain(["env", &path, program]);
        let mut command = Command::new(words.next().expect("there are at least three"));
        command.args(words);
        command
    }

    fn run(&self, machine: &str, script: &str) -> Result<()> {
        check(self.command(machine, "sh").args(["-ec", script]))
    }

    fn add_machine(&mut self, machine: &str) -> Result<()> {
        check(self.as_root("ip").args(["netns", "add", &namespace(machine)]))?;
        self.namespaces.push(machine.to_owned());
        self.run(machine, "ip link set lo up")
    }

    fn add_switch(&self, machine: &str) -> Result<()> {
        self.run(machine, "ip link add lan type bridge; ip link set lan up")
    }

    fn connect_to_switch(
        &self,
        machine: &str,
        switch: &str,
        address: &str,
        gateway: Option<&str>,
    ) -> Result<()> {
        let peer = format!("to-{machine} netns {}", namespace(switch));
        self.run(machine, &format!("ip link add wan type veth peer name {peer}"))?;
        self.run(switch, &format!("ip link set to-{machine} master lan up"))?;
        self.run(
            machine,
            &format!("ip address add {address}/24 broadcast + dev wan; ip link set wan up"),
        )?;
        gateway.map_or(Ok(()), |it| self.run(machine, &format!("ip route add default via {it}")))
    }

    fn make_router(&self, router: &str, address: &str, kind: NatKind) -> Result<()> {
        self.add_switch(router)?;
        let ports = if matches!(kind, NatKind::Symmetric | NatKind::DualStack) {
            "fully-random"
        } else {
            ""
        };

        // A datagram that came too early would otherwise take the port that it was meant for.
        let drop_unsolicited = "iifname wan meta l4proto udp ct state new drop;";
        let drop_own = if kind == NatKind::UnfilteredCone { "" } else { drop_unsolicited };
        self.run(
            router,
            &format!(
                "ip address add {address}/24 dev lan
                 echo 1 > /proc/sys/net/ipv4/ip_forward
                 nft 'table ip out {{
                     chain out {{ type nat hook postrouting priority 100; oifname wan masquerade {ports}; }}
                 }}'
                 nft 'table inet wall {{
                     chain in {{ type filter hook input priority 0; {drop_own} }}
                     chain through {{ type filter hook forward priority 0; {drop_unsolicited} }}
                 }}'"
            ),
        )
    }

    /// The home has a /64, and the switch in the middle routes between all of them and the server.
    fn route_ipv6(&self, home: Home) -> Result<()> {
        let outside = format!("2001:db8::1:{}", home.0);
        let inside = format!("2001:db8:{}:", home.0);
        let forward = "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding";
        let via_middle = "ip -6 route replace default via 2001:db8::ff";
        self.run("net", &format!("{forward}; ip address replace 2001:db8::ff/64 dev lan nodad; ip route add {inside}:/64 via {outside}"))?;
        self.run("server", via_middle)?;
        self.run(&home.router(), &format!("{forward}; ip address add {outside}/64 dev wan nodad; ip address add {inside}:1/64 dev lan nodad; {via_middle}"))?;
        self.run(
            &home.machine(0),
            &format!(
                "ip address add {inside}:2/64 dev wan nodad; ip -6 route add default via {inside}:1"
            ),
        )
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        for machine in &self.namespaces {
            let _ = self.kill_processes(machine);
            let _ = self.as_root("ip").args(["netns", "delete", &namespace(machine)]).status();
        }
    }
}

fn namespace(machine: &str) -> String {
    format!("flk{}-{machine}", std::process::id())
}

fn check(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
