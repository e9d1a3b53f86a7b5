#pragma once

#include "detect/evidence/recorder.h"
#include "detect/evidence/tree.h"

namespace gpumend {

constexpr std::string_view flight_recorder = "flight recorder";

// Whether it is a dump of PyTorch's flight recorder. A dump does not hold its rank: that ends the file's name.
bool read_flight_dump(Tree::Value top, Recorder& recorder);

}  // namespace gpumend
