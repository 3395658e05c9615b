import { describeError, MoonsieveError, markMayHaveApplied } from '../model/errors.ts';
import { type Command, combineQueries, type Guard, type Query, splitIntoBatches } from './commands.ts';
import { type Connection, REPLY_DEADLINE_MS } from './connection.ts';
import { createLayout, type Layout } from './layout.ts';
import { readWithoutScript } from './plain-reads.ts';
import { explainRedisError, findFault, NO_PERMISSION } from './redis-errors.ts';
import type { RedisClient } from './redis-url.ts';
import { COMMIT, READ, STEP_BYTES, TOKEN } from './scripts.ts';

/** Its writes are applied together if every guard holds, and otherwise not at all. */
export interface Transaction {
  guards: Guard[];
  writes: Command[];
  /**
   * It adds to what Redis holds, so a full Redis refuses it. Any other transaction is applied even then, because it frees
   * memory, or is the little bookkeeping that lets a full Redis be reported and emptied.
   */
  needsRoom?: boolean;
}

/** A transaction, and what its caller learns once it has been applied. */
export interface PlannedChange<T> extends Transaction {
  value: T;
}

/** The few operations that the store runs in Redis. They know no rule of the store, so all the rules are in TypeScript. */
export interface Database {
  layout: Layout;
  /** Answers all the queries as of one moment. */
  read<Values extends unknown[]>(...queries: { [Index in keyof Values]: Query<Values[Index]> }): Promise<Values>;
  /** Answers any number of queries, in as many steps as their size needs. Each query is answered as of one moment. */
  readEach<T>(queries: readonly Query<T>[]): Promise<T[]>;
  /**
   * Applies each transaction in turn, and returns for each whether it took effect. None is ever applied twice. An error has
   * `mayHaveApplied` unless it is certain that nothing was.
   */
  commit(transactions: readonly Transaction[]): Promise<boolean[]>;
  /**
   * Returns a fencing token that is greater than every one before it. Tokens are microseconds on Redis' clock, so they
   * keep growing even after Redis has lost its data.
   */
  token(): Promise<number>;
  /** Whether Redis was over its `maxmemory` when the last token was taken. */
  wasFull(): boolean;
  /**
   * Returns the time on Redis' clock, in milliseconds since 1970. That is the fleet's only clock, since a machine's own may
   * be wrong. It is counted on from Redis' last reply, and before the first one it is 0.
   */
  now(): number;
}

/** Without a script, Redis cannot end a step by its size. */
const QUERIES_PER_PLAIN_READ = 100;

type RedisTime = [seconds: string, microseconds: string];

/** Gives the transactions as JSON arrays of about STEP_BYTES each. A larger transaction is never divided. */
function* serializeInSteps(transactions: readonly Transaction[]): Generator<string> {
  let step: string[] = [];
  let bytes = 0;
  for (const [index, { guards, writes }] of transactions.entries()) {
    const json = JSON.stringify({ guards, writes });
    step.push(json);
    bytes += json.length;
    if (bytes < STEP_BYTES && index < transactions.length - 1) continue;
    yield `[${step.join(',')}]`;
    [step, bytes] = [[], 0];
  }
}

const toMilliseconds = ([seconds, microseconds]: RedisTime): number =>
  Number(seconds) * 1000 + Number(microseconds) / 1000;

