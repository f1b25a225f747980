use fastrand::Rng;
use framelock::{DelayMode, Pacing, State};
use framelock_sim::{Datagram, Link, Match, config, ms, secs};

use crate::{PACINGS, fixed};

#[test]
fn random_truncated_flipped_and_repeated_datagrams_are_counted_and_dropped() {
    let mut world = Match::new(&fixed(3, Pacing::Tick)).over(Link::one_way_ms(20)).started();
    world.network.capture = Some(Vec::new());
    world.run_for(ms(200));
    let good = world.network.capture.take().unwrap().into_iter().find(|sent| sent.to == 0).unwrap();

    let mut rng = Rng::with_seed(1);
    let mut bad = vec![good.bytes.clone(), vec![0x80; 5000]];
    bad.extend((0..good.bytes.len()).map(|size| good.bytes[..size].to_vec()));
    for bit in 0..good.bytes.len() * 8 {
        bad.push(good.bytes.clone());
        bad.last_mut().unwrap()[bit / 8] ^= 1 << (bit % 8);
    }
    bad.extend((0..2000).map(|size| (0..size % 200).map(|_| rng.u8(..)).collect()));

    let before = world.games[0].session.stats().bad_datagrams;
    for bytes in &bad {
        world.deliver(&Datagram { bytes: bytes.clone(), ..good.clone() });
    }
    assert_eq!(world.games[0].session.stats().bad_datagrams - before, bad.len() as u64);
    world.run_for(secs(2));
    assert_eq!((world.games[0].session.state(), world.stalled_ticks()), (State::Running, 0));
    world.assert_agreement();
}

fn random_link(rng: &mut Rng) -> Link {
    Link {
        one_way: ms(rng.u64(..300)),
        jitter: ms(rng.u64(..200)),
        loss: [0.0, rng.f64(), 1.0][rng.usize(..3)],
        duplication: rng.f64() / 2.0,
        corruption: rng.f64() / 5.0,
        reorders: rng.bool(),
        ..Link::default()
    }
}

#[test]
fn on_any_link_peers_see_equal_inputs_and_progress_once_it_heals() {
    for seed in crate::seeds(150) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let mode = [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive]
            [rng.usize(..4)];
        let input_size = if seed % 15 == 0 { 1024 } else { [2, 17][rng.usize(..2)] };
        let configs = [(); 2].map(|()| {
            let mut config = config(2, mode, PACINGS[rng.usize(..PACINGS.len())]);
            config.input_size = input_size;
            config.delay_frames = rng.u32(2..=60);
            config.min_delay_frames = 2;
            config.max_delay_frames = 60;
            config.connect_timeout = None;
            config.disconnect_timeout = None;
            config
        });
        let mut world = Match::seeded(seed, &configs).over(Link::one_way_ms(10));
        if input_size > 2 {
            let mut noise = rng.fork();
            world.games[0].session.set_analog_mask(&vec![0; input_size]).unwrap();
            world.games[0].pads[0].follow(move |_, input| noise.fill(input));
        }
        world.run_for(ms(rng.u64(..1500)));
        for _ in 0..8 {
            let from = rng.usize(..2);
            world.network.set_one_way(from, 1 - from, random_link(&mut rng));
            world.run_for(ms(rng.u64(..2000)));
        }
        world.network.set_all(Link::one_way_ms(10));
        world.run_for(secs(4));
        let healed = world.frames();
        world.run_for(secs(1));
        assert!(world.frames() >= healed + 55, "{} frames", world.frames() - healed);
        world.assert_agreement();
    }
}

#[test]
fn the_largest_inputs_play_at_a_500_ms_round_trip() {
    for (loss, fewest_frames) in [(0.0, 598), (0.02, 400)] {
        let mut config = fixed(17, Pacing::Tick);
        config.input_size = 1024;
        let mut world = Match::new(&config).over(Link::one_way_ms(250).with_loss(loss));
        for (seed, game) in (0..).zip(&mut world.games) {
            let mut noise = Rng::with_seed(seed);
            game.pads[0].follow(move |_, input| noise.fill(input));
        }
        let mut world = world.started();
        world.run_for(secs(10));
        assert!(world.frames() >= fewest_frames, "{} frames at {loss}", world.frames());
        assert!(world.network.largest <= framelock::MAX_DATAGRAM_SIZE);
        assert!(world.games[0].session.stats().datagrams_sent < 5 * 60 * 12);
        world.assert_agreement();
    }
}
