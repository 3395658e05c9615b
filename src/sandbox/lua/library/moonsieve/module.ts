import type { JsonObject } from '../../../../model/json.ts';
import { toOwnLine } from '../../../../model/origin.ts';
import { fromJson } from '../../json.ts';
import { Table, type TableBacking } from '../../table.ts';
import { type Bytes, type LuaValue, toBytes, toText } from '../../value.ts';
import { raise } from '../../vm/errors.ts';
import { findScriptLine, isAssigningField } from '../../vm/threads.ts';
import type { Library } from '../arguments.ts';
import { getRunState } from '../run-state.ts';
import { LOOKUP_FUNCTIONS } from './lookups.ts';
import { OBJECT_FUNCTIONS } from './objects.ts';
import { RELEASE_FUNCTIONS } from './releases.ts';
import { UNIT_FUNCTIONS } from './units.ts';

// Assembles `require("moonsieve")` from the functions in this folder, and adds `params` and `cluster`.
// lua/types/moonsieve.lua states the contract of each member.

const FUNCTIONS: Library = new Map([...OBJECT_FUNCTIONS, ...UNIT_FUNCTIONS, ...RELEASE_FUNCTIONS, ...LOOKUP_FUNCTIONS]);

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
      raise(toBytes(`spec.parameters has no ${JSON.stringify(toText(key))}`));
  };
  return table;
}

function refuseCluster(): never {
  return raise("ms.cluster is known only to a policy's script that spells it out, and not through a computed key");
}

function readMember(key: Bytes): LuaValue {
  const { parameters, cluster } = getRunState().policy;
  if (key === 'params') return openParameters(parameters ?? {});
  if (key !== 'cluster') return FUNCTIONS.get(key);
  return cluster ? fromJson(cluster) : new Table([], { field: refuseCluster, keys: refuseCluster });
}

const MEMBERS: TableBacking = { field: readMember, keys: () => [...FUNCTIONS.keys(), 'params', 'cluster'] };

/** Makes one run's `require("moonsieve")`. */
export function openPolicyModule(): Table {
  return new Table([], MEMBERS);
}
