#include "layers/folders.hpp"

#include <algorithm>
#include <filesystem>

namespace crosskern::detail {

void hide_folders(spirv::Module& module) {
  // A string that is an operand is a format for printing.
  std::map<spirv::Id, std::string> files = module.strings;
  module.for_each_instruction([&](const spirv::Instruction& in) {
    if (in.op == spv::OpExtInst && in.operands.size() > 2) files.erase(in[2]);
  });
  for (auto& [id, path] : files) path = std::filesystem::path(path).lexically_normal().string();

  for (const auto& file : files) {
    const std::string& path = file.second;
    if (!path.starts_with('/')) continue;
    const auto is_shared = [&](std::string_view end) {
      return std::ranges::any_of(files, [&](const auto& other) {
        return other.second != path && ('/' + other.second).ends_with(end);
      });
    };
    std::size_t slash = path.rfind('/');
    while (slash > 0 && is_shared(std::string_view(path).substr(slash)))
      slash = path.rfind('/', slash - 1);
    module.strings[file.first] = path.substr(slash + 1);
  }
}

}  // namespace crosskern::detail
