#pragma once

#include <gmock/gmock.h>

#include <crosskern/error.hpp>
#include <functional>

namespace crosskern::conformance {

/// The error that `call` throws. Its code is 0 if there is none.
inline Error refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {Errc{}, "nothing was thrown"};
}

MATCHER_P(is_invalid, words, "") {
  *result_listener << name(arg.code()) << ": " << arg.what();
  return arg.code() == Errc::invalid_argument &&
         std::string(arg.what()).find(words) != std::string::npos;
}

}  // namespace crosskern::conformance
