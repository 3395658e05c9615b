import { describeFailure } from '../../engine/faults.ts';
import { describeObject } from '../../model/object.ts';
import type { ExplainedObject, Explanation } from '../../tester/explain/explanation.ts';
import type { FieldRead, ScriptRun } from '../../tester/explain/script-run.ts';
import type { AggregateStep, SelectorStep, StepVerdict } from '../../tester/explain/steps.ts';
import type { Flags } from '../flags.ts';
import { formatPlace, titleOf } from './results.ts';
import { indented, paragraphs, table } from './table.ts';
import { plural, printJson, printLines } from './terminal.ts';

const SHOWN_COLUMNS = 200;
const SHOWN_READS = 100;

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

function shortened(text: string): string {
  return text.length > SHOWN_COLUMNS ? `${text.slice(0, SHOWN_COLUMNS)}…` : text;
}

function valueOf({ type, value, size = 0 }: FieldRead): string {
  if (type === 'list') return `a list of ${size}`;
  if (type === 'table') return `a table of ${plural(size, 'field')}`;
  return type === 'absent' ? 'nil (absent)' : shortened(JSON.stringify(value));
}

/** A table that was only passed through says nothing that the fields below it do not. */
function readLines(reads: readonly FieldRead[]): string[] {
  const parents = new Set(
    reads.map(({ field }) => field.replace(/(?:\.\w+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])$|^\w+$/, '')),
  );
  const leaves = reads.filter(({ field }) => !parents.has(field));
  const rows = leaves
    .slice(0, SHOWN_READS)
    .map((read) => ({ LINE: read.line, FIELD: read.field, VALUE: valueOf(read) }));
  const more = leaves.length - rows.length;
  return [...table(rows), ...(more > 0 ? [`and ${plural(more, 'more field')}, which -o json lists`] : [])];
}

function scriptLines({ field, file, lines, reads, returned }: ScriptRun): string[] {
  const width = String(lines.at(-1)?.line ?? '').length;
  const ran = lines.map(
    ({ line = '', text }) => `${String(line).padStart(width)} | ${shortened(text.replaceAll('\t', '  '))}`,
  );
  const result = returned === null ? 'nil' : returned !== undefined && shortened(JSON.stringify(returned));
  return [
    `${field} ran these lines of ${file}:`,
    ...indented(ran),
    ...(reads.length > 0 ? ['It read:', ...indented(readLines(reads))] : ['It read no field of the object.']),
    ...(result ? [`It returned ${result}`] : []),
  ];
}

function verdictOf({ outcome, message, health, error }: StepVerdict): string {
  if (error) return `error: ${describeFailure(error)}`;
  if (outcome === 'filtered') return ['no match, filtered out', message].filter(Boolean).join(': ');
  if (outcome !== 'matched') return 'no match';
  return ['match', health, message].filter(Boolean).join(': ');
}

function selectorLines(step: SelectorStep): string[] {
  const { index, outcome, by, detail, error, rules, scripts } = step;
  const title = `Selector ${index + 1}`;
  if (by) return [`${title}: dropped by ${FILTER_NAMES[by]}: ${detail}`];
  const end = outcome === 'matched' ? 'selected' : `not selected${detail ? `: ${detail}` : ''}`;
  return [
    `${title}: passed the filters, and ${error ? 'failed' : `was ${end}`}`,
    ...indented([
      ...rules.map(({ name, result }) => `CEL rule ${JSON.stringify(name)}: ${result}`),
      ...scripts.flatMap(scriptLines),
      ...(error ? [verdictOf(step)] : []),
    ]),
  ];
}

function aggregateLines(step: AggregateStep): string[] {
  const { script, given = 0, positions = [], outcome, error, clusterMatches } = step;
  if (!script)
    return [error ? `Aggregate script: no answer, after this ${verdictOf(step)}` : 'Aggregate script: not run'];
  const places = positions.map((position) => `resources[${position}]`).join(' and ');
  const input = `given ${plural(given, 'object')}, ${places ? `this one as ${places}` : 'but not this one'}`;
  const kept = outcome === 'matched' ? 'It returned the object.' : 'It did not return the object.';
  const classified = `It said that the cluster ${clusterMatches ? 'matches' : 'does not match'}.`;
  const end = error ? verdictOf(step) : clusterMatches === undefined ? kept : classified;
  return [`Aggregate script: ${input}`, ...indented([...(places || error ? scriptLines(script) : []), end])];
}

function transformLines({ transform, error, selectors, aggregate }: ExplainedObject): string[] {
  if (!transform) {
    const failedEarlier = aggregate?.error ?? selectors.some((step) => step.error);
    return error && !failedEarlier ? [`Transform: error: ${describeFailure(error)}`] : [];
  }
  const { patch, message } = transform;
  const effect = Object.keys(patch).length > 0 ? `would send the patch ${JSON.stringify(patch)}` : 'changes nothing';
  return [`Transform: ${effect}`, ...indented(message ? [`It said: ${message}`] : [])];
}

function objectLines(object: ExplainedObject, all: readonly ExplainedObject[]): string[] {
  const steps = [
    ...object.selectors.flatMap(selectorLines),
    ...(object.aggregate ? aggregateLines(object.aggregate) : []),
    ...transformLines(object),
  ];
  const hasNamesake = all.some((other) => other !== object && other.kind === object.kind);
  const place = object.source && hasNamesake ? ` (${formatPlace(object.source)})` : '';
  return [`${describeObject(object)}${place}: ${object.error ? 'error' : verdictOf(object)}`, ...indented(steps)];
}

function explanationLines(explanation: Explanation): string[] {
  const { objects = [], notFound, target, reason, failureMessage = '' } = explanation;
  const title = titleOf(explanation);
  if (reason) return [`${title}: Failed (${reason})`, ...indented(failureMessage.split('\n'))];
  if (!notFound) return [title, ...indented(objects.flatMap((object) => objectLines(object, objects)))];
  const name = target.namespace ? `${target.namespace}/${target.name}` : `${target.name} without a namespace`;
  const hints = notFound.namesakes.slice(0, 5).map((ref) => `There is a ${describeObject(ref)}.`);
  return [title, ...indented([`${name} does not exist among the kinds that it selects: ${notFound.types}`, ...hints])];
}

/** Gives the exit code: 1 if something failed, or if the object is nowhere. */
export function reportExplanations(explanations: readonly Explanation[], { output }: Flags): number {
  if (output === 'json') printJson({ explanations });
  else printLines(paragraphs(explanations.map(explanationLines)));
  const objects = explanations.flatMap((it) => it.objects ?? []);
  const failed = explanations.some(({ reason }) => reason) || objects.some((it) => it.error ?? it.aggregate?.error);
  return failed || objects.length === 0 ? 1 : 0;
}
