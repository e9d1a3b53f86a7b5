#pragma once

#include "engine/fleet/fleet.h"

// Internal to the engine: a breaker's life after it has opened.
namespace gpumend {

// Pages for breakers whose burst has settled, and picks a canary for those that have been quiet.
void tend_breakers(Fleet& fleet, Step& step, Time now);

// A repair of `node` has ended. If it was a breaker's canary, that decides the breaker.
void judge_canary(Fleet& fleet, Step& step, const NodeName& node, bool cured, Time now);

void close_breaker(Fleet& fleet, const std::string& scope, std::string outcome, Time now);

// Puts what happened to breakers into the step and the history.
void record_breakers(Fleet& fleet, Step& step, std::string_view actor, Time now);

}  // namespace gpumend
