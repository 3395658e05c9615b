import { resolveDocuments, type WrittenDocument } from '../files/resolve.ts';
import { parseDefinition } from '../kinds/parse.ts';
import type { Definition } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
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

async function parseResource(resource: CustomResource, chain: readonly CustomResource[]): Promise<Definition> {
  const others = chain.filter((it) => it !== resource).map(toWritten);
  const [resolved] = await resolveDocuments([toWritten(resource)], { others });
  return parseDefinition(resolved?.value);
}

/** Throws Invalid, with its name, for the last of the used Selections that is invalid. Those before it inherit its fault. */
async function checkUsedResources(used: readonly CustomResource[], chain: readonly CustomResource[]): Promise<void> {
  for (const resource of used.toReversed()) {
    await parseResource(resource, chain).catch((cause: unknown) => {
      if (!hasReason(cause, 'Invalid')) throw cause;
      const message = `it uses the Selection ${resource.metadata.name}, which is invalid: ${cause.message}`;
      throw new MoonsieveError('Invalid', message, { cause });
    });
  }
}

/** Returns the resource's definition, whose document stands alone. Throws Invalid or NoTarget if it cannot run. */
export async function resolveResource(context: ResolveContext): Promise<Definition> {
  const used = await readUsedResources(context);
  const chain = [context.resource, ...used];
  const definition = await parseResource(context.resource, chain).catch(async (error: unknown) => {
    await checkUsedResources(used, chain);
    throw error;
  });
  return checkResourceDefinition(definition);
}
