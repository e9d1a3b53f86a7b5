#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "model/report.h"

namespace gpumend {

constexpr std::size_t max_batches = 16;

// The batches that the controller has not acknowledged, oldest first. Repeats fold into counts, so it holds
// at most `max_batches` of `max_signals_per_batch`, however long the controller is away.
struct Spool {
  std::vector<Batch> batches;
  bool front_sent = false;  // the controller may have it, so it must not change

  // No batch will span `split`, the point of enrolment.
  void add(const Catalog& catalog, Batch batch, const LogMark& split);
  void acknowledge();
};

// Cuts the batch down to `max_signals_per_batch`, and counts what was cut as lost.
void keep_most_serious(const Catalog& catalog, Batch& batch);

}  // namespace gpumend
