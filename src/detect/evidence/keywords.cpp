#include "detect/evidence/keywords.h"

#include <algorithm>

#include "detect/evidence/line_router.h"
#include "detect/evidence/tools/registry.h"

namespace gpumend {

std::vector<std::string> keywords(const Catalog& catalog) {
  std::vector<std::string> all = router_keywords();
  std::ranges::copy(heading_keywords(), std::back_inserter(all));
  std::ranges::copy(kernel_keywords(), std::back_inserter(all));
  for (const LogOrigin log_origin : {LogOrigin::kernel, LogOrigin::program, LogOrigin::job}) {
    for (const auto& entry : catalog.messages(log_origin).entries)
      std::ranges::copy(entry.keys, std::back_inserter(all));
  }
  for (const ToolKind& kind : tool_kinds()) std::ranges::move(kind.spellings(), std::back_inserter(all));
  for (const std::string_view each : job_keywords()) all.emplace_back(each);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  // A word that contains another keyword is found by that one.
  const std::vector<std::string> found = all;
  std::erase_if(all, [&](const std::string& word) {
    return std::ranges::any_of(
        found, [&](const std::string& part) { return part.size() < word.size() && contains(word, part); });
  });
  return all;
}

}  // namespace gpumend
