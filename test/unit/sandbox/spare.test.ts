import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { Engine, type EngineOptions } from '../../../src/engine/engine.ts';
import { withSpareProcess } from '../../../src/sandbox/process.ts';
import { startNode } from '../../support/cli.ts';

function recordChildren(): ChildProcess[] {
  const children: ChildProcess[] = [];
  const record = (message: any) => void children.push(message.process);
  subscribe('child_process', record);
  onTestFinished(() => void unsubscribe('child_process', record));
  return children;
}

async function compileWith(options: EngineOptions) {
  const engine = new Engine({ processes: 1, ...options });
  const checked = engine.check({ resourceSelectors: [] }, [{ lua: 'return return', field: 'evaluate' }]);
  await expect(checked.finally(() => engine.close())).rejects.toMatchObject({ reason: 'LuaError' });
}

const heapOf = ({ spawnargs }: ChildProcess) => Number(/--max-old-space-size=(\d+)/.exec(spawnargs.join(' '))?.[1]);

test('an engine takes the spare process, even one that was ready before it', async () => {
  const children = recordChildren();
  await withSpareProcess(async () => {
    await once(children[0]!, 'message');
    await compileWith({});
  });
  expect(children).toHaveLength(1);
});

test('an engine with more memory starts a process of its own', async () => {
  const children = recordChildren();
  await withSpareProcess(() => compileWith({ limits: { memoryMb: 4096 } }));
  expect(children).toHaveLength(2);
  expect(heapOf(children[1]!)).toBeGreaterThan(heapOf(children[0]!));
  expect(children[0]!.killed).toBe(true);
});

test('a spare process that has died is replaced', async () => {
  const children = recordChildren();
  await withSpareProcess(async () => {
    children[0]!.kill('SIGKILL');
    await once(children[0]!, 'close');
    await compileWith({});
  });
  expect(children).toHaveLength(2);
});

test('a spare process that nobody took is ended, even if the work fails', async () => {
  const children = recordChildren();
  await expect(withSpareProcess(() => Promise.reject(new Error('bad flag')))).rejects.toThrow('bad flag');
  expect(children.map(({ signalCode }) => signalCode)).toEqual(['SIGKILL']);
});

test('the preload leaves a process the heap ceiling that it was started with', async () => {
  const children = recordChildren();
  await withSpareProcess(async () => {});
  const flags = children[0]!.spawnargs.slice(1, -1);
  const { stdout } = await startNode([...flags, '-p', 'v8.getHeapStatistics().heap_size_limit / 2 ** 20']).exited;
  expect(Number(stdout)).toBeGreaterThanOrEqual(heapOf(children[0]!));
});
