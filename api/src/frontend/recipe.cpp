#include "frontend/recipe.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "support/preamble.hpp"

namespace crosskern::detail {

namespace fs = std::filesystem;

namespace {

fs::path digest_of(const fs::path& name) {
  return name == "." || name == ".."
             ? name
             : fs::path(fmt::format("{:x}", std::hash<std::string>()(name.string())));
}

bool resolve(fs::path& path, fs::path found) {
  if (path.is_absolute()) return true;
  for (const fs::path& part : path) {
    if (part == digest_of(part)) {
      found /= part;
      continue;
    }
    std::error_code error;
    fs::directory_iterator entry(found, error);
    while (!error && entry != end(entry) && digest_of(entry->path().filename()) != part)
      entry.increment(error);
    if (error || entry == end(entry)) return false;
    found = entry->path();
  }
  path = found;
  return true;
}

}  // namespace

Recipe recipe_of(const std::vector<Source>& units, CompileOptions options) {
  if (!options.includes.empty()) return {};
  std::error_code ignored;
  for (fs::path& folder : options.include_dirs) folder = fs::absolute(folder, ignored);
  Recipe recipe{.options = std::move(options)};
  const auto unit_of = [&](const Source& source) {
    return Recipe::Unit{fs::absolute(source.name, ignored), std::hash<std::string>()(source.text)};
  };
  for (const Source& unit : units) recipe.units.push_back(unit_of(unit));
  if (const Source preamble = support::preamble_of(recipe.options);
      preamble.name != support::unnamed_preamble) {
    recipe.preamble = unit_of(preamble);
    recipe.options.preamble.clear();
  }
  return recipe;
}

void note_recipe(spirv::Module& module, const Recipe& recipe, const fs::path& top) {
  const auto from_top = [&](const fs::path& path) {
    fs::path digests;
    for (const fs::path& name : path.lexically_normal().lexically_relative(top)) {
      if (!name.empty()) digests /= digest_of(name);
    }
    return digests.string();
  };
  std::vector<std::string>& notes = module.notes;
  for (const auto& [path, hash] : recipe.units)
    notes.push_back(fmt::format("unit {} {}", hash, from_top(path)));
  for (const auto& [name, text] : recipe.options.defines)
    notes.push_back(fmt::format("define {} {}", name, text));
  for (const fs::path& folder : recipe.options.include_dirs)
    notes.push_back("include_dir - " + from_top(folder));
  if (const auto& file = recipe.preamble)
    notes.push_back(fmt::format("preamble {} {}", file->hash, from_top(file->path)));
  if (recipe.options.optimize) notes.emplace_back("optimize - -");
}

Recipe take_recipe(spirv::Module& module) {
  Recipe recipe;
  std::erase_if(module.notes, [&](const std::string& note) {
    const std::size_t first = note.find(' ');
    const std::size_t second = note.find(' ', first + 1);
    if (second == std::string::npos) return false;
    const std::string kind = note.substr(0, first);
    const std::string word = note.substr(first + 1, second - first - 1);
    const std::string rest = note.substr(second + 1);
    if (kind == "unit") {
      recipe.units.push_back({rest, std::strtoull(word.c_str(), nullptr, 10)});
    } else if (kind == "define") {
      recipe.options.defines[word] = rest;
    } else if (kind == "include_dir") {
      recipe.options.include_dirs.emplace_back(rest);
    } else if (kind == "preamble") {
      recipe.preamble = {rest, std::strtoull(word.c_str(), nullptr, 10)};
    } else if (kind == "optimize") {
      recipe.options.optimize = true;
    } else {
      return false;
    }
    return true;
  });
  return recipe;
}

std::optional<Recipe> resolve_recipe(Recipe recipe, const fs::path& top) {
  bool found = true;
  for (Recipe::Unit& unit : recipe.units) found = found && resolve(unit.path, top);
  for (fs::path& folder : recipe.options.include_dirs) found = found && resolve(folder, top);
  if (recipe.preamble) found = found && resolve(recipe.preamble->path, top);
  return found ? std::optional(std::move(recipe)) : std::nullopt;
}

}  // namespace crosskern::detail
