#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Finds the few elements of a fabric that best explain its test results. An element is healthy, fails every test that
// crosses it, or fails half of them. The search finds the likeliest assignment, and compares it with similar ones.
namespace gpumend {

using Element = std::uint32_t;

struct Observation {
  std::vector<Element> crossed;
  double ratio = 1;  // how much likelier the result is with a fault among them than without

  [[nodiscard]] bool failed() const { return ratio > 1; }
};

// The `ratio` of an observation whose result reached `share` of what like groups reach.
[[nodiscard]] double likelihood_ratio(double share, double tolerance, double noise);

struct Culprit {
  std::vector<Element> elements;  // those that no result tells apart, the likeliest first
  bool intermittent = false;
  double confidence = 0;              // the probability that one of them is faulty
  std::vector<std::size_t> failures;  // the observations that it explains
};

struct Belief {
  double faulty = 0;  // the probability that it is faulty
  double steady = 0;  // by how much the results have multiplied the odds of a fault that always shows
};

struct Inference {
  std::vector<Culprit> culprits;
  std::vector<Belief> beliefs;  // by element
};

// `priors` are the odds of each element's being faulty, before any test.
[[nodiscard]] Inference infer(std::span<const double> priors, std::span<const Observation> observations);

}  // namespace gpumend
