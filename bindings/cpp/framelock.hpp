// framelock for C++17. Licence: MIT OR Apache-2.0.
//
// A method is the C function of the same name, and framelock.h documents it. Structs and constants
// are those of C. Nothing here needs exceptions or RTTI.
#ifndef FRAMELOCK_HPP
#define FRAMELOCK_HPP

#include <framelock.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace framelock {

enum class Result : FramelockResult {
    Ok = FRAMELOCK_OK,
    Stalled = FRAMELOCK_STALLED,
    NotReady = FRAMELOCK_NOT_READY,
    Ended = FRAMELOCK_ENDED,
    Ignored = FRAMELOCK_IGNORED,
    Empty = FRAMELOCK_EMPTY,
    Timeout = FRAMELOCK_TIMEOUT,
    Full = FRAMELOCK_FULL,
    ErrorArgument = FRAMELOCK_ERROR_ARGUMENT,
    ErrorState = FRAMELOCK_ERROR_STATE,
    ErrorBuffer = FRAMELOCK_ERROR_BUFFER,
    ErrorReplay = FRAMELOCK_ERROR_REPLAY,
    ErrorPortInUse = FRAMELOCK_ERROR_PORT_IN_USE,
    ErrorSystem = FRAMELOCK_ERROR_SYSTEM,
    ErrorInternal = FRAMELOCK_ERROR_INTERNAL,
};

enum class State : std::uint32_t {
    Created = FRAMELOCK_STATE_CREATED,
    Connecting = FRAMELOCK_STATE_CONNECTING,
    Lobby = FRAMELOCK_STATE_LOBBY,
    Running = FRAMELOCK_STATE_RUNNING,
    Leaving = FRAMELOCK_STATE_LEAVING,
    Ended = FRAMELOCK_STATE_ENDED,
};

using Event = FramelockEvent;
using End = FramelockEnd;
using Listing = FramelockListing;
using MatchInfo = FramelockMatchInfo;
using ReplayInfo = FramelockReplayInfo;
using Stats = FramelockStats;
using PlayerStats = FramelockPlayerStats;
using Key = std::array<std::uint8_t, FRAMELOCK_KEY_SIZE>;
using Microseconds = std::chrono::microseconds;
using Bytes = std::vector<std::uint8_t>;

struct Command {
    std::uint32_t player;
    Bytes bytes;
};

struct Message {
    std::uint32_t peer;
    Bytes bytes;
};

struct Prediction : FramelockPrediction {
    /// There is no new frame, and any that were shown beyond `frame` must be discarded.
    bool halted = false;
};

/// True for misuse or a system failure, which last_error() explains. A stall or an end is neither.
[[nodiscard]] constexpr bool failed(Result result) { return result < Result::Ok; }
[[nodiscard]] inline const char *last_error() { return framelock_last_error(); }
[[nodiscard]] inline std::uint32_t version() { return framelock_version(); }
[[nodiscard]] inline Result generate_key(Key &key) { return Result{framelock_generate_key(key.data())}; }
[[nodiscard]] inline Key derive_spectator_key(const Key &key) {
    Key derived{};
    framelock_derive_spectator_key(key.data(), derived.data());
    return derived;
}

/// Starts out with the defaults. Its strings need only live until the session is created.
struct Config : FramelockConfig {
    Config() : FramelockConfig{} { framelock_config_init(this, sizeof(FramelockConfig)); }

    void set_key(const Key &shared) {
        for (std::size_t i = 0; i < shared.size(); i++) key[i] = shared[i];
    }
};

/// Padding would send stray memory, and make equal inputs look different. The compiler cannot vouch
/// for a type with floats: specialise this as true once you have checked its size.
template <class Input>
struct HasNoPadding : std::has_unique_object_representations<Input> {};

/// Carries datagrams over Steam, EOS, a console's network or a relay. Neither call may block.
class Transport {
public:
    struct Received {
        std::uint64_t route = 0;
        std::size_t size = 0;
        /// How long ago it reached this machine, if the platform says.
        std::optional<Microseconds> age{};
    };

