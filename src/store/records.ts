import type { PortableDefinition } from '../kinds/portable.ts';
import type { Identity } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Labels, Requirement } from '../model/labels.ts';
import type { Writes } from '../model/writes.ts';

/** Of every stored record. A change to their meaning takes a new version, and a reader for each older one. */
const FORMAT_VERSION = 1;

export interface DefinitionRecord extends Identity, Required<PortableDefinition> {
  hash: string;
  impersonate?: string;
  intervalMs?: number;
  watch?: boolean;
  writes?: Writes['type'];
  /** `spec.clusters`, as cluster ids. */
  clusters: string[];
  clusterSelector?: Requirement[];
  /** Clusters that the spec covers but that were removed by name. The next submit clears it. */
  dropped: string[];
  /** The whole definition was removed. The record stays for as long as its Removed results do. */
  removed?: true;
  /** The clusters that edits have added, and that must be Provisioned before the clusters that they dropped are pruned. */
  awaited?: string[];
  /** The last edit dropped clusters and left no target, so those are not pruned. */
  stranded?: true;
}

export interface ClusterRecord {
  labels: Labels;
}

/** What clients want of one definition on one cluster. The numbers are tokens. */
export interface Wanted {
  /** New whenever the hash changes or the target is added or dropped. A run for another generation is refused. */
  generation: number;
  /** The latest submit. Only a run with a greater token answers it. */
  request: number;
  /** A submit named this cluster, so it stays a target whatever the spec says. */
  named?: true;
  removing?: true;
  /** The removal leaves on the cluster what the definition wrote. */
  orphan?: true;
  /** An edit of a Sync set began the removal. It waits for the definition's `awaited` clusters, unlike a `remove`. */
  byEdit?: true;
}

/** The `due` of a run that only another submit repeats. */
export const NEVER = Number.MAX_SAFE_INTEGER;

/** What the last accepted run left beside its result. */
export interface RunState {
  generation: number;
  /** Taken before the run read the cluster. A run with a smaller one is refused. */
  token: number;
  /** Counts the writes, so that two under one token differ. */
  revision: number;
  /** When to run again or, once Removed, to forget the target: milliseconds since 1970. */
  due: number;
  /** The run left work under way and no result: `result` is still that of an earlier one. */
  waiting?: true;
  /** That earlier result is a failure that stands until the work is done. */
  failing?: true;
  /** The result is Removed. */
  removed?: true;
  impersonate?: string;
}

export function encode(record: object): string {
  return JSON.stringify({ version: FORMAT_VERSION, ...record });
}

export function decode<T>(text: string): T;
export function decode<T>(text: string | null | undefined): T | undefined;
export function decode<T>(text: string | null | undefined): T | undefined {
  if (!text) return undefined;
  const { version, ...record } = JSON.parse(text) as { version: unknown };
  if (version === FORMAT_VERSION) return record as T;
  throw new MoonsieveError(
    'UnsupportedFormat',
    `Redis holds a record of format ${JSON.stringify(version)}, and this release reads format ${FORMAT_VERSION}: upgrade moonsieve`,
  );
}
