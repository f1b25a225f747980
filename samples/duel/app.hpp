// Duel: a versus game on framelock. This is one turn of its loop; the netcode is in netcode.hpp.
#pragma once

#include "banner.hpp"
#include "bot.hpp"
#include "menu.hpp"
#include "overlay.hpp"
#include "platform.hpp"
#include "room_list.hpp"

#include <cinttypes>

namespace duel {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// The ticket's path without its number. Windows started for the same opponent in the same way share it.
inline std::string ticket_stem(const Options &options) {
    const char *how = options.start == Start::Menu ? "menu" : options.role == Role::Host ? "host" : "join";
    const std::size_t whom = std::hash<std::string>{}(options.where + " " + options.server);
    return (options.tickets.empty() ? Window::data_folder() : options.tickets) + "/" + how + "-" + std::to_string(whom);
}

class App {
public:
    explicit App(Options options) : options_(std::move(options)) {
        if (!options_.server.empty()) options_.config.server_address = options_.server.c_str();
        const bool plays = options_.role != Role::Spectate && options_.role != Role::Replay;
        if (plays && options_.start != Start::Bot) tickets_ = std::make_unique<TicketStore>(ticket_stem(options_));
        if (tickets_ && tickets_->exists()) connect(Role::Rejoin);
        else start_afresh();
    }

    [[nodiscard]] bool is_over() const { return leaving_ || script_is_over(); }

    /// Sleeps until there is something to do, for a platform that can.
    void wait() {
        if (!net_ || hanging_ || net_->session.state() == framelock::State::Ended) std::this_thread::sleep_for(milliseconds{10});
        else check(net_->session.wait_for_frame(milliseconds{bot_ ? 1 : 10})); // The bot has no loop but ours.
    }

    void update() {
        while (const auto pressed = window_.poll_press()) handle(*pressed);
        if (hanging_) return;
        if (rooms_) poll_rooms();
        if (net_ && net_->rejoining) start_afresh_if_refused();
        else if (net_ && net_->in_a_room && net_->game.frame == 0) go_back_if_refused();
        if (bot_) bot_->update(net_->session);
        const bool stepped = net_ && advance();
        if (!net_ || !net_->session.is_stalled()) moving_at_ = Clock::now();
        if (net_ && !net_->rejoining && net_->session.end() && tickets_) tickets_->forget();
        // A stall freezes the game, but not the overlay.
        if (Clock::now() - drawn_at_ > milliseconds{stepped ? 10 : 25}) draw();
    }

    /// The code of our room while its other seat is free, or empty.
    [[nodiscard]] std::string open_room() const {
        return net_ && net_->has_an_empty_room() && !net_->session.end() ? net_->session.room_code().value_or("") : "";
    }

    [[nodiscard]] bool has_an_opponent() const {
        if (!net_ || bot_ || net_->session.end()) return false;
        const auto other = net_->session.player_stats(net_->session.local_player() == 0 ? 1 : 0);
        return other && other->peer != FRAMELOCK_NOBODY;
    }

    /// Why the player is back at the menu, or has no list of rooms. Empty if all is well.
    [[nodiscard]] std::string problem() const { return rooms_ ? rooms_->problem() : net_ ? "" : menu_.problem(); }

    [[nodiscard]] Canvas &canvas() { return canvas_; }

    /// Prints a summary. False if a script did not get through its matches in agreement.
    bool finish() {
        draw();
        std::printf("matches %u, frames %u, re-simulated %" PRIu64 ", checksum %016" PRIx64 ", digest %016" PRIx64 "\n", matches_,
                    frames_, net_ ? net_->session.stats().redone_frames : 0, checksum_, digest_);
        if (options_.scripted_matches == 0) return true;
        return net_ && !net_->desync && !shown_diverged_ && (leaving_ || has_played_its_matches());
    }

private:
    /// The config, for a socket at this port. It holds until the next call.
    framelock::Config bound(framelock::Config config, const std::string &port) {
        const std::string &ip = options_.bind;
        bind_address_ = (ip.find(':') == std::string::npos ? ip : "[" + ip + "]") + ":" + port;
        config.bind_address = bind_address_.c_str();
        return config;
    }

