// The reference backend: the executor behind the contract. A submission runs before it returns.
#include <atomic>
#include <cstring>

#include "backend_reference/executor.hpp"
#include "backend_reference/traits.hpp"
#include "spirv/tools.hpp"
#include "support/fail.hpp"

namespace crosskern::reference {
namespace {

using support::fail;
using Clock = std::chrono::steady_clock;

struct Buffer : backend::Buffer {
  std::vector<std::byte> bytes;
};

struct Image : backend::Image {
  backend::ImageShape shape;
  std::vector<std::byte> bytes;
};

struct Kernel : backend::Kernel {
  explicit Kernel(const backend::KernelDescription& description)
      : program(spirv::Module::parse(description.spirv, description.name), {},
                description.subgroup_size != 0 ? description.subgroup_size : default_subgroup_size),
        slots(description.slots) {}

  Program program;
  std::vector<backend::Slot> slots;
};

struct Batch : backend::Batch {
  std::span<const backend::Command> commands;
  std::vector<Clock::time_point> timestamps;
};

std::span<std::byte> bytes_of(const backend::Range& range) {
  return std::span(static_cast<Buffer*>(range.buffer)->bytes).subspan(range.offset, range.size);
}

std::span<std::byte> bytes_of(const backend::ImageSlices& part) {
  auto& image = static_cast<Image&>(*part.image);
  return std::span(image.bytes)
      .subspan(image.shape.offset_of(part.level, part.first),
               part.count * image.shape.slice_size(part.level));
}

Descriptor bind(const backend::Descriptor& given, std::map<void*, Memory>& memories) {
  const auto memory = [&](std::vector<std::byte>& bytes) {
    return &memories.try_emplace(&bytes, bytes).first->second;
  };
  Descriptor bound{.format = given.format, .sampler = given.sampler};
  if (auto* image = static_cast<Image*>(given.image)) {
    bound.memory = memory(image->bytes);
    bound.offset = image->shape.piece(given.view, 0).offset;
    bound.size = image->bytes.size() - bound.offset;
    bound.levels = levels_of(image->shape, given.view);
  } else if (auto* buffer = static_cast<Buffer*>(given.range.buffer)) {
    bound.memory = memory(buffer->bytes);
    bound.offset = given.range.offset;
    bound.size = given.range.size;
  }
  return bound;
}

void replay(const backend::Dispatch& dispatch, Batch& /*batch*/) {
  const auto& [program, slots] = std::tie(static_cast<Kernel*>(dispatch.kernel)->program,
                                          static_cast<Kernel*>(dispatch.kernel)->slots);
  // A check that is compiled into the shader ends a loop first, and says more.
  std::vector<std::byte> push = dispatch.push;
  Job job{.push = push, .groups = dispatch.groups, .judges = false};
  job.loop_budget += job.loop_budget / 2;
  if (dispatch.indirect.buffer != nullptr)
    std::memcpy(job.groups.data(), bytes_of(dispatch.indirect).data(), sizeof job.groups);
  std::map<void*, Memory> memories;
  std::vector<std::vector<Descriptor>> by_slot;
  auto next = dispatch.descriptors.begin();
  for (const backend::Slot& slot : slots) {
    std::vector<Descriptor>& elements = by_slot.emplace_back();
    while (elements.size() < slot.count) elements.push_back(bind(*next++, memories));
  }
  for (const Variable& variable : program.variables) {
    if (variable.kind != Variable::Kind::resource) continue;
    job.resources[variable.id] =
        by_slot.at(program.module.decoration(variable.id, spv::DecorationBinding).value());
  }
  const Outcome outcome = run(program, job);
  if (outcome.hangs) {
    const Fault& fault = outcome.faults.back();
    fail(Errc::check_failed, "{}: {}", program.module.locate(fault.place), fault.text);
  }
  if (!outcome.is_complete()) {
    fail(Errc::limit_exceeded, "{}: the reference backend cannot run it: {}", program.module.name,
         outcome.gave_up);
  }
}

void replay(const backend::Fill& fill, Batch& /*batch*/) {
  const std::span<std::byte> target = bytes_of(fill.target);
  for (std::size_t at = 0; at < target.size(); at += 4) std::memcpy(&target[at], &fill.word, 4);
}

void replay(const backend::ClearImage& clear, Batch& /*batch*/) {
  std::ranges::fill(static_cast<Image*>(clear.target)->bytes, std::byte{});
}

void replay(const backend::Barrier& /*barrier*/, Batch& /*batch*/) {}

void replay(const backend::Timestamp& /*timestamp*/, Batch& batch) {
  batch.timestamps.push_back(Clock::now());
}

template <class Copy>
requires requires(Copy copy) { copy.from; }
void replay(const Copy& copy, Batch& /*batch*/) {
  const std::span<std::byte> from = bytes_of(copy.from);
  const std::span<std::byte> to = bytes_of(copy.to);
  std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
}

template <class Object>
std::unique_ptr<Object> allocate(std::unique_ptr<Object> object, std::uint64_t size) {
  try {
    object->bytes.resize(size);
  } catch (const std::bad_alloc&) {
    fail(Errc::out_of_memory, "the host has no room for {} bytes", size);
  }
  return object;
}

class Device : public backend::Device {
 public:
  [[nodiscard]] const backend::Traits& traits() const override { return traits_; }

