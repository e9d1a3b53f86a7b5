#pragma once

#include "simulation/replay/study.h"

// A study that has run, for people and for programs.
namespace gpumend::replay {

struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;  // the first is the heading; the first column has names, the rest figures
};

// "584 faults on 400 nodes over 349 days, from trace.json."
[[nodiscard]] std::string introduction(const Study& study);
// What the figures are, and how far to trust them.
[[nodiscard]] std::string caveat(const Study& study);
// With `intervals`, every figure has one, and not only the total.
[[nodiscard]] std::vector<Table> tables_of(const Study& study, bool intervals);
[[nodiscard]] std::optional<Table> sweep_table(const Study& study);

[[nodiscard]] std::string as_text(const Study& study);
[[nodiscard]] std::string as_json(const Study& study);
// One page that loads nothing and runs no script.
[[nodiscard]] std::string as_html(const Study& study);

// Rounded, with commas: "175,020".
[[nodiscard]] std::string grouped(double number);
// "data loss".
[[nodiscard]] std::string label_of(Loss loss);
// Those that some policy suffers.
[[nodiscard]] std::vector<Loss> losses_in(const Trial& trial);
// The policy's GPU-hours lost at each value of the swept setting.
[[nodiscard]] std::vector<Estimate> swept_losses(const Study& study, const std::string& policy);

}  // namespace gpumend::replay