    void start_afresh() {
        if (options_.start != Start::Menu) begin();
        else if (options_.starts_at_the_list) rooms_.emplace(bound(options_.config, "0"));
        // A malformed --server should fail now, and not once a code has been typed.
        else check(framelock::Session<Pad>{}.create(bound(options_.config, "0")));
    }

    void begin() {
        connect(options_.role);
        if (!options_.record.empty() && net_->code_or_ticket_error.empty()) check(net_->session.record_to_file(options_.record.c_str()));
    }

    void connect(Role role) {
        bot_.reset();
        const bool has_port = options_.role == Role::Host && !options_.where.empty();
        const bool against_the_bot = options_.start == Start::Bot;
        const auto config = against_the_bot ? BotPeer::offline(options_.config) : bound(options_.config, has_port ? options_.where : "0");
        has_rejoined_ = role == Role::Rejoin;
        const framelock::Bytes ticket = has_rejoined_ ? tickets_->load(FRAMELOCK_MAX_TICKET_SIZE) : framelock::Bytes{};
        net_ = std::make_unique<Netcode>(role, options_.where, config, ticket);
        if (tickets_) net_->save_ticket = [this](const framelock::Bytes &issued) { tickets_->save(issued); };
        const bool may_open_a_room = !against_the_bot && (role == Role::Host || role == Role::QuickPlay);
        if (may_open_a_room && !options_.room_name.empty()) check(net_->session.set_description(options_.room_name.c_str()));
        overlay_ = {};
        if (against_the_bot) bot_ = std::make_unique<BotPeer>(config);
        else if (role == Role::Host && !net_->in_a_room) say("listening on port " + std::to_string(net_->session.local_port()));
        if (options_.predicting) set_prediction(true);
    }

    /// The bot follows, since the delay is shared and comes down only as far as both allow.
    void set_prediction(bool on) {
        options_.predicting = on;
        const std::uint32_t frames = on ? PREDICTION_FRAMES : 0;
        check(net_->session.set_prediction_frames(frames));
        if (bot_) check(bot_->session().set_prediction_frames(frames));
    }

    void print_new_codes() {
        const auto code = net_->session.room_code();
        if (code && code != std::exchange(code_, code))
            say("room code " + *code + "\nspectator code " + net_->session.spectator_code().value_or(""));
    }

    /// Why connecting failed, or empty if it has not.
    [[nodiscard]] std::string refusal() const {
        const auto end = net_->session.end();
        return end ? end->text : net_->code_or_ticket_error;
    }

    /// The menu gives the reason, and takes another code.
    void go_back_if_refused() {
        const std::string reason = refusal();
        if (reason.empty()) return;
        say("cannot connect: " + reason);
        menu_.reopen(options_.role, options_.where, reason);
        net_.reset();
    }

    void start_afresh_if_refused() {
        const std::string reason = refusal();
        if (reason.empty()) return;
        const std::string line = "cannot rejoin the last match, so starting afresh: " + reason;
        say(line);
        menu_.explain(line);
        const auto end = net_->session.end();
        net_.reset();
        if (end && end->denial == FRAMELOCK_DENIAL_TICKET_IN_USE) {
            // The running instance needs its ticket if it crashes, so this window takes another file.
            tickets_->leave_alone();
            tickets_ = std::make_unique<TicketStore>(ticket_stem(options_));
        } else {
            tickets_->forget();
        }
        start_afresh();
    }

    static void say(const std::string &line) {
        std::puts(line.c_str());
        std::fflush(stdout);
    }

