import type { ClusterApi } from '../../kube/clusters.ts';
import type { ActionWrites } from '../../model/action.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { WriteRun } from './writer.ts';

function requireAllowed(what: 'user' | 'group', name: string, allowed: readonly string[] = []): void {
  if (allowed.some((it) => (it.endsWith('*') ? name.startsWith(it.slice(0, -1)) : name === it))) return;
  const why = `this worker may not act as the ${what} ${JSON.stringify(name)}: add it to --impersonate-${what}s`;
  throw new MoonsieveError('Forbidden', `nothing was sent, because ${why}`);
}

/** The cluster, as whoever the Action says is acting. Throws Forbidden unless the operator allows all of that identity. */
export function connectAs({ context, cluster, definition }: WriteRun, { identity }: ActionWrites): ClusterApi {
  const { clusters, writing } = context;
  if (!identity) return clusters.connect(parseClusterId(cluster), definition.impersonate);
  requireAllowed('user', identity.user, writing?.impersonateUsers);
  for (const group of identity.groups) requireAllowed('group', group, writing?.impersonateGroups);
  return clusters.connect(parseClusterId(cluster), identity.user, identity.groups);
}
