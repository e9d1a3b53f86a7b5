#include "engine/link/surveys.h"

#include "engine/node/node_links.h"

namespace gpumend {
namespace {

constexpr std::size_t optics_at_once = 16;

}  // namespace

void Surveys::tend() {
  const bool has_fabric = settings().enabled || !fabric_.links().empty() || !fabric_.incidents.open().empty();
  if (has_fabric) {
    if (const auto call = schedule_.under_way(); call && now_ >= call->expires)
      take({call->id, {.failures = {"the survey never answered"}}});
    if (schedule_.is_due(now_)) begin_survey();
  }
  schedule_.set_wake(has_fabric);
}

void Surveys::begin_survey() {
  effect::SurveyFabric survey{.call = out_.new_call()};
  // The optics are read before a port is disabled, since that puts its light out.
  const auto read = [&](const Link& link, bool afresh) {
    if (afresh) optics_.forget(link);
    for (const Port* end : {&link.near, &link.far}) {
      if (observed(link.source) && optics_.of(*end) == nullptr && survey.optics.size() < optics_at_once)
        survey.optics.push_back(*end);
    }
  };
  for (const NodeName& node : optics_.take_wanted()) {
    for (const Link* link : suspect_links(fleet_, fleet_.nodes.at(node))) read(*link, true);
  }
  for (const auto& [id, fault] : fabric_.incidents.open()) {
    if (!fault.before_acting() || fault.closed || !fault.link) continue;
    survey.with_jobs = true;
    if (!fault.in<phase::AwaitingApproval>()) read(*fault.link, false);
  }
  for (const auto& [id, trouble] : watch_.troubles()) {
    const Link& link = fabric_.links().at(id);
    // The optical power of a link means nothing while its node is being restarted.
    const auto node = link.node ? fleet_.nodes.find(*link.node) : fleet_.nodes.end();
    const bool in_repair = node != fleet_.nodes.end() && out_of_service(node->second.record);
    const bool own_doing = link.state == LinkState::disabled;
    if (trouble.surveys == 1 && !in_repair && !own_doing && !fabric_.incidents.suspects().contains(link.near.device))
      read(link, true);
  }
  schedule_.begin({survey.call, now_, now_ + settings().longest_survey});
  out_.request(std::move(survey), Access::read_only);
}

void Surveys::take(const event::Surveyed& event) {
  if (const auto call = schedule_.under_way(); !call || call->id != event.call) return;
  schedule_.end(now_, settings().every, fleet_.settings.fastest_poll);

  topology_.take_survey(event.survey);
  watch_.take(fabric_.graph(), event.survey, fleet_.catalog->thresholds(), now_);
  optics_.take(event.survey);
  finder_.find_switch_faults();
  finder_.find_link_faults();

  const bool has_new_trouble = any_trouble_is_new();
  faults_.advance_all(event.jobs);
  if (has_new_trouble || any_link_is_coming_up()) schedule_.ask_by(now_ + policy().settle / 2);
  if (watch_.troubles().empty() && event.survey.optics.empty() && fabric_.incidents.open().empty())
    optics_.forget_all();
}

bool Surveys::any_trouble_is_new() const {
  return std::ranges::any_of(watch_.troubles(), [&](const auto& each) {
    return each.second.surveys <= 2 || now_ <= each.second.since + policy().settle;
  });
}

bool Surveys::any_link_is_coming_up() const {
  return std::ranges::any_of(fabric_.incidents.open(), [&](const auto& each) {
    const LinkIncident& fault = each.second;
    return fault.in<phase::Validating>() && !fault.sound_since &&
           now_ < fault.phase_since + policy().validation.timeout;
  });
}

}  // namespace gpumend
