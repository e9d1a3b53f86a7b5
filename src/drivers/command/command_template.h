#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpumend {

// An argument list with placeholders such as {node}. A value lands inside its one argument, whatever it holds.
class CommandTemplate {
 public:
  // Refuses a placeholder that is not in `allowed`. A shell's ${name} is not a placeholder.
  [[nodiscard]] static Result<CommandTemplate> parse(std::vector<std::string> arguments,
                                                     std::initializer_list<std::string_view> allowed);

  [[nodiscard]] std::vector<std::string> expand(const std::map<std::string_view, std::string>& values) const;
  [[nodiscard]] const std::string& program() const { return arguments_.front(); }

 private:
  std::vector<std::string> arguments_;
};

}  // namespace gpumend
