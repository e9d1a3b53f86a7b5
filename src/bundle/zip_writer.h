#pragma once

#include <memory>
#include <string>

#include "bundle/unpack.h"

namespace gpumend {

// Packs files into one zip archive in memory, of at most `limit` bytes.
class ZipWriter {
 public:
  explicit ZipWriter(std::size_t limit);
  ~ZipWriter();

  [[nodiscard]] Result<> add(const std::string& name, const ByteSource& bytes);
  [[nodiscard]] Result<std::string> finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpumend
