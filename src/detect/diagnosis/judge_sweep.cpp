#include <algorithm>
#include <cmath>

#include "base/statistics.h"
#include "detect/diagnosis/judge.h"

namespace gpumend {
namespace {

using Row = Sweep::Row;

constexpr double mebibyte = 1U << 20U;
constexpr double bandwidth_bound = 64 * mebibyte;
constexpr double collapse = 0.5;
// With NVLink SHARP off, a healthy node reaches about three quarters of its usual figure.
constexpr double wrong_anywhere = 2.0 / 3;
// A GPU's model says what its baseboard can do, and little about the network. This is less than one rail carries.
constexpr double wrong_on_any_network = 0.1;

// The output does not name its collective, but only all-reduce has this ratio.
bool is_all_reduce(const Sweep& sweep, const Row& row) {
  const double ranks = sweep.ranks;
  return ranks > 2 && row.algorithm > 0 && std::abs((row.bus / row.algorithm) - (2 * (ranks - 1) / ranks)) < 0.1;
}

std::string size_of(const Row& row) { return fmt::format("{:.0f} MiB", row.bytes / mebibyte); }

struct Floor {
  double least = 0;
  std::string text;
};

std::optional<Floor> floor_for(const Catalog& catalog, const Sweep& sweep, const Row& row, const Profile* chosen) {
  const Profile* profile = chosen != nullptr ? chosen : profile_for(sweep.model, catalog.profiles());
  if (profile == nullptr || !is_all_reduce(sweep, row)) return std::nullopt;
  const bool across = sweep.hosts.size() > 1;
  const Figure* figure = profile->find(across ? Expect::multi_node_all_reduce_gbytes : Expect::all_reduce_gbytes);
  const Figure* gpus = profile->find(Expect::gpus);
  const bool whole_nodes = gpus == nullptr || sweep.ranks >= gpus->value * static_cast<double>(sweep.hosts.size());
  if (figure == nullptr || !whole_nodes) return std::nullopt;
  const double known = across ? wrong_on_any_network : wrong_anywhere;
  return Floor{
      figure->value * floor_share_at(row.bytes) * (chosen != nullptr ? 1 : known),
      fmt::format("the {} profile expects {} GB/s at 8 GiB ({})", profile->name, figure->value, figure->source)};
}

// What most like runs reached at this size, if there are three.
std::optional<double> usual_at(const Row& row, const Sweep& sweep, std::span<const Sweep* const> all) {
  std::vector<double> rates;
  for (const Sweep* each : all) {
    if (each->ranks != sweep.ranks || each->hosts.size() != sweep.hosts.size() || each->model != sweep.model) continue;
    const auto same = std::ranges::find(each->rows, row.bytes, &Row::bytes);
    if (same != each->rows.end() && is_all_reduce(*each, *same) == is_all_reduce(sweep, row))
      rates.push_back(same->bus);
  }
  return rates.size() < 3 ? std::nullopt : std::optional(median(rates));
}

}  // namespace

std::vector<Signal> judge_sweep(const Catalog& catalog, const Sweep& sweep, std::span<const Sweep* const> all,
                                const std::string& file, const Profile* profile, std::vector<std::string>& notes) {
  std::vector<Signal> signals;
  const bool one_node = sweep.hosts.size() == 1;
  const auto flag = [&](std::string_view signature, const Row& row, const std::string& detail) {
    signals.push_back({.signature = std::string(signature),
                       .host = one_node && *sweep.hosts.begin() != "localhost" ? *sweep.hosts.begin() : "",
                       .component = {.kind = one_node ? ComponentKind::host : ComponentKind::network},
                       .file = file,
                       .line = row.line,
                       .last_line = row.line,
                       .text = row.text,
                       .detail = detail});
  };
  if (sweep.wrong) flag("collective-wrong-results", *sweep.wrong, "");
  if (sweep.rows.empty()) return signals;

  std::vector<Row> rows = sweep.rows;
  std::ranges::sort(rows, std::greater(), &Row::bytes);
  const Row& peak = *std::ranges::max_element(rows, {}, &Row::bus);
  // The better of the two largest, so that one hiccup is no fault.
  const Row& large =
      rows.size() > 1 && rows[1].bytes >= bandwidth_bound && rows[1].bus > rows[0].bus ? rows[1] : rows[0];
  const std::string reached = fmt::format("{} GB/s at {}", large.bus, size_of(large));
  const auto floor = floor_for(catalog, sweep, large, profile);
  if (large.bytes >= bandwidth_bound && large.bus < peak.bus * collapse) {
    flag("collective-slow", large, fmt::format("{}, down from {} GB/s at {}", reached, peak.bus, size_of(peak)));
  } else if (const auto usual = usual_at(large, sweep, all);
             usual && large.bytes >= bandwidth_bound && large.bus < *usual * collapse) {
    flag("collective-slow", large, fmt::format("{}, where like runs reach {} GB/s", reached, *usual));
  } else if (floor && large.bus < floor->least) {
    flag("collective-slow", large, reached);
  } else if (sweep.average && sweep.average->bus < large.bus * collapse) {
    flag("collective-average-low", *sweep.average, "it reaches " + reached);
  }
  if (floor_share_at(large.bytes) == 0) {
    notes.push_back(fmt::format("{}: its sizes are too small to show the bandwidth; run it with '-e 8G'", file));
  } else if (floor) {
    notes.push_back(fmt::format("{}: it reaches {}; {}{}", file, reached, floor->text,
                                profile == nullptr ? ", which only --profile holds it to" : ""));
  }
  return signals;
}

}  // namespace gpumend
