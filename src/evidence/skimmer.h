#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gpumend {

// Finds the lines that hold a key word, in one pass over the bytes. For one thread at a time.
class Skimmer {
 public:
  explicit Skimmer(std::vector<std::string> keywords);
  ~Skimmer();

  // Searches `text`, which must outlive the calls of `skippable` that follow.
  void scan(std::string_view text);
  // The bytes of whole lines before the next that matters. `rest` is an end of the scanned text.
  [[nodiscard]] std::size_t skippable(std::string_view rest);

 private:
  struct Engine;
  std::vector<std::string> keywords_;
  std::unique_ptr<Engine> engine_;  // made at the first scan, since that takes longer than reading a small file
  bool usable_ = true;
  std::size_t scanned_ = 0;
  std::vector<std::size_t> hits_;  // each key word's last byte
  std::size_t next_ = 0;
};

}  // namespace gpumend
