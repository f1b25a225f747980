// A libretro frontend with online play. netcode.hpp is the part to read; this is the loop around it.
#include "../duel/native/ticket_file.hpp"
#include "netcode.hpp"
#include "options.hpp"
#include "script.hpp"
#include "window.hpp"

namespace emulator {
namespace {

void say(const std::string &line) { std::puts(line.c_str()); }

std::string name_of(std::uint32_t peer) { return peer == 0 ? "the host" : "the guest"; }

/// Writes a temporary file and renames it, so that a crash or a full disk leaves the old save.
void write_save(const std::string &path, const Bytes &bytes) {
    const std::string draft = path + ".new";
    std::FILE *file = std::fopen(draft.c_str(), "wb");
    const bool whole = file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (file == nullptr || std::fclose(file) != 0 || !whole || std::rename(draft.c_str(), path.c_str()) != 0)
        fail("cannot write the save " + path + ": " + std::strerror(errno));
}

/// One session, from its opening to its end.
class Frontend {
public:
    Frontend(const Options &options, Role role, Core &core, Sound &sound, Window &window, duel::TicketFile *tickets)
        : options_(options), role_(role), core_(core), sound_(sound), window_(window), tickets_(tickets),
          net_(core, role, options.config), session_(net_.session) {
        net_.on_confirmed = [this](std::uint32_t frame) { handle_confirmed(frame); };
    }

    /// The exit status, or nothing if the ticket has turned out to be no good.
    std::optional<int> run() {
        if (!open()) return std::nullopt;
        while (!quit_) {
            const bool is_resting = is_held_ || session_.state() == framelock::State::Ended;
            if (!session_.is_behind()) wait(is_resting);
            while (const auto key = window_.poll_key()) handle_key(*key);
            while (const auto line = options_.script ? poll_line() : std::nullopt) handle_line(*line);
            if (!is_held_ && !session_.is_behind() && session_.tick_due()) play();
            catch_up();
            while (const auto event = session_.poll_event()) handle_event(*event);
            if (!net_.rom_mismatch.empty()) break;
            show();
            if (is_over() && role_ != Role::Replay) break;
        }
        return conclude();
    }

private:
    bool open() {
        if (role_ != Role::Rejoin) {
            net_.open(options_.where.c_str());
        } else if (!net_.rejoin(tickets_->load(FRAMELOCK_MAX_TICKET_SIZE))) {
            say(std::string{"cannot rejoin: "} + framelock::last_error());
            return false;
        }
        net_.record_to = options_.record;
        const framelock::Stats stats = session_.stats();
        say(core_.name + " at " + std::to_string(stats.tick_rate_numerator) + "/" + std::to_string(stats.tick_rate_denominator) + " Hz");
        if (role_ == Role::Host && options_.config.server_address == nullptr)
            announce("listening on port " + std::to_string(session_.local_port()));
        else announce(role_ == Role::Rejoin ? "rejoining" : "starting");
        return true;
    }

    void wait(bool is_resting) {
        constexpr std::chrono::milliseconds LONGEST{10}; // The window needs serving too.
        if (is_resting) std::this_thread::sleep_for(LONGEST);
        else session_.wait_for_frame(LONGEST);
    }

    [[nodiscard]] Pads pads() const { return options_.script ? scripted_pads(*options_.script, net_.ring.next()) : window_.pads(); }

    void play() {
        if (!net_.tick(pads(), Output::Shown)) return;
        sound_.push(core_.sound, session_.tick_scale());
        core_.sound.clear();
        shown_frames_++;
        has_new_picture_ = true;
    }

    void catch_up() {
        for (const Uint32 since = SDL_GetTicks(); session_.is_behind() && SDL_GetTicks() - since < 10;) {
            if (!net_.tick(pads(), Output::Hidden)) return SDL_Delay(1);
            // A seek shows its last frame, which is not to be heard.
            core_.sound.clear();
            has_new_picture_ = role_ == Role::Replay;
        }
    }

    /// While nothing runs, the window may yet be resized or uncovered.
    void show() {
        if (!has_new_picture_ && SDL_GetTicks() - drawn_at_ms_ < 100) return;
        window_.show(core_.picture);
        has_new_picture_ = false;
        drawn_at_ms_ = SDL_GetTicks();
    }

    void announce(const std::string &status) {
        say(status);
        window_.set_title(core_.rom_name + ": " + status);
    }

