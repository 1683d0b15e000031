#include "capture_layer/recorder/dispatch.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "capture_layer/recorder/textures.hpp"
#include "record/addresses.hpp"
#include "support/fail.hpp"
#include "support/npy.hpp"
#include "support/round.hpp"
#include "support/toml_text.hpp"

namespace crosskern::capture {
namespace {

using support::fail;

// A copy of an image starts at a multiple of its texel's size.
constexpr std::uint64_t copy_alignment = 16;

Staging header_of(std::span<const std::byte> staging) {
  Staging header;
  std::memcpy(&header, staging.data(), sizeof header);
  return header;
}

std::string label_of(const Resource& resource) {
  const bool is_nameless = resource.declarations.size() == 1 && resource.block.name.empty() &&
                           resource.declarations[0].instance.empty();
  const bool is_numbered = is_nameless || std::isdigit(resource.name[0]) != 0;
  return is_numbered ? "binding_" + resource.name : resource.name;
}

}  // namespace

Dispatch::Dispatch(const Kernel& kernel, Offer offer)
    : kernel_(kernel), offer_(std::move(offer)), bindings_(offer_.descriptors.size()) {
  for (const std::string& problem : {kernel.problem, offer_.problem}) {
    if (!problem.empty()) fail(Errc::unsupported, "{}", problem);
  }
  offer_.push.resize(kernel.push_size);
  drop_unreached_buffers();
  plan_.size = sizeof(Staging);
  const auto reserve = [&](std::uint64_t size) {
    return std::exchange(plan_.size, plan_.size + support::round_up(size, copy_alignment));
  };
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    read_descriptor(i);
    Copies& copies = plan_.copies.emplace_back(Copies{.size = bindings_[i].size});
    if (copies.size == 0) continue;
    copies.before = reserve(copies.size);
    if (writes(resource_of(i).access)) copies.after = reserve(copies.size);
  }
  join_images();
  join_buffers();
  std::ranges::sort(storage_, {}, [](const Storage& each) { return each.descriptors[0]; });
}

// A uniform block's contents are not known yet, so addresses that come from one may lead anywhere.
void Dispatch::drop_unreached_buffers() {
  std::set<const Descriptor*> named;
  detail::for_each_possible_address(offer_.push, [&](std::uint64_t address) {
    const Descriptor* nearest = nullptr;
    std::uint64_t least = detail::address_margin;
    for (const Descriptor& each : offer_.descriptors) {
      if (each.address == 0) continue;
      const std::uint64_t distance = detail::distance_to(address, each.address, each.size);
      if (distance < least) std::tie(nearest, least) = std::pair(&each, distance);
    }
    if (nearest != nullptr) named.insert(nearest);
  });
  const bool reaches_all = kernel_.addresses.from_anywhere || kernel_.addresses.from_uniforms;
  for (Descriptor& each : offer_.descriptors) {
    if (each.address == 0) continue;
    if (!reaches_all && !named.contains(&each)) {
      each.size = 0;
    } else if (each.size == 0) {
      fail(Errc::unsupported, "its addresses may reach a buffer that cannot be copied");
    }
  }
}

void Dispatch::read_descriptor(std::size_t index) {
  const Descriptor& given = offer_.descriptors[index];
  const Resource& resource = resource_of(index);
  detail::CaseBinding& binding = bindings_[index];
  if (resource.kind == ResourceKind::sampler) {
    binding.sampler = sampler_of(resource, given.sampler);
    return;
  }
  binding.size = given.size;
  if (resource.kind == ResourceKind::storage_buffer) return;
  if (resource.kind == ResourceKind::uniform_buffer) {
    std::uint64_t largest = 0;
    for (const Declaration& each : resource.declarations)
      largest = std::max(largest, each.block.size);
    binding.size = std::min(binding.size, support::round_up(largest, 4));
    return;
  }
  binding.format = format_of(resource, given.format);
  const std::uint64_t texel = describe(binding.format).size;
  binding.size -= binding.size % texel;
  if (resource.dimensions == 0) return;
  binding.size = shape_of(resource, given).size();
  if (resource.kind == ResourceKind::sampled_image)
    binding.sampler = sampler_of(resource, given.sampler);
}

