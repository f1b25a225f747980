// A relay on loopback that stands in for a platform's, and the transport that goes through it.
// A datagram's first byte is a route: its destination on the way in, its source on the way out.
#ifndef FRAMELOCK_TESTS_RELAY_HPP
#define FRAMELOCK_TESTS_RELAY_HPP

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

#include <framelock.hpp>

#include <string>

#include "../c/check.h"

class Socket {
public:
    struct Datagram {
        std::uint16_t from;
        std::string bytes;
    };

    Socket() {
        sockaddr_in address = loopback(0);
        socklen_t size = sizeof address;
        EXPECT(bind(socket_, reinterpret_cast<sockaddr *>(&address), size) == 0);
        EXPECT(getsockname(socket_, reinterpret_cast<sockaddr *>(&address), &size) == 0);
        port_ = ntohs(address.sin_port);
    }
    Socket(const Socket &) = delete;
    Socket &operator=(const Socket &) = delete;
    ~Socket() { release(socket_); }

    [[nodiscard]] std::uint16_t port() const { return port_; }

    void send(std::uint16_t to, const std::string &bytes) const {
        const sockaddr_in address = loopback(to);
        sendto(socket_, bytes.data(), static_cast<std::uint16_t>(bytes.size()), 0,
               reinterpret_cast<const sockaddr *>(&address), sizeof address);
    }

    [[nodiscard]] std::optional<Datagram> receive(int wait_us) const {
        fd_set readable;
        FD_ZERO(&readable);
        FD_SET(socket_, &readable);
        timeval timeout{0, wait_us};
        if (select(FD_SETSIZE, &readable, nullptr, nullptr, &timeout) <= 0) return std::nullopt;
        char bytes[1 + FRAMELOCK_MAX_DATAGRAM_SIZE];
        sockaddr_in from{};
        socklen_t size = sizeof from;
        const auto got = recvfrom(socket_, bytes, sizeof bytes, 0, reinterpret_cast<sockaddr *>(&from), &size);
        if (got <= 0) return std::nullopt;
        return Datagram{ntohs(from.sin_port), {bytes, static_cast<std::size_t>(got)}};
    }

private:
#ifdef _WIN32
    static SOCKET acquire() {
        WSADATA data;
        WSAStartup(MAKEWORD(2, 2), &data);
        return socket(AF_INET, SOCK_DGRAM, 0);
    }
    static void release(SOCKET handle) { closesocket(handle); }
#else
    static int acquire() { return socket(AF_INET, SOCK_DGRAM, 0); }
    static void release(int handle) { close(handle); }
#endif

    static sockaddr_in loopback(std::uint16_t number) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address.sin_port = htons(number);
        return address;
    }

    decltype(acquire()) socket_ = acquire();
    std::uint16_t port_ = 0;
};

class RelayTransport final : public framelock::Transport {
public:
    explicit RelayTransport(std::uint16_t relay) : relay_(relay) {}

    [[nodiscard]] std::uint16_t port() const { return socket_.port(); }
    void lose_next(int count) { to_lose_ = count; }

    void send(std::uint64_t route, const void *datagram, std::size_t size) override {
        if (to_lose_-- > 0) return;
        socket_.send(relay_, static_cast<char>(route) + std::string{static_cast<const char *>(datagram), size});
    }

    std::optional<Received> receive(void *datagram, std::size_t capacity) override {
        const auto got = socket_.receive(0);
        if (!got) return std::nullopt;
        const std::size_t size = got->bytes.copy(static_cast<char *>(datagram), capacity, 1);
        return Received{static_cast<std::uint8_t>(got->bytes[0]), size};
    }

private:
    Socket socket_;
    std::uint16_t relay_;
    std::atomic<int> to_lose_{0};
};

/// Joins two clients, whose routes are 0 and 1.
class Relay {
public:
    Relay() = default;
    Relay(const Relay &) = delete;
    Relay &operator=(const Relay &) = delete;
    ~Relay() {
        stopping_ = true;
        thread_.join();
    }

    RelayTransport &client(std::size_t route) { return clients_.at(route); }

private:
    void run() {
        while (!stopping_) {
            auto got = socket_.receive(10000);
            if (!got) continue;
            const std::uint16_t to = client(static_cast<std::uint8_t>(got->bytes[0])).port();
            got->bytes[0] = got->from == client(0).port() ? '\0' : '\1';
            socket_.send(to, got->bytes);
        }
    }

    Socket socket_;
    std::array<RelayTransport, 2> clients_{RelayTransport{socket_.port()}, RelayTransport{socket_.port()}};
    std::atomic<bool> stopping_{false};
    std::thread thread_{[this] { run(); }};
};

#endif
