import type { ActionCondition, ActionItem, ScheduleStatus, WaitingObject } from './action.ts';
import type { ClusterRef } from './cluster.ts';
import type { Reason } from './errors.ts';
import { prefixPlace } from './errors.ts';
import { groupBy } from './group-by.ts';
import type { JsonObject } from './json.ts';
import { describeObject, type KubeObject, type ObjectRef, objectKey, toObjectRef } from './object.ts';
import type { Severity } from './policy-info.ts';
import type { InventoryEntry, SyncSetInstance } from './sync-status.ts';

// Defines what moonsieve reports. An `Outcome` is what one run of a policy found. A `Result` is what users see and the
// store keeps: the latest outcome, combined with the last good answer if that run failed.

export type Status = 'Provisioning' | 'Provisioned' | 'Failed' | 'Removing' | 'Removed';

export type Health = 'Healthy' | 'Suspended' | 'Progressing' | 'Missing' | 'Degraded' | 'Unknown';

/** Where an object stands in a file. */
export interface FilePlace {
  file: string;
  line: number;
  /** It is set only where objects of one name share a line, as in minified JSON, and is 2 for the second of them. */
  ordinal?: number;
  /** If `file` and `line` are those of a kustomize patch, this is the place of the manifest that it patches. */
  base?: FilePlace;
}

/** The workload that controls an object, in the object's own namespace. */
export interface Owner {
  kind: string;
  name: string;
}

/** An object that a policy selected. */
export interface Match extends ObjectRef {
  uid?: string;
  message?: string;
  /** Only a health policy sets it. */
  health?: Health;
  /** With `collectResources`, this is the object without managedFields or Secret values. */
  resource?: JsonObject;
  /** It is set only for an object from a file. It tells apart manifests of one name, and is in no hash. */
  source?: FilePlace;
  /** For a Deployment's Pod this is the Deployment, and not its ReplicaSet. It is in no hash. */
  owner?: Owner;
  /** From a worker, this is the time at which the object began to match, in RFC 3339. It is in no hash. */
  since?: string;
  /** In `excepted`, this names the Exception that covers the object. Of several, it is the first by name. */
  exception?: string;
  /** These Exceptions cover the object too. */
  otherExceptions?: string[];
  /**
   * When an Action is tried without a worker, this is the merge patch that its transform makes, with Secret values
   * masked.
   */
  patch?: JsonObject;
}

/**
 * Says why an object was not judged: a script failed on it, or it is in a file and could not be given to the policy. It
 * names no object if the script was given all the objects at once, or if the manifest could not be read.
 */
export interface ScriptFailure extends Partial<ObjectRef> {
  /** `file` and `line` point at the script's line that failed, or else at the manifest. */
  file: string;
  line?: number;
  /** The place of the object that a script failed on, if that is from a file. */
  source?: FilePlace;
  message: string;
}

export function describeFailure({ kind, namespace, name = '', message, ...place }: ScriptFailure): string {
  return prefixPlace(kind ? `${message}, on ${describeObject({ kind, namespace, name })}` : message, place);
}

export interface Counts {
  /** The number of objects that passed a selector's kind, namespace, name and label filters. */
  listed: number;
  matched: number;
  /** The number of objects that would match but for an Exception. It is absent when there are none. */
  excepted?: number;
  errors: number;
  /**
   * The number of listed objects that were skipped because they are being deleted. It is absent when there are none.
   */
  terminating?: number;
  /**
   * How many of `errors` are broken manifests, or objects in files whose type narrowly misses a selector's. It is
   * absent when there are none.
   */
  unjudged?: number;
}

export interface Classification {
  /** Whether the cluster meets the Classifier's constraints. */
  matching: boolean;
  /** The Classifier's labels if the cluster matches, and otherwise none. */
  labels: Record<string, string>;
  message?: string;
}

export interface Answer {
  /**
   * They are sorted by group, kind, namespace and name, and have each object once. Manifests that share a name but
   * differ count as separate objects.
   */
  matches: Match[];
  /** These would match but for an Exception. They are sorted in the same way, and absent when there are none. */
  excepted?: Match[];
  classification?: Classification;
}

