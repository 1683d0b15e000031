// The core's access to the inside of the public handles.
#pragma once

#include <crosskern/arguments.hpp>
#include <utility>

namespace crosskern::detail {

struct Handles {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }
  template <class Handle, class State>
  static Handle make(State&& state) {
    return Handle(std::forward<State>(state));
  }

  static const Element& element(const AnyBuffer& buffer) { return buffer.element_(); }
  static const auto& bindings(const Arguments& arguments) { return arguments.bindings_; }
  static const auto& values(const Arguments& arguments) { return arguments.values_; }
  static const auto& push_constants(const Arguments& arguments) {
    return arguments.push_constants_;
  }
};

}  // namespace crosskern::detail
