// SDL: the window, the sound card, the keyboard and game controllers.
#pragma once

#include "core.hpp"
#include "sound.hpp"

#include <bitset>
#include <optional>

namespace emulator {

class Window {
public:
    Window(const retro_game_geometry &geometry, Sound &sound) {
        SDL_SetMainReady();
        require(SDL_Init(SDL_INIT_VIDEO | SDL_INIT_GAMECONTROLLER) == 0);
        const int height = 3 * static_cast<int>(geometry.base_height);
        const int width = geometry.aspect_ratio > 0 ? static_cast<int>(geometry.aspect_ratio * static_cast<float>(height))
                                                    : 3 * static_cast<int>(geometry.base_width);
        // No vsync: framelock keeps the time, and no display runs at quite a console's rate.
        require(SDL_CreateWindowAndRenderer(width, height, SDL_WINDOW_RESIZABLE, &window_, &renderer_) == 0);
        SDL_RenderSetLogicalSize(renderer_, width, height);
        open_sound_card(sound);
    }
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;
    ~Window() {
        SDL_DestroyRenderer(renderer_);
        SDL_DestroyWindow(window_);
        SDL_Quit();
    }

    /// The next key that went down. Closing the window counts as Escape.
    std::optional<SDL_Scancode> poll_key() {
        for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
            if (event.type == SDL_QUIT) return SDL_SCANCODE_ESCAPE;
            if (event.type == SDL_KEYDOWN || event.type == SDL_KEYUP) keys_[event.key.keysym.scancode] = event.type == SDL_KEYDOWN;
            if (event.type == SDL_KEYDOWN && event.key.repeat == 0) return event.key.keysym.scancode;
            if (event.type == SDL_CONTROLLERDEVICEADDED) controllers_.push_back(SDL_GameControllerOpen(event.cdevice.which));
            if (event.type == SDL_CONTROLLERDEVICEREMOVED) unplug(SDL_GameControllerFromInstanceID(event.cdevice.which));
        }
        return std::nullopt;
    }

    /// The keyboard and the first controller are the first pad, and the second controller the second.
    [[nodiscard]] Pads pads() const {
        Pads pads{};
        for (const Binding &binding : BINDINGS) {
            const auto bit = static_cast<Pad>(1U << binding.retro_button);
            if (keys_[binding.key]) pads[0] |= bit;
            for (std::size_t i = 0; i < std::min(pads.size(), controllers_.size()); i++) {
                const int lean = binding.direction * SDL_GameControllerGetAxis(controllers_[i], binding.axis);
                if (SDL_GameControllerGetButton(controllers_[i], binding.button) != 0 || lean > SDL_JOYSTICK_AXIS_MAX / 2) pads[i] |= bit;
            }
        }
        return pads;
    }

    void set_title(const std::string &title) { SDL_SetWindowTitle(window_, title.c_str()); }

    void show(const Picture &picture) {
        draw(picture);
        SDL_RenderPresent(renderer_);
    }

    void save_screenshot(const Picture &picture, const std::string &path) {
        draw(picture);
        int width = 0, height = 0;
        SDL_GetRendererOutputSize(renderer_, &width, &height);
        SDL_Surface *shot = SDL_CreateRGBSurfaceWithFormat(0, width, height, 24, SDL_PIXELFORMAT_BGR24);
        const bool saved = shot != nullptr &&
                           SDL_RenderReadPixels(renderer_, nullptr, SDL_PIXELFORMAT_BGR24, shot->pixels, shot->pitch) == 0 &&
                           SDL_SaveBMP(shot, path.c_str()) == 0;
        std::printf("%s %s\n", saved ? "saved" : "no screenshot:", saved ? path.c_str() : SDL_GetError());
        SDL_FreeSurface(shot);
    }

private:
    struct Binding {
        unsigned retro_button;
        SDL_Scancode key;
        SDL_GameControllerButton button;
        SDL_GameControllerAxis axis = SDL_CONTROLLER_AXIS_LEFTX;
        int direction = 0;
    };
    static const std::array<Binding, 12> BINDINGS;

    static void require(bool done) {
        if (!done) fail(SDL_GetError());
    }

