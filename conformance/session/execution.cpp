#include "conformance/session/execution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "conformance/case/formats.hpp"
#include "support/addresses.hpp"
#include "support/emulated.hpp"
#include "support/steps.hpp"
#include "support/timer.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::size_t failures_kept = 3;

void add_failure(Outcome& outcome, std::string failure) {
  if (outcome.failure_count++ < failures_kept) outcome.failures.push_back(std::move(failure));
}

}  // namespace

std::string step_label(const Case& test, std::size_t step) {
  const std::string& label = test.steps[step].label;
  return fmt::format("step {}{}", step + 1, label.empty() ? "" : fmt::format(" ({})", label));
}

Execution::Execution(const Case& test, Device device, Kernels kernels)
    : test_(test),
      device_(std::move(device)),
      kernels_(std::move(kernels)),
      access_(test.storage.size(), Access::none),
      unjudged_(test.storage.size()),
      computed_(test.storage.size(), test.programs.empty()),
      consumed_(test.storage.size()),
      types_(test.storage.size()) {
  for (const Requirement& requirement : test.requirements) {
    if (requirement.met(device_.info())) continue;
    Place{test.file, requirement.line}.unsupported(
        fmt::format("the test requires {}, which {}", requirement.text,
                    requirement.known ? "this device lacks" : "crosskern does not know"));
  }
  for (const Step& step : test.steps) {
    if (const auto* dispatch = std::get_if<Dispatch>(&step.action)) kernel(dispatch->program);
  }
  // The device refuses what is too large before the host spends time on any contents.
  for (const bool fill : {false, true}) {
    for (std::size_t i = 0; i < test.storage.size(); ++i) {
      const Storage& storage = test.storage[i];
      try {
        fill ? upload(storage, handles_[i]) : handles_.push_back(allocate(storage));
      } catch (const Error& error) {
        Place{test.file, storage.line}.rethrow(error);
      }
    }
  }
  std::map<std::uint64_t, AnyBuffer> addressed;
  for (std::size_t i = 0; i < test.storage.size(); ++i) {
    if (test.storage[i].address != 0)
      addressed.emplace(test.storage[i].address, std::get<Buffer<std::byte>>(handles_[i]));
  }
  detail::assign_addresses(device_, addressed);
}

const Kernel<>& Execution::kernel(std::size_t program) {
  if (kernels_[program]) return *kernels_[program];
  const Program& source = test_.programs[program];
  KernelOptions options = source.options;
  if (source.subgroup_size == Program::SubgroupSize::smallest) {
    options.subgroup_size = device_.info().min_subgroup_size;
  } else if (source.subgroup_size == Program::SubgroupSize::largest) {
    options.subgroup_size = device_.info().max_subgroup_size;
  }
  try {
    // Vulkan's own tests ask for full subgroups in groups that cannot be cut into them. Drivers
    // then keep the width fixed, and fill all but the last.
    const std::uint32_t width =
        options.subgroup_size != 0 ? options.subgroup_size : device_.info().subgroup_size;
    if (test_.imported && options.full_subgroups && width != 0 &&
        source.shader.reflect(options.constants).group_size[0] % width != 0) {
      options = {.constants = options.constants, .subgroup_size = width};
    }
    const support::Stopwatch watch;
    kernels_[program] = device_.kernel(source.shader, options);
    kernel_seconds_ += watch.seconds();
  } catch (const Error& error) {
    Place{test_.file, source.line}.rethrow(error);
  }
  return *kernels_[program];
}

std::vector<std::string> Execution::emulated() const {
  std::set<Feature> features;
  for (const auto& kernel : kernels_) {
    if (kernel) features.merge(detail::emulated_features(*kernel));
  }
  std::vector<std::string> names;
  for (const Feature feature : features) names.emplace_back(name(feature));
  return names;
}

Execution::Handle Execution::allocate(const Storage& storage) const {
  if (storage.extent)
    return device_.image(*storage.format, *storage.extent, storage.image().options(storage.name));
  return device_.buffer<std::byte>(storage.size_bytes(), {.label = storage.name});
}

void Execution::upload(const Storage& storage, const Handle& handle) const {
  if (std::holds_alternative<Zeros>(storage.contents) || storage.count == 0) return;
  const auto* pattern = std::get_if<Pattern>(&storage.contents);
  const bool whole = pattern != nullptr && pattern->bytes.size() == storage.size_bytes();
  const Bytes made = whole ? Bytes{} : generate(storage.contents, storage.scalar, storage.count);
  std::visit([&](const auto& target) { target.write(whole ? pattern->bytes : made); }, handle);
}

