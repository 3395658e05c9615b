import type { DefinitionDocument, DocumentOfKind, ResourceSelector } from '../kinds/typed-documents.ts';
import type { ChangeEvent } from '../model/change-events.ts';
import type { ClusterRef } from '../model/cluster.ts';
import type { ExceptionStatus } from '../model/exception.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { HistoryEntry } from '../model/history.ts';
import type { TrackedObject } from '../model/inventory.ts';
import type { DryRunResult } from '../model/plan.ts';
import type { Result } from '../model/public-result.ts';
import type { ResultSummary } from '../model/result.ts';
import type { Trend, TrendFilter } from '../model/trend.ts';
import type { FleetHealth, WorkerInfo } from '../model/workers.ts';
import type { CatalogEntry } from '../store/catalog.ts';
import type { RedisSettings } from '../store/connection.ts';
import type { TargetId } from '../store/layout.ts';
import type { Relabelling } from '../store/membership.ts';
import type { AddOptions, LabelOptions, RegisteredCluster } from './clusters.ts';
import type { DroppedTargets } from './definitions.ts';
import type { Diff } from './diff.ts';
import type { EventOptions } from './events.ts';
import type { MatchesPage } from './results.ts';
import type { FleetScan } from './scan.ts';
import type { DefinitionCode, DefinitionInfo } from './stored-definitions.ts';
import type { ProgressOptions, WaitOptions } from './waiting.ts';

// This is the public interface of the client. The CLI, the controller and the server reach the fleet through it and nothing else.

export interface ClientSettings extends RedisSettings {
  /** The content of the workers' `--secret-key-file`. `submit` encrypts a definition that has a Secret's values with it. */
  secretKey?: string | Uint8Array;
  /** It is called just before each change is sent to Redis, and stops that change by throwing. A leader checks its lease here. */
  permit?: () => void;
}

/** A name as `--cluster` takes it, or the `cluster` of a Result. */
export type Cluster = string | ClusterRef;

interface TargetOptions extends ProgressOptions {
  clusters?: readonly Cluster[];
}

interface ChangeOptions<Summaries> extends TargetOptions {
  /** Return only when every target has succeeded or first failed. */
  wait?: boolean;
  /** Return summaries in place of whole results, and so read no matches. */
  summaries?: Summaries;
}

type Reported<Summaries> = Summaries extends true ? ResultSummary[] : Result[];

interface SubmitOptions<Summaries> extends ChangeOptions<Summaries> {
  /** Store and write nothing, and give each result the `plan` of what would be written, as checked by the server. */
  dryRun?: boolean;
  /** The results of a dry run of these Actions. Each writes only to the objects planned there, by UID, that still match. */
  plan?: readonly DryRunResult[];
  /** Submit each Cleaner as an Action of the same name, which deletes or transforms its matches. */
  asAction?: boolean;
  /** With `asAction`: confirms that a Cleaner with a `schedule` is to run now, and only once. */
  once?: boolean;
  /** With `asAction`: each Action runs on its Cleaner's `schedule`, and not now. */
  scheduled?: boolean;
  /** It is told what an Action does otherwise than its Cleaner, such as send no `notifications`. The default prints to stderr. */
  onWarning?: (message: string) => void;
  /** `warn` lets the API server drop unknown fields from what these definitions write. The default is `strict`. */
  fieldValidation?: FieldValidation;
  /** It is called before anything is stored, if the submit would take definitions off clusters. It throws to refuse that. */
  checkDropped?: (dropped: DroppedTargets[]) => void;
  /** It is called once the change is stored, and before any wait, if that takes definitions off clusters. */
  onDropped?: (dropped: DroppedTargets[]) => void;
  /** Earlier results of this SyncSet. It tracks their objects again, and so can prune them after Redis lost its data. */
  inventories?: readonly { cluster: Cluster; inventory?: readonly TrackedObject[] }[];
}

interface RemoveOptions<Summaries> extends ChangeOptions<Summaries> {
  /** Forget what the definition wrote to the clusters, and delete nothing. */
  orphan?: boolean;
  /** Only for an Action: also erase its history and the record that it ran, so that a submit runs it again. */
  forget?: boolean;
  /** With `forget`: erase only the record. */
  keepHistory?: boolean;
  /** Reject if there is no such definition, or if it runs on none of `clusters`. */
  mustExist?: boolean;
}

interface StatusOptions {
  /** Read only these clusters' results, where `*` stands for any text. A name that gives none rejects with UnknownCluster. */
  clusters?: readonly Cluster[];
}

interface PageOptions {
  cluster: Cluster;
  /** The most matches in the page. The default is 500. */
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
}

