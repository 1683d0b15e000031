#include "conformance/session/jobs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "conformance/case/toml/captured.hpp"
#include "conformance/report/known_failures.hpp"

namespace crosskern::conformance {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 5> endings{".toml", ".shader_test", ".vk_shader_test",
                                                  ".amber", ".vkscript"};

/// Linked folders are searched last, and no folder twice.
std::vector<std::string> cases_in(const std::string& folder) {
  std::vector<std::string> files;
  std::set<fs::path> searched;
  std::set<std::pair<bool, fs::path>> pending{{false, folder}};  // With whether it is a link.
  while (!pending.empty()) {
    const fs::path next = pending.extract(pending.begin()).value().second;
    if (!searched.insert(resolved(next / ".")).second) continue;
    std::error_code error;
    for (fs::directory_iterator it(next, error), end; !error && it != end; it.increment(error)) {
      std::error_code ignored;
      if (it->path().filename().string().starts_with('.')) continue;
      if (it->is_directory(ignored)) {
        pending.emplace(it->is_symlink(ignored), it->path());
      } else if (is_case_name(it->path())) {
        files.push_back(it->path().string());
      }
    }
    if (error) throw Error(Errc::io, fmt::format("{}: {}", next.string(), error.message()));
  }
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
  bool has_captured = false;
};

void add_file(const std::string& file, const CaseJobOptions& options, Inputs* inputs,
              std::vector<Entry>& entries) {
  if (inputs != nullptr) inputs->add_file(file);
  try {
    std::error_code ignored;
    const auto text = std::make_shared<const std::string>(load_case_text(file));
    if (inputs != nullptr) inputs->add_case(file, *text, options.sweep);
    for (Variant& variant :
         options.run_file ? std::vector<Variant>(1) : list_variants(*text, file, options.sweep)) {
      // A swept case no longer does what the program did.
      const bool is_as_captured = !options.run_file && variant.empty() && has_captured(*text, file);
      entries.push_back({file,
                         std::move(variant),
                         fs::is_regular_file(file, ignored) ? nullptr : text,
                         {},
                         is_as_captured});
    }
  } catch (const Error& error) {
    entries.push_back({.file = file, .error = error});
  } catch (const std::bad_alloc&) {
    entries.push_back(
        {.file = file, .error = Error(Errc::out_of_memory, file + ": the host is out of memory")});
  }
}

/// Leaves out the folder that all names start with, which differs between machines.
std::string list_digest(const std::vector<std::string>& names) {
  std::string_view common = names.empty() ? std::string_view() : names[0];
  for (const std::string& name : names)
    common = {common.begin(), std::ranges::mismatch(common, name).in1};
  const std::size_t folder = common.rfind('/') + 1;  // 0 if there is none.
  std::string list;
  for (const std::string& name : names) list += name.substr(folder) + '\n';
  return digest(list);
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

std::vector<Task> case_jobs(const std::vector<std::string>& paths, const CaseJobOptions& options,
                            Inputs* inputs) {
  std::vector<Entry> entries;
  for (const std::string& path : paths) {
    try {
      std::error_code ignored;
      for (const std::string& file :
           fs::is_directory(path, ignored) ? cases_in(path) : std::vector{path}) {
        add_file(file, options, inputs, entries);
      }
    } catch (const Error& error) {
      entries.push_back({.file = path, .error = error});
    }
  }
  const auto shared = std::make_shared<const CaseJobOptions>(options);
  std::vector<Task> jobs;
  std::map<std::string, int> uses;
  for (const Entry& entry : entries) {
    const std::string title = Task{fs::path(entry.file).stem().string(), entry.variant}.name();
    std::string folder = file_name(title);
    for (const std::string stem = folder; uses[folder] != 0;)
      folder = fmt::format("{}-{}", stem, ++uses[stem]);
    uses[folder] = 1;
    if (entries.size() == 1) folder.clear();
    std::optional<OutFolder> out;
    if (!options.out.empty()) out.emplace(options.out / folder, title, *inputs);
    jobs.push_back({entry.file, entry.variant,
                    [entry, shared, out](Attempt& attempt) {
                      if (shared->run_file) return shared->run_file(entry.file, attempt, out);
                      const std::string text =
                          entry.text ? *entry.text : load_case_text(entry.file);
                      const Case test = read_case(text, entry.file,
                                                  {entry.variant, shared->cache, shared->frozen});
                      if (entry.has_captured) attempt.captured = read_captured(text, test);
                      shared->run(test, attempt, out);
                    },
                    entry.error, out, entry.has_captured});
  }
  return jobs;
}

void check_filters(const std::vector<std::string>& patterns,
                   const std::vector<std::string>& names) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(names, [&](const auto& name) { return matches(pattern, name); }))
      continue;
    throw Error(Errc::invalid_argument, fmt::format("no case matches --filter '{}'", pattern));
  }
}

void select_jobs(std::vector<Task>& jobs, const std::vector<std::string>& patterns,
                 std::optional<Shard>& shard) {
  // A file that cannot be read has no variants to match, and must not vanish with them.
  const auto wanted = [&](const Task& job) {
    return selected(patterns, job.name()) ||
           (job.unreadable && std::ranges::any_of(patterns, [](const std::string& pattern) {
              return pattern.find('=') != std::string::npos;
            }));
  };
  std::erase_if(jobs, std::not_fn(wanted));
  std::vector<std::string> names;
  for (const Task& job : jobs) names.push_back(job.name());
  check_filters(patterns, names);
  if (!shard) return;
  shard->list = list_digest(names);
  std::vector<Task> kept;
  for (std::size_t i = shard->index - 1; i < jobs.size(); i += shard->count)
    kept.push_back(std::move(jobs[i]));
  jobs = std::move(kept);
}

}  // namespace crosskern::conformance
