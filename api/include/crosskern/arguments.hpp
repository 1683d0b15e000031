#pragma once

#include <crosskern/buffer.hpp>
#include <crosskern/image.hpp>
#include <crosskern/value.hpp>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace crosskern {

/// What a shader's resource can be bound to. A bare Image is sampled with the default Sampler, and
/// a bare buffer serves as a texel buffer where the shader declares the format.
using Binding = std::variant<AnyBuffer, Image, Sampled, Sampler, Texels>;

/// A dispatch's arguments by name. They are checked against the shader when it is recorded: an
/// unknown name is an error, and so is a resource or value that the shader uses and nothing sets.
class Arguments {
 public:
  /// `name` is a block, instance or variable name, or "SET.BINDING".
  Arguments& bind(std::string name, Binding binding) {
    return bind(std::move(name), std::vector<Binding>{std::move(binding)});
  }
  /// For a descriptor array.
  Arguments& bind(std::string name, std::vector<Binding> elements) {
    bindings_.emplace_back(std::move(name), std::move(elements));
    return *this;
  }

  /// Sets a push constant, a loose uniform, or a member of a uniform block that is not bound.
  /// `path` is "member", "Block.member", or a part such as "lights[2].colour". Later calls win.
  /// An array's elements that nothing sets are zero, once one is set. That does not hold for one
  /// that the shader reads by a constant index, and all else must be set whole.
  Arguments& set(std::string path, Value value) {
    values_.emplace_back(std::move(path), std::move(value));
    return *this;
  }
  /// Sets the push constants from bytes that are already laid out, and no longer than the block
  /// padded to 16 bytes.
  Arguments& set_push_constants(std::span<const std::byte> bytes) {
    push_constants_.emplace(bytes.begin(), bytes.end());
    return *this;
  }

 private:
  friend struct detail::Handles;
  std::vector<std::pair<std::string, std::vector<Binding>>> bindings_;
  std::vector<std::pair<std::string, Value>> values_;
  std::optional<std::vector<std::byte>> push_constants_;
};

}  // namespace crosskern
