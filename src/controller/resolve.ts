import { resolveDocuments, type WrittenDocument } from '../files/resolve.ts';
import { parseDefinition } from '../kinds/parse.ts';
import type { Definition } from '../model/definition.ts';
import type { Json } from '../model/json.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import { validate } from '../model/validate.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import { type CustomResource, checkResourceDefinition, resourceSchema, toDocument } from './resource.ts';

// A resource's `use` names another Selection resource, or else a bundled policy. It is resolved at every reconcile, so a
// resource follows the edits of what it uses.

const RESOURCE_NAME = /^[a-z0-9][-a-z0-9.]{0,252}$/;

type ResolveContext = Pick<ReconcileContext, 'api' | 'resource' | 'state'>;

/** Reads the Selections that `use` leads to, and notes their names, including one that no resource has yet. */
async function readUsedResources({ api, resource, state }: ResolveContext): Promise<CustomResource[]> {
  const used: CustomResource[] = [];
  const names: string[] = [];
  for (let { use } = resource.spec; typeof use === 'string' && RESOURCE_NAME.test(use) && !names.includes(use); ) {
    names.push(use);
    state.usedNames = names;
    const live = await api.get({ apiVersion: resource.apiVersion, kind: 'Selection', name: use });
    if (!live || live.metadata?.deletionTimestamp || live.metadata?.uid === resource.metadata.uid) break;
    const next = validate(resourceSchema, live);
    used.push(next);
    ({ use } = next.spec);
  }
  return used;
}

function toWritten(resource: CustomResource): WrittenDocument {
  return { value: toDocument(resource) as unknown as Json, origin: NO_ORIGIN };
}

/** Returns the resource's definition, whose document stands alone. Throws Invalid or NoTarget if it cannot run. */
export async function resolveResource(context: ResolveContext): Promise<Definition> {
  const others = (await readUsedResources(context)).map(toWritten);
  const [resolved] = await resolveDocuments([toWritten(context.resource)], { others });
  return checkResourceDefinition(parseDefinition(resolved?.value));
}
