#include "detect/diagnosis/trend.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "detect/diagnosis/readings.h"
#include "detect/diagnosis/root_cause.h"

namespace gpumend {
namespace {

constexpr int rises_per_window = 60;
constexpr std::size_t max_conditions = 128;
constexpr std::size_t max_counters = 8192;
constexpr Duration downtime_window = 1h;

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

Signal signal_on(const Component& part, std::string signature, const std::string& detail) {
  return {
      .signature = std::move(signature), .component = part, .text = describe(part) + ": " + detail, .detail = detail};
}

double sum_within(std::vector<Rise>& rises, Duration window, Duration now) {
  std::erase_if(rises, [&](const Rise& each) { return each.at + window <= now; });
  return std::accumulate(rises.begin(), rises.end(), 0.0, [](double sum, const Rise& each) { return sum + each.by; });
}

// Whether the node has as many active ports as the profile asks for. If so, the loss of any other port is no fault.
bool enough_ports(const Findings& seen, const Profile* profile) {
  const Figure* wanted = profile != nullptr ? profile->find(Expect::ports) : nullptr;
  if (wanted == nullptr) return false;
  const Figure* rate = profile->find(Expect::port_gbits);
  const auto good = std::ranges::count_if(seen.readings, [&](const Reading& each) {
    return is_active_port(each) && (rate == nullptr || each.value(Measure::port_rate) >= rate->value);
  });
  return static_cast<double>(good) >= wanted->value;
}

}  // namespace

Duration nccl_transport_timeout(unsigned exponent) {
  return std::chrono::round<Duration>(
      std::chrono::duration<double>(std::ldexp(7 * 4.096e-6, static_cast<int>(exponent))));
}

std::vector<Signal> over_level(const Thresholds& thresholds, const Sample& sample) {
  std::vector<Signal> signals;
  for (const Gauge& gauge : sample.gauges) {
    const Limit& limit = thresholds.limits.at(gauge.limit);
    if (limit.within || gauge.value <= limit.more_than) continue;
    Signal signal =
        signal_on(gauge.part, limit.signature,
                  fmt::format("{} is {:.1f}, over the limit of {}", gauge.limit, gauge.value, limit.more_than));
    signal.file = sample.findings.file;
    fold(signals, signal);
  }
  return signals;
}

CheckResult Trend::take(const Sample& sample, Duration now, bool starting) {
  const Findings& findings = sample.findings;
  std::vector<std::string> doubts = findings.problems;
  std::vector<std::string> notes = findings.remarks;
  std::vector<Signal> seen = seen_in(sample, now, notes);
  std::erase_if(seen, [&](const Signal& each) {
    const Verdict verdict = rules_.catalog->verdict_of(each);
    if (verdict == Verdict::inconclusive)
      doubts.push_back(describe(each.component) + " " + rules_.catalog->find(each.signature)->title);
    return verdict < Verdict::degraded;
  });
  const bool whole = findings.problems.empty() && !sample.cut_short;
  update_conditions(seen, whole, now, starting);
  last_sample_at_ = now;

  CheckResult result{.name = findings.file, .outcome = CheckOutcome::pass};
  if (sample.lists_parts.value_or(whole)) result.parts = sample.parts;
  for (const TrackedCondition& each : state_.conditions) {
    if (each.raised) result.signals.push_back(each.signal);
  }
  if (const auto faults = find_root_causes(*rules_.catalog, result.signals); !faults.empty()) {
    result.outcome = CheckOutcome::fail;
    result.detail = faults.front().summary;
  } else if (!doubts.empty() || sample.cut_short || withheld_) {
    result.outcome = CheckOutcome::unknown;
    result.starting = starting;
    result.detail = printable(join(doubts, "; "));
    if (result.detail.empty())
      result.detail = withheld_ ? "it sees a fault that may still pass by itself" : "it could not see everything";
  } else {
    if (findings.sources.empty()) result.outcome = CheckOutcome::not_applicable;
    result.detail = printable(join(notes, "; "));
  }
  return result;
}

std::vector<Signal> Trend::seen_in(const Sample& sample, Duration now, std::vector<std::string>& notes) {
  const auto& limits = rules_.thresholds->limits;
  std::vector<Signal> signals = sample.findings.signals;
  std::ranges::move(judge_readings(*rules_.catalog, sample.findings.readings, rules_.profile),
                    std::back_inserter(signals));
  // A single sample can judge only a counter's total. The rate is known here, so signals about totals are dropped.
  std::erase_if(signals, [&](const Signal& signal) {
    return std::ranges::any_of(sample.gauges, [&](const Gauge& gauge) {
      const Limit& limit = limits.at(gauge.limit);
      return limit.within && limit.signature == signal.signature && same_part(gauge.part, signal.component);
    });
  });
  std::ranges::move(over_level(*rules_.thresholds, sample), std::back_inserter(signals));
  for (const Gauge& gauge : sample.gauges) {
    const Limit& limit = limits.at(gauge.limit);
    if (limit.within) count(gauge, limit, now, signals);
    if (limit.saturates == gauge.value) {
      notes.push_back(fmt::format("{} of {} is stuck at its maximum, and shows no rise until it is cleared",
                                  gauge.limit, describe(gauge.part)));
    }
  }
  follow_ports(sample, now, signals);
  follow_gpus(sample, signals);
  return signals;
}

void Trend::count(const Gauge& gauge, const Limit& limit, Duration now, std::vector<Signal>& signals) {
  const Duration window = limit.within.value_or(1h);
  const std::string key = gauge.limit + " " + describe(gauge.part);
  auto counter = std::ranges::lower_bound(state_.counters, key, {}, &Counter::key);
  if (counter == state_.counters.end() || counter->key != key) {
    if (state_.counters.size() < max_counters) state_.counters.insert(counter, {key, gauge.value});
    return;
  }
  // A counter that fell was cleared, and has counted from 0 since.
  double rise = gauge.value >= counter->last ? gauge.value - counter->last : gauge.value;
  counter->last = gauge.value;
  // After a gap longer than the window, only a matching share of the rise counts. After a restart of the agent the gap
  // is not known, so a short window counts none of it.
  if (last_sample_at_ && now - *last_sample_at_ > window) rise *= seconds(window) / seconds(now - *last_sample_at_);
  if (!last_sample_at_ && window < 1h) rise = 0;
  std::vector<Rise>& rises = counter->rises;
  if (rise > 0 && (rises.empty() || now - rises.back().at >= window / rises_per_window)) rises.push_back({now, 0});
  if (rise > 0) rises.back().by += rise;
  if (const double sum = sum_within(rises, window, now); sum > limit.more_than) {
    fold(signals, signal_on(gauge.part, limit.signature,
                            fmt::format("{} rose by {:.0f} within {}, over the limit of {}", gauge.limit, sum,
                                        format_duration(window), limit.more_than)));
  }
}

void Trend::follow_ports(const Sample& sample, Duration now, std::vector<Signal>& signals) {
  const std::vector<Reading>& readings = sample.findings.readings;
  const bool spare = enough_ports(sample.findings, rules_.profile);
  const auto reading_of = [&](const UsedPort& port) {
    return std::ranges::find_if(readings, [&](const Reading& each) { return each.part.name == port.name; });
  };
  for (const std::string& pattern : sample.ignored) {
    std::erase_if(state_.ports, [&](const UsedPort& port) {
      return matches_glob(pattern, port.name) || matches_glob(pattern, split(port.name, ':').front());
    });
  }
  for (const Reading& each : readings) {
    if (!is_active_port(each) || std::ranges::count(state_.ports, each.part.name, &UsedPort::name) > 0) continue;
    // A port that was renamed takes the place of its old name.
    const auto old =
        std::ranges::find_if(state_.ports, [&](const UsedPort& port) { return reading_of(port) == readings.end(); });
    if (old != state_.ports.end()) state_.ports.erase(old);
    state_.ports.push_back({each.part.name});
  }
  for (UsedPort& port : state_.ports) {
    const Component part{.kind = ComponentKind::network, .name = port.name};
    const auto flag = [&](const char* signature, const std::string& detail) {
      const auto judged = [&](const Signal& each) {
        return same_part(each.component, part) && each.signature.starts_with("port-") &&
               (each.signature == signature || each.signature == "port-unconfigured");
      };
      if (!spare && std::ranges::none_of(signals, judged)) signals.push_back(signal_on(part, signature, detail));
    };
    const auto reading = reading_of(port);
    const bool listed = reading != readings.end();
    if (listed && is_active_port(*reading)) {
      if (const auto down = down_since_.extract(port.name); down && port.outages.size() < max_conditions)
        port.outages.push_back({now, seconds(now - down.mapped())});
      const double rate = reading->value(Measure::port_rate).value_or(0);
      if (rate < port.rate) flag("port-slow", fmt::format("{} Gb/s, where it had {}", rate, port.rate));
      port.rate = std::max(port.rate, rate);
    } else if (spare || (listed && reading->value(Measure::physical_state) == physically_disabled &&
                         reading->shows(Measure::infiniband))) {
      down_since_.erase(port.name);  // the port is spare, or someone disabled it
    } else if (listed ? reading->value(Measure::port_state).has_value() : sample.findings.problems.empty()) {
      down_since_.try_emplace(port.name, now);
      flag("port-down", listed ? "it was active earlier in this boot" : "it is no longer listed");
    }
    judge_outages(port, now, signals);
  }
}

// NCCL starts its retries again at each outage, so only a long outage kills a job. Short ones stall it.
void Trend::judge_outages(UsedPort& port, Duration now, std::vector<Signal>& signals) const {
  const double total = sum_within(port.outages, downtime_window, now);
  const double limit = seconds(rules_.transport_timeout);
  if (port.outages.empty() || total < limit) return;
  const double longest = std::ranges::max(port.outages, {}, &Rise::by).by;
  signals.push_back(signal_on(
      {.kind = ComponentKind::network, .name = port.name}, longest >= limit ? "port-outage" : "port-downtime",
      fmt::format("{} within {}, {:.1f} s in all and {:.1f} s at the longest; NCCL retries for {:.1f} s",
                  counted(port.outages.size(), "outage"), format_duration(downtime_window), total, longest, limit)));
}

bool must_keep_its_gpus(const Profile* profile) { return profile == nullptr || profile->find(Expect::gpus) == nullptr; }

void Trend::follow_gpus(const Sample& sample, std::vector<Signal>& signals) {
  for (const Reading& each : sample.findings.readings) {
    const auto count = each.value(Measure::gpus_attached);
    if (!count) continue;
    if (*count < state_.gpus && must_keep_its_gpus(rules_.profile))
      signals.push_back(signal_on({}, "gpus-vanished", fmt::format("{} of {}", *count, state_.gpus)));
    state_.gpus = std::max(state_.gpus, *count);
  }
}

Persistence Trend::persistence(const std::string& signature) const {
  const auto found = rules_.thresholds->conditions.find(signature);
  Persistence rule = found == rules_.thresholds->conditions.end() ? Persistence() : found->second;
  if (signature == "port-down") rule.after = std::max(rule.after, rules_.transport_timeout);
  return rule;
}

void Trend::update_conditions(const std::vector<Signal>& seen, bool whole, Duration now, bool starting) {
  std::vector<TrackedCondition>& all = state_.conditions;
  const std::size_t known = all.size();
  for (const Signal& signal : seen) {
    const auto same = [&](const TrackedCondition& each) { return same_kind(each.signal, signal); };
    if (all.size() < max_conditions && std::ranges::none_of(all, same)) all.push_back({signal});
  }
  unsettled_ = false;
  withheld_ = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    TrackedCondition& condition = all[i];
    const auto again =
        std::ranges::find_if(seen, [&](const Signal& each) { return same_kind(each, condition.signal); });
    if (again == seen.end()) {
      if (whole && !condition.absent_since) condition.absent_since = now;
      continue;
    }
    condition.absent_since.reset();
    if (condition.raised) continue;  // keep its text, so that it is not reported again
    const Persistence rule = persistence(condition.signal.signature);
    condition.signal = *again;
    condition.signal.count = 1;
    if (i < known) condition.seen += now - last_sample_at_.value_or(now);
    const bool early = starting && rule.starts_late;
    condition.raised = condition.seen >= rule.after && !early;
    if (condition.raised || !takes_node_out(first_rung(*rules_.catalog->find(again->signature)))) continue;
    unsettled_ = true;
    const auto same = [&](const Signal& each) { return same_kind(each, condition.signal); };
    withheld_ = withheld_ || early || std::ranges::any_of(forgotten_, same);
  }
  if (whole && !unsettled_) forgotten_.clear();
  std::erase_if(all, [&](const TrackedCondition& each) {
    return whole && each.absent_since && now - *each.absent_since >= persistence(each.signal.signature).clears;
  });
}

void Trend::forget() {
  state_.counters.clear();
  for (const TrackedCondition& each : std::exchange(state_.conditions, {})) {
    if (each.raised) forgotten_.push_back(each.signal);
  }
}

void Trend::forget_outages(Duration now) {
  for (UsedPort& port : state_.ports) port.outages.clear();
  for (auto& [name, since] : down_since_) since = now;
}

}  // namespace gpumend
