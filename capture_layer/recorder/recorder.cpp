#include "capture_layer/recorder/recorder.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/toml_text.hpp"

namespace crosskern::capture {
namespace {

namespace fs = std::filesystem;

// A program may record several command buffers and submit only some. So this many more dispatches
// of a kernel get their copies than are to be kept, and the first to be submitted count.
constexpr std::uint64_t spare_dispatches = 7;

bool has_lines(const spirv::Module& module) {
  bool found = false;
  module.for_each_instruction([&](const auto& in) { found = found || in.place.file != 0; });
  return found;
}

}  // namespace

void Recorder::serve(Channel& channel) {
  const auto request = channel.receive<Request>();
  if (request == Request::pipeline) {
    const auto pipeline = channel.receive<Pipeline>();
    if (channel.is_open()) channel.send(add(pipeline));
  } else if (request == Request::offer) {
    auto offer = channel.receive<Offer>();
    if (channel.is_open()) channel.send(answer(std::move(offer), channel));
  } else if (request == Request::submitted) {
    const auto planned = planned_.find(channel.receive<std::uint64_t>());
    channel.send(planned != planned_.end() && submit(planned->second));
  } else if (request == Request::outcome) {
    take_outcome(channel);
  } else {
    drop(channel.receive<std::uint64_t>());
  }
  for (auto at = planned_.begin(); !channel.is_open() && at != planned_.end();) {
    const auto& [id, planned] = *at++;
    if (planned.owner == &channel) drop(id);
  }
}

Needs Recorder::add(const Pipeline& pipeline) {
  const auto [known, is_new] =
      by_identity_.try_emplace(identity_of(pipeline), static_cast<std::uint32_t>(records_.size()));
  if (is_new) {
    Record& record = records_.emplace_back(Record{Kernel(pipeline, records_.size() + 1)});
    record.is_wanted = options_.wants(record.kernel.name);
  }
  const Kernel& kernel = records_[known->second].kernel;
  return {known->second, kernel.slots(), kernel.addresses.access != Access::none};
}

std::string Recorder::over_limit() const {
  return fmt::format("it would take the capture over --max-size {:g}",
                     static_cast<double>(options_.max_bytes) / (1U << 20U));
}

Plan Recorder::answer(Offer offer, const Channel& owner) {
  Record& record = records_.at(offer.kernel);
  if (!record.is_wanted || record.cases >= options_.count) return {.is_finished = true};
  const bool is_empty = !offer.is_indirect && std::ranges::count(offer.groups, 0U) != 0;
  const std::uint64_t taken = record.cases + record.running;
  if (is_empty || record.offered++ < options_.skip || taken + offer.earlier >= options_.count ||
      taken + record.waiting >= options_.count + spare_dispatches)
    return {};
  try {
    Dispatch dispatch(record.kernel, std::move(offer));
    Plan plan = dispatch.plan();
    if (bytes_written_ + plan.size > options_.max_bytes)
      throw Error(Errc::unsupported, over_limit());
    plan.id = ++last_id_;
    planned_.emplace(plan.id, Planned{&record, std::move(dispatch), &owner});
    ++record.waiting;
    return plan;
  } catch (const Error& error) {
    ++record.missed[error.what()];
    return {};
  }
}

void Recorder::settle(Planned& planned) {
  if (planned.stage == Planned::Stage::waiting) --planned.record->waiting;
  if (planned.stage == Planned::Stage::running) --planned.record->running;
  planned.stage = Planned::Stage::idle;
}

bool Recorder::submit(Planned& planned) {
  settle(planned);
  Record& record = *planned.record;
  if (record.cases + record.running >= options_.count) return false;
  planned.stage = Planned::Stage::running;
  ++record.running;
  return true;
}

void Recorder::drop(std::uint64_t id) {
  const auto found = planned_.find(id);
  if (found == planned_.end()) return;
  if (found->second.stage == Planned::Stage::running)
    ++found->second.record->missed["the program ended before it had waited for it"];
  settle(found->second);
  planned_.erase(found);
}

void Recorder::take_outcome(Channel& channel) {
  const auto outcome = channel.receive<Outcome>();
  if (!channel.is_open()) return;
  Planned& planned = planned_.at(outcome.id);
  Bytes staging(outcome.problem.empty() ? planned.dispatch.plan().size : 0);
  channel.receive_bytes(staging);
  if (!channel.is_open()) return;
  settle(planned);
  Record& record = *planned.record;
  if (!outcome.problem.empty()) {
    ++record.missed[outcome.problem];
    return;
  }
  if (std::ranges::count(planned.dispatch.groups(staging), 0U) != 0) return;
  try {
    write(record, planned.dispatch, staging);
    ++record.cases;
  } catch (const Error& error) {
    ++record.missed[error.what()];
    if (error.code() == Errc::io && write_error_.empty()) write_error_ = error.what();
  }
}

// The case file appears last and in one step, so each that is there is whole.
void Recorder::write(Record& record, const Dispatch& dispatch, const Bytes& staging) {
  Kernel& kernel = record.kernel;
  if (!has_lines(kernel.module)) kernel.decompiled = decompile(kernel.module);
  fs::path data_folder;
  std::error_code ignored;
  try {
    std::uint64_t size = 0;
    detail::CaseWriter out(options_.folder, kernel.name, support::toml::quote(kernel.device));
    data_folder = out.data_folder();
    dispatch.write(out, staging);
    for (const auto& file : fs::directory_iterator(data_folder, ignored))
      size += file.file_size(ignored);
    size += out.size();
    if (bytes_written_ + size > options_.max_bytes) throw Error(Errc::unsupported, over_limit());
    out.flush();
    bytes_written_ += size;
  } catch (const Error&) {
    if (!data_folder.empty()) fs::remove_all(data_folder, ignored);
    throw;
  }
}

Summary Recorder::finish() {
  while (!planned_.empty()) drop(planned_.begin()->first);
  Summary summary{.kernels = records_.size(), .write_error = write_error_};
  for (Record& record : records_) {
    if (!record.is_wanted) continue;
    ++summary.wanted_kernels;
    summary.cases += record.cases;
    summary.captured_kernels += record.cases != 0 ? 1 : 0;
    if (record.cases == 0 && record.missed.empty()) {
      record.missed[record.offered == 0 ? "it has no work group"
                    : record.offered <= options_.skip
                        ? "--skip leaves it out"
                        : "it was never submitted, or ran no work group"] =
          std::max<std::uint64_t>(record.offered, 1);
    }
    for (const auto& [reason, count] : record.missed)
      summary.missed.push_back({record.kernel.name, reason, count});
  }
  return summary;
}

}  // namespace crosskern::capture
