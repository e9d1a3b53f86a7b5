#include "engine/link/surveys.h"

#include "engine/node/node_links.h"

namespace gpumend {
namespace {

constexpr std::size_t optics_at_once = 16;

}  // namespace

void Surveys::tend() {
  if (!settings().enabled && fabric_.links.empty() && fabric_.faults.empty()) return;
  if (fabric_.survey && now_ >= fabric_.survey->expires)
    take({fabric_.survey->id, {.failures = {"the survey never answered"}}});
  if (!fabric_.survey && now_ >= fabric_.next_survey) {
    effect::SurveyFabric survey{.call = out_.new_call()};
    // The optics are read before a port is disabled, since that puts its light out.
    const auto read = [&](const Link& link, bool afresh) {
      for (const Port* end : {&link.near, &link.far}) {
        if (afresh) fabric_.optics.erase(end->str());
        if (observed(link.source) && !fabric_.optics.contains(end->str()) && survey.optics.size() < optics_at_once)
          survey.optics.push_back(*end);
      }
    };
    for (const NodeName& node : std::exchange(fabric_.optics_wanted, {})) {
      for (const Link* link : suspect_links(fleet_, fleet_.nodes.at(node))) read(*link, true);
    }
    for (const auto& [id, fault] : fabric_.faults) {
      if (!fault.before_acting() || fault.closed || !fault.link) continue;
      survey.with_jobs = true;
      if (!fault.in<phase::AwaitingApproval>()) read(*fault.link, false);
    }
    for (const auto& [id, trouble] : fabric_.watch.troubles()) {
      const Link& link = fabric_.links.at(id);
      // The optical power of a link means nothing while its node is being restarted.
      const auto node = link.node ? fleet_.nodes.find(*link.node) : fleet_.nodes.end();
      const bool in_repair = node != fleet_.nodes.end() && out_of_service(node->second.record);
      const bool own_doing = link.state == LinkState::disabled;
      if (trouble.surveys == 1 && !in_repair && !own_doing && !fabric_.suspects.contains(link.near.device))
        read(link, true);
    }
    fabric_.survey = {survey.call, now_, now_ + settings().longest_survey};
    fabric_.next_survey = Time::max();
    out_.request(std::move(survey), Access::read_only);
  }
  fabric_.wake_by(fabric_.survey ? fabric_.survey->expires : fabric_.next_survey);
}

void Surveys::take(const event::Surveyed& event) {
  if (!fabric_.survey || fabric_.survey->id != event.call) return;
  const Time began = fabric_.survey->made;
  const bool asked_again = fabric_.next_survey != Time::max();
  fabric_.survey.reset();
  fabric_.surveyed_from = began;
  // Surveys load the switches, so they never take more than half the time.
  fabric_.earliest_survey = now_ + std::max(now_ - began, std::min(settings().every, fleet_.settings.fastest_poll));
  fabric_.next_survey = asked_again ? fabric_.earliest_survey : now_ + settings().every;

  topology_.take_survey(event.survey);
  fabric_.watch.take(fabric_.graph, event.survey, fleet_.catalog->thresholds(), now_);
  for (const auto& [port, text] : event.survey.optics) fabric_.optics[port] = text;
  finder_.find_switch_faults();
  finder_.find_link_faults();

  bool unsettled = std::ranges::any_of(fabric_.watch.troubles(), [&](const auto& each) {
    return each.second.surveys <= 2 || now_ <= each.second.since + policy().settle;
  });
  faults_.advance_all(event.jobs);
  for (const auto& [id, fault] : fabric_.faults) {
    const bool coming_up = fault.in<phase::Validating>() && !fault.sound_since;
    unsettled = unsettled || (coming_up && now_ < fault.phase_since + policy().validation.timeout);
  }
  if (unsettled)
    fabric_.next_survey = std::min(fabric_.next_survey, std::max(fabric_.earliest_survey, now_ + policy().settle / 2));
  if (fabric_.watch.troubles().empty() && event.survey.optics.empty() && fabric_.faults.empty()) fabric_.optics.clear();
}

}  // namespace gpumend
