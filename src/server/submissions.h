#pragma once

#include <atomic>

#include "diagnosis/assessment.h"
#include "server/route.h"
#include "server/workers.h"

namespace gpumend {

constexpr std::string_view evidence_path = "/api/v1/evidence";
constexpr std::string_view diagnose_path = "/api/v1/diagnose";

// Reads submitted evidence on a thread of its own, so that a long log delays no repair.
class SubmissionReader {
 public:
  using Done = std::function<void(std::shared_ptr<const Assessment>)>;

  explicit SubmissionReader(const Catalog& catalog) : catalog_(&catalog) {}

  // False if too many are waiting. `done` is given null if the evidence could not be judged.
  [[nodiscard]] bool read(std::string body, Done done);

 private:
  const Catalog* catalog_;
  std::atomic<unsigned> waiting_ = 0;
  Workers workers_{1};
};

// For calls whose evidence has been read.
[[nodiscard]] std::vector<Route> evidence_routes();

}  // namespace gpumend
