#include "conformance/case/compilations.hpp"

#include <utility>

namespace crosskern::conformance {
namespace {

thread_local CompilationLog* current = nullptr;

}  // namespace

CompilationLog::CompilationLog(std::function<void(const Compilation&)> before)
    : before_(std::move(before)), outer_(std::exchange(current, this)) {}

CompilationLog::~CompilationLog() { current = outer_; }

const Compilation* CompilationLog::find(const Shader& shader) const {
  for (const Compilation& entry : entries_) {
    if (entry.shader && entry.shader->spirv().data() == shader.spirv().data()) return &entry;
  }
  return nullptr;
}

void CompilationLog::note_start(const std::vector<Source>& units, const CompileOptions& options) {
  if (current == nullptr) return;
  current->entries_.push_back({units, options});
  if (current->before_) current->before_(current->entries_.back());
}

void CompilationLog::note_result(const Shader& shader, const std::set<Finding::Kind>& waived) {
  if (current == nullptr) return;
  current->entries_.back().shader = shader;
  current->entries_.back().waived = waived;
}

}  // namespace crosskern::conformance
