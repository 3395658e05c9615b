import { z } from 'zod';
import type { ExceptionStatus } from '../client/index.ts';
import { exceptionSpecSchema } from '../kinds/exception/schema.ts';
import { parseDefinition } from '../kinds/parse.ts';
import type { Definition } from '../model/definition.ts';
import { describeError, hasReason, MoonsieveError } from '../model/errors.ts';
import { coversPolicy } from '../model/exception.ts';
import { validate } from '../model/validate.ts';
import { catchRefusal, isSpecStored, type ReconcileContext, type Reconciler } from './reconcile-context.ts';
import { type CustomResource, formatDefinitionName, GROUP, resourceSchema, toDocument, VERSION } from './resource.ts';

// This file reconciles Exception resources, and keeps an Action or a Selection from being submitted before those that cover it.

async function readStatus({ client, resource }: ReconcileContext): Promise<ExceptionStatus | undefined> {
  return (await client.exceptions(formatDefinitionName(resource)))[0];
}

export const exceptionReconciler: Reconciler = {
  async apply(context) {
    const { client, fleet, activity, resource } = context;
    fleet.assertReachable();
    let exception = await readStatus(context);
    let hasSubmitted = false;
    const refusal = await catchRefusal(async () => {
      const definition = parseDefinition(toDocument(resource));
      if (exception?.state !== 'Unreadable' && (await isSpecStored(context, definition))) return;
      const covered = await client.submit(toDocument(resource), { summaries: true });
      activity.reportException(resource, covered.length);
      hasSubmitted = true;
    });
    if (hasSubmitted) exception = await readStatus(context);
    return { clusters: [], exception, refusal };
  },

  async finalize({ client, fleet, resource }) {
    fleet.assertReachable();
    await client.remove(formatDefinitionName(resource), { summaries: true });
    return undefined;
  },
};

const pageSchema = z.object({ items: z.array(z.looseObject({})).nullable() });

/** It asks the API server, since an informer may be behind. Without their CRD there can be no Exceptions. */
async function listExceptionResources({ api }: ReconcileContext): Promise<CustomResource[]> {
  const type = { apiVersion: `${GROUP}/${VERSION}`, kind: 'Exception' };
  let resources: CustomResource[] = [];
  try {
    for await (const { json, restarted } of api.list({ group: GROUP, version: VERSION, kind: type.kind })) {
      const { items } = validate(pageSchema, JSON.parse(new TextDecoder().decode(json)));
      const page = (items ?? []).map((item) => validate(resourceSchema, { ...item, ...type }));
      resources = restarted ? page : [...resources, ...page];
    }
  } catch (error) {
    if (hasReason(error, 'KindNotServed')) return [];
    if (!(error instanceof MoonsieveError) || error.reason === 'Cancelled') throw error;
    throw new MoonsieveError(error.reason, `the Exceptions that may cover it cannot be listed: ${error.message}`);
  }
  return resources.filter(({ metadata }) => !metadata.deletionTimestamp);
}

const policiesSchema = z.object({ policies: exceptionSpecSchema.shape.policies });

/** An Exception whose `policies` are at fault may have been meant for any policy. */
function mayCover({ spec }: CustomResource, policy: Definition): boolean {
  const parsed = policiesSchema.safeParse(spec);
  return !parsed.success || coversPolicy(parsed.data, policy);
}

/**
 * Returns the name of an Exception resource that covers the policy and has not reached Redis yet. For an Action, this throws
 * if the Exceptions cannot be listed, or if one that may cover it is invalid, since its author meant to protect something.
 * A Selection writes nothing, so it goes on without those.
 */
export async function findUnstoredException(
  context: ReconcileContext,
  policy: Definition,
): Promise<string | undefined> {
  const resources = await listExceptionResources(context).catch((error: unknown) => {
    if (policy.writes || hasReason(error, 'Cancelled')) throw error;
    return [];
  });
  for (const resource of resources) {
    if (!mayCover(resource, policy)) continue;
    const { name } = resource.metadata;
    let definition: Definition;
    try {
      definition = parseDefinition(toDocument(resource));
    } catch (error) {
      if (!policy.writes) continue;
      throw new MoonsieveError(
        'Invalid',
        `the Exception ${name} may cover it, and is invalid: ${describeError(error)}`,
      );
    }
    if (!(await isSpecStored({ client: context.client, resource }, definition))) return name;
  }
  return undefined;
}
