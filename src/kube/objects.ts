import { untilAborted } from '../async/cancellation.ts';
import { hasReason } from '../model/errors.ts';
import { stringifyExactJson } from '../model/exact-json.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { Json } from '../model/json.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../model/object.ts';
import type { KindSchema } from '../model/openapi.ts';
import { escapeCharacter } from '../model/text.ts';
import { validate } from '../model/validate.ts';
import { hasSecretValues } from '../secrets/find-secrets.ts';
import { type ApiCaller, pathSchema } from './collection.ts';
import type { ApiResource, ResourceType } from './discovery.ts';
import { type ObjectRequest, requestObject } from './object-request.ts';
import { createSchemaReader, type FieldTypes, toFieldTypes } from './openapi.ts';
import { findRefusal } from './refusals.ts';
import { findResource, listResources } from './resource-names.ts';

/** The field manager of every write that names no other. */
export const FIELD_MANAGER = 'moonsieve';

const PATCH_TYPES = {
  strategic: 'application/strategic-merge-patch+json',
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
};

export type PatchType = keyof typeof PATCH_TYPES;

export interface WriteOptions {
  /** The server checks the write and answers as it would, but stores nothing. */
  dryRun?: boolean;
  /**
   * The body holds a Secret's values, so errors leave out the server's message. This is implied for an object that is
   * or contains a Secret.
   */
  confidential?: boolean;
  /** The default is strict, as in kubectl: the server refuses a write that has an unknown field. */
  fieldValidation?: FieldValidation;
  /** The manager that managedFields records for this write, in place of moonsieve. `apply` ignores it. */
  fieldManager?: string;
  /** It is awaited after all waiting for the throttle and for a connection. If it throws, the write is not sent. */
  permit?: () => Promise<void>;
  signal?: AbortSignal;
}

export interface StatusOptions extends WriteOptions {
  subresource?: 'status';
}

export interface DeleteOptions extends WriteOptions {
  /** `uid` and `resourceVersion` are preconditions. If one does not match, the call fails with Conflict. */
  uid?: string;
  resourceVersion?: string;
  /** The default is Background, as in kubectl. The server's own default would orphan the Pods of a Job. */
  propagation?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
}

/**
 * Reads and writes single objects. A write returns the server's object, Secret values included.
 *
 * A write that fails with OutcomeUnknown, as one aborted on its way does, may have taken effect, and has not been
 * repeated. After any other failure it has not taken effect: NotFound (the object, or its namespace), Conflict (it
 * already exists, or a `uid` or `resourceVersion` does not match), Rejected (the server refuses its content),
 * Forbidden, KindNotServed, Invalid (its name or scope), or a failure to reach the server.
 */
