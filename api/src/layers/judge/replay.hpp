// A dispatch with the inputs that a device had, for the executor to run.
#pragma once

#include "backend_reference/verdict.hpp"
#include "layers/layer.hpp"

namespace crosskern::detail {

/// The bytes of one buffer or image that a dispatch can reach.
struct Input {
  Region region;
  Bytes bytes;
  bool is_written = false;
  bool is_read = false;
};

struct Replay {
  DispatchStep step;  ///< With its groups, also if they were indirect.
  StepName name;
  std::vector<Input> inputs;
};

/// Without their bytes.
std::vector<Input> inputs_of(const DispatchStep& step);

/// The shader as the front end made it, with a kernel's constants.
struct Decoded {
  Decoded(const Program& kernel, std::uint32_t subgroup_size);

  reference::Program program;
  std::vector<std::vector<spirv::Id>> variables;  ///< Of each of the kernel's resources.
};

/// What the executor made of a Replay.
struct Result {
  std::shared_ptr<const Decoded> decoded;
  std::deque<Bytes> bytes;
  std::deque<reference::Memory> memories;  ///< First one for each input.
  reference::Outcome outcome;
};

/// `job` gives the options, and this adds the work. `prepare` may mark the inputs.
std::shared_ptr<Result> run(
    const Replay& replay, std::shared_ptr<const Decoded> decoded, reference::Job job,
    const std::function<void(const Input&, reference::Memory&)>& prepare = {});

/// Such as `y[5]`, `particles[3].velocity.y` or `picture(3, 4).g`, and the type that the shader
/// gives it. Nothing for padding. `offset` counts from the start of the input.
struct NamedElement {
  std::string name;
  reference::Number number;
};
std::optional<NamedElement> name_element(const Replay& replay, const Input& input,
                                         std::uint64_t offset);

/// "3" or "2.5 to 2.75".
std::string spell_range(reference::Number number, std::uint64_t bits, double low, double high);
std::string spell_number(reference::Number number, std::span<const std::byte> bytes,
                         std::uint64_t offset);

/// The results of the last few replays.
struct ReplayCache {
  struct Entry {
    std::shared_ptr<const Replay> replay;
    std::shared_ptr<const Result> result;
    reference::Job job;
  };

  [[nodiscard]] std::shared_ptr<const Result> find(const Replay& replay, const reference::Job& job,
                                                   std::uint32_t subgroup_size) const;
  void add(Entry entry);

  std::vector<Entry> entries;
  std::uint64_t bytes = 0;
};

}  // namespace crosskern::detail
