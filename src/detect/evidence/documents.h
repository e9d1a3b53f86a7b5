#pragma once

#include <string>

#include "detect/evidence/recorder.h"
#include "detect/evidence/tree.h"

namespace gpumend {

// Picks JSON and XML out of the text around it, and hands each document to the reader that knows it.
class DocumentCollector {
 public:
  // Whether the line is part of a document.
  bool read(const Line& line, Recorder& recorder);
  void finish(Recorder& recorder);
  [[nodiscard]] bool active() const { return form_ != Form::none; }

 private:
  enum class Form : std::uint8_t { none, json, xml };
  bool append(const Line& line);
  bool end(Recorder& recorder);

  Form form_ = Form::none;
  std::string text_;
  std::uint64_t first_line_ = 0;
  std::uint64_t last_line_ = 0;
  long depth_ = 0;
  bool too_large_ = false;
};

// Whether the line could open a document.
[[nodiscard]] bool opens_document(std::string_view line);

void read_pickle(std::string_view bytes, Recorder& recorder);

}  // namespace gpumend
