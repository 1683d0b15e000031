#include "conformance/run/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "conformance/results/known_failures.hpp"
#include "conformance/run/outputs.hpp"

namespace crosskern::conformance {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 5> endings{".toml", ".shader_test", ".vk_shader_test",
                                                  ".amber", ".vkscript"};

std::vector<std::string> cases_in(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    std::error_code ignored;
    if (it->path().filename().string().starts_with('.')) {
      it.disable_recursion_pending();
    } else if (is_case_name(it->path()) && !it->is_directory(ignored)) {
      files.push_back(it->path().string());
    }
  }
  if (error) throw Error(Errc::io, fmt::format("{}: {}", folder, error.message()));
  if (files.empty()) {
    throw Error(Errc::invalid_argument, fmt::format("{}: the folder has no file that ends in {}",
                                                    folder, fmt::join(endings, ", ")));
  }
  std::ranges::sort(files);
  return files;
}

/// A case, or why it cannot be read. Text is kept only if the file could not be read twice.
struct Entry {
  std::string file;
  Variant variant;
  std::shared_ptr<const std::string> text;
  std::optional<Error> error;
};

void add_file(const std::string& file, const Sweep& sweep, std::vector<Entry>& entries) {
  try {
    std::error_code ignored;
    const auto text = std::make_shared<const std::string>(load_case_text(file));
    for (Variant& variant : list_variants(*text, file, sweep)) {
      entries.push_back(
          {file, std::move(variant), fs::is_regular_file(file, ignored) ? nullptr : text});
    }
  } catch (const Error& error) {
    entries.push_back({.file = file, .error = error});
  } catch (const std::bad_alloc&) {
    entries.push_back(
        {.file = file, .error = Error(Errc::out_of_memory, file + ": the host is out of memory")});
  }
}

}  // namespace

bool is_case_name(const fs::path& path) {
  std::string ending = path.extension().string();
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::count(endings, ending) != 0;
}

bool selected(const std::vector<std::string>& patterns, std::string_view name) {
  return patterns.empty() ||
         std::ranges::any_of(patterns, [&](const auto& p) { return matches(p, name); });
}

std::vector<Task> case_jobs(const std::vector<std::string>& paths, const CaseJobOptions& options) {
  std::vector<Entry> entries;
  for (const std::string& path : paths) {
    try {
      std::error_code ignored;
      for (const std::string& file :
           fs::is_directory(path, ignored) ? cases_in(path) : std::vector{path}) {
        add_file(file, options.sweep, entries);
      }
    } catch (const Error& error) {
      entries.push_back({.file = path, .error = error});
    }
  }
  const auto shared = std::make_shared<const CaseJobOptions>(options);
  std::vector<Task> jobs;
  std::map<std::string, int> uses;
  for (const Entry& entry : entries) {
    std::string folder = file_name(Task{fs::path(entry.file).stem().string(), entry.variant}.name());
    for (const std::string stem = folder; uses[folder] != 0;)
      folder = fmt::format("{}-{}", stem, ++uses[stem]);
    uses[folder] = 1;
    if (entries.size() == 1) folder.clear();
    jobs.push_back({entry.file, entry.variant,
                    [entry, shared, folder](Attempt& attempt) {
                      const Case test =
                          read_case(entry.text ? *entry.text : load_case_text(entry.file),
                                    entry.file, {entry.variant, shared->cache});
                      shared->run(test, attempt, folder);
                    },
                    entry.error});
  }
  return jobs;
}

void select_jobs(std::vector<Task>& jobs, const std::vector<std::string>& patterns,
                 std::optional<Shard> shard) {
  std::erase_if(jobs, [&](const Task& job) { return !selected(patterns, job.name()); });
  if (jobs.empty()) {
    throw Error(Errc::invalid_argument,
                fmt::format("no case matches --filter '{}'", fmt::join(patterns, "' or '")));
  }
  if (!shard) return;
  std::vector<Task> kept;
  for (std::size_t i = shard->index - 1; i < jobs.size(); i += shard->count)
    kept.push_back(std::move(jobs[i]));
  jobs = std::move(kept);
}

}  // namespace crosskern::conformance
