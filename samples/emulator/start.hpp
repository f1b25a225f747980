// The match's data: which ROM the host plays, and the state that everyone starts from.
#pragma once

#include "core.hpp"

namespace emulator {

/// The ROM's hash and its name, each ended by a NUL, and then the state, which holds the battery save.
inline Bytes pack_start(const Core &core) {
    Bytes data;
    core.save(data);
    const std::string label = hex(core.rom_hash) + '\0' + core.rom_name + '\0';
    data.insert(data.begin(), label.begin(), label.end());
    return data;
}

struct Start {
    std::string rom_hash, rom_name;
    Bytes state;

    explicit Start(const Bytes &data) {
        auto at = data.begin();
        for (std::string *text : {&rom_hash, &rom_name}) {
            // Another machine wrote it, and it goes to our terminal.
            for (; at != data.end() && *at != 0; ++at)
                if (text->size() < 255) *text += *at < ' ' || *at > '~' ? '?' : static_cast<char>(*at);
            if (at != data.end()) ++at;
        }
        state.assign(at, data.end());
    }

    /// Why this core cannot take part. Empty if it can.
    [[nodiscard]] std::string rom_mismatch(const Core &core) const {
        if (rom_hash == hex(core.rom_hash)) return "";
        return "the host's ROM is " + rom_name + " (" + rom_hash + "), but yours is " + core.rom_name + " (" +
               hex(core.rom_hash) + "); load the same one";
    }
};

} // namespace emulator
