#pragma once

#include "engine/fleet/fleet.h"
#include "model/views.h"

// What a person sees of the whole fleet. These cost time in proportion to its size.
namespace gpumend {

[[nodiscard]] Overview overview_of(const Fleet& fleet, Time now);

// Of every node that has enrolled or is expected to, by name.
[[nodiscard]] std::vector<Placement> places_in(const Fleet& fleet);

// One for each repair that waits for an answer, by the repairs' ids.
[[nodiscard]] std::vector<Explanation> approvals_in(const Fleet& fleet, std::uint64_t after, std::size_t limit,
                                                    Time now);

}  // namespace gpumend
