import type { DefinitionDocument } from '../client/index.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { matchesLabels } from '../model/labels.ts';
import type { RegistrySnapshot } from './cluster-registry.ts';
import type { CustomResource, PinnedTargets } from './resource.ts';

// A scheduled Action keeps to the clusters that its spec selected when it was last edited. Every submit matches a
// `clusterSelector` afresh, so the resource's status keeps those clusters, and the controller submits it for no others.

const MAX_NAMED_CLUSTERS = 5;

/** Where a scheduled Action is to run. Clusters are given by their ids, in sorted lists. */
export interface TargetPlan {
  pinned: PinnedTargets;
  /** The pinned clusters that the spec selects now. */
  active: string[];
  /** The pinned clusters that Redis has lost from its registry. The Action gets them back when they are registered again. */
  missing: string[];
  /** The clusters that the spec has come to select since it was last edited. */
  unpinned: string[];
}

/** Returns the clusters that a submit of the definition would have. An ambiguous name gives all that it may stand for. */
function selectClusters({ clusters = [], clusterSelector }: Definition, { registered }: RegistrySnapshot): string[] {
  const ids = [...registered.keys()];
  const named = clusters.flatMap((name) => {
    const namesakes = registered.has(name) ? [] : ids.filter((id) => parseClusterId(id).name === name);
    return namesakes.length > 0 ? namesakes : name;
  });
  const matching = ids.filter((id) => clusterSelector && matchesLabels(clusterSelector, registered.get(id)));
  return [...new Set([...named, ...matching])].sort();
}

/** `isStored` says whether Redis has any version of the Action. It must have been read after `registry`. */
export function planTargets(
  { metadata: { generation }, status }: CustomResource,
  definition: Definition,
  registry: RegistrySnapshot,
  isStored: boolean,
): TargetPlan {
  const selected = selectClusters(definition, registry);
  const before = new Set(status.targets?.generation === generation ? status.targets.clusters : selected);
  const active = selected.filter((id) => before.has(id));
  // If the registry has lost a cluster while Redis has kept the Action that ran there, someone has removed that cluster.
  const listed = new Set(isStored ? status.clusterInfo?.map(({ cluster }) => formatClusterId(cluster)) : []);
  const isActive = new Set(active);
  const missing = [...before].filter(
    (id) => !isActive.has(id) && !registry.registered.has(id) && !registry.isGone(id) && !listed.has(id),
  );
  return {
    pinned: { generation, clusters: [...active, ...missing].sort() },
    active,
    missing,
    unpinned: selected.filter((id) => !before.has(id)),
  };
}

/** Returns the document with exactly these clusters as its targets. */
export function confineDocument(document: DefinitionDocument, clusters: string[]): DefinitionDocument {
  const { clusterSelector: _selector, ...spec } = document.spec as Record<string, unknown>;
  return { ...document, spec: { ...spec, clusters } };
}

function listClusters(ids: readonly string[]): string {
  const more = ids.length - MAX_NAMED_CLUSTERS;
  return `${ids.slice(0, MAX_NAMED_CLUSTERS).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** Returns a warning for the clusters that someone could expect the Action to run on, and where it does not. */
export function warnOfTargets({ missing, unpinned }: TargetPlan): string[] {
  const warnings: string[] = [];
  if (unpinned.length > 0) {
    const advice = 'to add them, make any edit of the spec, such as setting suspend to true and back';
    warnings.push(
      `it does not run on the clusters that have come to match since its last edit (${listClusters(unpinned)}): ${advice}`,
    );
  }
  if (missing.length > 0) {
    const advice = 'register them again with `moonsieve cluster add`, or edit the spec to give them up';
    warnings.push(`it does not run on the clusters that the registry has lost (${listClusters(missing)}): ${advice}`);
  }
  return warnings;
}