    static void open_sound_card(Sound &sound) {
        SDL_AudioSpec wanted{};
        wanted.freq = Sound::RATE;
        wanted.format = AUDIO_S16SYS;
        wanted.channels = 2;
        wanted.samples = Sound::RATE / 100;
        wanted.userdata = &sound;
        wanted.callback = [](void *queue, Uint8 *out, int size) {
            static_cast<Sound *>(queue)->pull(reinterpret_cast<Sound::Sample *>(out), static_cast<std::size_t>(size) / sizeof(Sound::Sample));
        };
        const SDL_AudioDeviceID card = SDL_InitSubSystem(SDL_INIT_AUDIO) == 0 ? SDL_OpenAudioDevice(nullptr, 0, &wanted, nullptr, 0) : 0;
        if (card == 0) std::fprintf(stderr, "playing without sound: %s\n", SDL_GetError());
        else SDL_PauseAudioDevice(card, 0);
    }

    void unplug(SDL_GameController *controller) {
        controllers_.erase(std::remove(controllers_.begin(), controllers_.end(), controller), controllers_.end());
        SDL_GameControllerClose(controller);
    }

    void draw(const Picture &picture) {
        SDL_RenderClear(renderer_);
        if (picture.pixels.empty()) return;
        int width = 0, height = 0;
        if (texture_ != nullptr) SDL_QueryTexture(texture_, nullptr, nullptr, &width, &height);
        if (width != picture.width || height != picture.height) {
            if (texture_ != nullptr) SDL_DestroyTexture(texture_);
            texture_ = SDL_CreateTexture(renderer_, picture.format, SDL_TEXTUREACCESS_STREAMING, picture.width, picture.height);
            require(texture_ != nullptr);
        }
        SDL_UpdateTexture(texture_, nullptr, picture.pixels.data(), picture.pitch);
        SDL_RenderCopy(renderer_, texture_, nullptr, nullptr);
    }

    SDL_Window *window_ = nullptr;
    SDL_Renderer *renderer_ = nullptr;
    SDL_Texture *texture_ = nullptr;
    std::bitset<SDL_NUM_SCANCODES> keys_;
    std::vector<SDL_GameController *> controllers_;
};

// By position: libretro's B is the lower button, which SDL calls A.
inline const std::array<Window::Binding, 12> Window::BINDINGS{{
    {RETRO_DEVICE_ID_JOYPAD_UP, SDL_SCANCODE_UP, SDL_CONTROLLER_BUTTON_DPAD_UP, SDL_CONTROLLER_AXIS_LEFTY, -1},
    {RETRO_DEVICE_ID_JOYPAD_DOWN, SDL_SCANCODE_DOWN, SDL_CONTROLLER_BUTTON_DPAD_DOWN, SDL_CONTROLLER_AXIS_LEFTY, 1},
    {RETRO_DEVICE_ID_JOYPAD_LEFT, SDL_SCANCODE_LEFT, SDL_CONTROLLER_BUTTON_DPAD_LEFT, SDL_CONTROLLER_AXIS_LEFTX, -1},
    {RETRO_DEVICE_ID_JOYPAD_RIGHT, SDL_SCANCODE_RIGHT, SDL_CONTROLLER_BUTTON_DPAD_RIGHT, SDL_CONTROLLER_AXIS_LEFTX, 1},
    {RETRO_DEVICE_ID_JOYPAD_B, SDL_SCANCODE_Z, SDL_CONTROLLER_BUTTON_A},
    {RETRO_DEVICE_ID_JOYPAD_A, SDL_SCANCODE_X, SDL_CONTROLLER_BUTTON_B},
    {RETRO_DEVICE_ID_JOYPAD_Y, SDL_SCANCODE_A, SDL_CONTROLLER_BUTTON_X},
    {RETRO_DEVICE_ID_JOYPAD_X, SDL_SCANCODE_S, SDL_CONTROLLER_BUTTON_Y},
    {RETRO_DEVICE_ID_JOYPAD_L, SDL_SCANCODE_Q, SDL_CONTROLLER_BUTTON_LEFTSHOULDER},
    {RETRO_DEVICE_ID_JOYPAD_R, SDL_SCANCODE_W, SDL_CONTROLLER_BUTTON_RIGHTSHOULDER},
    {RETRO_DEVICE_ID_JOYPAD_SELECT, SDL_SCANCODE_RSHIFT, SDL_CONTROLLER_BUTTON_BACK},
    {RETRO_DEVICE_ID_JOYPAD_START, SDL_SCANCODE_RETURN, SDL_CONTROLLER_BUTTON_START},
}};

} // namespace emulator
