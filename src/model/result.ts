import type { ActionCondition } from './action.ts';
import type { ClusterRef } from './cluster.ts';
import type { Reason } from './errors.ts';
import type { JsonObject } from './json.ts';
import type { ObjectRef } from './object.ts';
import type { InventoryEntry, SyncSetInstance } from './sync-status.ts';

export type Status = 'Provisioning' | 'Provisioned' | 'Failed' | 'Removing' | 'Removed';

export type Health = 'Healthy' | 'Suspended' | 'Progressing' | 'Missing' | 'Degraded' | 'Unknown';

export interface Match extends ObjectRef {
  uid?: string;
  message?: string;
  /** Only from a health policy. */
  health?: Health;
  /** Only with `collectResources`: the object, without managedFields or Secret values. */
  resource?: JsonObject;
}

/** A script's failure. One in a script that is given all the objects at once names no object. */
export interface ScriptFailure extends Partial<ObjectRef> {
  file: string;
  line?: number;
  message: string;
}

export interface Counts {
  /** Objects that passed a selector's kind, namespace, name and label filters. */
  listed: number;
  matched: number;
  errors: number;
  /** Listed objects that were skipped because they are being deleted. Absent when there are none. */
  terminating?: number;
}

export interface Classification {
  /** Whether the cluster meets the Classifier's constraints. */
  matching: boolean;
  /** The Classifier's labels if it does, and otherwise none. */
  labels: Record<string, string>;
  message?: string;
}

export interface Answer {
  /** Sorted by group, kind, namespace and name, each object once. */
  matches: Match[];
  classification?: Classification;
}

/** What a dry run would do about one object. */
export interface PlanStep extends ObjectRef {
  /** Such as Create, Update, Unchanged, Patch, Delete or Release. Later releases may add more. */
  action: string;
  /** Succeeded if the server accepts it. */
  outcome: 'Pending' | 'Succeeded' | 'Skipped' | 'Failed';
  reason?: Reason;
  message?: string;
}

/** The state of one definition on one cluster: a Sveltos ClusterInfo with more fields. */
export interface Result extends Partial<Answer> {
  name: string;
  namespace?: string;
  kind: string;
  cluster: ClusterRef;
  /** Of the definition as last submitted. */
  hash: string;
  status: Status;
  /** The `hash` that gave `matches`. */
  observedHash?: string;
  /** Of the answer: it moves only when `matches` or `classification` really change. */
  resultHash?: string;
  /** `matches` are those of an earlier run. Do not act on them. */
  stale?: true;
  /** Under `onError: Skip`, some objects could not be judged and kept their last verdict. Do not act on `matches`. */
  partial?: true;
  /** The first 100; `counts.errors` is the true number. */
  errors: ScriptFailure[];
  /** Of the latest run. Absent until there is one, and when it failed before it had listed everything. */
  counts?: Counts;
  reason?: Reason;
  failureMessage?: string;
  /** When a script failed on some objects: what it matched among the others. A help in debugging, and not an answer. */
  unconfirmedMatches?: Match[];
  /** Failed runs in a row, on a worker. */
  attempts?: number;
  /** RFC 3339: when a stored definition last completed on this cluster. */
  lastSuccessTime?: string;
  /** Of a SyncSet: every object that it tracks on the cluster, as of now. */
  inventory?: InventoryEntry[];
  /** The same in the management cluster, if the set has content with `deploymentType: Local`. */
  localInventory?: InventoryEntry[];
  syncSetInstance?: SyncSetInstance;
  /** Of an Action: its Completed condition. */
  conditions?: ActionCondition[];
  /** Of an Action: the server's object without Secret values, or `items`, which tells what became of each match. */
  result?: JsonObject;
  /** What a person should know, such as that an Action had run before and sent nothing this time. */
  warnings?: string[];
  /** Only from a dry run. */
  plan?: PlanStep[];
}

export const MAX_REPORTED_ERRORS = 100;

/** What one run of one selection found, before it is combined with the runs before it. */
export type Outcome = Completed | Failure;

export interface Completed {
  answer: Answer;
  errors: ScriptFailure[];
  counts: Counts;
  /** Under `onError: Skip`, the `objectKey` of every object that a script failed on and no other selector matched. */
  undecided: string[];
  /** On request: the `objectKey` of every object in `counts.listed`, and whether it is in `counts.terminating`. */
  listed?: Map<string, boolean>;
  /** With `listed`: what the selectors selected, which an aggregate script can neither add to nor alter. */
  selected?: SelectedObject[];
}

/** A selected object, with the state that it had when it was judged. */
export interface SelectedObject {
  match: Match;
  resourceVersion?: string;
  /** Its creationTimestamp. */
  created?: string;
  terminating?: boolean;
}

export interface Failure {
  reason: Reason;
  message: string;
  errors?: ScriptFailure[];
  counts?: Counts;
  unconfirmedMatches?: Match[];
}
