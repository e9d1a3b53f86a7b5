#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpumend {

// A node's name as its scheduler knows it. It can hold nothing that a command line, a URL or a Slurm
// host list would read as syntax.
class NodeName {
 public:
  NodeName() = default;
  [[nodiscard]] static Result<NodeName> parse(std::string_view text);

  [[nodiscard]] const std::string& str() const { return text_; }
  auto operator<=>(const NodeName&) const = default;

 private:
  std::string text_;
};

}  // namespace gpumend
