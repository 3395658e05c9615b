import type { z } from 'zod';
import { actionSpecSchema } from '../kinds/action/schema.ts';
import { exceptionSpecSchema } from '../kinds/exception/schema.ts';
import { KINDS } from '../kinds/registry.ts';
import { selectionSpecSchema } from '../kinds/selection/schema.ts';
import { syncSetSpecSchema } from '../kinds/syncset/schema.ts';
import type { JsonObject } from '../model/json.ts';

// This is the only file of the controller that tells kinds apart by name. A kind of src/kinds becomes a custom
// resource by getting a row in SPEC_SCHEMAS, and the rest of the controller asks for its traits.

const SPEC_SCHEMAS = {
  Selection: selectionSpecSchema,
  SyncSet: syncSetSpecSchema,
  Action: actionSpecSchema,
  Exception: exceptionSpecSchema,
};

export type ResourceKind = keyof typeof SPEC_SCHEMAS;

export const RESOURCE_KINDS = Object.keys(SPEC_SCHEMAS) as ResourceKind[];

/** The ways in which the controller treats one kind of custom resource differently from another. */
export interface KindTraits {
  /** The CRD's `spec` is generated from this schema. */
  specSchema: z.ZodType;
  /** It runs on clusters. An Exception does not, and the controller works without its CRD. */
  hasTargets: boolean;
  /** A kind that writes to clusters can be deleted as an orphan. One that only reads has `matched` in its status. */
  writes: boolean;
  /** Unless it has a schedule, the resource is submitted at most once. It has `startedGeneration` in its status. */
  runsOnce: boolean;
  /** The status keeps a copy of the `inventory`, and the resource may own a Lease that detects an orphaning deletion. */
  tracksInventory: boolean;
  /** Returns true if deleting a resource with this spec also deletes the objects that it wrote. */
  prunesOnRemoval: (spec: object) => boolean;
}

export function getKindTraits(name: ResourceKind): KindTraits {
  const kind = KINDS[name];
  return {
    specSchema: SPEC_SCHEMAS[name],
    hasTargets: name !== 'Exception',
    writes: kind.queue === 'write',
    runsOnce: kind.runOnce !== undefined,
    tracksInventory: kind.inventory !== undefined,
    prunesOnRemoval: (spec) => kind.prunesOnRemoval({ spec: spec as JsonObject }),
  };
}
