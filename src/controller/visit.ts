import type { Client } from '../client/index.ts';
import { hasReason } from '../model/errors.ts';
import type { Failure } from '../model/result.ts';
import { toFailure } from '../model/status.ts';
import type { Registry } from './registry.ts';
import type { Resource } from './resource.ts';
import type { Observation } from './status.ts';

export const REMOVED = 'removed';
export const ORPHANED = 'orphaned';

/** What this process has told Redis about one resource. Losing it costs one more submit. */
export interface Memory {
  /** Stands for the version that was last submitted, or is REMOVED or ORPHANED. */
  sent?: string;
  /** The resource is being deleted, and must leave its work in place. */
  orphaning?: boolean;
  /** The creation of its Lease has been tried. */
  leased?: boolean;
  /** The clusters whose kept inventory Redis has had. */
  handed: Set<string>;
}

/** One look at one resource. */
export interface Visit {
  client: Client;
  registry: Registry;
  resource: Resource;
  memory: Memory;
  /** Writes the status. Throws Conflict if the resource has changed since it was read. */
  report: (observation: Observation) => Promise<void>;
}

/** How one kind is run. `remove` gives nothing once the resource may go. */
export interface Handler {
  apply(visit: Visit): Promise<Observation>;
  remove(visit: Visit): Promise<Observation | undefined>;
}

/** Why `submit` was refused, with nothing stored. Any other failure is thrown. */
export async function refusalOf(submit: () => unknown): Promise<Failure | undefined> {
  try {
    await submit();
    return undefined;
  } catch (error) {
    if (hasReason(error, 'Invalid', 'NoTarget', 'Ambiguous')) return toFailure(error);
    throw error;
  }
}
