// A libretro core with a ROM in it. It knows nothing of the network.
#pragma once

#include "common.hpp"

#define SDL_MAIN_HANDLED
#include <SDL.h>
#include <libretro.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

namespace emulator {

struct Fraction {
    std::uint32_t numerator, denominator;
};

/// Cores divide two clocks and give the quotient as a double. Its continued fraction finds the two
/// again: 60.0988... is 39375000/655171. Any other value gets a fraction that is very near.
inline Fraction as_fraction(double value) {
    constexpr double MOST_DENOMINATOR = 1e6; // The largest that framelock takes.
    Fraction before{0, 1}, best{1, 0};
    for (double rest = value;; rest = 1 / (rest - std::floor(rest))) {
        const double numerator = std::floor(rest) * best.numerator + before.numerator;
        const double denominator = std::floor(rest) * best.denominator + before.denominator;
        if (denominator > MOST_DENOMINATOR) return best;
        before = best;
        best = {static_cast<std::uint32_t>(numerator), static_cast<std::uint32_t>(denominator)};
        if (std::abs(numerator / denominator - value) <= value * 1e-15) return best;
    }
}

struct Picture {
    Bytes pixels;
    int width = 0, height = 0, pitch = 0;
    SDL_PixelFormatEnum format = SDL_PIXELFORMAT_RGB555;
};

enum class Output { Shown, Hidden };

/// One at a time: libretro's callbacks carry no pointer of ours.
class Core {
public:
    /// The core's name and version.
    std::string name;
    std::string rom_name;
    std::uint64_t rom_hash = 0;
    retro_system_av_info av{};
    /// The picture of the last frame that was shown.
    Picture picture;
    /// Interleaved stereo samples. They accumulate until the caller clears them.
    std::vector<std::int16_t> sound;

    Core(const std::string &path, const std::string &rom_path) : path_(path) {
        current = this;
        // A bare name would be looked for among the system's libraries.
        library_ = SDL_LoadObject((std::filesystem::path{"."} / path).string().c_str());
        if (library_ == nullptr) fail("cannot load the core " + path + ": " + SDL_GetError());
#define FIND(function) find<decltype(function)>(#function)
        if (FIND(retro_api_version)() != RETRO_API_VERSION) fail(path + " is for another version of libretro");
        run_ = FIND(retro_run);
        state_size_ = FIND(retro_serialize_size);
        save_ = FIND(retro_serialize);
        load_ = FIND(retro_unserialize);
        memory_ = FIND(retro_get_memory_data);
        memory_size_ = FIND(retro_get_memory_size);
        unload_ = FIND(retro_unload_game);
        deinit_ = FIND(retro_deinit);

        retro_system_info info{};
        FIND(retro_get_system_info)(&info);
        name = std::string{info.library_name} + " " + info.library_version;
        name.erase(name.find_last_not_of(' ') + 1);
        rom_ = read_file(rom_path, "ROM");
        rom_name = std::filesystem::path{rom_path}.filename().string();
        rom_hash = hash(rom_.data(), rom_.size());
        folder_ = (std::filesystem::path{"."} / rom_path).parent_path().string();

        FIND(retro_set_environment)(answer);
        FIND(retro_set_video_refresh)(take_picture);
        FIND(retro_set_audio_sample_batch)(take_sound);
        FIND(retro_set_audio_sample)(take_sample);
        FIND(retro_set_input_poll)([] {});
        FIND(retro_set_input_state)(give_button);
        FIND(retro_init)();
        const retro_game_info game{rom_path.c_str(), rom_.data(), rom_.size(), nullptr};
        if (!FIND(retro_load_game)(&game)) fail(name + " cannot play " + rom_path + "; is it a ROM for that core?");
        for (const unsigned port : {0U, 1U}) FIND(retro_set_controller_port_device)(port, RETRO_DEVICE_JOYPAD);
        FIND(retro_get_system_av_info)(&av);
#undef FIND
        battery_size_at_start_ = memory_size_(RETRO_MEMORY_SAVE_RAM);
        if (!(av.timing.fps >= 1 && av.timing.fps <= 240)) fail(name + " does not run at 1 to 240 frames a second");
    }
    Core(const Core &) = delete;
    Core &operator=(const Core &) = delete;
    ~Core() {
        unload_();
        deinit_();
        SDL_UnloadObject(library_);
        current = nullptr;
    }

