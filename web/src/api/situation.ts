import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { type Live, byId, now, skew, useLive } from "./live";
import type { Approval, Breaker, Overview, Suspension, Ticket } from "./types";

/** What every view needs, read once for all of them. */
export interface Situation {
  overview: Live<Overview>;
  approvals: Live<Approval[]>;
  tickets: Live<Ticket[]>;
  breakers: Live<Breaker[]>;
}

export const SituationContext = createContext<Situation>({ overview: {}, approvals: {}, tickets: {}, breakers: {} });

export function useSituation(): Situation {
  return useContext(SituationContext);
}

export function useSituationReader(): Situation {
  const overview = useLive<Overview>("fleet");
  const time = overview.data?.time;
  skew.value = useMemo(() => (time === undefined ? 0 : Date.parse(time) - Date.now()), [time]);
  return {
    overview,
    approvals: useLive<Approval[]>("approvals", { after: (each) => each.repair.id }),
    tickets: useLive<Ticket[]>("tickets?state=open", { after: byId }),
    breakers: useLive<Breaker[]>("breakers?state=open", { after: byId }),
  };
}

export function inForce(
  overview: Overview | undefined,
  kind: Suspension["kind"],
  scope: string,
): Suspension | undefined {
  return overview?.suspensions.find(
    (each) => each.kind === kind && each.scope === scope && Date.parse(each.from) <= now(),
  );
}