    /// Runs the ticks that are due, but not so many that the window stops answering.
    bool advance() {
        const bool scripted = options_.scripted_matches > 0;
        if (matches_ < options_.scripted_matches && matches_ != options_.idle_after) net_->ask_for_rematch();
        int steps = 0;
        while (steps < 16 && !leaving_ && !hanging_) {
            const std::uint32_t before = net_->confirmed_frames;
            const bool moved = net_->tick(scripted ? script_.pad(net_->shown, net_->session.local_player()) : read_pad(window_));
            if (net_->confirmed_frames > before) follow_script(net_->confirmed_frames - before);
            if (!moved) break;
            steps++;
            if (!net_->session.is_behind() && !net_->session.tick_due()) break;
        }
        return steps > 0;
    }

    /// Counts the confirmed frames of a tick, and does what the command line asks at any of them.
    void follow_script(std::uint32_t new_frames) {
        const auto passed = [this, before = frames_](std::uint32_t frame) { return before < frame && frame <= frames_; };
        frames_ += new_frames;
        checksum_ = net_->game.checksum();
        digest_ = net_->session.match_info().value_or(framelock::MatchInfo{}).digest;
        if (net_->shown.frame == net_->game.frame && net_->shown.checksum() != checksum_) shown_diverged_ = true;
        if (net_->game.phase == Phase::Over && ++matches_ == options_.idle_after) say("idling");
        if (passed(options_.corrupt_at)) corrupt();
        if (passed(options_.leave_at)) leaving_ = true;
        if (passed(options_.pause_at) && !has_rejoined_) net_->toggle_pause();
        if (passed(options_.hang_at) && !has_rejoined_) hang();
    }

    /// Holds the fight at this frame, so that a test need not be quick to kill us in mid-match.
    void hang() {
        say("hanging");
        hanging_ = true;
    }

    [[nodiscard]] bool has_played_its_matches() const { return matches_ >= options_.scripted_matches && net_->finished; }

    [[nodiscard]] bool script_is_over() const {
        if (options_.scripted_matches == 0) return false;
        // A script that was given a code cannot type another, so it stops.
        if (!net_) return options_.start != Start::Menu;
        if (net_->rejoining) return false;
        if (net_->desync) return true;
        if (net_->session.end()) return !net_->in_a_room || net_->game.frame > 0;
        // The opponent's last checksum shows that it needs nothing more from us.
        const auto match = net_->session.match_info();
        return has_played_its_matches() && match && match->verified_frames >= match->frames;
    }

    /// The bug that every lockstep game has once: a change that the other side does not make.
    void corrupt() {
        for (Game *game : {&net_->game, &net_->shown}) game->fighters[0].x += PIXEL;
    }

    void handle(const Press &pressed) {
        if (pressed.key == Key::Escape) {
            leaving_ = !rooms_ || pressed.closes_the_window;
            if (!leaving_) rooms_.reset();
        } else if (rooms_) {
            if (const auto code = rooms_->handle(pressed)) choose({Role::Join, *code});
        } else if (net_) {
            press(pressed.key);
        } else if (const auto choice = menu_.handle(pressed)) {
            choose(*choice);
        }
    }

    void choose(const Menu::Choice &choice) {
        rooms_.reset();
        options_.role = choice.role;
        options_.where = choice.code;
        if (choice.against_the_bot) {
            options_.start = Start::Bot;
            tickets_.reset();
        }
        if (choice.browses) rooms_.emplace(bound(options_.config, "0"));
        else begin();
    }

    void poll_rooms() {
        for (const std::string &line : rooms_->poll())
            if (options_.scripted_matches > 0) say("listed: " + line);
    }

    void press(Key key) {
        const auto keys_after = [key](Key first) { return static_cast<int>(key) - static_cast<int>(first); };
        if (key == Key::Enter) net_->ask_for_rematch();
        if (key == Key::P) net_->toggle_pause();
        if (key == Key::R) set_prediction(!options_.predicting);
        if (key == Key::Tab) overlay_shown_ = !overlay_shown_;
        if (key == Key::F9) corrupt();
        if (key >= Key::Digit1 && key <= Key::Digit6 && options_.role != Role::Replay) turn_knob(keys_after(Key::Digit1));
        if (key >= Key::F1 && key <= Key::F4 && options_.start == Start::Bot) {
            // Peers agree on the mode as they connect, so another mode takes another session.
            options_.config.delay_mode = static_cast<std::uint32_t>(keys_after(Key::F1));
            connect(options_.role);
        }
    }

