#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/text.h"
#include "base/time.h"
#include "model/action.h"
#include "model/inventory.h"
#include "model/scope.h"

namespace gpumend {

enum class Mode : std::uint8_t { observe, approve, earned, automatic };
constexpr auto names_of(Mode) { return words("observe", "approve", "earned", "automatic"); }

// A site's standing answer for one signature.
struct Consent {
  std::optional<bool> unattended;  // unset leaves it to the mode
  bool data_loss = false;
};

// A number of nodes, or a share of them.
struct Budget {
  double amount = 0;
  bool percent = false;

  // A share above nothing always allows one node, or a small fleet could never be repaired.
  [[nodiscard]] std::size_t of(std::size_t nodes) const {
    if (!percent || amount == 0) return static_cast<std::size_t>(amount);
    return std::max<std::size_t>(1, static_cast<std::size_t>(amount * static_cast<double>(nodes) / 100));
  }
};

// The `policy` section of the configuration; docs/configuration.md explains each setting.
struct Policy {
  Mode mode = Mode::approve;
  std::map<std::string, Consent, std::less<>> consent;
  Consent default_consent;     // for a signature with none of its own
  std::vector<Action> ladder;  // in place of the catalog's, unless it is empty; a rung may be repeated
  double blast_radius = 256;   // GPU-hours
  Duration recurrence_window = 7 * 24h;
  Duration settle = 60s;
  Duration cooldown = 30min;

  struct WaitForIdle {
    std::optional<Duration> deadline = 2h;  // none for "never"
    Duration grace = 5min;
  } wait_for_idle;

  struct Validation {
    Duration soak = 5min;
    Duration timeout = 30min;
    std::vector<std::string> checks;
    std::string suite = "standard";
    bool enabled = true;  // only a replay can do without
  } validation;

  struct BurnIn {
    std::string suite = "burn-in";
    bool at_enrolment = false;
  } burn_in;

  struct IdleTests {
    std::optional<Duration> every = 24h;  // none for "never"
    std::string suite = "quick";
    std::size_t at_once = 4;  // in the whole fleet
  } idle_tests;

  struct Approval {
    Duration deadline = 4h;
    bool proceed = false;
  } approval;

  struct Budgets {
    std::optional<Budget> concurrent_repairs;
    std::optional<Budget> out_of_service;
  };
  struct Limits {
    Budgets fleet{Budget{4, false}, Budget{10, true}};
    std::map<ScopeKind, Budgets> per;
  } limits;

  struct Bursts {
    Duration window = 10min;
    std::size_t min_nodes = 3;
    double share = 25;  // percent
    Duration quiet = 30min;
  } breaker;

  struct Earned {
    double threshold = 80;  // percent
  } earned;

  struct Learning {
    bool enabled = true;
    std::uint64_t explore_every = 10;
    Duration ticket = 24h;        // what a ticket costs, in time out of service
    Duration data_loss = 8h;      // what a wipe costs on top of its own time
    Duration interruption = 20h;  // what it costs when a fault that seemed cured strikes another job
  } learning;

  struct Lemons {
    std::size_t faults = 3;
    Duration window = 30 * 24h;
  } lemon;

  // gpumend records what it would do, and touches nothing.
  [[nodiscard]] bool observes() const { return mode == Mode::observe; }

  [[nodiscard]] const Consent& consent_for(std::string_view signature) const {
    const auto own = consent.find(signature);
    return own == consent.end() ? default_consent : own->second;
  }
};

// A whole policy for the nodes that have this partition and all of these labels.
struct PolicyOverride {
  std::string name;  // "partition=inference"
  std::string partition;
  std::map<std::string, std::string> labels;
  Policy policy;
  // The budgets that it sets itself hold for its nodes as a group, beside the fleet's.
  Policy::Budgets budgets;

  [[nodiscard]] bool fits(const Placement& place) const {
    // The scheduler may give a node several partitions, with commas between them.
    const bool in_partition = partition.empty() || std::ranges::count(split(place.partition, ','), partition) > 0;
    return in_partition && std::ranges::includes(place.labels, labels);
  }
};

}  // namespace gpumend