  std::unique_ptr<backend::Buffer> create_buffer(std::uint64_t size,
                                                 backend::Memory /*memory*/) override {
    auto buffer = allocate(std::make_unique<Buffer>(), size);
    buffer->mapped = buffer->bytes.data();
    return buffer;
  }
  backend::ExportedMemory export_buffer(backend::Buffer& /*shareable*/) override {
    refuse_sharing();
  }
  std::unique_ptr<backend::Buffer> import_buffer(backend::ExportedMemory /*memory*/) override {
    refuse_sharing();
  }
  std::unique_ptr<backend::Image> create_image(const backend::ImageShape& shape) override {
    auto image = std::make_unique<Image>();
    image->shape = shape;
    return allocate(std::move(image), shape.size());
  }
  std::unique_ptr<backend::Kernel> create_kernel(
      const backend::KernelDescription& description) override {
    return std::make_unique<Kernel>(description);
  }
  std::string translate(const backend::KernelDescription& description) override {
    return spirv::disassemble(description.spirv);
  }

  std::unique_ptr<backend::Batch> prepare(std::span<const backend::Command> commands,
                                          std::uint32_t /*uses*/) override {
    auto batch = std::make_unique<Batch>();
    batch->commands = commands;
    return batch;
  }
  void prepare_again(backend::Batch& /*batch*/) override {}
  backend::Ticket submit(backend::Batch& given, bool /*barrier*/) override {
    auto& batch = static_cast<Batch&>(given);
    batch.timestamps.clear();
    for (const backend::Command& command : batch.commands)
      std::visit([&](auto& each) { replay(each, batch); }, command);
    return ++ended_;
  }
  backend::Ticket wait(backend::Ticket /*ticket*/, std::chrono::nanoseconds /*timeout*/) override {
    return ended_;
  }
  void read_timestamps(backend::Batch& batch, std::span<double> seconds) override {
    const auto& times = static_cast<Batch&>(batch).timestamps;
    for (std::size_t i = 0; i < seconds.size(); ++i)
      seconds[i] = std::chrono::duration<double>(times.at(i) - times[0]).count();
  }
  std::vector<std::string> take_messages() override { return {}; }

 private:
  [[noreturn]] static void refuse_sharing() {
    fail(Errc::unsupported, "the reference backend shares no memory with other devices");
  }

  backend::Traits traits_ = make_traits();
  std::atomic<backend::Ticket> ended_ = 0;
};

}  // namespace

backend::Driver driver() {
  return {[] { return std::vector{make_traits()}; },
          [](std::uint32_t, const backend::OpenOptions&) -> std::unique_ptr<backend::Device> {
            return std::make_unique<Device>();
          }};
}

}  // namespace crosskern::reference
