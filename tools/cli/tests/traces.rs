//! Traces as people save them.

use std::time::Duration;

use framelock_cli::{MAX_SIZE, Trace, parse, parse_with};

const CLEAN: &str = "t_ms,delay_ms\n0,12.5\n10,\n1020,30\n";

/// Milliseconds sent, and microseconds taken.
fn rows(trace: &Trace) -> Vec<(u128, Option<u128>)> {
    trace.out.iter().map(|it| (it.sent.as_millis(), it.delay.map(|d| d.as_micros()))).collect()
}

#[test]
fn untidy_files_read_as_the_clean_one() {
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    let files: [&[u8]; 8] = [
        CLEAN.as_bytes(),
        &utf16(u16::to_le_bytes),
        &utf16(u16::to_be_bytes),
        b"\xef\xbb\xbfT_MS;Delay (ms)\r\n0;12,5\r\n;\r\n10;\r\n1.020;30\r\n",
        b"Caf\xe9 link, Monday\n\nt_ms\tdelay_ms\n0\t12.5\n\n10\t\n1 020\t30",
        b"```\r# t_ms,delay_ms\rms,ms\r# calm\r0,\"12,5\"\r10,\r1020,30\r```",
        b"note,delay_ms,t_ms\n\"a, b\",12.5,0\n,,10\n,30,\"1,020\"\n",
        b"t_ms,delay_ms\n1700000000000,12.5\n1700000000010,\n1700000001020,30\n",
    ];
    for file in files {
        let trace = parse(file).unwrap();
        assert_eq!(rows(&trace), [(0, Some(12_500)), (10, None), (1020, Some(30_000))]);
    }
}

#[test]
fn a_third_column_is_the_way_back() {
    let trace = parse(b"t_ms,delay_ms,back_ms\n0,10,\n1,,40\n").unwrap();
    let delays = trace.directions().map(|way| [0, 1].map(|i| way[i].delay.map(|d| d.as_millis())));
    assert_eq!(delays, [[Some(10), None], [None, Some(40)]]);
}

#[test]
fn a_bad_row_is_named_with_its_line() {
    for (row, cause) in [
        ("20;-3", "is negative"),
        ("20;NaN", "not finite"),
        ("20;1e999", "not finite"),
        ("20;slow", "not a number"),
        ("5;3", "out of order"),
        ("20;1,234", "decimals or thousands"),
        ("20;1;5", "more cells"),
        ("20", "no delay_ms cell"),
        ("99999999999;3", "over 60 s"),
        ("20;1e300", "over 60 s"),
    ] {
        let error = parse(format!("t_ms;delay_ms\r\n\r\n10;5\r\n{row}").as_bytes()).unwrap_err();
        assert_eq!(error.line, Some(4), "{row}");
        assert!(error.cause.contains(cause), "{row}: {error}");
    }
}

#[test]
fn an_oversized_file_is_refused() {
    assert!(parse(&vec![0; MAX_SIZE as usize + 1]).unwrap_err().cause.contains("32 MiB"));
}

#[test]
fn linux_ping_shows_loss_by_gaps_and_its_interval_in_the_summary() {
    let text = "PING a (192.0.2.1) 56(84) bytes of data.
64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=20.4 ms
64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=99.0 ms (DUP!)
64 bytes from 192.0.2.1: icmp_seq=4 ttl=57 time=31 ms

--- a ping statistics ---
5 packets transmitted, 2 received, +1 duplicates, 60% packet loss, time 800ms
rtt min/avg/max/mdev = 20.4/25.7/31.0/5.3 ms";
    let expected = [(0, Some(10_200)), (200, None), (600, Some(15_500)), (800, None)];
    assert_eq!(rows(&parse(text.as_bytes()).unwrap()), expected);
}

#[test]
fn stamped_ping_survives_the_sequence_wrapping() {
    let text = "[100.020] 64 bytes from a: icmp_seq=65535 ttl=5 time=20 ms
[100.290] 64 bytes from a: icmp_seq=0 ttl=5 time=40 ms";
    assert_eq!(rows(&parse(text.as_bytes()).unwrap()), [(0, Some(10_000)), (250, Some(20_000))]);
}

#[test]
fn a_late_macos_reply_is_not_a_loss() {
    let text = "PING a (192.0.2.1): 56 data bytes
64 bytes from 192.0.2.1: icmp_seq=0 ttl=57 time=20.400 ms
Request timeout for icmp_seq 1
ping: sendto: Network is unreachable
Request timeout for icmp_seq 2
64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=250.000 ms";
    let trace = parse_with(text.as_bytes(), Some(Duration::from_millis(100))).unwrap();
    assert_eq!(rows(&trace), [(0, Some(10_200)), (100, Some(125_000)), (200, None)]);
}

#[test]
fn windows_ping_is_counted_line_by_line() {
    let text = "Pinging 192.0.2.1 with 32 bytes of data:
Reply from 192.0.2.1: bytes=32 time=24ms TTL=57
Request timed out.
Reply from 192.0.2.1: bytes=32 time<1ms TTL=57

Ping statistics for 192.0.2.1:
    Minimum = 0ms, Maximum = 24ms, Average = 12ms";
    let trace = parse(text.as_bytes()).unwrap();
    assert_eq!(rows(&trace), [(0, Some(12_000)), (1000, None), (2000, Some(500))]);
    assert!(trace.interval_assumed);
    let foreign = text.replace("Request timed out.", "Zeitüberschreitung der Anforderung.");
    assert_eq!(parse(foreign.as_bytes()).unwrap_err().line, Some(3));
}
