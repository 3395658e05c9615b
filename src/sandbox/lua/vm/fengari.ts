// fengari supplies the parser, the code generator, the instruction loop, metamethod dispatch and the naming of variables
// in errors. Its modules call each other through their exports, which is where this folder puts gopher-lua's behaviour.
// None of its standard library is loaded, so there is no io, os or debug to hide.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { modulo, numberToText } from '../number.ts';
import type { Modules } from './internals.ts';
import { STRING_MODULE } from './text.ts';

const require = createRequire(import.meta.url);

/** Loads a copy that the module cache does not keep, so that a host program's own fengari is left as it was. */
function loadPrivately(): Modules {
  const folder = dirname(require.resolve('fengari'));
  const load = <T extends object>(name: string): T => require(join(folder, `${name}.js`));
  const evict = (): NodeJS.Dict<NodeJS.Module> => {
    const cached = Object.entries(require.cache).filter(([file]) => dirname(file) === folder);
    for (const [file] of cached) delete require.cache[file];
    return Object.fromEntries(cached);
  };

  const hosts = evict();
  // The modules import each other in cycles, which resolve only when entered at defs and then at lapi.
  load('defs');
  // The later modules copy these exports as they load.
  Object.assign(load('luaconf'), {
    LUA_COMPAT_FLOATSTRING: true,
    lua_number2str: numberToText,
    lua_numbertointeger: () => false,
  });
  Object.assign(load('llimits'), { luai_nummod: (_: unknown, a: number, b: number) => modulo(a, b) });
  Object.assign(load('lstring'), STRING_MODULE);
  load('lapi');
  const modules: Modules = {
    lobject: load('lobject'),
    ltable: load('ltable'),
    ltm: load('ltm'),
    lvm: load('lvm'),
    ldebug: load('ldebug'),
    lfunc: load('lfunc'),
    llex: load('llex'),
    lparser: load('lparser'),
    lopcodes: load('lopcodes'),
    ldo: load('ldo'),
  };
  evict();
  Object.assign(require.cache, hosts);
  return modules;
}

export const { lobject, ltable, ltm, lvm, ldebug, lfunc, llex, lparser, lopcodes, ldo } = loadPrivately();
export const OP = lopcodes.OpCodesI;
