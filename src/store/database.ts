import { MoonsieveError, markMayHaveApplied } from '../model/errors.ts';
import { type Command, combineQueries, type Guard, type Query, splitIntoBatches } from './commands.ts';
import { type Connection, isOutOfMemory } from './connection.ts';
import { createLayout, type Layout } from './layout.ts';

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
  /** Applies each transaction in turn, and returns for each whether it took effect. */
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
   * be wrong. It is counted on from the last read or token, and before the first of those it is 0.
   */
  now(): number;
}

/** Redis serves nobody else while a script runs, and copies its input several times. A step ends once it has this much. */
const STEP_BYTES = 4 * 2 ** 20;

/** Measuring more of a stream than this would hold up Redis for too long. */
const MAX_MEASURED_BYTES = 256 * 2 ** 20;

const READ = `
local answers, bytes = {}, 0
for index, commands in ipairs(cjson.decode(ARGV[1])) do
  answers[index] = {}
  for position, command in ipairs(commands) do
    local reply = redis.call(unpack(command))
    answers[index][position] = reply
    for _, part in ipairs(type(reply) == 'table' and reply or {reply}) do
      if type(part) == 'string' then bytes = bytes + #part end
    end
  end
  if bytes > ${STEP_BYTES} then break end
end
return {answers, redis.call('TIME')}`;

// Redis checks `maxmemory` only until a script's first write. Both of these are writes that change nothing. A full Redis
// refuses the first, and allows the second and so everything after it.
const REQUIRE_ROOM = `'INCRBY', KEYS[1], 0`;
const IGNORE_MAXMEMORY = `'PERSIST', KEYS[1]`;

// Redis does not tell the size of a stream. So each entry carries its offset, which is the number of bytes that were
// appended before it, and the two functions here can work the size out from the oldest entry and the newest.
// Entries from before there were offsets are measured once, by the first append after them, and are trimmed together.
const COMMIT = `
local function offset(entry) return tonumber(entry[2][4] or 0) end
local function findNewest(key) return redis.call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1] end
local function findEnd(entry) return entry and offset(entry) + #entry[2][2] or 0 end
local function measureAll(key)
  local bytes, entries = 0, redis.call('XRANGE', key, '-', '+', 'COUNT', 10)
  while #entries > 0 and bytes < ${MAX_MEASURED_BYTES} do
    for _, entry in ipairs(entries) do bytes = bytes + #entry[2][2] end
    entries = redis.call('XRANGE', key, '(' .. entries[#entries][1], '+', 'COUNT', 10)
  end
  return bytes
end
local functions = {}
function functions.appendWithOffset(key, field, text)
  local newest = findNewest(key)
  local appended = newest and not newest[2][4] and measureAll(key) or findEnd(newest)
  redis.call('XADD', key, '*', field, text, 'offset', string.format('%.0f', appended))
end
function functions.trimToBytes(key, bytes, fewest)
  local firstKept, length = findEnd(findNewest(key)) - bytes, redis.call('XLEN', key)
  while length > tonumber(fewest) and offset(redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]) < firstKept do
    length = length - redis.call('XTRIM', key, 'MAXLEN', length - 1)
  end
end

if ARGV[2] == 'true' then redis.call(${REQUIRE_ROOM}) else redis.call(${IGNORE_MAXMEMORY}) end
local applied = {}
for index, transaction in ipairs(cjson.decode(ARGV[1])) do
  applied[index] = 1
  for _, guard in ipairs(transaction.guards) do
    local reply = redis.call(unpack(guard[1]))
    if (reply and tostring(reply) or cjson.null) ~= guard[2] then applied[index] = 0 break end
  end
  if applied[index] == 1 then
    for _, command in ipairs(transaction.writes) do
      if functions[command[1]] then functions[command[1]](unpack(command, 2)) else redis.call(unpack(command)) end
    end
  end
end
return applied`;

const TOKEN = `
local isFull = type(redis.pcall(${REQUIRE_ROOM})) == 'table'
redis.call(${IGNORE_MAXMEMORY})
local time = redis.call('TIME')
local last = tonumber(redis.call('GET', KEYS[1]) or 0)
local token = string.format('%.0f', math.max(last + 1, time[1] * 1000000 + time[2]))
redis.call('SET', KEYS[1], token)
return {token, isFull and 1 or 0, time}`;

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

export function openDatabase(connection: Connection): Database {
  const layout = createLayout(connection.prefix);
  // One key is enough to route a script on Redis Cluster, since the prefix's braces put all of ours in its slot.
  const runScript = <Reply>(script: string, ...args: string[]): Promise<Reply> =>
    connection.call((redis) => redis.eval(script, 1, layout.clockKey, ...args)) as Promise<Reply>;

  let wasFull = false;
  let clockOffset = Number.NEGATIVE_INFINITY;
  /** A reply is always read after Redis gave it, so this clock is never ahead of Redis'. */
  function setClock([seconds, microseconds]: RedisTime): void {
    clockOffset = Number(seconds) * 1000 + Number(microseconds) / 1000 - performance.now();
  }

  async function readEach<T>(queries: readonly Query<T>[]): Promise<T[]> {
    const values: T[] = [];
    for (const batch of splitIntoBatches(queries)) {
      while (batch.length > 0) {
        const json = JSON.stringify(batch.map(({ commands }) => commands));
        const [answers, time] = await runScript<[unknown[][], RedisTime]>(READ, json);
        setClock(time);
        values.push(...batch.splice(0, answers.length).map((query, index) => query.parse(answers[index] ?? [])));
      }
    }
    return values;
  }

  return {
    layout,
    readEach,
    async read(...queries) {
      const [values] = await readEach([combineQueries(...queries)]);
      return values as never;
    },
    async commit(transactions) {
      const needsRoom = String(transactions.some((it) => it.needsRoom));
      const applied: number[][] = [];
      try {
        for (const step of serializeInSteps(transactions)) applied.push(await runScript(COMMIT, step, needsRoom));
      } catch (error) {
        throw isOutOfMemory(error) && applied.length === 0 ? error : markMayHaveApplied(error);
      }
      return applied.flat().map(Boolean);
    },
    async token() {
      const [token, isFull, time] = await runScript<[string, number, RedisTime]>(TOKEN);
      wasFull = isFull === 1;
      setClock(time);
      return Number(token);
    },
    wasFull: () => wasFull,
    now: () => Math.max(Math.floor(performance.now() + clockOffset), 0),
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
