#include "simulation/replay/charts.h"

#include <algorithm>
#include <cmath>

#include "simulation/replay/report.h"

namespace gpumend::replay {
namespace {

constexpr double chart_width = 900;
constexpr double line_height = 16;

// From `low` to `high`, both round numbers, laid on the pixels from `first` to `last`.
class Scale {
 public:
  Scale(double low, double high, double first, double last) : first_(first), last_(last) {
    const double rough = std::max(high - low, 5.0) / 6;
    const double power = std::max(1.0, std::pow(10, std::floor(std::log10(rough))));
    step_ = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    low_ = std::floor(low / step_) * step_;
    steps_ = std::max(1, static_cast<int>(std::ceil((high - low_) / step_)));
  }

  double operator()(double value) const { return first_ + (value - low_) / (steps_ * step_) * (last_ - first_); }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> all;
    for (int i = 0; i <= steps_; ++i) all.push_back(low_ + i * step_);
    return all;
  }

 private:
  double first_;
  double last_;
  double low_ = 0;
  double step_ = 1;
  int steps_ = 1;
};

std::string framed(std::string_view title, double height, const std::string& body) {
  return fmt::format(R"(<div class="wide"><svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg></div>)",
                     chart_width, height, html_escaped(title), body);
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text, std::string_view style = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" dy=".35em" text-anchor="{}" class="{}">{}</text>)", x, y, anchor,
                     style, html_escaped(printable(text, 22)));
}

std::string stroke(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" class="{}"/>)", x1, y1, x2, y2, style);
}

}  // namespace

std::string html_escaped(std::string_view text) {
  std::string out;
  for (const char c : text) out += contains("&<>\"'", {&c, 1}) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return out;
}

std::string bar_chart(std::string_view title, std::span<const Bar> bars) {
  constexpr double row = 34;
  constexpr double left = 150;
  const double bottom = row * static_cast<double>(bars.size());
  const Scale x(0, std::ranges::max(bars, {}, [](const Bar& each) { return each.total.high; }).total.high, left,
                chart_width - 80);
  std::string body;
  for (const double tick : x.ticks())
    body +=
        stroke(x(tick), 0, x(tick), bottom, "grid") + text_at(x(tick), bottom + 14, "middle", grouped(tick), "soft");
  double middle = row / 2;
  for (const Bar& bar : bars) {
    body += text_at(left - 10, middle, "end", bar.name);
    double start = 0;
    for (const Bar::Part& part : bar.parts) {
      body += fmt::format(
          R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="22" class="c{}"><title>{}: {}</title></rect>)",
          x(start), middle - 11, x(start + part.size) - x(start), part.colour, html_escaped(part.name),
          grouped(part.size));
      start += part.size;
    }
    body += stroke(x(bar.total.low), middle, x(bar.total.high), middle, "whisker");
    body += text_at(x(bar.total.high) + 8, middle, "start", grouped(bar.total.mean));
    middle += row;
  }
  return framed(title, bottom + 28, body);
}

std::string line_chart(std::string_view title, std::span<const Line> lines, std::span<const std::string> labels,
                       std::string_view axis) {
  constexpr double left = 90;
  constexpr double right = chart_width - 170;
  const double bottom = std::max(320.0, line_height * static_cast<double>(lines.size() + 1));
  double low = std::numeric_limits<double>::max();
  double high = 0;
  for (const Line& line : lines) {
    low = std::min(low, std::ranges::min(line.points, {}, &Estimate::low).low);
    high = std::max(high, std::ranges::max(line.points, {}, &Estimate::high).high);
  }
  const Scale y(low, high, bottom, 12);
  const auto x = [&](std::size_t i) {
    return left +
           (right - left) * static_cast<double>(i) / static_cast<double>(std::max<std::size_t>(1, labels.size() - 1));
  };
  std::string body = fmt::format(R"(<text x="{}" y="{}" text-anchor="middle" class="soft">{}</text>)",
                                 (left + right) / 2, bottom + 44, html_escaped(axis));
  for (const double tick : y.ticks())
    body += stroke(left, y(tick), right, y(tick), "grid") + text_at(left - 10, y(tick), "end", grouped(tick), "soft");
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!labels[i].empty()) body += text_at(x(i), bottom + 16, "middle", labels[i], "soft");
  }

  // Each is named at its end, and names that would collide are pushed up.
  std::vector<Line> ordered(lines.begin(), lines.end());
  std::ranges::stable_sort(ordered, {}, [](const Line& each) { return each.points.back().mean; });
  double name_at = bottom + line_height;
  auto above = static_cast<double>(ordered.size());
  for (const Line& line : ordered) {
    std::string path;
    body += fmt::format(R"(<g class="c{}">)", line.colour % chart_colours);
    for (std::size_t i = 0; i < line.points.size(); ++i) {
      const Estimate& point = line.points[i];
      path += fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', x(i), y(point.mean));
      if (labels[i].empty()) continue;
      body += stroke(x(i), y(point.low), x(i), y(point.high), "line");
      body += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5"><title>{}: {}</title></circle>)", x(i),
                          y(point.mean), html_escaped(line.name), grouped(point.mean));
    }
    name_at = std::max(std::min(y(line.points.back().mean), name_at - line_height), line_height * (above-- - 0.5));
    body += fmt::format(R"(<path d="{}" class="line"/>)", path);
    body += stroke(right + 6, y(line.points.back().mean), right + 22, name_at, "lead");
    body += "</g>" + text_at(right + 26, name_at, "start", line.name);
  }
  return framed(title, bottom + 54, body);
}

}  // namespace gpumend::replay
