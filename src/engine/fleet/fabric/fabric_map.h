#pragma once

#include "fabric/graph.h"

namespace gpumend {

// The cables and switches, as the surveys have shown them. The graph is always that of the links.
class FabricMap {
 public:
  explicit FabricMap(std::span<const Link> stored = {});

  [[nodiscard]] const Links& links() const { return links_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  void set_links(Links links);

  // The device from which the last survey was made.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  // What the last survey could not read or make sense of.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }
  // Whether a survey since the controller's start has had no failing source.
  [[nodiscard]] bool surveyed_whole() const { return surveyed_whole_; }
  // `conflicts` are what came up when the survey was merged with the known links.
  void note_survey(const Survey& survey, std::span<const std::string> conflicts);

 private:
  Links links_;
  Graph graph_;
  std::string origin_;
  std::vector<std::string> problems_;
  bool surveyed_whole_ = false;
};

}  // namespace gpumend
