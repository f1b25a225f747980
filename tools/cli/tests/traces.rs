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
    let delays = trace
        .directions()
        .map(|path_fields| [0, 1].map(|i| path_fields[i].delay.map(|d| d.as_millis())));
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
    let expected = [(0, Some(10_200)), (200, None), (400, None), (600, Some(15_500)), (800, None)];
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
    assert_eq!(parse(foreign.as_bytes()).unwrap(), trace);
    let unclear = text.replace("Request timed out.", "here it got slow");
    assert_eq!(parse(unclear.as_bytes()).unwrap_err().line, Some(3));
}

/// A heading, a reply, a loss, and a summary of four pings with two lost.
const WINDOWS: [[&str; 4]; 6] = [
    [
        "Envoi d'une requête 'Ping' 192.0.2.1 avec 32 octets de données :",
        "Réponse de 192.0.2.1 : octets=32 temps=40 ms TTL=55",
        "Délai d'attente de la demande dépassé.",
        "Paquets : envoyés = 4, reçus = 2, perdus = 2 (perte 50%),",
    ],
    [
        "Обмен пакетами с 192.0.2.1 по с 32 байтами данных:",
        "Ответ от 192.0.2.1: число байт=32 время=40мс TTL=55",
        "Превышен интервал ожидания для запроса.",
        "Пакетов: отправлено = 4, получено = 2, потеряно = 2\n(50% потерь)",
    ],
    [
        "192.0.2.1 に ping を送信しています 32 バイトのデータ:",
        "192.0.2.1 からの応答: バイト数 =32 時間 =40ms TTL=55",
        "要求がタイムアウトしました。",
        "パケット数: 送信 = 4、受信 = 2、損失 = 2 (50% の損失)、",
    ],
    [
        "Esecuzione di Ping 192.0.2.1 con 32 byte di dati:",
        "Risposta da 192.0.2.1: byte=32 durata=40ms TTL=55",
        "Richiesta scaduta.",
        "Pacchetti: Trasmessi = 4, Ricevuti = 2,\nPersi = 2 (50% persi),",
    ],
    [
        "Pinging 2001:db8::1 with 32 bytes of data:",
        "Reply from 2001:db8::1: time=40ms",
        "General failure.",
        "Packets: Sent = 4, Received = 2, Lost = 2 (50% loss),",
    ],
    [
        "Pinging 192.0.2.1 with 32 bytes of data:",
        "Reply from 192.0.2.1: bytes=32 time=40ms TTL=55",
        "Reply from 192.0.2.9: Destination host unreachable.",
        "Packets: Sent = 4, Received = 4, Lost = 0 (0% loss),",
    ],
];

fn windows_run([heading, reply, loss, summary]: [&str; 4]) -> String {
    let times = "Times:\nMinimum = 40ms, Maximum = 40ms, Average = 40ms";
    format!(
        "C:\\>ping a\n{heading}\n{loss}\n{reply}\n{reply}\n{loss}\n\nStatistics:\n{summary}\n{times}\n"
    )
}

/// As it is, with a date before each line, and in a code page that is not known.
fn spellings(text: &str) -> [Vec<u8>; 3] {
    let dated = text
        .lines()
        .filter(|it| !it.is_empty())
        .map(|it| format!("Fri, 25.12.2026 21:00:07,5 - {it}\n"));
    let narrow = text.chars().map(|c| if c.is_ascii() { c as u8 } else { 0x90 });
    [text.into(), dated.collect::<String>().into(), narrow.collect()]
}

#[test]
fn windows_ping_is_read_in_any_language_with_its_losses_at_both_ends() {
    let expected = [(0, None), (1000, Some(20_000)), (2000, Some(20_000)), (3000, None)];
    for run in WINDOWS.map(windows_run) {
        for file in spellings(&run) {
            assert_eq!(parse(&file).map(|it| rows(&it)), Ok(expected.into()), "{run}");
        }
        assert_eq!(parse(run.repeat(2).as_bytes()).unwrap().out.len(), 8, "{run}");
    }
}

const LINUX: &str = "64 байт от 192.0.2.1: icmp_seq=2 ttl=57 время=20,4 мс
64 байт от 192.0.2.1: icmp_seq=3 ttl=57 время=31 мс
3 пакетов передано, 2 получено, 33,3333% потерь, время 400мс";

#[test]
fn linux_ping_is_read_in_any_language_and_with_its_lines_joined() {
    let expected = [(0, None), (200, Some(10_200)), (400, Some(15_500))];
    for file in [LINUX, &LINUX.replacen('\n', "", 1)].into_iter().flat_map(spellings) {
        assert_eq!(parse(&file).map(|it| rows(&it)), Ok(expected.into()));
    }
}

#[test]
fn ping_output_that_cannot_be_used_is_refused_with_its_cause() {
    let [heading, _, loss, summary] = WINDOWS[0];
    for (text, cause) in [
        (LINUX.replace("2 получено", "3 получено"), "counts 3 replies, but the file has 2"),
        (windows_run(WINDOWS[0]).replace("= 4", "= 9"), "counts 9 pings, but the file has 4"),
        (format!("{LINUX}\n{LINUX}"), "a second run"),
        ("90 packets transmitted, 0 received, 100% packet loss".into(), "no ping was answered;"),
        (windows_run([heading, loss, loss, summary]), "no ping was answered;"),
    ] {
        let error = parse(text.as_bytes()).unwrap_err();
        assert!(error.cause.contains(cause), "{text}: {error}");
    }
}
