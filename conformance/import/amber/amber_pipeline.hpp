// AmberScript's PIPELINE blocks.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "conformance/import/script.hpp"

namespace crosskern::conformance {

struct AmberBinding {
  struct Element {
    std::string buffer;   ///< Empty for a sampler alone.
    std::string sampler;  ///< Empty for none.
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> size;
    std::uint32_t base_level = 0;
  };

  Place place;
  ResourceKind kind = ResourceKind::sampler;
  std::vector<Element> elements;
};

struct AmberPipeline {
  Place place;
  std::string shader;
  std::string entry = "main";
  std::vector<std::string> passes;
  KernelOptions options;
  Program::SubgroupSize subgroup_size = Program::SubgroupSize::as_given;
  std::map<std::pair<std::uint32_t, std::uint32_t>, AmberBinding>
      bindings;  ///< By set and binding.
  std::string push_constants;
};

/// Reads the lines up to the block's END into `pipeline`.
void read_amber_pipeline(Lines& lines, AmberPipeline& pipeline);

/// Compiles the shader and runs the pipeline's SPIRV-Tools passes on it.
Program make_program(Case& test, const AmberPipeline& pipeline, const Source& source,
                     CompileOptions options);

}  // namespace crosskern::conformance
