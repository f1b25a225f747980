// SDL: the window, the keyboard and gamepads.
#pragma once

#include "canvas.hpp"
#include "game.hpp"

#define SDL_MAIN_HANDLED
#include <SDL.h>

#include <cstdio>
#include <optional>
#include <string>

namespace duel {

/// A key that went down, or text that was typed or pasted.
struct Press {
    SDL_Scancode key = SDL_SCANCODE_UNKNOWN;
    std::string text;
    bool closes_the_window = false;
};

class Window {
public:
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

    /// Closing the window counts as Escape, and a gamepad's Start as Enter.
    std::optional<Press> poll_press() {
        for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
            if (event.type == SDL_QUIT) return Press{SDL_SCANCODE_ESCAPE, "", true};
            if (event.type == SDL_TEXTINPUT) return Press{SDL_SCANCODE_UNKNOWN, event.text.text};
            if (event.type == SDL_KEYDOWN) {
                const SDL_Keysym &key = event.key.keysym;
                if (key.sym == SDLK_v && (key.mod & (KMOD_CTRL | KMOD_GUI)) != 0) return Press{SDL_SCANCODE_UNKNOWN, clipboard()};
                if (event.key.repeat == 0 || key.scancode == SDL_SCANCODE_BACKSPACE) return Press{key.scancode, ""};
            }
            if (event.type == SDL_CONTROLLERBUTTONDOWN && event.cbutton.button == SDL_CONTROLLER_BUTTON_START)
                return Press{SDL_SCANCODE_RETURN, ""};
            if (event.type == SDL_CONTROLLERDEVICEADDED) gamepads_.push_back(SDL_GameControllerOpen(event.cdevice.which));
        }
        return std::nullopt;
    }

    [[nodiscard]] Pad pad() const {
        static constexpr struct {
            Pad bit;
            SDL_Scancode key, other_key;
            SDL_GameControllerButton button;
        } BINDINGS[] = {
            {LEFT, SDL_SCANCODE_A, SDL_SCANCODE_LEFT, SDL_CONTROLLER_BUTTON_DPAD_LEFT},
            {RIGHT, SDL_SCANCODE_D, SDL_SCANCODE_RIGHT, SDL_CONTROLLER_BUTTON_DPAD_RIGHT},
            {JUMP, SDL_SCANCODE_W, SDL_SCANCODE_UP, SDL_CONTROLLER_BUTTON_A},
            {PUNCH, SDL_SCANCODE_J, SDL_SCANCODE_Z, SDL_CONTROLLER_BUTTON_X},
            {BLOCK, SDL_SCANCODE_K, SDL_SCANCODE_X, SDL_CONTROLLER_BUTTON_B},
        };
        const Uint8 *keys = SDL_GetKeyboardState(nullptr);
        Pad held = 0;
        for (const auto &binding : BINDINGS) {
            if (keys[binding.key] != 0 || keys[binding.other_key] != 0) held |= binding.bit;
            for (SDL_GameController *gamepad : gamepads_)
                if (SDL_GameControllerGetButton(gamepad, binding.button) != 0) held |= binding.bit;
        }
        for (SDL_GameController *gamepad : gamepads_) {
            const int stick = SDL_GameControllerGetAxis(gamepad, SDL_CONTROLLER_AXIS_LEFTX);
            if (std::abs(stick) > SDL_JOYSTICK_AXIS_MAX / 3) held |= stick < 0 ? LEFT : RIGHT;
        }
        return held;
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
