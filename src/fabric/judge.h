#pragma once

#include <span>

#include "catalog/profile.h"
#include "model/sweep.h"

// Sweeps are judged by payload: small ones by latency and large ones by bandwidth, and never by an average.
namespace gpumend {

// How many of a collective's sizes, from the largest down, are judged by bandwidth beside like groups.
constexpr std::size_t large_sizes = 3;

struct Standards {
  std::optional<Profile> profile;
  double tolerance = 0.1;       // how much less bandwidth than like groups is a fault
  double oversubscription = 1;  // how many times slower than pairs under one switch those across the tree may be
};

// What is kept of a sweep for judging it.
struct Trial {
  struct Figure {
    Collective collective = Collective::all_reduce;
    std::uint64_t bytes = 0;
    double value = 0;
  };

  Trial(const SweepResult& result, std::vector<NodeName> group, const std::string& pool, unsigned tiers,
        const Standards& standards);

  std::vector<NodeName> nodes;
  std::string kind;     // trials of one kind and height are like groups
  unsigned height = 0;  // the tier at which its nodes meet
  SweepOutcome outcome = SweepOutcome::no_result;
  std::string failure;  // whatever other groups did
  bool meets_profile = false;
  std::vector<Figure> bandwidths;  // of each collective's three largest sizes
  std::vector<Figure> latencies;   // at 1 KiB and 1 MiB
  std::vector<Rail> rails;
};

struct Judgement {
  // Of what it should reach: 1 is as like groups, and 0 an outright failure. None if it could not be judged.
  std::optional<double> share;
  std::string why;
  std::vector<double> rails;  // their shares; empty unless all could be judged
  double noise = 0;           // of such shares, as a standard deviation
};

// What the profile asks of a sweep whose largest all-reduce has this size.
[[nodiscard]] std::vector<PayloadLimit> limits_of(const Profile& profile, std::uint64_t largest);

// One for each trial.
[[nodiscard]] std::vector<Judgement> judge(std::span<const Trial> trials, const Standards& standards);

}  // namespace gpumend
