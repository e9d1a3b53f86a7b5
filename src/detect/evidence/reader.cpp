#include "detect/evidence/reader.h"

#include <utility>

namespace gpumend {
namespace {

constexpr std::size_t start_growth = 8;

}  // namespace

EvidenceReader::EvidenceReader(const Catalog& catalog, LineFilter& filter, std::string_view file,
                               std::size_t read_whole)
    : catalog_(&catalog),
      read_whole_(read_whole),
      filter_(&filter),
      labels_(KnownStarts{.catalog = &catalog}),
      router_(catalog, file) {}

bool EvidenceReader::feed(std::string_view bytes) {
  while (!form_) {
    const std::string_view start = bytes.substr(0, start_bytes_ - held_.size());
    held_ += start;
    bytes.remove_prefix(start.size());
    if (held_.size() < start_bytes_) return true;
    read_start();
  }
  if (form_ == InputForm::text) read_text(bytes);
  if (form_ == InputForm::pickle) held_ += bytes.substr(0, max_pickle_bytes + 1 - held_.size());
  return form_ != InputForm::binary && held_.size() <= max_pickle_bytes;
}

// Sets up the stages from the bytes that are held, and reads those. If they are too few to tell, it asks for more.
void EvidenceReader::read_start() {
  const auto start = study_start(*catalog_, held_,
                                 {.is_whole_input = held_.size() < start_bytes_,
                                  .may_be_wrapped = may_be_wrapped_,
                                  .may_ask_for_more = start_bytes_ < read_whole_ * start_growth});
  if (!start) {
    start_bytes_ *= start_growth;
    return;
  }
  form_ = start->form;
  if (form_ != InputForm::text) return;
  if (start->wrapping) joiner_.emplace(*catalog_, *start->wrapping);
  labels_.study(start->sample);
  // Filtering can begin only between two calls of `read_text`, so small pieces are read until it does.
  const std::string text = std::exchange(held_, {});
  for (std::string_view rest = text; !rest.empty(); rest = std::string_view(text).substr(bytes_read_))
    read_text(bytes_read_ < read_whole_ ? rest.substr(0, form_bytes) : rest);
}

void EvidenceReader::read_text(std::string_view bytes) {
  lines_.feed(bytes);
  scanned_ = false;
  read_lines();
  bytes_read_ += bytes.size();
}

void EvidenceReader::read_lines() {
  for (;;) {
    skip_lines_without_keywords();
    std::optional<Line> line = lines_.next();
    if (!line) return;
    if (joiner_) line = joiner_->feed(*line);
    if (line) read_line(*line);
  }
}

void EvidenceReader::skip_lines_without_keywords() {
  // In a wrapped text a keyword may be split across two lines, where no search would find it.
  if (bytes_read_ < read_whole_ || router_.needs_every_line() || joiner_) return;
  const std::string_view text = lines_.upcoming();
  if (text.empty()) return;
  if (!std::exchange(scanned_, true)) filter_->scan(text);
  if (const std::size_t size = filter_->skippable(text); size > 0) lines_.skip(router_.skippable(text.substr(0, size)));
}

void EvidenceReader::read_line(Line line) {
  const bool is_update = redraws(line, std::exchange(line_number_, line.number));
  if (is_update && !line_labels_.empty() && strip_labels(line.text).text.size() == line.text.size())
    line.text = update_.assign(line_labels_).append(line.text);
  const Labels labels = labels_.strip(line.text);
  if (!is_update)
    line_labels_ = line.text.ends_with(labels.text) ? line.text.substr(0, line.text.size() - labels.text.size()) : "";
  router_.read(line, labels);
}

void EvidenceReader::finish_text() {
  lines_.feed_end();
  while (const auto piece = lines_.next()) {
    if (const auto line = joiner_ ? joiner_->feed(*piece) : piece) read_line(*line);
    if (router_.tool_read_last_line() && !piece->text.empty() && is_digit(piece->text.back()))
      router_.recorder().remark("it ends in a number with no line end, which may have been cut off");
  }
  if (!joiner_) return;
  const std::size_t width = joiner_->width();
  if (const auto line = joiner_->finish()) read_line(*line);
  router_.recorder().problem(
      fmt::format("its lines were wrapped at about {} columns, and something may have been lost in "
                  "joining them; hand in the output as the program wrote it",
                  width));
}

Findings EvidenceReader::finish() {
  if (!form_) read_start();
  if (form_ == InputForm::text) finish_text();
  if (form_ == InputForm::pickle) {
    Recorder recorder = router_.recorder();
    read_pickle(held_, recorder);
  }
  Findings findings = router_.finish();
  findings.binary = form_ == InputForm::binary;
  findings.lines_cut = lines_.lines_cut();
  return findings;
}

}  // namespace gpumend
