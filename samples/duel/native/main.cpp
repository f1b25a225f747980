// Duel on a desktop: the loop sleeps until the session has something to do.
#include "../app.hpp"

int main(int argc, char **argv) {
    const duel::Options options = duel::parse_options({argv + 1, argv + argc});
    duel::App app{options};
    while (!app.is_over()) {
        app.wait();
        app.update();
    }
    const bool succeeded = app.finish();
    if (!options.screenshot.empty()) duel::Window::save(app.canvas(), options.screenshot.c_str());
    return succeeded ? 0 : 1;
}