    virtual ~Transport() = default;
    /// Sends unreliably and at once. A failure is just a lost datagram.
    virtual void send(std::uint64_t route, const void *datagram, std::size_t size) = 0;
    /// Copies out the next datagram, if there is one. Skip any that does not fit.
    virtual std::optional<Received> receive(void *datagram, std::size_t capacity) = 0;
};

namespace detail {

inline std::uint64_t to_us(Microseconds time) {
    return time.count() < 0 ? 0 : static_cast<std::uint64_t>(time.count());
}

inline Microseconds from_us(std::uint64_t us) {
    return Microseconds{us > INT64_MAX ? INT64_MAX : static_cast<std::int64_t>(us)};
}

template <class T>
std::optional<T> if_ok(FramelockResult result, const T &value) {
    if (result != FRAMELOCK_OK) return std::nullopt;
    return value;
}

/// Calls `copy` until the buffer is large enough: another thread may be adding to what it copies.
/// Pass a lambda, since taking a C function's address would bind it when the program loads.
template <class Copy>
std::optional<Bytes> copy_all(Copy copy) {
    for (Bytes bytes;;) {
        std::size_t size = 0;
        const FramelockResult copied = copy(bytes.data(), bytes.size(), &size);
        bytes.resize(size);
        if (copied == FRAMELOCK_OK) return bytes;
        if (copied != FRAMELOCK_ERROR_BUFFER) return std::nullopt;
    }
}

template <class Copy>
std::optional<Bytes> copy_data(Copy copy) {
    return copy_all([copy](auto... out) {
        const FramelockResult copied = copy(out...);
        return copied == FRAMELOCK_EMPTY ? FRAMELOCK_OK : copied;
    });
}

template <class Copy>
std::optional<Command> copy_command(Copy copy) {
    std::uint8_t bytes[FRAMELOCK_MAX_COMMAND_SIZE];
    std::uint32_t player = 0;
    std::size_t size = 0;
    if (copy(&player, bytes, sizeof bytes, &size) != FRAMELOCK_OK) return std::nullopt;
    return Command{player, Bytes(bytes, bytes + size)};
}

/// Allocates only once the text is there, so a game may ask on every tick.
template <std::size_t Capacity, class Copy>
std::optional<std::string> copy_text(Copy copy) {
    char text[Capacity];
    std::size_t size = 0;
    if (copy(text, Capacity, &size) != FRAMELOCK_OK) return std::nullopt;
    return std::string(text, size - 1);
}

inline FramelockResult pump_once(FramelockSession *session, Transport &transport) {
    std::array<std::uint8_t, FRAMELOCK_MAX_DATAGRAM_SIZE> datagram{};
    // Bounded, so that a flood cannot keep us from sending.
    for (int burst = 0; burst < 256; burst++) {
        const auto got = transport.receive(datagram.data(), datagram.size());
        if (!got) break;
        if (got->size > datagram.size()) continue;
        const FramelockResult delivered =
            got->age ? framelock_deliver_aged_datagram(session, got->route, datagram.data(), got->size, to_us(*got->age))
                     : framelock_deliver_datagram(session, got->route, datagram.data(), got->size);
        if (delivered < 0) return delivered;
    }
    for (;;) {
        std::uint64_t route = 0;
        std::size_t size = 0;
        const FramelockResult taken =
            framelock_take_datagram(session, &route, datagram.data(), datagram.size(), &size);
        if (taken != FRAMELOCK_OK) return taken < 0 ? taken : FRAMELOCK_OK;
        transport.send(route, datagram.data(), size);
    }
}

/// The thread that serves a transport. Its destructor waits until a pending disconnect notice is delivered.
class Pump {
public:
    Pump(FramelockSession *session, Transport &transport)
        : session_(session), transport_(transport), thread_([this] { run(); }) {}
    Pump(const Pump &) = delete;
    Pump &operator=(const Pump &) = delete;

