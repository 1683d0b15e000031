#pragma once

#include <gmock/gmock.h>

#include <crosskern/gtest.hpp>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

namespace crosskern::test {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using u32 = std::uint32_t;
using Bytes = std::vector<std::byte>;

/// "CODE: MESSAGE" of the Error that `call` throws.
inline std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string(name(error.code())) + ": " + error.what();
  }
  return "no error";
}

template <class... Parts>
auto refused(Errc code, const Parts&... parts) {
  return AllOf(::testing::StartsWith(std::string(name(code)) + ": "), HasSubstr(parts)...);
}

/// The text's first line is line 1 of "test.comp".
inline Shader glsl(const std::string& text, const CompileOptions& options = {}) {
  return Shader::from_sources({{text.substr(text.starts_with('\n') ? 1 : 0), "test.comp"}},
                              options);
}

class ApiTest : public DeviceTest {
 protected:
  /// Runs one work group with the block `Out` bound to `count` zeros, and reads those.
  template <class T = u32>
  static std::vector<T> results(const Shader& shader, std::size_t count, Arguments arguments = {},
                                const KernelOptions& options = {}) {
    const Buffer<T> out = device().buffer<T>(count);
    device().run(device().kernel(shader, options), Groups{1},
                 arguments.bind("Out", out.template as<std::byte>()));
    return out.read();
  }

  static std::string kernel_error(const std::string& text, const KernelOptions& options = {}) {
    return error_of([&] { (void)device().kernel(glsl(text), options); });
  }
};

/// A folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "crosskern tést XXXXXX";
    path = mkdtemp(name.data());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path write(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories((path / name).parent_path());
    std::ofstream(path / name, std::ios::binary) << bytes;
    return path / name;
  }

  std::filesystem::path path;
};

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace crosskern::test
