import { describe, expect, test } from 'vitest';
import { MoonsieveError } from '../../../src/model/errors.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import {
  completed,
  memorySource,
  namesIn,
  object,
  ownEngine,
  POD,
  pageOf,
  pod,
  scripted,
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';

const { engine } = sharedEngine();

const SERVICES = [object('Service', 's')];
const makePods = (count: number, bytes: number) =>
  Array.from({ length: count }, (_, n) =>
    pod(`p-${String(n).padStart(4, '0')}`, { spec: { n, filler: 'é'.repeat(bytes / 2) } }),
  );

/** Matches every object of a kind, with the sum of what it reads from all the Pods. */
function summingPods(kind: string, read = 'pod.spec.n') {
  const evaluate = `function evaluate()
    local sum = 0
    for _, pod in ipairs(require("moonsieve").lookup("pods")) do sum = sum + ${read} end
    return {matching = true, message = tostring(sum)}
  end`;
  return specOf('Selection', { lookups: { pods: POD }, resourceSelectors: [{ ...POD, kind, evaluate }] });
}

const evenPods = scripted('return {matching = obj.spec.n % 2 == 0}');
const listEven = (pods: KubeObject[]) => pods.filter((_, n) => n % 2 === 0).map(({ metadata }) => metadata?.name);
const readMessages = (outcome: any) => completed(outcome).answer.matches.map(({ message }) => message);
const countPodLists = ({ queries }: ReturnType<typeof memorySource>) =>
  queries.filter(({ kind }) => kind === 'Pod').length;

describe('a list that a lookup and a selector both need', () => {
  const large = makePods(700, 100_000);

  test('is read once, however long it is', async () => {
    const source = memorySource([...SERVICES, ...large], 20);
    const [sum, even] = await engine.select([summingPods('Service', '1'), evenPods], source);
    expect([readMessages(sum), namesIn(even), countPodLists(source)]).toEqual([['700'], listEven(large), 1]);
  });

  test('is read again for a selector that waits for the lookup, if its pages are too many to keep', async () => {
    const source = memorySource(large, 20);
    const [sum, even] = await engine.select([summingPods('Pod', '1'), evenPods], source);
    expect([new Set(readMessages(sum)), namesIn(even)]).toEqual([new Set(['700']), listEven(large)]);
    expect(countPodLists(source)).toBe(2);
  });

  test('is read once for the selector when the lookup has grown too large', async () => {
    const source = memorySource([...SERVICES, ...large.slice(0, 60)], 5);
    const limited = ownEngine({ limits: { lookupMb: 1 } }).engine;
    const [sum, even] = await limited.select([summingPods('Service'), evenPods], source);
    expect([sum, namesIn(even).length, countPodLists(source)]).toMatchObject([{ reason: 'LimitExceeded' }, 30, 1]);
  });

  const pods = makePods(6, 2);
  function failingPods(failures: number) {
    let lists = 0;
    return sourceFrom(async function* ({ kind }) {
      if (kind === 'Service') return yield pageOf(kind, SERVICES);
      for (const it of pods.slice(0, 5)) yield pageOf(kind, [it]);
      if (lists++ < failures) throw new MoonsieveError('Unavailable', 'the connection was lost');
      yield pageOf(kind, pods.slice(5));
    });
  }

  test('is read again for the selector if it fails part way, and no object counts twice', async () => {
    const [sum, even] = await engine.select([summingPods('Service'), evenPods], failingPods(1));
    expect(sum).toMatchObject({ reason: 'Unavailable' });
    expect([namesIn(even), completed(even).counts.listed]).toEqual([listEven(pods), 6]);
  });

  test('fails the selector too if it keeps failing', async () => {
    const outcomes = await engine.select([summingPods('Service'), evenPods], failingPods(2));
    expect(outcomes).toMatchObject([{ reason: 'Unavailable' }, { reason: 'Unavailable' }]);
  });

  test('is read to its end for the lookup after the selector has failed', async () => {
    const endless = scripted('local function f() return 1 + f() end f()');
    const [sum, failed] = await engine.select(
      [summingPods('Service'), endless],
      memorySource([...SERVICES, ...makePods(50, 2)], 1),
    );
    expect([readMessages(sum), failed]).toMatchObject([['1225'], { reason: 'LimitExceeded' }]);
  });

  test('begins again for both when it has expired', async () => {
    const source = sourceFrom(async function* ({ kind }) {
      if (kind === 'Service') return yield pageOf(kind, SERVICES);
      for (const it of pods) yield pageOf(kind, [it]);
      yield pageOf(kind, pods.slice(2, 4), true);
    });
    const [sum, even] = await engine.select([summingPods('Service'), evenPods], source);
    expect([readMessages(sum), namesIn(even)]).toEqual([['5'], ['p-0002']]);
  });
});

test('a lookup that is large enough to be compressed gives each object whole', async () => {
  const source = memorySource([...SERVICES, ...makePods(1500, 5000)]);
  const [sum] = await engine.select([summingPods('Service', 'pod.spec.n * #pod.spec.filler')], source);
  expect(readMessages(sum)).toEqual([String(((1499 * 1500) / 2) * 5000)]);
});