    ~Pump() {
        stopping_ = true;
        thread_.join();
    }

private:
    void run() {
        while (!stopping_) turn();
        // The library stops retrying after a second, but a manual clock may never get there, so set a real-time limit
        // too.
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::milliseconds{1500};
        while (framelock_state(session_) == FRAMELOCK_STATE_LEAVING && std::chrono::steady_clock::now() < give_up)
            turn();
        pump_once(session_, transport_);
    }

    void turn() {
        // A transport cannot wake us, so this is the longest that an arrival waits.
        constexpr Microseconds interval{1000};
        if (pump_once(session_, transport_) < 0 || framelock_wait_for_datagram(session_, to_us(interval)) < 0)
            std::this_thread::sleep_for(interval);
    }

    FramelockSession *session_;
    Transport &transport_;
    std::atomic<bool> stopping_{false};
    std::thread thread_;
};

} // namespace detail

/// A session whose inputs are bytes. It is empty until it is created or opened, and after a move or destroy(): its
/// state is then Ended, and calls on it fail. Every call is thread-safe except creating, opening, moving, destroy() and
/// start_pump().
class RawSession {
public:
    RawSession() = default;
    RawSession(const RawSession &) = delete;
    RawSession &operator=(const RawSession &) = delete;
    RawSession(RawSession &&other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), pump_(std::move(other.pump_)) {}
    RawSession &operator=(RawSession &&other) noexcept {
        RawSession taken{std::move(other)};
        std::swap(handle_, taken.handle_);
        std::swap(pump_, taken.pump_);
        return *this;
    }
    ~RawSession() { destroy(); }

    // Lifetime

    /// Destroys any earlier session first, which frees its port.
    [[nodiscard]] Result create(const FramelockConfig &config) {
        destroy();
        return Result{framelock_session_create(&config, &handle_)};
    }
    /// Instead of create(). By default every step gives a frame, so the game sets the speed.
    [[nodiscard]] Result open_replay(const char *path, const FramelockConfig &config = Config{}) {
        destroy();
        return Result{framelock_open_replay(&config, path, &handle_)};
    }
    [[nodiscard]] Result open_replay_memory(const void *replay, std::size_t size,
                                            const FramelockConfig &config = Config{}) {
        destroy();
        return Result{framelock_open_replay_memory(&config, replay, size, &handle_)};
    }
    /// Leaves, and waits for the disconnect notice: at most 250 ms on UDP, and about a second with a pump. It also
    /// waits for a recording's file to be complete.
    void destroy() {
        if (pump_) leave();
        pump_.reset();
        // An empty session must not touch a delay-loaded library, which may be missing.
        if (handle_ != nullptr) framelock_session_destroy(std::exchange(handle_, nullptr));
    }
    explicit operator bool() const { return handle_ != nullptr; }
    [[nodiscard]] FramelockSession *handle() const { return handle_; }

    // Setting up

    Result add_local_player(std::uint32_t player) { return Result{framelock_add_local_player(handle_, player)}; }
    /// With no address, they connect to us.
    Result add_remote_player(std::uint32_t player, const char *address = nullptr) {
        return Result{framelock_add_remote_player(handle_, player, address)};
    }
    Result add_external_player(std::uint32_t player, std::uint64_t route) {
        return Result{framelock_add_external_player(handle_, player, route)};
    }
    Result add_open_seat(std::uint32_t player) { return Result{framelock_add_open_seat(handle_, player)}; }
    Result connect() { return Result{framelock_connect(handle_)}; }
    Result join(const char *address, std::uint32_t seats = 1) { return Result{framelock_join(handle_, address, seats)}; }
    Result join_external(std::uint64_t route, std::uint32_t seats = 1) {
        return Result{framelock_join_external(handle_, route, seats)};
    }
    Result spectate(const char *address) { return Result{framelock_spectate(handle_, address)}; }
    Result spectate_external(std::uint64_t route) { return Result{framelock_spectate_external(handle_, route)}; }

