// The part of TomlData that lays records out as the shaders declare a buffer.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "conformance/case/data/conform.hpp"
#include "conformance/case/data/layout.hpp"
#include "conformance/case/limits.hpp"
#include "conformance/case/toml/toml_data.hpp"
#include "support/blocks.hpp"
#include "support/number.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {
namespace {

using Shape = Member::Shape;
using support::element_array;
using support::Number;

const Member* find_member(const Member& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.members, name, &Member::name);
  return parent.shape != Shape::structure || found == parent.members.end() ? nullptr : &*found;
}

const Member& require_member(const Member& parent, const std::string& name, const Place& place) {
  if (const Member* found = find_member(parent, name)) return *found;
  if (parent.shape != Shape::structure)
    place.fail(fmt::format("{} has no members, so none is named '{}'", parent.type, name));
  std::vector<std::string> known;
  for (const Member& part : parent.members) known.push_back(part.name);
  place.fail(fmt::format("unknown member '{}' in {}{}", name,
                         parent.type.empty() ? parent.name : parent.type,
                         support::suggest(name, known)));
}

std::vector<Number> numbers_of(const Member& member, std::uint64_t offset) {
  std::vector<Number> numbers;
  for_each_number(member, offset, UINT64_MAX, [&](const Member& number, std::uint64_t at) {
    numbers.push_back({at, number.scalar});
  });
  return numbers;
}

/// Whether a range of a buffer starts where the block would lie anyway, if it covered all of it.
bool is_in_step(std::uint64_t offset, const Member& block) {
  const Member* array = element_array(block);
  return offset == 0 || (array != nullptr && array->count == 0 && array->offset == 0 &&
                         offset % array->stride == 0);
}

}  // namespace

/// Fills in the records of one buffer, from TOML or from a structured array.
class TomlData::RecordWriter {
 public:
  RecordWriter(TomlData& data, const Member& block, const Place& place)
      : data_(data), block_(block), array_(element_array(block)), place_(place) {}

  Records from_list(const Node::List& list) {
    const auto* table =
        list.size() == 1 && is_record(list[0]) ? list[0].as<Node::Table>() : nullptr;
    std::vector<std::string> names;
    if (table != nullptr) {
      for (const Node::Entry& entry : *table) names.push_back(entry.key);
    }
    if (!is_whole_block(names, list.size())) {
      write_elements(list);
    } else if (table == nullptr || is_lone_struct(names)) {
      reserve(std::nullopt);
      const Member& whole = table == nullptr ? block_ : block_.members[0];
      write(list[0], whole, whole.offset);
    } else {
      const Node* elements = array_ != nullptr ? list[0].find(array_->name) : nullptr;
      elements != nullptr ? write_elements(elements->list("'" + array_->name + "'"))
                          : reserve(std::nullopt);
      for (const auto& [name, line, given] : *table) {
        const Member& part = require_member(block_, name, {place_.file, line});
        if (&part != array_) write(given, part, part.offset);
      }
    }
    return std::move(records_);
  }

  Records from_file(const Array& file) {
    const Member& record = *file.record;
    const std::uint64_t count = file.bytes.size() / record.size;
    std::vector<std::string> names;
    for (const Member& part : record.members) names.push_back(part.name);
    if (!is_whole_block(names, count)) {
      copy_elements(file.bytes.data(), record, count, record.size);
    } else if (is_lone_struct(names)) {
      reserve(std::nullopt);
      copy(file.bytes.data(), pair_up(record, 0, block_.members[0], block_.members[0].offset), 0);
    } else {
      const Member* list = array_ != nullptr ? find_member(record, array_->name) : nullptr;
      if (list != nullptr && list->shape != Shape::array)
        place_.fail(fmt::format("the file's '{}' must be an array", list->name));
      list != nullptr ? copy_elements(file.bytes.data() + list->offset, list->members[0],
                                      list->count, list->stride)
                      : reserve(std::nullopt);
      for (const Member& from : record.members) {
        const Member& to = require_member(block_, from.name, place_);
        if (&from != list) copy(file.bytes.data(), pair_up(from, from.offset, to, to.offset), 0);
      }
    }
    return std::move(records_);
  }

