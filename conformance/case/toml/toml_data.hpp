// The numbers, resources and expectations of a TOML case. toml_case.cpp has the steps.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "conformance/case/toml/document.hpp"
#include "support/names.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {

/// The enumerator that `node` names, in which `-` may stand for `_`.
template <class Enum>
Enum choose(const Node& node, std::string_view what) {
  std::string text = node.text(what);
  std::ranges::replace(text, '-', '_');
  if (const auto found = support::find_named<Enum>(text)) return *found;
  node.place.fail(fmt::format("unknown {} '{}'{}", what, text,
                              support::suggest(text, support::names_of<Enum>())));
}

/// A table that is no `{address_of, offset}`, and so no number.
inline bool is_record(const Node& node) {
  return node.as<Node::Table>() != nullptr && node.find("address_of") == nullptr;
}

class TomlData {
 public:
  TomlData(Case& test, const ReadOptions& options) : test_(test), options_(options) {}

  /// The swept value of this name, if it has one, which then counts as used.
  const std::string* swept(std::string_view name);
  [[nodiscard]] const std::set<std::string>& used() const { return used_; }

  /// A number, a bool, a string that holds an expression, `{address_of, offset}`, or lists of
  /// those.
  Value value(const Node& node, std::string_view what);
  std::uint64_t whole(const Node& node, std::string_view what, std::uint64_t max = UINT64_MAX);
  double non_negative(const Node& node, std::string_view what);
  /// All numbers in `node`, however nested.
  Bytes numbers(const Node& node, Scalar scalar, std::string_view what);
  /// One number, or numbers that repeat through `count`.
  Bytes pattern(const Node& node, Scalar scalar, std::uint64_t count, std::string_view what);
  [[nodiscard]] std::filesystem::path path(const Node& node, std::string_view what) const;

  void read_resources(const Node& root);
  /// Whether a buffer came from a .npy file or a picture, and waits to learn its type from a
  /// shader.
  [[nodiscard]] bool has_untyped() const { return !untyped_.empty(); }
  /// Gives such a buffer the type and padding of the resource that `binding` binds it to.
  void conform_bound(const Node& binding, const Resource& resource);
  /// Gives one that no shader reads the layout of the buffer or image at the other end of a copy.
  void conform_copied(const Node& end, const Node& other);

  /// Notes that `binding` binds a buffer as this block. `reader` names the shader in errors. A
  /// block that is not `used` counts only if there is no other.
  void note_block(const Node& binding, const std::shared_ptr<const Member>& block,
                  const std::string& reader, bool used);
  /// A buffer that no shader declares is laid out like the other end of a copy.
  void note_copy(const Node& end, const Node& other);
  /// Gives their size and contents to the buffers that have `records`, or only a `count`.
  void lay_out_buffers();
  /// Later expectations see the range as this block.
  void note_written(const Range& range, const std::shared_ptr<const Member>& block);

  /// Gives buffers the addresses that the case has stated or taken. It comes last.
  void place_buffers();

  std::vector<Expectation> expectations(const Node& node);

  [[nodiscard]] std::size_t storage(const std::string& name, const Place& place) const;
  /// A name, `{buffer, offset, size}` or `{image, level, layer, face}`.
  Range range(const Node& node, std::string_view what);
  Bound bound(const Node& node);

 private:
  class RecordWriter;

  /// The name in a binding or a range. Reading the step refuses one that has none.
  static std::string buffer_in(const Node& use);
  void read_addresses(const Node& root);
  std::uint64_t address_of(const Node& node);
  static Format read_format(const Node& node);
  void read_buffer(const Node::Entry& entry);
  void read_image(const Node::Entry& entry);
  void read_shape(const Node& node, const Array& file, Storage& image);
  static std::vector<std::string_view> with_sampler_keys(std::vector<std::string_view> keys);
  Sampler read_sampler(const Node& node, Sampler sampler = {});
  Range image_range(const Node& node);
  void declare(const Node::Entry& entry);
  void read_contents(const Node& node, Storage& storage, const std::string& what);
  void append_numbers(const Node& node, Scalar scalar, std::string_view what, Bytes& out);
  std::uint64_t size(const Node& node, std::string_view what, std::uint64_t max);
  Range buffer_range(const Node& node, std::string_view what);
  /// This one takes a structured array too, which is left as it is.
  Array load_any(const Node& file, std::optional<Scalar> scalar, std::optional<Format> format,
                 bool* was_picture = nullptr,
                 std::optional<support::ImageShape>* shape = nullptr) const;
  /// For an image. `shape` is set if the file states a whole one.
  Array load(const Node& file, std::optional<Format> format,
             std::optional<support::ImageShape>& shape) const;
  void conform_buffer(const Node& use, const Member& block, std::string_view reader);
  static void check_fit(const Array& array, const Storage& storage, const Place& place);
  static void check_size(long double count, const Storage& storage, const Place& place);
  /// The numbers of `values`, or of a `file` that was loaded, which must be all of the resource's.
  Bytes all_values(const Node& node, std::optional<Array> file, const Storage& storage);

  /// Fails unless the shaders give the buffer one layout.
  void require_block(std::size_t buffer, const Place& place, std::string_view need) const;
  /// From a list of records, or from a structured array if `file` is one.
  Records read_records(const Node& node, const std::optional<Array>& file, const Member& block);
  void lay_out(std::size_t buffer, const Node& node, const std::optional<Array>& file);

  Listing read_listing(const Node& node, std::size_t resource, bool by_member);
  Counter read_counter(const Node& node);
  Records listed_values(const Node& node, std::optional<Array> file, const Storage& storage,
                        const Listing& listing);
  void read_expected(const Node& node, const Tolerance& tolerance, Expectation& expectation);

  /// How the shaders declare one buffer.
  struct Declared {
    std::shared_ptr<const Member> first;
    std::string reader;    ///< The shader that declares it so.
    std::string conflict;  ///< Why that is not the one layout of all of the buffer, if it is not.
    bool used = false;
    bool in_parts = false;  ///< Its ranges are written as different blocks.
  };

  struct Untyped {
    Array array;  ///< As the file has it.
    bool is_picture = false;
    std::string block;              ///< What it was first conformed to, if it has been.
    std::set<std::string> layouts;  ///< Those that it is known to fit.
  };

  struct Placement {
    std::uint64_t start = 0;
    std::optional<Place> use;  ///< Without one, the buffer gets no address.
  };
  Placement& placement_of(const std::string& name, const Place& place);

  Case& test_;
  const ReadOptions& options_;
  std::set<std::string> used_;
  bool sizing_ = false;
  bool keeps_bytes_ = false;
  std::map<std::string, Untyped> untyped_;
  std::map<std::size_t, Declared> declared_;
  /// The buffers that wait for a layout, each with its table and any structured file.
  std::map<std::size_t, std::pair<const Node*, std::optional<Array>>> waiting_;
  std::map<std::string, Member> blocks_;  ///< What each buffer is first read as.
  std::map<std::string, std::size_t> storage_;
  std::map<std::string, Placement> addresses_;
  std::vector<std::tuple<Place, std::string, std::uint64_t>> offsets_;  ///< Added to addresses.
  std::map<std::string, Sampler> samplers_;  ///< Separate ones, and those of images.
};

}  // namespace crosskern::conformance
