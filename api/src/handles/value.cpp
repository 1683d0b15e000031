#include <fmt/format.h>

#include <crosskern/value.hpp>

namespace crosskern {

std::string to_string(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, Value::List>) {
          std::string text;
          for (const Value& item : held) text += (text.empty() ? "" : ", ") + to_string(item);
          return "[" + text + "]";
        } else if constexpr (std::is_same_v<T, double>) {
          const std::string text = fmt::format("{}", held);
          return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
        } else {
          return fmt::format("{}", held);
        }
      },
      value.get());
}

}  // namespace crosskern
