#pragma once

#include "simulation/replay/run.h"

// Several policies over several seeds, in one world or in each of a row.
namespace gpumend::replay {

struct Request {
  std::optional<TextFile> trace;  // or else one is generated
  std::size_t generated_nodes = 0;
  std::optional<Duration> span;  // in place of the trace's own
  std::optional<TextFile> world;
  std::optional<TextFile> descriptions;
  std::optional<Inventory> inventory;
  std::vector<TextFile> policies;    // beside the shipped ones
  std::vector<std::string> only;     // names of shipped ones
  std::vector<std::string> changes;  // "validation.catches=0.5", "policy.learning.enabled=false"
  std::string sweep;                 // the same, with several values
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 20;
};

// A mean over seeds, and its 95% confidence interval. With one seed the three are equal.
struct Estimate {
  double mean = 0;
  double low = 0;
  double high = 0;
};

struct Summary {
  std::string name;
  Each<Measure, Estimate> measures;
  Each<Loss, Estimate> lost;
  std::optional<Estimate> times_oracle;
  std::vector<double> timeline;
};

struct Trial {
  std::string value;  // of the swept setting
  Scene scene;
  std::vector<Candidate> candidates;
  std::vector<Summary> summaries;  // once it has run; the least loss first, and those that left faults last
};

struct Study {
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 1;
  std::string swept;
  std::vector<std::string> changes;
  std::vector<Trial> trials;  // the first is as given, and each of the rest has one value of the swept setting
  std::vector<std::string> notes;
};

// Reads and checks everything. `catalog` must outlive the study.
[[nodiscard]] Result<Study> plan_study(const Catalog& catalog, const Request& request);

struct Turn {
  const Trial* trial;
  const Candidate* candidate;
  std::uint64_t seed;
};
// Every run that it takes.
[[nodiscard]] std::vector<Turn> turns_of(const Study& study);

// `outcomes` are in the order of the turns.
void conclude(Study& study, std::span<const Outcome> outcomes);

[[nodiscard]] Estimate estimate(std::span<const double> values);

}  // namespace gpumend::replay
