#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "model/report.h"

namespace gpumend {

constexpr std::size_t max_batches = 16;
// This is less than the number of boots that the controller remembers.
constexpr std::size_t max_acknowledged_batches = 4;

// What the agent keeps of the kernel log, oldest first. Repeats fold into counts, so it holds a bounded number of
// batches of `max_signals_per_batch`, however long the controller is away. No batch spans `split`, the point of
// enrolment.
struct Spool {
  std::vector<Batch> batches;  // those that the controller has not acknowledged
  bool front_sent = false;     // the controller may have the first batch, so it must not change
  // Acknowledged batches that the controller has not finished with. After a restore from a backup, only these remain.
  std::vector<Batch> acknowledged;

  void add(const Catalog& catalog, Batch batch, const LogMark& split);

  // The first batch, or its earliest lines if it has more than `most` signals. The spool must not be empty.
  [[nodiscard]] Batch front(std::size_t most) const;
  // Call it when the controller has acknowledged what `front` gave, which ended at `through`.
  void acknowledge(const Catalog& catalog, const LogMark& through, const LogMark& split);
  // Call it when the controller has lost what it had acknowledged.
  void send_again();

  [[nodiscard]] bool holds(const std::string& boot) const;
};

// Cuts the batch down to `max_signals_per_batch`, and counts what was cut as lost.
void keep_most_serious(const Catalog& catalog, Batch& batch);

}  // namespace gpumend
