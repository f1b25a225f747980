// All that differs between a desktop and a page, apart from main.cpp. Each side has:
// - Window, which shows the canvas and reads the keyboard and gamepads;
// - TicketStore, which keeps the rejoin ticket where it survives a crash.
#pragma once

#ifdef __EMSCRIPTEN__
#include "web/ticket_store.hpp"
#include "web/window.hpp"
#else
#include "native/ticket_file.hpp"
#include "native/window.hpp"

namespace duel {
using TicketStore = TicketFile;
}
#endif
