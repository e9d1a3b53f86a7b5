#include "controller/http/anonymous_limit.h"

namespace gpumend {
namespace {

// docs/access.md lists these.
constexpr Duration between_anonymous_answers = 10ms;
constexpr Duration anonymous_burst = 5s;
constexpr long max_lookups = 4096;
// An answer of this size costs no more than its refusal would.
constexpr std::size_t small_answer = 1024;

}  // namespace

Instant AnonymousLimit::apply(Response& response, Instant now) {
  if (response.status == 401) {
    const Instant due = std::max(refusals_paid_until_, now) + between_anonymous_answers;
    if (due <= now + anonymous_burst) {
      refusals_paid_until_ = due;
    } else {
      response = error_response(429, ErrorCode::too_many_strangers,
                                "this needs a valid token, and too many requests have come without one");
      response.retry = true;
    }
    return now;
  }
  if (response.body.size() <= small_answer) return now;
  files_paid_until_ = std::max(files_paid_until_, now) + between_anonymous_answers;
  return std::max(now, files_paid_until_ - anonymous_burst);
}

std::shared_ptr<void> AnonymousLimit::begin_lookup() { return lookups_.use_count() > max_lookups ? nullptr : lookups_; }

}  // namespace gpumend
