#include <algorithm>

#include "model/hours.h"
#include "simulation/replay/charts.h"
#include "simulation/replay/report.h"
#include "simulation/replay/shipped.h"

namespace gpumend::replay {
namespace {

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, html_escaped(text));
}

std::string table_html(const Table& table) {
  std::string html = R"(<div class="wide"><table>)";
  for (const auto& row : table.rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += element(&row == table.rows.data() || &cell == row.data() ? "th" : "td", cell);
    html += "</tr>";
  }
  return html + "</table></div>\n";
}

std::string list_html(std::string_view title, const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += element("li", item);
  return items.empty() ? "" : element("h2", title) + "<ul>" + html + "</ul>\n";
}

std::string headline(const Trial& trial) {
  const auto best = std::ranges::find_if(trial.summaries, [](const Summary& each) { return each.name != oracle_name; });
  if (best == trial.summaries.end() || best->measures[Measure::faults_unrepaired].mean > 0) return "";
  const std::string bound =
      best->times_oracle
          ? fmt::format(", {:.2f} times what an oracle that knows each cure would lose", best->times_oracle->mean)
          : "";
  return fmt::format(R"(<p class="headline"><b>{}</b> loses the least: {} GPU-hours{}.</p>)", html_escaped(best->name),
                     grouped(best->measures[Measure::gpu_hours_lost].mean), bound);
}

std::string losses_chart(const Trial& trial) {
  const std::vector<Loss> losses = losses_in(trial);
  std::vector<Bar> bars;
  for (const Summary& summary : trial.summaries) {
    Bar& bar = bars.emplace_back(Bar{.name = summary.name, .total = summary.measures[Measure::gpu_hours_lost]});
    for (const Loss loss : losses)
      bar.parts.push_back({label_of(loss), static_cast<std::size_t>(loss), summary.lost[loss].mean});
  }
  std::string legend;
  for (const Loss loss : losses)
    legend += fmt::format(R"(<span><i class="c{}"></i>{}</span>)", static_cast<int>(loss), label_of(loss));
  return R"(<p class="legend">)" + legend + "</p>" + bar_chart("GPU-hours lost by each policy", bars);
}

// Losses are drawn relative to the best policy's, since the curves of the totals would lie on top of each other.
std::string timeline_chart(const Trial& trial) {
  constexpr std::size_t labelled_every = 10;
  const Summary& best = trial.summaries.front();
  std::vector<Line> lines;
  for (const Summary& summary : std::span(trial.summaries).subspan(1)) {
    Line& line = lines.emplace_back(Line{summary.name, lines.size() + 1, {Estimate()}});
    for (std::size_t i = 0; i < timeline_steps; ++i) {
      const double excess = summary.timeline[i] - best.timeline[i];
      line.points.push_back({excess, excess, excess});
    }
  }
  if (lines.empty()) return "";
  std::vector<std::string> labels(timeline_steps + 1);
  const double days_a_step = hours(trial.scene.trace->span) / 24 / timeline_steps;
  for (std::size_t i = 0; i < labels.size(); i += labelled_every) {
    const double days = days_a_step * static_cast<double>(i);
    labels[i] = days_a_step < 1 ? fmt::format("{:.1f}", days) : grouped(days);
  }
  const std::string title = fmt::format("GPU-hours lost beyond {}, as time passes", best.name);
  return element("h2", title) + line_chart(title, lines, labels, "days");
}

std::string sweep_section(const Study& study) {
  const auto table = sweep_table(study);
  if (!table) return "";
  std::vector<Line> lines;
  for (const Summary& summary : study.trials.front().summaries)
    lines.push_back({summary.name, lines.size(), swept_losses(study, summary.name)});
  return element("h2", table->title) +
         line_chart(table->title, lines, std::span(table->rows.front()).subspan(1), study.swept) + table_html(*table);
}

}  // namespace

std::string as_html(const Study& study) {
  const Trial& trial = study.trials.front();
  std::string body = element("h1", "What each repair policy would have cost") + headline(trial) +
                     element("p", introduction(study) + " " + caveat(study)) + losses_chart(trial) +
                     sweep_section(study);
  for (const Table& table : tables_of(study, true)) body += element("h2", table.title) + table_html(table);
  body +=
      timeline_chart(trial) + list_html("Notes", study.notes) + list_html("Assumptions", describe(trial.scene.world));
  std::string page = shipped("report.html").text;
  constexpr std::string_view mark = "<!-- report -->";
  return page.replace(page.find(mark), mark.size(), body);
}

}  // namespace gpumend::replay
