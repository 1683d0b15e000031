#include "support/choices.hpp"

#include "support/fail.hpp"
#include "support/names.hpp"
#include "support/suggest.hpp"
#include "support/text.hpp"

namespace crosskern::support {
namespace {

constexpr auto check_table =
    std::to_array<std::pair<std::string_view, bool Checks::*>>({{"bounds", &Checks::bounds},
                                                                {"loops", &Checks::loops},
                                                                {"races", &Checks::races},
                                                                {"non_finite", &Checks::non_finite},
                                                                {"print", &Checks::print},
                                                                {"reference", &Checks::reference}});

}  // namespace

bool means_both(std::string_view text) { return text == "all" || text == "both"; }

std::optional<Backend> backend_named(std::string_view text, std::string_view prefix,
                                     const std::vector<std::string>& others) {
  const auto backend = find_named<Backend>(text);
  if (backend || text.empty()) return backend;
  std::vector<std::string> names = names_of<Backend>();
  names.insert(names.end(), others.begin(), others.end());
  fail(Errc::invalid_argument, "{}no backend '{}'{}", prefix, text, suggest(text, names));
}

std::optional<Backend> backend_choice(std::string_view text, std::string_view source) {
  if (means_both(text)) return std::nullopt;
  return backend_named(text, fmt::format("{}: ", source), {"both"});
}

std::vector<Backend> backends_to_try(std::optional<Backend> chosen) {
  return chosen ? std::vector{*chosen} : std::vector(all_backends.begin(), all_backends.end());
}

DeviceChoice device_choice(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto backend =
      colon == std::string::npos ? std::nullopt : find_named<Backend>(text.substr(0, colon));
  return {backend, std::string(backend ? text.substr(colon + 1) : text)};
}

void add_checks(Checks& checks, std::string_view list, std::string_view source) {
  for (const std::string_view word : split(list, ',')) {
    if (word == "0") continue;
    std::vector<std::string> known{"1"};
    bool found = word == "1";
    for (const auto& [name, member] : check_table) {
      if (word == name || (word == "1" && Checks::standard().*member))
        found = checks.*member = true;
      known.emplace_back(name);
    }
    if (!found)
      fail(Errc::invalid_argument, "{}: no check '{}'{}", source, word, suggest(word, known));
  }
}

Checks with_environment(Checks checks) {
  add_checks(checks, environment("CROSSKERN_CHECK"), "CROSSKERN_CHECK");
  return checks;
}

std::vector<std::string> check_names(const Checks& checks) {
  std::vector<std::string> names;
  for (const auto& [name, member] : check_table) {
    if (checks.*member) names.emplace_back(name);
  }
  return names;
}

}  // namespace crosskern::support
