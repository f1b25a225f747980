// The JavaScript side of the game.
#pragma once

#include <emscripten/val.h>

namespace duel {

/// One of the objects that page.js gives the game: `input`, `view` or `storage`.
inline emscripten::val page_object(const char *name) { return emscripten::val::module_property("page")[name]; }

} // namespace duel
