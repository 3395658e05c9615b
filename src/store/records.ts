import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { SerializedDefinition } from '../kinds/serialize.ts';
import type { NewEvent } from '../model/change-events.ts';
import type { Definition, DefinitionIdentity } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { NamedException } from '../model/exception.ts';
import type { PastRun } from '../model/history.ts';
import type { LabelRequirement, Labels } from '../model/labels.ts';
import type { NamespaceCounts } from '../model/namespace-counts.ts';
import { type ActionPlan, actionPlanSchema } from '../model/plan.ts';
import type { Failure, Result, SummaryCounts } from '../model/result.ts';
import type { WorkerInfo } from '../model/workers.ts';
import type { Writes } from '../model/writes.ts';
import type { Codec } from './commands.ts';

// These are the values in Redis. A record is JSON with a `version`. A change to its meaning takes a new version, so that
// an older release refuses it, and its codec keeps reading the versions before.

export interface DefinitionRecord
  extends DefinitionIdentity,
    Required<SerializedDefinition>,
    Pick<Definition, 'severity' | 'category' | 'uses' | 'exception' | 'schedule'> {
  hash: string;
  /** Its scripts may read `ms.cluster`. */
  readsCluster?: true;
  impersonate?: string;
  intervalMs?: number;
  watch?: boolean;
  writes?: Writes['type'];
  /** `spec.clusters`, as cluster ids. */
  clusters: string[];
  clusterSelector?: LabelRequirement[];
  /** The clusters that the spec selects but that were removed by name. The next submit clears the list. */
  dropped: string[];
  /** The whole definition was removed. The record stays for as long as its Removed results do. */
  removed?: true;
  /** The clusters that edits have added, and that must be Provisioned before the clusters that they dropped are pruned. */
  awaited?: string[];
  /** The last edit dropped clusters and left no target, so those clusters are not pruned. */
  stranded?: true;
  /** The last submit had a plan, so a target that has none, such as one that a label has added since, must not run. */
  planned?: true;
  /** This is never stored. It says why the real record cannot be read, and then only the identity here is true. */
  unreadable?: Failure;
}

export interface ClusterRecord {
  labels: Labels;
}

export interface WorkerRecord {
  worker: WorkerInfo;
  /** The worker counts as dead after this time, in milliseconds since 1970. */
  aliveUntil: number;
}

/** Why a PolicyReport could not be written or deleted. `namespace` is that of the first such report. */
export interface ReportFault extends Pick<Failure, 'reason' | 'message'> {
  namespace?: string;
}

/** What the last `report` job did for one definition. */
export interface PolicyProgress {
  /** The hash of what its reports were built from. */
  inputs?: string;
  /** The hash of their resourceVersions, if all of them were then as they should be. */
  versions?: string;
  /** When its result was first seen to be pending, in milliseconds since 1970. */
  pendingSince?: number;
  faults?: ReportFault[];
  /** It says why some of its matches are in no report. */
  withheld?: ReportFault;
}

/** What `report` jobs have done on one cluster. */
export interface ReportProgress {
  /** Every definition that may have reports there, by id. One that has no target any more is thus known to have been removed. */
  policies: Record<string, PolicyProgress>;
  /** The kinds in which the reports are written. */
  kinds: string[];
  /** When all the reports are next compared with the results, in milliseconds since 1970. */
  auditAt: number;
  /** The number of audits in a row that met a fault. */
  failures: number;
  /** A fault that belongs to none of the `policies`. */
  fault?: ReportFault;
  /** The reports could not be listed, so nothing is tried before the next audit. */
  isBlocked?: true;
}

/** What clients want of one definition on one cluster. The numbers are tokens. */
export interface DesiredState {
  /** It is new whenever the hash or the plan changes, or the target is added or dropped. A run for another generation is refused. */
  generation: number;
  /** The token of the latest submit. Only a run with a greater token answers that submit. */
  request: number;
  /** A submit named this cluster, so it stays a target whatever the spec says. */
  named?: true;
  removing?: true;
  /** The removal leaves on the cluster what the definition wrote. */
  orphan?: true;
  /** An edit of a Sync set began the removal. It waits for the definition's `awaited` clusters, unlike a `remove`. */
  byEdit?: true;
  /** The hash of the plan that an Action keeps to. */
  planHash?: string;
}

