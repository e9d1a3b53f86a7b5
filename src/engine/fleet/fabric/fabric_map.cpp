#include "engine/fleet/fabric/fabric_map.h"

namespace gpumend {
namespace {

constexpr std::size_t problems_kept = 100;

}  // namespace

FabricMap::FabricMap(std::span<const Link> stored) {
  Links links;
  for (const Link& link : stored) links.emplace(link.id(), link);
  set_links(std::move(links));
}

void FabricMap::set_links(Links links) {
  links_ = std::move(links);
  graph_ = Graph(links_);
}

void FabricMap::note_survey(const Survey& survey, std::span<const std::string> conflicts) {
  origin_ = survey.origin;
  surveyed_whole_ = surveyed_whole_ || survey.failures.empty();
  problems_ = survey.failures;
  std::ranges::copy(survey.problems, std::back_inserter(problems_));
  std::ranges::copy(conflicts, std::back_inserter(problems_));
  problems_.resize(std::min(problems_.size(), problems_kept));
}

}  // namespace gpumend
