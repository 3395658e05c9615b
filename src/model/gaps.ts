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
>;

function describeAnswer({ status, stale, lastSuccessTime }: GapFields): string {
  if (!stale && status !== 'Provisioned') return 'There is no answer.';
  return `The answer is that of an earlier run${lastSuccessTime ? `, at ${lastSuccessTime}` : ''}.`;
}

/** Returns undefined for a whole and current answer, and for a result that is being removed or has been. */
export function findGap(result: GapFields): Gap | undefined {
  const { status, reason, failureMessage, overdue, partial, counts, errors } = result;
  if (status === 'Failed') {
    const late = overdue ? ' No worker has tried again in time.' : '';
    const cause = [reason, failureMessage?.replace(/\.$/, '')].filter(Boolean).join(': ');
    return { state: 'Failed', message: `${cause}. ${describeAnswer(result)}${late}` };
  }
  if (overdue) return { state: 'Overdue', message: `No worker has answered in time. ${describeAnswer(result)}` };
  if (status === 'Provisioning') return { state: 'Pending', message: `A run is due. ${describeAnswer(result)}` };
  if (status !== 'Provisioned' || !partial) return undefined;
  const count = counts?.errors ?? errors.length;
  const example = errors[0] ? ` The first error is: ${describeFailure(errors[0])}` : '';
  return {
    state: 'Partial',
    message: `${count === 1 ? '1 object was' : `${count} objects were`} not judged, so there may be more matches.${example}`,
  };
}
