// Waits count time that has really passed. The engine knows only calendar time, so whenever the calendar has moved by
// more or less than that, every wait is moved with it.

#include "controller/controller.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// After a loss of power, a wait starts again from the last record.
constexpr Duration between_clock_records = 1min;

}  // namespace

void Controller::read_clock() {
  const ClockWatch::Now now = clock_.read();
  now_ = now.time;
  // A controller that does not lead finds the step later, when it loads the engine and reads the store's clock.
  if (health_) move_waits({now.step});
}

void Controller::resume_clock() {
  now_ = clock_.read().time;
  if (!health_) return;
  const auto then = store_.clock();
  const auto now = then.and_then([&](const auto&) { return store_.with_database_clock(clock_.reading()); });
  health_ = now.map(discard);
  if (now && *then) move_waits(clock_gap(**then, *now));
  record_clock();
}

void Controller::move_waits(const ClockGap& gap) {
  if (gap.by == Duration{}) return;
  const std::string size = format_duration(std::chrono::round<std::chrono::seconds>(std::chrono::abs(gap.by)));
  if (gap.measured) {
    log_warning(fmt::format("the clock has been set {} by {}, which makes no wait shorter or longer",
                            gap.by > Duration{} ? "forward" : "back", size));
  } else {
    log_info("nothing shows for certain how long no controller has run, so each wait goes on from where it stood");
  }
  // If the calendar has gone back, the clock was certainly set, even if the gap could not be measured.
  const bool certain = gap.measured || gap.by < Duration{};
  std::ignore = apply(event::ClockStepped{gap.by, certain});
  // A token must not live longer on a guess.
  if (health_ && certain) health_ = move_expiries(gap.by);
  outbox_.hurry(config_.targets, store_);
  record_clock();
}

// Moves the expiry of tokens, and the time of unsent messages, which are given up at a certain age.
Result<> Controller::move_expiries(Duration by) {
  std::vector<Token> tokens = authenticator_.tokens();
  for (Token& token : tokens) {
    if (!token.expires || token.revoked) continue;
    *token.expires += by;
    if (auto written = store_.write(token); !written) return written;
  }
  authenticator_.set_tokens(std::move(tokens));
  for (Query query{.state = "pending"};;) {
    auto page = store_.deliveries(query);
    if (!page || page->empty()) return page.map(discard);
    for (Delivery& delivery : *page) {
      delivery.time += by;
      if (auto written = store_.write(delivery); !written) return written;
    }
    query.after = page->back().id;
  }
}

void Controller::record_clock() {
  if (health_) health_ = store_.write_clock(clock_.reading());
  next_clock_record_ = steady_clock() + between_clock_records;
}

}  // namespace gpumend
