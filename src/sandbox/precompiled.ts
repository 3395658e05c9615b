import { readFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { dirname } from 'node:path';
import { Script } from 'node:vm';

// Compiling its JavaScript is a third of the time that the CLI and a sandbox process take to start. So the build stores
// V8's bytecode beside their main bundles, and this file loads a bundle with it. Node has this built in only from 22 on.

/** Returns the file of one of the bundles that the build makes from workers/. */
export function locateBundle(name: string): string {
  return createRequire(import.meta.url).resolve(`#bundles/${name}`);
}

export function locateBytecode(name: string): string {
  return `${locateBundle(name)}.bytecode`;
}

/**
 * Runs a bundle, so that a later `require` finds it loaded. A version of Node other than that of the build ignores the
 * bytecode, and compiles the source.
 */
export function loadPrecompiled(name: string): { exports: unknown; script: Script } {
  const filename = locateBundle(name);
  const source = Module.wrap(readFileSync(filename, 'utf8'));
  const script = new Script(source, { filename, cachedData: readFileSync(locateBytecode(name)) });
  const require = createRequire(filename);
  const bundle = new Module(filename);
  require.cache[filename] = bundle;
  const run = script.runInThisContext() as (...args: unknown[]) => void;
  run(bundle.exports, require, bundle, filename, dirname(filename));
  bundle.loaded = true;
  return { exports: bundle.exports, script };
}