/** The `due` time of a target that only another submit runs again. */
export const NEVER = Number.MAX_SAFE_INTEGER;

/** What the last accepted run left beside its result. */
export interface RunState {
  generation: number;
  /** The run took this token before it read the cluster. A run with a smaller one is refused. */
  token: number;
  /** It counts the writes, so that two writes under one token differ. */
  revision: number;
  /** When to run again or, once Removed, to forget the target, in milliseconds since 1970. */
  due: number;
  /** The run left work under way and no result, so the stored result is still that of an earlier run. */
  waiting?: true;
  /** That earlier result is a failure, which is shown until the work is done. */
  failing?: true;
  /** The result is Removed. */
  removed?: true;
  impersonate?: string;
  /** The hash of the Exceptions that the run applied. It is absent if there were none. */
  exceptions?: string;
}

/** A result in which every list that grows with the number of matches is left empty, or is a count. */
export interface ResultRecord extends Omit<Result, 'matches' | 'excepted'>, Pick<SummaryCounts, 'outcomeCounts'> {
  /** How many matches are in the target's pages. It is absent if the result has no `matches`. */
  matches?: number;
  /** How many objects each Exception covers. It is present if the result has `excepted`, which has pages of its own. */
  byException?: [name: string, count: number][];
}

/** The lists that a ResultRecord leaves empty: a failed run's unconfirmed matches, and an Action's items and waiting objects. */
export type ResultDetails = Pick<Result, 'unconfirmedMatches' | 'result' | 'waiting'>;

/** The counts of the answer with this hash. A worker of an earlier release replaces an answer, and leaves them as they are. */
export interface CountsRecord {
  resultHash?: string;
  byNamespace: NamespaceCounts[];
}

/** Where a scheduled Action stands on one cluster. */
export interface ScheduleRecord {
  /** The target's generation, and the schedule, for which `due` was worked out. */
  generation: number;
  cron: string;
  timeZone: string;
  /** The first due time that no run has ended for, in milliseconds since 1970. It is absent while the Action is suspended. */
  due?: number;
  lastRun?: Omit<PastRun, 'items'>;
}

const createDamageError = (cause?: unknown): MoonsieveError =>
  new MoonsieveError('UnsupportedFormat', 'Redis holds a damaged record', { cause });

/** `required` are fields that every record of the type has. */
function parseRecord(
  text: string,
  newestVersion: number,
  required: readonly string[] = [],
): { version: number; record: object } {
  let parsed: { version: number };
  try {
    parsed = { ...JSON.parse(text) };
  } catch (error) {
    throw createDamageError(error);
  }
  const { version, ...record } = parsed;
  if (version > newestVersion) {
    const message = `Redis holds a record of format ${Number(version)}, and this release reads format ${newestVersion}: upgrade moonsieve`;
    throw new MoonsieveError('UnsupportedFormat', message);
  }
  const isWhole = required.every((field) => ((record as Record<string, unknown>)[field] ?? null) !== null);
  if (!Number.isInteger(version) || version < 1 || !isWhole) throw createDamageError();
  return { version, record };
}

/** Returns the failure that a reader reports for a record. `why` is the codec's message. */
export function toUnreadableFailure(subject: string, why: string, remedy: string): Failure {
  return { reason: 'UnsupportedFormat', message: `${subject} cannot be read. ${why}. ${remedy}` };
}

export function throwFailure({ reason, message }: Failure): never {
  throw new MoonsieveError(reason, message);
}

/** The result is Base64, because all that a Redis script is sent travels as JSON. */
const compress = (json: string): string => deflateRawSync(json, { level: 1 }).toString('base64');

const decompress = (text: string): string => inflateRawSync(Buffer.from(text, 'base64')).toString();

export const textCodec: Codec<string> = { encode: String, decode: String };

export const tokenCodec: Codec<number> = { encode: String, decode: Number };

export function createJsonCodec<T>(): Codec<T> {
  return { encode: JSON.stringify, decode: JSON.parse };
}

