import { isJsonObject, type Json, type JsonObject } from '../../../../model/json.ts';
import { type LabelRequirement, type Labels, matchesLabels, takesValues } from '../../../../model/labels.ts';
import type { LookupFilter } from '../../../../model/selection.ts';
import { fromLazyJson, toJson } from '../../json.ts';
import { Table } from '../../table.ts';
import { type LuaValue, toBytes, toText } from '../../value.ts';
import { raise } from '../../vm/errors.ts';
import { type Arguments, defineLibrary } from '../arguments.ts';
import { getRunState } from '../run-state.ts';

// Implements `ms.lookup` and `ms.matchesSelector`, and reads the filters and label selectors that they are given.

const OPERATORS: readonly LabelRequirement['operator'][] = ['In', 'NotIn', 'Exists', 'DoesNotExist'];
const FILTER_FIELDS = ['namespace', 'name', 'selector', 'podSelector'];
const SELECTOR_FIELDS = ['matchLabels', 'matchExpressions'];

/** A filter is sent to the worker's own process, so a script may not make it any size. */
const MAX_FILTER_LENGTH = 64 * 1024;

function refuse(message: string): never {
  return raise(toBytes(message));
}

const isEmptyTable = (value: Json): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

/** Lua has one kind of empty table, which may stand for a mapping or a list. */
function readMapping(value: Json | undefined, what: string): JsonObject {
  if (value === undefined || isEmptyTable(value)) return {};
  return isJsonObject(value) ? value : refuse(`${what} must be a table with named fields`);
}

function readList(value: Json | undefined, what: string): Json[] {
  if (value === undefined || isEmptyTable(value)) return [];
  return Array.isArray(value) ? value : refuse(`${what} must be a list`);
}

function readText(value: Json | undefined, what: string): string {
  if (value === null) return '';
  return value === undefined || typeof value === 'object' ? refuse(`${what} must be a string`) : String(value);
}

function readExpression(expression: Json): LabelRequirement {
  const fields = readMapping(expression, 'an entry of matchExpressions');
  const key = readText(fields.key, 'the key of an expression');
  const operator =
    OPERATORS.find((it) => it === fields.operator) ??
    refuse(`the operator of an expression must be one of ${OPERATORS.join(', ')}`);
  if (!takesValues(operator)) return { key, operator };
  return { key, operator, values: readList(fields.values, 'values').map((it) => readText(it, 'a label value')) };
}

/** Reads a map of labels, as a Service has, or a LabelSelector. */
function readSelector(value: Json | undefined): LabelRequirement[] {
  const fields = readMapping(value, 'a selector');
  const isLabelSelector = SELECTOR_FIELDS.some((field) => typeof fields[field] === 'object');
  const stray = isLabelSelector && Object.keys(fields).find((field) => !SELECTOR_FIELDS.includes(field));
  if (stray) refuse(`a LabelSelector has only ${SELECTOR_FIELDS.join(' and ')}, and not ${stray}`);
  const labels = isLabelSelector ? readMapping(fields.matchLabels, 'matchLabels') : fields;
  return [
    ...Object.entries(labels).map(
      ([key, label]): LabelRequirement => ({ key, operator: 'In', values: [readText(label, `the label ${key}`)] }),
    ),
    ...(isLabelSelector ? readList(fields.matchExpressions, 'matchExpressions').map(readExpression) : []),
  ];
}

function readFilter(value: Json | undefined): LookupFilter {
  const fields = readMapping(value, 'the filter of a lookup');
  const stray = Object.keys(fields).find((field) => !FILTER_FIELDS.includes(field));
  if (stray) refuse(`a lookup has the filters ${FILTER_FIELDS.join(', ')}, and not ${stray}`);
  const { namespace, name, selector, podSelector } = fields;
  const filter: LookupFilter = {
    ...(namespace !== undefined && namespace !== '' && { namespace: readText(namespace, 'namespace') }),
    ...(name !== undefined && { name: readText(name, 'name') }),
    ...(selector !== undefined && { labels: readSelector(selector) }),
    ...(podSelector !== undefined && { podLabels: readSelector(podSelector) }),
  };
  if (JSON.stringify(filter).length > MAX_FILTER_LENGTH) refuse('the filter of a lookup is longer than 64 KB');
  return filter;
}

function lookup(args: Arguments): LuaValue {
  const name = toText(args.string(1));
  const { lookups = [], lookUp } = getRunState().policy;
  if (!lookUp)
    refuse('ms.lookup works only in a script that selects, and not in a transform or a health check of a set');
  if (!lookups.includes(name)) {
    refuse(`spec.lookups has no ${JSON.stringify(name)}${lookups.length > 0 ? `, only ${lookups.join(', ')}` : ''}`);
  }
  getRunState().hasReachedOut = true;
  return new Table(lookUp(name, readFilter(toJson(args.at(2)))).map(fromLazyJson));
}

/** As in Kubernetes, an empty selector selects everything, and a missing one nothing. */
function matchesSelector(args: Arguments): boolean {
  if (args.at(1) === undefined) return false;
  return matchesLabels(readSelector(toJson(args.at(1))), readMapping(toJson(args.at(2)), 'labels') as Labels);
}

export const LOOKUP_FUNCTIONS = defineLibrary({ lookup, matchesSelector });