Execution::Handle Execution::view(const Range& range) const {
  if (range.is_view()) {
    Image image = std::get<Image>(handles_[range.storage]);
    if (range.level) image = image.level(*range.level);
    if (range.layer) image = image.layer(*range.layer);
    return range.face ? image.face(*range.face) : image;
  }
  const auto* buffer = std::get_if<Buffer<std::byte>>(&handles_[range.storage]);
  if (buffer == nullptr || (range.offset == 0 && !range.size)) return handles_[range.storage];
  return buffer->slice(
      range.offset, range.size.value_or(buffer->size() - std::min(range.offset, buffer->size())));
}

Binding Execution::binding(const Bound& bound, const Resource* resource) const {
  if (!bound.range) return bound.sampler.value_or(Sampler{});
  const auto is = [&](ResourceKind kind) { return resource != nullptr && resource->kind == kind; };
  const Handle handle = view(*bound.range);
  if (const auto* image = std::get_if<Image>(&handle)) {
    if (bound.sampler && is(ResourceKind::sampled_image)) return Sampled(*image, *bound.sampler);
    return *image;
  }
  const AnyBuffer& buffer = std::get<Buffer<std::byte>>(handle);
  if (bound.texels &&
      (is(ResourceKind::storage_texel_buffer) || is(ResourceKind::sampled_texel_buffer))) {
    return Texels{buffer, *bound.texels};
  }
  return buffer;
}

void Execution::touch(const Range& range, Access access) {
  Access& total = access_[range.storage];
  total = static_cast<Access>(static_cast<unsigned>(total) | static_cast<unsigned>(access));
  if (writes(access)) unjudged_[range.storage] = true;
  if (access != Access::none) consumed_[range.storage] = !writes(access);
}

std::uint64_t Execution::end_of(const Range& range) const {
  return range.size ? range.offset + *range.size : test_.storage[range.storage].size_bytes();
}

void Execution::note_types(const Bound& bound, const Resource& resource) {
  const Range& range = *bound.range;
  WrittenTypes& types = types_[range.storage];
  // What a shader only reads tells the types too, for a buffer that a copy or fill changes.
  if (!writes(resource.access) && !types.empty()) return;
  const auto write = [&](Member block) {
    types.write(range.offset, end_of(range), std::make_shared<const Member>(std::move(block)));
  };
  const Storage& storage = test_.storage[range.storage];
  if (resource.kind == ResourceKind::storage_buffer) {
    if (resource.declarations.size() > 1) {
      for (const Declaration& alias : resource.declarations) write(alias.block);
    }
    write(resource.block);
  } else if (storage.extent) {
    write(array_block(storage.scalar));  // A copy takes it to a buffer.
  } else if (resource.kind == ResourceKind::storage_texel_buffer) {
    if (const auto format = bound.texels ? bound.texels : resource.format)
      write(array_block(describe(*format).stored));
  }
}

// Nothing says which of the shader's stores go to which buffer. A buffer keeps its own type if the
// shader stores such numbers. If it may hold integers too, no tolerance must cover those.
void Execution::touch_addressed(const Kernel<>& made) {
  const Access reach = made.reflect().through_addresses;
  const std::set<Scalar>& stored = detail::stored_through_addresses(made);
  for (std::size_t i = 0; reach != Access::none && i < test_.storage.size(); ++i) {
    const Storage& buffer = test_.storage[i];
    if (buffer.address == 0) continue;
    touch({.storage = i}, reach);
    if (!writes(reach)) continue;
    computed_[i] = true;
    if (buffer.block || (!stored.contains(buffer.scalar) && !types_[i].empty())) continue;
    Scalar type = stored.size() == 1 ? *stored.begin() : Scalar::u8;
    if (stored.contains(buffer.scalar) || (!is_float(buffer.scalar) && type == Scalar::u8))
      type = buffer.scalar;
    const auto write = [&](Scalar each) {
      types_[i].write(0, buffer.size_bytes(), std::make_shared<const Member>(array_block(each)));
    };
    if (!std::ranges::all_of(stored, is_float)) write(Scalar::u8);
    write(type);
  }
}

