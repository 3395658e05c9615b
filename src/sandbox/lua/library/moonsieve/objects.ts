import { Table } from '../../table.ts';
import { type Bytes, isFunction, isTruthy, type LuaValue } from '../../value.ts';
import { call } from '../../vm/calls.ts';
import { isEqual, readIndex } from '../../vm/operators.ts';
import { defineLibrary, refuseValue } from '../arguments.ts';

// Implements the functions of `require("moonsieve")` that find things in an object: fields, items of lists, conditions
// and containers. As Lua code would, they honour `__index` and `__eq`, and stop at the first nil of a list.

/** One key of a dotted path. If it is all digits, it is also tried as an index. */
interface PathStep {
  key: Bytes;
  index: number | undefined;
}

const MAX_CACHED_PATHS = 1024;
const MAX_CACHED_LENGTH = 256;
const paths = new Map<Bytes, PathStep[]>();

function refusePath(path: LuaValue): never {
  return refuseValue(path, 'a path such as "spec.containers.1.image" or {"metadata", "labels", "app"}');
}

function parsePath(path: Bytes): PathStep[] {
  const keys = path.split('.');
  // Other notations, such as "containers[0]" and ".spec", would find nothing in any object.
  if (keys.includes('') || /[[\]]/.test(path)) refusePath(path);
  const steps = keys.map((key) => ({ key, index: /^\d+$/.test(key) ? Number(key) : undefined }));
  if (paths.size >= MAX_CACHED_PATHS) paths.clear();
  if (path.length <= MAX_CACHED_LENGTH) paths.set(path, steps);
  return steps;
}

/** Follows a dotted path, and returns nil where it leads to nothing. */
export function followPath(start: LuaValue, path: Bytes): LuaValue {
  let value = start;
  for (const { key, index } of paths.get(path) ?? parsePath(path)) {
    if (!(value instanceof Table)) return undefined;
    value = readIndex(value, key) ?? (index === undefined ? undefined : readIndex(value, index));
  }
  return value;
}

function followKeys(start: LuaValue, keys: Table): LuaValue {
  let value = start;
  for (let at = 1, key = keys.get(at); key !== undefined; key = keys.get(++at)) {
    if (!(value instanceof Table)) return undefined;
    value = readIndex(value, key);
  }
  return value;
}

function get(value: LuaValue, path: LuaValue): LuaValue {
  if (typeof path === 'string') return followPath(value, path);
  return path instanceof Table ? followKeys(value, path) : refusePath(path);
}

/** Returns the first item that passes the test. Nil counts as an empty list. */
function findItem(list: LuaValue, test: (item: LuaValue) => boolean): LuaValue {
  if (list === undefined) return undefined;
  if (!(list instanceof Table)) refuseValue(list, 'a list');
  for (let at = 1, item = list.get(at); item !== undefined; item = list.get(++at)) if (test(item)) return item;
  return undefined;
}

function findCondition(object: LuaValue, type: LuaValue): LuaValue {
  if (typeof type !== 'string') refuseValue(type, 'a condition type such as "Ready"');
  const conditions = followPath(object, 'status.conditions');
  if (!(conditions instanceof Table)) return undefined;
  return findItem(conditions, (condition) => condition instanceof Table && readIndex(condition, 'type') === type);
}

function hasCondition(object: LuaValue, type: LuaValue, status: LuaValue = 'True'): boolean {
  if (typeof status !== 'string') refuseValue(status, 'a status such as "True" or "False"');
  const condition = findCondition(object, type);
  return condition !== undefined && readIndex(condition, 'status') === status;
}

const TEMPLATE_KINDS = ['ReplicationController', 'ReplicaSet', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job'];
const POD_SPEC_PATHS = new Map<LuaValue, Bytes>([
  ['Pod', 'spec'],
  ['PodTemplate', 'template.spec'],
  ...TEMPLATE_KINDS.map((kind) => [kind, 'spec.template.spec'] as const),
  ['CronJob', 'spec.jobTemplate.spec.template.spec'],
  ['ControllerRevision', 'data.spec.template.spec'],
]);
const CONTAINER_LISTS = ['initContainers', 'containers', 'ephemeralContainers'];

function findPodSpec(object: LuaValue): LuaValue {
  if (object === undefined) return undefined;
  if (!(object instanceof Table)) refuseValue(object, 'an object such as a Pod or a Deployment');
  const path = POD_SPEC_PATHS.get(readIndex(object, 'kind'));
  return path && followPath(object, path);
}

function listContainers(object: LuaValue): Table {
  const spec = findPodSpec(object);
  const containers: LuaValue[] = [];
  for (const field of isTruthy(spec) ? CONTAINER_LISTS : []) {
    const list = readIndex(spec, field);
    if (!isTruthy(list)) continue;
    if (!(list instanceof Table)) refuseValue(list, 'a list of containers');
    for (let at = 1, item = list.get(at); item !== undefined; item = list.get(++at)) containers.push(item);
  }
  return new Table(containers);
}

export const OBJECT_FUNCTIONS = defineLibrary({
  any: (args) => {
    const test = args.at(2);
    if (!isFunction(test)) refuseValue(test, 'a function');
    return findItem(args.at(1), (item) => isTruthy(call(test, [item])[0])) !== undefined;
  },
  condition: (args) => findCondition(args.at(1), args.at(2)),
  containers: (args) => listContainers(args.at(1)),
  contains: (args) => findItem(args.at(1), (item) => isEqual(item, args.at(2))) !== undefined,
  get: (args) => get(args.at(1), args.at(2)) ?? args.at(3),
  hasCondition: (args) => hasCondition(args.at(1), args.at(2), args.at(3)),
  podSpec: (args) => findPodSpec(args.at(1)),
});
