#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "model/health.h"

// Follows the samples of one check over time, and says which faults stand.
namespace gpumend {

// A measured number, and the name of the limit in `Thresholds` that applies to it.
struct Gauge {
  std::string limit;
  Component part;
  double value = 0;
};

// What one run of a check saw. If it recognised nothing and had no problem, the check does not apply to the node.
struct Sample {
  Findings findings;
  std::vector<Gauge> gauges;
  std::vector<Part> parts;
  std::vector<std::string> ignored;  // patterns for the parts that it left out
  // Whether `parts` is the whole list, so that any other part is gone. By default it is, unless the check had a
  // problem.
  std::optional<bool> lists_parts;
  bool cut_short = false;  // the check did not finish, so a fault may have gone unseen
  // Files and their contents. If one changes, the check runs again at once.
  std::vector<std::pair<std::filesystem::path, std::string>> watched_files;
};

// The signals of gauges that are over a limit on their level.
[[nodiscard]] std::vector<Signal> over_level(const Thresholds& thresholds, const Sample& sample);

// A rise of a counter. Its time is counted from the node's boot.
struct Rise {
  Duration at{};
  double by = 0;

  bool operator==(const Rise&) const = default;
};

struct Counter {
  std::string key;
  double last = 0;
  std::vector<Rise> rises;

  bool operator==(const Counter&) const = default;
};

struct TrackedCondition {
  Signal signal;
  Duration seen{};  // how long it has lasted; this stops once it is raised
  bool raised = false;
  std::optional<Duration> absent_since;

  bool operator==(const TrackedCondition&) const = default;
};

// A port that has been active in this boot.
struct UsedPort {
  std::string name;
  double rate = 0;
  std::vector<Rise> outages;  // in seconds

  bool operator==(const UsedPort&) const = default;
};

// The state that must survive a restart of the agent. It changes only when something happens.
struct TrendState {
  std::vector<Counter> counters;  // in the order of their keys
  std::vector<TrackedCondition> conditions;
  std::vector<UsedPort> ports;
  double gpus = 0;  // the most that were seen

  bool operator==(const TrendState&) const = default;
};

struct TrendRules {
  const Catalog* catalog = nullptr;
  const Thresholds* thresholds = nullptr;
  const Profile* profile = nullptr;
  Duration transport_timeout{};  // for which NCCL retries
};

class Trend {
 public:
  Trend(TrendRules rules, TrendState state) : rules_(rules), state_(std::move(state)) {}

  // Adds a sample, and returns the check's outcome with its signals. `starting` says that the node has just booted.
  [[nodiscard]] CheckResult take(const Sample& sample, Duration now, bool starting);

  // Whether it sees something that would take the node out if it lasted. The check should then run again soon.
  [[nodiscard]] bool unsettled() const { return unsettled_; }

  // Forgets counters and faults, as after a repair. It still knows the node's parts, and when its ports were down.
  void forget();
  // Forgets when the ports were down, as after work on the cables.
  void forget_outages(Duration now);

  [[nodiscard]] const TrendState& state() const { return state_; }

 private:
  [[nodiscard]] std::vector<Signal> seen_in(const Sample& sample, Duration now, std::vector<std::string>& notes);
  void count(const Gauge& gauge, const Limit& limit, Duration now, std::vector<Signal>& signals);
  void follow_ports(const Sample& sample, Duration now, std::vector<Signal>& signals);
  void judge_outages(UsedPort& port, Duration now, std::vector<Signal>& signals) const;
  void follow_gpus(const Sample& sample, std::vector<Signal>& signals);
  void update_conditions(const std::vector<Signal>& seen, bool whole, Duration now, bool starting);
  [[nodiscard]] Persistence persistence(const std::string& signature) const;

  TrendRules rules_;
  TrendState state_;
  std::optional<Duration> last_sample_at_;
  std::map<std::string, Duration> down_since_;
  bool unsettled_ = false;
  // It sees a fault that is too new to raise, but the check may not pass meanwhile.
  bool withheld_ = false;
  // The faults that stood at the last repair. They are kept until the check has settled.
  std::vector<Signal> forgotten_;
};

// 4.096 microseconds times two to the power of NCCL_IB_TIMEOUT, for each of seven retries.
[[nodiscard]] Duration nccl_transport_timeout(unsigned exponent);

// Whether having fewer GPUs than before is a fault. It is not if the profile says how many GPUs are needed.
[[nodiscard]] bool must_keep_its_gpus(const Profile* profile);

}  // namespace gpumend
