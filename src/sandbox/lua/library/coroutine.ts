import { Fault } from '../fault.ts';
import type { Coroutine } from '../value.ts';
import { createCoroutine, currentCoroutine, resume, suspend } from '../vm/coroutines.ts';
import { scriptLine } from '../vm/threads.ts';
import { type Arguments, library, native } from './arguments.ts';

function coroutineOf(args: Arguments): Coroutine {
  const value = args.at(1);
  return typeof value === 'object' && value.type === 'thread' ? value : args.expected(1, 'thread');
}

export const COROUTINE = library({
  create: (args) => createCoroutine(args.function(1)),
  resume: (args) => {
    const results = resume(coroutineOf(args), args.values.slice(1));
    return results instanceof Fault ? [false, results.value] : [true, ...results];
  },
  running: currentCoroutine,
  status: (args) => coroutineOf(args).status,
  wrap: (args) => {
    const coroutine = createCoroutine(args.function(1));
    return native('wrap', ({ values }) => {
      const results = resume(coroutine, values);
      if (results instanceof Fault) throw new Fault(results.value, results.line ?? scriptLine());
      return results;
    });
  },
  yield: ({ values }) => suspend(values),
});