    /// The core is not told that a frame is hidden, so it cannot run such a frame differently.
    void run(Pads pads, Output output) {
        pads_ = pads;
        output_ = output;
        run_();
    }

    /// Some cores leave the battery save out of their state, so this is that state, then the save, and
    /// then the save's size in four bytes.
    void save(Bytes &state) const {
        state.resize(state_size_());
        if (state.empty() || !save_(state.data(), state.size()))
            fail(name + " cannot save its state, which online play needs; use another core");
        const std::size_t size = battery_size();
        state.insert(state.end(), battery_ram(), battery_ram() + size);
        for (const unsigned shift : {24U, 16U, 8U, 0U}) state.push_back(static_cast<std::uint8_t>(size >> shift));
    }

    void load(const Bytes &state) {
        const std::size_t end = state.size() - std::min<std::size_t>(state.size(), 4);
        std::size_t size = 0;
        for (std::size_t at = end; at < state.size(); at++) size = size << 8U | state[at];
        if (size >= end || !load_(state.data(), end - size)) fail(name + " cannot load a saved state");
        std::copy_n(state.data() + end - size, std::min(size, battery_size()), battery_ram());
    }

    /// A checksum of the console's RAM, since a saved state may hold bytes that differ and do not matter.
    [[nodiscard]] std::uint64_t checksum() const {
        const auto *ram = static_cast<const std::uint8_t *>(memory_(RETRO_MEMORY_SYSTEM_RAM));
        return ram == nullptr ? 0 : hash(ram, memory_size_(RETRO_MEMORY_SYSTEM_RAM));
    }

    /// The cartridge's battery-backed RAM. Empty if it has none.
    [[nodiscard]] Bytes battery() const { return {battery_ram(), battery_ram() + battery_size()}; }

    /// A short save is taken only by a core that would write one.
    void set_battery(const Bytes &bytes) {
        const std::size_t size = battery_size();
        if (bytes.size() <= size) std::copy(bytes.begin(), bytes.end(), battery_ram());
        if (bytes.size() > size || (bytes.size() < size && !trims_battery()))
            fail("the save has " + std::to_string(bytes.size()) + " bytes, but " + rom_name + " keeps " + std::to_string(size));
    }

private:
    [[nodiscard]] std::uint8_t *battery_ram() const { return static_cast<std::uint8_t *>(memory_(RETRO_MEMORY_SAVE_RAM)); }

    /// Once they run, some cores report only the part that has been written to.
    [[nodiscard]] std::size_t battery_size() const {
        return battery_ram() == nullptr ? 0 : std::max(battery_size_at_start_, memory_size_(RETRO_MEMORY_SAVE_RAM));
    }

    /// Whether the core reports a shorter battery save once it runs. It runs a frame to find out, and undoes it.
    bool trims_battery() {
        Bytes before;
        save(before);
        run({}, Output::Hidden);
        const bool trims = memory_size_(RETRO_MEMORY_SAVE_RAM) < battery_size_at_start_;
        load(before);
        return trims;
    }

    template <class Function>
    Function *find(const char *function) const {
        void *found = SDL_LoadFunction(library_, function);
        if (found == nullptr) fail(path_ + " is not a libretro core: it has no " + function);
        return reinterpret_cast<Function *>(found);
    }

