#include "store/database.h"

#include "base/text.h"

namespace gpumend {

std::string_view Database::Row::text(int column) const {
  const Value held = value(column);
  if (const auto* bytes = std::get_if<Bytes>(&held)) return bytes->bytes;
  const auto* text = std::get_if<std::string_view>(&held);
  return text != nullptr ? *text : "";
}

std::int64_t Database::Row::number(int column) const {
  const Value held = value(column);
  const auto* number = std::get_if<std::int64_t>(&held);
  return number != nullptr ? *number : 0;
}

Result<> Database::put(std::string_view table, std::string_view key, std::string_view rest,
                       std::initializer_list<Value> values) {
  std::string marks = "?";
  for (std::size_t i = 1; i < values.size(); ++i) marks += ", ?";
  std::vector<std::string> changes;
  for (const std::string_view column : split(rest, ','))
    changes.push_back(fmt::format("{0} = excluded.{0}", trim(column)));
  return run(fmt::format("INSERT INTO {0} ({1}, {2}) VALUES ({3}) ON CONFLICT ({1}) DO UPDATE SET {4}", table, key,
                         rest, marks, join(changes, ", ")),
             values);
}

Result<std::int64_t> Database::number(const std::string& sql, std::initializer_list<Value> values) {
  std::int64_t found = 0;
  const auto take = [&](const Row& row) {
    found = row.number(0);
    return Result<>();
  };
  return run(sql, values, take).map([&] { return found; });
}

bool storable(std::string_view text) { return text.find('\0') == std::string_view::npos && is_utf8(text); }

std::string made_storable(std::string_view text) {
  return storable(text) ? std::string(text) : printable_lines(text, 4 * text.size() + 8);
}

}  // namespace gpumend
