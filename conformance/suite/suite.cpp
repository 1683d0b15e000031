#include "conformance/suite/suite.hpp"

#include "conformance/session/run_case.hpp"

namespace crosskern::conformance {

std::vector<Task> builtin_suite(bool pictures) {
  std::vector<Task> jobs;
  for (const auto& file : suite_files()) {
    jobs.push_back({.file = file.first.substr(0, file.first.rfind('.')),
                    .run = [&file, pictures](Attempt& attempt) {
                      run_case(read_case(file.second, file.first), attempt, {.pictures = pictures});
                    }});
  }
  for (const auto& checks : {library_checks(), kernel_checks()}) {
    for (const KernelCheck& check : checks) {
      jobs.push_back({.file = check.name, .run = [check](Attempt& attempt) {
                        attempt.row.checked = "expectation";
                        for (const std::size_t target : attempt.targets())
                          attempt.on(target, check.run);
                      }});
    }
  }
  return jobs;
}

}  // namespace crosskern::conformance
