import { explainUnservedKind, listWritableMatches, tightenSelection } from '../guard/matches.ts';
import { actsOnMatches } from '../model/action.ts';
import { toFailure } from '../model/build-result.ts';
import { type Definition, requireReadOnly } from '../model/definition.ts';
import { hasReason } from '../model/errors.ts';
import type { JsonObject } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import { type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import {
  type CompletedOutcome,
  type Failure,
  MAX_REPORTED_ERRORS,
  type Match,
  manifestKey,
  type Outcome,
  toManifestRef,
} from '../model/result.ts';
import { readsCluster, type SelectionSpec } from '../model/selection.ts';
import type { ListPage, Source } from '../model/source.ts';
import { listSecretValues } from '../secrets/find-secrets.ts';
import { maskTexts } from '../secrets/masking.ts';
import { maskJson } from '../secrets/script-values.ts';
import { readClusterFacts } from './cluster-facts.ts';
import type { Engine, SelectOptions } from './engine.ts';
import { parsePageItems } from './page-items.ts';
import { checkSizeLimits, measureJson } from './size-limits.ts';
import type { TransformOptions } from './transform.ts';

// An Action on matches can be previewed without a worker. Its selection and its transform run, and since they are given a
// Source, which can only list, nothing is written.

/** What a transform would do to one object. */
export interface TransformPreview {
  /** The merge patch that a worker would send, with Secret values masked. It is empty if nothing would change. */
  patch: JsonObject;
  message?: string;
}

/** Whether a definition can run without a worker: it only reads, or is an Action on matches. */
export function canRunLocally({ writes }: Definition): boolean {
  return !writes || (writes.type === 'Action' && actsOnMatches(writes.operation));
}

/** Returns the definition, or throws Invalid if it is a SyncSet or an Action on a named object. */
export function requireLocalRun(definition: Definition): Definition {
  return canRunLocally(definition) ? definition : requireReadOnly(definition);
}

/** Returns the selection as a worker runs it, which for a write is under the guard's rules. */
export function getEffectiveSpec({ spec, writes }: Definition): SelectionSpec {
  return writes ? tightenSelection(spec, writes) : spec;
}

/** Returns the transform of an Action. A Cleaner's transform is not returned, since that runs only in a test that asks for it. */
export function getActionTransform({ writes }: Definition): Script | undefined {
  return writes?.type === 'Action' && 'transform' in writes.operation ? writes.operation.transform : undefined;
}

/** Drops the matches that the guard would not let a worker write to. Throws Invalid if an aggregate script made one up. */
export function keepWritableMatches({ spec }: Definition, outcome: CompletedOutcome): CompletedOutcome {
  // The guard pins each object by its uid, which a manifest has yet to get.
  const pin = (match: Match): Match => ({ ...match, uid: 'any' });
  const pinned = {
    ...outcome,
    answer: { matches: outcome.answer.matches.map(pin) },
    selected: outcome.selected?.map((it) => ({ ...it, match: pin(it.match) })),
  };
  const writable = new Set(listWritableMatches(spec, pinned).map(({ match }) => objectKey(match)));
  const spared = outcome.answer.matches.map(objectKey).filter((key) => !writable.has(key));
  return {
    ...outcome,
    answer: { ...outcome.answer, matches: outcome.answer.matches.filter((match) => writable.has(objectKey(match))) },
    listed: new Map([...(outcome.listed ?? []), ...spared.map((key) => [key, true] as const)]),
  };
}

/** Keeps the pages of a source as they are listed, so that a transform is given the very object that was judged. */
function recordPages(source: Source): { source: Source; pages: ListPage[] } {
  const pages: ListPage[] = [];
  const recording: Source = {
    audit: source.audit?.bind(source),
    serverVersion: (signal) => source.serverVersion(signal),
    readLogs: source.readLogs,
    async *list(query, signal) {
      for await (const page of source.list(query, signal)) {
        if (!query.metadataOnly) pages.push(page);
        yield page;
      }
    },
  };
  return { source: recording, pages };
}

/** Returns a function that finds the listed object of a match. */
function indexObjects(pages: readonly ListPage[]): (match: Match) => KubeObject {
  const byKey = new Map<string, KubeObject>();
  for (const page of pages) {
    for (const [index, object] of parsePageItems(page).entries()) {
      // A match that an aggregate script built itself may have no source.
      byKey.set(objectKey(toObjectRef(object)), object);
      byKey.set(manifestKey(toManifestRef(object, page.sources?.[index])), object);
    }
  }
  return (match) => byKey.get(manifestKey(match)) as KubeObject;
}

/** Runs a transform that is known to compile on one object. The script's own failure is returned, and not thrown. */
export async function previewTransform(
  engine: Engine,
  script: Script,
  before: KubeObject,
  options: TransformOptions,
): Promise<TransformPreview | Failure> {
  try {
    const { object: after, message } = await engine.transform(script, before, options);
    const values = listSecretValues([before, after]);
    const mask = (text: string): string => maskTexts([text], values)[0] ?? '';
    const patch = maskJson(createMergePatch(before, after), script.lua, { mask }) as JsonObject;
    return { patch, ...(message && { message }) };
  } catch (error) {
    if (hasReason(error, 'LuaError', 'LimitExceeded')) return error.cause as Failure;
    throw error;
  }
}

/** Gives each match the patch that the transform makes for it. A failure on any of them fails the run. */
async function transformMatches(
  engine: Engine,
  script: Script,
  outcome: CompletedOutcome,
  pages: readonly ListPage[],
  options: TransformOptions,
): Promise<Outcome> {
  const findObject = indexObjects(pages);
  const matches: Match[] = [];
  const failures = [];
  let answerBytes = 0;
  for (const { resource: _resource, ...match } of outcome.answer.matches) {
    const preview = await previewTransform(engine, script, findObject(match), options);
    if ('reason' in preview) {
      failures.push({ ...preview, errors: preview.errors?.map((error) => ({ ...error, source: match.source })) });
    } else {
      matches.push({ ...match, ...preview });
      answerBytes += measureJson(preview.patch) + measureJson(preview.message ?? match.message);
    }
    const tooLarge = checkSizeLimits({ answerBytes }, engine.limits);
    if (tooLarge) return tooLarge;
    // Each breach of a limit costs a sandbox process, and the next object is likely to breach it too.
    if (failures.at(-1)?.reason === 'LimitExceeded') break;
  }
  const [first] = failures;
  if (!first) return { ...outcome, answer: { ...outcome.answer, matches } };
  return {
    reason: first.reason,
    message: first.message + (failures.length > 1 ? ` and ${failures.length - 1} more` : ''),
    errors: failures.flatMap(({ errors = [] }) => errors).slice(0, MAX_REPORTED_ERRORS),
    counts: { ...outcome.counts, matched: matches.length, errors: failures.length },
    unconfirmedMatches: matches,
  };
}

/** The objects are collected only for the transform, which does not run on those that are excepted. */
function dropExceptedResources(outcome: CompletedOutcome): CompletedOutcome {
  const excepted = outcome.answer.excepted?.map(({ resource: _resource, ...match }) => match);
  return excepted ? { ...outcome, answer: { ...outcome.answer, excepted } } : outcome;
}

/** Returns the objects that an Action would write to, each with the patch of its transform if it has one. */
export async function previewAction(
  engine: Engine,
  action: Definition,
  source: Source,
  options: SelectOptions,
): Promise<Outcome> {
  const { now = new Date(), signal, onPrint } = options;
  const script = getActionTransform(action);
  // Collecting makes the source list whole objects, and not only their metadata.
  const spec: SelectionSpec = { ...getEffectiveSpec(action), collectResources: script && true };
  const recorded = script ? recordPages(source) : { source, pages: [] };
  const [found] = (await engine.select([spec], recorded.source, { ...options, now, keepListed: true })) as [Outcome];
  const outcome = 'answer' in found ? dropExceptedResources(found) : found;
  if ('reason' in outcome) {
    const unconfirmedMatches = outcome.unconfirmedMatches?.map(({ resource: _resource, ...match }) => match);
    return explainUnservedKind({ ...outcome, ...(unconfirmedMatches && { unconfirmedMatches }) });
  }
  try {
    const writable = keepWritableMatches(action, outcome);
    if (!script) return writable;
    await engine.check(spec, [script]);
    const cluster = readsCluster(spec, [script]) ? await readClusterFacts(source, options.cluster, signal) : undefined;
    const print = onPrint?.bind(undefined, 0);
    return await transformMatches(engine, script, writable, recorded.pages, { now, cluster, signal, onPrint: print });
  } catch (error) {
    return toFailure(error);
  }
}