export interface ObjectApi {
  /** Returns how a kind is served, in `version` or else in the preferred version. */
  resolve(type: ResourceType, signal?: AbortSignal): Promise<ApiResource>;
  /**
   * Works as `resolve` for a name as kubectl takes it: `deploy`, `deployments.apps`, `Deployment.v1.apps`, or
   * `Deployment.v1.` for any group.
   */
  resolveName(name: string, signal?: AbortSignal): Promise<ApiResource>;
  /** Returns every kind that the cluster can list, in one version each. A group whose server is down is left out. */
  listResources(signal?: AbortSignal): Promise<ApiResource[]>;
  /** Reads the types of a kind's fields from the cluster's OpenAPI. Calls on one `ObjectApi` share a cache. */
  readFieldTypes(type: Pick<ObjectRef, 'apiVersion' | 'kind'>, signal?: AbortSignal): Promise<FieldTypes>;
  /** Reads a kind's whole schema from the same cache. Returns undefined if the cluster publishes none for it. */
  readSchema(type: Pick<ObjectRef, 'apiVersion' | 'kind'>, signal?: AbortSignal): Promise<KindSchema | undefined>;
  /** Returns undefined only when the API server says that there is no such object. */
  get(ref: ObjectRef, signal?: AbortSignal): Promise<KubeObject | undefined>;
  create(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** Makes a server-side apply, which takes over fields from other managers. */
  apply(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  replace(object: KubeObject, options?: StatusOptions): Promise<KubeObject>;
  /** `patch` is the parsed patch, not its text. */
  patch(ref: ObjectRef, type: PatchType, patch: object, options?: StatusOptions): Promise<KubeObject>;
  /** Returns the object if the server does, and nothing if it answers with a Status. Neither proves that it is gone. */
  delete(ref: ObjectRef, options?: DeleteOptions): Promise<KubeObject | undefined>;
}

/** Runs one call on a cluster, under a signal of its own. */
export type RunCall = <T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>) => Promise<T>;

function toJsonBody(value: object, type = 'application/json'): ObjectRequest['body'] {
  // The server reads an applied object as YAML, which refuses or folds these characters unless they are escaped.
  const text = stringifyExactJson(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escapeCharacter);
  return { type, text, holdsSecret: hasSecretValues(value as Json) };
}

export function createObjectApi(caller: ApiCaller, run: RunCall): ObjectApi {
  const { connection, discover } = caller;
  const readSchema = createSchemaReader(connection);

  function send(request: ObjectRequest, given: StatusOptions = {}): Promise<KubeObject> {
    const { signal, fieldManager = FIELD_MANAGER, fieldValidation, ...options } = given;
    const sendsObject = request.method !== 'GET' && request.method !== 'DELETE';
    const query = {
      ...(sendsObject && { fieldManager, fieldValidation: fieldValidation === 'warn' ? 'Warn' : 'Strict' }),
      ...request.query,
    };
    return run(signal, (callSignal) => requestObject(caller, { ...request, ...options, query }, callSignal));
  }

  async function patch(ref: ObjectRef, type: PatchType, body: object, options?: StatusOptions): Promise<KubeObject> {
    try {
      return await send({ verb: 'patch', method: 'PATCH', ref, body: toJsonBody(body, PATCH_TYPES[type]) }, options);
    } catch (error) {
      if (type !== 'strategic' || !findRefusal(error)?.isUndecodable) throw error;
      // The server names the field of the wrong type for a merge patch, and not for a strategic one.
      const named = await patch(ref, 'merge', body, { ...options, dryRun: true }).catch((other: unknown) => other);
      throw findRefusal(named)?.isUndecodable ? named : error;
    }
  }

  return {
    resolve: (type, signal) =>
      run(signal, (callSignal) => {
        validate(pathSchema, type);
        return untilAborted(discover(connection, type), callSignal);
      }),
    resolveName: (name, signal) => run(signal, (callSignal) => findResource(connection, name, callSignal)),
    listResources: (signal) => run(signal, (callSignal) => listResources(connection, callSignal)),
    readFieldTypes: (type, signal) => run(signal, (callSignal) => readSchema(type, callSignal).then(toFieldTypes)),
    readSchema: (type, signal) => run(signal, (callSignal) => readSchema(type, callSignal)),
    get: (ref, signal) =>
      send({ verb: 'get', method: 'GET', ref }, { signal }).catch((error: unknown) => {
        if (hasReason(error, 'NotFound')) return undefined;
        throw error;
      }),
    create: (object, options) =>
      send({ verb: 'create', method: 'POST', ref: toObjectRef(object), body: toJsonBody(object) }, options),
    apply(object, options) {
      const [query, body] = [
        { fieldManager: FIELD_MANAGER, force: 'true' },
        toJsonBody(object, 'application/apply-patch+yaml'),
      ];
      return send({ verb: 'apply', method: 'PATCH', ref: toObjectRef(object), query, body }, options);
    },
    replace: (object, options) =>
      send({ verb: 'replace', method: 'PUT', ref: toObjectRef(object), body: toJsonBody(object) }, options),
    patch,
    async delete(ref, { uid, resourceVersion, propagation = 'Background', gracePeriodSeconds, ...options } = {}) {
      // With a body, the server reads the options from there alone.
      const dryRun = options.dryRun ? ['All'] : undefined;
      const body = toJsonBody({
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
