import { Phrase } from "../common/states";
import type { Job } from "../data/types";
import { cost, plural } from "../format";
import type { Jobs } from "./useJobs";

export const spending = ({ calls, cost_usd }: { calls: number; cost_usd: number | null }) =>
  `${plural(calls, "call")}, ${cost_usd === null ? "cost unknown" : cost(cost_usd)}`;

export function Refused({ message, hint }: { message: string; hint: string | null }) {
  return (
    <p class="failure" role="alert">
      <Phrase text={hint ? `${message}; ${hint}` : message} />
    </p>
  );
}

/** How far a job is, or why it failed. */
export function Progress({ jobs, action }: { jobs: Jobs; action: Job["action"] }) {
  const job = jobs.of(action);
  if (job?.error) return <Refused message={job.error} hint={job.hint} />;
  if (!job?.is_running) return null;
  return (
    <div role="status">
      {job.said && <p class="muted">{job.said}</p>}
      <p class="controls">
        {job.calls ? `${spending(job)} so far` : "Running…"}
        <button onClick={() => jobs.stop(action)}>Stop</button>
      </p>
    </div>
  );
}
