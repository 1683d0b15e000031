// What the instrumenting passes share: the functions of runtime.glsl, and the list of sites.
#pragma once

#include <map>

#include "instrument/log.hpp"
#include "spirv/builder.hpp"

namespace crosskern::detail {

class Runtime {
 public:
  Runtime(spirv::Module& target, LogLayout& log) : module(target), layout(log) {}

  /// A call of a function in runtime.glsl.
  spirv::Instruction make_call(const std::string& name, spirv::Words arguments);
  spirv::Id call(spirv::Builder& builder, const std::string& name, spirv::Words arguments);
  /// Passes a site's pending findings through one of the `note` functions.
  void note(spirv::Builder& builder, const std::string& name, std::uint32_t site,
            spirv::Words arguments);
  /// Writes the pending findings to the log. That takes a loop, unless `avoid_loop` is set and the
  /// sites are few.
  void publish_notes(spirv::Builder& builder, bool avoid_loop);
  /// Adds the functions that were called to the module, and returns the log's variable. Until
  /// then the passes see only the user's code.
  spirv::Id link();

  /// Returns the site's number. An equal site on the same line is used again, except for a printf.
  std::uint32_t add_site(Site site, spirv::Place place);
  /// Adds a site and, with the next number, the same site of another kind.
  std::uint32_t add_site_pair(Site site, Finding::Kind second, spirv::Place place);

  spirv::Id number(std::uint32_t value) { return module.uint_constant(value); }
  /// An integer of any type as a uint. One that does not fit becomes the largest.
  spirv::Id to_uint(spirv::Builder& builder, spirv::Id value);
  /// An integer or a vector of them as a uvec3, filled up with `rest`.
  spirv::Id to_uvec3(spirv::Builder& builder, spirv::Id value, std::uint32_t rest);

  spirv::Module& module;
  LogLayout& layout;

 private:
  spirv::Id translate(spirv::Id theirs);
  void translate(spirv::Instruction& instruction);

  std::map<spirv::Id, spirv::Id> ours_;
  std::vector<const spirv::Function*> wanted_;
  std::map<std::string, std::uint32_t> site_numbers_;
  std::map<std::uint32_t, spirv::Id> pending_;  ///< A variable for each site.
  spirv::Id log_ = 0;
};

}  // namespace crosskern::detail
