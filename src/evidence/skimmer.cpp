#include "evidence/skimmer.h"

#include <hs/hs.h>

namespace gpumend {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int max_lines_per_record = 32;

std::size_t line_start(std::string_view text, std::size_t at) {
  const std::size_t feed = at == 0 ? npos : text.rfind('\n', at - 1);
  return feed == npos ? 0 : feed + 1;
}

}  // namespace

struct Skimmer::Engine {
  explicit Engine(const std::vector<std::string>& keywords) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    starts.reserve(keywords.size());
    sizes.reserve(keywords.size());
    for (const std::string& each : keywords) {
      starts.push_back(each.data());
      sizes.push_back(each.size());
    }
    // One id for all would make it sort its matches, to report no two at one place.
    std::vector<unsigned> ids(keywords.size());
    for (unsigned id = 0; id < ids.size(); ++id) ids[id] = id;
    hs_compile_error_t* error = nullptr;
    if (hs_valid_platform() == HS_SUCCESS &&
        hs_compile_lit_multi(starts.data(), nullptr, ids.data(), sizes.data(), static_cast<unsigned>(ids.size()),
                             HS_MODE_BLOCK, nullptr, &database, &error) == HS_SUCCESS) {
      hs_alloc_scratch(database, &scratch);
    }
    if (error != nullptr) hs_free_compile_error(error);
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() {
    hs_free_scratch(scratch);
    hs_free_database(database);
  }

  hs_database_t* database = nullptr;
  hs_scratch_t* scratch = nullptr;
};

Skimmer::Skimmer(std::vector<std::string> keywords) : keywords_(std::move(keywords)) {}

Skimmer::~Skimmer() = default;

void Skimmer::scan(std::string_view text) {
  if (!engine_) engine_ = std::make_unique<Engine>(keywords_);
  hits_.clear();
  next_ = 0;
  scanned_ = text.size();
  const auto found = [](unsigned, unsigned long long, unsigned long long end, unsigned, void* hits) {
    static_cast<std::vector<std::size_t>*>(hits)->push_back(end - 1);
    return 0;
  };
  // If it cannot search, every line is read.
  usable_ = engine_->scratch != nullptr &&
            hs_scan(engine_->database, std::to_address(text.begin()), static_cast<unsigned>(text.size()), 0,
                    engine_->scratch, found, &hits_) == HS_SUCCESS;
}

std::size_t Skimmer::skippable(std::string_view rest) {
  if (!usable_) return 0;
  const std::size_t from = scanned_ - rest.size();
  const std::size_t before = next_;
  while (next_ < hits_.size() && hits_[next_] < from) ++next_;
  // The line after a hit dates a boot that the hit announced. The first line is a sample of the rest.
  if (next_ != before || from == 0) return 0;
  std::size_t start = line_start(rest, next_ < hits_.size() ? hits_[next_] - from : rest.size());
  // An indented line belongs to whoever wrote the line that began its record.
  for (int i = 0; i < max_lines_per_record && start > 0 && rest.substr(start).starts_with(' '); ++i) {
    start = line_start(rest, start - 1);
  }
  return start;
}

}  // namespace gpumend
