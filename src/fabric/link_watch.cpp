#include "fabric/link_watch.h"

#include <algorithm>

#include "base/statistics.h"
#include "base/time_shift.h"
#include "fabric/merge.h"

namespace gpumend {
namespace {

// Hosts may have slower adapters on purpose, but the uplinks of a switch are alike.
// Spines of two generations differ by a factor of two, and a link that has lost its width by four.
double usual_rate(const Graph& graph, Graph::Index index, std::map<Graph::Index, std::pair<double, double>>& known) {
  const Graph::Index layer = graph.layer_below(index);
  if (graph.links()[index].to_host || layer == Graph::none) return 0;
  const auto [entry, fresh] = known.try_emplace(layer);
  auto& [usual, best] = entry->second;
  if (const std::vector<Graph::Index>& uplinks = graph.layers()[layer].uplinks; fresh && !uplinks.empty()) {
    std::vector<double> rates;
    rates.reserve(uplinks.size());
    for (const Graph::Index each : uplinks) rates.push_back(graph.links()[each].gbits);
    usual = rates.size() < 3 ? 0 : quantile(rates, 0.49);
    best = std::ranges::max(rates);
  }
  return 4 * graph.links()[index].gbits <= best ? best : usual;
}

}  // namespace

void LinkWatch::take(const Graph& graph, const Survey& survey, const Thresholds& thresholds, Time now) {
  counting_ = baselines_ >= 2 && survey.counted != Counted::none;
  std::map<std::string, Trouble> troubles;
  std::set<std::string> unsteady;
  std::map<Graph::Index, std::pair<double, double>> usual;
  for (Graph::Index index = 0; index < graph.links().size(); ++index) {
    const Link& link = graph.links()[index];
    if (!observed(link.source)) continue;
    std::optional<Trouble> trouble = count(link, survey, thresholds, now);
    const double expected = std::max(link.best_gbits, usual_rate(graph, index, usual));
    if (link.state == LinkState::down) {
      trouble = {"link-down", ""};
    } else if (link.state != LinkState::up) {
      trouble.reset();
    } else if (!trouble && link.gbits > 0 && link.gbits < expected) {
      trouble = {"link-slow", fmt::format("{:g} Gb/s, not {:g}", link.gbits, expected)};
    }
    if (link.state == LinkState::down || link.state == LinkState::disabled) unsteady.insert(link.id());
    if (!trouble) continue;
    const Trouble* before = this->trouble(link.id());
    const bool lasts = before != nullptr && before->signature == trouble->signature;
    trouble->since = lasts ? before->since : now;
    trouble->surveys = lasts ? before->surveys + 1 : 1;
    troubles.emplace(link.id(), std::move(*trouble));
  }
  troubles_ = std::move(troubles);
  unsteady_ = std::move(unsteady);
  std::erase_if(counters_, [&](const auto& each) { return graph.find_link(each.first) == Graph::none; });
  if (survey.counted == Counted::none) return;
  baselines_ = std::min(2U, baselines_ + (survey.counted == Counted::all ? 2 : 1));
  counted_at_ = now;
  if (!first_counted_) first_counted_ = now;
}

std::optional<Trouble> LinkWatch::count(const Link& link, const Survey& survey, const Thresholds& thresholds,
                                        Time now) {
  const auto reports = reports_of(link, survey);
  const std::string id = link.id();
  for (std::size_t end = 0; end < reports.size(); ++end) {
    if (reports.at(end) == nullptr) continue;
    for (const auto& [name, value] : reports.at(end)->counters) counters_[id].try_emplace({end, name});
  }
  const auto known = counters_.find(id);
  if (known == counters_.end()) return std::nullopt;

  std::optional<Trouble> trouble;
  for (auto& [key, counter] : known->second) {
    const auto& [end, name] = key;
    const auto limit = thresholds.limits.find(name);
    if (limit == thresholds.limits.end()) continue;
    const Duration window = counter.window = limit->second.within.value_or(1h);
    const PortReport* report = reports.at(end);
    const bool listed = report != nullptr && report->counters.contains(name);
    if (listed || (survey.counted == Counted::all && link.state == LinkState::up)) {
      const double value = listed ? report->counters.at(name) : 0;
      double rise = value < counter.last ? value : value - counter.last;
      // After a gap longer than the window, only a matching share of the rise counts.
      if (counted_at_ && now - *counted_at_ > window)
        rise *= std::chrono::duration<double>(window) / (now - *counted_at_);
      // A link counts errors while it is plugged in. A host's link goes down at each restart, so its agent judges that.
      const bool flap = name == "link_downed";
      if (rise > 0 && counting_ && (flap ? !link.to_host : !unsteady_.contains(id)))
        counter.rises.emplace_back(now, rise);
      counter.last = value;
    }
    std::erase_if(counter.rises, [&](const auto& each) { return each.first + window <= now; });
    double sum = 0;
    for (const auto& [time, rise] : counter.rises) sum += rise;
    if (sum <= limit->second.more_than || limit->second.signature == "port-noisy" || trouble) continue;
    trouble = {name == "link_downed" ? "link-flapping" : "link-errors",
               fmt::format("{} rose by {:.0f} within {} at {}", name, sum, format_duration(window),
                           (end == 0 ? link.near : link.far).str())};
  }
  return trouble;
}

void LinkWatch::shift_times(Duration by) {
  shift(by, first_counted_, counted_at_);
  for (auto& [link, trouble] : troubles_) shift(by, trouble.since);
  for (auto& [link, counters] : counters_) {
    for (auto& [name, counter] : counters) {
      for (auto& [time, amount] : counter.rises) shift(by, time);
    }
  }
}

void LinkWatch::forget(const std::string& link) {
  troubles_.erase(link);
  unsteady_.insert(link);
  if (const auto known = counters_.find(link); known != counters_.end()) {
    for (auto& [key, counter] : known->second) counter.rises.clear();
  }
}

bool LinkWatch::has_seen_whole_windows(const std::string& link, Time now) const {
  if (!first_counted_) return false;
  const auto known = counters_.find(link);
  return known == counters_.end() || std::ranges::all_of(known->second, [&](const auto& each) {
           return now >= *first_counted_ + each.second.window;
         });
}

const Trouble* LinkWatch::trouble(const std::string& link) const {
  const auto found = troubles_.find(link);
  return found == troubles_.end() ? nullptr : &found->second;
}

std::vector<std::string> LinkWatch::totals(const Link& link) const {
  std::vector<std::string> all;
  const auto known = counters_.find(link.id());
  if (known == counters_.end()) return all;
  for (const auto& [key, counter] : known->second) {
    if (counter.last > 0)
      all.push_back(
          fmt::format("{}={:.0f} at {}", key.second, counter.last, (key.first == 0 ? link.near : link.far).str()));
  }
  return all;
}

std::set<std::string> LinkWatch::hints() const {
  std::set<std::string> links;
  for (const auto& [id, trouble] : troubles_) links.insert(id);
  for (const auto& [id, counters] : counters_) {
    if (std::ranges::any_of(counters, [](const auto& each) { return !each.second.rises.empty(); })) links.insert(id);
  }
  return links;
}

}  // namespace gpumend
