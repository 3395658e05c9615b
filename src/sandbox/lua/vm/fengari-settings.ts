// fengari's modules import each other in cycles, which resolve only when entered at defs and then at lapi.
import 'fengari/src/defs.js';
import llimits from 'fengari/src/llimits.js';
import lstring from 'fengari/src/lstring.js';
import luaconf from 'fengari/src/luaconf.js';
import { computeModulo, formatNumber } from '../number.ts';
import { STRING_MODULE } from './text.ts';

// Replaces the number and string functions of fengari, the Lua VM. Its other modules copy these as they load, so this
// must run before any of them is imported, which is why it cannot be part of fengari.ts.

Object.assign(luaconf, {
  LUA_COMPAT_FLOATSTRING: true,
  lua_number2str: formatNumber,
  lua_numbertointeger: () => false,
});
Object.assign(llimits, { luai_nummod: (_: unknown, a: number, b: number) => computeModulo(a, b) });
Object.assign(lstring, STRING_MODULE);
