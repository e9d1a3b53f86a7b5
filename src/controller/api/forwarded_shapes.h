#pragma once

#include "codec/schema.h"

// Descriptions of the JSON that the API forwards from other code. See ForwardedJson in reply.h.
namespace gpumend {

// What 'gpumend diagnose --json' prints, and its plain form as `text`.
struct DiagnoseShape {};
void fields(codec::Describer& field, DiagnoseShape&);

// What became of one node that submitted evidence is about.
struct SubmittedNode {
  enum class Outcome : std::uint8_t { checking, recorded };

  NodeName node;
  Outcome outcome = Outcome::recorded;
};
constexpr auto names_of(SubmittedNode::Outcome) { return words("checking", "recorded"); }
template <class Visitor>
void fields(Visitor& field, SubmittedNode& value) {
  field("node", value.node);
  field("outcome", value.outcome);
}

// DiagnoseShape, and a list of SubmittedNode as `nodes`.
struct SubmissionShape {};
void fields(codec::Describer& field, SubmissionShape&);

// What 'gpumend replay --json' prints when it sweeps no setting.
struct ReplayShape {};
void fields(codec::Describer& field, ReplayShape&);

// An object whose keys are not described.
struct AnyObjectShape {};
inline void fields(codec::Describer&, AnyObjectShape&) {}

}  // namespace gpumend
