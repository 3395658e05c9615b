import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Native, Table } from '../value.ts';
import { call } from '../vm/calls.ts';
import { instantiate, parse } from '../vm/parser.ts';
import { type Library, open } from './arguments.ts';
import { BASE } from './base.ts';
import { OS } from './os.ts';
import { STRING } from './string.ts';

let loaded: Library | undefined;

/**
 * Runs lua/lib/moonsieve.lua once, with globals that no script can reach. Scripts get its functions wrapped as natives,
 * which have no environment to change, and which keep the caller's line for an error even in a tail call.
 */
function load(): Library {
  const root = dirname(createRequire(import.meta.url).resolve('#package'));
  const chunk = parse(readFileSync(join(root, 'lua/lib/moonsieve.lua'), 'latin1'), 'moonsieve', 'library');
  const globals = open(BASE);
  globals.set('string', open(STRING));
  globals.set('os', open(OS));
  const [exported] = call(instantiate(chunk, globals), []);
  return new Map(
    [...(exported as Table).entries()].map(([name, member]): [string, Native] => [
      name as string,
      { type: 'function', body: (values) => call(member, values) },
    ]),
  );
}

export function moonsieveModule(): Library {
  return (loaded ??= load());
}
