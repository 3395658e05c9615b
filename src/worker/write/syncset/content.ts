import { mapConcurrently } from '../../../async/concurrency.ts';
import { MoonsieveError } from '../../../model/errors.ts';
import { hashParts } from '../../../model/hash.ts';
import type { SyncProgress } from '../../../model/sync-status.ts';
import { mapStrings, replaceVariables } from '../../../model/template.ts';
import { findTemplateDialect, type SyncSetWrites } from '../../../model/writes.ts';
import { readLabels } from '../../../store/registry.ts';
import type { DesiredSet } from '../../../sync/api.ts';
import type { WriteRun } from '../writer.ts';
import { copySecret, locateError, parseSource, readSource, type SourceContent } from './sources.ts';
import { createVariableLookup, parseContent, type VariableLookup } from './templates.ts';

// This file renders a set for one cluster. It gathers the inline resources, the manifests in the ConfigMaps and Secrets
// of `policyRefs`, and the copies that `secretMappings` makes, and fills in their templates.

const READS_AT_ONCE = 8;

export type SyncSetRun = WriteRun<SyncSetWrites, SyncProgress>;

/** A set's content for one target. `objects` go to the target, and `objectsOnOtherCluster` go to the management cluster. */
export type RenderedSet = Pick<
  DesiredSet,
  'hash' | 'objects' | 'objectsOnOtherCluster' | 'patches' | 'confidential' | 'blankSource'
> & {
  /** It uses a template variable, so another target may get other content. */
  variesByTarget?: boolean;
};

async function renderPatches(
  { patches = [], patchTemplates }: SyncSetWrites,
  lookup: VariableLookup,
  confidential = false,
): Promise<RenderedSet['patches']> {
  if (!patchTemplates) return patches;
  return mapConcurrently([...patches.entries()], 1, async ([index, patch]) => {
    const file = `spec.patches[${index}].patch`;
    const [document, ...more] = await parseContent({ file, text: patch.patch }, patchTemplates, lookup).catch(
      (error: unknown) => {
        throw confidential ? locateError(file, true, error) : error;
      },
    );
    if (!document || more.length > 0) throw new MoonsieveError('Invalid', 'a patch is one document', { file });
    return { ...patch, patch: JSON.stringify(document.value) };
  });
}

/**
 * Renders everything that a set applies for one target. It throws if any part cannot be rendered, because an object
 * that was left out would be pruned.
 */
export async function renderSet(
  { context, cluster, definition }: WriteRun,
  writes: SyncSetWrites,
): Promise<RenderedSet> {
  const { resources = [], policyRefs = [], secretMappings = [] } = writes;
  const find = createVariableLookup(cluster, await readLabels(context.db, cluster));
  const used = new Set<string>();
  const lookup: VariableLookup = (variable) => {
    const value = find(variable);
    used.add(JSON.stringify(['field' in variable ? `.${variable.field}` : variable.label, value]));
    return value;
  };
  const inline = resources.map((object) => {
    const dialect = findTemplateDialect(writes, object);
    return dialect ? mapStrings(object, (text) => replaceVariables(text, dialect, lookup)) : object;
  });
  const patches = await renderPatches(writes, lookup, definition.confidential);
  const sources: SourceContent[] = [
    ...(await mapConcurrently(policyRefs, READS_AT_ONCE, async ({ deploymentType, ...ref }) => ({
      ...(await parseSource(await readSource(context, ref), lookup)),
      deploymentType,
    }))),
    ...(await mapConcurrently(secretMappings, READS_AT_ONCE, async ({ sourceRef, targetRef }) =>
      copySecret(await readSource(context, { kind: 'Secret', ...sourceRef }), targetRef),
    )),
  ];
  const parts = [...sources.map(({ digest }) => digest), ...[...used].sort()];
  return {
    hash: parts.length > 0 ? hashParts([definition.hash, ...parts]) : definition.hash,
    objects: [...inline, ...sources.flatMap(({ objects, deploymentType }) => (deploymentType ? [] : objects))],
    objectsOnOtherCluster: sources.flatMap(({ objects, deploymentType }) => (deploymentType ? objects : [])),
    patches,
    confidential: definition.confidential || policyRefs.some(({ kind }) => kind === 'Secret'),
    variesByTarget: used.size > 0,
    blankSource: sources.find(({ blank }) => blank)?.blank,
  };
}
