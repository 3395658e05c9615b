import { createHash, createHmac } from 'node:crypto';
import { flattenLists } from '../../../files/lists.ts';
import { fillBlankMetadata, validateManifests } from '../../../kinds/manifests.ts';
import { asMoonsieveError, MoonsieveError } from '../../../model/errors.ts';
import { compareText, isJsonObject } from '../../../model/json.ts';
import { describeObject, type KubeObject, toObjectRef } from '../../../model/object.ts';
import { findTemplateDialect, type SourceRef } from '../../../model/writes.ts';
import { LAST_APPLIED } from '../../../secrets/find-secrets.ts';
import { DEPLOYED_ANNOTATION, isApplyDirective } from '../../../sync/annotations.ts';
import type { JobContext } from '../../jobs/context.ts';
import { parseContent, type VariableLookup } from './templates.ts';

// A set's sources are the ConfigMaps and Secrets in the management cluster that its `policyRefs` and `secretMappings`
// name. This file reads them, and turns each into objects to apply.

/** As in Sveltos, a Secret must have this type before its manifests may be applied. */
const CONTENT_TYPE = 'addons.projectsveltos.io/cluster-profile';

/** Reads a ConfigMap or Secret of the management cluster, with the worker's own rights. */
export async function readSource({ clusters, writing, signal }: JobContext, ref: SourceRef): Promise<KubeObject> {
  if (!writing?.sourceNamespaces.includes(ref.namespace)) {
    throw new MoonsieveError(
      'Forbidden',
      `this worker may not read ${describeObject(ref)}: add ${ref.namespace} to its --source-namespaces`,
    );
  }
  const source = await (await clusters.connectToManagement()).get({ apiVersion: 'v1', ...ref }, signal);
  if (source) return source;
  throw new MoonsieveError('NotFound', `the management cluster has no ${describeObject(ref)}`);
}

/** Returns the entries of a map of strings, such as `data`, sorted by key. */
function listSortedEntries(map: unknown): [key: string, value: string][] {
  return Object.entries(isJsonObject(map) ? (map as Record<string, string>) : {}).sort(([a], [b]) => compareText(a, b));
}

/**
 * Returns a digest of a source's content, for the set's hash. A Secret's digest is keyed with its UID, which is never
 * stored, so that whoever reads Redis cannot test guesses of a value.
 */
function digestSource({ kind, metadata }: KubeObject, content: unknown): string {
  const digest = kind === 'Secret' ? createHmac('sha256', metadata?.uid ?? '') : createHash('sha256');
  return digest.update(JSON.stringify(content)).digest('base64');
}

/** What one ConfigMap or Secret gives a set. */
export interface SourceContent {
  objects: KubeObject[];
  digest: string;
  /** Names the source, or a key of it, if that holds no manifests. */
  blank?: string;
  deploymentType?: 'Local';
}

/** Copies a Secret under another name, without the annotations that are about the original. */
export function copySecret(source: KubeObject, target: { name: string; namespace: string }): SourceContent {
  const { type = 'Opaque', data = {}, metadata } = source;
  const labels = Object.fromEntries(listSortedEntries(metadata?.labels));
  const isCopied = (key: string): boolean =>
    key !== LAST_APPLIED && key !== DEPLOYED_ANNOTATION && !isApplyDirective(key);
  const annotations = Object.fromEntries(listSortedEntries(metadata?.annotations).filter(([key]) => isCopied(key)));
  return {
    objects: [{ apiVersion: 'v1', kind: 'Secret', metadata: { ...target, labels, annotations }, type, data }],
    digest: digestSource(source, [type, listSortedEntries(data), labels, annotations]),
  };
}

/**
 * Adds the source's name to an error. For a Secret it gives only the place, because the parser and the schema can both
 * quote their input.
 */
export function locateError(file: string, secret: boolean, error: unknown): MoonsieveError {
  const { reason, message, line, file: named } = asMoonsieveError(error);
  if (!secret) return new MoonsieveError(reason, message, { file: named ? undefined : file });
  const advice =
    'is not a valid manifest or template, or uses a label that the cluster lacks: the details could quote it';
  return new MoonsieveError(reason, advice, { file, line });
}

/** Reads the manifests under each key of a ConfigMap or Secret that `policyRefs` names. */
export async function parseSource(source: KubeObject, lookup: VariableLookup): Promise<SourceContent> {
  const name = describeObject(toObjectRef(source));
  const secret = source.kind === 'Secret';
  if (secret && source.type !== CONTENT_TYPE) {
    throw new MoonsieveError('Invalid', `${name} cannot be used as content: its type must be ${CONTENT_TYPE}`);
  }
  if (listSortedEntries(source.binaryData).length > 0) {
    throw new MoonsieveError('Invalid', `${name} has binaryData: put its manifests under data`);
  }
  const dialect = findTemplateDialect({}, source);
  const entries = listSortedEntries(source.data);
  const objects: KubeObject[][] = [];
  for (const [key, value] of entries) {
    const input = { file: `${name}, key ${key}`, text: secret ? Buffer.from(value, 'base64').toString() : value };
    try {
      const items = flattenLists(await parseContent(input, dialect, lookup));
      const manifests = items.flatMap((item) => validateManifests(fillBlankMetadata(item.value), item.origin));
      objects.push(manifests.map(({ object }) => object));
    } catch (error) {
      throw locateError(input.file, secret, error);
    }
  }
  const [blankKey] = entries.find((_, index) => objects[index]?.length === 0) ?? [];
  const blank = entries.length === 0 ? name : blankKey && `${name}, key ${blankKey},`;
  return { objects: objects.flat(), digest: digestSource(source, [dialect ?? '', entries]), blank };
}