// Each view becomes an image of its own, so a write through one would not show in another.
void Dispatch::require_separate_views() const {
  const auto is_storage = [&](std::size_t i) {
    return resource_of(i).kind == ResourceKind::storage_image;
  };
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    for (std::size_t j = 0; is_storage(i) && writes(resource_of(i).access) && j < bindings_.size();
         ++j) {
      const VkImageSubresourceRange& a = offer_.descriptors[i].view.range;
      const VkImageSubresourceRange& b = offer_.descriptors[j].view.range;
      if (is_storage(j) && offer_.descriptors[i].memory == offer_.descriptors[j].memory &&
          a.aspectMask == b.aspectMask && a.baseMipLevel == b.baseMipLevel &&
          std::memcmp(&a, &b, sizeof a) != 0 &&
          std::max(a.baseArrayLayer, b.baseArrayLayer) <
              std::min(a.baseArrayLayer + a.layerCount, b.baseArrayLayer + b.layerCount)) {
        fail(Errc::unsupported,
             "'{}' and '{}' are views that overlap in part, which cases cannot express yet",
             resource_of(i).name, resource_of(j).name);
      }
    }
  }
}

void Dispatch::join_images() {
  std::map<std::array<std::uint64_t, 6>, Storage> images;
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (resource_of(i).dimensions == 0) continue;
    const Descriptor& given = offer_.descriptors[i];
    const VkImageSubresourceRange& part = given.view.range;
    Storage& image = images[{given.memory, part.aspectMask, part.baseMipLevel, part.levelCount,
                             part.baseArrayLayer, part.layerCount}];
    // A cube can be bound as an array, but not the other way round.
    image.descriptors.insert(
        resource_of(i).cube ? image.descriptors.begin() : image.descriptors.end(), i);
    image.size = bindings_[i].size;
    image.is_written = image.is_written || writes(resource_of(i).access);
    if (bindings_[image.descriptors[0]].format != bindings_[image.descriptors.back()].format) {
      fail(Errc::unsupported,
           "'{}' views an image in a second format, which cases cannot express yet",
           resource_of(i).name);
    }
  }
  require_separate_views();
  for (auto& entry : images) storage_.push_back(std::move(entry.second));
}

// Ranges that overlap become one buffer, so that work in place stays in place.
void Dispatch::join_buffers() {
  std::vector<std::size_t> sorted;
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (resource_of(i).dimensions == 0 && bindings_[i].size != 0) sorted.push_back(i);
  }
  std::ranges::stable_sort(sorted, {}, [&](std::size_t i) {
    return std::pair(offer_.descriptors[i].memory, offer_.descriptors[i].offset);
  });
  for (auto at = sorted.begin(); at != sorted.end();) {
    const Descriptor& first = offer_.descriptors[*at];
    Storage& buffer = storage_.emplace_back(Storage{.offset = first.offset, .size = 1});
    for (; at != sorted.end() && offer_.descriptors[*at].memory == first.memory &&
           offer_.descriptors[*at].offset < buffer.offset + buffer.size;
         ++at) {
      detail::CaseBinding& binding = bindings_[*at];
      binding.offset = offer_.descriptors[*at].offset - buffer.offset;
      buffer.size = std::max(buffer.size, binding.offset + binding.size);
      buffer.is_written = buffer.is_written || writes(resource_of(*at).access);
      buffer.descriptors.push_back(*at);
      if (offer_.descriptors[*at].address == 0) continue;
      const std::uint64_t start = offer_.descriptors[*at].address - binding.offset;
      if (buffer.address != 0 && buffer.address != start)
        fail(Errc::unsupported, "its addresses may reach memory that has two addresses");
      buffer.address = start;
    }
    for (const std::size_t i : buffer.descriptors)
      bindings_[i].is_whole = bindings_[i].size == buffer.size;
    // What writes it gives it its name and type.
    std::ranges::stable_partition(buffer.descriptors, [&](std::size_t i) {
      return offer_.descriptors[i].address == 0 && writes(resource_of(i).access);
    });
  }
}

