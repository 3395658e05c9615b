import { describeError } from '../model/errors.ts';

// This is the only file that spells out Redis commands and reads their replies. Each class stands for one key or field.
// Its methods send nothing: they return a Query, a Guard or a Command, which a Database runs.

/** A write. */
export type Command = readonly string[];

/** A read, and the reply that it must give for a transaction to apply. Null stands for no value. */
export type Guard = readonly [read: Command, expected: string | null];

/** Some reads, and how to turn their replies into a value. */
export interface Query<T> {
  commands: readonly Command[];
  parse(replies: unknown[]): T;
}

export interface Codec<T> {
  encode(value: T): string;
  decode(text: string): T;
}

/** A value as it was read. Its guard compares the stored bytes, so it holds for a record of any format. */
export interface Guarded<T> {
  value: T | undefined;
  unchanged: Guard;
}

/** The same, from a read that does not throw if the value is damaged or of a newer format. Its `value` is then absent. */
export interface Tried<T> extends Guarded<T> {
  /** It says why the value cannot be read. */
  unreadable?: string;
}

function createQuery<Reply, T>(command: Command, parse: (reply: Reply) => T): Query<T> {
  return { commands: [command], parse: ([reply]) => parse(reply as Reply) };
}

export function mapQuery<T, U>(query: Query<T>, map: (value: T) => U): Query<U> {
  return { commands: query.commands, parse: (replies) => map(query.parse(replies)) };
}

/** Returns one query for the values of several, which are then all of one moment. */
export function combineQueries<Values extends unknown[]>(
  ...queries: { [Index in keyof Values]: Query<Values[Index]> }
): Query<Values> {
  return {
    commands: queries.flatMap(({ commands }) => commands),
    parse: (replies) => queries.map((query) => query.parse(replies.splice(0, query.commands.length))) as Values,
  };
}

