// What a Context holds.
#pragma once

#include <any>
#include <array>
#include <crosskern/kernels/context.hpp>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "tuner/tuning_file.hpp"

namespace crosskern::kernels::detail {

/// One variant of an embedded shader. Macros choose types and bindings, and constants the rest.
struct Variant {
  std::string file;
  std::map<std::string, std::uint32_t> macros;
  KernelOptions options;
};

/// What cooperative/order.comp has found.
struct LaneOrder {
  AnyBuffer table;
  std::uint32_t length = 0;
  bool keeps_subnormals = false;
  std::uint32_t sum_run = 0;  ///< As in SumRuns.
};

class ContextState {
 public:
  ContextState(Device device, const ContextOptions& options)
      : device_(std::move(device)), tune_(options.tune), tuning_(options.tuning_file) {}
  static ContextState& of(const Context& context) { return *context.state_; }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] bool tunes() const { return tune_; }
  TuningFile& tuning() { return tuning_; }

  template <class Args>
  Kernel<Args> kernel(const Variant& variant) {
    const std::string key = key_of(variant);
    if (const std::any known = find_kernel(key); known.has_value()) {
      return std::any_cast<Kernel<Args>>(known);
    }
    Kernel<Args> made = device_.kernel<Args>(shader(variant), variant.options);
    keep_kernel(key, made);
    return made;
  }

  /// Scratch memory holds nothing between one launcher's record() and the next. Launchers reserve
  /// when they are made and take when they record, so one allocation serves a whole network.
  void reserve_scratch(std::size_t slot, std::size_t count);
  Buffer<float> scratch(std::size_t slot);

  /// Calls `ask` only until it has answered once.
  LaneOrder lane_order(const std::function<LaneOrder()>& ask);

 private:
  struct Scratch {
    std::size_t count = 1;
    std::optional<Buffer<float>> buffer;
  };

  static std::string key_of(const Variant& variant);
  std::any find_kernel(const std::string& key);
  void keep_kernel(const std::string& key, std::any kernel);
  Shader shader(const Variant& variant);

  Device device_;
  bool tune_;
  TuningFile tuning_;
  std::mutex mutex_;
  std::map<std::string, Shader> shaders_;
  std::list<std::pair<std::string, std::any>> kernels_;  ///< The latest in use comes first.
  std::array<Scratch, 2> scratch_;
  std::mutex order_mutex_;
  std::optional<LaneOrder> order_;
};

template <class Args>
Kernel<Args> make_kernel(const Context& context, const Variant& variant) {
  return ContextState::of(context).kernel<Args>(variant);
}

}  // namespace crosskern::kernels::detail
