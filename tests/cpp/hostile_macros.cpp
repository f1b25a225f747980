// Only compiled. The wrapper must survive the macros of Unreal, Windows and X11.

// The standard library need not survive them: an engine includes it first.
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#define check @
#define verify @
#define ensure @
#define TEXT @
#define PI @
#define min @
#define max @
#define ERROR @
#define SendMessage @
#define GetMessage @
#define None @
#define Status @
#define Success @

#include <framelock.hpp>

template class framelock::Session<int>;
