#include <algorithm>
#include <cmath>

#include "model/hours.h"
#include "simulation/replay/report.h"

namespace gpumend::replay {
namespace {

struct PrintedColumn {
  Measure measure;
  std::string_view heading;
  int decimals = 0;
};

std::string figure(double value, const PrintedColumn& column) {
  if (column.measure == Measure::goodput) return fmt::format("{:.3f}%", 100 * value);
  return column.decimals == 0 ? grouped(value) : fmt::format("{:.{}f}", value, column.decimals);
}

std::string cell(const Estimate& estimate, const PrintedColumn& column, bool with_interval) {
  const std::string mean = figure(estimate.mean, column);
  const std::string half = figure(std::max(estimate.high - estimate.mean, estimate.mean - estimate.low), column);
  return with_interval && half != figure(0, column) ? fmt::format("{} ±{}", mean, half) : mean;
}

Table table_of(std::string title, const Trial& trial, std::span<const PrintedColumn> columns, bool intervals) {
  Table table{std::move(title), {{"Policy"}}};
  for (const PrintedColumn& column : columns) table.rows.front().emplace_back(column.heading);
  for (const Summary& summary : trial.summaries) {
    auto& row = table.rows.emplace_back(std::vector{summary.name});
    for (const PrintedColumn& column : columns)
      row.push_back(
          cell(summary.measures[column.measure], column, intervals || column.measure == Measure::gpu_hours_lost));
  }
  return table;
}

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0U) != 0x80; }));
}

std::string laid_out(const Table& table) {
  std::vector<std::size_t> widths(table.rows.front().size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text = "\n" + table.title + "\n";
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - width_of(row[i]), ' ');
      text += "  " + (i == 0 ? row[i] + gap : gap + row[i]);
    }
    text += "\n";
  }
  return text;
}

// The sweep of the site's own policy, or else of the best.
std::string plotted(const Study& study) {
  constexpr double longest_bar = 50;
  const Trial& given = study.trials.front();
  const std::string& name = given.candidates.back().name;
  const std::vector<Estimate> losses = swept_losses(study, name);
  const double most = std::ranges::max(losses, {}, &Estimate::mean).mean;
  const double least = std::ranges::min(losses, {}, &Estimate::mean).mean;
  std::size_t width = 0;
  for (const Trial& trial : study.trials) width = std::max(width, trial.value.size());
  std::string text = fmt::format("\nWhat {} loses beyond its least\n", name);
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const double excess = losses[i].mean - least;
    const auto bar = static_cast<std::size_t>(most > least ? std::round(longest_bar * excess / (most - least)) : 0);
    text += fmt::format("  {:{}}  |{} {}\n", study.trials[i + 1].value, width, std::string(bar, '#'), grouped(excess));
  }
  return text;
}

}  // namespace

std::string grouped(double number) {
  std::string text = fmt::format("{:.0f}", std::abs(number));
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return number <= -0.5 ? "-" + text : text;
}

std::string label_of(Loss loss) {
  std::string label(name_of(loss));
  std::ranges::replace(label, '_', ' ');
  label.front() = static_cast<char>(label.front() - 'a' + 'A');
  return label;
}

std::vector<Loss> losses_in(const Trial& trial) {
  std::vector<Loss> losses;
  std::ranges::copy_if(Each<Loss>::keys(), std::back_inserter(losses), [&](Loss loss) {
    return std::ranges::any_of(trial.summaries, [&](const Summary& each) { return each.lost[loss].mean > 0; });
  });
  return losses;
}

std::vector<Estimate> swept_losses(const Study& study, const std::string& policy) {
  std::vector<Estimate> losses;
  for (const Trial& trial : std::span(study.trials).subspan(1))
    losses.push_back(std::ranges::find(trial.summaries, policy, &Summary::name)->measures[Measure::gpu_hours_lost]);
  return losses;
}

