#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/wrapping.h"

namespace gpumend {

enum class InputForm : std::uint8_t { text, pickle, binary };

// What the first bytes of an input show about all of it.
struct InputStart {
  InputForm form = InputForm::text;
  std::optional<Wrapping> wrapping;
  std::vector<std::string> sample;  // the first lines, joined again if they were wrapped
};

// The first `form_bytes` show whether an input is text. The first `sample_bytes` show which labels its lines have.
constexpr std::size_t form_bytes = 4096;
constexpr std::size_t sample_bytes = 32U << 10U;

struct StudyOptions {
  bool is_whole_input = false;
  bool may_be_wrapped = false;
  bool may_ask_for_more = false;
};

// Returns nothing if only a longer start can show whether the lines were wrapped.
[[nodiscard]] std::optional<InputStart> study_start(const Catalog& catalog, std::string_view bytes,
                                                    const StudyOptions& options);

}  // namespace gpumend