/** Every method rejects with a MoonsieveError. A run that fails is no rejection: it is a Result with status Failed. */
export interface Client {
  /**
   * Runs a selection once, on a worker, with the stored Exceptions. Nothing is stored. A list may also hold more
   * Exceptions, and the policies that the selection uses.
   */
  select<Kind extends string>(
    selection: ResourceSelector | DocumentOfKind<Kind> | readonly DocumentOfKind<Kind>[],
    options: WaitOptions & { cluster: Cluster },
  ): Promise<Result>;
  /**
   * Stores definitions, all or none, and has them run now and on their interval. `clusters` adds to their targets. For an
   * Exception it returns, and waits for, the results of the selections that it covers.
   */
  submit<Kind extends string, Summaries extends boolean = false>(
    definition: DocumentOfKind<Kind> | readonly DocumentOfKind<Kind>[],
    options?: SubmitOptions<Summaries>,
  ): Promise<Reported<Summaries>>;
  /** Returns one result for each cluster, none for an unknown name, and without a name those of every definition. */
  status(name?: string, options?: StatusOptions): Promise<Result[]>;
  /** Works as `status`, but gives `matchCount` in place of `matches`, and costs the same however many there are. */
  summaries(name?: string, options?: StatusOptions): Promise<ResultSummary[]>;
  /**
   * Finds the results that `status` would give, for one name or several, to be read a few at a time, sorted by cluster. Use it
   * for a fleet whose matches may not fit in memory.
   */
  scan(name?: string | readonly string[], options?: StatusOptions): Promise<FleetScan>;
  /** Lists the targets that `scan` would read, by definition and then by cluster. It reads no result. */
  targets(name?: string | readonly string[], options?: StatusOptions): Promise<TargetId[]>;
  /** Works as `scan`, for some of what `targets` has listed, in the order given. */
  scanTargets(targets: readonly TargetId[]): FleetScan;
  /** Says what each stored definition but the Exceptions is. Unlike `definitions`, it costs the same for any number of clusters. */
  catalog(): Promise<CatalogEntry[]>;
  /** Lists the stored definitions, or the one called `name`. It includes those that have no target, and so no result. */
  definitions(name?: string): Promise<DefinitionInfo[]>;
  /** Says what each stored Exception covers now. `name` is that of one Exception, or of a policy whose Exceptions are wanted. */
  exceptions(name?: string): Promise<ExceptionStatus[]>;
  /** Returns a stored document as `submit` takes it, or only the outline of an encrypted one. Rejects with NotFound. */
  get(name: string): Promise<DefinitionDocument>;
  /** Returns a stored definition's scripts and parameters. Rejects with NotFound, or with Protected if it is encrypted. */
  code(name: string): Promise<DefinitionCode>;
  /** Returns one page of a definition's matches on a cluster. Rejects with NotFound if it does not run there. */
  matches(name: string, options: PageOptions): Promise<MatchesPage>;
  /** Returns what the runs of an Action did, newest first, even after it was removed. Rejects with NotFound. */
  history(name: string, options?: { clusters?: readonly Cluster[]; limit?: number }): Promise<HistoryEntry[]>;
  /** Returns how many findings the selections had over the last 30 days, as the workers sampled them. */
  trend(options?: TrendFilter): Promise<Trend>;
  /** Takes a definition off `clusters`, or without that option removes it. An unknown name gives no results. */
  remove<Summaries extends boolean = false>(
    name: string,
    options?: RemoveOptions<Summaries>,
  ): Promise<Reported<Summaries>>;
  /** Returns what `submit` would change on each cluster. It runs on the workers and stores nothing. */
  diff<Kind extends string>(
    definition: DocumentOfKind<Kind> | readonly DocumentOfKind<Kind>[],
    options?: TargetOptions,
  ): Promise<Diff[]>;
  /** Gives the change feed, oldest first. Throws CursorExpired if events after `since` may have been dropped. */
  events(options?: EventOptions): AsyncIterable<ChangeEvent>;
  /** Registers a cluster for `clusterSelector`. Without `replace`, it rejects with Protected rather than drop a label. */
  addCluster(cluster: Cluster, options?: AddOptions): Promise<Relabelling>;
  /** Sets or removes single labels of a registered cluster. */
  labelCluster(cluster: Cluster, options: LabelOptions): Promise<Relabelling>;
  listClusters(): Promise<RegisteredCluster[]>;
  /** Forgets a cluster and its results, and deletes nothing on it. Returns false if it was unknown. */
  removeCluster(cluster: Cluster): Promise<boolean>;
  /** Lists the workers that are alive. */
  workers(): Promise<WorkerInfo[]>;
  /**
   * Counts the overdue results and each pool's workers, and unless `probeWrites` is false tells whether Redis takes writes.
   * It needs no living worker.
   */
  health(options?: { probeWrites?: boolean }): Promise<FleetHealth>;
  /** Returns the time on Redis' clock, which is that of every time in a result or an event. */
  now(): Promise<Date>;
  close(): Promise<void>;
}
