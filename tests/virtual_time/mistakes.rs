use framelock::{Config, Error, Pacing, Session, Step, TickRate};
use framelock_sim::{ms, secs};

use crate::fixed;

#[track_caller]
fn fails<T>(result: Result<T, Error>, words: &str) {
    let message = result.err().expect("the call should have failed").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_bad_config_value_is_named() {
    type Change = fn(&mut Config);
    let cases: [(Change, &str); 11] = [
        (|c| c.player_count = 0, "player_count is 0"),
        (|c| c.player_count = 17, "player_count is 17"),
        (|c| c.input_size = 1025, "input_size is 1025"),
        (|c| c.delay_frames = 61, "delay_frames is 61"),
        (|c| c.min_delay_frames = 16, "may not exceed max_delay_frames"),
        (|c| c.tick_rate = TickRate::hz(241), "tick rate in Hz is 241"),
        (|c| c.tick_rate = TickRate::hz(0), "tick rate in Hz is 0"),
        (|c| c.tick_rate.denominator = 0, "denominator is 0"),
        (|c| c.disconnect_timeout = Some(ms(5)), "disconnect timeout in ms is 5"),
        (|c| c.fake_link.loss_percent = f32::NAN, "loss in percent is NaN"),
        (|c| c.fake_link.lag = secs(6), "lag in ms is 6000"),
    ];
    for (change, words) in cases {
        let mut config = fixed(2, Pacing::Game);
        change(&mut config);
        fails(Session::new(&config), words);
    }
}

#[test]
fn a_call_out_of_order_is_named_and_changes_nothing() {
    let session = Session::new(&fixed(0, Pacing::Game)).unwrap();
    fails(session.add_local_player(2), "there is no player 2");
    fails(session.add_remote_player(1, None), "transport is external");
    session.add_local_player(0).unwrap();
    fails(session.add_external_player(0, 5), "added already");
    fails(session.connect(), "player 1 was never added");
    fails(session.push_local_input(0, &[0, 0]), "connect first");
    fails(session.step_frame(), "connect first");
    session.add_local_player(1).unwrap();
    session.connect().unwrap();
    fails(session.connect(), "connected before");
    fails(session.frame_input(0, &mut [0; 2]), "no frame has been stepped");
    fails(session.push_local_input(0, &[1]), "input_size is 2");
    session.push_local_input(0, &[3, 4]).unwrap();
    fails(session.step_frame(), "local player 1");
    session.push_local_input(1, &[5, 6]).unwrap();
    assert_eq!(session.step_frame().unwrap(), Step::Frame(0));
    fails(session.frame_input(0, &mut [0; 1]), "2 are needed");
    session.set_time(secs(9)).unwrap();
    fails(session.set_time(secs(8)), "backwards");

    let mut input = [0; 3];
    session.frame_input(0, &mut input).unwrap();
    assert_eq!(input, [3, 4, 0]);
}

#[test]
fn a_short_buffer_does_not_lose_the_datagram() {
    let session = Session::new(&fixed(2, Pacing::Game)).unwrap();
    session.add_local_player(0).unwrap();
    session.add_external_player(1, 42).unwrap();
    session.connect().unwrap();
    fails(session.push_local_input(1, &[0, 0]), "not local");
    let framelock::ErrorKind::Buffer { needed } =
        session.take_datagram(&mut [0; 8]).unwrap_err().kind()
    else {
        panic!("eight bytes cannot hold a hello");
    };
    assert!(session.time_until_send().is_zero());
    let taken = session.take_datagram(&mut vec![0; needed]).unwrap().unwrap();
    assert_eq!((taken.route, taken.size), (42, needed));
    assert_eq!(session.take_datagram(&mut []).unwrap(), None);
}

#[test]
fn a_key_is_never_all_zeros_and_never_printed() {
    let mut config = crate::variable(framelock::Pacing::Game);
    config.key = Some([0; 32]);
    assert!(framelock::Session::new(&config).err().unwrap().to_string().contains("not secret"));
    config.key = Some([213; 32]);
    assert!(!format!("{config:?}").contains("213"));
}