    // Rooms and invites. A getter gives nothing until its text is ready, or if this session has none.

    [[nodiscard]] Result open_room() { return Result{framelock_open_room(handle_)}; }
    [[nodiscard]] std::optional<std::string> room_code() const {
        return detail::copy_text<FRAMELOCK_CODE_SIZE>(
            [this](auto... out) { return framelock_get_room_code(handle_, out...); });
    }
    [[nodiscard]] std::optional<std::string> spectator_code() const {
        return detail::copy_text<FRAMELOCK_CODE_SIZE>(
            [this](auto... out) { return framelock_get_spectator_code(handle_, out...); });
    }
    [[nodiscard]] Result join_room(const char *code, std::uint32_t seats = 1) {
        return Result{framelock_join_room(handle_, code, seats)};
    }
    /// Joins the best listed room that has this session's settings, or else opens and lists one.
    [[nodiscard]] Result quick_play(std::uint32_t seats = 1) { return Result{framelock_quick_play(handle_, seats)}; }
    [[nodiscard]] Result spectate_room(const char *code) { return Result{framelock_spectate_room(handle_, code)}; }
    [[nodiscard]] Result open_invites() { return Result{framelock_open_invites(handle_)}; }
    [[nodiscard]] std::optional<std::string> invite() const {
        return detail::copy_text<FRAMELOCK_INVITE_SIZE>(
            [this](auto... out) { return framelock_get_invite(handle_, out...); });
    }
    [[nodiscard]] std::optional<std::string> spectator_invite() const {
        return detail::copy_text<FRAMELOCK_INVITE_SIZE>(
            [this](auto... out) { return framelock_get_spectator_invite(handle_, out...); });
    }
    [[nodiscard]] Result join_invite(const char *text, std::uint32_t seats = 1) {
        return Result{framelock_join_invite(handle_, text, seats)};
    }
    [[nodiscard]] Result spectate_invite(const char *text) { return Result{framelock_spectate_invite(handle_, text)}; }
    [[nodiscard]] Result accept_reply(const char *reply) { return Result{framelock_accept_reply(handle_, reply)}; }

    // Rejoining

    /// The rejoin ticket, or nothing until this peer plays in a match that allows rejoining. Save it at once: fetching
    /// it invalidates the ticket that this session rejoined with.
    [[nodiscard]] std::optional<Bytes> ticket() {
        std::uint8_t bytes[FRAMELOCK_MAX_TICKET_SIZE];
        std::size_t size = 0;
        if (framelock_get_ticket(handle_, bytes, sizeof bytes, &size) != FRAMELOCK_OK) return std::nullopt;
        return Bytes(bytes, bytes + size);
    }
    [[nodiscard]] Result rejoin(const void *ticket, std::size_t size) {
        return Result{framelock_rejoin(handle_, ticket, size)};
    }
    [[nodiscard]] Result rejoin_external(std::uint64_t route, const void *ticket, std::size_t size) {
        return Result{framelock_rejoin_external(handle_, route, ticket, size)};
    }

    // Searches

    [[nodiscard]] Result set_description(const char *description) {
        return Result{framelock_set_description(handle_, description)};
    }
    /// With no place, it searches the LAN.
    [[nodiscard]] Result search(const char *place = nullptr) { return Result{framelock_search(handle_, place)}; }
    /// Asks the servers for this game's listed rooms. Give a listing's `code` to join_room().
    [[nodiscard]] Result search_rooms() { return search("*"); }
    /// True while the latest search may yet find more. Asking makes search_rooms() fetch every page.
    [[nodiscard]] bool is_searching() const { return is_listing_pending(UINT32_MAX); }
    /// True while the latest search may yet find an `index`th game. It fetches only the pages up to that one.
    [[nodiscard]] bool is_listing_pending(std::uint32_t index) const {
        Listing unused{};
        return framelock_get_listing(handle_, index, &unused, sizeof unused) == FRAMELOCK_NOT_READY;
    }
    [[nodiscard]] std::optional<Listing> listing(std::uint32_t index) const {
        Listing value{};
        return detail::if_ok(framelock_get_listing(handle_, index, &value, sizeof value), value);
    }

