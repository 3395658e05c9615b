import { describeFailure, type ResultSummary } from './result.ts';

// A result has a gap if its matches are not the whole and current answer. Every report and notification shows the gaps
// before the matches, so that a failure never reads as "no matches", and an old answer never reads as current.

export interface Gap {
  /** A result that is in several of these states gets the first. Pending means that a run is due and has not ended. */
  state: 'Failed' | 'Overdue' | 'Pending' | 'Partial';
  /** It says what is wrong, and what that means for the matches. It may quote a script or a cluster. */
  message: string;
}

type GapFields = Pick<
  ResultSummary,
  'status' | 'reason' | 'failureMessage' | 'stale' | 'overdue' | 'partial' | 'lastSuccessTime' | 'counts' | 'errors'
> &
  Partial<Pick<ResultSummary, 'kind' | 'conditions' | 'schedule'>>;

/** Whether it is a scheduled Action whose selection fails now. Any other that is Failed has only had a run that failed. */
export function failsToSelect({ schedule }: Pick<ResultSummary, 'schedule'>): boolean {
  return schedule !== undefined && schedule.waitingCount === undefined;
}

function describeAnswer({ status, stale, lastSuccessTime }: GapFields): string {
  if (!stale && status !== 'Provisioned') return 'There is no answer.';
  return `The answer is that of an earlier run${lastSuccessTime ? `, at ${lastSuccessTime}` : ''}.`;
}

/** An Action that has taken a turn has runs to tell of, and no answer that could be missing. */
function describeFailed(result: GapFields): string {
  const cause = [result.reason, result.failureMessage?.replace(/\.$/, '')].filter(Boolean).join(': ');
  if (failsToSelect(result)) return `${cause}. Its selection fails, so no run can write, and what waits is unknown.`;
  if (result.schedule) return `Its last run failed with ${cause}.`;
  return result.conditions ? `${cause}.` : `${cause}. ${describeAnswer(result)}`;
}

function describeOverdue(result: GapFields): string {
  return result.schedule ? 'A run may be late, and what waits may have changed.' : describeAnswer(result);
}

/** An Action that a worker has not seen yet may have a schedule, and then no run is due. */
function describePending(result: GapFields): string {
  return result.kind === 'Action' ? 'No worker has taken it up yet.' : `A run is due. ${describeAnswer(result)}`;
}

/** Returns undefined for a whole and current answer, and for a result that is being removed or has been. */
export function findGap(result: GapFields): Gap | undefined {
  const { status, overdue, partial, counts, errors } = result;
  if (status === 'Failed') {
    const late = overdue ? ' No worker has tried again in time.' : '';
    return { state: 'Failed', message: describeFailed(result) + late };
  }
  if (overdue) return { state: 'Overdue', message: `No worker has answered in time. ${describeOverdue(result)}` };
  if (status === 'Provisioning') return { state: 'Pending', message: describePending(result) };
  if (status !== 'Provisioned' || !partial) return undefined;
  const count = counts?.errors ?? errors.length;
  // A lookup or an aggregate script does not see the objects of a broken file either.
  const doubt = counts?.unjudged ? 'matches may be missing or wrong' : 'there may be more matches';
  const example = errors[0] ? ` The first error is: ${describeFailure(errors[0])}` : '';
  return {
    state: 'Partial',
    message: `${count === 1 ? '1 object was' : `${count} objects were`} not judged, so ${doubt}.${example}`,
  };
}
