// The numbers, resources and expectations of a TOML case. toml_case.cpp has the steps.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "conformance/case/toml/document.hpp"

namespace crosskern::conformance {

class TomlData {
 public:
  TomlData(Case& test, const Variant& variant) : test_(test), variant_(variant) {}

  /// The swept value of this name, if it has one, which then counts as used.
  const std::string* swept(std::string_view name);
  [[nodiscard]] const std::set<std::string>& used() const { return used_; }

  /// A number, a bool, a string that holds an expression, or lists of those.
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
  std::vector<Expectation> expectations(const Node& node);

  [[nodiscard]] std::size_t storage(const std::string& name, const Place& place) const;
  /// A name, or `{buffer, offset, size}`.
  Range range(const Node& node, std::string_view what);
  Bound bound(const Node& node);

 private:
  static Format read_format(const Node& node);
  void read_buffer(const Node::Entry& entry);
  void read_image(const Node::Entry& entry);
  void declare(const Node::Entry& entry);
  void read_contents(const Node& node, Storage& storage, const std::string& what);
  void append_numbers(const Node& node, Scalar scalar, std::string_view what, Bytes& out);
  std::uint64_t size(const Node& node, std::string_view what, std::uint64_t max);
  Range buffer_range(const Node& node, std::string_view what);
  Array load(const Node& file, std::optional<Scalar> scalar, std::optional<Format> format,
             bool* was_picture = nullptr) const;
  void conform_buffer(const Node& use, const Member& block, std::string_view reader);
  ExpectValues expect_values(const Node& node, const Storage& storage, const std::string& what);
  Bytes expected_values(const Node& node, const Storage& storage, const std::string& what);

  struct Untyped {
    Array array;  ///< As the file has it.
    bool is_picture = false;
    std::string block;              ///< What it was first conformed to, if it has been.
    std::set<std::string> layouts;  ///< Those that it is known to fit.
  };

  Case& test_;
  const Variant& variant_;
  std::set<std::string> used_;
  bool sizing_ = false;
  bool keeps_bytes_ = false;
  std::map<std::string, Untyped> untyped_;
  std::map<std::string, Member> blocks_;  ///< What each buffer is first read as.
  std::map<std::string, std::size_t> storage_;
  std::map<std::string, Sampler> samplers_;  ///< Separate ones, and those of images.
};

}  // namespace crosskern::conformance