void Execution::record(Commands& commands, const Dispatch& dispatch, std::uint64_t repeat) {
  const Kernel<>& made = kernel(dispatch.program);
  touch_addressed(made);
  Arguments arguments;
  std::map<const Resource*, std::string_view> bound_as;
  for (const Bind& bind : dispatch.binds) {
    const Resource* resource = find_resource(made.reflect(), bind.name);
    if (const auto [first, added] = bound_as.emplace(resource, bind.name);
        !added && resource != nullptr) {
      throw Error(Errc::invalid_argument, fmt::format("'{}' and '{}' both bind '{}'", first->second,
                                                      bind.name, resource->name));
    }
    std::vector<Binding> elements;
    for (const Bound& element : bind.elements) {
      elements.push_back(binding(element, resource));
      if (!element.range || resource == nullptr) continue;
      touch(*element.range, resource->access);
      if (writes(resource->access)) computed_[element.range->storage] = true;
      note_types(element, *resource);
    }
    arguments.bind(bind.name, std::move(elements));
  }
  if (dispatch.push_constants) arguments.set_push_constants(*dispatch.push_constants);
  for (const auto& [path, value] : dispatch.params) arguments.set(path, value);

  const Grid grid = std::visit(
      [&]<class T>(const T& given) -> Grid {
        if constexpr (std::is_same_v<T, Range>) {
          const Handle counts = view(given);
          if (std::holds_alternative<Image>(counts)) {
            throw Error(Errc::invalid_argument, "'indirect' needs a buffer, not an image");
          }
          touch(given, Access::read);
          return Indirect{std::get<Buffer<std::byte>>(counts)};
        } else {
          return given;
        }
      },
      dispatch.grid);
  for (std::uint64_t i = 0; i < repeat; ++i) commands.dispatch(made, grid, arguments);
}

void Execution::record(Commands& commands, std::size_t step) {
  const Step& given = test_.steps[step];
  read_.clear();
  try {
    support::name_steps(commands, step + 1, step_label(test_, step));
    if (const auto* dispatch = std::get_if<Dispatch>(&given.action)) {
      record(commands, *dispatch, given.repeat);
    } else if (const auto* copy = std::get_if<Copy>(&given.action)) {
      touch(copy->from, Access::read);
      touch(copy->to, Access::write);
      if (computed_[copy->from.storage]) computed_[copy->to.storage] = true;
      if (!test_.storage[copy->to.storage].extent) {
        types_[copy->to.storage].copy(copy->to.offset, end_of(copy->to), types_[copy->from.storage],
                                      copy->from.offset);
      }
      for (std::uint64_t i = 0; i < given.repeat; ++i) {
        std::visit([&](const auto& from, const auto& to) { commands.copy(from, to); },
                   view(copy->from), view(copy->to));
      }
    } else if (const auto* fill = std::get_if<Fill>(&given.action)) {
      touch(fill->target, Access::write);
      for (std::uint64_t i = 0; i < given.repeat; ++i) {
        std::visit([&](const auto& to) { commands.fill_bytes(to, fill->pattern); },
                   view(fill->target));
      }
    }
  } catch (const Error& error) {
    Place{test_.file, given.line}.rethrow(error);
  }
}

void Execution::record_restore(Commands& commands) {
  for (std::size_t i = 0; i < handles_.size(); ++i) {
    const Storage& storage = test_.storage[i];
    if (access_[i] != Access::read_write || storage.count == 0) continue;
    if (std::holds_alternative<Zeros>(storage.contents)) {
      const Bytes zero(size_of(storage.scalar));
      std::visit([&](const auto& to) { commands.fill_bytes(to, zero); }, handles_[i]);
      continue;
    }
    const Handle original = allocate(storage);
    upload(storage, original);
    std::visit([&](const auto& from, const auto& to) { commands.copy(from, to); }, original,
               handles_[i]);
  }
}

const Bytes& Execution::contents(std::size_t storage) {
  if (!read_.contains(storage)) {
    const auto* image = std::get_if<Image>(&handles_[storage]);
    read_[storage] =
        image != nullptr ? image->read<std::byte>() : std::get<0>(handles_[storage]).read();
  }
  return read_[storage];
}

void Execution::link(const Step& step, Outcome& outcome) {
  const Link& link = std::get<Link>(step.action);
  if (link.succeeds) {
    kernel(*link.program);
    return;
  }
  ++outcome.expectations;
  if (!link.compile_error.empty()) {
    add_failure(outcome, fmt::format("{}:{}: a link error is expected, but the shader does not "
                                     "compile: {}",
                                     test_.file, step.line, link.compile_error));
  }
  try {
    if (!link.program) return;
    kernel(*link.program);
    add_failure(outcome, fmt::format("{}:{}: the shader links, but an error is expected",
                                     test_.file, step.line));
  } catch (const Error& error) {
    if (error.code() != Errc::limit_exceeded) throw;
  }
}

