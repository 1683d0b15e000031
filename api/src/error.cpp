#include <crosskern/error.hpp>

namespace crosskern {

std::string_view name(Errc code) {
  switch (code) {
    case Errc::invalid_argument: return "invalid_argument";
    case Errc::invalid_shader: return "invalid_shader";
    case Errc::interface_mismatch: return "interface_mismatch";
    case Errc::io: return "io";
    case Errc::no_device: return "no_device";
    case Errc::unsupported: return "unsupported";
    case Errc::limit_exceeded: return "limit_exceeded";
    case Errc::out_of_memory: return "out_of_memory";
    case Errc::device_lost: return "device_lost";
    case Errc::timeout: return "timeout";
    case Errc::driver: return "driver";
    case Errc::check_failed: return "check_failed";
  }
  return "unknown";
}

}  // namespace crosskern
