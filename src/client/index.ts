export type {
  Action,
  DefinitionDocument,
  Exception,
  ResourceSelector,
  Selection,
  SyncSet,
} from '../kinds/typed-documents.ts';
export type { ChangeEvent } from '../model/change-events.ts';
export type { ClusterRef } from '../model/cluster.ts';
export { MoonsieveError, type Reason } from '../model/errors.ts';
export type { ExceptionStatus } from '../model/exception.ts';
export type { HistoryEntry } from '../model/history.ts';
export type { NamespaceCounts } from '../model/namespace-counts.ts';
export type { Result } from '../model/public-result.ts';
export type { Match, ResultSummary, Status } from '../model/result.ts';
export type { Trend } from '../model/trend.ts';
export type { FleetHealth, WorkerInfo } from '../model/workers.ts';
export type { CatalogEntry } from '../store/catalog.ts';
export type { CountedResult } from '../store/counts.ts';
export type { TargetId } from '../store/layout.ts';
export type { Relabelling } from '../store/membership.ts';
export type { ScannedPage } from '../store/scan.ts';
export type { Client } from './api.ts';
export { connect } from './client.ts';
export type { RegisteredCluster } from './clusters.ts';
export type { DroppedTargets } from './definitions.ts';
export type { Diff } from './diff.ts';
export type { MatchesPage } from './results.ts';
export type { FleetScan } from './scan.ts';
export type { DefinitionCode, DefinitionInfo } from './stored-definitions.ts';
