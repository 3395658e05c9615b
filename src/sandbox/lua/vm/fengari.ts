// fengari supplies the parser, the code generator, the instruction loop, metamethod dispatch and the naming of variables
// in errors. Its modules call each other through their exports, which is where this folder puts gopher-lua's behaviour.
// None of its standard library is loaded, so there is no io, os or debug to hide.
// Only sandbox processes load this, so a host program's own fengari is left as it was.
import './fengari-settings.ts';
import 'fengari/src/lapi.js';
import ldebugModule from 'fengari/src/ldebug.js';
import ldoModule from 'fengari/src/ldo.js';
import lfuncModule from 'fengari/src/lfunc.js';
import llexModule from 'fengari/src/llex.js';
import lobjectModule from 'fengari/src/lobject.js';
import lopcodesModule from 'fengari/src/lopcodes.js';
import lparserModule from 'fengari/src/lparser.js';
import ltableModule from 'fengari/src/ltable.js';
import ltmModule from 'fengari/src/ltm.js';
import lvmModule from 'fengari/src/lvm.js';
import type { Modules } from './internals.ts';

export const ldebug = ldebugModule as Modules['ldebug'];
export const ldo = ldoModule as Modules['ldo'];
export const lfunc = lfuncModule as Modules['lfunc'];
export const llex = llexModule as Modules['llex'];
export const lobject = lobjectModule as Modules['lobject'];
export const lopcodes = lopcodesModule as Modules['lopcodes'];
export const lparser = lparserModule as Modules['lparser'];
export const ltable = ltableModule as Modules['ltable'];
export const ltm = ltmModule as Modules['ltm'];
export const lvm = lvmModule as Modules['lvm'];
export const OP = lopcodes.OpCodesI;
