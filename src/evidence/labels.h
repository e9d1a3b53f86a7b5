#pragma once

#include <optional>
#include <string_view>

namespace gpumend {

// What launchers and parallel shells put before each line of a program's output. The views point into the line.
struct Labels {
  std::string_view host;         // pdsh's and clush's "n1: "
  std::optional<unsigned> task;  // srun's "3: ", which may be a rank or a whole node
  std::optional<unsigned> rank;  // PyTorch's "[rank3]:", and Open MPI's "[1,3]<stdout>:"
  std::string_view heading;      // the host of the section that the line is in
  std::string_view with_host;    // the line, with only the host left on
  std::string_view text;
};

constexpr unsigned max_rank = 1U << 20U;

// Adds the labels at the front of `line` to those that are `known`. A word such as "eth0:" passes for a host.
[[nodiscard]] Labels strip_labels(std::string_view line, Labels known = {});

// The number, if it could be a rank.
[[nodiscard]] std::optional<unsigned> to_rank(std::string_view text);

}  // namespace gpumend