std::string introduction(const Study& study) {
  const Scene& scene = study.trials.front().scene;
  return fmt::format("{} on {} of {} over {:.4g} day{}, {}from {}.{}", counted(scene.trace->faults.size(), "fault"),
                     counted(scene.fleet->size(), "node"), counted(scene.world.gpus_per_node, "GPU"),
                     hours(scene.trace->span) / 24, scene.trace->span == 24h ? "" : "s",
                     scene.trace->generated ? "generated " : "", printable(scene.trace->source),
                     study.changes.empty() ? "" : " With " + join(study.changes, ", ") + ".");
}

std::string caveat(const Study& study) {
  return fmt::format(
      "{} {}",
      study.seeds == 1 ? "One seed, so there are no intervals."
                       : fmt::format("Means over {} seeds; ± is a 95% confidence interval.", study.seeds),
      study.trials.front().scene.trace->generated
          ? "Nothing here is real: the faults are generated, the same ones for every seed, and cures, jobs and "
            "repairs are assumed."
          : "Only the faults' arrivals are real; cures, jobs and repairs are assumed.");
}

std::vector<Table> tables_of(const Study& study, bool intervals) {
  using enum Measure;
  const Trial& trial = study.trials.front();
  const auto costs = std::to_array<PrintedColumn>({{gpu_hours_lost, "GPU-hours lost"},
                                                   {goodput, "Goodput"},
                                                   {jobs_interrupted, "Jobs interrupted"},
                                                   {hours_to_repair, "Hours to repair", 1},
                                                   {hours_to_repair_p90, "p90", 1}});
  const auto deeds = std::to_array<PrintedColumn>({{repairs, "Repairs"},
                                                   {failed_repairs, "Failed"},
                                                   {needless_repairs, "Needless"},
                                                   {data_losing_repairs, "Lost data"},
                                                   {tickets, "Tickets"},
                                                   {approvals_asked, "Approvals"},
                                                   {breaker_trips, "Breaker trips", 1}});
  Table cost = table_of("What each policy costs", trial, costs, intervals);
  for (std::size_t i = 0; trial.summaries.front().times_oracle && i < cost.rows.size(); ++i) {
    cost.rows[i].insert(
        cost.rows[i].begin() + 2,
        i == 0 ? "× oracle"
               : cell(trial.summaries[i - 1].times_oracle.value_or(Estimate()), {gpu_hours_lost, "", 3}, intervals));
  }
  const std::vector<Loss> losses = losses_in(trial);
  Table where{"Where the GPU-hours went", {{"Policy"}}};
  std::ranges::transform(losses, std::back_inserter(where.rows.front()), label_of);
  for (const Summary& summary : trial.summaries) {
    auto& row = where.rows.emplace_back(std::vector{summary.name});
    for (const Loss loss : losses) row.push_back(cell(summary.lost[loss], {gpu_hours_lost}, intervals));
  }
  return {cost, where, table_of("What was done", trial, deeds, intervals)};
}

std::optional<Table> sweep_table(const Study& study) {
  if (study.swept.empty()) return std::nullopt;
  Table table{"GPU-hours lost, by " + study.swept, {{"Policy"}}};
  for (const Trial& trial : std::span(study.trials).subspan(1)) table.rows.front().push_back(trial.value);
  for (const Summary& summary : study.trials.front().summaries) {
    auto& row = table.rows.emplace_back(std::vector{summary.name});
    for (const Estimate& each : swept_losses(study, summary.name))
      row.push_back(cell(each, {Measure::gpu_hours_lost}, true));
  }
  return table;
}

std::string as_text(const Study& study) {
  std::string text = wrapped("", introduction(study)) + wrapped("", caveat(study));
  for (const Table& table : tables_of(study, false)) text += laid_out(table);
  if (const auto sweep = sweep_table(study)) text += laid_out(*sweep) + plotted(study);
  if (!study.notes.empty()) text += "\n";
  for (const std::string& note : study.notes) text += wrapped("Note: ", note + ".");
  return text;
}

}  // namespace gpumend::replay
