//! A server that admits only players whom the game's login service vouches for.

use framelock::{Config, EndReason, Event, Topology};
use framelock_server::LoginSecret;
use framelock_server::client::login_token;
use framelock_sim::internet::EPOCH;
use framelock_sim::{Match, secs};

use super::helpers::*;
use crate::helpers::wait_until_seated;

const SECRET: &[u8] = b"a secret of at least thirty-two bytes";
const NOW: u64 = EPOCH.as_secs();

fn guarded(topology: Topology) -> (Match, Config) {
    let (mut world, config) = public_world(topology, 2);
    restart_server(&mut world, |it| it.login_secret = LoginSecret::new(SECRET));
    (world, config)
}

fn token(user_id: u64, expires: u64) -> String {
    login_token(SECRET, &format!(r#"{{"sub":"{user_id}","exp":{expires}}}"#))
}

fn with_token(config: &Config, token: String) -> Config {
    let mut config = config.clone();
    config.login_token = token;
    config
}

#[test]
fn a_match_outlasts_its_tokens_and_a_mesh_even_a_restart_of_the_server() {
    for topology in TOPOLOGIES {
        let (mut world, config) = guarded(topology);
        let code = open(&mut world, &with_token(&config, token(100, NOW + 10) + "\r\n"));
        join(&mut world, &with_token(&config, token(101, NOW + 10)), &code);
        world.run_for(secs(40));
        if topology != Topology::Server {
            world.internet.servers[0].start();
            world.run_for(secs(6));
        }
        assert_play_together(&mut world, &[0, 1]);
        assert!(!world.games[0].saw(Event::ServerLost));
    }
}

#[test]
fn a_bad_token_is_refused_with_its_cause() {
    let claims = |more: &str| format!(r#"{{"sub":"100","exp":{}{more}}}"#, NOW + 60);
    let unsigned =
        format!("eyJhbGciOiJub25lIn0.{}.", token(100, NOW + 60).split('.').nth(1).unwrap());
    for (token, cause) in [
        (String::new(), "set login_token"),
        ("not a token".into(), "not a JWT"),
        (unsigned, "not a JWT"),
        (login_token(SECRET, r#"{"sub":"100"}"#), "not a JWT"),
        (login_token(SECRET, &claims(r#","aud":"shop""#)), "no aud"),
        (login_token(b"another secret", &claims("")), "not signed with the server's secret"),
        (token(100, NOW - 1), "has expired"),
        (login_token(SECRET, &claims(&format!(r#","nbf":{}"#, NOW + 600))), "not valid yet"),
        (token(100, NOW + 86_400), "lasts over an hour"),
        (token(7, NOW + 60), "not this session's user_id"),
    ] {
        let (mut world, config) = guarded(Topology::Server);
        try_to_open(&mut world, &with_token(&config, token));
        let (reason, text) = ending(&world, 0);
        assert!(reason == EndReason::LoginRefused && text.contains(cause), "{cause}: {text}");
    }
}

#[test]
fn a_search_needs_a_login_too() {
    let (mut world, config) = guarded(Topology::Mesh);
    listed_rooms(&mut world, &config);
    world.run_for(secs(1));
    assert!(world.games[0].saw(Event::SearchFailed(EndReason::LoginRefused)));
}

#[test]
fn a_server_without_a_secret_ignores_tokens() {
    let (mut world, config) = public_world(Topology::Server, 2);
    let code = open(&mut world, &with_token(&config, "anything".into()));
    join(&mut world, &config, &code);
    assert_play_together(&mut world.started(), &[0, 1]);
}

#[test]
fn a_player_who_rejoins_with_an_expired_token_is_told_so_and_gets_in_with_a_fresh_one() {
    let (mut world, mut config) = guarded(Topology::Server);
    config.allow_rejoin = true;
    let code = open(&mut world, &with_token(&config, token(100, NOW + 10)));
    join(&mut world, &with_token(&config, token(101, NOW + 10)), &code);
    world.run_for(secs(12));
    world.games[1].crashed = true;
    world.run_for(secs(2));

    let home = world.internet.home_of(1).unwrap();
    world.internet.move_to(2, home);
    let refused = world.rejoin(1, 0);
    world.run_for(secs(1));
    let (reason, text) = ending(&world, refused);
    assert!(reason == EndReason::LoginRefused && text.contains("has expired"), "{text}");

    world.games[refused].crashed = true;
    world.games[1].config.login_token = token(101, NOW + 600);
    world.internet.move_to(3, home);
    let back = world.rejoin(1, 0);
    wait_until_seated(&mut world, back);
    assert_play_together(&mut world, &[0, back]);
}

#[test]
fn giving_data_to_a_session_that_has_just_been_refused_is_no_error() {
    for topology in TOPOLOGIES {
        let (mut world, config) = guarded(topology);
        let refused = try_to_open(&mut world, &config);
        let session = &world.games[refused].session;
        session.set_local_player_data(0, b"archer").unwrap();
        session.set_match_data(b"level 7").unwrap();
        assert_eq!(ending(&world, refused).0, EndReason::LoginRefused);
    }
}
