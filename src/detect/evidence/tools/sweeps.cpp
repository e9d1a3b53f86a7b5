#include "detect/evidence/tools/sweeps.h"

#include "base/text.h"
#include "detect/evidence/rank.h"

namespace gpumend {
namespace {

constexpr std::size_t max_payloads = 256;
constexpr std::size_t max_rails = 64;
constexpr std::size_t max_ports_per_rail = 1024;
constexpr std::size_t max_ranks_named = 1024;

// Reads the fields of one report, and remembers whether any was missing or out of range.
class ReportFields {
 public:
  [[nodiscard]] bool all_valid() const { return valid_; }
  void expect(bool holds) { valid_ = valid_ && holds; }

  double required(Tree::Value value) {
    constexpr double most = 1e18;
    const double number = value.kind() == Tree::Kind::number ? value.number().value_or(-1) : -1;
    const bool in_range = number >= 0 && number < most;
    expect(in_range);
    return in_range ? number : 0;
  }

  double optional(Tree::Value value) { return value ? required(value) : 0; }

  template <class E>
  E choice(Tree::Value value) {
    const auto chosen = from_name<E>(value.text());
    expect(chosen.has_value());
    return chosen.value_or(E{});
  }

  std::vector<Tree::Value> list(Tree::Value value, std::size_t most) {
    std::vector<Tree::Value> items = value.items(most + 1);
    expect(items.size() <= most);
    return items;
  }

 private:
  bool valid_ = true;
};

Payload read_payload(Tree::Value value, ReportFields& fields) {
  return {.collective = fields.choice<Collective>(value["collective"]),
          .bytes = static_cast<std::uint64_t>(fields.required(value["bytes"])),
          .p50_us = fields.optional(value["p50_us"]),
          .p95_us = fields.optional(value["p95_us"]),
          .algorithm_gbytes = fields.optional(value["algorithm_gbytes"]),
          .bus_gbytes = fields.required(value["bus_gbytes"])};
}

Rail read_rail(Tree::Value value, ReportFields& fields) {
  Rail rail{.bus_gbytes = fields.required(value["bus_gbytes"])};
  for (const Tree::Value port : value["ports"].items(max_ports_per_rail)) {
    const auto text = [&](std::string_view key) { return printable(port[key].text(), 253); };
    rail.ports.push_back({text("host"), text("adapter"), text("interface"), text("guid")});
  }
  return rail;
}

}  // namespace

Sweep read_probe_sweep(Tree::Value report) {
  ReportFields fields;
  Sweep sweep{.result = {.outcome = fields.choice<SweepOutcome>(report["outcome"]),
                         .detail = printable(report["detail"].text()),
                         .library = printable(report["library"].text(), 80),
                         .model = printable(report["model"].text(), 80),
                         .ranks = to_rank(report["ranks"].str()).value_or(0)}};
  SweepResult& result = sweep.result;
  sweep.wrong_line = Quote({result.detail, report.line()});
  for (const Tree::Value host : report["hosts"].items(max_ranks_named)) sweep.hosts.insert(printable(host.str(), 253));
  for (const Tree::Value each : fields.list(report["payloads"], max_payloads)) {
    const Payload& payload = result.payloads.emplace_back(read_payload(each, fields));
    const std::string text =
        fmt::format("{} of {} bytes: {} GB/s", payload.collective, payload.bytes, payload.bus_gbytes);
    sweep.payload_lines.emplace_back(Line{text, each.line()});
  }
  for (const Tree::Value each : fields.list(report["rails"], max_rails))
    result.rails.push_back(read_rail(each, fields));
  fields.expect(result.outcome != SweepOutcome::measured || !result.payloads.empty());
  if (!fields.all_valid()) return {.result = {.detail = "its report makes no sense"}, .hosts = std::move(sweep.hosts)};
  return sweep;
}

Result<SweepResult> read_one_sweep(std::string_view output) {
  // A library may print its own lines before and after the report.
  if (const auto start = output.find("{\"gpumend_sweep\""); start != std::string_view::npos) {
    Tree tree;
    if (!parse_json(output.substr(start), 1, tree)) return fail("its report is cut off");
    return read_probe_sweep(tree.root()).result;
  }
  std::vector<Sweep> runs = read_nccl_tests_runs(output);
  if (runs.size() != 1 || !runs.front().average) return fail("it printed no report, or not one whole run");
  return std::move(runs.front().result);
}

}  // namespace gpumend