void Execution::snapshot(Snapshot wanted, bool take, Outcome& outcome) {
  if (test_.storage[wanted.storage].count == 0) return;
  wanted.computed = computed_[wanted.storage];
  wanted.consumed = consumed_[wanted.storage];
  outcome.comparable = outcome.comparable || wanted.computed;
  if (!take) return;
  wanted.bytes = contents(wanted.storage);
  wanted.types = types_[wanted.storage];
  wanted.knowledge = std::visit([](const auto& handle) { return detail::knowledge_of(handle); },
                                handles_[wanted.storage]);
  outcome.snapshots.push_back(std::move(wanted));
}

void Execution::check(const std::vector<Expectation>& expectations, std::optional<std::size_t> step,
                      bool take_snapshots, Outcome& outcome) {
  const ContentsOf read = [this](std::size_t storage) -> const Bytes& { return contents(storage); };
  for (const Expectation& expectation : expectations) {
    unjudged_[expectation.storage] = false;
    if (const auto* agree = std::get_if<ExpectAgreement>(&expectation.test)) {
      outcome.exempt = outcome.exempt || agree->exempt;
      if (agree->exempt) continue;
      Snapshot wanted{expectation.storage, step, agree->tolerance, agree->listing, &expectation};
      if (agree->listing) {
        const Listed listed = read_listed(test_, expectation.storage, *agree->listing, read);
        if (!listed.fault.empty())
          add_failure(outcome,
                      fmt::format("{}:{}: {}", test_.file, expectation.line, listed.fault));
        wanted.count = listed.count;
      }
      if (agree->replaces)
        wanted.outdated = verify(test_, *agree->replaces, read, types_[expectation.storage]);
      snapshot(std::move(wanted), take_snapshots, outcome);
      continue;
    }
    // A `fill` for as many elements as a counter says checks nothing if that is 0.
    const auto* elements = std::get_if<ExpectElements>(&expectation.test);
    const bool is_vacuous =
        elements != nullptr && !elements->expected.count && !elements->listing.by_member &&
        read_listed(test_, expectation.storage, elements->listing, read).count == 0;
    if (test_.storage[expectation.storage].count != 0 && !is_vacuous) ++outcome.expectations;
    std::optional<std::uint64_t> where;
    if (auto failure = verify(test_, expectation, read, types_[expectation.storage], &where))
      add_failure(outcome, std::move(*failure));
    if (where && !outcome.first_wrong)
      outcome.first_wrong = {test_.storage[expectation.storage].name, *where};
  }
}

void Execution::submit(Commands& commands) {
  const support::Stopwatch watch;
  device_.submit(std::exchange(commands, device_.commands())).wait();
  run_seconds_ += watch.seconds();
}

/// Indirect counts may come from earlier steps, so those are submitted first.
bool Execution::starts_groups(const Step& step, Commands& pending) {
  const auto* dispatch = std::get_if<Dispatch>(&step.action);
  if (dispatch == nullptr || step.repeat == 0) return false;
  const auto any = [&]<class T>(const T& grid) {
    if constexpr (std::is_same_v<T, Range>) {
      submit(pending);
      const Bytes& bytes = contents(grid.storage);
      std::array<std::uint32_t, 3> counts{};
      if (grid.offset + sizeof counts > bytes.size()) return false;  // Recording refuses this.
      std::memcpy(counts.data(), &bytes[grid.offset], sizeof counts);
      return std::ranges::count(counts, 0U) == 0;
    } else {
      return grid.x != 0 && grid.y != 0 && grid.z != 0;
    }
  };
  return std::visit(any, dispatch->grid);
}

Outcome Execution::run(bool take_snapshots) {
  Outcome outcome{.idle = !test_.programs.empty()};
  Commands commands = device_.commands();
  for (std::size_t i = 0; i < test_.steps.size(); ++i) {
    const Step& step = test_.steps[i];
    if (std::holds_alternative<Link>(step.action)) link(step, outcome);
    outcome.idle = outcome.idle && !starts_groups(step, commands);
    record(commands, i);
    if (step.expect.empty() && i + 1 < test_.steps.size()) continue;
    submit(commands);
    check(step.expect, i, take_snapshots, outcome);
  }
  check(test_.expect, std::nullopt, take_snapshots, outcome);
  for (std::size_t i = 0; test_.compare && !test_.imported && i < unjudged_.size(); ++i) {
    if (unjudged_[i]) snapshot({.storage = i}, take_snapshots, outcome);
  }
  return outcome;
}

Outcome Execution::check_end() {
  Outcome outcome;
  read_.clear();
  check(test_.expect, std::nullopt, false, outcome);
  return outcome;
}

}  // namespace crosskern::conformance
