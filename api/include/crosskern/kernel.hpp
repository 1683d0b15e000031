#pragma once

#include <crosskern/arguments.hpp>
#include <crosskern/interface.hpp>
#include <crosskern/value.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace crosskern {

namespace detail {
struct KernelState;
}  // namespace detail

struct KernelOptions {
  Constants constants;
  std::uint32_t subgroup_size = 0;  ///< 0 leaves it to the driver.
  bool full_subgroups = false;      ///< This and a size need Feature::subgroup_size_control.
};

/// A shader made ready for one device, whatever its argument type. Copies share it.
class AnyKernel {
 public:
  /// With this kernel's constants applied.
  [[nodiscard]] const Interface& reflect() const;

 private:
  friend struct detail::Handles;
  explicit AnyKernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::KernelState> state_;
};

/// Args is a plain struct (see fields.hpp), or Arguments to bind by name.
template <class Args = Arguments>
class Kernel : public AnyKernel {
 private:
  friend class Device;
  explicit Kernel(AnyKernel kernel) : AnyKernel(std::move(kernel)) {}
};

}  // namespace crosskern
