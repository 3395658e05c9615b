import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROVIDED_GLOBALS } from '../../../../src/sandbox/script.ts';
import { run } from './run.ts';

const read = (path: string) => readFileSync(new URL(`../../../../${path}`, import.meta.url), 'utf8');
const keysOf = (table: string) =>
  run(`local keys = {} for key in pairs(${table}) do keys[#keys + 1] = key end return keys`) as string[];

test.for(['json', 'strings', 'moonsieve'])('the editor stub of %s declares exactly what the module has', (name) => {
  expect(keysOf(`(function() ${read(`lua/types/${name}.lua`)} end)()`).sort()).toEqual(keysOf(`require("${name}")`));
});

test('each global function in the editor stubs exists', () => {
  const names = [...read('lua/types/globals.lua').matchAll(/^function ([\w.]+)/gm)].map(([, name]) => name);
  expect(new Set(run(`return {${names.map((name) => `type(${name})`).join()}}`) as string[])).toEqual(
    new Set(['function']),
  );
});

test('PROVIDED_GLOBALS is what a script finds, and the manual names each one', () => {
  expect(keysOf('_G')).toEqual([...[...PROVIDED_GLOBALS].sort(), 'obj']);
  const words = new Set(read('docs/lua.md').split(/\W+/));
  expect([...PROVIDED_GLOBALS].filter((name) => !words.has(name))).toEqual([]);
});
