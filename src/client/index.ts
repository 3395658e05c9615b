export type { ChangeEvent } from '../model/change.ts';
export type { ClusterRef } from '../model/cluster.ts';
export { MoonsieveError, type Reason } from '../model/errors.ts';
export type { Action, DefinitionDocument, ResourceSelector, Selection, SyncSet } from '../model/inputs.ts';
export type { Match, Result, Status } from '../model/result.ts';
export type { Relabelling } from '../store/membership.ts';
export { type Client, connect } from './client.ts';
export type { RegisteredCluster } from './clusters.ts';
export type { Diff } from './diff.ts';
