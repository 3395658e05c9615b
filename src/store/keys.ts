/** The layout of the store: docs/architecture.md describes it, and later releases must keep reading it. */
export interface Keys {
  /** Counter: the last token. */
  clock: string;
  /** Hash: definition id to DefinitionRecord. */
  definitions: string;
  /** Set: ids of the definitions that have a cluster selector. */
  selecting: string;
  /** Hash: what a change must find unchanged, by definition id, REGISTRY or SELECTORS. */
  revisions: string;
  /** Hash: cluster id to ClusterRecord. */
  registry: string;
  /** Sorted set: cluster ids, by when each next needs a run. */
  due: string;
  /** Hash: cluster id to the token of the last request for it. */
  requested: string;
  /** Set: keys of the targets whose last run failed and left stale matches. */
  stale: string;
  /** Stream: the change feed. */
  feed: string;
  /** Set: ids of the Actions that have a record on some cluster. */
  actions: string;
  /** Set: ids of the clusters on which an Action has a record. */
  actedOn(definition: string): string;
  /** Hash: an ActionRecord, as `id`, each row by its index, and the rest as `record`. */
  action(definition: string, cluster: string): string;
  /** Set: ids of the registered management clusters of this name. */
  namesakes(name: string): string;
  /** Set: ids of the clusters on which a definition has a target. */
  clustersOf(definition: string): string;
  /** Set: ids of the definitions that have a target on a cluster. */
  definitionsOn(cluster: string): string;
  /**
   * Hash: `wanted` (Wanted), written by clients; `state` (RunState) and `result`, written by workers. A definition that
   * writes also has `progress`, and `holder`: the token of the run that may save it.
   */
  target(definition: string, cluster: string): string;
  /** Hash: object key to Match. They are the last good run's, so a failure never touches them. */
  matches(definition: string, cluster: string): string;
}

export const REGISTRY = 'registry';
export const SELECTORS = 'selectors';

export function keysOf(prefix: string): Keys {
  const key = (name: string, ...ids: string[]): string =>
    [prefix, 'store', name, ...ids.map((id) => id.replace(/[%:]/g, encodeURIComponent))].join(':');
  return {
    clock: key('clock'),
    definitions: key('definitions'),
    selecting: key('selecting'),
    revisions: key('revisions'),
    registry: key('registry'),
    due: key('due'),
    requested: key('requested'),
    stale: key('stale'),
    feed: key('feed'),
    actions: key('actions'),
    actedOn: (definition) => key('acted-on', definition),
    action: (definition, cluster) => key('action', definition, cluster),
    namesakes: (name) => key('namesakes', name),
    clustersOf: (definition) => key('clusters-of', definition),
    definitionsOn: (cluster) => key('definitions-on', cluster),
    target: (definition, cluster) => key('target', definition, cluster),
    matches: (definition, cluster) => key('matches', definition, cluster),
  };
}
