import { USES_ANNOTATION } from '../kinds/parse.ts';
import { isJsonObject, type Json, type JsonObject, pickFields } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { isInNamespaces } from '../model/selection.ts';
import { createInvalidError, type FieldError } from '../model/validate.ts';
import type { Document } from './documents.ts';
import { overrideParameters } from './parameters.ts';

// Builds the document that a definition with `use` stands for. It takes what to select from the policy that it uses.
// Where and when it runs, and as whom, are always its own.

/** A Selection or an Action of moonsieve's own, as it was written or after it has been resolved. */
export interface PolicyDocument extends Document {
  value: JsonObject & { spec: JsonObject };
}

const SELECTING_FIELDS = ['resourceSelectors', 'aggregatedSelection', 'lookups'];
const SHARED_FIELDS = [...SELECTING_FIELDS, 'namespaces', 'description', 'remediation', 'severity', 'category'];
/** An Action has no such fields: it never goes on after a script's error, and it collects nothing. */
const SELECTION_FIELDS = [...SHARED_FIELDS, 'onError', 'collectResources'];

export const toMapping = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});

export function readName({ value }: Document): string {
  const { name } = toMapping(toMapping(value).metadata);
  return typeof name === 'string' ? name : '';
}

/** Returns an origin that sends each path to the one that `choose` picks for it. */
export function combineOrigins(choose: (path: FieldPath) => Origin): Origin {
  return { field: (path) => choose(path).field(path), script: (path) => choose(path).script(path) };
}

function findConflicts(own: JsonObject, used: JsonObject, usedName: string): FieldError[] {
  const repeated = [...SELECTING_FIELDS, 'resourcePolicySet', 'kube'].filter((field) => field in own);
  const usedModules = toMapping(used.modules);
  const clashing = Object.entries(toMapping(own.modules)).filter(
    ([name, lua]) => Object.hasOwn(usedModules, name) && usedModules[name] !== lua,
  );
  const allowed = used.namespaces as string[] | undefined;
  const wider = (Array.isArray(own.namespaces) ? own.namespaces : []).flatMap((pattern, index) =>
    typeof pattern === 'string' && !isInNamespaces(allowed, pattern) ? index : [],
  );
  const malformed = ['parameters', 'modules'].filter((field) => own[field] && !isJsonObject(own[field]));
  return [
    ...repeated.map((field) => ({
      path: ['spec', field],
      message: `cannot be combined with use, which takes what to select from ${usedName}`,
    })),
    ...clashing.map(([name]) => ({
      path: ['spec', 'modules', name],
      message: `differs from the module of that name in ${usedName}: rename one`,
    })),
    ...wider.map((index) => ({
      path: ['spec', 'namespaces', index],
      message: `is not among the namespaces of ${usedName}, which are ${allowed?.join(', ')}: use can only narrow them`,
    })),
    ...malformed.map((field) => ({ path: ['spec', field], message: 'must be a mapping' })),
  ];
}

/** Records the names of the used policies in the metadata. Malformed metadata is left for the schema to refuse. */
function recordUse(metadata: Json | undefined, used: PolicyDocument): Json {
  if (!isJsonObject(metadata) || (metadata.annotations && !isJsonObject(metadata.annotations))) return metadata ?? null;
  const earlier = toMapping(toMapping(used.value.metadata).annotations)[USES_ANNOTATION];
  const uses = [readName(used), ...(typeof earlier === 'string' ? [earlier] : [])].join('/');
  return { ...metadata, annotations: { ...toMapping(metadata.annotations), [USES_ANNOTATION]: uses } };
}

/** Returns `user` with the fields of `used`, which is valid and resolved, in place of its `use`. Throws Invalid. */
export function inheritPolicy(user: PolicyDocument, used: PolicyDocument): PolicyDocument {
  const { use: _use, ...own } = user.value.spec;
  const [base, name] = [used.value.spec, readName(used)];
  const conflicts = findConflicts(own, base, name);
  const selectors = Array.isArray(base.resourceSelectors) ? base.resourceSelectors : [];
  if (user.value.kind === 'Action' && selectors.some((selector) => 'health' in toMapping(selector))) {
    conflicts.push({
      path: ['spec', 'use'],
      message: `${name} reports health, and so matches healthy objects too: an Action cannot use it`,
    });
  }
  if (conflicts.length > 0) throw createInvalidError(conflicts, user.origin);
  const declared = { name, parameters: toMapping(base.parameters) };
  const mappings = Object.entries({
    parameters: overrideParameters(declared, toMapping(own.parameters), user.origin, ['spec', 'parameters']),
    modules: { ...toMapping(base.modules), ...toMapping(own.modules) },
  }).filter(([, mapping]) => Object.keys(mapping).length > 0);
  const inherited = pickFields(base, user.value.kind === 'Action' ? SHARED_FIELDS : SELECTION_FIELDS);
  const spec = { ...inherited, ...own, ...Object.fromEntries(mappings) };
  const isInherited = ([root, field, key]: FieldPath): boolean =>
    root === 'spec' &&
    (field === 'modules'
      ? String(key) in toMapping(base.modules)
      : String(field) in inherited && !(String(field) in own));
  return {
    value: { ...user.value, metadata: recordUse(user.value.metadata, used), spec },
    origin: combineOrigins((path) => (isInherited(path) ? used.origin : user.origin)),
  };
}
