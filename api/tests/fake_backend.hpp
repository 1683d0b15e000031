// A backend in host memory that runs copies and fills, and can fail any one of its calls.
#pragma once

#include <algorithm>
#include <crosskern/error.hpp>
#include <cstring>

#include "backend/contract.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"
#include "support/names.hpp"

namespace crosskern::test {

struct FakeDriver {
  int calls = 0;
  int failing_call = -1;
  Errc failure = Errc::out_of_memory;
  bool broken = false;  ///< A lost device stays lost, and a hung one hung.
  int objects = 0;
  std::uint8_t uuid = 0;
  backend::Dispatch last_dispatch;
  backend::Ticket last_asked = 0;  ///< In wait().
};

class FakeBackend : public backend::Device {
 public:
  explicit FakeBackend(FakeDriver& driver) : driver_(driver), life_(driver) {
    traits_.info = {
        .name = "fake",
        .uuid = "1",
        .features = {Feature::timestamps, Feature::export_memory, Feature::import_memory}};
    traits_.info.limits = {{99, 99, 99},
                           {1024, 1024, 64},
                           1024,
                           1U << 16U,
                           128,
                           1U << 30U,
                           1U << 30U,
                           1024,
                           1024,
                           4,
                           16,
                           4,
                           {64, 64, 64},
                           8,
                           8,
                           8,
                           8,
                           8};
    for (std::uint32_t capability = 0; capability < 70; ++capability)
      traits_.capabilities.insert(capability);
    traits_.spirv_version = spirv::version_1_6;
    for (const Format format : support::enumerators<Format>()) traits_.formats[format] = 0xff;
    traits_.driver_uuid.fill(driver.uuid);
  }

  static crosskern::Device open(FakeDriver& driver, DeviceOptions options = {}) {
    options.timeout = Seconds(0.01);
    return detail::Handles::make<crosskern::Device>(
        std::make_shared<detail::DeviceState>(std::make_unique<FakeBackend>(driver), options));
  }

  const backend::Traits& traits() const override { return traits_; }

  std::unique_ptr<backend::Buffer> create_buffer(std::uint64_t size, backend::Memory) override {
    auto buffer = make<backend::Buffer>();
    buffer->bytes.assign(size, std::byte{0xcd});
    buffer->mapped = buffer->bytes.data();
    return buffer;
  }
  backend::ExportedMemory export_buffer(backend::Buffer& buffer) override {
    count();
    return {.buffer_size = static_cast<Made<backend::Buffer>&>(buffer).bytes.size()};
  }
  std::unique_ptr<backend::Buffer> import_buffer(backend::ExportedMemory memory) override {
    return create_buffer(memory.buffer_size, backend::Memory::shareable);
  }
  std::unique_ptr<backend::Image> create_image(const backend::ImageShape&) override {
    return make<backend::Image>();
  }
  std::unique_ptr<backend::Kernel> create_kernel(const backend::KernelDescription&) override {
    return make<backend::Kernel>();
  }
  std::string translate(const backend::KernelDescription& description) override {
    return description.name;
  }

  std::unique_ptr<backend::Batch> prepare(std::span<const backend::Command> commands,
                                          std::uint32_t) override {
    auto batch = make<backend::Batch>();
    batch->commands = commands;
    return batch;
  }
  void prepare_again(backend::Batch&) override { count(); }

  backend::Ticket submit(backend::Batch& batch, bool barrier) override {
    count();
    barriers += barrier ? 1 : 0;
    for (const backend::Command& command : static_cast<Made<backend::Batch>&>(batch).commands) {
      barriers += std::holds_alternative<backend::Barrier>(command) ? 1 : 0;
      if (const auto* copy = std::get_if<backend::CopyBuffer>(&command)) {
        std::memcpy(start(copy->to), start(copy->from), copy->from.size);
      } else if (const auto* fill = std::get_if<backend::Fill>(&command)) {
        std::fill_n(reinterpret_cast<std::uint32_t*>(start(fill->target)), fill->target.size / 4,
                    fill->word);
      } else if (const auto* dispatch = std::get_if<backend::Dispatch>(&command)) {
        driver_.last_dispatch = *dispatch;
      }
    }
    return ++submitted_;
  }

  /// Work ends only when the core waits for it, which keeps as much in flight as can be.
  backend::Ticket wait(backend::Ticket ticket, std::chrono::nanoseconds timeout) override {
    count();
    driver_.last_asked = ticket;
    if (!driver_.broken && timeout.count() > 0) ended_ = std::max(ended_, ticket);
    return ended_;
  }
  void read_timestamps(backend::Batch&, std::span<double> seconds) override {
    count();
    std::ranges::fill(seconds, 0.0);
  }
  std::vector<std::string> take_messages() override { return {}; }

  int barriers = 0;

 private:
  struct Life {
    explicit Life(FakeDriver& driver) : objects(++driver.objects) {}
    Life(const Life&) = delete;
    Life& operator=(const Life&) = delete;
    ~Life() { --objects; }
    int& objects;
  };
  template <class Base>
  struct Made : Base {
    explicit Made(FakeDriver& driver) : life(driver) {}
    Life life;
    std::vector<std::byte> bytes;
    std::span<const backend::Command> commands;
  };

  static std::byte* start(const backend::Range& range) {
    return range.buffer->mapped + range.offset;
  }

  template <class Base>
  std::unique_ptr<Made<Base>> make() {
    count();
    return std::make_unique<Made<Base>>(driver_);
  }

  void count() {
    const bool fails = driver_.calls++ == driver_.failing_call;
    if (fails && driver_.failure != Errc::out_of_memory) driver_.broken = true;
    if ((fails || driver_.broken) && driver_.failure != Errc::timeout)
      throw Error(driver_.failure, "the fake driver failed");
  }

  FakeDriver& driver_;
  Life life_;
  backend::Traits traits_;
  backend::Ticket submitted_ = 0;
  backend::Ticket ended_ = 0;
};

}  // namespace crosskern::test
