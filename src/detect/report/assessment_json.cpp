#include "codec/model_fields.h"
#include "detect/report/advice.h"
#include "detect/report/report.h"

namespace gpumend {
namespace {

using codec::Json;
using codec::to_json;

Json quote(const Signal& signal) {
  return {{"file", signal.file},           {"line", signal.line},
          {"count", signal.count},         {"text", signal.text},
          {"signature", signal.signature}, {"xid", to_json(signal.xid)},
          {"sxid", to_json(signal.sxid)},  {"pci", to_json(signal.component.pci)},
          {"process", signal.process},     {"node", signal.host.empty() ? Json() : Json(signal.host)},
          {"detail", signal.detail}};
}

Json describe(const Catalog& catalog, const Diagnosis& diagnosis) {
  Json evidence = Json::array();
  for (const Signal& signal : diagnosis.evidence) evidence.push_back(quote(signal));
  const Signature* signature = catalog.find(diagnosis.signature);
  return {{"signature", diagnosis.signature},
          {"verdict", to_json(diagnosis.verdict)},
          {"action", to_json(diagnosis.action())},
          {"node", diagnosis.host.empty() ? Json() : Json(diagnosis.host)},
          {"component", to_json(diagnosis.component)},
          {"ranks", diagnosis.ranks},
          {"victim_ranks", diagnosis.victim_ranks},
          {"hosts", diagnosis.hosts},
          {"summary", diagnosis.summary},
          {"explanation", signature != nullptr ? signature->explanation : ""},
          {"next_step", next_step(catalog, diagnosis)},
          {"ladder", to_json(diagnosis.ladder)},
          {"victims", to_json(diagnosis.victims)},
          {"evidence", std::move(evidence)}};
}

}  // namespace

Json assessment_json(const Catalog& catalog, const Assessment& assessment) {
  Json diagnoses = Json::array();
  for (const Diagnosis& diagnosis : assessment.diagnoses) diagnoses.push_back(describe(catalog, diagnosis));
  Json ignored = Json::array();
  for (const Signal& signal : assessment.ignored) {
    ignored.push_back(quote(signal));
    ignored.back()["why"] = why_ignored(catalog, signal);
  }
  return {{"schema", 1},
          {"verdict", to_json(assessment.verdict)},
          {"action", to_json(assessment.action)},
          {"xids", to_json(assessment.xids)},
          {"diagnoses", std::move(diagnoses)},
          {"ignored", std::move(ignored)},
          {"notes", assessment.notes},
          {"sources", assessment.sources}};
}

}  // namespace gpumend
