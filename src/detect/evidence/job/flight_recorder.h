#pragma once

#include "detect/evidence/recorder.h"
#include "detect/evidence/tree.h"

namespace gpumend {

constexpr std::string_view flight_recorder = "flight recorder";

// Returns whether this is a dump of PyTorch's flight recorder. Its rank is read from the end of the file's name.
bool read_flight_dump(Tree::Value top, Recorder& recorder);

}  // namespace gpumend