    // The lobby

    /// FRAMELOCK_NOBODY if there is none, which is harmless to push for while joining or watching.
    [[nodiscard]] std::uint32_t local_player(std::uint32_t index = 0) const {
        return framelock_local_player(handle_, index);
    }
    Result allow_empty_seats() { return Result{framelock_allow_empty_seats(handle_)}; }
    Result kick(std::uint32_t player) { return Result{framelock_kick(handle_, player)}; }
    Result set_ready(bool ready) { return Result{framelock_set_ready(handle_, ready)}; }
    Result leave() { return Result{framelock_leave(handle_)}; }

    // Playing

    Result push_local_input(std::uint32_t player, const void *input, std::size_t size) {
        return Result{framelock_push_local_input(handle_, player, input, size)};
    }
    /// For an engine that reads input at another rate than it ticks: say what is held and tapped
    /// whenever you learn of it, and push on each tick.
    Result set_held_input(std::uint32_t player, const void *input, std::size_t size) {
        return Result{framelock_set_held_input(handle_, player, input, size)};
    }
    Result tap_input(std::uint32_t player, const void *bits, std::size_t size) {
        return Result{framelock_tap_input(handle_, player, bits, size)};
    }
    Result push_held_input() { return Result{framelock_push_held_input(handle_)}; }
    Result poll_remote_input() { return Result{framelock_poll_remote_input(handle_)}; }
    [[nodiscard]] Result step_frame(std::uint32_t *frame = nullptr) {
        return Result{framelock_step_frame(handle_, frame)};
    }
    Result frame_input(std::uint32_t player, void *input, std::size_t capacity, std::size_t *size = nullptr) const {
        return Result{framelock_frame_input(handle_, player, input, capacity, size)};
    }
    [[nodiscard]] bool is_stalled() const { return framelock_is_stalled(handle_); }
    /// While true, tick again at once: to catch up, or to reach the target frame of a seek.
    [[nodiscard]] bool is_behind() const { return framelock_is_behind(handle_); }
    /// Whether a push for this player would be stored now. While it is false, the tick needs no push.
    [[nodiscard]] bool wants_input(std::uint32_t player) { return framelock_wants_input(handle_, player); }

    // Commands and messages. Taking one allocates only if there is one.

    [[nodiscard]] Result send_command(std::uint32_t player, const void *command, std::size_t size) {
        return Result{framelock_send_command(handle_, player, command, size)};
    }
    [[nodiscard]] std::optional<Command> frame_command(std::uint32_t index) const {
        return detail::copy_command(
            [this, index](auto... out) { return framelock_frame_command(handle_, index, out...); });
    }
    [[nodiscard]] Result send_message(const void *message, std::size_t size) {
        return Result{framelock_send_message(handle_, message, size)};
    }
    [[nodiscard]] std::optional<Message> poll_message() {
        std::uint8_t bytes[FRAMELOCK_MAX_MESSAGE_SIZE];
        std::uint32_t peer = 0;
        std::size_t size = 0;
        if (framelock_poll_message(handle_, &peer, bytes, sizeof bytes, &size) != FRAMELOCK_OK) return std::nullopt;
        return Message{peer, Bytes(bytes, bytes + size)};
    }

    // Prediction

