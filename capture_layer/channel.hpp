// Sends the structs of messages.hpp through a local socket. Both ends come from one build.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <boost/pfr/core.hpp>
#include <cerrno>
#include <span>
#include <type_traits>

#include "capture_layer/messages.hpp"

namespace crosskern::capture {

/// Once the other end has gone, nothing is sent, and all that is received is zero or empty.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(socket_); }

  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] bool is_open() const { return is_open_; }

  template <class... Parts>
  void send(const Parts&... parts) {
    Bytes message;
    (encode(parts, message), ...);
    send_bytes(message);
  }

  template <class T>
  T receive() {
    T value{};
    decode(value);
    return is_open_ ? std::move(value) : T{};
  }

  void send_bytes(std::span<const std::byte> bytes) {
    transfer(bytes.size(), [&](std::size_t done) {
      return ::send(socket_, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
    });
  }

  void receive_bytes(std::span<std::byte> bytes) {
    transfer(bytes.size(),
             [&](std::size_t done) { return recv(socket_, &bytes[done], bytes.size() - done, 0); });
  }

 private:
  template <class Move>
  void transfer(std::size_t size, const Move& move) {
    for (std::size_t done = 0; is_open_ && done < size;) {
      const ssize_t more = move(done);
      is_open_ = more > 0 || (more < 0 && errno == EINTR);
      if (more > 0) done += static_cast<std::size_t>(more);
    }
  }

  template <class T>
  static void encode(const T& value, Bytes& out) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      const auto bytes = std::as_bytes(std::span(&value, 1));
      out.insert(out.end(), bytes.begin(), bytes.end());
    } else if constexpr (std::is_aggregate_v<T>) {
      boost::pfr::for_each_field(value, [&](const auto& field) { encode(field, out); });
    } else {
      encode(value.size(), out);
      for (const auto& item : value) encode(item, out);
    }
  }

  template <class T>
  void decode(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      receive_bytes(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (std::is_aggregate_v<T>) {
      boost::pfr::for_each_field(value, [&](auto& field) { decode(field); });
    } else {
      value.resize(receive<std::size_t>());
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        receive_bytes(std::as_writable_bytes(std::span(value)));
      } else {
        for (auto& item : value) decode(item);
      }
    }
  }

  int socket_;
  bool is_open_ = true;
};

}  // namespace crosskern::capture
