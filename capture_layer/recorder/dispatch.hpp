// One dispatch on its way from the layer's offer to a case.
#pragma once

#include "capture_layer/recorder/kernel.hpp"
#include "layers/case_writer.hpp"

namespace crosskern::capture {

class Dispatch {
 public:
  /// Throws Errc::unsupported with the reason if no case can express it.
  Dispatch(const Kernel& kernel, Offer offer);

  /// What the layer is to copy. It lacks its id.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::array<std::uint32_t, 3> groups(std::span<const std::byte> staging) const;
  /// Adds the whole case, from a staging buffer that the layer has filled by the plan.
  void write(detail::CaseWriter& out, std::span<const std::byte> staging) const;

 private:
  /// A buffer or image of the case. Descriptors that reach the same memory share one.
  struct Storage {
    std::vector<std::size_t> descriptors;
    std::uint64_t offset = 0;  ///< As Descriptor::offset.
    std::uint64_t size = 0;
    bool is_written = false;
    std::uint64_t address = 0;
  };

  [[nodiscard]] const Resource& resource_of(std::size_t descriptor) const {
    const Descriptor& given = offer_.descriptors[descriptor];
    return given.address != 0 ? kernel_.addressed : kernel_.resources.at(given.slot);
  }
  void drop_unreached_buffers();
  void read_descriptor(std::size_t index);
  void require_separate_views() const;
  void join_images();
  void join_buffers();
  [[nodiscard]] Bytes contents(const Storage& storage, std::span<const std::byte> staging,
                               bool after) const;

  const Kernel& kernel_;
  Offer offer_;
  std::vector<detail::CaseBinding> bindings_;  ///< For each descriptor, as yet without names.
  std::vector<Storage> storage_;
  Plan plan_;
};

}  // namespace crosskern::capture
