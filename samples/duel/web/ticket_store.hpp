// Where a tab keeps its ticket, so that it takes its seat again when it is reloaded after a crash.
#pragma once

#include "page.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace duel {

/// Each tab has a storage of its own, so unlike a desktop's windows they need no lock.
class TicketStore {
public:
    explicit TicketStore(std::string name) : name_(std::move(name)) {}
    TicketStore(const TicketStore &) = delete;
    TicketStore &operator=(const TicketStore &) = delete;
    /// Only a player who leaves comes here, and that gives up the seat.
    ~TicketStore() { forget(); }

    [[nodiscard]] bool exists() const { return !load(1).empty(); }

    [[nodiscard]] std::vector<std::uint8_t> load(std::size_t most) const {
        auto ticket = emscripten::convertJSArrayToNumberVector<std::uint8_t>(storage_.call<emscripten::val>("load", name_));
        ticket.resize(std::min(ticket.size(), most));
        return ticket;
    }

    void save(const std::vector<std::uint8_t> &ticket) const {
        storage_.call<void>("save", name_, emscripten::typed_memory_view(ticket.size(), ticket.data()));
    }

    void forget() const { storage_.call<void>("remove", name_); }

    /// For a ticket whose holder still plays. This tab has only a copy, since it is a duplicate of that one.
    void leave_alone() const { forget(); }

private:
    emscripten::val storage_ = page_object("storage");
    std::string name_;
};

} // namespace duel
