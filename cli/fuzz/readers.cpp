// A libFuzzer target for every reader. Each must give a result or throw Error, whatever the bytes.
// docs/development.md says how to run it.
#include <crosskern/error.hpp>
#include <cstdint>
#include <string_view>

#include "bench/comparison.hpp"
#include "conformance/case/data/npy.hpp"
#include "conformance/case/read.hpp"
#include "conformance/judge/verify.hpp"
#include "conformance/report/json.hpp"
#include "support/file.hpp"

namespace crosskern::conformance {
namespace {

/// Holds the case's first contents against its expectations, which must stay inside them.
void verify_all(const Case& test) {
  std::vector<Bytes> contents;
  for (const Storage& storage : test.storage) {
    if (storage.size_bytes() > 1U << 20U) return;
    contents.push_back(generate(storage.contents, storage.scalar, storage.count));
  }
  const ContentsOf read = [&](std::size_t index) -> const Bytes& { return contents.at(index); };
  for (const Step& step : test.steps) {
    for (const Expectation& expectation : step.expect) verify(test, expectation, read, {});
  }
  for (const Expectation& expectation : test.expect) verify(test, expectation, read, {});
}

void read_anything(std::string_view bytes) {
  if (is_npy(bytes)) {
    decode_npy(bytes, "fuzz");
  } else if (bytes.starts_with('{')) {
    const Report report = parse_report(bytes, "fuzz");
    to_json(bench::compare_runs({{"a", report}, {"b", report}}, 5));
  } else {
    const std::string text = support::decode_text(bytes, "fuzz");
    // A case that names a file must not find one.
    if (text.find("/dev") != std::string::npos || text.find("/proc") != std::string::npos) return;
    const std::string file = "/nonexistent/fuzz";
    verify_all(read_case(text, file, {.variant = list_variants(text, file, {}).back()}));
  }
}

}  // namespace
}  // namespace crosskern::conformance

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    crosskern::conformance::read_anything({reinterpret_cast<const char*>(data), size});
  } catch (const crosskern::Error&) {
    return 0;
  }
  return 0;
}
