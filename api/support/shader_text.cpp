#include "support/shader_text.hpp"

#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::support {

bool is_spirv(std::string_view bytes) {
  return bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03");
}

bool is_spirv_assembly(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start != std::string_view::npos && line[start] != ';')
      return line.substr(start).starts_with("OpCapability");
  }
  return false;
}

Source load_shader(const std::filesystem::path& path) {
  Source source{.text = read_file(path, max_text_size), .name = path.string()};
  if (!is_spirv(source.text)) source.text = decode_text(source.text, source.name);
  return source;
}

}  // namespace crosskern::support