Bytes Dispatch::contents(const Storage& storage, std::span<const std::byte> staging,
                         bool after) const {
  Bytes bytes = after ? contents(storage, staging, false) : Bytes(storage.size);
  for (const std::size_t i : storage.descriptors) {
    const Copies& copies = plan_.copies[i];
    if (const std::uint64_t from = after ? copies.after : copies.before; from != 0)
      std::memcpy(&bytes[bindings_[i].offset], &staging[from], copies.size);
  }
  return bytes;
}

std::array<std::uint32_t, 3> Dispatch::groups(std::span<const std::byte> staging) const {
  return offer_.is_indirect ? header_of(staging).groups : offer_.groups;
}

void Dispatch::write(detail::CaseWriter& out, std::span<const std::byte> staging) const {
  const bool has_ended = header_of(staging).progress == Staging::Progress::has_results;
  std::vector<detail::CaseBinding> bindings = bindings_;
  std::string results;
  for (const Storage& storage : storage_) {
    const std::size_t first = storage.descriptors[0];
    const Resource& resource = resource_of(first);
    const Format format = bindings[first].format;
    Scalar type = resource.block.members.empty() ? describe(format).stored
                                                 : detail::type_of_block(resource.block);
    if (storage.size % size_of(type) != 0) type = Scalar::u8;
    std::vector<std::uint64_t> shape{storage.size / size_of(type)};
    std::string name;
    if (resource.dimensions != 0) {
      const support::ImageShape image = shape_of(resource, offer_.descriptors[first]);
      shape = support::npy_shape(image);
      name = out.add_image(label_of(resource), image, contents(storage, staging, false));
    } else {
      const bool has_one_layout =
          storage.descriptors.size() == 1 && resource.declarations.size() == 1;
      name = out.add_buffer(label_of(resource), type, contents(storage, staging, false),
                            has_one_layout ? &resource.block : nullptr);
    }
    if (storage.address != 0) out.add_address(name, storage.address);
    for (const std::size_t i : storage.descriptors) bindings[i].name = name;
    if (!storage.is_written || !has_ended) continue;
    results +=
        fmt::format("results.{} = {}\n", name,
                    out.save(name + ".captured.npy",
                             support::encode_npy(type, shape, contents(storage, staging, true))));
  }

  out.add("\n[[steps]]\nshader = " + out.save_module(kernel_.module) + "\n");
  if (const auto& source = kernel_.decompiled)
    out.add("decompiled = " + out.save(source->file, source->text) + "\n");
  out.add(detail::kernel_keys(kernel_.options));
  std::vector<std::vector<std::string>> slots(kernel_.resources.size());
  for (std::size_t i = 0; i < bindings.size() && offer_.descriptors[i].address == 0; ++i)
    slots[offer_.descriptors[i].slot].push_back(
        detail::binding_text(resource_of(i).kind, bindings[i]));
  for (std::size_t i = 0; i < slots.size(); ++i)
    out.add(detail::bind_key(kernel_.interface, kernel_.resources[i], slots[i]));
  out.add(detail::push_keys(kernel_.interface, offer_.push));
  out.add(fmt::format("groups = [{}]\n", fmt::join(groups(staging), ", ")));

  if (!has_ended) out.add("\n# The program's device did not finish this dispatch.\n");
  if (results.empty()) return;
  out.add(
      "\n# What the program's driver gave. Remove this table if you change the work above.\n"
      "[captured]\ndevice = " +
      support::toml::quote(kernel_.device) + "\n");
  if (kernel_.device_subgroup_size != 0)
    out.add(fmt::format("subgroup_size = {}\n", kernel_.device_subgroup_size));
  out.add(results);
}

}  // namespace crosskern::capture