    static bool answer(unsigned question, void *data) {
        switch (question) {
        case RETRO_ENVIRONMENT_GET_CAN_DUPE: *static_cast<bool *>(data) = true; return true;
        case RETRO_ENVIRONMENT_GET_SYSTEM_DIRECTORY: *static_cast<const char **>(data) = current->folder_.c_str(); return true;
        case RETRO_ENVIRONMENT_SET_VARIABLES: current->note_defaults(static_cast<const retro_variable *>(data)); return true;
        case RETRO_ENVIRONMENT_GET_VARIABLE: return current->give_default(*static_cast<retro_variable *>(data));
        case RETRO_ENVIRONMENT_SET_INPUT_DESCRIPTORS: current->note_turbo(static_cast<const retro_input_descriptor *>(data)); return true;
        case RETRO_ENVIRONMENT_SET_PIXEL_FORMAT:
            switch (*static_cast<const retro_pixel_format *>(data)) {
            case RETRO_PIXEL_FORMAT_0RGB1555: current->picture.format = SDL_PIXELFORMAT_RGB555; return true;
            case RETRO_PIXEL_FORMAT_XRGB8888: current->picture.format = SDL_PIXELFORMAT_RGB888; return true;
            case RETRO_PIXEL_FORMAT_RGB565: current->picture.format = SDL_PIXELFORMAT_RGB565; return true;
            default: return false;
            }
        default: return false;
        }
    }

    /// An option reads "Title; default|other|other". Every peer takes the default, so all cores run alike.
    void note_defaults(const retro_variable *option) {
        for (; option->key != nullptr; option++) {
            const char *choices = option->value == nullptr ? nullptr : std::strstr(option->value, "; ");
            if (choices != nullptr) defaults_[option->key] = std::string{choices + 2, std::strcspn(choices + 2, "|")};
        }
    }

    bool give_default(retro_variable &option) const {
        const auto found = defaults_.find(option.key);
        option.value = found == defaults_.end() ? nullptr : found->second.c_str();
        return option.value != nullptr;
    }

    /// Nestopia times its turbo buttons by a counter that it does not save, so a re-simulated frame would come out
    /// differently. Such buttons are never pressed.
    void note_turbo(const retro_input_descriptor *button) {
        for (; button->description != nullptr; button++)
            if (button->device == RETRO_DEVICE_JOYPAD && button->id < 16 && std::strstr(button->description, "Turbo") != nullptr)
                turbo_ |= static_cast<Pad>(1U << button->id);
    }

    static void take_picture(const void *pixels, unsigned width, unsigned height, std::size_t pitch) {
        if (current->output_ == Output::Hidden || pixels == nullptr || height == 0) return;
        Picture &picture = current->picture;
        const auto *first = static_cast<const std::uint8_t *>(pixels);
        // The last row need not be padded to the pitch.
        picture.pixels.assign(first, first + pitch * (height - 1) + std::size_t{width} * SDL_BYTESPERPIXEL(picture.format));
        picture.width = static_cast<int>(width);
        picture.height = static_cast<int>(height);
        picture.pitch = static_cast<int>(pitch);
    }

    static std::size_t take_sound(const std::int16_t *samples, std::size_t pairs) {
        if (current->output_ == Output::Shown) current->sound.insert(current->sound.end(), samples, samples + 2 * pairs);
        return pairs;
    }

    static void take_sample(std::int16_t left, std::int16_t right) {
        const std::int16_t pair[] = {left, right};
        take_sound(pair, 1);
    }

    static std::int16_t give_button(unsigned port, unsigned device, unsigned /*index*/, unsigned button) {
        if (port >= current->pads_.size() || device != RETRO_DEVICE_JOYPAD || button >= 16) return 0;
        return static_cast<std::int16_t>((current->pads_[port] & ~current->turbo_) >> button & 1);
    }

    static inline Core *current = nullptr;
    std::string path_, folder_;
    std::map<std::string, std::string> defaults_;
    Bytes rom_;
    std::size_t battery_size_at_start_ = 0;
    Pads pads_{};
    Pad turbo_ = 0;
    Output output_ = Output::Hidden;
    void *library_;
    decltype(retro_run) *run_;
    decltype(retro_serialize_size) *state_size_;
    decltype(retro_serialize) *save_;
    decltype(retro_unserialize) *load_;
    decltype(retro_get_memory_data) *memory_;
    decltype(retro_get_memory_size) *memory_size_;
    decltype(retro_unload_game) *unload_;
    decltype(retro_deinit) *deinit_;
};

} // namespace emulator
