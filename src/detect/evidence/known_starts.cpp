#include "detect/evidence/known_starts.h"

#include <algorithm>

#include "detect/evidence/log_line.h"
#include "detect/evidence/tools/registry.h"

namespace gpumend {

bool KnownStarts::include(std::string_view rest, std::string_view whole) const {
  if (std::ranges::any_of(texts, [&](std::string_view start) { return rest.starts_with(start); })) return true;
  if (catalog == nullptr) return false;
  const LogLine line = parse_log_line(rest);
  if (line.origin == Origin::kernel || !line.host.empty() || catalog->opens_like_the_kernel(trim(rest))) return true;
  const MessageRules& rules = catalog->messages(LogOrigin::kernel);
  return (rules.match(rest) && !rules.match(whole)) || tool_starting_at(*catalog, trim(rest)) != nullptr;
}

}  // namespace gpumend