 private:
  using Moves = std::vector<std::pair<Number, Number>>;

  /// One record that names the block's own members, and not an element's, is the whole block.
  [[nodiscard]] bool is_whole_block(const std::vector<std::string>& names,
                                    std::uint64_t count) const {
    if (array_ == nullptr && count != 1) {
      place_.fail(
          fmt::format("the block ({}) does not end in an array, so it takes one record, not {}",
                      spell_block(block_), count));
    }
    return array_ == nullptr || (count == 1 && std::ranges::any_of(names, [&](const auto& name) {
                                   return find_member(block_, name) != nullptr &&
                                          find_member(array_->members[0], name) == nullptr;
                                 }));
  }

  /// A block that only wraps a struct takes that struct's members too.
  [[nodiscard]] bool is_lone_struct(const std::vector<std::string>& names) const {
    return block_.members.size() == 1 && block_.members[0].shape == Shape::structure &&
           std::ranges::count(names, block_.members[0].name) == 0;
  }

  void reserve(std::optional<std::uint64_t> count) {
    if (count && array_->count != 0 && *count > array_->count) {
      place_.fail(fmt::format("there are {} records, but the shader's '{}' holds {}", *count,
                              array_->name, array_->count));
    }
    const std::uint64_t size = support::size_with(block_, count.value_or(0));
    if (size > limits::data_file)
      place_.fail(fmt::format("the records need {} bytes", size), Errc::limit_exceeded);
    records_ = {Bytes(size), std::vector<bool>(size), count};
  }

  void store(const Value& value, Number number, const Place& place, std::string_view name) {
    if (!support::store_number(value, number.scalar, &records_.bytes[number.offset])) {
      place.fail(fmt::format("{} holds {}, which {} cannot", name, to_string(value),
                             crosskern::name(number.scalar)));
    }
    records_.given[number.offset] = true;
  }

  void write_elements(const Node::List& list) {
    reserve(list.size());
    for (std::size_t i = 0; i < list.size(); ++i)
      write(list[i], array_->members[0], array_->offset + i * array_->stride, "a record");
  }

  /// Tables name members. Lists hold a member's parts in order, or all of its numbers.
  void write(const Node& node, const Member& member, std::uint64_t offset, std::string what = "") {
    if (what.empty()) what = "'" + member.name + "'";
    if (is_record(node)) {
      for (const auto& [name, line, given] : node.table(what)) {
        const Member& part = require_member(member, name, {place_.file, line});
        write(given, part, offset + part.offset);
      }
      return;
    }
    const std::span<const Node> items = node.items();
    const bool flat = std::ranges::none_of(items, [](const Node& item) {
      return item.as<Node::List>() != nullptr || is_record(item);
    });
    const bool is_struct = member.shape == Shape::structure;
    const std::vector<Number> numbers = flat ? numbers_of(member, offset) : std::vector<Number>{};
    const std::size_t needed = flat        ? numbers.size()
                               : is_struct ? member.members.size()
                                           : member.count;
    if (items.size() != needed) {
      node.place.fail(fmt::format("{} is {}, which takes {} {}, not {}", what, member.type, needed,
                                  flat ? "numbers" : "parts", items.size()));
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (flat) {
        store(data_.value(items[i], what), numbers[i], items[i].place, what);
      } else {
        const Member& part = member.members[is_struct ? i : 0];
        write(items[i], part, offset + (is_struct ? part.offset : i * member.stride), what);
      }
    }
  }

