// A program's pipeline in crosskern's terms.
#pragma once

#include <crosskern/kernel.hpp>

#include "capture_layer/messages.hpp"
#include "capture_layer/recorder/decompile.hpp"
#include "program/address_use.hpp"

namespace crosskern::capture {

struct Kernel {
  /// It never throws for the pipeline's sake: `problem` says what is wrong. `number` starts its
  /// name.
  Kernel(const Pipeline& pipeline, std::size_t number);

  [[nodiscard]] std::vector<Slot> slots() const;

  std::string name;
  std::string problem;  ///< Why none of its dispatches can be captured.
  std::string device;
  std::uint32_t device_subgroup_size = 0;
  spirv::Module module;
  KernelOptions options;
  Interface interface;
  std::vector<Resource> resources;  ///< Those in use, one for each slot.
  detail::AddressUse addresses;
  Resource addressed;  ///< Stands for the buffers that addresses lead to.
  std::uint64_t push_size = 0;
  std::optional<Decompiled> decompiled;  ///< Made for its first case, if the module has no lines.

 private:
  void read(const Pipeline& pipeline);
};

/// The same for pipelines that were made alike.
std::string identity_of(const Pipeline& pipeline);

}  // namespace crosskern::capture
