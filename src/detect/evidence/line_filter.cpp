#include "detect/evidence/line_filter.h"

#include <algorithm>

#include "detect/evidence/keywords.h"

namespace gpumend {
namespace {

constexpr std::size_t dense_bytes = 200;  // for each hit
constexpr int max_lines_per_record = 32;

std::size_t line_start(std::string_view text, std::size_t at) {
  const std::size_t feed = at == 0 ? std::string_view::npos : text.rfind('\n', at - 1);
  return feed == std::string_view::npos ? 0 : feed + 1;
}

template <class Wanted>
void find_byte(std::string_view text, char byte, std::vector<std::size_t>& hits, const Wanted& wanted) {
  for (auto at = text.find(byte); at != std::string_view::npos; at = text.find(byte, at + 1)) {
    if (wanted(at)) hits.push_back(at);
  }
}

}  // namespace

void LineFilter::scan(std::string_view text) {
  omitted_ = scans_to_omit_ > 0;
  if (omitted_) {
    --scans_to_omit_;
    return;
  }
  if (!finder_) finder_.emplace(keywords(*catalog_), text);
  hits_.clear();
  next_ = 0;
  scanned_ = text.size();
  finder_->find(text, hits_);
  // Colour codes and no-break spaces may split a keyword, and are removed only from lines that are read.
  find_byte(text, '\x1b', hits_, [](std::size_t) { return true; });
  find_byte(text, '\xc2', hits_, [&](std::size_t at) { return text.substr(at + 1).starts_with('\xa0'); });
  find_byte(text, '{', hits_, [&](std::size_t at) {
    const auto before = at == 0 ? std::string_view::npos : text.find_last_not_of(" [", at - 1);
    return before == std::string_view::npos || text[before] == '\n';
  });
  std::ranges::sort(hits_);
  // In a storm of errors nearly every line must be read anyway, so the next few searches are left out.
  if (hits_.size() * dense_bytes > text.size() && hits_.size() > dense_bytes) scans_to_omit_ = 15;
}

std::size_t LineFilter::skippable(std::string_view rest) {
  if (omitted_) return 0;
  const std::size_t from = scanned_ - rest.size();
  const std::size_t before = next_;
  while (next_ < hits_.size() && hits_[next_] < from) ++next_;
  // The line after a hit is read too, since it gives the time of a boot that the hit announced. So is the first line
  // of the text, as a sample of the rest.
  if (next_ != before || from == 0) return 0;
  std::size_t start = line_start(rest, next_ < hits_.size() ? hits_[next_] - from : rest.size());
  // An indented line belongs to whoever wrote the line that began its record.
  for (int i = 0; i < max_lines_per_record && start > 0 && rest.substr(start).starts_with(' '); ++i) {
    start = line_start(rest, start - 1);
  }
  return start;
}

}  // namespace gpumend
