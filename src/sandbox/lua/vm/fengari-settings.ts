// fengari's modules import each other in cycles, which resolve only when entered at defs and then at lapi.
import 'fengari/src/defs.js';
import llimits from 'fengari/src/llimits.js';
import lstring from 'fengari/src/lstring.js';
import luaconf from 'fengari/src/luaconf.js';
import { modulo, numberToText } from '../number.ts';
import { STRING_MODULE } from './text.ts';

// The other modules copy these exports as they load, so this file must run before any of them.
Object.assign(luaconf, {
  LUA_COMPAT_FLOATSTRING: true,
  lua_number2str: numberToText,
  lua_numbertointeger: () => false,
});
Object.assign(llimits, { luai_nummod: (_: unknown, a: number, b: number) => modulo(a, b) });
Object.assign(lstring, STRING_MODULE);
