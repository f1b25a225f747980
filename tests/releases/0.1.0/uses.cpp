// Every public name of framelock.hpp in 0.1.0. Later versions must compile this unchanged.
#include <framelock.hpp>

using namespace framelock;
using std::optional, std::size_t, std::uint32_t, std::uint64_t;

struct Stick { float x; };
template <> struct framelock::HasNoPadding<Stick> : std::true_type {};

struct Relay : Transport {
    void send(uint64_t, const void *, size_t) override {}
    optional<Received> receive(void *, size_t) override { return Received{1, 0, Microseconds{5}}; }
};

template <class Expected, class... Given>
void gives(const Given &...) { static_assert((std::is_same_v<Expected, Given> && ...)); }

void constants_and_free_functions(Key key, Config config) {
    gives<Result>(Result::Ok, Result::Stalled, Result::NotReady, Result::Ended, Result::Ignored, Result::Empty,
                  Result::Timeout, Result::Full, Result::ErrorArgument, Result::ErrorState, Result::ErrorBuffer,
                  Result::ErrorReplay, Result::ErrorPortInUse, Result::ErrorSystem, Result::ErrorInternal,
                  generate_key(key));
    gives<State>(State::Created, State::Connecting, State::Lobby, State::Running, State::Leaving, State::Ended);
    gives<bool>(failed(Result::Ok));
    gives<const char *>(last_error());
    gives<uint32_t>(version(), Command{}.player, Message{}.peer);
    gives<Bytes>(Command{}.bytes, Message{}.bytes, std::vector<std::uint8_t>{});
    config.set_key(derive_spectator_key(key));
}

void calls(RawSession &it, Relay &relay, const FramelockConfig &config, void *data, size_t size, uint64_t route, uint32_t n) {
    const Microseconds time{1};
    gives<Result>(it.create(config), it.open_replay("path"), it.open_replay("path", config),
                  it.open_replay_memory(data, size), it.open_replay_memory(data, size, config));
    gives<Result>(it.add_local_player(n), it.add_remote_player(n), it.add_remote_player(n, "host:1"),
                  it.add_external_player(n, route), it.add_open_seat(n), it.connect(), it.join("host:1"),
                  it.join("host:1", n), it.join_external(route), it.join_external(route, n), it.spectate("host:1"),
                  it.spectate_external(route), it.allow_empty_seats(), it.kick(n), it.set_ready(true), it.leave());
    gives<Result>(it.push_local_input(n, data, size), it.poll_remote_input(), it.step_frame(), it.step_frame(&n),
                  it.send_command(n, data, size), it.send_message(data, size), it.set_checksum(route),
                  it.finish_match(n), it.wait_for_frame(time));
    gives<Result>(it.record_to_file("path"), it.record_to_file("path", data, size), it.record_to_memory(size),
                  it.record_to_memory(size, data, size), it.stop_recording());
    gives<Result>(it.set_delay(n), it.set_delay_bounds(n, n), it.hold_delay(true), it.set_analog_mask(data, size),
                  it.set_latch_mask(data, size), it.set_time(time), it.set_fake_link(n, n, 1));
    gives<Result>(it.start_pump(relay), it.pump_once(relay), it.deliver_datagram(route, data, size),
                  it.deliver_aged_datagram(route, data, size, time), it.take_datagram(route, data, size, size),
                  it.wait_for_datagram(time), it.close_route(route));
    gives<Microseconds>(it.time_until_tick(), it.time_until_input());
    gives<bool>(it.tick_due(), it.input_due());
    gives<optional<Message>>(it.poll_message());
    gives<optional<Event>>(it.poll_event(), optional<FramelockEvent>{});
    RawSession moved = std::move(it);
    it = std::move(moved);
    it.destroy();
}

void questions(const RawSession &it, void *data, size_t size) {
    gives<Result>(it.frame_input(0, data, size), it.frame_input(0, data, size, &size));
    gives<bool>(static_cast<bool>(it), it.is_stalled());
    gives<FramelockSession *>(it.handle());
    gives<uint32_t>(it.local_player(), it.local_player(1));
    gives<std::uint16_t>(it.local_port());
    gives<float>(it.tick_fraction());
    gives<State>(it.state());
    gives<Microseconds>(it.time_until_send());
    gives<optional<uint64_t>>(it.seed());
    gives<optional<Command>>(it.frame_command(0));
    gives<optional<Bytes>>(it.recording(), it.replay_metadata());
    gives<optional<MatchInfo>>(it.match_info());
    gives<optional<ReplayInfo>>(it.replay_info());
    gives<optional<End>>(it.end());
    gives<optional<PlayerStats>>(it.player_stats(0));
    gives<Stats>(it.stats());
}

void typed(Session<Stick> &it, Stick stick) {
    gives<Result>(it.create(Config{}), it.open_replay("path"), it.open_replay_memory(&stick, 1),
                  it.push_local_input(0, stick), it.frame_input(0, stick), it.set_analog_mask(stick),
                  it.set_latch_mask(stick));
    questions(it, &stick, sizeof stick);
}
