// Pointers as the ways that lead to them. glslang often makes one pointer with several chains.
#pragma once

#include "spirv/builder.hpp"

namespace crosskern::spirv {

/// A pointer that no access chain has made, and then all indices from there.
using Path = Words;

/// The path of each access chain, and of each copy of a pointer.
std::map<Id, Path> find_paths(const Module& module);
/// The pointer's path among those, or the pointer alone.
Path path_of(const std::map<Id, Path>& paths, Id pointer);
/// The type that each item of the path arrives at. An index picks from the type before it.
Words types_along(const Module& module, std::span<const Id> path);
/// The type of the vector from which a variable picks at the path's end, or 0.
Id indexed_vector(const Module& module, std::span<const Id> path);
/// Adds a pointer to the path's end.
Id point_along(Module& module, Builder& b, std::span<const Id> path);

}  // namespace crosskern::spirv
