//! Delay and loss below the kernel's real TCP and UDP, on a TUN device, since not every kernel has netem.
//!
//! A packet to another address of the device's subnet comes back with its two addresses swapped. So a program that
//! listens on [`LOCAL`] is reached at any of those addresses, and the one that is dialled chooses the link.

use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tappers::Tun;

pub const LOCAL: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
const UDP: u8 = 17;
/// The last byte of the first link's address. The others follow it.
const FIRST_LINK: u8 = 2;

#[derive(Clone, Copy)]
pub struct Link {
    /// Of the packets in each direction, at random.
    pub loss: f64,
    pub blocks_udp: bool,
}

/// Returns each link's address. All take `delay` one way. The threads last as long as the process.
pub fn start(links: Vec<Link>, delay: Duration) -> Result<Vec<Ipv4Addr>> {
    let tun = Arc::new(Tun::new().context("cannot make a TUN device")?);
    let name = tun.name()?.name().to_string_lossy().into_owned();
    for arguments in [
        "link set lo up".into(),
        format!("address add {LOCAL}/24 dev {name}"),
        format!("link set {name} up"),
    ] {
        let status =
            Command::new("ip").args(arguments.split(' ')).status().context("cannot run ip")?;
        ensure!(status.success(), "`ip {arguments}` failed");
    }
    let [a, b, c, _] = LOCAL.octets();
    let addresses = (FIRST_LINK..).take(links.len()).map(|last| [a, b, c, last].into()).collect();
    let ((queue, queued), reader) = (mpsc::channel(), Arc::clone(&tun));
    thread::spawn(move || {
        let mut buffer = [0; 1500];
        while let Ok(size) = reader.recv(&mut buffer) {
            if let Some(packet) = reflect(&links, &buffer[..size]) {
                _ = queue.send((Instant::now() + delay, packet));
            }
        }
    });
    thread::spawn(move || {
        for (due, packet) in queued {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            _ = tun.send(&packet);
        }
    });
    Ok(addresses)
}

/// `None` if the packet is lost. Swapping the addresses changes no checksum.
fn reflect(links: &[Link], packet: &[u8]) -> Option<Vec<u8>> {
    let header = packet.first_chunk::<20>().filter(|header| header[0] >> 4 == 4)?;
    let link = links.get(usize::from(header[19].checked_sub(FIRST_LINK)?))?;
    if link.blocks_udp && header[9] == UDP || fastrand::f64() < link.loss {
        return None;
    }
    let mut reflected = packet.to_vec();
    reflected[12..20].rotate_left(4);
    Some(reflected)
}
