#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpumend::probe {

// The launcher's side of PMI 1.1, the line protocol through which MPICH's ranks find each other. It does no I/O.
// Flux's RFC 13 describes the protocol.
class PmiServer {
 public:
  struct Reply {
    std::size_t rank = 0;
    std::string line;  // with its newline
  };
  static constexpr std::size_t longest_line = 2048;

  PmiServer(std::size_t nodes, std::size_t ranks_per_node);

  // Takes one line, without its newline. Throws std::runtime_error if the rank aborts, or asks for what it cannot have.
  [[nodiscard]] std::vector<Reply> take(std::size_t rank, std::string_view line);
  [[nodiscard]] bool has_finished(std::size_t rank) const { return finished_.at(rank); }

 private:
  std::map<std::string, std::string> values_;
  std::vector<Reply> at_barrier_;
  std::vector<bool> finished_;
};

}  // namespace gpumend::probe
