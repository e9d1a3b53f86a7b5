#pragma once

#include <string>
#include <vector>

#include "simulation/replay/study.h"

// Internal to the HTML report. Each chart is SVG, coloured by the page's classes c0, c1 and so on.
namespace gpumend::replay {

constexpr std::size_t chart_colours = 12;

[[nodiscard]] std::string html_escaped(std::string_view text);

struct Bar {
  struct Part {
    std::string name;
    std::size_t colour = 0;
    double size = 0;
  };
  std::string name;
  std::vector<Part> parts;
  Estimate total;
};
[[nodiscard]] std::string bar_chart(std::string_view title, std::span<const Bar> bars);

struct Line {
  std::string name;
  std::size_t colour = 0;
  std::vector<Estimate> points;
};
// The points are evenly spaced, one for each label. One whose label is empty gets no mark.
[[nodiscard]] std::string line_chart(std::string_view title, std::span<const Line> lines,
                                     std::span<const std::string> labels, std::string_view axis);

}  // namespace gpumend::replay
