import { describeError, hasReason, MoonsieveError } from '../model/errors.ts';

// This file tells Redis' errors apart: whether the command can have taken effect, and whether waiting can help.

export interface RedisFault {
  pattern: RegExp;
  /** The command did nothing. Without this, its outcome is unknown. */
  isRefusal?: boolean;
  /** It is likely to be over in seconds, as in a failover, a restart or a reshard. */
  isBrief?: boolean;
  /** Only a change of the URL or of the user's rights can end it. */
  needsSetup?: boolean;
  /** It is given Redis' own words. */
  explain?: (text: string) => string;
}

/** The commit script puts this in front of an error that came after one of its writes. */
export const PARTLY_APPLIED = 'PARTLYAPPLIED';

const BAD_CREDENTIALS: RedisFault = {
  pattern: /\b(WRONGPASS|NOAUTH)\b/,
  isRefusal: true,
  needsSetup: true,
  explain(text) {
    const [server, place] = /sentinel/i.test(text)
      ? ['Redis Sentinel', "the URL's sentinelPassword"]
      : ['Redis', 'the URL'];
    if (text.includes('NOAUTH')) return `${server} needs a password (NOAUTH): give it in ${place}`;
    return `${server} rejected the user name or password (WRONGPASS): correct ${place}`;
  },
};

/** Redis 6.2, 7.0 and 7.2 each have their own words for a command that is denied inside a script. */
export const NO_PERMISSION: RedisFault = {
  pattern: /\bNOPERM\b|ACL failure in script|The user executing the script can't/,
  isRefusal: true,
  needsSetup: true,
  explain: (text) => `the Redis user lacks a permission (${text}): grant it with ACL SETUSER`,
};

export const REPLICA: RedisFault = {
  pattern: /\b(READONLY|MASTERDOWN|UNBLOCKED)\b/,
  isRefusal: true,
  isBrief: true,
  explain: () =>
    "this Redis is a replica (READONLY), which takes no writes and may hold old results: use the primary's address",
};

export const FULL: RedisFault = {
  pattern: /\bOOM command not allowed/,
  isRefusal: true,
  explain: () => 'Redis is full, so nothing new can be stored: remove definitions, or raise its maxmemory',
};

export const LOADING: RedisFault = {
  pattern: /\bLOADING\b/,
  isRefusal: true,
  isBrief: true,
  explain: () => 'Redis is still loading its data (LOADING): try again when it has finished',
};

/** The first that matches applies. */
const FAULTS: RedisFault[] = [
  {
    pattern: new RegExp(`^${PARTLY_APPLIED} `),
    explain: (text) => `Redis stopped part-way through a change: ${text.slice(PARTLY_APPLIED.length + 1)}`,
  },
  BAD_CREDENTIALS,
  NO_PERMISSION,
  { pattern: /^not connected |^Stream isn't writeable/, isRefusal: true, isBrief: true },
  FULL,
  REPLICA,
  LOADING,
  {
    pattern: /\bNOREPLICAS\b/,
    isRefusal: true,
    isBrief: true,
    explain: () =>
      'Redis takes no writes, because it has too few replicas (NOREPLICAS): bring one back, or lower min-replicas-to-write',
  },
  { pattern: /\b(CLUSTERDOWN|BUSY|TOOLATE)\b/, isRefusal: true, isBrief: true },
  {
    pattern: /^ERR unknown command .(eval|evalsha|time)\b/i,
    isRefusal: true,
    needsSetup: true,
    explain: () =>
      'this server does not know the commands of a Redis primary: for Sentinel, use a redis+sentinel:// URL',
  },
  {
    pattern: /\b(TRYAGAIN|ASK \d+)\b|^Too many Cluster redirections.*\bMOVED\b/,
    isRefusal: true,
    isBrief: true,
    explain: () =>
      "Redis Cluster is moving the fleet's slot and has not finished: wait, or finish it with redis-cli --cluster fix",
  },
  {
    pattern: /\b(MOVED \d+|CROSSSLOT)\b/,
    isRefusal: true,
    needsSetup: true,
    explain: (text) => `Redis: ${text}; for Redis Cluster use a redis+cluster:// URL`,
  },
  { pattern: /\bMISCONF\b/, isRefusal: true },
  {
    pattern: /max retries per request|Connection is closed|connection close|Cluster is ended|None of startup nodes/,
    isBrief: true,
    explain: () => 'Redis: the connection broke or went silent before the reply came',
  },
];

/** Takes an error of ioredis, or the RedisUnavailable that was made from it. */
export function findFault(error: unknown): RedisFault | undefined {
  if (error instanceof MoonsieveError) return error.reason === 'RedisUnavailable' ? findFault(error.cause) : undefined;
  return FAULTS.find(({ pattern }) => pattern.test(describeError(error)));
}

export function explainRedisError(cause: unknown): MoonsieveError {
  const text = describeError(cause).replace(/ script: [0-9a-f]{40}, on @user_script:\d+\.$/, '');
  return new MoonsieveError('RedisUnavailable', findFault(cause)?.explain?.(text) ?? `Redis: ${text}`, { cause });
}

/** Whether Redis failed in a way that can end without a change to this program's settings. */
export function isOutage(error: unknown): boolean {
  return hasReason(error, 'RedisUnavailable') && !findFault(error)?.needsSetup;
}