    void handle_confirmed(std::uint32_t frame) {
        if (frame == 0 && options_.speed && role_ != Role::Replay) check(session_.set_speed(*options_.speed));
        if (frame + 1 == options_.frames) check(session_.finish_match(frame));
        if (options_.script && frame % 60 == 0) say("frame " + std::to_string(frame) + " RAM " + hex(net_.ring.after(frame).checksum));
    }

    void handle_key(SDL_Scancode key) {
        const auto leap = static_cast<std::int64_t>(10 * core_.av.timing.fps);
        if (key == SDL_SCANCODE_ESCAPE) quit_ = true;
        if (key == SDL_SCANCODE_P) toggle_pause();
        if (key == SDL_SCANCODE_LEFT) seek(net_.confirmed_frames - leap);
        if (key == SDL_SCANCODE_RIGHT) seek(net_.confirmed_frames + leap);
        if (key == SDL_SCANCODE_F12) window_.save_screenshot(core_.picture, "frame-" + std::to_string(net_.ring.next()) + ".bmp");
    }

    void handle_line(const std::string &line) {
        const std::string command = line.substr(0, line.find(' ')), rest = line.substr(std::min(line.size(), command.size() + 1));
        if (command == "quit") quit_ = true;
        else if (command == "pause") toggle_pause();
        else if (command == "seek") seek(number(command, rest, 0, UINT32_MAX));
        else if (command == "screenshot") window_.save_screenshot(core_.picture, rest);
        else if (command == "finish") check(session_.finish_match(FRAMELOCK_COMING_FRAME));
        else if (command == "where") say("at " + summary() + ", predicted " + std::to_string(net_.ring.next() - net_.confirmed_frames));
        else say("the commands are quit, pause, seek FRAME, screenshot FILE, finish and where");
    }

    void toggle_pause() {
        if (role_ == Role::Replay) {
            is_held_ = !is_held_;
            announce(is_held_ ? "paused" : "playing");
        } else {
            check(session_.set_paused(session_.stats().paused_by == FRAMELOCK_NOBODY));
        }
    }

    void seek(std::int64_t frame) {
        const auto replay = session_.replay_info();
        if (!replay || replay->frames <= replay->first_frame) return;
        net_.seek(static_cast<std::uint32_t>(std::clamp<std::int64_t>(frame, replay->first_frame, replay->frames - 1)));
    }

    /// Events come at different frames on each peer, so they never touch the core.
    void handle_event(const framelock::Event &event) {
        switch (event.kind) {
        case FRAMELOCK_EVENT_NEW_TICKET:
            is_seated_ = true;
            if (const auto ticket = session_.ticket(); ticket && tickets_ != nullptr) tickets_->save(*ticket);
            break;
        case FRAMELOCK_EVENT_ROOM_OPENED:
            say("spectator code " + session_.spectator_code().value_or(""));
            announce("room code " + session_.room_code().value_or(""));
            break;
        case FRAMELOCK_EVENT_SPECTATORS_CHANGED: spectators_ = event.value; break;
        case FRAMELOCK_EVENT_MATCH_STARTED:
        case FRAMELOCK_EVENT_MATCH_RESUMED: announce("playing"); break;
        case FRAMELOCK_EVENT_MATCH_PAUSED: announce("paused before frame " + std::to_string(event.frame)); break;
        case FRAMELOCK_EVENT_PEER_INTERRUPTED: announce("waiting for " + name_of(event.peer)); break;
        case FRAMELOCK_EVENT_PEER_RESUMED: announce(name_of(event.peer) + " is back"); break;
        case FRAMELOCK_EVENT_MATCH_FINISHED: is_finished_ = true; break;
        case FRAMELOCK_EVENT_ENDED:
            if (role_ == Role::Replay) announce("over: " + summary());
            break;
        case FRAMELOCK_EVENT_DESYNC:
        case FRAMELOCK_EVENT_REDO_DIFFERS:
            has_differed_ = true;
            announce(event.text);
            break;
        case FRAMELOCK_EVENT_PEER_LEFT: say(name_of(event.peer) + " has left"); break;
        case FRAMELOCK_EVENT_REFUSED:
        case FRAMELOCK_EVENT_DELAY_REFUSED:
        case FRAMELOCK_EVENT_SNAPSHOT_MISSED:
        case FRAMELOCK_EVENT_SERVER_LOST:
        case FRAMELOCK_EVENT_RELAY_REFUSED:
        case FRAMELOCK_EVENT_RECORDING_STOPPED: say(event.text); break;
        default: break;
        }
    }

