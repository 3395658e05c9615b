import { z } from 'zod';
import { untilAborted } from '../async/cancellation.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject, type ObjectRef, splitApiVersion } from '../model/object.ts';
import { validate } from '../model/validate.ts';
import { hasSecretValues } from '../secrets/find-secrets.ts';
import { type ApiCaller, pathSchema } from './collection.ts';
import type { ApiResource } from './discovery.ts';
import { buildHttpError, parseResponse } from './failures.ts';
import { buildObjectError, readStatus, wasStoppedBeforeStorage } from './object-failures.ts';

// This file sends one request about one object for objects.ts. It tells a write that failed from one whose outcome is
// unknown, and keeps the values of Secrets out of errors.

const responseSchema = z.looseObject({ apiVersion: z.string(), kind: z.string() });

export interface ObjectRequest {
  /** It names the request in error messages, as in `apply`. */
  verb: string;
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  ref: ObjectRef;
  subresource?: 'status';
  query?: Record<string, string>;
  body?: { type: string; text: string; holdsSecret: boolean };
  dryRun?: boolean;
  confidential?: boolean;
  permit?: () => Promise<void>;
}

/** Returns the reason if an object of this scope cannot have this name and namespace. */
export function findAddressFault({ kind, namespace, name }: ObjectRef, namespaced: boolean): string | undefined {
  if (namespaced && !namespace) return `${kind} is namespaced: give it a namespace`;
  if (!namespaced && namespace) return `${kind} is cluster-scoped: take its namespace out`;
  if (!pathSchema.shape.namespace.safeParse(namespace).success) return 'its namespace is not a valid name';
  // Without a name, the path would be that of every object of the kind.
  return /^\.{0,2}$|[/%]/.test(name) || !name.isWellFormed() ? 'its name is missing or not valid' : undefined;
}

function buildPath(resource: ApiResource, { method, ref, subresource, query, dryRun }: ObjectRequest): string {
  const fault = findAddressFault(
    method === 'POST' ? { ...ref, name: ref.name || 'generated' } : ref,
    resource.namespaced,
  );
  if (fault) throw new MoonsieveError('Invalid', `${describeObject(ref)}: ${fault}`);
  const scope = ref.namespace ? `/namespaces/${ref.namespace}` : '';
  const name = method === 'POST' ? '' : `/${encodeURIComponent(ref.name)}${subresource ? `/${subresource}` : ''}`;
  const search = new URLSearchParams({ ...query, ...(dryRun && { dryRun: 'All' }) }).toString();
  return `${resource.root}${scope}/${encodeURIComponent(resource.plural)}${name}${search && `?${search}`}`;
}

/** Returns false also if the caller may not read the object. */
function storedObjectHoldsSecret(caller: ApiCaller, ref: ObjectRef, signal: AbortSignal): Promise<boolean> {
  return requestObject(caller, { verb: 'get', method: 'GET', ref }, signal).then(hasSecretValues, () => false);
}

/** Makes one request about one object, and returns the server's answer. */
export async function requestObject(
  caller: ApiCaller,
  request: ObjectRequest,
  signal: AbortSignal,
): Promise<KubeObject> {
  const { connection, discover, impersonate, groups } = caller;
  const { verb, method, ref, body, dryRun } = request;
  const type = { ...splitApiVersion(ref.apiVersion), kind: ref.kind };
  validate(pathSchema, type);
  const action = ref.name
    ? `${verb} ${describeObject(ref)}`
    : `${verb} a ${ref.kind}${ref.namespace ? ` in ${ref.namespace}` : ''}`;
  const confidential =
    request.confidential === true || body?.holdsSecret === true || (type.group === '' && type.kind === 'Secret');
  let isOutcomeUnknown = false;
  let redactedError: MoonsieveError | undefined;
  function onOutcomeUnknown(isUnknown: boolean): void {
    isOutcomeUnknown = isUnknown;
  }

  async function send(fresh: boolean): Promise<KubeObject> {
    const resource = await untilAborted(discover(connection, type, fresh), signal);
    if (!fresh && resource.namespaced !== Boolean(ref.namespace)) return send(true);
    const reply = await connection.request({
      action,
      method,
      path: buildPath(resource, request),
      body,
      impersonate,
      groups,
      tolerate: [404],
      onOutcomeUnknown: method === 'GET' || dryRun ? undefined : onOutcomeUnknown,
      permit: request.permit,
      explain(code, topic, status) {
        if (wasStoppedBeforeStorage(status)) isOutcomeUnknown = false;
        const failure = buildObjectError(code, topic, status, confidential);
        const redacted = buildObjectError(code, topic, status, true);
        redactedError = redacted.message === failure.message ? undefined : redacted;
        return failure;
      },
      signal,
    });
    if (reply.status !== 404)
      return parseResponse(responseSchema, reply.body.toString(), action, caller.parseJson) as KubeObject;
    // A version that is no longer served answers 404 too, as does a gateway that has lost the cluster. Neither names an object.
    const missing = readStatus(reply.body)?.details?.name;
    if (missing) {
      const subject = missing === ref.name ? 'it' : missing === ref.namespace ? 'its namespace' : 'something it needs';
      throw new MoonsieveError('NotFound', `cannot ${action}: ${subject} does not exist`);
    }
    if (fresh) throw buildHttpError(404, action);
    return send(true);
  }

  try {
    return await send(false);
  } catch (error) {
    if (!isOutcomeUnknown) {
      // The refusal of a patch or a delete may quote the stored object, which the request itself did not show.
      const mayQuoteStored = redactedError && method !== 'GET' && method !== 'POST';
      throw mayQuoteStored && (await storedObjectHoldsSecret(caller, ref, signal)) ? redactedError : error;
    }
    const cause = signal.aborted ? 'it was cancelled' : asMoonsieveError(error).message;
    throw new MoonsieveError('OutcomeUnknown', `the request to ${action} may or may not have taken effect: ${cause}`);
  }
}
