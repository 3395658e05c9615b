import { basename, dirname, resolve } from 'node:path';
import { parseDefinition } from '../model/definition.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import type { Origin } from '../model/origin.ts';
import { invalid } from '../model/validate.ts';
import type { Document, Found } from './document.ts';

export const HEALTH_FILE = 'health.lua';

export interface ObjectType {
  group: string;
  version?: string;
  kind: string;
}

// Any other pair of names is just two folders, and as a type would select nothing.
const CUSTOM_TYPE = /^[-a-z0-9]+(?:\.[-a-z0-9]+)+\/[A-Za-z][A-Za-z0-9]*$/;
const BUILT_IN_TYPE = /^(?:apps|autoscaling|batch|extensions|policy|)\/[A-Z][A-Za-z0-9]*$/;

/** The type that Argo CD's layout, `<group>/<Kind>/health.lua`, names. A wildcard folder names none. */
export function typeFromFolders(file: string): ObjectType | undefined {
  const folder = dirname(resolve(file));
  const kind = basename(folder);
  const parent = basename(dirname(folder));
  const group = parent === 'resource_customizations' ? '' : parent;
  return [CUSTOM_TYPE, BUILT_IN_TYPE].some((type) => type.test(`${group}/${kind}`)) ? { group, kind } : undefined;
}

/** Is named as kubectl spells the kind, `rollout.argoproj.io`, since every such file has the same name. */
export function healthPolicy(type: ObjectType, health: Json, origin: Origin): Found {
  const name = [type.kind.toLowerCase(), type.group].filter(Boolean).join('.');
  return { definition: parseDefinition({ ...type, optional: true, health, fromArgoCD: true }, origin, name), origin };
}

const HEALTH_KEY = 'resource.customizations.health.';

function dataOf(value: Json): JsonObject {
  return isJsonObject(value) && value.kind === 'ConfigMap' && isJsonObject(value.data) ? value.data : {};
}

export function hasHealthKeys(value: Json): boolean {
  return Object.keys(dataOf(value)).some((key) => key.startsWith(HEALTH_KEY));
}

/** A health policy for each `resource.customizations.health.<group>_<Kind>` of argocd-cm. */
export function readArgoConfig({ value, origin }: Document): Found[] {
  return Object.entries(dataOf(value))
    .filter(([key]) => key.startsWith(HEALTH_KEY))
    .map(([key, script]) => {
      const path = ['data', key];
      const [, group = '', kind] = /^(?:([^_*]*)_)?([^_*]+)$/.exec(key.slice(HEALTH_KEY.length)) ?? [];
      if (!kind)
        throw invalid([{ path, message: 'must end in one group and kind, as in argoproj.io_Rollout' }], origin);
      const found = healthPolicy({ group, kind }, script ?? '', {
        field: () => origin.field(path),
        script: () => origin.script(path),
      });
      return { ...found, openLibs: dataOf(value)[key.replace('.health.', '.useOpenLibs.')] === 'true' };
    });
}
