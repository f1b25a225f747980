// Where a window keeps its ticket, so that the next one can take its seat after a crash.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef _WIN32
#include <share.h>
#else
#include <sys/file.h>
#endif

namespace duel {

/// Windows that were started alike take numbered files, and each locks its own. The system drops the
/// lock when a process dies, so a ticket that is not locked is one whose window is gone.
class TicketFile {
public:
    /// `stem` is the path without the number. An abandoned ticket is preferred to an unused number.
    explicit TicketFile(const std::string &stem) {
        for (const bool must_exist : {true, false}) {
            for (int number = 0; number < MOST_WINDOWS; number++) {
                const std::string name = stem + "-" + std::to_string(number);
                path_ = name + ".ticket";
                if (must_exist && !exists()) continue;
                lock_ = lock(name + ".lock");
                if (lock_ >= 0) return;
            }
        }
        complain();
        path_.clear();
    }
    TicketFile(const TicketFile &) = delete;
    TicketFile &operator=(const TicketFile &) = delete;
    /// Only a clean exit comes here, and that gives up the seat.
    ~TicketFile() {
        forget();
        if (lock_ >= 0) close(lock_);
    }

    [[nodiscard]] bool exists() const { return access(path_.c_str(), F_OK) == 0; }

    /// The library tells whether these bytes are a ticket.
    [[nodiscard]] std::vector<std::uint8_t> load(std::size_t most) const {
        std::FILE *file = std::fopen(path_.c_str(), "rb");
        if (file == nullptr) return {};
        std::vector<std::uint8_t> ticket(most);
        ticket.resize(std::fread(ticket.data(), 1, most, file));
        std::fclose(file);
        return ticket;
    }

    /// Writes a temporary file and renames it, so that a crash leaves either the old ticket or the new. It does not
    /// wait for the disk, which would freeze the fight.
    void save(const std::vector<std::uint8_t> &ticket) const {
        if (path_.empty()) return;
        const std::string draft = path_ + ".new";
        std::remove(draft.c_str());
        // Whoever reads a ticket can take the seat.
        const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | BINARY, OWNER_ONLY);
        if (file < 0) return complain();
        const bool whole = write(file, ticket.data(), ticket.size()) == static_cast<ssize_t>(ticket.size());
        if (close(file) != 0 || !whole) return complain();
        std::error_code error;
        std::filesystem::rename(draft, path_, error);
        if (error) complain(error.message().c_str());
    }

    void forget() const { std::remove(path_.c_str()); }

    /// For a ticket whose holder still plays: from now on the file is neither replaced nor removed.
    void leave_alone() { path_.clear(); }

private:
    static constexpr int MOST_WINDOWS = 16, OWNER_ONLY = S_IRUSR | S_IWUSR;

#ifdef _WIN32
    static constexpr int BINARY = O_BINARY;
    static int lock(const std::string &path) { return _sopen(path.c_str(), O_RDWR | O_CREAT, _SH_DENYRW, OWNER_ONLY); }
#else
    static constexpr int BINARY = 0;
    static int lock(const std::string &path) {
        const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, OWNER_ONLY);
        if (file < 0 || flock(file, LOCK_EX | LOCK_NB) == 0) return file;
        close(file);
        return -1;
    }
#endif

    void complain(const char *why = std::strerror(errno)) const {
        std::fprintf(stderr, "cannot keep a ticket at %s, so a crash will lose the match: %s\n", path_.c_str(), why);
    }

    /// Empty if no file could be had, or after leave_alone().
    std::string path_;
    int lock_ = -1;
};

} // namespace duel
