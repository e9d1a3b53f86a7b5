#pragma once

#include <cstddef>
#include <memory>

#include "controller/http/http.h"
#include "platform/clock.h"

namespace gpumend {

// The limits on requests that show no valid token. They go by the kind of request and never by its address, since one
// proxy may carry everybody's. So a valid token is never held up, and nobody is kept from the probes or the console.
// For one thread.
class AnonymousLimit {
 public:
  // Turns a 401 that is over the limit into a 429. Returns when the answer may be sent: the console's files are large,
  // so they take turns.
  [[nodiscard]] Instant apply(Response& response, Instant now);

  // A standby must ask the leader about a token that it does not know. Keep the result until it has. It is null if too
  // many are being asked about.
  [[nodiscard]] std::shared_ptr<void> begin_lookup();

 private:
  Instant refusals_paid_until_;
  Instant files_paid_until_;
  std::shared_ptr<int> lookups_ = std::make_shared<int>();
};

}  // namespace gpumend
