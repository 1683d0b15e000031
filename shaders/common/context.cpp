#include "common/context.hpp"

#include <algorithm>

#include "backend/quirks.hpp"

namespace crosskern::kernels {

Context::Context(const Device& device, const ContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(device, options)) {}

const Device& Context::device() const { return state_->device(); }

namespace detail {

const std::map<std::string, std::string>& embedded_shaders();

std::string ContextState::key_of(const Variant& variant) {
  std::string key = variant.file;
  for (const auto& [name, value] : variant.macros) key += " " + name + "=" + std::to_string(value);
  for (const auto& [name, value] : variant.options.constants) {
    key += " " + name + "=" + to_string(value);
  }
  return key;
}

std::any ContextState::find_kernel(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(kernels_, key, &std::pair<std::string, std::any>::first);
  if (found == kernels_.end()) return {};
  kernels_.splice(kernels_.begin(), kernels_, found);
  return found->second;
}

// Each shape has kernels of its own. A launcher keeps those that it uses.
void ContextState::keep_kernel(const std::string& key, std::any kernel) {
  constexpr std::size_t most_kernels = 128;
  const std::lock_guard lock(mutex_);
  kernels_.emplace_front(key, std::move(kernel));
  if (kernels_.size() > most_kernels) kernels_.pop_back();
}

Shader ContextState::shader(const Variant& variant) {
  const std::string key = key_of({variant.file, variant.macros});
  const std::lock_guard lock(mutex_);
  if (const auto found = shaders_.find(key); found != shaders_.end()) return found->second;
  CompileOptions options{.includes = embedded_shaders()};
  for (const auto& [name, value] : variant.macros) options.defines[name] = std::to_string(value);
  if (backend::rounds_packed_halves(device_.info())) options.defines["ROUNDS_PACKED_HALVES"] = "1";
  const Source source{.text = embedded_shaders().at(variant.file), .name = variant.file};
  return shaders_.emplace(key, Shader::from_sources({source}, options)).first->second;
}

void ContextState::reserve_scratch(std::size_t slot, std::size_t count) {
  const std::lock_guard lock(mutex_);
  scratch_.at(slot).count = std::max(scratch_.at(slot).count, count);
}

Buffer<float> ContextState::scratch(std::size_t slot) {
  const std::lock_guard lock(mutex_);
  Scratch& wanted = scratch_.at(slot);
  if (!wanted.buffer || wanted.buffer->size() < wanted.count) {
    wanted.buffer = device_.buffer<float>(wanted.count, {.label = "kernel scratch"});
  }
  return *wanted.buffer;
}

LaneOrder ContextState::lane_order(const std::function<LaneOrder()>& ask) {
  const std::lock_guard lock(order_mutex_);
  if (!order_) order_ = ask();
  return *order_;
}

}  // namespace detail
}  // namespace crosskern::kernels
