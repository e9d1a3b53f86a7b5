#pragma once

#include "simulation/replay/trace.h"

// Internal to the reading of traces.
namespace gpumend::replay {

// A trace as it is written: each row is a whole fault, or a fault's start or end. Cells that it lacks are empty.
struct Sheet {
  struct Row {
    std::size_t number = 0;
    std::string node;
    std::string start;
    std::string end;
    std::string open;
    std::string event;
    std::string group;  // qualifies the description: "Fan"
    std::string fault;
    std::string cure;
  };

  std::string unit = "row";  // what to call one
  std::vector<Row> rows;
  bool of_events = false;
  std::optional<Duration> time_unit;  // of bare numbers, where a heading gives it
  std::optional<Duration> open_unit;
  std::vector<std::string> notes;
};

[[nodiscard]] Result<Sheet> read_table(std::string_view text);
[[nodiscard]] Result<Trace> trace_of_sheet(const Sheet& sheet, const Descriptions& descriptions);

// The remark for a fault that no signature fits.
[[nodiscard]] std::string unknown_fault(std::string_view description);

}  // namespace gpumend::replay
