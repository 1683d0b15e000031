// A test as every reader produces it: data, steps on that data, and what should come out.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/commands.hpp>
#include <crosskern/device_info.hpp>
#include <crosskern/kernel.hpp>
#include <crosskern/shader.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <memory>
#include "conformance/case/data/contents.hpp"
#include "support/compare.hpp"

namespace crosskern::conformance {

/// A buffer, or an image if it has an extent.
struct Storage {
  std::string name;
  std::uint32_t line = 0;
  Scalar scalar = Scalar::u8;
  std::uint64_t count = 0;  ///< Stored numbers.
  Contents contents;
  std::optional<Format> format;
  std::optional<Extent> extent;
  std::vector<std::uint64_t> shape;  ///< Of a buffer that came from a shaped file.
  std::uint64_t padding = 0;  ///< Numbers at the end of `count` that only make it fit a block.
  /// Where each number of its file lies, in bytes, if padding was put between them.
  std::vector<std::uint64_t> places;
  /// How the shaders declare all of it: the last that writes it, or else the first that reads it.
  std::shared_ptr<const Member> block;
  bool laid_out = false;     ///< It has no type of its own: `block` gave it its size.
  std::uint32_t levels = 1;  ///< This and the next two are as in ImageOptions.
  std::uint32_t layers = 0;
  bool cube = false;
  std::uint64_t address = 0;  ///< Of a buffer that shaders may reach without a binding.

  [[nodiscard]] support::ImageShape image() const {
    return {*format, *extent, levels, layers, cube};
  }
  [[nodiscard]] std::uint64_t size_bytes() const { return count * size_of(scalar); }
};

/// An image or a view of it, or bytes of a buffer.
struct Range {
  std::size_t storage = 0;  ///< Index into Case::storage.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> size;  ///< To the end when absent.
  std::optional<std::uint32_t> level;
  std::optional<std::uint32_t> layer;
  std::optional<std::uint32_t> face;

  [[nodiscard]] bool is_view() const { return level || layer || face; }
};

/// One element of a binding. Without a range it is a sampler alone.
struct Bound {
  std::optional<Range> range;
  std::optional<Sampler> sampler;
  std::optional<Format> texels;
};

struct Bind {
  std::string name;
  std::vector<Bound> elements;
};

/// A shader with everything that makes a kernel of it.
struct Program {
  enum class SubgroupSize : std::uint8_t { as_given, smallest, largest };

  Shader shader;
  KernelOptions options;
  SubgroupSize subgroup_size = SubgroupSize::as_given;
  std::uint32_t line = 0;
};

struct Dispatch {
  std::size_t program = 0;  ///< Index into Case::programs.
  std::vector<Bind> binds;
  std::vector<std::pair<std::string, Value>> params;
  std::optional<Bytes> push_constants;
  std::variant<Groups, Threads, Range> grid;
};

struct Copy {
  Range from;
  Range to;
};

struct Fill {
  Range target;
  Bytes pattern;
};

/// Expects that a shader can, or cannot, be made into a kernel.
struct Link {
  bool succeeds = true;
  std::optional<std::size_t> program;  ///< Absent if it did not compile or link.
  std::string compile_error;           ///< If it failed before it got to the linker.
};

enum class Relation : std::uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };

/// Which numbers an expectation looks at: `count` of them, in runs of `run`, `stride` bytes apart.
struct Selection {
  Scalar scalar = Scalar::u8;
  std::uint64_t offset = 0;
  std::uint64_t count = 0;
  std::uint64_t run = 1;
  std::uint64_t stride = 1;
  std::vector<std::uint64_t> places;  ///< The position of each, where runs cannot say it.

  [[nodiscard]] std::uint64_t position(std::uint64_t index) const {
    if (!places.empty()) return places[index];
    return offset + index / run * stride + index % run * size_of(scalar);
  }
};

/// Stored numbers against `values`, which repeat as needed, as do the tolerances within each run.
struct ExpectValues {
  Selection selection;
  Bytes values;
  Relation relation = Relation::equal;
  std::vector<Tolerance> tolerances{Tolerance{}};
};

