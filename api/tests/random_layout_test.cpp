// Random blocks: reflection against the layout rules, and what the devices read against both.
#include <numeric>
#include <random>

#include "helpers.hpp"
#include "record/members.hpp"

namespace crosskern::test {
namespace {

// A type as section 7.6.2.2 of the OpenGL specification lays it out. All its numbers are floats.
struct Type {
  std::string name;
  std::string suffix;
  u32 size = 4;
  u32 alignment = 4;
  std::vector<std::pair<std::string, u32>> numbers{{"", 0}};  // Path and offset.
};

class Generator {
 public:
  explicit Generator(u32 seed)
      : random_(seed), least_(seed % 2 == 0 ? 16 : 4), row_major_(seed % 4 < 2) {}

  Type block(std::string& text) {
    std::string members;
    const Type type = structure(0, members);
    text = structs_ + "layout(" + (least_ == 16 ? "std140" : "std430") +
           (row_major_ ? ", row_major) " : ") ") + (below(2) == 0 ? "uniform" : "buffer") + " B {" +
           members + "} b;\n";
    return type;
  }

 private:
  u32 below(u32 end) { return random_() % end; }
  static u32 round_up(u32 value, u32 step) { return (value + step - 1) / step * step; }

  static Type repeated(const Type& part, u32 count, u32 stride) {
    Type type{.size = count * stride, .numbers = {}};
    for (u32 i = 0; i < count; ++i) {
      for (const auto& [path, offset] : part.numbers)
        type.numbers.emplace_back("[" + std::to_string(i) + "]" + path, i * stride + offset);
    }
    return type;
  }

  Type structure(int depth, std::string& members) {
    Type type{.size = 0, .alignment = least_, .numbers = {}};
    for (u32 i = 0, count = 1 + below(4); i < count; ++i) {
      const Type part = any(depth + 1);
      const std::string name = "m" + std::to_string(i);
      members += part.name + " " + name + part.suffix + "; ";
      const u32 start = round_up(type.size, part.alignment);
      for (const auto& [path, offset] : part.numbers)
        type.numbers.emplace_back("." + name + path, start + offset);
      type.size = start + part.size;
      type.alignment = std::max(type.alignment, part.alignment);
    }
    type.size = round_up(type.size, type.alignment);
    return type;
  }

  Type any(int depth) {
    const u32 rows = 2 + below(3);
    const u32 count = 2 + below(2);
    Type type{"float"};
    switch (below(depth < 3 ? 5 : 3)) {
      case 1:
        type = repeated({}, rows, 4);
        type.name = "vec" + std::to_string(rows);
        type.alignment = rows == 2 ? 8 : 16;
        break;
      case 2: {
        const u32 stride = std::max((row_major_ ? count : rows) == 2 ? 8U : 16U, least_);
        type =
            repeated(repeated({}, rows, row_major_ ? stride : 4), count, row_major_ ? 4 : stride);
        type.name = "mat" + std::to_string(count) + "x" + std::to_string(rows);
        type.size = stride * (row_major_ ? rows : count);
        type.alignment = stride;
        break;
      }
      case 3: {
        const Type part = any(depth + 1);
        const u32 alignment = std::max(part.alignment, least_);
        type = repeated(part, count, round_up(part.size, alignment));
        type.name = part.name;
        type.suffix = "[" + std::to_string(count) + "]" + part.suffix;
        type.alignment = alignment;
        break;
      }
      case 4: {
        std::string members;
        type = structure(depth, members);
        type.name = "S" + std::to_string(structs_.size());
        structs_ += "struct " + type.name + " {" + members + "};\n";
        break;
      }
      default: break;
    }
    return type;
  }

  std::mt19937 random_;
  u32 least_;
  bool row_major_;
  std::string structs_;
};

using RandomLayouts = ApiTest;

TEST_P(RandomLayouts, AreReflectedAndReadAtTheRightOffsets) {
  for (u32 seed = 0; seed < 120; ++seed) {
    std::string text;
    const Type type = Generator(seed).block(text);
    text += "buffer Out { float o[]; };\nvoid main() {";
    std::vector<float> offsets;
    for (const auto& [path, offset] : type.numbers) {
      text += " o[" + std::to_string(offsets.size()) + "] = 4.0 * b" + path + ";";
      offsets.push_back(static_cast<float>(offset));
    }
    SCOPED_TRACE(text += " }");
    const Shader shader = glsl(text, {.cache = false});
    std::vector<float> reflected;
    for (const Resource& resource : shader.reflect().resources) {
      if (resource.name != "B") continue;
      for (const detail::Leaf& leaf : detail::leaves_of(resource.block, 0))
        reflected.push_back(static_cast<float>(leaf.offset));
    }
    EXPECT_EQ(reflected, offsets);
    std::vector<float> counting(type.size / 4);
    std::iota(counting.begin(), counting.end(), 0.0F);
    std::vector<float> read;
    EXPECT_EQ(error_of([&] {
                read = results<float>(shader, offsets.size(),
                                      Arguments().bind("B", device().buffer<float>(counting)));
              }),
              "no error");
    EXPECT_EQ(read, offsets);
  }
}

CROSSKERN_TEST_ON_EVERY_BACKEND(RandomLayouts);

}  // namespace
}  // namespace crosskern::test
