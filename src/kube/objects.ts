import { untilAborted } from '../async/cancellation.ts';
import { hasReason } from '../model/errors.ts';
import { stringifyExactJson } from '../model/exact-json.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { Json } from '../model/json.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../model/object.ts';
import { escapeCharacter } from '../model/text.ts';
import { validate } from '../model/validate.ts';
import { holdsSecretValues } from '../secrets/secrets.ts';
import { type Caller, pathSchema } from './collection.ts';
import type { ApiResource, Type } from './discovery.ts';
import { type ObjectRequest, requestObject } from './object-request.ts';
import { createFieldTypesReader, type FieldTypes } from './openapi.ts';
import { findRefusal } from './refusals.ts';
import { findResource, listResources } from './resource-names.ts';

/** The field manager of every write that names no other. */
export const MANAGER = 'moonsieve';

const PATCH_TYPES = {
  strategic: 'application/strategic-merge-patch+json',
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
};

export type PatchType = keyof typeof PATCH_TYPES;

export interface WriteOptions {
  /** The server checks the write and answers as it would, but stores nothing. */
  dryRun?: boolean;
  /** The body holds a Secret's values, so errors leave out the server's words. Always so for an object that is or holds a Secret. */
  confidential?: boolean;
  /** Strict by default, as in kubectl: the server refuses a write that has an unknown field. */
  fieldValidation?: FieldValidation;
  /** Whom the object's managedFields name for this write, in place of moonsieve. Not for `apply`. */
  fieldManager?: string;
  /** Awaited after all waiting for a turn or a connection. If it throws, the write is not sent. */
  permit?: () => Promise<void>;
  signal?: AbortSignal;
}

export interface StatusOptions extends WriteOptions {
  subresource?: 'status';
}

export interface DeleteOptions extends WriteOptions {
  /** Preconditions. When one does not hold, the call fails with Conflict. */
  uid?: string;
  resourceVersion?: string;
  /** Background by default, as in kubectl. The server's own default would orphan the Pods of a Job. */
  propagation?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
}

/**
 * Single objects. A write returns the server's object, Secret values included.
 *
 * A write that fails with OutcomeUnknown, as one aborted on its way does, may have taken effect, and has not been
 * repeated. After any other failure it has not taken effect: NotFound (the object, or its namespace), Conflict (it
 * already exists, or a `uid` or `resourceVersion` does not match), Rejected (the server refuses its content),
 * Forbidden, KindNotServed, Invalid (its name or scope), or a failure to reach the server.
 */
export interface ObjectApi {
  /** How a kind is served: in `version`, or else in the preferred one. */
  resolve(type: Type, signal?: AbortSignal): Promise<ApiResource>;
  /** The same for a name as kubectl takes it: `deploy`, `deployments.apps`, `Deployment.v1.apps`, or `Deployment.v1.` for any group. */
  resolveName(name: string, signal?: AbortSignal): Promise<ApiResource>;
  /** Every kind that the cluster can list, in one version each. A group whose server is down is left out. */
  listResources(signal?: AbortSignal): Promise<ApiResource[]>;
  /** The types of a kind's fields, from the cluster's OpenAPI. Calls on one `ObjectApi` share what has been read. */
  readFieldTypes(type: Pick<ObjectRef, 'apiVersion' | 'kind'>, signal?: AbortSignal): Promise<FieldTypes>;
  /** Undefined only when the API server says that there is no such object. */
  get(ref: ObjectRef, signal?: AbortSignal): Promise<KubeObject | undefined>;
  create(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** Server-side apply, taking over fields from other managers. */
  apply(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  replace(object: KubeObject, options?: StatusOptions): Promise<KubeObject>;
  /** `patch` is the parsed patch, not its text. */
  patch(ref: ObjectRef, type: PatchType, patch: object, options?: StatusOptions): Promise<KubeObject>;
  /** Returns the object if the server does, and nothing if it answers with a Status. Neither proves that it is gone. */
  delete(ref: ObjectRef, options?: DeleteOptions): Promise<KubeObject | undefined>;
}

/** Runs one call on a cluster, under a signal of its own. */
export type Run = <T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>) => Promise<T>;

function json(value: object, type = 'application/json'): ObjectRequest['body'] {
  // The server reads an applied object as YAML, which refuses or folds these characters unless they are escaped.
  const text = stringifyExactJson(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escapeCharacter);
  return { type, text, holdsSecret: holdsSecretValues(value as Json) };
}

export function objectApi(caller: Caller, run: Run): ObjectApi {
  const { connection, discover } = caller;
  const readFieldTypes = createFieldTypesReader(connection);

  function send(request: ObjectRequest, given: StatusOptions = {}): Promise<KubeObject> {
    const { signal, fieldManager = MANAGER, fieldValidation, ...options } = given;
    const sendsObject = request.method !== 'GET' && request.method !== 'DELETE';
    const query = {
      ...(sendsObject && { fieldManager, fieldValidation: fieldValidation === 'warn' ? 'Warn' : 'Strict' }),
      ...request.query,
    };
    return run(signal, (own) => requestObject(caller, { ...request, ...options, query }, own));
  }

  async function patch(ref: ObjectRef, type: PatchType, body: object, options?: StatusOptions): Promise<KubeObject> {
    try {
      return await send({ verb: 'patch', method: 'PATCH', ref, body: json(body, PATCH_TYPES[type]) }, options);
    } catch (error) {
      if (type !== 'strategic' || !findRefusal(error)?.isUndecodable) throw error;
      // The server names the field of the wrong type for a merge patch, and not for a strategic one.
      const named = await patch(ref, 'merge', body, { ...options, dryRun: true }).catch((other: unknown) => other);
      throw findRefusal(named)?.isUndecodable ? named : error;
    }
  }

  return {
    resolve: (type, signal) =>
      run(signal, (own) => {
        validate(pathSchema, type);
        return untilAborted(discover(connection, type), own);
      }),
    resolveName: (name, signal) => run(signal, (own) => findResource(connection, name, own)),
    listResources: (signal) => run(signal, (own) => listResources(connection, own)),
    readFieldTypes: (type, signal) => run(signal, (own) => readFieldTypes(type, own)),
    get: (ref, signal) =>
      send({ verb: 'get', method: 'GET', ref }, { signal }).catch((error: unknown) => {
        if (hasReason(error, 'NotFound')) return undefined;
        throw error;
      }),
    create: (object, options) =>
      send({ verb: 'create', method: 'POST', ref: toObjectRef(object), body: json(object) }, options),
    apply(object, options) {
      const [query, body] = [{ fieldManager: MANAGER, force: 'true' }, json(object, 'application/apply-patch+yaml')];
      return send({ verb: 'apply', method: 'PATCH', ref: toObjectRef(object), query, body }, options);
    },
    replace: (object, options) =>
      send({ verb: 'replace', method: 'PUT', ref: toObjectRef(object), body: json(object) }, options),
    patch,
    async delete(ref, { uid, resourceVersion, propagation = 'Background', gracePeriodSeconds, ...options } = {}) {
      // With a body, the server reads the options from there alone.
      const dryRun = options.dryRun ? ['All'] : undefined;
      const body = json({
        preconditions: { uid, resourceVersion },
        propagationPolicy: propagation,
        gracePeriodSeconds,
        dryRun,
      });
      const answer = await send({ verb: 'delete', method: 'DELETE', ref, body }, options);
      return answer.kind === ref.kind ? answer : undefined;
    },
  };
}