    /// FRAMELOCK_HALTED comes as Ok with `halted` set, since a game handles the two alike.
    [[nodiscard]] Result predict_frame(Prediction &prediction) {
        const FramelockResult predicted = framelock_predict_frame(handle_, &prediction, sizeof(FramelockPrediction));
        // Result has no Halted member, because adding one would break exhaustive switches in released games.
        prediction.halted = predicted == FRAMELOCK_HALTED;
        return prediction.halted ? Result::Ok : Result{predicted};
    }
    Result predicted_input(std::uint32_t frame, std::uint32_t player, void *input, std::size_t capacity,
                           std::size_t *size = nullptr) const {
        return Result{framelock_predicted_input(handle_, frame, player, input, capacity, size)};
    }
    /// Sets `age` to 0 for a real input, or for a guess or a hub's stand-in to the frames since the last real one.
    Result input_age(std::uint32_t frame, std::uint32_t player, std::uint32_t &age) {
        return Result{framelock_input_age(handle_, frame, player, &age)};
    }
    [[nodiscard]] std::optional<Command> predicted_command(std::uint32_t frame, std::uint32_t index) const {
        return detail::copy_command(
            [this, frame, index](auto... out) { return framelock_predicted_command(handle_, frame, index, out...); });
    }
    Result set_predicted_checksum(std::uint32_t frame, std::uint64_t checksum) {
        return Result{framelock_set_predicted_checksum(handle_, frame, checksum)};
    }
    Result set_prediction_frames(std::uint32_t frames) {
        return Result{framelock_set_prediction_frames(handle_, frames)};
    }

    // Data for a match. A getter gives nothing while it is still being transferred, and no bytes if there is none.

    [[nodiscard]] Result set_match_data(const void *data, std::size_t size) {
        return Result{framelock_set_match_data(handle_, data, size)};
    }
    [[nodiscard]] std::optional<Bytes> match_data() const {
        return detail::copy_data([this](auto... out) { return framelock_get_match_data(handle_, out...); });
    }
    [[nodiscard]] Result set_local_player_data(std::uint32_t index, const void *data, std::size_t size) {
        return Result{framelock_set_local_player_data(handle_, index, data, size)};
    }
    [[nodiscard]] std::optional<Bytes> player_data(std::uint32_t player) const {
        return detail::copy_data(
            [this, player](auto... out) { return framelock_get_player_data(handle_, player, out...); });
    }

    // Snapshots

    [[nodiscard]] bool wants_snapshot() { return framelock_wants_snapshot(handle_); }
    Result give_snapshot(const void *state, std::size_t size) {
        return Result{framelock_give_snapshot(handle_, state, size)};
    }
    /// The state to load before applying the frame just stepped, or just predicted. It allocates only
    /// if there is one.
    [[nodiscard]] std::optional<Bytes> snapshot() {
        return detail::copy_all([this](auto... out) { return framelock_get_snapshot(handle_, out...); });
    }

    // The match and its result

    Result set_paused(bool paused) { return Result{framelock_set_paused(handle_, paused)}; }
    Result set_speed(std::uint32_t percent) { return Result{framelock_set_speed(handle_, percent)}; }
    Result set_checksum(std::uint64_t checksum) { return Result{framelock_set_checksum(handle_, checksum)}; }
    /// Omit the frame when one player ends the match, for example by conceding. There is a result only with
    /// FRAMELOCK_EVENT_MATCH_FINISHED.
    Result finish_match(std::uint32_t last_frame = FRAMELOCK_COMING_FRAME) {
        return Result{framelock_finish_match(handle_, last_frame)};
    }
    [[nodiscard]] std::optional<MatchInfo> match_info() const {
        MatchInfo value{};
        return detail::if_ok(framelock_get_match_info(handle_, &value, sizeof value), value);
    }

    // Replays

    [[nodiscard]] Result record_to_file(const char *path, const void *metadata = nullptr, std::size_t size = 0) {
        return Result{framelock_record_to_file(handle_, path, metadata, size)};
    }
    [[nodiscard]] Result record_to_memory(std::size_t capacity, const void *metadata = nullptr, std::size_t size = 0) {
        return Result{framelock_record_to_memory(handle_, capacity, metadata, size)};
    }
    Result stop_recording() { return Result{framelock_stop_recording(handle_)}; }
    [[nodiscard]] std::optional<Bytes> recording() const {
        return detail::copy_all([this](auto... out) { return framelock_get_recording(handle_, out...); });
    }
    [[nodiscard]] Result seek(std::uint32_t frame) { return Result{framelock_seek(handle_, frame)}; }
    [[nodiscard]] std::optional<ReplayInfo> replay_info() const {
        ReplayInfo value{};
        return detail::if_ok(framelock_get_replay_info(handle_, &value, sizeof value), value);
    }
    [[nodiscard]] std::optional<Bytes> replay_metadata() const {
        return detail::copy_all([this](auto... out) { return framelock_get_replay_metadata(handle_, out...); });
    }

