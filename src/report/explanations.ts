import { basename } from 'node:path';
import { formatClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/group-by.ts';
import { describeObject } from '../model/object.ts';
import { describeFailure } from '../model/result.ts';
import type { ExplainedObject, Explanation } from '../tester/explain/explanation.ts';
import type { CodeRun, FieldRead, LookupCall, ScriptRun } from '../tester/explain/script-run.ts';
import type { ExplainedAggregate, ExplainedOutcome, ExplainedSelector } from '../tester/explain/stages.ts';
import { formatPlace, formatResultTitle } from './results.ts';
import { formatCount, formatTable, indent, joinParagraphs } from './text.ts';

// This is what `select --explain` prints: for one object, what each filter, CEL rule and script made of it.

const SHOWN_COLUMNS = 200;
const SHOWN_READS = 100;
const SHOWN_LOOKUPS = 20;
const SHOWN_FOUND = 3;
const SHOWN_NAMESAKES = 5;

const FILTER_NAMES = {
  kubernetesVersion: 'the version constraints',
  kind: 'the kind',
  namespace: 'the namespace filter',
  name: 'the name filter',
  labels: 'the label filters',
  fieldFilters: 'fieldFilters',
  namespaceSelector: 'namespaceSelector',
  terminating: 'the rule for terminating objects (see includeDeletingResources)',
};

function truncate(text: string): string {
  return text.length > SHOWN_COLUMNS ? `${text.slice(0, SHOWN_COLUMNS)}…` : text;
}

function formatValue({ type, value, size = 0 }: FieldRead): string {
  if (type === 'list') return `a list of ${size}`;
  if (type === 'table') return `a table of ${formatCount(size, 'field')}`;
  return type === 'absent' ? 'nil (absent)' : truncate(JSON.stringify(value));
}

/** A module's whole path is given above its lines, so its file's name is enough here. */
function formatLine({ file, line }: Pick<FieldRead, 'file' | 'line'>): string | number | undefined {
  return file ? `${basename(file)}:${line}` : line;
}

function describeFound({ found, count }: LookupCall): string {
  const names = found.slice(0, SHOWN_FOUND).map(describeObject).join(', ');
  return count > SHOWN_FOUND ? `${names} and ${count - SHOWN_FOUND} more` : names || 'nothing';
}

function formatLookups(lookups: readonly LookupCall[]): string[] {
  const rows = lookups.slice(0, SHOWN_LOOKUPS).map((call) => {
    const terms = Object.entries(call.filter).filter(([, value]) => value !== undefined);
    const filter = terms.map(([field, value]) => `${field} ${value || '""'}`).join(', ');
    return {
      LINE: formatLine(call),
      LOOKUP: call.name,
      FILTER: truncate(filter || 'none'),
      FOUND: describeFound(call),
    };
  });
  const more = lookups.length - rows.length;
  return [...formatTable(rows), ...(more > 0 ? [`and ${formatCount(more, 'more call')}, which -o json lists`] : [])];
}

/** Lists the fields that a script read. It leaves out a parent, such as `spec`, if a field inside it is listed. */
function formatFieldReads(reads: readonly FieldRead[]): string[] {
  const parents = new Set(
    reads.map(({ field }) => field.replace(/(?:\.\w+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])$|^\w+$/, '')),
  );
  const leaves = reads.filter(({ field }) => !parents.has(field));
  const rows = leaves
    .slice(0, SHOWN_READS)
    .map((read) => ({ LINE: formatLine(read), FIELD: read.field, VALUE: formatValue(read) }));
  const more = leaves.length - rows.length;
  return [...formatTable(rows), ...(more > 0 ? [`and ${formatCount(more, 'more field')}, which -o json lists`] : [])];
}

function formatCodeRun(subject: string, { file, lines }: CodeRun): string[] {
  const width = String(lines.at(-1)?.line ?? '').length;
  const ran = lines.map(
    ({ line = '', text }) => `${String(line).padStart(width)} | ${truncate(text.replaceAll('\t', '  '))}`,
  );
  return [`${subject} ran these lines of ${file}:`, ...indent(ran)];
}

function formatScriptRun(run: ScriptRun): string[] {
  const { field, modules = [], lookups = [], reads, returned } = run;
  const result = returned === null ? 'nil' : returned !== undefined && truncate(JSON.stringify(returned));
  return [
    ...formatCodeRun(field, run),
    ...modules.flatMap((module) => formatCodeRun(`The module ${module.name}`, module)),
    ...(reads.length > 0 ? ['It read:', ...indent(formatFieldReads(reads))] : ['It read no field of the object.']),
    ...(lookups.length > 0 ? ['It looked up:', ...indent(formatLookups(lookups))] : []),
    ...(result ? [`It returned ${result}`] : []),
  ];
}

function describeOutcome({ outcome, message, health, error }: ExplainedOutcome): string {
  if (error) return `error: ${describeFailure(error)}`;
  if (outcome === 'filtered') return ['no match, filtered out', message].filter(Boolean).join(': ');
  if (outcome === 'rejected') return 'no match';
  return [outcome === 'excepted' ? 'excepted' : 'match', health, message].filter(Boolean).join(': ');
}

