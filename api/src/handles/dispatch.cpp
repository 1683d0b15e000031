// Records dispatches, and changes those that can be.
#include <crosskern/commands.hpp>

#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "record/named.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"

namespace crosskern {
namespace {

using detail::CommandsState;
using detail::DispatchState;
using detail::DispatchStep;
using detail::Handles;

DispatchState start(const std::shared_ptr<CommandsState>& list, const AnyKernel& kernel) {
  const auto& state = Handles::state(kernel);
  if (state->device != list->device) {
    support::fail(Errc::invalid_argument,
                  "{}: the kernel belongs to another device, {}, and cannot be used on {}",
                  state->program->name(), detail::device_label(state->device->info),
                  detail::device_label(list->device->info));
  }
  return {list, state};
}

// Validates the arguments into the draft. False if there is nothing to run.
bool make_draft(DispatchState& dispatch, const Grid& grid, const detail::Given& arguments) {
  support::require_own_drivers();  // The driver may have to compile a variant.
  const detail::KernelState& kernel = *dispatch.kernel;
  if (arguments.named != nullptr) {
    dispatch.supplied = supply_by_name(*kernel.program, kernel.reads, *arguments.named);
  } else {
    arguments.collect(arguments.fields, dispatch.fields);
    supply_fields(*kernel.program, kernel.fields, dispatch.fields, dispatch.supplied);
  }
  return make_dispatch(*kernel.device, kernel.program, grid, dispatch.supplied, dispatch.draft);
}

// Keeps the memory for the next change, but no buffer or image alive.
void drop_handles(DispatchState& dispatch) {
  dispatch.fields.bindings.clear();
  dispatch.fields.numbers.clear();
  dispatch.supplied.clear(*dispatch.kernel->program);
  for (detail::Bound& bound : dispatch.draft.bindings) bound.region = {};
  dispatch.draft.indirect = {};
}

// Puts the draft in the place of the dispatch's step, or removes that.
void take_seat(DispatchState& dispatch, bool runs) {
  CommandsState& list = *dispatch.list;
  detail::Seat& seat = list.seats[dispatch.seat];
  const auto step = list.steps.begin() + static_cast<std::ptrdiff_t>(seat.step);
  dispatch.draft.is_changeable = true;
  if (runs && seat.is_taken) {
    std::swap(std::get<DispatchStep>(step->work), dispatch.draft);
    list.replays.outdate();
  } else if (runs != seat.is_taken) {
    runs ? list.steps.insert(step, {dispatch.draft, seat.label}) : list.steps.erase(step);
    seat.is_taken = runs;
    for (detail::Seat& later : std::span(list.seats).subspan(dispatch.seat + 1))
      runs ? ++later.step : --later.step;
    list.replays.forget();
  }
}

}  // namespace

Commands& Commands::add_dispatch(const AnyKernel& kernel, const Grid& grid,
                                 const detail::Given& arguments) {
  DispatchState dispatch = start(state_, kernel);
  if (make_draft(dispatch, grid, arguments)) state_->append(std::move(dispatch.draft));
  return *this;
}

AnyDispatch Commands::add_changeable(const AnyKernel& kernel, const Grid& grid,
                                     const detail::Given& arguments) {
  auto dispatch = std::make_shared<DispatchState>(start(state_, kernel));
  const bool runs = make_draft(*dispatch, grid, arguments);
  const std::scoped_lock lock(state_->mutex);
  dispatch->grid = grid;
  dispatch->seat = state_->seats.size();
  state_->seats.push_back({.step = state_->steps.size(), .label = state_->label});
  take_seat(*dispatch, runs);
  drop_handles(*dispatch);
  return Handles::make<AnyDispatch>(std::move(dispatch));
}

void AnyDispatch::change(const Grid* grid, const detail::Given& arguments) const {
  DispatchState& dispatch = *state_;
  const std::scoped_lock lock(dispatch.list->mutex);
  try {
    take_seat(dispatch, make_draft(dispatch, grid != nullptr ? *grid : dispatch.grid, arguments));
  } catch (const std::exception&) {
    drop_handles(dispatch);
    throw;
  }
  if (grid != nullptr) dispatch.grid = *grid;
  drop_handles(dispatch);
}

}  // namespace crosskern
