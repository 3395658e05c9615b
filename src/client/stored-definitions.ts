import { findInlineSecrets } from '../guard/secrets.ts';
import { isBareSelector, parseWithoutGuard } from '../kinds/parse.ts';
import { getKind, listWriteScripts } from '../kinds/registry.ts';
import { deserializeDefinition } from '../kinds/serialize.ts';
import type { DefinitionDocument } from '../kinds/typed-documents.ts';
import { type DefinitionIdentity, definitionId } from '../model/definition.ts';
import { MoonsieveError, type Reason } from '../model/errors.ts';
import { type ExceptionStatus, isException } from '../model/exception.ts';
import type { JsonObject } from '../model/json.ts';
import { formatSelector } from '../model/labels.ts';
import type { Script, ScriptPlace } from '../model/origin.ts';
import type { PolicyInfo } from '../model/policy-info.ts';
import type { Schedule } from '../model/schedule.ts';
import { listCelRules, listScripts, type Selector } from '../model/selection.ts';
import { describeType } from '../model/type-match.ts';
import type { Database } from '../store/database.ts';
import { findDefinition, getPolicyInfo, parseDefinitionId, readDefinitions } from '../store/definitions.ts';
import { readExceptionStatuses } from '../store/exception-usage.ts';
import { findTargetedDefinitions } from '../store/inspection.ts';
import { type DefinitionRecord, throwFailure } from '../store/records.ts';
import { readRegistry } from '../store/registry.ts';
import { listTargetIds, readTargets, selectsCluster } from '../store/targets.ts';
import { findDefinitionIds } from './results.ts';

// These functions read the definitions themselves, and not their results, for the client's `definitions`, `exceptions`, `get` and `code`.

/** A stored definition, without its document. */
export interface DefinitionInfo extends DefinitionIdentity, PolicyInfo {
  /** Whether it is meant to run on any cluster. A cluster that it is being removed from does not count, and an Exception runs on none. */
  hasTarget: boolean;
  /** Only a scheduled Action has this. */
  schedule?: Schedule;
  /** A scheduled Action's clusterSelector matches these registered clusters, which it gains only if it is submitted again. */
  missedClusters?: string[];
  /** It was removed, and is kept only for as long as its Removed results are. */
  removed?: true;
  /** Why it cannot give an answer: it is NoTarget, or the reason that its record cannot be read. */
  reason?: Reason;
  failureMessage?: string;
}

function explainMissingTarget(record: DefinitionRecord): string {
  const selector = `its clusterSelector (${formatSelector(record.clusterSelector ?? []) || '{}'})`;
  if (record.dropped.length > 0) return `it was taken off every cluster that ${selector} matches: submit it again`;
  return getKind(record).pinsTargets(record.document)
    ? `${selector} left it no registered cluster, and it gains none later: submit it again when one matches`
    : `${selector} matches no registered cluster`;
}

function describeDefinition(record: DefinitionRecord, hasTarget: boolean): DefinitionInfo {
  const { kind, namespace, name, schedule, unreadable } = record;
  const stated: PolicyInfo = Object.fromEntries(Object.entries(getPolicyInfo(record)).filter(([, text]) => text));
  const info = { kind, ...(namespace && { namespace }), name, ...stated, hasTarget, ...(schedule && { schedule }) };
  if (record.removed) return { ...info, removed: true };
  if (unreadable) return { ...info, reason: unreadable.reason, failureMessage: unreadable.message };
  if (hasTarget || isException(record)) return info;
  // Without a selector, a definition that has been taken off its last cluster is deleted with that cluster's result.
  if (!record.clusterSelector) return { ...info, removed: true };
  return { ...info, reason: 'NoTarget', failureMessage: explainMissingTarget(record) };
}

/** Returns, by definition, the registered clusters that a scheduled Action's selector matches and that it does not run on. */
async function findMissedClusters(
  db: Database,
  records: Map<string, DefinitionRecord>,
): Promise<Map<string, string[]>> {
  const selecting = [...records].filter(([, { schedule, clusterSelector }]) => schedule && clusterSelector);
  const registry = selecting.length > 0 ? [...(await readRegistry(db))] : [];
  const missed = new Map<string, string[]>();
  for (const [id, record] of selecting) {
    const targets = await readTargets(db, await listTargetIds(db, [id]));
    const served = new Set(targets.flatMap(({ cluster, desired }) => (desired.removing ? [] : cluster)));
    const clusters = registry.filter(
      ([cluster, labels]) => !served.has(cluster) && selectsCluster(record, cluster, labels),
    );
    if (clusters.length > 0) missed.set(id, clusters.map(([cluster]) => cluster).sort());
  }
  return missed;
}