    // Steering the delay

    Result set_delay(std::uint32_t frames) { return Result{framelock_set_delay(handle_, frames)}; }
    Result set_delay_bounds(std::uint32_t min_frames, std::uint32_t max_frames) {
        return Result{framelock_set_delay_bounds(handle_, min_frames, max_frames)};
    }
    Result hold_delay(bool hold) { return Result{framelock_hold_delay(handle_, hold)}; }
    Result set_analog_mask(const void *mask, std::size_t size) {
        return Result{framelock_set_analog_mask(handle_, mask, size)};
    }
    Result set_latch_mask(const void *mask, std::size_t size) {
        return Result{framelock_set_latch_mask(handle_, mask, size)};
    }

    // Pacing

    [[nodiscard]] Microseconds time_until_tick() { return detail::from_us(framelock_time_until_tick_us(handle_)); }
    [[nodiscard]] Microseconds time_until_input() { return detail::from_us(framelock_time_until_input_us(handle_)); }
    [[nodiscard]] bool tick_due() { return time_until_tick().count() == 0; }
    [[nodiscard]] bool input_due() { return time_until_input().count() == 0; }
    /// Whether to run another tick before drawing. Count `ticks_run` up from 0 in each engine frame.
    [[nodiscard]] bool should_tick(std::uint32_t ticks_run, std::uint32_t catch_up_ticks) {
        return framelock_should_tick(handle_, ticks_run, catch_up_ticks);
    }
    [[nodiscard]] float tick_fraction() const { return framelock_tick_fraction(handle_); }
    [[nodiscard]] float tick_scale() const { return framelock_tick_scale(handle_); }
    Result wait_for_frame(Microseconds timeout) {
        return Result{framelock_wait_for_frame(handle_, detail::to_us(timeout))};
    }

    // Watching

    [[nodiscard]] State state() const { return State{framelock_state(handle_)}; }
    [[nodiscard]] std::uint16_t local_port() const { return framelock_local_port(handle_); }
    [[nodiscard]] std::optional<std::uint64_t> seed() const {
        std::uint64_t value = 0;
        return detail::if_ok(framelock_get_seed(handle_, &value), value);
    }
    [[nodiscard]] std::optional<Event> poll_event() {
        Event value{};
        return detail::if_ok(framelock_poll_event(handle_, &value, sizeof value), value);
    }
    [[nodiscard]] std::optional<End> end() const {
        End value{};
        return detail::if_ok(framelock_get_end(handle_, &value, sizeof value), value);
    }
    /// Zeros for an empty session.
    [[nodiscard]] Stats stats() const {
        Stats value{};
        framelock_get_stats(handle_, &value, sizeof value);
        return value;
    }
    [[nodiscard]] std::optional<PlayerStats> player_stats(std::uint32_t player) const {
        PlayerStats value{};
        return detail::if_ok(framelock_get_player_stats(handle_, player, &value, sizeof value), value);
    }

    // The external transport

