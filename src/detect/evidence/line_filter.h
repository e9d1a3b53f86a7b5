#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/keyword_finder.h"

namespace gpumend {

// Finds the lines of a long text that hold a keyword, so that the others need not be parsed. Only one thread may use
// it at a time.
class LineFilter {
 public:
  explicit LineFilter(const Catalog& catalog) : catalog_(&catalog) {}

  // Searches `text`, which must begin at the start of a line.
  void scan(std::string_view text);
  // Returns the size of the whole lines before the next one that matters. `rest` is a suffix of the scanned text.
  [[nodiscard]] std::size_t skippable(std::string_view rest);

 private:
  const Catalog* catalog_;
  std::optional<KeywordFinder> finder_;  // tuned to the first text
  unsigned scans_to_omit_ = 0;
  bool omitted_ = false;
  std::size_t scanned_ = 0;
  std::vector<std::size_t> hits_;
  std::size_t next_ = 0;
};

}  // namespace gpumend