  /// Where each number of a file's member goes. Structs are matched by name.
  [[nodiscard]] Moves pair_up(const Member& from, std::uint64_t source, const Member& to,
                              std::uint64_t target) const {
    Moves moves;
    const auto add = [&](const Moves& more) {
      moves.insert(moves.end(), more.begin(), more.end());
    };
    if (from.shape == Shape::structure) {
      for (const Member& part : from.members) {
        const Member& same = require_member(to, part.name, place_);
        add(pair_up(part, source + part.offset, same, target + same.offset));
      }
      return moves;
    }
    if (support::holds_struct(from) && to.shape == Shape::array && from.count == to.count) {
      for (std::uint64_t i = 0; i < to.count; ++i)
        add(pair_up(from.members[0], source + i * from.stride, to.members[0],
                    target + i * to.stride));
      return moves;
    }
    const std::vector<Number> targets = numbers_of(to, target);
    const bool fits = !support::holds_struct(from) &&
                      from.size <= targets.size() * sizeof(double) && from.size != 0 &&
                      numbers_of(from, source).size() == targets.size();
    if (!fits)
      place_.fail(fmt::format("the file's '{}' does not have the shape of {}", from.name, to.type));
    for (const Number& number : numbers_of(from, source))
      moves.emplace_back(number, targets[moves.size()]);
    return moves;
  }

  void copy(const std::byte* source, const Moves& moves, std::uint64_t target) {
    for (const auto& [from, to] : moves) {
      const std::uint64_t at = target + to.offset;
      if (from.scalar != to.scalar) {
        store(support::load_number(from.scalar, source + from.offset), {at, to.scalar}, place_,
              "the file");
        continue;
      }
      std::memcpy(&records_.bytes[at], source + from.offset, size_of(to.scalar));
      records_.given[at] = true;
    }
  }

  void copy_elements(const std::byte* source, const Member& item, std::uint64_t count,
                     std::uint64_t stride) {
    reserve(count);
    const Moves moves = count != 0 ? pair_up(item, 0, array_->members[0], 0) : Moves{};
    for (std::uint64_t i = 0; i < count; ++i)
      copy(source + i * stride, moves, array_->offset + i * array_->stride);
  }

  TomlData& data_;
  const Member& block_;
  const Member* array_;
  Place place_;
  Records records_;
};

Records TomlData::read_records(const Node& node, const std::optional<Array>& file,
                               const Member& block) {
  const Node& given = *node.find(file ? "file" : "records");
  RecordWriter writer(*this, block, given.place);
  return file ? writer.from_file(*file) : writer.from_list(given.list("'records'"));
}

void TomlData::note_block(const Node& binding, const std::shared_ptr<const Member>& block,
                          const std::string& reader, bool used) {
  const auto index = storage_.find(buffer_in(binding));
  if (index == storage_.end() || test_.storage[index->second].extent) return;
  Declared& declared = declared_[index->second];
  if (used && !declared.used) declared = {.used = true};
  if (!declared.conflict.empty() || declared.first == block || (declared.first && !used)) return;
  if (declared.used && !used) return;
  const Node* offset = binding.find("offset");
  if (offset != nullptr && !is_in_step(whole(*offset, "'offset'"), *block)) {
    declared.conflict =
        fmt::format("{} binds only a part of it as ({})", reader, spell_block(*block));
  } else if (!declared.first) {
    declared.first = block;
    declared.reader = reader;
  } else if (!same_layout(*declared.first, *block)) {
    const std::string one = spell_block(*declared.first);
    const std::string other = spell_block(*block);
    declared.conflict = fmt::format(
        "it is declared differently: by {} as ({}), and by {} as ({}){}", declared.reader, one,
        reader, other, one == other ? ", with its members in other places" : "");
  }
  test_.storage[index->second].block = declared.first;
}

void TomlData::note_copy(const Node& end, const Node& other) {
  const auto from = storage_.find(buffer_in(other));
  const auto to = storage_.find(buffer_in(end));
  if (from == storage_.end() || to == storage_.end() || !declared_.contains(from->second)) return;
  const Declared source = declared_[from->second];
  const Node* offset = other.find("offset");
  if (!source.first ||
      (offset != nullptr && !is_in_step(whole(*offset, "'offset'"), *source.first)))
    return;
  if (!declared_.contains(to->second)) note_block(end, source.first, source.reader, false);
}

