#pragma once

#include <optional>
#include <string>

#include "engine/event.h"
#include "model/effect.h"

// Whether a write may still go out, when its turn has come. Whoever carries out an effect that has a guard must:
//
//   1. read what `read_before` names, if anything, unless that has only just been read;
//   2. only then ask `Engine::objection_to`, since an order may come during the read, and `objection_to`;
//   3. at an objection from either, send nothing and give the engine `answer_for_dropped`.
//
// Nothing here does I/O, so the controller and the simulator decide alike.
namespace gpumend {

struct Objection {
  enum class Kind : std::uint8_t {
    expired,
    unreadable,  // the scheduler gave no answer, and a failed read forbids a write
    changed,     // the scheduler no longer shows what the write was decided on
    held,        // by an order, a breaker or the mode
    superseded,  // the engine has moved on
  };
  Kind kind = Kind::expired;
  std::string why;
};

// Null for an effect that needs none: a read, a message, or the clearing up after an action.
[[nodiscard]] const effect::Guard* guard_of(const Effect& effect);
[[nodiscard]] effect::Guard* guard_of(Effect& effect);

// The read that must come just before the write. Its answer is not for the engine.
[[nodiscard]] std::optional<effect::ReadNodeStatus> read_before(const Effect& write);

// `age` is the time that has really passed since the write was asked for. `fresh` answers `read_before`.
[[nodiscard]] std::optional<Objection> objection_to(const Effect& write, Duration age,
                                                    const std::optional<Result<NodeStatus>>& fresh);

// For a write that is under way, and so may or may not show in `fresh`: whether someone else has since cordoned the
// node.
[[nodiscard]] bool overtaken(const Effect& write, const NodeStatus& fresh);

[[nodiscard]] Event answer_for_dropped(const Effect& write, const Objection& objection);

}  // namespace gpumend
