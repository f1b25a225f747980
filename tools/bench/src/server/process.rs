//! Starting the servers, and reading their CPU time and memory from Linux's /proc.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use framelock_sim::ms;
use serde_json::Value;
use tempfile::TempDir;

const SECRET: &str = "benchmark";
/// A STUN Binding request with no attributes.
const BINDING: &[u8; 20] = b"\0\x01\0\0\x21\x12\xa4\x42twelve bytes";

pub struct Programs<'a> {
    ours: &'a str,
    servers_core: String,
    dir: TempDir,
}

impl<'a> Programs<'a> {
    /// Moves this process to another core than the servers'.
    pub fn new(ours: &'a str) -> Result<Self> {
        let cores = status_field("self", "Cpus_allowed_list:")?;
        let ends = cores.split_once([',', '-']).zip(cores.rsplit_once([',', '-']));
        let ((first, _), (_, last)) = ends.context("this benchmark needs two cores")?;
        let own = std::process::id().to_string();
        let moved = Command::new("taskset").args(["-cp", last, &own]).output();
        ensure!(moved.context("cannot run taskset")?.status.success(), "taskset failed");
        Ok(Self { ours, servers_core: first.into(), dir: TempDir::new()? })
    }

    fn pinned(&self, program: &str) -> Command {
        let mut command = Command::new("taskset");
        command.args(["-c", &self.servers_core, program]).current_dir(&self.dir);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Starts `framelock serve` with its default limits.
    pub fn serve(&self, outside_relay: Option<SocketAddr>) -> Result<Process> {
        let mut command = self.pinned(self.ours);
        command.args(["serve", "--listen", "127.0.0.1:0", "--key-file", "server.key"]);
        command.args(["--metrics", "127.0.0.1:0"]);
        command.args(outside_relay.map(|address| format!("--turn={address}")));
        Process::serve(command.env("FRAMELOCK_TURN_SECRET", SECRET))
    }

    pub fn coturn(&self, program: &str) -> Result<Process> {
        let address = UdpSocket::bind("127.0.0.1:0")?.local_addr()?;
        let child = (self.pinned(program))
            .args(["-n", "--listening-ip=127.0.0.1", "--relay-ip=127.0.0.1"])
            .arg(format!("--listening-port={}", address.port()))
            .args(["--use-auth-secret", &format!("--static-auth-secret={SECRET}")])
            .args(["--realm=benchmark", "--allow-loopback-peers", "--relay-threads=1"])
            .args(["--no-cli", "--no-tcp", "--no-tls", "--no-dtls", "--log-file=stdout"])
            .args(["--pidfile=coturn.pid", "--userdb=coturn.db"])
            .spawn()?;
        let process = Process { child, address, printed: Value::Null };
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        socket.set_read_timeout(Some(ms(100)))?;
        for _ in 0..100 {
            socket.send_to(BINDING, address)?;
            if socket.recv(&mut [0; 1500]).is_ok() {
                return Ok(process);
            }
        }
        bail!("coturn did not start")
    }
}

pub struct Process {
    child: Child,
    pub address: SocketAddr,
    /// What `framelock serve --json` printed.
    printed: Value,
}

impl Process {
    /// Starts a `framelock serve` command, and waits until it serves.
    pub fn serve(command: &mut Command) -> Result<Self> {
        let mut child =
            command.arg("--json").stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().context("it is piped")?).read_line(&mut line)?;
        let printed: Value = serde_json::from_str(&line).context("the server did not start")?;
        let address = printed["server_address"].as_str().and_then(|it| it.split('#').next());
        Ok(Self { child, address: address.context("it has no address")?.parse()?, printed })
    }
    pub fn server_address(&self) -> Result<&str> {
        self.printed["server_address"].as_str().context("it has no address")
    }

    /// Each metric, by its name and labels without the prefix.
    pub fn metrics(&self) -> Result<HashMap<String, f64>> {
        let mut stream =
            TcpStream::connect(self.printed["metrics"].as_str().context("no metrics")?)?;
        stream.write_all(b"GET /metrics HTTP/1.1\r\n\r\n")?;
        let page = std::io::read_to_string(stream)?;
        let samples = page.lines().filter_map(|it| it.strip_prefix("framelock_")?.split_once(' '));
        samples.map(|(name, value)| Ok((name.into(), value.parse()?))).collect()
    }

    /// The user and kernel time of all its threads.
    pub fn cpu_time(&self) -> Result<Duration> {
        let mut total = Duration::ZERO;
        for thread in fs::read_dir(format!("/proc/{}/task", self.child.id()))? {
            let figures = fs::read_to_string(thread?.path().join("schedstat"))?;
            total += Duration::from_nanos(figures.split(' ').next().unwrap_or_default().parse()?);
        }
        Ok(total)
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        self.memory("VmRSS:")
    }

    pub fn peak_resident_bytes(&self) -> Result<f64> {
        self.memory("VmHWM:")
    }

    fn memory(&self, name: &str) -> Result<f64> {
        let field = status_field(&self.child.id().to_string(), name)?;
        Ok(field.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn status_field(process: &str, name: &str) -> Result<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(name));
    Ok(value.with_context(|| format!("/proc has no {name}"))?.trim().into())
}
