#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/engine.h"
#include "engine/writes.h"

// The production engine against a model fleet, on simulated time. A seed decides the policy and everything that
// goes wrong, so a run repeats exactly.
namespace gpumend::sim {

struct Violation {
  int rule = 0;  // as docs/architecture.md numbers them
  std::string what;
};

struct Run {
  std::optional<Violation> violation;  // the first; the run stops there
  std::map<std::string, std::uint64_t> counts;
  // By their places in the variants: the kinds of event that the engine accepted, and of effect that were carried out.
  std::bitset<std::variant_size_v<Event>> events;
  std::bitset<std::variant_size_v<Effect>> effects;
  std::set<Move> moves;  // between phases
};

// They stand between the engine and the world, unseen by the checker, for watching a run or for breaking one.
struct Hooks {
  std::function<void(Settings&)> settings;
  std::function<void(Event&)> before_step;
  std::function<void(const Event&, Step&)> after_step;
  std::function<void(std::optional<Objection>&)> before_write;
  std::function<void(Snapshot&)> loaded;  // at each start of the controller
};

[[nodiscard]] Run run(const Catalog& catalog, std::uint64_t seed, const Hooks& hooks = {});

}  // namespace gpumend::sim
