// Text changes that let glslang take shaders as people write them. None moves a line.
#pragma once

#include <crosskern/shader.hpp>
#include <set>
#include <string>
#include <vector>

namespace crosskern::detail {

/// The format that marks a `debugPrintfEXT` as a `crosskern_assert`.
inline constexpr std::string_view assert_format = "crosskern_assert %u";
/// Goes before a name that glslang cannot take, such as `sampler`, a keyword only in Vulkan's
/// dialect.
inline constexpr std::string_view renamed_prefix = "crosskern_renamed_";

/// A unit includes a preamble that is a file by this name, since glslang knows where an #include
/// stands only in an included file.
inline constexpr std::string_view preamble_include = "crosskern_preamble";

/// A compilation unit as the named strings that glslang joins.
struct Unit {
  std::vector<std::string> texts;
  std::vector<std::string> names;
  std::string file;  ///< The user's name for it.
  Source preamble;   ///< What `preamble_include` stands for.
};

/// A side of the group size that is 0 is left to the shader.
std::vector<Unit> make_units(const std::vector<Source>& sources, const CompileOptions& options,
                             bool rename_sampler);
/// `sides`, with 0 for each that these preprocessed texts have settled. A constant's id alone
/// settles none.
std::array<std::uint32_t, 3> undeclared_sides(const std::vector<std::string>& texts,
                                              std::array<std::uint32_t, 3> sides);

/// Each of these preprocessed units has the preamble, but only one may define its functions. The
/// later ones keep their prototypes. Returns whether a text has changed.
bool define_preamble_once(std::vector<std::string>& texts);

/// Swaps extensions that only OpenGL drivers know for their Vulkan equivalents, and makes
/// `__VERSION__` the version that the shader declares.
std::string in_vulkan_terms(std::string text);
/// Makes an included file's `#pragma once` work. `file` is a number that only this file has.
std::string with_include_guard(const std::string& text, std::size_t file);
/// Some versions of glslang's preprocessor resolve the escapes in the strings that they write.
std::string hide_escapes(std::string_view text);
void show_escapes(std::string& text);

/// Turns the loose uniforms that have initializers into plain globals, whose values glslang keeps,
/// and returns their names. The texts are preprocessed.
std::set<std::string> make_initialized_uniforms_global(std::vector<std::string>& texts);

}  // namespace crosskern::detail
