import type { ActionItem } from './action.ts';
import type { KubeObject } from './object.ts';
import { getActionItems, type Match, type ResultSummary, type Status, type Result as StoredResult } from './result.ts';

/** The server's object from an Action on a named object, or `items` from an Action on matches. */
export type ActionResult = Partial<KubeObject> & { items?: ActionItem[] };

interface ResultFields extends Omit<StoredResult, 'result'> {
  /** Of an Action: the server's object without Secret values, or `items`, which tells what became of each match. */
  result?: ActionResult;
}

interface ProvisionedResult extends ResultFields {
  status: 'Provisioned';
  /** Of an Action, the objects that its last run chose. Of a SyncSet, what its `when` matched. Empty if it has no selectors. */
  matches: Match[];
}

interface UnprovisionedResult extends ResultFields {
  status: Exclude<Status, 'Provisioned'>;
}

/** The state of one definition on one cluster. It is sure to have `matches` only once `status` is Provisioned. */
export type Result = ProvisionedResult | UnprovisionedResult;

/** Returns a result as the libraries give it. A write does not record `matches`, so they are filled in here. */
export function toPublicResult(stored: StoredResult): Result {
  const result = stored as ResultFields;
  if (result.status !== 'Provisioned' || result.matches) return result as Result;
  const items = getActionItems(stored) ?? [];
  const matches = items.map(({ outcome: _outcome, reason: _reason, message: _message, ...match }) => match);
  return { ...result, status: 'Provisioned', matches };
}

/** Returns a summary as the client gives it, in which `matchCount` is the length of the public result's `matches`. */
export function toPublicSummary(summary: ResultSummary): ResultSummary {
  if (summary.status !== 'Provisioned' || summary.matchCount !== undefined) return summary;
  return { ...summary, matchCount: Object.values(summary.outcomeCounts ?? {}).reduce((sum, count) => sum + count, 0) };
}
