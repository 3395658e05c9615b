import { MoonsieveError } from '../model/errors.ts';
import type { Connection } from './connection.ts';
import { type Keys, keysOf } from './keys.ts';

export type Command = readonly string[];

/** A read, and the reply that it must give. Null stands for no value. */
export type Guard = readonly [read: Command, expected: string | null];

/** Applied whole if every guard holds, and otherwise not at all. */
export interface Transaction {
  guards: Guard[];
  writes: Command[];
}

/** The store's three primitives. Each is atomic, which keeps every rule in TypeScript and out of Redis scripts. */
export interface Database {
  keys: Keys;
  read<Replies extends unknown[]>(...commands: Command[]): Promise<Replies>;
  /** Applies each transaction in turn, and tells which of them took effect. */
  commit(transactions: Transaction[]): Promise<boolean[]>;
  /** Greater than every token before it. It follows Redis' clock, so that this holds even after Redis lost its data. */
  token(): Promise<number>;
}

const READ = `
local replies = {}
for i, command in ipairs(cjson.decode(ARGV[1])) do replies[i] = redis.call(unpack(command)) end
return replies`;

const COMMIT = `
local applied = {}
for i, transaction in ipairs(cjson.decode(ARGV[1])) do
  applied[i] = 1
  for _, guard in ipairs(transaction.guards) do
    local reply = redis.call(unpack(guard[1]))
    if (reply and tostring(reply) or cjson.null) ~= guard[2] then applied[i] = 0 break end
  end
  if applied[i] == 1 then
    for _, command in ipairs(transaction.writes) do redis.call(unpack(command)) end
  end
end
return applied`;

const TOKEN = `
local time = redis.call('TIME')
local last = tonumber(redis.call('GET', KEYS[1]) or 0)
local token = string.format('%.0f', math.max(last + 1, time[1] * 1000000 + time[2]))
redis.call('SET', KEYS[1], token)
return token`;

export function openDatabase(connection: Connection): Database {
  const keys = keysOf(connection.prefix);
  // One key is enough to route a script on Redis Cluster, since the prefix's braces put all of ours in its slot.
  const run = <T>(script: string, input: unknown): Promise<T> =>
    connection.call((redis) => redis.eval(script, 1, keys.clock, JSON.stringify(input))) as Promise<T>;
  return {
    keys,
    read: (...commands) => run(READ, commands),
    commit: async (transactions) =>
      transactions.length > 0 ? (await run<number[]>(COMMIT, transactions)).map(Boolean) : [],
    token: async () => Number(await run(TOKEN, null)),
  };
}

/** Redis scripts take a few thousand arguments a command, and hold up every other client while they run. */
export function inBatches<T>(items: readonly T[], size = 500): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

const MAX_CONFLICTS = 200;

/** Plans a change from what is stored and commits it, and plans again whenever another writer came between. */
export async function update<T>(db: Database, plan: () => Promise<Transaction & { value: T }>): Promise<T> {
  for (let attempt = 0; attempt < MAX_CONFLICTS; attempt++) {
    const { guards, writes, value } = await plan();
    const [applied] = await db.commit([{ guards, writes }]);
    if (applied) return value;
  }
  throw new MoonsieveError('Unavailable', 'other clients kept changing the same records: try again');
}