    /// Serves `transport` from a thread until the session is destroyed, so it must outlive the
    /// session. A second pump takes the place of the first.
    [[nodiscard]] Result start_pump(Transport &transport) {
        pump_.reset();
        // Pump once here, so that misuse is reported on the caller's thread.
        const Result first = pump_once(transport);
        if (!failed(first)) pump_ = std::make_unique<detail::Pump>(handle_, transport);
        return first;
    }
    /// Moves what is waiting in each direction, for a game that pumps from a thread of its own.
    Result pump_once(Transport &transport) { return Result{detail::pump_once(handle_, transport)}; }
    Result deliver_datagram(std::uint64_t route, const void *datagram, std::size_t size) {
        return Result{framelock_deliver_datagram(handle_, route, datagram, size)};
    }
    Result deliver_aged_datagram(std::uint64_t route, const void *datagram, std::size_t size, Microseconds age) {
        return Result{framelock_deliver_aged_datagram(handle_, route, datagram, size, detail::to_us(age))};
    }
    [[nodiscard]] Result take_datagram(std::uint64_t &route, void *datagram, std::size_t capacity, std::size_t &size) {
        return Result{framelock_take_datagram(handle_, &route, datagram, capacity, &size)};
    }
    [[nodiscard]] Microseconds time_until_send() const { return detail::from_us(framelock_time_until_send_us(handle_)); }
    Result wait_for_datagram(Microseconds timeout) {
        return Result{framelock_wait_for_datagram(handle_, detail::to_us(timeout))};
    }
    Result close_route(std::uint64_t route) { return Result{framelock_close_route(handle_, route)}; }

    // Testing

    Result set_time(Microseconds time) { return Result{framelock_set_time_us(handle_, detail::to_us(time))}; }
    Result set_fake_link(std::uint32_t lag_ms, std::uint32_t jitter_ms, float loss_percent) {
        return Result{framelock_set_fake_link(handle_, lag_ms, jitter_ms, loss_percent)};
    }

private:
    FramelockSession *handle_ = nullptr;
    std::unique_ptr<detail::Pump> pump_;
};

/// A session in which each player gives one `Input` a frame.
template <class Input>
class Session : public RawSession {
    static_assert(std::is_trivially_copyable_v<Input>, "an input is sent as bytes, so it must be trivially copyable");
    static_assert(!std::is_trivially_copyable_v<Input> || HasNoPadding<Input>::value,
                  "an input must have no padding; if it has floats, specialise framelock::HasNoPadding");
    static_assert(sizeof(Input) <= FRAMELOCK_MAX_INPUT_SIZE, "an input must fit in FRAMELOCK_MAX_INPUT_SIZE");

public:
    /// These three set `input_size` for you.
    [[nodiscard]] Result create(const FramelockConfig &config) { return RawSession::create(sized(config)); }
    [[nodiscard]] Result open_replay(const char *path, const FramelockConfig &config = Config{}) {
        return RawSession::open_replay(path, sized(config));
    }
    [[nodiscard]] Result open_replay_memory(const void *replay, std::size_t size,
                                            const FramelockConfig &config = Config{}) {
        return RawSession::open_replay_memory(replay, size, sized(config));
    }
    Result push_local_input(std::uint32_t player, const Input &input) {
        return RawSession::push_local_input(player, std::addressof(input), sizeof input);
    }
    Result set_held_input(std::uint32_t player, const Input &input) {
        return RawSession::set_held_input(player, std::addressof(input), sizeof input);
    }
    Result tap_input(std::uint32_t player, const Input &bits) {
        return RawSession::tap_input(player, std::addressof(bits), sizeof bits);
    }
    Result frame_input(std::uint32_t player, Input &input) const {
        return RawSession::frame_input(player, std::addressof(input), sizeof input);
    }
    Result predicted_input(std::uint32_t frame, std::uint32_t player, Input &input) const {
        return RawSession::predicted_input(frame, player, std::addressof(input), sizeof input);
    }
    Result set_analog_mask(const Input &mask) { return RawSession::set_analog_mask(std::addressof(mask), sizeof mask); }
    Result set_latch_mask(const Input &mask) { return RawSession::set_latch_mask(std::addressof(mask), sizeof mask); }

private:
    static FramelockConfig sized(FramelockConfig config) {
        config.input_size = static_cast<std::uint32_t>(sizeof(Input));
        return config;
    }
};

} // namespace framelock

#endif