function formatSelectorStep(step: ExplainedSelector): string[] {
  const { index, outcome, by, detail, error, rules, scripts } = step;
  const title = `Selector ${index + 1}`;
  if (by) return [`${title}: dropped by ${FILTER_NAMES[by]}: ${detail}`];
  const end = outcome === 'matched' ? 'selected' : `not selected${detail ? `: ${detail}` : ''}`;
  return [
    `${title}: passed the filters, and ${error ? 'failed' : `was ${end}`}`,
    ...indent([
      ...rules.map(({ name, result }) => `CEL rule ${JSON.stringify(name)}: ${result}`),
      ...scripts.flatMap(formatScriptRun),
      ...(error ? [describeOutcome(step)] : []),
    ]),
  ];
}

function formatAggregateStep(step: ExplainedAggregate): string[] {
  const { script, given = 0, positions = [], outcome, error, clusterMatches } = step;
  if (!script)
    return [error ? `Aggregate script: no answer, after this ${describeOutcome(step)}` : 'Aggregate script: not run'];
  const places = positions.map((position) => `resources[${position}]`).join(' and ');
  const input = `given ${formatCount(given, 'object')}, ${places ? `this one as ${places}` : 'but not this one'}`;
  const kept = outcome === 'matched' ? 'It returned the object.' : 'It did not return the object.';
  const classified = `It said that the cluster ${clusterMatches ? 'matches' : 'does not match'}.`;
  const end = error ? describeOutcome(step) : clusterMatches === undefined ? kept : classified;
  return [`Aggregate script: ${input}`, ...indent([...(places || error ? formatScriptRun(script) : []), end])];
}

function formatTransform({ transform, error, selectors, aggregate }: ExplainedObject): string[] {
  if (!transform) {
    const failedEarlier = aggregate?.error ?? selectors.some((step) => step.error);
    return error && !failedEarlier ? [`Transform: error: ${describeFailure(error)}`] : [];
  }
  const { patch, message } = transform;
  const effect = Object.keys(patch).length > 0 ? `would send the patch ${JSON.stringify(patch)}` : 'changes nothing';
  return [`Transform: ${effect}`, ...indent(message ? [`It said: ${message}`] : [])];
}

function formatExplainedObject(object: ExplainedObject, all: readonly ExplainedObject[]): string[] {
  const steps = [
    ...object.selectors.flatMap(formatSelectorStep),
    ...(object.aggregate ? formatAggregateStep(object.aggregate) : []),
    ...(object.exceptions ?? []).map((name) => `The Exception ${name} covers it.`),
    ...formatTransform(object),
  ];
  const isAmbiguous = all.some((other) => other !== object && other.kind === object.kind);
  const place = object.source && isAmbiguous ? ` (${formatPlace(object.source)})` : '';
  return [`${describeObject(object)}${place}: ${object.error ? 'error' : describeOutcome(object)}`, ...indent(steps)];
}

function describeTarget({ target: { namespace, name } }: Explanation): string {
  return namespace ? `${namespace}/${name}` : `${name} without a namespace`;
}

function formatNamesakes(explanations: readonly Explanation[]): string[] {
  const namesakes = new Set(explanations.flatMap(({ notFound }) => notFound?.namesakes ?? []).map(describeObject));
  return [...namesakes].slice(0, SHOWN_NAMESAKES).map((namesake) => `There is a ${namesake}.`);
}

function formatExplanation(explanation: Explanation): string[] {
  const { objects = [], notFound, reason, failureMessage = '' } = explanation;
  const title = formatResultTitle(explanation);
  if (reason) return [`${title}: Failed (${reason})`, ...indent(failureMessage.split('\n'))];
  if (!notFound) return [title, ...indent(objects.flatMap((object) => formatExplainedObject(object, objects)))];
  const absence = `${describeTarget(explanation)} does not exist among the kinds that it selects: ${notFound.types}`;
  return [title, ...indent([absence, ...formatNamesakes([explanation])])];
}

/** The policies that found no object of the name on one cluster share a line. */
function formatAbsences(absences: [Explanation, ...Explanation[]]): string[] {
  const [first] = absences;
  if (absences.length === 1) return formatExplanation(first);
  const title = `${absences.length} policies on ${formatClusterId(first.cluster)}`;
  const absence = `${describeTarget(first)} does not exist among the kinds that they select, which -o json lists`;
  return [`${title}: ${absence}`, ...indent(formatNamesakes(absences))];
}

export function formatExplanations(explanations: readonly Explanation[]): string[] {
  const absences = groupBy(
    explanations.filter(({ notFound }) => notFound),
    ({ cluster }) => formatClusterId(cluster),
  );
  return joinParagraphs([
    ...explanations.filter(({ notFound }) => !notFound).map(formatExplanation),
    ...Array.from(absences.values(), formatAbsences),
  ]);
}
