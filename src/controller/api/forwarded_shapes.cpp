#include "controller/api/forwarded_shapes.h"

#include "codec/model_fields.h"
#include "simulation/replay/outcome.h"

// In these lists only the type of each value matters.
namespace gpumend {
namespace {

struct QuotedLineShape {};
void fields(codec::Describer& field, QuotedLineShape&) {
  field("file", std::string());
  field("line", std::uint64_t{});
  field("count", std::uint64_t{});
  field("text", std::string());
  field("signature", std::string());
  field("xid", std::optional<unsigned>());
  field("sxid", std::optional<unsigned>());
  field("pci", std::optional<PciAddress>());
  field("process", std::string());
  field("node", std::optional<std::string>());
  field("detail", std::string());
}

struct IgnoredLineShape : QuotedLineShape {};
void fields(codec::Describer& field, IgnoredLineShape& value) {
  fields(field, static_cast<QuotedLineShape&>(value));
  field("why", std::string());
}

struct DiagnosisShape {};
void fields(codec::Describer& field, DiagnosisShape&) {
  const Diagnosis diagnosis;
  field("signature", diagnosis.signature);
  field("verdict", diagnosis.verdict);
  field("action", Action{});
  field("node", std::optional<std::string>());
  field("component", diagnosis.component);
  field("ranks", diagnosis.ranks);
  field("victim_ranks", diagnosis.victim_ranks);
  field("hosts", diagnosis.hosts);
  field("summary", diagnosis.summary);
  field("explanation", std::string());
  field("next_step", std::string());
  field("ladder", diagnosis.ladder);
  field("victims", diagnosis.victims);
  field("evidence", std::vector<QuotedLineShape>());
}

// `Figure` is a mean, or the two ends of an interval.
template <class Figure>
struct LossesShape {};
template <class Figure>
void fields(codec::Describer& field, LossesShape<Figure>&) {
  for (const std::string_view key : names_of(replay::Loss{})) field(key, Figure{});
}

template <class Figure>
struct MeasuresShape {};
template <class Figure>
void fields(codec::Describer& field, MeasuresShape<Figure>&) {
  for (const std::string_view key : names_of(replay::Measure{})) field(key, Figure{});
  field.sometimes("times_oracle", Figure{});
  field("lost_to", LossesShape<Figure>());
}

struct ReplayedPolicyShape : MeasuresShape<double> {};
void fields(codec::Describer& field, ReplayedPolicyShape& value) {
  field("name", std::string());
  fields(field, static_cast<MeasuresShape<double>&>(value));
  field("intervals", MeasuresShape<std::array<double, 2>>(), "The low and the high end of each figure");
}

}  // namespace

void fields(codec::Describer& field, DiagnoseShape&) {
  field("schema", unsigned{});
  field("verdict", Verdict{});
  field("action", Action{});
  field("xids", std::vector<unsigned>());
  field("diagnoses", std::vector<DiagnosisShape>());
  field("ignored", std::vector<IgnoredLineShape>());
  field("notes", std::vector<std::string>());
  field("sources", std::vector<std::string>());
  field("text", std::string(), "What 'gpumend diagnose' prints");
}

void fields(codec::Describer& field, SubmissionShape&) {
  DiagnoseShape diagnosed;
  fields(field, diagnosed);
  field("nodes", std::vector<SubmittedNode>());
}

void fields(codec::Describer& field, ReplayShape&) {
  field("schema", unsigned{});
  field("trace", std::string());
  field("generated", bool{});
  field("faults", std::uint64_t{});
  field("nodes", std::uint64_t{});
  field("days", double{});
  field("first_seed", std::uint64_t{});
  field("seeds", std::uint64_t{});
  field("changes", std::vector<std::string>());
  field("assumptions", std::vector<std::string>());
  field("notes", std::vector<std::string>());
  field("policies", std::vector<ReplayedPolicyShape>());
}

}  // namespace gpumend
