// Runs GoogleTest tests once on every backend.
//
//   class Saxpy : public crosskern::DeviceTest {};
//   TEST_P(Saxpy, Scales) { auto x = device().buffer<float>(4); ... }
//   CROSSKERN_TEST_ON_EVERY_BACKEND(Saxpy);
//
// The reference backend is added if CROSSKERN_REQUIRE or CROSSKERN_BACKEND names it.
// A backend without a device is skipped, unless CROSSKERN_REQUIRE names it ("vulkan,gl") or no
// backend has one. A report from the Vulkan validation layer, GL debug output or CROSSKERN_CHECK
// fails the test. CROSSKERN_VALIDATE=0 runs without the first two.
#pragma once

#include <gtest/gtest.h>

#include <crosskern/crosskern.hpp>
#include <crosskern/required.hpp>
#include <cstdlib>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

namespace crosskern {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(Backend backend, std::ostream* out) { *out << name(backend); }

class DeviceTest : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    bool required = false;
    try {
      required = detail::is_required(GetParam());
      device();
    } catch (const Error& error) {
      if (required || error.code() != Errc::no_device) FAIL() << error.what();
      if (!detail::any_backend_opens()) FAIL() << "no backend can run a test: " << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  void TearDown() override {
    if (const auto found = devices().find(GetParam()); found != devices().end()) {
      found->second.wait();
    }
  }

  /// The options of device(), for a test that opens a device of its own.
  [[nodiscard]] static DeviceOptions options() {
    return {.backend = GetParam(),
            .validate = environment("CROSSKERN_VALIDATE") != "0",
            .on_finding = [](const Finding& finding) {
              if (finding.failure) ADD_FAILURE() << finding.message;
            }};
  }

  /// Shared by all tests on this backend.
  static const Device& device() {
    if (!devices().contains(GetParam())) devices().emplace(GetParam(), open_device(options()));
    return devices().at(GetParam());
  }

 private:
  // Closes the devices before exit handlers unload the drivers' own state.
  class Closer : public ::testing::Environment {
    void TearDown() override { devices().clear(); }
  };
  static inline const auto* const closer = ::testing::AddGlobalTestEnvironment(new Closer);

  static std::map<Backend, Device>& devices() {
    static std::map<Backend, Device> open;
    return open;
  }
  static std::string_view environment(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
  }
};

}  // namespace crosskern

#define CROSSKERN_TEST_ON_EVERY_BACKEND(Suite)                                        \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite,                                           \
                           ::testing::ValuesIn(crosskern::detail::tested_backends()), \
                           [](const auto& test) { return std::string(name(test.param)); })
