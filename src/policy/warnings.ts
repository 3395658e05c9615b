import type { Place } from '../model/errors.ts';
import { placeInScript, type Script } from '../model/origin.ts';
import type { StrayKey } from './tasks.ts';

/** A likely slip in a script, which changes nothing about the answer. */
export interface ScriptWarning extends Place {
  message: string;
  /** The script nowhere names the key that decides, so it can match nothing. */
  neverMatches: boolean;
}

/** The line that sets the key, if only one does. */
function lineSetting(lua: string, key: string): number | undefined {
  const sets = new RegExp(String.raw`\b${key}(?:["']\s*\])?\s*=(?!=)`);
  const [line, other] = lua.split('\n').flatMap((text, index) => (sets.test(text) ? index + 1 : []));
  return other === undefined ? line : undefined;
}

export function strayKeyWarning({ wanted, key }: StrayKey, script: Script): ScriptWarning {
  const has = key === undefined ? 'unknown keys' : `the unknown key "${key}"`;
  return {
    ...placeInScript(script, key === undefined ? undefined : lineSetting(script.lua, key)),
    message: `evaluate returned a table with ${has} and no "${wanted}", which counts as no match`,
    neverMatches: !script.lua.toLowerCase().includes(wanted),
  };
}
