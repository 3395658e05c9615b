import type { NewEvent } from '../model/change-events.ts';
import type { NamedException } from '../model/exception.ts';
import type { PastRun } from '../model/history.ts';
import type { MatchClocks } from '../model/match-clocks.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { ReceiverProgress, TrackedTarget } from '../model/receivers.ts';
import type { Match } from '../model/result.ts';
import type { TrendSample } from '../model/trend.ts';
import { HashField, RedisHash, RedisOrderedMap, RedisSet, RedisStream, RedisTimetable } from './commands.ts';
import {
  type ClusterRecord,
  type CountsRecord,
  countsCodec,
  createCompressedCodec,
  createCompressedRecordCodec,
  createJsonCodec,
  createRecordCodec,
  type DefinitionRecord,
  type DesiredState,
  desiredCodec,
  eventCodec,
  exceptionCodec,
  planCodec,
  type ReportProgress,
  type ResultDetails,
  type ResultRecord,
  type RunState,
  resultCodec,
  type ScheduleRecord,
  textCodec,
  tokenCodec,
  type WorkerRecord,
} from './records.ts';

/** A target is one definition on one cluster. */
export interface TargetId {
  definition: string;
  cluster: string;
}

/** The fields of a target's hash. Clients write `desired` and `plan`, and erase `clocks`. Workers write all the others. */
export interface TargetFields {
  hash: RedisHash<string>;
  desired: HashField<DesiredState>;
  /** The objects that an Action may write to, if it was submitted with a plan. */
  plan: HashField<ActionPlan>;
  state: HashField<RunState>;
  result: HashField<ResultRecord>;
  details: HashField<ResultDetails>;
  /** The result's matches, counted by namespace. It is absent if there are none. */
  counts: HashField<CountsRecord>;
  /** What runs have done to the cluster, or may have, such as a SyncSet's inventory. */
  progress: HashField<object>;
  /** The token of the run that has the write lock. */
  lockHolder: HashField<number>;
  /** A scheduled Action's next due time, and how long each object has matched it. No snapshot has these two. */
  schedule: HashField<ScheduleRecord>;
  clocks: HashField<MatchClocks>;
}

/** Every key of the store. Later releases must keep reading them. */
export interface Layout {
  /** It holds the last token. */
  clockKey: string;
  /** By definition id. */
  definitions: RedisHash<DefinitionRecord>;
  /** What each Exception among `definitions` covers, by its id. One command reads them all as of one moment. */
  exceptions: RedisHash<NamedException>;
  /** The ids of the definitions that have a cluster selector. */
  selecting: RedisSet;
  /** The token of the last change, by definition id. A change that was planned before it has to be planned again. */
  revisions: RedisHash<number>;
  /** The same for any change to the registry, for any change to a cluster selector, and for any Exception that is stored. */
  registryRevision: HashField<number>;
  selectorsRevision: HashField<number>;
  exceptionsRevision: HashField<number>;
  /** By cluster id. */
  registry: RedisHash<ClusterRecord>;
  /** When each cluster next needs a `reconcile` job. */
  due: RedisTimetable;
  /** The token of the last request that a client made of each cluster. Watch jobs poll it. */
  requested: RedisHash<number>;
  /** The keys of the targets whose last run failed and left stale matches. */
  stale: RedisSet;
  /** When each target's result becomes overdue, by the target's key. A result that needs no further run has no time. */
  overdueAt: RedisTimetable;
  /** The workers, by id. Each rewrites its own record for as long as it lives. */
  workers: RedisHash<WorkerRecord>;
  feed: RedisStream<NewEvent>;
  /** The samples of the trend by their time, and when the next is due. */
  trend: RedisHash<TrendSample>;
  trendDue: HashField<number>;
  /** How far each receiver of notifications has got, by its name. */
  receivers: RedisHash<ReceiverProgress>;
  /** What a receiver has been told of each target, by definition id and cluster id. */
  told: (receiver: string) => RedisHash<TrackedTarget>;
  /** What has been written to each cluster as PolicyReports, by cluster id. */
  reportProgress: RedisHash<ReportProgress>;
  /** When each cluster of a pool next needs a `report` job. */
  reportsDue: (pool: string) => RedisTimetable;
  /** The ids of the Actions that have a record on some cluster. */
  actions: RedisSet;
  /** The ids of the clusters on which an Action has a record. */
  actedOn: (definition: string) => RedisSet;
  /** An ActionRecord: its `id`, each row under its index, and the rest as `record`. */
  action: (id: TargetId) => RedisHash<string>;
  /** The ids of the Actions that have a history on some cluster, and the ids of those clusters. */
  histories: RedisSet;
  historyClusters: (definition: string) => RedisSet;
  /** An Action's past runs on one cluster, by id. */
  history: (id: TargetId) => RedisHash<PastRun>;
  /** The ids of the registered management clusters that have this name. */
  namesakes: (name: string) => RedisSet;
  /** The ids of the clusters on which a definition has a target. */
  clustersOf: (definition: string) => RedisSet;
  /** The ids of the definitions that have a target on a cluster. */
  definitionsOn: (cluster: string) => RedisSet;
  target: (id: TargetId) => TargetFields;
  /** The matches of the last good run, in pages. A page is named after its last object. A failure never changes them. */
  matchPages: (id: TargetId) => RedisOrderedMap<readonly Match[]>;
  /** The same for the objects that Exceptions took out of those matches. */
  exceptedPages: (id: TargetId) => RedisOrderedMap<readonly Match[]>;
  /** Where a result of format 1 has its matches, by object. They move to `matchPages` when the result is next written. */
  format1Matches: (id: TargetId) => RedisHash<Match>;
}

