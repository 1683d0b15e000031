// The part of TomlData that gives buffers addresses. The case chooses them and not the device, so
// that data which holds them is the same on every backend.
#include "conformance/case/toml/toml_data.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::uint64_t first_address = std::uint64_t{1} << 52U;
constexpr std::uint64_t address_step = std::uint64_t{1} << 36U;
constexpr std::uint64_t address_alignment = 16;

}  // namespace

void TomlData::read_addresses(const Node& root) {
  if (const Node* buffers = root.find("buffers")) {
    std::uint64_t start = first_address;
    for (const Node::Entry& entry : buffers->table("'buffers'"))
      addresses_[entry.key] = {std::exchange(start, start + address_step)};
  }
  const Node* stated = root.find("addresses");
  if (stated == nullptr) return;
  for (const auto& [name, line, given] : stated->table("'addresses'")) {
    given.allow("an address", {"start"});
    if (!addresses_.contains(name)) given.place.fail(fmt::format("no buffer is named '{}'", name));
    const std::uint64_t start = whole(given.require("start", "an address"), "'start'");
    if (start == 0 || start % address_alignment != 0)
      given.place.fail(
          fmt::format("'start' must be a multiple of {}, and not 0", address_alignment));
    addresses_[name] = {start, given.place};
  }
}

std::uint64_t TomlData::address_of(const Node& node) {
  node.allow("an address", {"address_of", "offset"});
  const std::string& name = node.find("address_of")->text("'address_of'");
  if (!addresses_.contains(name)) {
    std::vector<std::string> names;
    for (const auto& [known, address] : addresses_) names.push_back(known);
    node.place.fail(fmt::format("no buffer is named '{}'{}", name, support::suggest(name, names)));
  }
  Placement& address = addresses_.at(name);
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