/** Returns the codec of a record that has only ever had format 1. One that lacks a `required` field is damaged. */
export function createRecordCodec<T extends object>(...required: (keyof T & string)[]): Codec<T> {
  return {
    encode: (record) => JSON.stringify({ version: 1, ...record }),
    decode: (text) => parseRecord(text, 1, required).record as T,
  };
}

export function createCompressedCodec<T>(): Codec<T> {
  return { encode: (value) => compress(JSON.stringify(value)), decode: (text) => JSON.parse(decompress(text)) as T };
}

/** Format 1 has an empty list for `matches`, since it has no pages, and holds its details itself. */
export const resultCodec: Codec<ResultRecord> = {
  encode: (record) => JSON.stringify({ version: 2, ...record }),
  decode(text) {
    const { version, record } = parseRecord(text, 2, ['status', 'cluster', 'errors']);
    return (version === 1 && 'matches' in record ? { ...record, matches: 0 } : record) as ResultRecord;
  },
};

type CountsRow = [
  namespace: string,
  matches: number,
  findings: number,
  healthy: number,
  excepted: number,
  byException?: NamespaceCounts['byException'],
];

const countRowsCodec = createRecordCodec<{ resultHash?: string; rows: CountsRow[] }>('rows');

/** Each namespace is an array, which takes a third of the room of an object. */
export const countsCodec: Codec<CountsRecord> = {
  encode: ({ resultHash, byNamespace }) =>
    countRowsCodec.encode({
      resultHash,
      rows: byNamespace.map(({ namespace, matches, findings, healthy, excepted, byException }) =>
        byException
          ? [namespace, matches, findings, healthy, excepted, byException]
          : [namespace, matches, findings, healthy, excepted],
      ),
    }),
  decode(text) {
    const { resultHash, rows } = countRowsCodec.decode(text);
    const byNamespace = rows.map(([namespace, matches, findings, healthy, excepted, byException]) =>
      byException
        ? { namespace, matches, healthy, findings, excepted, byException }
        : { namespace, matches, healthy, findings, excepted },
    );
    return { resultHash, byNamespace };
  },
};

/** Returns the codec of a record of format 1 that is large enough to be worth compressing. */
export function createCompressedRecordCodec<T extends object>(...required: (keyof T & string)[]): Codec<T> {
  const plain = createRecordCodec<T>(...required);
  return { encode: (record) => compress(plain.encode(record)), decode: (text) => plain.decode(decompress(text)) };
}

/** A state with a plan has format 2, so that a release which would ignore the plan leaves the target alone. */
export const desiredCodec: Codec<DesiredState> = {
  encode: (record) => JSON.stringify({ version: record.planHash ? 2 : 1, ...record }),
  decode: (text) => parseRecord(text, 2, ['generation', 'request']).record as DesiredState,
};

const uncheckedPlanCodec = createCompressedRecordCodec<ActionPlan>();

export const planCodec: Codec<ActionPlan> = {
  encode: (plan) => uncheckedPlanCodec.encode(plan),
  decode(text) {
    const { data, error } = actionPlanSchema.safeParse(uncheckedPlanCodec.decode(text));
    if (!data) throw createDamageError(error);
    return data;
  },
};

const namedExceptionCodec = createRecordCodec<NamedException>('name', 'exception');

export const exceptionCodec: Codec<NamedException> = {
  encode: (record) => namedExceptionCodec.encode(record),
  decode(text) {
    const record = namedExceptionCodec.decode(text);
    const { policies, objects, clusters = [] } = record.exception;
    if (![policies, objects, clusters].every(Array.isArray)) throw createDamageError();
    return record;
  },
};

const MAX_PLAIN_EVENT_CHARACTERS = 4096;

/** A small event is written as it is, in format 1. Format 2 holds a large one as `compressed`. */
export const eventCodec: Codec<NewEvent> = {
  encode(event) {
    const plain = JSON.stringify({ version: 1, ...event });
    return plain.length <= MAX_PLAIN_EVENT_CHARACTERS
      ? plain
      : JSON.stringify({ version: 2, compressed: compress(plain) });
  },
  decode(text) {
    const { record } = parseRecord(text, 2);
    return 'compressed' in record ? eventCodec.decode(decompress(String(record.compressed))) : (record as NewEvent);
  },
};