void TomlData::note_written(const Range& range, const std::shared_ptr<const Member>& block) {
  Storage& buffer = test_.storage[range.storage];
  Declared& declared = declared_[range.storage];
  if (buffer.extent || declared.conflict.empty()) return;
  const bool all =
      range.offset == 0 && range.size.value_or(buffer.size_bytes()) == buffer.size_bytes();
  declared.in_parts =
      !all && (declared.in_parts || !buffer.block || !is_in_step(range.offset, *block) ||
               !same_layout(*buffer.block, *block));
  buffer.block = declared.in_parts ? nullptr : block;
}

void TomlData::require_block(std::size_t buffer, const Place& place, std::string_view need) const {
  const Storage& storage = test_.storage[buffer];
  const auto declared = declared_.find(buffer);
  const std::string conflict = declared != declared_.end() ? declared->second.conflict : "";
  if (storage.block && (conflict.empty() || !storage.laid_out)) return;
  place.fail(fmt::format("{} '{}' {}, but {}{}", storage.extent ? "image" : "buffer", storage.name,
                         need, conflict.empty() ? "no step binds it to a block" : conflict,
                         storage.laid_out ? ". Give it a 'type'" : ""));
}

void TomlData::lay_out(std::size_t buffer, const Node& node, const std::optional<Array>& file) {
  Storage& storage = test_.storage[buffer];
  if (!storage.block && storage.format && storage.laid_out && !file &&
      node.find("records") == nullptr) {
    const FormatInfo& texel = describe(*storage.format);
    storage.scalar = texel.stored;
    storage.count = size(*node.find("count"), "'count'", limits::resource_bytes) * texel.channels;
    storage.laid_out = false;
    return check_size(storage.count, storage, node.place);
  }
  require_block(buffer, node.place, "takes its layout from the shaders");
  const Member& block = *storage.block;
  const Member* array = element_array(block);
  Records records;
  if (file || node.find("records") != nullptr) records = read_records(node, file, block);
  std::uint64_t elements = records.count.value_or(0);
  if (const Node* count = node.find("count")) {
    const std::uint64_t stated = size(*count, "'count'", limits::resource_bytes);
    const std::uint64_t most = array == nullptr ? 1 : array->count != 0 ? array->count : stated;
    if (stated < elements)
      count->place.fail(fmt::format("'count' is {}, but there are {} records", stated, elements));
    if (stated > most) {
      count->place.fail(fmt::format("'count' is {} elements, but the block ({}) holds {}", stated,
                                    spell_block(block), most));
    }
    elements = stated;
  }
  const std::vector<Scalar> scalars = scalars_in(block);
  const long double wanted =
      static_cast<long double>(elements) * (array != nullptr ? array->stride : 0);
  check_size(wanted, {.name = storage.name}, node.place);
  const std::uint64_t bytes = support::size_with(block, elements);
  if (storage.laid_out)
    storage.scalar = scalars.size() == 1 ? scalars[0] : bytes % 4 == 0 ? Scalar::u32 : Scalar::u8;
  const std::size_t step = size_of(storage.scalar);
  if (bytes % step != 0) {
    node.place.fail(fmt::format("the records take {} bytes, which is no whole number of {}", bytes,
                                name(storage.scalar)));
  }
  storage.count = bytes / step;
  if (!records.bytes.empty()) {
    records.bytes.resize(bytes);
    storage.contents = Pattern{std::move(records.bytes)};
  }
  if (!storage.laid_out || scalars.size() != 1 || array == nullptr || block.members.size() != 1)
    return;
  // As with a .npy file, `values` and --out leave out the padding of a plain array.
  const std::uint64_t row = numbers_of(array->members[0], 0).size();
  if (row > 1) storage.shape = {bytes / array->stride, row};
  if (row * step == array->stride) return;
  for_each_number(block, 0, bytes,
                  [&](const Member&, std::uint64_t at) { storage.places.push_back(at); });
  if (row == 1) storage.shape = {storage.places.size()};
}

void TomlData::lay_out_buffers() {
  for (const auto& [buffer, given] : waiting_) lay_out(buffer, *given.first, given.second);
  waiting_.clear();
}

}  // namespace crosskern::conformance