    /// Keys come in pairs, down and up: for lag, then jitter, then loss.
    void turn_knob(int key) {
        framelock::Config &config = options_.config;
        const int direction = key % 2 == 0 ? -1 : 1;
        const auto turn = [direction](std::uint32_t &ms, int step) {
            ms = static_cast<std::uint32_t>(std::clamp(static_cast<int>(ms) + direction * step, 0, int{MAX_FAKE_MS}));
        };
        if (key < 2) turn(config.fake_lag_ms, 10);
        else if (key < 4) turn(config.fake_jitter_ms, 5);
        else config.fake_loss_percent = std::clamp(config.fake_loss_percent + static_cast<float>(direction), 0.F, 100.F);
        check(net_->session.set_fake_link(config.fake_lag_ms, config.fake_jitter_ms, config.fake_loss_percent));
        if (bot_) check(bot_->session().set_fake_link(config.fake_lag_ms, config.fake_jitter_ms, config.fake_loss_percent));
    }

    void draw() {
        drawn_at_ = Clock::now();
        if (net_) draw_match();
        else draw_menu();
        window_.show(canvas_);
    }

    /// A script has nobody to watch it, so it reports what the screen says.
    void report(const std::string &title) {
        if (options_.scripted_matches > 0 && title != std::exchange(title_, title) && !title_.empty()) say("screen: " + title_);
    }

    void draw_menu() {
        draw_scene(canvas_, Game{}, {"P1", "P2"});
        if (rooms_) rooms_->draw(canvas_);
        else menu_.draw(canvas_);
        if (!Window::IS_PAGE) draw_problem(canvas_, problem()); // A page has it in its own text.
        report(rooms_ ? "ROOMS" : "MENU");
    }

    void draw_match() {
        Names names{"P1", bot_ ? "BOT" : "P2"};
        if (const std::uint32_t seat = net_->session.local_player(); seat < names.size()) names[seat] = "YOU";
        const Banner banner = banner_for(*net_, names, Clock::now() - moving_at_ > milliseconds{1000});
        if (net_->has_an_empty_room()) print_new_codes();
        report(banner.title);
        draw_scene(canvas_, net_->shown, names);
        draw_banner(canvas_, banner);
        if (!Window::IS_PAGE && net_->is_relayed()) draw_relay_notice(canvas_); // A page always is.
        overlay_.sample(net_->session, names);
        if (overlay_shown_) overlay_.draw(canvas_, net_->session, options_);
    }

    Options options_;
    Window window_;
    Canvas canvas_;
    Overlay overlay_;
    Bot script_;
    Menu menu_{!Window::IS_PAGE};
    /// Shown in place of the menu.
    std::optional<RoomList> rooms_;
    /// Null for a window that has no seat to rejoin.
    std::unique_ptr<TicketStore> tickets_;
    /// None while the menu is shown.
    std::unique_ptr<Netcode> net_;
    std::unique_ptr<BotPeer> bot_;
    Clock::time_point drawn_at_;
    /// When the fight was last not stalled.
    Clock::time_point moving_at_;
    std::string title_, bind_address_;
    std::optional<std::string> code_;
    std::uint32_t matches_ = 0, frames_ = 0;
    /// The state after the last frame, and the hash of every input of its match.
    std::uint64_t checksum_ = 0, digest_ = 0;
    bool leaving_ = false, hanging_ = false, has_rejoined_ = false, overlay_shown_ = true;
    /// The shown state differed from the confirmed one on a frame that both had reached.
    bool shown_diverged_ = false;
};

} // namespace duel
