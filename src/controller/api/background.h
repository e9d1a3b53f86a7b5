#pragma once

#include <atomic>

#include "controller/api/route.h"
#include "platform/workers.h"

namespace gpumend {

// Finishes slow answers, away from the controller's thread.
class Background {
 public:
  // From any thread. It answers at once, with a refusal, if too much is waiting.
  void finish(DeferredResponse later, Respond respond);

 private:
  struct Lane {
    unsigned most;
    std::string_view refusal;
    std::atomic<unsigned> taken = 0;
    Workers workers{2};
  };

  Lane reads_{64, "too many reports are being made; try again in a minute"};
  Lane replays_{1, "another replay is running; try again when it has ended"};
};

}  // namespace gpumend