    /// After a finish, it stays until its spectators have seen that too.
    [[nodiscard]] bool is_over() const { return session_.state() == framelock::State::Ended || (is_finished_ && spectators_ == 0); }

    [[nodiscard]] std::string summary() const {
        if (net_.confirmed_frames == 0) return "frames 0";
        return "frames " + std::to_string(net_.confirmed_frames) + ", RAM " + hex(net_.ring.after(net_.confirmed_frames - 1).checksum);
    }

    std::optional<int> conclude() {
        const auto end = session_.end();
        if (!net_.rom_mismatch.empty()) {
            std::fprintf(stderr, "error: %s\n", net_.rom_mismatch.c_str());
            return 1;
        }
        if (end && role_ == Role::Rejoin && !is_seated_ && net_.confirmed_frames == 0) {
            say(std::string{"cannot rejoin: "} + end->text);
            if (end->denial == FRAMELOCK_DENIAL_TICKET_IN_USE) {
                tickets_->leave_alone(); // The running instance needs its ticket if it crashes.
                return 1;
            }
            return std::nullopt;
        }
        const bool is_cut_off = end && !is_finished_ && end->reason != FRAMELOCK_END_LEFT && role_ != Role::Replay;
        if (is_cut_off) std::fprintf(stderr, "error: %s\n", end->text);
        else if (end) say(end->text);
        if (net_.confirmed_frames > 0) {
            net_.ring.go_back_to(net_.confirmed_frames); // A predicted frame must not reach the save.
            if (!options_.save.empty() && !core_.battery().empty()) write_save(options_.save, core_.battery());
            report();
        }
        return is_cut_off || has_differed_ ? 1 : 0;
    }

    void report() const {
        using std::to_string;
        const Sound::Counts counts = sound_.counts();
        say("shown " + to_string(shown_frames_) + ", re-simulated " + to_string(session_.stats().redone_frames) + ", samples made " +
            to_string(counts.made) + ", played " + to_string(counts.played) + ", dropped " + to_string(counts.dropped) +
            ", ran dry " + to_string(counts.ran_dry));
        say(summary());
    }

    const Options &options_;
    Role role_;
    Core &core_;
    Sound &sound_;
    Window &window_;
    duel::TicketFile *tickets_;
    Netcode net_;
    framelock::Session<Pad> &session_;
    bool quit_ = false, is_held_ = false, is_seated_ = false, is_finished_ = false, has_differed_ = false, has_new_picture_ = false;
    std::uint32_t spectators_ = 0, shown_frames_ = 0, drawn_at_ms_ = 0;
};

/// The path includes the ROM's hash, so that starting with another ROM does not discard the ticket.
std::string ticket_stem(const Options &options, const Core &core) {
    std::string folder = options.tickets;
    if (folder.empty()) {
        char *usual = SDL_GetPrefPath("framelock", "emulator");
        folder = usual != nullptr ? usual : ".";
        SDL_free(usual);
    }
    return folder + (options.role == Role::Host ? "/host-" : "/guest-") + hex(core.rom_hash);
}

int run(const Options &options) {
    Core core{options.core, options.rom};
    std::error_code unused;
    if (std::filesystem::exists(options.save, unused)) core.set_battery(read_file(options.save, "save"));
    Bytes power_on;
    core.save(power_on); // A core that cannot is turned down before anyone waits for it.

    Sound sound{core.av.timing.sample_rate};
    Window window{core.av.geometry, sound};
    std::optional<duel::TicketFile> file;
    if (options.role == Role::Host || options.role == Role::Join) file.emplace(ticket_stem(options, core));
    duel::TicketFile *tickets = file ? &*file : nullptr;
    if (tickets != nullptr && tickets->exists()) {
        if (const auto status = Frontend{options, Role::Rejoin, core, sound, window, tickets}.run()) return *status;
        tickets->forget();
        core.load(power_on);
    }
    return Frontend{options, options.role, core, sound, window, tickets}.run().value_or(1);
}

} // namespace
} // namespace emulator

int main(int count, char **arguments) {
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    return emulator::run(emulator::Options{count, arguments});
}