/** A command in a Redis script takes at most a few thousand arguments. */
export function splitIntoBatches<T>(items: readonly T[], size = 500): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export class HashField<T> {
  readonly key: string;
  readonly name: string;
  readonly #codec: Codec<T>;

  constructor(key: string, name: string, codec: Codec<T>) {
    this.key = key;
    this.name = name;
    this.#codec = codec;
  }

  /** Reads several fields of one hash with one command. */
  static tryGetTogether<Values extends [unknown, ...unknown[]]>(
    ...fields: { [Index in keyof Values]: HashField<Values[Index]> }
  ): Query<{ [Index in keyof Values]: Tried<Values[Index]> }> {
    const command = ['HMGET', fields[0].key, ...fields.map(({ name }) => name)];
    return createQuery(
      command,
      (texts: (string | null)[]) => fields.map((field, at) => field.tryParse(texts[at] ?? null)) as never,
    );
  }

  get(): Query<Guarded<T>> {
    return createQuery(['HGET', this.key, this.name], (text: string | null) => this.#parse(text));
  }

  tryGet(): Query<Tried<T>> {
    return createQuery(['HGET', this.key, this.name], (text: string | null) => this.tryParse(text));
  }

  tryParse(text: string | null): Tried<T> {
    try {
      return this.#parse(text);
    } catch (error) {
      return { value: undefined, unchanged: [['HGET', this.key, this.name], text], unreadable: describeError(error) };
    }
  }

  set(value: T): Command {
    return ['HSET', this.key, this.name, this.#codec.encode(value)];
  }

  delete(): Command {
    return ['HDEL', this.key, this.name];
  }

  /** Guards a value that this process wrote itself, or its absence. For a value that was read, use `unchanged`. */
  holds(value: T | undefined): Guard {
    return [['HGET', this.key, this.name], value === undefined ? null : this.#codec.encode(value)];
  }

  #parse(text: string | null): Guarded<T> {
    return {
      value: text === null ? undefined : this.#codec.decode(text),
      unchanged: [['HGET', this.key, this.name], text],
    };
  }
}

class RedisKey {
  readonly key: string;

  constructor(key: string) {
    this.key = key;
  }

  clear(): Command {
    return ['DEL', this.key];
  }

  isAbsent(): Guard {
    return [['EXISTS', this.key], '0'];
  }
}

export class RedisHash<T> extends RedisKey {
  readonly #codec: Codec<T>;

  constructor(key: string, codec: Codec<T>) {
    super(key);
    this.#codec = codec;
  }

  field(name: string): HashField<T> {
    return new HashField(this.key, name, this.#codec);
  }

  count(): Query<number> {
    return createQuery(['HLEN', this.key], Number);
  }

  listNames(): Query<string[]> {
    return createQuery(['HKEYS', this.key], (names: string[]) => names.sort());
  }

  getAll(): Query<Map<string, T>> {
    return createQuery(['HGETALL', this.key], (flat: string[]) => {
      const pairs = splitIntoBatches(flat, 2) as [name: string, text: string][];
      return new Map(pairs.map(([name, text]) => [name, this.#codec.decode(text)]));
    });
  }

  tryGetAll(): Query<Map<string, Tried<T>>> {
    return createQuery(['HGETALL', this.key], (flat: string[]) => {
      const pairs = splitIntoBatches(flat, 2) as [name: string, text: string][];
      return new Map(pairs.map(([name, text]) => [name, this.field(name).tryParse(text)]));
    });
  }

  getMany(names: readonly string[]): Query<(T | undefined)[]> {
    return createQuery(['HMGET', this.key, ...names], (texts: (string | null)[]) =>
      texts.map((text) => (text === null ? undefined : this.#codec.decode(text))),
    );
  }

  setMany(entries: readonly (readonly [name: string, value: T])[]): Command[] {
    return splitIntoBatches(entries).map((batch) => [
      'HSET',
      this.key,
      ...batch.flatMap(([name, value]) => [name, this.#codec.encode(value)]),
    ]);
  }
}

export class RedisSet extends RedisKey {
  count(): Query<number> {
    return createQuery(['SCARD', this.key], Number);
  }

  listMembers(): Query<string[]> {
    return createQuery(['SMEMBERS', this.key], (members: string[]) => members.sort());
  }

  add(...members: string[]): Command {
    return ['SADD', this.key, ...members];
  }

  remove(member: string): Command {
    return ['SREM', this.key, member];
  }

  setMembership(member: string, isMember: boolean): Command {
    return isMember ? this.add(member) : this.remove(member);
  }

  hasSize(size: number): Guard {
    return [['SCARD', this.key], String(size)];
  }

  lacks(member: string): Guard {
    return [['SISMEMBER', this.key, member], '0'];
  }
}

/** A sorted set whose scores are times, in milliseconds since 1970. */
export class RedisTimetable extends RedisKey {
  /** Gives the earliest members first, each with a guard that holds for as long as its time stays as it is. */
  listDue(now: number, limit: number): Query<{ member: string; unchanged: Guard }[]> {
    const command = ['ZRANGEBYSCORE', this.key, '-inf', String(now), 'WITHSCORES', 'LIMIT', '0', String(limit)];
    return createQuery(command, (flat: string[]) =>
      splitIntoBatches(flat, 2).map(([member = '', score = '']) => ({
        member,
        unchanged: [['ZSCORE', this.key, member], score],
      })),
    );
  }

  countBefore(time: number): Query<number> {
    return createQuery(['ZCOUNT', this.key, '-inf', `(${time}`], Number);
  }

  getTime(member: string): Query<number | undefined> {
    return createQuery(['ZSCORE', this.key, member], (score: string | null) => (score ? Number(score) : undefined));
  }

  /** Gives a guard that holds for as long as the member's time stays as it is now. */
  guardTime(member: string): Query<Guard> {
    const read = ['ZSCORE', this.key, member];
    return createQuery(read, (score: string | null): Guard => [read, score]);
  }

  set(members: readonly string[], time: number): Command {
    return ['ZADD', this.key, ...members.flatMap((member) => [String(time), member])];
  }

  setIfAbsent(members: readonly string[], time: number): Command {
    return ['ZADD', this.key, 'NX', ...members.flatMap((member) => [String(time), member])];
  }

  /** Lowers the time of those members that exist and have a later one. */
  bringForward(members: readonly string[], time: number): Command {
    return ['ZADD', this.key, 'XX', 'LT', ...members.flatMap((member) => [String(time), member])];
  }

  /** Does not bring back a member that has been removed. */
  postpone(members: readonly string[], time: number): Command {
    return ['ZADD', this.key, 'XX', ...members.flatMap((member) => [String(time), member])];
  }

  remove(member: string): Command {
    return ['ZREM', this.key, member];
  }
}

/** Values in the order of their names, which are hexadecimal. It is a sorted set whose members are `NAME VALUE`. */
export class RedisOrderedMap<T> extends RedisKey {
  readonly #codec: Codec<T>;

  constructor(key: string, codec: Codec<T>) {
    super(key);
    this.#codec = codec;
  }

  /** A negative `limit` gives all the values. */
  listAfter(name: string, limit = -1): Query<T[]> {
    // `!` is the character after the space, and comes before every digit.
    return createQuery(['ZRANGEBYLEX', this.key, `(${name}!`, '+', 'LIMIT', '0', String(limit)], (members: string[]) =>
      members.map((member) => this.#codec.decode(member.slice(member.indexOf(' ') + 1))),
    );
  }

  /** The name must not be in use. */
  add(name: string, value: T): Command {
    return ['ZADD', this.key, '0', `${name} ${this.#codec.encode(value)}`];
  }

  remove(name: string): Command {
    return ['ZREMRANGEBYLEX', this.key, `[${name} `, `(${name}!`];
  }
}

/** A stream that can be bounded in bytes. The commands in camel case are functions of the commit script. */
export class RedisStream<T> extends RedisKey {
  readonly #codec: Codec<T>;

  constructor(key: string, codec: Codec<T>) {
    super(key);
    this.#codec = codec;
  }

  /** Starts with the entry `id` itself, or the oldest. An entry is decoded only when it is asked for, to save memory. */
  listFrom(id: string | undefined, limit: number): Query<{ id: string; decode(): T }[]> {
    type Entry = [id: string, fields: [name: string, text: string]];
    return createQuery(['XRANGE', this.key, id ?? '-', '+', 'COUNT', String(limit)], (entries: Entry[]) =>
      entries.map(([id, [, text]]) => ({ id, decode: () => this.#codec.decode(text) })),
    );
  }

  append(value: T): Command {
    return ['appendWithOffset', this.key, 'event', this.#codec.encode(value)];
  }

  /** Keeps the entry `firstNeeded` and all after it, however many they are. */
  trimToCount(count: number, firstNeeded?: string): Command {
    if (firstNeeded) return ['trimToCountBefore', this.key, String(count), firstNeeded];
    return ['XTRIM', this.key, 'MAXLEN', String(count)];
  }

  /** Keeps the newest `fewest` entries, whatever their size. */
  trimToBytes(bytes: number, fewest: number): Command {
    return ['trimToBytes', this.key, String(bytes), String(fewest)];
  }
}
