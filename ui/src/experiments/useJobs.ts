/** The experiments that were started on a run, and how to start and stop one. */

import { useEffect, useState } from "preact/hooks";
import { withSecret } from "../data/secret";
import { session } from "../data/session";
import { type ApiError, query, request } from "../data/source";
import type { Job } from "../data/types";

const POLL_MS = 250;

export const mayExperiment = () => session.value?.may_experiment === true;

export interface Jobs {
  /** The latest of this action at this span. */
  of: (action: Job["action"]) => Job | undefined;
  start: (action: Job["action"], order?: object) => void;
  stop: (action: Job["action"]) => void;
  refusal: ApiError | null;
}

export function useJobs(run: string, span: string | null): Jobs {
  const [jobs, setJobs] = useState<Job[]>([]);
  const [refusal, setRefusal] = useState<ApiError | null>(null);
  const allowed = mayExperiment();
  const ask = (params: Record<string, string | null>, init?: RequestInit) =>
    request<Job[]>(`experiments${query({ run, ...params })}`, withSecret(init)).then((found) => {
      setJobs(found);
      setRefusal(null);
    }, setRefusal);

  useEffect(() => void (allowed && ask({})), [run, allowed]);
  useEffect(() => {
    if (!jobs.some((job) => job.is_running)) return;
    const timer = setTimeout(() => ask({}), POLL_MS);
    return () => clearTimeout(timer);
  }, [jobs, refusal]);

  return {
    of: (action) => jobs.find((job) => job.action === action && job.span === span),
    start: (action, order) =>
      ask({}, { method: "POST", body: JSON.stringify({ action, run, span, ...order }) }),
    stop: (action) => ask({ span, action }, { method: "DELETE" }),
    refusal,
  };
}
