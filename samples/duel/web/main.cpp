// Duel in a page. Nothing may sleep there, so page.js has the loop, and calls these functions.
#include "../app.hpp"

#include <emscripten/bind.h>

namespace duel {
namespace {

std::optional<App> app;

/// `arguments` are those of the command line. `code` is the room to join, or empty for none.
void start(const emscripten::val &arguments, const std::string &code) {
    Options options = parse_options(emscripten::vecFromJSArray<std::string>(arguments));
    // Anyone can write a link, so its code is never read as an argument.
    if (!code.empty() && !options.server.empty()) {
        options.start = Start::Command;
        options.role = Role::Join;
        options.where = code;
    }
    app.emplace(options);
}

/// False once the player has left, after which only start() may be called.
bool update() {
    if (!app) return false;
    app->update();
    page_object("view").call<void>("showStatus", app->open_room(), app->problem());
    if (!app->is_over()) return true;
    app->finish();
    app.reset();
    return false;
}

bool has_an_opponent() { return app && app->has_an_opponent(); }

} // namespace
} // namespace duel

EMSCRIPTEN_BINDINGS(duel) {
    emscripten::function("start", &duel::start);
    emscripten::function("update", &duel::update);
    emscripten::function("hasAnOpponent", &duel::has_an_opponent);
}
