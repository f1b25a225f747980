// SDL: the window, the keyboard and gamepads.
#pragma once

#include "../controls.hpp"

#define SDL_MAIN_HANDLED
#include <SDL.h>

#include <cstdio>

namespace duel {

class Window {
public:
    static constexpr bool IS_PAGE = false;

    Window() {
        SDL_SetMainReady();
        require(SDL_Init(SDL_INIT_VIDEO | SDL_INIT_GAMECONTROLLER) == 0);
        // No vsync: framelock keeps the time, and waiting for the display would only add lag.
        require(SDL_CreateWindowAndRenderer(2 * WIDTH, 2 * HEIGHT, SDL_WINDOW_RESIZABLE, &window_, &renderer_) == 0);
        SDL_SetWindowTitle(window_, "framelock duel");
        SDL_RenderSetLogicalSize(renderer_, WIDTH, HEIGHT);
        texture_ = SDL_CreateTexture(renderer_, SDL_PIXELFORMAT_RGB888, SDL_TEXTUREACCESS_STREAMING, WIDTH, HEIGHT);
        require(texture_ != nullptr);
    }
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;
    ~Window() {
        SDL_DestroyRenderer(renderer_);
        SDL_DestroyWindow(window_);
        SDL_Quit();
    }

    /// Closing the window counts as Escape.
    std::optional<Press> poll_press() {
        for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
            if (event.type == SDL_QUIT) return Press{Key::Escape, "", std::nullopt, true};
            if (event.type == SDL_TEXTINPUT) return Press{Key::None, event.text.text};
            if (event.type == SDL_MOUSEBUTTONDOWN) return Press{Key::None, "", Point{event.button.x, event.button.y}};
            if (event.type == SDL_KEYDOWN) {
                const SDL_Keysym &key = event.key.keysym;
                if (key.sym == SDLK_v && (key.mod & (KMOD_CTRL | KMOD_GUI)) != 0) return Press{Key::None, clipboard()};
                if (event.key.repeat == 0 || key.scancode == SDL_SCANCODE_BACKSPACE) return Press{static_cast<Key>(key.scancode)};
            }
            for (const auto &[button, key] : MENU_BUTTONS)
                if (event.type == SDL_CONTROLLERBUTTONDOWN && event.cbutton.button == sdl_button(button)) return Press{key};
            if (event.type == SDL_CONTROLLERDEVICEADDED) gamepads_.push_back(SDL_GameControllerOpen(event.cdevice.which));
        }
        return std::nullopt;
    }

    [[nodiscard]] static bool is_down(Key key) { return SDL_GetKeyboardState(nullptr)[static_cast<std::size_t>(key)] != 0; }

    [[nodiscard]] bool is_down(Button button) const {
        return std::any_of(gamepads_.begin(), gamepads_.end(),
                           [button](SDL_GameController *gamepad) { return SDL_GameControllerGetButton(gamepad, sdl_button(button)) != 0; });
    }

    /// The left sticks, added up: -1 is fully left and 1 fully right.
    [[nodiscard]] float stick() const {
        int sum = 0;
        for (SDL_GameController *gamepad : gamepads_) sum += SDL_GameControllerGetAxis(gamepad, SDL_CONTROLLER_AXIS_LEFTX);
        return static_cast<float>(sum) / SDL_JOYSTICK_AXIS_MAX;
    }

    void show(const Canvas &canvas) {
        SDL_UpdateTexture(texture_, nullptr, canvas.pixels.data(), PITCH);
        SDL_RenderClear(renderer_);
        SDL_RenderCopy(renderer_, texture_, nullptr, nullptr);
        SDL_RenderPresent(renderer_);
    }

    static void save(Canvas &canvas, const char *path) {
        SDL_Surface *surface =
            SDL_CreateRGBSurfaceWithFormatFrom(canvas.pixels.data(), WIDTH, HEIGHT, 32, PITCH, SDL_PIXELFORMAT_RGB888);
        require(surface != nullptr && SDL_SaveBMP(surface, path) == 0);
        SDL_FreeSurface(surface);
    }

    /// The game's folder among the user's data, which is made if need be.
    static std::string data_folder() {
        char *path = SDL_GetPrefPath("framelock", "duel");
        std::string folder = path != nullptr ? path : ".";
        SDL_free(path);
        return folder;
    }

private:
    static constexpr int PITCH = WIDTH * int{sizeof(Colour)};

    static SDL_GameControllerButton sdl_button(Button button) {
        static constexpr SDL_GameControllerButton IN_ORDER[] = {
            SDL_CONTROLLER_BUTTON_A,       SDL_CONTROLLER_BUTTON_B,         SDL_CONTROLLER_BUTTON_X,         SDL_CONTROLLER_BUTTON_START,
            SDL_CONTROLLER_BUTTON_DPAD_UP, SDL_CONTROLLER_BUTTON_DPAD_DOWN, SDL_CONTROLLER_BUTTON_DPAD_LEFT, SDL_CONTROLLER_BUTTON_DPAD_RIGHT,
        };
        return IN_ORDER[static_cast<std::size_t>(button)];
    }

    static std::string clipboard() {
        char *held = SDL_GetClipboardText();
        std::string text = held != nullptr ? held : "";
        SDL_free(held);
        return text;
    }

    static void require(bool done) {
        if (done) return;
        std::fprintf(stderr, "error: %s\n", SDL_GetError());
        std::exit(1);
    }

    SDL_Window *window_ = nullptr;
    SDL_Renderer *renderer_ = nullptr;
    SDL_Texture *texture_ = nullptr;
    /// One that is unplugged reads as released, and SDL_Quit closes them all.
    std::vector<SDL_GameController *> gamepads_;
};

} // namespace duel
