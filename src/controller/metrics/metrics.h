#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/records.h"

namespace gpumend {

// A value that is worked out for one scrape.
struct ScrapedGauge {
  std::string name;  // without "gpumend_"
  std::string help;
  double value = 0;
  std::map<std::string, std::string> labels;
};

// What this process has counted since it started. For any thread.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_answer(unsigned status);
  void count_commit(std::chrono::duration<double> took);
  void count_store_failure();
  void count_entry(HistoryKind kind);
  void count_repair(Action action, RepairState ending);
  void set_connections(std::size_t open, std::size_t room);

  // In Prometheus's text format.
  [[nodiscard]] std::string text(std::span<const ScrapedGauge> gauges) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gpumend
