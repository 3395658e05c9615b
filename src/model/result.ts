import type { ActionCondition } from './action.ts';
import type { ClusterRef } from './cluster.ts';
import type { Reason } from './errors.ts';
import type { JsonObject } from './json.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from './object.ts';
import type { InventoryEntry, SyncSetInstance } from './sync-status.ts';

export type Status = 'Provisioning' | 'Provisioned' | 'Failed' | 'Removing' | 'Removed';

export type Health = 'Healthy' | 'Suspended' | 'Progressing' | 'Missing' | 'Degraded' | 'Unknown';

/** Where an object stands in a file. */
export interface FilePlace {
  file: string;
  line: number;
  /** Only where objects of one name share a line, as in minified JSON: 2 for the second of them. */
  ordinal?: number;
  /** Only where `file` and `line` are a kustomize patch's: where the manifest that it patches stands. */
  base?: FilePlace;
}

export interface Match extends ObjectRef {
  uid?: string;
  message?: string;
  /** Only from a health policy. */
  health?: Health;
  /** Only with `collectResources`: the object, without managedFields or Secret values. */
  resource?: JsonObject;
  /** Only from files. It tells apart manifests of one name, and is in no hash. */
  source?: FilePlace;
  /** Only from an Action that is tried without a worker: the merge patch that its transform makes, with Secret values masked. */
  patch?: JsonObject;
}

/**
 * Why an object has no verdict: a script failed on it, or it is in a file and could not be given to the policy.
 * A script that is given all the objects at once names no object, and nor does a manifest that cannot be read.
 */
export interface ScriptFailure extends Partial<ObjectRef> {
  /** Of the script's line that failed, or else of the manifest. */
  file: string;
  line?: number;
  /** Of the object that a script failed on, if it is from a file. */
  source?: FilePlace;
  message: string;
}

export interface Counts {
  /** Objects that passed a selector's kind, namespace, name and label filters. */
  listed: number;
  matched: number;
  errors: number;
  /** Listed objects that were skipped because they are being deleted. Absent when there are none. */
  terminating?: number;
  /** Of `errors`, the broken manifests and the near misses in files. Absent when there are none. */
  unjudged?: number;
}

export interface Classification {
  /** Whether the cluster meets the Classifier's constraints. */
  matching: boolean;
  /** The Classifier's labels if it does, and otherwise none. */
  labels: Record<string, string>;
  message?: string;
}

export interface Answer {
  /** Sorted by group, kind, namespace and name, each object once. Differing manifests of one name are each an object. */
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
  /** Some objects were not judged, and `errors` names them. On a worker they keep their last verdict. Do not act on `matches`. */
  partial?: true;
  /** The first 100; `counts.errors` is the true number. */
  errors: ScriptFailure[];
  /** Of the latest run. Absent until there is one, and when it failed before it had listed everything. */
  counts?: Counts;
  /** Of a policy whose aggregate script reads several kinds: how many objects of each kind are in `counts.listed`. */
  listedByKind?: Record<string, number>;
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
  /** What a person should know, such as that a namespace does not exist, or that an Action had run before. */
  warnings?: string[];
  /** Only from a dry run. */
  plan?: PlanStep[];
}

/** A result without its lists of matches. */
export interface ResultSummary extends Omit<Result, 'matches' | 'unconfirmedMatches'> {
  /** The length of the result's `matches`. It is absent when they are, so an unknown answer never counts as 0. */
  matchCount?: number;
}

/** `count` is for a result whose `matches` have not been read. */
export function summarizeResult(
  { matches, unconfirmedMatches: _unconfirmed, ...summary }: Result,
  count?: number,
): ResultSummary {
  return matches ? { ...summary, matchCount: count ?? matches.length } : summary;
}

export const MAX_REPORTED_ERRORS = 100;

/** An object and, if it is from a file, where it stands. */
export interface ManifestRef extends ObjectRef {
  source?: FilePlace;
}

export function toManifestRef(object: KubeObject, source: FilePlace | undefined): ManifestRef {
  return source ? { ...toObjectRef(object), source } : toObjectRef(object);
}

/** An `objectKey` that also tells apart the manifests of one name in different places. */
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