export function openDatabase(connection: Connection): Database {
  const layout = createLayout(connection.prefix);
  const runScript = <Reply>(redis: RedisClient, script: string, ...args: string[]): Promise<Reply> =>
    redis.eval(script, 2, layout.clockKey, connection.absentKey, ...args) as Promise<Reply>;

  let wasFull = false;
  let mayRunScripts = true;
  let clockOffset = Number.NEGATIVE_INFINITY;
  const now = (): number => Math.max(Math.floor(performance.now() + clockOffset), 0);
  /** A reply is always read after Redis gave it, so this clock is never ahead of Redis'. */
  function setClock(timeMs: number | undefined): void {
    if (timeMs !== undefined) clockOffset = timeMs - performance.now();
  }

  /** Answers the first of the queries, and as many more as fit in a step. */
  async function readStep(redis: RedisClient, queries: (readonly Command[])[]): Promise<unknown[][]> {
    if (mayRunScripts) {
      try {
        const [answers, time] = await runScript<[unknown[][], RedisTime]>(redis, READ, JSON.stringify(queries));
        setClock(toMilliseconds(time));
        return answers;
      } catch (error) {
        if (findFault(error) !== NO_PERMISSION) throw error;
        mayRunScripts = false;
      }
    }
    const [answers, timeMs] = await readWithoutScript(redis, layout, queries.slice(0, QUERIES_PER_PLAIN_READ));
    setClock(timeMs);
    return answers;
  }

  async function readEach<T>(queries: readonly Query<T>[]): Promise<T[]> {
    const values: T[] = [];
    for (const batch of splitIntoBatches(queries)) {
      while (batch.length > 0) {
        const commands = batch.map((query) => query.commands);
        const answers = await connection.call((redis) => readStep(redis, commands), { repeatable: true });
        values.push(...batch.splice(0, answers.length).map((query, index) => query.parse(answers[index] ?? [])));
      }
    }
    return values;
  }

  async function commitStep(redis: RedisClient, step: string, needsRoom: boolean): Promise<number[]> {
    // The deadline is wrong if this process has not learnt the time yet, or if a new primary has another clock.
    for (let attempt = 0; attempt < 2; attempt++) {
      const args = [step, String(needsRoom), String(now() + REPLY_DEADLINE_MS)];
      const sent = performance.now();
      const [applied, time] = await runScript<[number[] | null, RedisTime]>(redis, COMMIT, ...args);
      setClock(toMilliseconds(time));
      mayRunScripts = true;
      if (applied) return applied;
      if (performance.now() - sent > REPLY_DEADLINE_MS / 2) break;
    }
    throw new Error('TOOLATE the change took too long to reach Redis');
  }

  return {
    layout,
    readEach,
    async read(...queries) {
      const [values] = await readEach([combineQueries(...queries)]);
      return values as never;
    },
    async commit(transactions) {
      const needsRoom = transactions.some((it) => it.needsRoom);
      // Only a commit without writes can be sent again: one that had been applied would find its own guards broken.
      const repeatable = transactions.every(({ writes }) => writes.length === 0);
      // Redis answers reads while it has too few replicas. A probe must say so, rather than look like a Redis that is away.
      const failProbeAtOnce = (error: unknown): never => {
        throw repeatable && describeError(error).includes('NOREPLICAS') ? explainRedisError(error) : error;
      };
      const applied: number[][] = [];
      try {
        for (const step of serializeInSteps(transactions)) {
          applied.push(
            await connection.call((redis) => commitStep(redis, step, needsRoom).catch(failProbeAtOnce), { repeatable }),
          );
        }
      } catch (error) {
        const didNothing = repeatable || (applied.length === 0 && findFault(error)?.isRefusal);
        throw didNothing ? error : markMayHaveApplied(error);
      }
      return applied.flat().map(Boolean);
    },
    async token() {
      const [token, isFull, time] = await connection.call(
        (redis) => runScript<[string, number, RedisTime]>(redis, TOKEN),
        { repeatable: true },
      );
      wasFull = isFull === 1;
      setClock(toMilliseconds(time));
      return Number(token);
    },
    wasFull: () => wasFull,
    now,
  };
}

/** How often a change is planned again because another writer came between its read and its commit. */
export const MAX_CONFLICTS = 200;

export function createConflictError(): MoonsieveError {
  return new MoonsieveError('Unavailable', 'other clients kept changing the same records: try again');
}

/** Plans a change from what is stored and commits it, and plans it again whenever another writer came between. */
export async function commitWithRetry<T>(db: Database, plan: () => Promise<PlannedChange<T>>): Promise<T> {
  for (let attempt = 0; attempt < MAX_CONFLICTS; attempt++) {
    const change = await plan();
    const [applied] = await db.commit([change]);
    if (applied) return change.value;
  }
  throw createConflictError();
}

export function planNoChange<T>(value: T): PlannedChange<T> {
  return { guards: [], writes: [], value };
}

/** Rejects if Redis is full, or takes no writes at all. The write that it tries changes nothing. */
export async function requireRoom(db: Database): Promise<void> {
  await db.commit([{ guards: [], writes: [], needsRoom: true }]);
}