const stateCodec = createRecordCodec<RunState>('generation', 'token', 'revision', 'due');
const detailsCodec = createCompressedCodec<ResultDetails>();
const progressCodec = createRecordCodec<object>();
const scheduleCodec = createRecordCodec<ScheduleRecord>('generation', 'cron', 'timeZone');
const clocksCodec = createCompressedRecordCodec<MatchClocks>('hash', 'judgedAt', 'byUid');
const pastRunCodec = createCompressedRecordCodec<PastRun>('id', 'time', 'hash', 'outcome', 'items');

export function createLayout(prefix: string): Layout {
  const key = (name: string, ...ids: string[]): string =>
    [prefix, 'store', name, ...ids.map((id) => id.replace(/[%:]/g, encodeURIComponent))].join(':');
  const revisions = new RedisHash(key('revisions'), tokenCodec);
  return {
    clockKey: key('clock'),
    definitions: new RedisHash(
      key('definitions'),
      createRecordCodec('kind', 'name', 'hash', 'document', 'clusters', 'dropped'),
    ),
    exceptions: new RedisHash(key('exceptions'), exceptionCodec),
    selecting: new RedisSet(key('selecting')),
    revisions,
    registryRevision: revisions.field('registry'),
    selectorsRevision: revisions.field('selectors'),
    exceptionsRevision: revisions.field('exceptions'),
    registry: new RedisHash(key('registry'), createRecordCodec('labels')),
    due: new RedisTimetable(key('due')),
    requested: new RedisHash(key('requested'), tokenCodec),
    stale: new RedisSet(key('stale')),
    overdueAt: new RedisTimetable(key('overdue-at')),
    workers: new RedisHash(key('workers'), createRecordCodec('worker', 'aliveUntil')),
    feed: new RedisStream(key('feed'), eventCodec),
    trend: new RedisHash(key('trend'), createCompressedRecordCodec('time', 'findings', 'rows', 'gaps')),
    trendDue: new HashField(key('trend-due'), 'time', tokenCodec),
    receivers: new RedisHash(key('receivers'), createRecordCodec('position')),
    told: (receiver) => new RedisHash(key('told', receiver), createCompressedCodec()),
    reportProgress: new RedisHash(
      key('report-progress'),
      createRecordCodec('policies', 'kinds', 'auditAt', 'failures'),
    ),
    reportsDue: (pool) => new RedisTimetable(key('reports-due', pool)),
    actions: new RedisSet(key('actions')),
    actedOn: (definition) => new RedisSet(key('acted-on', definition)),
    action: ({ definition, cluster }) => new RedisHash(key('action', definition, cluster), textCodec),
    histories: new RedisSet(key('histories')),
    historyClusters: (definition) => new RedisSet(key('history-clusters', definition)),
    history: ({ definition, cluster }) => new RedisHash(key('history', definition, cluster), pastRunCodec),
    namesakes: (name) => new RedisSet(key('namesakes', name)),
    clustersOf: (definition) => new RedisSet(key('clusters-of', definition)),
    definitionsOn: (cluster) => new RedisSet(key('definitions-on', cluster)),
    target({ definition, cluster }) {
      const hashKey = key('target', definition, cluster);
      return {
        hash: new RedisHash(hashKey, textCodec),
        desired: new HashField(hashKey, 'wanted', desiredCodec),
        plan: new HashField(hashKey, 'plan', planCodec),
        state: new HashField(hashKey, 'state', stateCodec),
        result: new HashField(hashKey, 'result', resultCodec),
        details: new HashField(hashKey, 'details', detailsCodec),
        counts: new HashField(hashKey, 'counts', countsCodec),
        progress: new HashField(hashKey, 'progress', progressCodec),
        lockHolder: new HashField(hashKey, 'holder', tokenCodec),
        schedule: new HashField(hashKey, 'schedule', scheduleCodec),
        clocks: new HashField(hashKey, 'clocks', clocksCodec),
      };
    },
    matchPages: ({ definition, cluster }) =>
      new RedisOrderedMap(key('match-pages', definition, cluster), createCompressedCodec()),
    exceptedPages: ({ definition, cluster }) =>
      new RedisOrderedMap(key('excepted-pages', definition, cluster), createCompressedCodec()),
    format1Matches: ({ definition, cluster }) => new RedisHash(key('matches', definition, cluster), createJsonCodec()),
  };
}
