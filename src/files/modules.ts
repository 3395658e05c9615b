import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import type { Script } from '../model/origin.ts';
import { BUILT_IN_MODULES, MODULE_NAME } from '../model/selection.ts';
import { findBundledPath } from './bundled-policies.ts';
import { decodeText, readInput } from './input.ts';
import { findScriptReferences, refuseReference, type ScriptReference } from './script-references.ts';

// Reads the Lua modules that a definition's scripts require, so that the definition can carry them wherever it runs.

/** Reads a script's file. Line endings are normalised as in a YAML block, so that a checkout on Windows gives the same hash. */
export async function readLuaText(path: string): Promise<{ file: string; lua: string }> {
  const { file, text } = decodeText(await readInput(path));
  return { file, lua: text.replace(/\r\n?/g, '\n') };
}

function isInside(folder: string, file: string): boolean {
  const path = relative(realpathSync(folder), realpathSync(file));
  return !isAbsolute(path) && path.split(sep)[0] !== '..';
}

const toModuleFile = (name: string): string => `${name.replaceAll('.', '/')}.lua`;

/** Returns the module's file in the first folder that has it. Throws Invalid for a name or a link that leads elsewhere. */
function findModuleFile(reference: ScriptReference, folders: readonly string[]): string | undefined {
  const { name } = reference;
  if (!MODULE_NAME.test(name)) {
    const advice = 'a module cannot leave its folder, so write a name such as acme.images for acme/images.lua';
    throw refuseReference(reference, `${JSON.stringify(name)} is not the name of a module: ${advice}`);
  }
  const folder = folders.find((it) => existsSync(join(it, toModuleFile(name))));
  if (folder === undefined) return undefined;
  const file = join(folder, toModuleFile(name));
  if (isInside(folder, file)) return file;
  throw refuseReference(
    reference,
    `the module ${name} is a link that leaves the folder ${folder}: use --lua-path instead`,
  );
}

/**
 * Returns the modules that the scripts require, and that those require in turn, apart from the `given` ones. It looks in
 * `folders`, and then among moonsieve's own. Throws Invalid, at the line of the `require`, for one that is nowhere, unless
 * `allowsMissing` is set.
 */
export async function loadModules(
  scripts: readonly Script[],
  given: readonly string[],
  folders: readonly string[],
  allowsMissing = false,
): Promise<Map<string, Script>> {
  const modules = new Map<string, Script>();
  const pending = [...scripts];
  for (const script of pending) {
    for (const reference of findScriptReferences(script).modules) {
      const { name, optional } = reference;
      if (modules.has(name) || given.includes(name) || BUILT_IN_MODULES.includes(name)) continue;
      if (optional && !MODULE_NAME.test(name)) continue;
      const path = findModuleFile(reference, [...folders, findBundledPath('lib')]);
      if (path === undefined && (optional || allowsMissing)) continue;
      if (path === undefined) {
        const why =
          folders.length > 0 ? `there is no ${toModuleFile(name)} in ${folders.join(' or ')}` : 'spec.modules lacks it';
        throw refuseReference(reference, `module '${name}' not found: ${why}`);
      }
      const { file, lua } = await readLuaText(path);
      const module = { lua, field: `spec.modules.${name}`, place: { file, line: 1 } };
      modules.set(name, module);
      pending.push(module);
    }
  }
  return modules;
}