/** What a dry run would do about one object. */
export interface PlanStep extends ObjectRef {
  /** An Action gives the UID of each object that exists already. */
  uid?: string;
  /** The action is Create, Update, Unchanged, Patch, Delete, Release or the like. Later releases may add more. */
  action: string;
  /** For a scheduled Action, this is the due time of the run that would make the write, in RFC 3339. */
  time?: string;
  /** The outcome is Succeeded if the API server accepts the dry run. */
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
  /** These two are the policy's, if it states them. */
  severity?: Severity;
  category?: string;
  /** The hash of the definition as it was last submitted. */
  hash: string;
  status: Status;
  /** The `hash` that gave `matches`. */
  observedHash?: string;
  /** The hash of the answer. It changes only when `matches`, `excepted` or `classification` really change. */
  resultHash?: string;
  /** `matches` are those of an earlier run. Do not act on them. */
  stale?: true;
  /** No worker has confirmed this result for longer than it should take, so the cluster may have changed. Do not act on it. */
  overdue?: true;
  /** Some objects were not judged, and `errors` names them. On a worker they keep their last verdict. Do not act on `matches`. */
  partial?: true;
  /** It lists the first 100 errors. `counts.errors` is the true number. */
  errors: ScriptFailure[];
  /**
   * The counts of the latest run. They are absent before the first run, and if the run failed before it had listed
   * everything.
   */
  counts?: Counts;
  /** If an aggregate script reads several kinds, this says how many objects of each kind are in `counts.listed`. */
  listedByKind?: Record<string, number>;
  reason?: Reason;
  failureMessage?: string;
  /**
   * If a script failed on some objects, these are its matches among the others. They help in debugging, and are not an
   * answer.
   */
  unconfirmedMatches?: Match[];
  /** The number of runs in a row that have failed on a worker. */
  attempts?: number;
  /** The time, in RFC 3339, at which a stored definition last completed on this cluster. */
  lastSuccessTime?: string;
  /** For a SyncSet, this lists every object that it now tracks on the cluster. */
  inventory?: InventoryEntry[];
  /** For a SyncSet with `deploymentType: Local` content, this lists what it tracks in the management cluster. */
  localInventory?: InventoryEntry[];
  syncSetInstance?: SyncSetInstance;
  /** For an Action, this has its Completed condition. */
  conditions?: ActionCondition[];
  /**
   * For an Action, this is the server's object without Secret values, or `items`, which tells what became of each
   * match.
   */
  result?: JsonObject;
  /** Only a scheduled Action has this. Its `conditions` and `result` are then those of its last run. */
  schedule?: ScheduleStatus;
  /** These are the first 1,000 of the objects in `schedule.waitingCount`. Those that are written to soonest come first. */
  waiting?: WaitingObject[];
  /** What a person should know, such as that a namespace does not exist, or that an Action had run before. */
  warnings?: string[];
  /** Only a dry run sets it. */
  plan?: PlanStep[];
}

/** What a summary has in place of a result's lists. */
export interface SummaryCounts {
  /** The length of the result's `matches`. It is absent when they are, so an unknown answer never counts as 0. */
  matchCount?: number;
  /** For an Action on matches, this says how many of its `items` had each outcome. The summary then has no `result`. */
  outcomeCounts?: Partial<Record<ActionItem['outcome'], number>>;
}

/** A result without the lists that grow with the number of matches. */
export interface ResultSummary
  extends Omit<Result, 'matches' | 'excepted' | 'unconfirmedMatches' | 'waiting'>,
    SummaryCounts {}

/** Whether the definition is being taken off the result's cluster, or has been. */
export function isLeaving({ status }: Pick<Result, 'status'>): boolean {
  return status === 'Removing' || status === 'Removed';
}

/** Returns what became of each match of an Action. An object that an Action wrote may have `items` too, but has a `kind`. */
export function getActionItems({ result }: Pick<Result, 'result'>): ActionItem[] | undefined {
  return result && !result.kind ? (result.items as unknown as ActionItem[]) : undefined;
}

export function countOutcomes(items: readonly ActionItem[]): SummaryCounts['outcomeCounts'] {
  return Object.fromEntries(
    Array.from(
      groupBy(items, ({ outcome }) => outcome),
      ([outcome, group]) => [outcome, group.length],
    ),
  );
}

/** `known` gives the counts for a result whose lists have not been read, and are empty. */
export function summarizeResult(whole: Result, known: SummaryCounts = {}): ResultSummary {
  const {
    matches,
    excepted: _excepted,
    unconfirmedMatches: _unconfirmed,
    waiting: _waiting,
    result,
    ...summary
  } = whole;
  const items = getActionItems(whole);
  return {
    ...summary,
    ...(matches && { matchCount: known.matchCount ?? matches.length }),
    ...(items ? { outcomeCounts: known.outcomeCounts ?? countOutcomes(items) } : result && { result }),
  };
}

export const MAX_REPORTED_ERRORS = 100;

/** An object and, if it is from a file, where it stands. */
export interface ManifestRef extends ObjectRef {
  source?: FilePlace;
}

export function toManifestRef(object: KubeObject, source: FilePlace | undefined): ManifestRef {
  return source ? { ...toObjectRef(object), source } : toObjectRef(object);
}

/** Works like `objectKey`, but also tells apart manifests that share a name and stand in different places. */
export function manifestKey(ref: ManifestRef): string {
  const { source } = ref;
  return source
    ? `${objectKey(ref)}\0${source.file}\0${String(source.line).padStart(10)}\0${source.ordinal ?? 1}`
    : objectKey(ref);
}

/** What one run of one selection found, before it is combined with the runs before it. */
export type Outcome = CompletedOutcome | Failure;

export interface CompletedOutcome {
  answer: Answer;
  errors: ScriptFailure[];
  counts: Counts;
  listedByKind?: Result['listedByKind'];
  warnings?: string[];
  /** Under `onError: Skip`, the `objectKey` of every object that a script failed on and no other selector matched. */
  undecided: string[];
  /**
   * If the caller asked for it, this maps the `objectKey` of every object in `counts.listed` to whether it is
   * terminating.
   */
  listed?: Map<string, boolean>;
  /**
   * It comes with `listed`, and has what the selectors selected, which an aggregate script can neither add to nor
   * alter.
   */
  selected?: SelectedObject[];
}

/** A selected object, with the state that it had when it was judged. */
export interface SelectedObject {
  match: Match;
  resourceVersion?: string;
  /** The object's creationTimestamp. */
  created?: string;
  terminating?: boolean;
}

/** A run that gave no answer. */
export interface Failure {
  reason: Reason;
  message: string;
  errors?: ScriptFailure[];
  counts?: Counts;
  unconfirmedMatches?: Match[];
}
