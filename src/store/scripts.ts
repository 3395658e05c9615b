import { PARTLY_APPLIED } from './redis-errors.ts';

// These are the store's Lua scripts. Each declares two keys: the clock key, and a key that never exists. The prefix's braces
// put all our other keys in their slot. While Redis Cluster moves a slot, neither node runs a command of several keys unless
// it has them all. So the absent key makes a script wait until one node has the whole slot again.

/** Redis serves nobody else while a script runs, and copies its input several times. A step ends once it has this much. */
export const STEP_BYTES = 4 * 2 ** 20;

/** Measuring more of a stream than this would hold up Redis for too long. */
const MAX_MEASURED_BYTES = 256 * 2 ** 20;

/** So would dropping more entries than this one by one. */
const MAX_TRIMMED_AT_ONCE = 5000;

// Redis checks `maxmemory` only until a script's first write. Both of these are writes that change nothing. A full Redis
// refuses the first, and allows the second and so everything after it.
const REQUIRE_ROOM = `'INCRBY', KEYS[1], 0`;
const IGNORE_MAXMEMORY = `'PERSIST', KEYS[2]`;

/** The clock key expires in the year 2255. So a user who may not run TIME can work the time out from the key's PTTL. */
export const CLOCK_EXPIRY_MS = 9_000_000_000_000;
const SET_CLOCK_EXPIRY = `'PEXPIREAT', KEYS[1], '${CLOCK_EXPIRY_MS}'`;

// The write shows a replica for what it is. It also fails for a read-only user, who then reads without a script.
export const READ = `
local probe = redis.pcall(${IGNORE_MAXMEMORY})
if type(probe) == 'table' and not (probe.err:find('MISCONF') or probe.err:find('NOREPLICAS')) then return probe end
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

// Redis does not tell the size of a stream. So each entry carries its offset, which is the number of bytes that were
// appended before it, and the functions here can work the size out from the oldest entry and the newest.
// Entries from before there were offsets are measured once, by the first append after them, and are trimmed together.
// A commit that arrives after the time in ARGV[3] does nothing, because its sender has given up on it.
export const COMMIT = `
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
function functions.trimToCountBefore(key, count, id)
  local length = redis.call('XLEN', key)
  for _ = 1, math.min(length - count, ${MAX_TRIMMED_AT_ONCE}) do
    local oldest = redis.call('XRANGE', key, '-', id, 'COUNT', 1)[1]
    if not oldest or oldest[1] == id then break end
    length = length - redis.call('XTRIM', key, 'MAXLEN', length - 1)
  end
end
function functions.trimToBytes(key, bytes, fewest)
  local firstKept, length = findEnd(findNewest(key)) - bytes, redis.call('XLEN', key)
  while length > tonumber(fewest) and offset(redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]) < firstKept do
    length = length - redis.call('XTRIM', key, 'MAXLEN', length - 1)
  end
end

if ARGV[2] == 'true' then redis.call(${REQUIRE_ROOM}) else redis.call(${IGNORE_MAXMEMORY}) end
local time = redis.call('TIME')
if time[1] * 1000 + time[2] / 1000 > tonumber(ARGV[3]) then return {false, time} end

local applied, hasWritten = {}, false
local function apply(transaction)
  for _, guard in ipairs(transaction.guards) do
    local reply = redis.call(unpack(guard[1]))
    if (reply and tostring(reply) or cjson.null) ~= guard[2] then return 0 end
  end
  for _, command in ipairs(transaction.writes) do
    if functions[command[1]] then functions[command[1]](unpack(command, 2)) else redis.call(unpack(command)) end
    hasWritten = true
  end
  return 1
end
local isDone, problem = pcall(function()
  for index, transaction in ipairs(cjson.decode(ARGV[1])) do applied[index] = apply(transaction) end
  if hasWritten and redis.call('PTTL', KEYS[1]) < 0 then
    redis.call(${REQUIRE_ROOM})
    redis.call(${SET_CLOCK_EXPIRY})
  end
end)
if isDone then return {applied, time} end
return {err = (hasWritten and '${PARTLY_APPLIED} ' or '') .. (type(problem) == 'table' and problem.err or problem)}`;

export const TOKEN = `
local isFull = type(redis.pcall(${REQUIRE_ROOM})) == 'table'
redis.call(${IGNORE_MAXMEMORY})
local time = redis.call('TIME')
local last = tonumber(redis.call('GET', KEYS[1]) or 0)
local token = string.format('%.0f', math.max(last + 1, time[1] * 1000000 + time[2]))
redis.call('SET', KEYS[1], token)
redis.call(${SET_CLOCK_EXPIRY})
return {token, isFull and 1 or 0, time}`;
