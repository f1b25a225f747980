#include "calls.h"

void fuzz_calls(const uint8_t *bytes, size_t size) {
    Script script = {bytes, size};
    run_script(&script);
}
