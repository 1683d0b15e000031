#include "conformance/case/toml/captured.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/case/data/npy.hpp"
#include "conformance/case/limits.hpp"
#include "conformance/case/toml/document.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

Bytes read_result(const Node& file, const Storage& storage, const Case& test) {
  const std::string path =
      (std::filesystem::path(test.file).parent_path() / file.text("a result")).string();
  Array array;
  try {
    array = decode_npy(support::read_file(path, limits::data_file), path);
  } catch (const Error& error) {
    file.place.rethrow(error);
  }
  if (array.bytes.size() != storage.size_bytes()) {
    file.place.fail(fmt::format("{} holds {} bytes, but '{}' has {}", path, array.bytes.size(),
                                storage.name, storage.size_bytes()));
  }
  return std::move(array.bytes);
}

}  // namespace

bool has_captured(std::string_view text, const std::string& file) {
  return support::contains(text, "captured") && detect_format(text) == CaseFormat::toml &&
         parse_document(text, file).find("captured") != nullptr;
}

std::shared_ptr<const detail::StandIn> read_captured(std::string_view text, const Case& test) {
  const Node root = parse_document(text, test.file);
  const Node& node = root.require("captured", "the case");
  node.allow("'captured'", {"device", "subgroup_size", "results"});
  if (test.steps.size() != 1 || test.steps[0].repeat != 1 ||
      !std::holds_alternative<Dispatch>(test.steps[0].action))
    node.place.fail(
        "[captured] is the result of one dispatch; remove it from a case that does more");
  detail::StandIn captured{node.require("device", "'captured'").text("'device'")};
  if (const Node* given = node.find("subgroup_size")) {
    const auto* size = given->as<std::int64_t>();
    if (size == nullptr || *size < 1 || *size > 128 || (*size & (*size - 1)) != 0)
      given->place.fail("'subgroup_size' must be a power of two up to 128");
    captured.subgroup_size = static_cast<std::uint32_t>(*size);
  }
  for (const auto& [name, line, file] : node.require("results", "'captured'").table("'results'")) {
    const auto storage = std::ranges::find(test.storage, name, &Storage::name);
    if (storage == test.storage.end())
      file.place.fail(fmt::format("no buffer or image is named '{}'", name));
    captured.results[name] = read_result(file, *storage, test);
  }
  return std::make_shared<const detail::StandIn>(std::move(captured));
}

}  // namespace crosskern::conformance
