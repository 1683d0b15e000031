// A shader with its constants applied, made ready for one device.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/kernel.hpp>
#include <crosskern/shader.hpp>
#include <mutex>

#include "instrument/instrument.hpp"
#include "program/reflect.hpp"
#include "record/step.hpp"
#include "spirv/passes/addresses.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::detail {

class Program {
 public:
  /// Throws if the device cannot run the shader, but does not yet call the driver.
  Program(std::shared_ptr<Driver> driver, const Shader& shader, const KernelOptions& options,
          const Checks& checks, bool robust);

  /// Has the driver compile it now, unless that depends on what is bound.
  void compile();
  /// The driver's kernel for these bindings.
  backend::Kernel* variant(std::span<const Bound> bindings);
  [[nodiscard]] std::string translate() const;
  std::set<Feature> emulated();

  [[nodiscard]] const std::string& name() const { return shader_.name(); }
  [[nodiscard]] const Shader& shader() const { return shader_; }
  [[nodiscard]] const KernelOptions& options() const { return options_; }
  [[nodiscard]] const Reflection& reflection() const { return reflection_; }
  /// The interface's resources, and then any that the program has for addresses.
  [[nodiscard]] std::span<const Resource> resources() const { return resources_; }
  [[nodiscard]] const Resource& resource(std::size_t index) const { return resources_[index]; }
  /// Whether it is the array of buffers that addresses lead to. Their table is the next resource.
  [[nodiscard]] bool is_addressed(std::size_t index) const {
    return index == reflection_.details.size();
  }
  [[nodiscard]] bool uses_addresses() const { return search_.function != 0; }
  [[nodiscard]] bool waives(const Finding& finding) const;
  /// Null unless checks are compiled in. Their log's slot then follows the resources.
  [[nodiscard]] const LogLayout* log_layout() const { return checks_ ? &checks_->layout : nullptr; }
  /// Bytes of push constants that a dispatch carries.
  [[nodiscard]] std::uint32_t push_size() const;

  /// The shader's large constant arrays. If there are any, `tables` must hold them, in the last
  /// slot.
  [[nodiscard]] std::span<const std::uint32_t> table_words() const { return tables_.words; }

  Region tables;
  std::shared_ptr<Program> twin;  ///< On a comparing device's second device.

 private:
  /// What the shader left open about a resource.
  struct Choice {
    std::optional<Format> format;
    std::uint32_t count = 0;
    bool overlaps = false;
    auto operator<=>(const Choice&) const = default;
  };
  using Choices = std::map<std::size_t, Choice>;

  void emulate(const backend::Traits& traits, const Checks& checks);
  void find_open_choices();
  [[nodiscard]] backend::KernelDescription describe(const Choices& choices) const;
  backend::Kernel* kernel_for(const Choices& choices);

  std::shared_ptr<Driver> driver_;
  Shader shader_;
  KernelOptions options_;
  Reflection reflection_;
  std::vector<Resource> resources_;
  std::vector<std::vector<spirv::Id>> variables_;  // Of each resource.
  spirv::Module module_;
  spirv::AddressSearch search_;
  std::set<Feature> emulated_;  // By the core.
  std::optional<Instrumentation> checks_;
  spirv::Tables tables_;
  std::vector<Access> aliasing_;  // What each resource does to memory that another may reach.
  Choices defaults_;
  backend::KernelDescription default_;
  std::mutex mutex_;
  std::map<Choices, std::unique_ptr<backend::Kernel>> variants_;
};

}  // namespace crosskern::detail
