#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "base/text.h"

// Internal to the reading of traces.
namespace gpumend::replay {

// Gathers the rows that each remark is about, so that it is made once.
class Notes {
 public:
  // `unit` is what the trace is made of: "row", "event".
  explicit Notes(std::string unit) : unit_(std::move(unit)) {}

  void add(const std::string& remark, std::size_t row) {
    std::vector<std::size_t>& rows = rows_[remark];
    if (rows.empty() || rows.back() != row) rows.push_back(row);
  }

  [[nodiscard]] std::vector<std::string> lines() const {
    constexpr std::size_t rows_named = 5;
    std::vector<std::string> lines;
    for (const auto& [remark, rows] : rows_) {
      const std::size_t named = std::min(rows.size(), rows_named);
      lines.push_back(fmt::format("{} ({}{} {}{})", remark, unit_, rows.size() == 1 ? "" : "s",
                                  fmt::join(std::span(rows).first(named), ", "),
                                  rows.size() > named ? fmt::format(" and {} more", rows.size() - named) : ""));
    }
    return lines;
  }

 private:
  std::string unit_;
  std::map<std::string, std::vector<std::size_t>> rows_;
};

}  // namespace gpumend::replay
