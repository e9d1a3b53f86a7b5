#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Which few elements of a fabric best explain its test results. An element is sound, or spoils every test that
// crosses it, or every other one. It looks for the likeliest such world, and weighs that against its neighbours.
namespace gpumend {

using Element = std::uint32_t;

struct Observation {
  std::vector<Element> crossed;
  double ratio = 1;  // how much likelier the result is with a fault among them than without

  [[nodiscard]] bool failed() const { return ratio > 1; }
};

// That ratio, for a result that reached `share` of what like groups do.
[[nodiscard]] double likelihood_ratio(double share, double tolerance, double noise);

struct Culprit {
  std::vector<Element> elements;  // that no result tells apart, the likeliest first
  bool intermittent = false;
  double confidence = 0;              // that it is one of them
  std::vector<std::size_t> failures;  // the observations that it explains
};

struct Belief {
  double faulty = 0;  // the chance
  double steady = 0;  // by how much the results have multiplied the odds of a fault that always shows
};

struct Inference {
  std::vector<Culprit> culprits;
  std::vector<Belief> beliefs;  // by element
};

// `priors` are the odds of each element's being faulty, before any test.
[[nodiscard]] Inference infer(std::span<const double> priors, std::span<const Observation> observations);

}  // namespace gpumend
