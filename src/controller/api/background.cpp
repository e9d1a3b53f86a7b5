#include "controller/api/background.h"

#include "platform/log.h"

namespace gpumend {

void Background::finish(DeferredResponse later, Respond respond) {
  Lane& lane = later.is_replay ? replays_ : reads_;
  if (++lane.taken > lane.most) {
    --lane.taken;
    return respond(error_response(429, lane.refusal));
  }
  lane.workers.run([&lane, later = std::move(later), respond = std::move(respond)](const std::stop_token& stop) {
    Response response = error_response(500, "the answer could not be made; the controller's log says why");
    try {
      response = later.make(stop);
    } catch (const std::exception& error) {  // the fleet must stay watched
      log_error(fmt::format("cannot make an answer: {}", error.what()));
    }
    --lane.taken;
    respond(std::move(response));
  });
}

}  // namespace gpumend
