#include <cmath>

#include "codec/codec.h"
#include "model/hours.h"
#include "simulation/replay/report.h"

namespace gpumend::replay {
namespace {

using codec::Json;

// Further digits are only rounding errors.
double rounded(double value) { return std::round(value * 1e6) / 1e6; }

Json json_of(const Summary& summary) {
  Json json{{"name", summary.name}};
  Json intervals = Json::object();
  const auto add = [&](std::string_view key, const Estimate& estimate) {
    json[std::string(key)] = rounded(estimate.mean);
    intervals[std::string(key)] = Json::array({rounded(estimate.low), rounded(estimate.high)});
  };
  for (const Measure key : Each<Measure>::keys()) add(name_of(key), summary.measures[key]);
  if (summary.times_oracle) add("times_oracle", *summary.times_oracle);
  for (const Loss key : Each<Loss>::keys()) {
    const Estimate& lost = summary.lost[key];
    json["lost_to"][std::string(name_of(key))] = rounded(lost.mean);
    intervals["lost_to"][std::string(name_of(key))] = Json::array({rounded(lost.low), rounded(lost.high)});
  }
  json["intervals"] = std::move(intervals);
  return json;
}

Json policies_of(const Trial& trial) {
  Json policies = Json::array();
  for (const Summary& summary : trial.summaries) policies.push_back(json_of(summary));
  return policies;
}

}  // namespace

std::string as_json(const Study& study) {
  const Scene& scene = study.trials.front().scene;
  Json json{{"schema", 1},
            {"trace", scene.trace->source},
            {"generated", scene.trace->generated},
            {"faults", scene.trace->faults.size()},
            {"nodes", scene.fleet->size()},
            {"days", rounded(hours(scene.trace->span) / 24)},
            {"first_seed", study.first_seed},
            {"seeds", study.seeds},
            {"changes", study.changes},
            {"assumptions", describe(scene.world)},
            {"notes", study.notes},
            {"policies", policies_of(study.trials.front())}};
  if (!study.swept.empty()) json["sweep"]["setting"] = study.swept;
  for (const Trial& trial : std::span(study.trials).subspan(1))
    json["sweep"]["points"].push_back({{"value", trial.value}, {"policies", policies_of(trial)}});
  return codec::dump(json, 2) + "\n";
}

}  // namespace gpumend::replay
