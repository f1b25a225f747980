// Every public name that framelock.hpp added in 0.2.0. Later versions must compile this unchanged.
#include <framelock.hpp>

using namespace framelock;
using std::optional, std::size_t, std::uint32_t, std::uint64_t;

template <class Expected, class... Given>
void gives(const Given &...) { static_assert((std::is_same_v<Expected, Given> && ...)); }

void calls(RawSession &it, void *data, size_t size, uint64_t route, uint32_t n) {
    gives<Result>(it.open_room(), it.join_room("code"), it.join_room("code", n), it.spectate_room("code"));
    gives<Result>(it.open_invites(), it.join_invite("text"), it.join_invite("text", n), it.spectate_invite("text"),
                  it.accept_reply("text"), it.set_description("text"), it.search(), it.search("host:1"));
    gives<Result>(it.rejoin(data, size), it.rejoin_external(route, data, size), it.give_snapshot(data, size),
                  it.set_match_data(data, size), it.set_local_player_data(n, data, size));
    gives<Result>(it.set_paused(true), it.set_speed(n), it.seek(n));
    gives<Result>(it.set_held_input(n, data, size), it.tap_input(n, data, size), it.push_held_input());
    gives<optional<Bytes>>(it.ticket(), it.snapshot());
    gives<bool>(it.wants_snapshot());

    Prediction prediction{};
    gives<Result>(it.predict_frame(prediction), it.set_predicted_checksum(n, route), it.set_prediction_frames(n));
    gives<uint32_t>(prediction.frame, prediction.first_changed);
    gives<bool>(prediction.halted);
}

void questions(const RawSession &it, void *data, size_t size) {
    gives<optional<std::string>>(it.room_code(), it.spectator_code(), it.invite(), it.spectator_invite());
    gives<optional<Listing>>(it.listing(0), optional<FramelockListing>{});
    gives<bool>(it.is_searching(), it.is_behind());
    gives<optional<Bytes>>(it.match_data(), it.player_data(0));
    gives<Result>(it.predicted_input(0, 0, data, size), it.predicted_input(0, 0, data, size, &size));
    gives<optional<Command>>(it.predicted_command(0, 0));
    gives<float>(it.tick_scale());
}

void typed(Session<std::uint16_t> &it, std::uint16_t pad) {
    gives<Result>(it.predicted_input(0, 0, pad), it.set_held_input(0, pad), it.tap_input(0, pad));
}
