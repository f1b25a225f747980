//! How many ticks a game runs each time that it draws.

use super::Session;
use crate::api::config::Pacing;

/// The most due ticks between two draws, so that a simulation slower than real time is still drawn.
const MAX_DUE_TICKS: u32 = 32;

const FULL_SPEED_PERCENT: u32 = 100;

/// Under game pacing, turns engine frames into ticks at the match's speed.
pub struct TickBudget {
    is_game_paced: bool,
    /// The ticks of this engine frame. Any that stall are not made up later.
    ticks: u32,
    /// The part of a tick that is carried over, at speeds such as 50 or 150 percent.
    carried_percent: u32,
}

impl TickBudget {
    pub fn new(pacing: Pacing) -> Self {
        Self { is_game_paced: pacing == Pacing::Game, ticks: 0, carried_percent: 0 }
    }

    fn begin_engine_frame(&mut self, speed_percent: u32) {
        let percent = self.carried_percent + speed_percent;
        self.ticks = percent / FULL_SPEED_PERCENT;
        self.carried_percent = percent % FULL_SPEED_PERCENT;
    }
}

impl Session {
    /// Whether to run another tick before drawing. Each engine frame, ask with `ticks_run` counting
    /// up from 0, and stop when this is false or a tick yields no frame.
    ///
    /// Under library pacing it allows the ticks that are due, up to 32. Under game pacing it allows
    /// one per engine frame, scaled by the match's speed, so ask with 0 only once in each. While
    /// the session [is behind](Self::is_behind), it allows `catch_up_ticks` more.
    pub fn should_tick(&self, ticks_run: u32, catch_up_ticks: u32) -> bool {
        let mut budget = self.tick_budget.lock();
        if budget.is_game_paced && ticks_run == 0 {
            budget.begin_engine_frame(self.stats().speed_percent);
        }
        let extra_ticks = if self.is_behind() { catch_up_ticks } else { 0 };
        let Some(regular_ticks_run) = ticks_run.checked_sub(extra_ticks) else { return true };
        if budget.is_game_paced {
            regular_ticks_run < budget.ticks
        } else {
            regular_ticks_run < MAX_DUE_TICKS && self.time_until_tick().is_zero()
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Clock, Config, Step, Transport};

    struct Engine {
        session: Session,
        now: Duration,
    }

    impl Engine {
        fn config(pacing: Pacing) -> Config {
            let mut config = Config::new(1, 1);
            config.pacing = pacing;
            config.clock = Clock::Manual;
            config.transport = Transport::External;
            config.allow_speed = true;
            config
        }

        fn offline(pacing: Pacing) -> Self {
            let session = Session::new(&Self::config(pacing)).unwrap();
            session.set_time(Duration::ZERO).unwrap();
            session.add_local_player(0).unwrap();
            session.record_to_memory(100_000, &[]).unwrap();
            session.connect().unwrap();
            let mut engine = Self { session, now: Duration::ZERO };
            engine.draw_for_a_second(60);
            engine
        }

        fn tick(&self) -> bool {
            self.session.push_held_input().unwrap();
            self.session.poll_remote_input();
            matches!(self.session.step_frame().unwrap(), Step::Frame(_))
        }

        /// The frames stepped in one engine frame, which comes `elapsed` after the last.
        fn draw(&mut self, elapsed: Duration, catch_up_ticks: u32) -> u32 {
            self.now += elapsed;
            self.session.set_time(self.now).unwrap();
            let mut ticks = 0;
            while self.session.should_tick(ticks, catch_up_ticks) && self.tick() {
                ticks += 1;
            }
            ticks
        }

        fn draw_for_a_second(&mut self, display_hz: u32) -> u32 {
            (0..display_hz).map(|_| self.draw(Duration::from_secs(1) / display_hz, 10)).sum()
        }
    }

    #[test]
    fn tick_pacing_keeps_the_tick_rate_on_any_display() {
        for display_hz in [25, 60, 144] {
            let frames = Engine::offline(Pacing::Tick).draw_for_a_second(display_hz);
            assert!(frames.abs_diff(60) <= 1, "{frames} frames at {display_hz} Hz");
        }
    }

    #[test]
    fn game_pacing_follows_the_speed_of_the_match() {
        let mut engine = Engine::offline(Pacing::Game);
        for percent in [25, 150, 400, 100] {
            assert_eq!(engine.session.set_speed(percent).unwrap(), crate::Sent::Queued);
            engine.draw_for_a_second(100);
            assert_eq!(engine.draw_for_a_second(100), percent);
        }
    }

    #[test]
    fn a_simulation_slower_than_real_time_is_still_drawn() {
        let Engine { session, mut now } = Engine::offline(Pacing::Tick);
        let engine = Engine { session, now };
        let slow_tick = |ticks_run: &u32| {
            now += Duration::from_millis(50);
            engine.session.set_time(now).unwrap();
            engine.session.should_tick(*ticks_run, 10) && engine.tick()
        };
        assert_eq!((0..1000).take_while(slow_tick).count(), 32);
    }

    #[test]
    fn a_seek_takes_extra_ticks_until_it_has_caught_up() {
        let live = Engine::offline(Pacing::Game).session;
        live.stop_recording().unwrap();
        let replay = crate::Replay::from_bytes(&live.recording().unwrap()).unwrap();
        let session = Session::play_back(&replay, &Engine::config(Pacing::Game)).unwrap();
        session.seek(24).unwrap();
        let mut viewer = Engine { session, now: Duration::ZERO };
        let frames = [(); 4].map(|()| viewer.draw(Duration::from_millis(16), 10));
        assert_eq!(frames, [11, 11, 3, 1]);
    }
}
