#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/profile.h"
#include "model/sweep.h"

// The judge of sweeps, for both the controller and `gpumend diagnose`. Small payloads are judged by their latency and
// large ones by their bandwidth. An average over all sizes is never judged.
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
  struct Measurement {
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
  std::string failure;   // why it fails, whatever other groups measured
  std::string collapse;  // how far its large sizes fall below its own peak, if that is a fault
  bool meets_profile = false;
  std::vector<Measurement> bandwidths;  // of each collective's three largest sizes
  std::vector<Measurement> latencies;   // at 1 KiB and 1 MiB
  std::vector<Rail> rails;
};

struct Judgement {
  // The share that it reached of what it should: 1 equals like groups, and 0 is an outright failure. It is unset if
  // there was nothing to judge the sweep by.
  std::optional<double> share;
  std::string why;
  std::vector<double> rails;  // their shares; empty unless all could be judged
  double noise = 0;           // of such shares, as a standard deviation
};

// What the profile asks of a sweep whose largest all-reduce has this size.
[[nodiscard]] std::vector<PayloadLimit> limits_of(const Profile& profile, std::uint64_t largest);

// The payload that stands for the sweep's bandwidth: the faster of the two largest all-reduces, so that one hiccup is
// no fault. Another collective stands in if there is no all-reduce. Null if the sweep has no payloads.
[[nodiscard]] const Payload* large_payload(const SweepResult& result);

// "5.12 GB/s at 1024 MiB"
[[nodiscard]] std::string describe_bandwidth(const Payload& payload);

// Returns one judgement for each trial.
[[nodiscard]] std::vector<Judgement> judge_trials(std::span<const Trial> trials, const Standards& standards);

// A trial fails if it, or any of its rails, is slower than the tolerance allows.
[[nodiscard]] SweepVerdict verdict_on(const Trial& trial, const Judgement& judgement, const Standards& standards);

}  // namespace gpumend
