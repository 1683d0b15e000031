// Writes a device's work as a case file, with its shaders and data beside it. Each submission is
// on disk before the driver sees it, so a capture survives the crash that it is to show.
//
// A long capture goes on in a further case, which starts from what the resources hold by then.
#pragma once

#include <filesystem>
#include <map>

#include "frontend/shader_state.hpp"
#include "layers/case_writer.hpp"
#include "layers/layer.hpp"

namespace crosskern::detail {

class Capture : public Layer {
 public:
  Capture(Queue& queue, Findings& findings, std::filesystem::path folder)
      : Layer(queue, findings), folder_(std::move(folder)) {}

  /// A case can end only between batches, so a long list must run in parts.
  [[nodiscard]] bool needs_each_step(std::span<const Step> steps) const override {
    return steps.size() > 2048;
  }
  [[nodiscard]] bool keeps_contents() const override { return true; }
  void begin(std::span<const Step> steps, bool step_by_step) override;
  void before(Step& step, const StepName& /*name*/) override { add({&step, 1}); }
  void writing(const Region& target, std::span<const std::byte> data) override;
  void sharing(const Storage& storage) override;

 private:
  void add(std::span<const Step> steps);
  /// Learns the types of buffers from steps that are still to be added.
  void note_types(std::span<const Step> steps);
  [[nodiscard]] bool changes_reach(std::span<const Step> steps) const;
  void start();
  void append(const std::function<void()>& describe_work);
  void declare(const std::shared_ptr<Storage>& storage, const Member* block = nullptr);
  void add_upload(const Region& target, std::span<const std::byte> data);
  Scalar type_of(const Storage& storage) const;
  std::string describe(const Step& step);
  void add_address(const std::shared_ptr<Storage>& storage);
  CaseBinding range(const Region& region);
  std::string place(const Region& region) { return range_text(range(region)); }
  std::string binding(const Resource& resource, const Bound& bound);
  std::string shader_keys(const Program& program);
  std::string describe(const DispatchStep& step);

  std::filesystem::path folder_;
  std::map<std::uint64_t, Scalar> types_;  ///< By Storage::serial.

  // The case that is being written.
  std::optional<CaseWriter> case_;
  std::map<std::uint64_t, std::string> names_;  ///< By Storage::serial.
  std::set<std::uint64_t> addressed_;           ///< By Storage::serial.
  bool reaches_all_ = false;                    ///< One of its dispatches does.
  std::map<std::string, std::string> shaders_;  ///< File by contents.
  std::map<std::shared_ptr<const ShaderState>, std::string> sources_;  ///< The keys that name them.
  std::map<std::uint64_t, Member> blocks_;  ///< Of buffers that a shader was the first to use.
  std::map<Bytes, std::string> value_blocks_;
};

}  // namespace crosskern::detail