/** Describes the definition called `name`, or without a name every definition. */
export async function listDefinitions(db: Database, name: string | undefined): Promise<DefinitionInfo[]> {
  const ids = await findDefinitionIds(db, name);
  // In this order, a definition that is deleted between the two reads is not taken for one without a target.
  const targeted = await findTargetedDefinitions(db, ids);
  const records = await readDefinitions(db, ids);
  const missed = await findMissedClusters(db, records);
  return Array.from(records, ([id, record]) => ({
    ...describeDefinition(record, targeted.has(id)),
    ...(missed.has(id) && { missedClusters: missed.get(id) }),
  }));
}

/** Describes the Exception called `name`, or those that name the policy called `name`, or without a name all of them. */
export async function listExceptionStatuses(db: Database, name: string | undefined): Promise<ExceptionStatus[]> {
  if (name === undefined) return readExceptionStatuses(db);
  const [id] = await findDefinitionIds(db, name);
  if (id === undefined) return [];
  if (isException(parseDefinitionId(id))) return readExceptionStatuses(db, id);
  return (await readExceptionStatuses(db)).filter((it) => it.definitions.includes(id) || it.state === 'Unreadable');
}

/** An earlier release stored a bare selector as it was, with its name beside it. */
function toNamedDocument({ name, document }: DefinitionRecord): JsonObject {
  if (!isBareSelector(document)) return document;
  const spec = { resourceSelectors: [document] };
  return { apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name }, spec };
}

async function readRecord(db: Database, name: string): Promise<DefinitionRecord> {
  const id = await findDefinition(db, name);
  const record = id && (await readDefinitions(db, [id])).get(id);
  if (!record) throw new MoonsieveError('NotFound', `no definition is called ${name}: moonsieve status lists them`);
  if (record.removed) throw new MoonsieveError('NotFound', `${id} has been removed`);
  if (record.unreadable) throwFailure(record.unreadable);
  if (record.writes && findInlineSecrets(record.document).length > 0) {
    const advice = 'submit it again with --secret-key-file';
    throw new MoonsieveError(
      'Protected',
      `${id} is not shown, because it has a Secret's values unencrypted: ${advice}`,
    );
  }
  return record;
}

/**
 * Returns a definition's document. An encrypted one keeps its field `encrypted`, which makes `submit` refuse it. Without
 * that field, the outline of a SyncSet would be an empty set, and submitting it would prune every object.
 */
export async function readDocument(db: Database, name: string): Promise<DefinitionDocument> {
  return toNamedDocument(await readRecord(db, name)) as unknown as DefinitionDocument;
}

/** A script or a CEL rule, with the `file` and `line` that an error in its first line has. */
export interface StoredScript extends Pick<Script, 'field'>, ScriptPlace {
  language: 'lua' | 'cel';
  source: string;
  /** For a module, this is the name that `require` takes. */
  module?: string;
}

export interface DefinitionCode {
  /** Each says in a few words which objects a selector reads, such as `v1 Pod, in shop, with app=web`. */
  selectors: string[];
  scripts: StoredScript[];
  parameters?: JsonObject;
}

function describeSelector(selector: Selector, namespaces: readonly string[] | undefined): string {
  const { namespace, namespaceLabels, name, labels } = selector;
  const parts = [
    describeType(selector),
    name && `called ${name}`,
    namespace && `in ${namespace}`,
    namespaceLabels && `in namespaces with ${formatSelector(namespaceLabels)}`,
    namespaces && `only in ${namespaces.join(' or ')}`,
    labels?.length && `with ${formatSelector(labels)}`,
  ];
  return parts.filter(Boolean).join(', ');
}

export async function readCode(db: Database, name: string): Promise<DefinitionCode> {
  const record = await readRecord(db, name);
  if ('encrypted' in record.document) throw new MoonsieveError('Protected', `${definitionId(record)} is encrypted`);
  const { spec, writes } = deserializeDefinition(record, parseWithoutGuard);
  const locate = ({ field, place }: Omit<Script, 'lua'>): Pick<Script, 'field'> & ScriptPlace => ({
    field,
    ...(place ?? { file: field, line: 1 }),
  });
  const describeLua = (script: Script): StoredScript => ({ ...locate(script), language: 'lua', source: script.lua });
  const scripts = [
    ...listCelRules(spec).map((it): StoredScript => ({ ...locate(it), language: 'cel', source: it.rule })),
    ...[...listScripts(spec), ...listWriteScripts(writes)].map(describeLua),
    ...Object.entries(spec.modules ?? {}).map(([module, script]) => ({ ...describeLua(script), module })),
  ];
  return {
    selectors: spec.resourceSelectors.map((selector) => describeSelector(selector, spec.namespaces)),
    // A selector with `includeWorkloads` is read as one selector for each kind, and they share its script.
    scripts: [...new Map(scripts.map((script) => [script.field + script.source, script])).values()],
    ...(spec.parameters && { parameters: spec.parameters }),
  };
}
