// The part of TomlData that gives buffers addresses. The case chooses them and not the device, so
// that data which holds them is the same on every backend.
#include "conformance/case/toml/toml_data.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::uint64_t first_address = std::uint64_t{1} << 52U;
constexpr std::uint64_t address_step = std::uint64_t{1} << 36U;
constexpr std::uint64_t address_alignment = 16;

// It follows from the name, so that an address which --accept has written stays right when buffers
// are added.
std::uint64_t usual_address(std::string_view name) {
  std::uint32_t hash = 2166136261;  // FNV-1a
  for (const unsigned char letter : name) hash = (hash ^ letter) * 16777619;
  return first_address + (hash ^ hash >> 24U) % (1U << 24U) * address_step;
}

}  // namespace

TomlData::Placement& TomlData::placement_of(const std::string& name, const Place& place) {
  if (!addresses_.contains(name)) {
    std::vector<std::string> names;
    for (const auto& [known, address] : addresses_) names.push_back(known);
    place.fail(fmt::format("no buffer is named '{}'{}", name, support::suggest(name, names)));
  }
  return addresses_.at(name);
}

void TomlData::read_addresses(const Node& root) {
  if (const Node* buffers = root.find("buffers")) {
    std::set<std::uint64_t> taken;
    for (const Node::Entry& entry : buffers->table("'buffers'")) {
      std::uint64_t start = usual_address(entry.key);
      while (!taken.insert(start).second) start += address_step;
      addresses_[entry.key] = {start};
    }
  }
  const Node* stated = root.find("addresses");
  if (stated == nullptr) return;
  for (const auto& [name, line, given] : stated->table("'addresses'")) {
    given.allow("an address", {"start"});
    Placement& placement = placement_of(name, given.place);
    const std::uint64_t start = whole(given.require("start", "an address"), "'start'");
    if (start == 0 || start % address_alignment != 0)
      given.place.fail(
          fmt::format("'start' must be a multiple of {}, and not 0", address_alignment));
    placement = {start, given.place};
  }
}

std::uint64_t TomlData::address_of(const Node& node) {
  node.allow("an address", {"address_of", "offset"});
  const std::string& name = node.find("address_of")->text("'address_of'");
  Placement& address = placement_of(name, node.place);
  address.use = address.use.value_or(node.place);
  const Node* offset = node.find("offset");
  if (offset == nullptr) return address.start;
  return address.start +
         std::get<2>(offsets_.emplace_back(node.place, name, whole(*offset, "'offset'")));
}

void TomlData::place_buffers() {
  for (const auto& [place, name, offset] : offsets_) {
    const std::uint64_t size = test_.storage[storage_.at(name)].size_bytes();
    if (offset > size)
      place.fail(fmt::format("offset {} is outside the {} bytes of '{}'", offset, size, name));
  }
  std::multimap<std::uint64_t, const Storage*> placed;
  for (const auto& [name, address] : addresses_) {
    if (!address.use) continue;
    Storage& buffer = test_.storage[storage_.at(name)];
    buffer.address = address.start;
    placed.emplace(address.start, &buffer);
  }
  const Storage* before = nullptr;
  for (const auto& [start, buffer] : placed) {
    if (before != nullptr &&
        start - before->address < std::max<std::uint64_t>(before->size_bytes(), 1)) {
      addresses_.at(buffer->name)
          .use->fail(
              fmt::format("the addresses of '{}' and '{}' overlap", before->name, buffer->name));
    }
    before = buffer;
  }
}

}  // namespace crosskern::conformance
