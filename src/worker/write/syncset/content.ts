import { mapConcurrently } from '../../../async/concurrency.ts';
import { flattenLists } from '../../../files/lists.ts';
import { fillBlankMetadata, validateManifests } from '../../../kinds/manifests.ts';
import { asMoonsieveError, MoonsieveError } from '../../../model/errors.ts';
import { hashParts } from '../../../model/hash.ts';
import { describeObject, type KubeObject, toObjectRef } from '../../../model/object.ts';
import type { SyncProgress } from '../../../model/sync-status.ts';
import { mapStrings, replaceVariables } from '../../../model/template.ts';
import { findTemplateDialect, type SyncSetWrites } from '../../../model/writes.ts';
import { LAST_APPLIED } from '../../../secrets/secrets.ts';
import { readLabels } from '../../../store/registry.ts';
import { DEPLOYED, isApplyDirective } from '../../../sync/annotations.ts';
import type { DesiredSet } from '../../../sync/set.ts';
import type { WriteRun } from '../writer.ts';
import { digestOf, entriesOf, readSource } from './sources.ts';
import { type Lookup, lookupOn, parseContent } from './templates.ts';

const CONTENT_TYPE = 'addons.projectsveltos.io/cluster-profile';
const READS_AT_ONCE = 8;

export type SyncSetRun = WriteRun<SyncSetWrites, SyncProgress>;

/** `objects` are for the target, and `elsewhere` are for the management cluster. */
export type Rendered = Pick<
  DesiredSet,
  'hash' | 'objects' | 'elsewhere' | 'patches' | 'confidential' | 'blankSource'
> & {
  /** It uses a template variable, so another target may get other content. */
  variesByTarget?: boolean;
};

/** What one ConfigMap or Secret gives a set. */
interface Contribution {
  objects: KubeObject[];
  digest: string;
  /** Names the source, or a key of it, if that holds no manifests. */
  blank?: string;
  deploymentType?: 'Local';
}

function mappedSecret(source: KubeObject, target: { name: string; namespace: string }): Contribution {
  const { type = 'Opaque', data = {}, metadata } = source;
  const labels = Object.fromEntries(entriesOf(metadata?.labels));
  const copied = (key: string): boolean => key !== LAST_APPLIED && key !== DEPLOYED && !isApplyDirective(key);
  const annotations = Object.fromEntries(entriesOf(metadata?.annotations).filter(([key]) => copied(key)));
  return {
    objects: [{ apiVersion: 'v1', kind: 'Secret', metadata: { ...target, labels, annotations }, type, data }],
    digest: digestOf(source, [type, entriesOf(data), labels, annotations]),
  };
}

/** The parser and the schema can both quote their input, so of a fault in a Secret only the place is told. */
function faultIn(file: string, secret: boolean, error: unknown): MoonsieveError {
  const { reason, message, line, file: named } = asMoonsieveError(error);
  if (!secret) return new MoonsieveError(reason, message, { file: named ? undefined : file });
  const advice =
    'is not a valid manifest or template, or uses a label that the cluster lacks: the details could quote it';
  return new MoonsieveError(reason, advice, { file, line });
}

async function referencedContent(source: KubeObject, lookup: Lookup): Promise<Contribution> {
  const name = describeObject(toObjectRef(source));
  const secret = source.kind === 'Secret';
  if (secret && source.type !== CONTENT_TYPE) {
    throw new MoonsieveError('Invalid', `${name} cannot be used as content: its type must be ${CONTENT_TYPE}`);
  }
  if (entriesOf(source.binaryData).length > 0) {
    throw new MoonsieveError('Invalid', `${name} has binaryData: put its manifests under data`);
  }
  const dialect = findTemplateDialect({}, source);
  const entries = entriesOf(source.data);
  const objects: KubeObject[][] = [];
  for (const [key, value] of entries) {
    const input = { file: `${name}, key ${key}`, text: secret ? Buffer.from(value, 'base64').toString() : value };
    try {
      const items = flattenLists(await parseContent(input, dialect, lookup));
      const manifests = items.flatMap((item) => validateManifests(fillBlankMetadata(item.value), item.origin));
      objects.push(manifests.map(({ object }) => object));
    } catch (error) {
      throw faultIn(input.file, secret, error);
    }
  }
  const [blankKey] = entries.find((_, index) => objects[index]?.length === 0) ?? [];
  const blank = entries.length === 0 ? name : blankKey && `${name}, key ${blankKey},`;
  return { objects: objects.flat(), digest: digestOf(source, [dialect ?? '', entries]), blank };
}

async function renderPatches(
  { patches = [], patchTemplates }: SyncSetWrites,
  lookup: Lookup,
  confidential = false,
): Promise<Rendered['patches']> {
  if (!patchTemplates) return patches;
  return mapConcurrently([...patches.entries()], 1, async ([index, patch]) => {
    const file = `spec.patches[${index}].patch`;
    const [document, ...more] = await parseContent({ file, text: patch.patch }, patchTemplates, lookup).catch(
      (error: unknown) => {
        throw confidential ? faultIn(file, true, error) : error;
      },
    );
    if (!document || more.length > 0) throw new MoonsieveError('Invalid', 'a patch is one document', { file });
    return { ...patch, patch: JSON.stringify(document.value) };
  });
}

/** All that a set wants on a cluster. It throws unless it is whole, since what is left out would be pruned. */
export async function renderSet({ context, cluster, definition }: WriteRun, writes: SyncSetWrites): Promise<Rendered> {
  const { resources = [], policyRefs = [], secretMappings = [] } = writes;
  const find = lookupOn(cluster, await readLabels(context.db, cluster));
  const used = new Set<string>();
  const lookup: Lookup = (variable) => {
    const value = find(variable);
    used.add(JSON.stringify(['field' in variable ? `.${variable.field}` : variable.label, value]));
    return value;
  };
  const inline = resources.map((object) => {
    const dialect = findTemplateDialect(writes, object);
    return dialect ? mapStrings(object, (text) => replaceVariables(text, dialect, lookup)) : object;
  });
  const patches = await renderPatches(writes, lookup, definition.confidential);
  const contributions: Contribution[] = [
    ...(await mapConcurrently(policyRefs, READS_AT_ONCE, async ({ deploymentType, ...ref }) => ({
      ...(await referencedContent(await readSource(context, ref), lookup)),
      deploymentType,
    }))),
    ...(await mapConcurrently(secretMappings, READS_AT_ONCE, async ({ sourceRef, targetRef }) =>
      mappedSecret(await readSource(context, { kind: 'Secret', ...sourceRef }), targetRef),
    )),
  ];
  const parts = [...contributions.map(({ digest }) => digest), ...[...used].sort()];
  return {
    hash: parts.length > 0 ? hashParts([definition.hash, ...parts]) : definition.hash,
    objects: [...inline, ...contributions.flatMap(({ objects, deploymentType }) => (deploymentType ? [] : objects))],
    elsewhere: contributions.flatMap(({ objects, deploymentType }) => (deploymentType ? objects : [])),
    patches,
    confidential: definition.confidential || policyRefs.some(({ kind }) => kind === 'Secret'),
    variesByTarget: used.size > 0,
    blankSource: contributions.find(({ blank }) => blank)?.blank,
  };
}