/// A rectangle of texels against one colour, as a shader would see them.
struct ExpectColour {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::vector<double> colour;  ///< Three or four channels.
  std::vector<double> tolerances;
};

/// One resource against another of the same size.
struct ExpectSame {
  enum class Metric : std::uint8_t { bytes, rms_error, histogram_distance };

  std::size_t other = 0;
  Metric metric = Metric::bytes;
  double tolerance = 0;
  Selection numbers;  ///< Those that count in a mean, which padding does not.
};

/// A number in a result that says how many elements count.
struct Counter {
  std::size_t storage = 0;
  support::Number number;
};

/// A resource as a head and then a list of elements, and which of those count in which order.
struct Listing {
  enum class Order : std::uint8_t { unstated, same, any };

  std::shared_ptr<const Member> block;  ///< Absent where the elements are stored numbers or texels.
  bool by_member = false;               ///< It is meant for `records`, and then has a block.
  std::vector<support::Number> head;
  std::vector<support::Number> fields;  ///< The numbers of an element, from its start.
  std::uint64_t offset = 0;             ///< Of the first element.
  std::uint64_t stride = 1;
  std::uint64_t capacity = 0;  ///< The elements that the resource has room for.
  Order order = Order::unstated;
  std::optional<std::uint64_t> first;
  std::optional<Counter> counter;  ///< In place of `first`.

  [[nodiscard]] std::uint64_t start_of(std::uint64_t element) const {
    return offset + element * stride;
  }
};

/// Contents as they lie in their resource, of which some numbers may be left open.
struct Records {
  Bytes bytes;
  std::vector<bool>
      given;  ///< For each byte, whether a stated number starts there. Empty if all do.
  std::optional<std::uint64_t> count;  ///< Of the listed elements. Absent if any number will do.

  [[nodiscard]] bool gives(std::uint64_t offset) const {
    return offset < bytes.size() && (given.empty() || given[offset]);
  }
};

/// Elements against expected ones: by member, in any order or only the first few.
struct ExpectElements {
  Listing listing;
  Records expected;
  Tolerance tolerance;
};

struct Expectation;

/// No contents are expected: the backends must agree, unless the resource is exempt.
struct ExpectAgreement {
  bool exempt = false;
  std::optional<Tolerance> tolerance;
  std::optional<Listing> listing;
  /// Under ReadOptions::accepting, the contents that the case expects now, if they can be read.
  std::shared_ptr<const Expectation> replaces;
};

struct Expectation {
  std::size_t storage = 0;
  std::uint32_t line = 0;
  std::variant<ExpectValues, ExpectColour, ExpectSame, ExpectElements, ExpectAgreement> test;
};

/// The work that one run does, as the case states it. Zero where it does not.
struct Work {
  double bytes = 0;
  double flops = 0;
};

struct Step {
  std::uint32_t line = 0;
  std::variant<std::monostate, Dispatch, Copy, Fill, Link> action;
  std::string label;
  std::uint64_t repeat = 1;
  std::vector<Expectation> expect;  ///< Checked after the last repeat.
  Work work;                        ///< Of all repeats.
};

struct Requirement {
  std::uint32_t line = 0;
  std::string text;
  std::function<bool(const DeviceInfo&)> met;
  bool known = true;  ///< False if crosskern cannot tell whether a device has it.
};

struct Case {
  std::string file;
  bool imported = false;       ///< Judged only on what it probes.
  bool compare = true;         ///< False if it means to check nothing but its expectations.
  bool may_run_alone = false;  ///< It needs no second backend to compare with.
  std::optional<double> timeout;
  std::vector<Requirement> requirements;
  std::vector<Storage> storage;
  std::vector<Program> programs;
  std::vector<Step> steps;
  std::vector<Expectation> expect;  ///< Checked at the end.
  Work work;
  std::set<std::string> sources;   ///< The files that shaders were compiled from.
  double compile_seconds = 0;      ///< From source to SPIR-V.
  std::vector<std::string> sizes;  ///< The swept names that set the size of a resource.
};

}  // namespace crosskern::conformance
