import { isJsonObject, type Json, type JsonObject } from '../../../model/json.ts';
import { type LabelRequirement, type Labels, matchesLabels, takesValues } from '../../../model/labels.ts';
import { toOwnLine } from '../../../model/origin.ts';
import type { LookupFilter } from '../../../model/selection.ts';
import { fromJson, fromLazyJson, toJson } from '../json.ts';
import { type Bytes, type LuaValue, Table, toBytes, toText } from '../value.ts';
import { raise } from '../vm/errors.ts';
import { findScriptLine, isAssigningField } from '../vm/threads.ts';
import { type Arguments, defineLibrary, type Library } from './arguments.ts';
import { getRunState } from './run-state.ts';

// Implements the members of `require("moonsieve")` that are not written in Lua: `params`, `cluster`, `lookup` and
// `matchesSelector`.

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
  return new Table(lookUp(name, readFilter(toJson(args.at(2)))).map(fromLazyJson));
}

/** As in Kubernetes, an empty selector selects everything, and a missing one nothing. */
function matchesSelector(args: Arguments): boolean {
  if (args.at(1) === undefined) return false;
  return matchesLabels(readSelector(toJson(args.at(1))), readMapping(toJson(args.at(2)), 'labels') as Labels);
}

const NATIVE_FUNCTIONS = defineLibrary({ lookup, matchesSelector });

/**
 * No one can set a parameter that the policy does not declare, so a script that reads one has misspelt it. A module may
 * serve several policies, and gets nil.
 */
function openParameters(parameters: JsonObject): Table {
  const table = fromJson(parameters) as Table;
  table.onRead = (key) => {
    if (typeof key !== 'string' || Object.hasOwn(parameters, toText(key)) || table.fields?.has(key)) return;
    const line = findScriptLine() ?? 0;
    if (toOwnLine(line) === line && !isAssigningField())
      refuse(`spec.parameters has no ${JSON.stringify(toText(key))}`);
  };
  return table;
}

function refuseCluster(): never {
  return refuse("ms.cluster is known only to a policy's script that spells it out, and not through a computed key");
}

/** Makes one run's `require("moonsieve")`, from the functions that are written in Lua and those of this file. */
export function openPolicyModule(written: Library): Table {
  const { parameters = {}, cluster } = getRunState().policy;
  const field = (key: Bytes): LuaValue => {
    if (key === 'params') return openParameters(parameters);
    if (key === 'cluster')
      return cluster ? fromJson(cluster) : new Table([], { field: refuseCluster, keys: refuseCluster });
    return written.get(key) ?? NATIVE_FUNCTIONS.get(key);
  };
  return new Table([], { field, keys: () => [...written.keys(), ...NATIVE_FUNCTIONS.keys(), 'params', 'cluster'] });
}
