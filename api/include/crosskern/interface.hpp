// What a shader takes, as found by reflection.
#pragma once

#include <array>
#include <crosskern/format.hpp>
#include <crosskern/scalar.hpp>
#include <crosskern/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern {

enum class Access : std::uint8_t { none = 0, read = 1, write = 2, read_write = 3 };

constexpr bool reads(Access access) { return (static_cast<unsigned>(access) & 1U) != 0; }
constexpr bool writes(Access access) { return (static_cast<unsigned>(access) & 2U) != 0; }
std::string_view name(Access access);

/// A block, or a part of one, with its place in memory.
///
/// Vectors, matrices and arrays all hold `count` copies of `members[0]`, `stride` bytes apart. A
/// matrix holds columns, so a row-major one has a small stride and its columns a large one.
struct Member {
  enum class Shape : std::uint8_t { scalar, vector, matrix, array, structure };

  std::string name;
  std::string type;  ///< As GLSL spells it: `vec4`, `float[3]`.
  Shape shape = Shape::scalar;
  Scalar scalar = Scalar::u32;  ///< Of the numbers inside, unless those are in structs.
  std::uint32_t offset = 0;     ///< Bytes from the start of the parent.
  std::uint64_t size = 0;       ///< Bytes up to the last number. An unsized array counts as 0.
  std::uint32_t count = 0;      ///< 0 for an unsized array.
  std::uint32_t stride = 0;
  std::vector<Member> members;
  bool used = true;                  ///< False for a block's member that the shader never touches.
  std::optional<Value> initializer;  ///< Of a loose uniform.
  bool is_address = false;           ///< A scalar that is a `buffer_reference`. It counts as a u64.
};

enum class ResourceKind : std::uint8_t {
  storage_buffer,
  uniform_buffer,
  storage_image,         ///< `image2D`
  sampled_image,         ///< `sampler2D`
  texture,               ///< `texture2D`
  sampler,               ///< `sampler`
  storage_texel_buffer,  ///< `imageBuffer`
  sampled_texel_buffer,  ///< `samplerBuffer`, `textureBuffer`
};

std::string_view name(ResourceKind kind);

/// One of the blocks that a shader declares for a binding.
struct Declaration {
  Member block;
  std::string instance;  ///< Empty if it has no instance name.
};

/// One binding. Several declarations of one kind at one binding count as one resource.
///
/// Loose uniforms are the members of a uniform buffer `gl_DefaultUniformBlock`. The `atomic_uint`s
/// of binding N are the members of a storage buffer `gl_AtomicCounterBlock_N`.
struct Resource {
  std::string name;                  ///< The block's name, else the variable's, else "SET.BINDING".
  std::vector<std::string> aliases;  ///< Instance names, and the names of other declarations.
  ResourceKind kind = ResourceKind::storage_buffer;
  std::uint32_t set = 0;
  std::optional<std::uint32_t> binding;   ///< As declared. The GL dialect counts each kind apart.
  std::uint32_t count = 1;                ///< Elements of a descriptor array; 0 if unsized.
  Access access = Access::none;           ///< What the code does. `none` for a size query alone.
  bool used = false;                      ///< An unused resource needs no binding.
  Member block;                           ///< Of a storage or uniform buffer.
  std::uint32_t dimensions = 0;           ///< Of an image: 1, 2 or 3.
  Scalar sampled = Scalar::f32;           ///< Of an image or texel buffer: f32, i32 or u32.
  std::optional<Format> format;           ///< Where the shader declares one.
  std::vector<Declaration> declarations;  ///< Of a buffer. `block` is one of them.
  bool layered = false;                   ///< Of an image: it is an array of layers.
  bool cube = false;
  bool compares = false;  ///< Of an image or sampler: the code samples it with a depth test.
};

struct SpecializationConstant {
  std::uint32_t id = 0;
  std::string name;  ///< Empty for `local_size_x_id` and the like.
  std::string type;
  Value value = 0;
};

struct Interface {
  std::array<std::uint32_t, 3> group_size{1, 1, 1};
  std::uint64_t shared_memory = 0;  ///< Bytes.
  std::vector<Resource> resources;  ///< In order of set and binding.
  std::optional<Member> push_constants;
  std::vector<SpecializationConstant> constants;
  Access through_addresses = Access::none;  ///< What the code does to buffers that are not bound.
};

}  // namespace crosskern
