import { createHash } from "node:crypto";

/** The keys of a partition, in the order that every script takes them. A sixth is the script's own. */
export const PARTS = ["entries", "keys", "expiry", "log", "meta"] as const;

/** For how long a read of the log asks writers to go on logging, and for how long what they log is kept. */
const LEASE_MS = 10_000;
const KEEP_MS = 5_000;
/** A writer's receipt must outlast its longest timeout. */
export const RECEIPT_MS = 600_000;
const NOTES_MS = 7 * 86_400_000;

/**
 * `entries` holds JSON, after "@<time> " if it expires. `keys` orders the keys, and `expiry` the times. `log` has
 * an item for each script that changed something, at the level (k)eys, (v)alues or (d)urable, and only while that
 * is wanted. Redis lets a script that has begun to write finish, even when it is out of memory.
 */
const NAMES = `
local entries, keys, expiry, log, meta = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local call = redis.call`;

const READING = `
local time
local function now()
  if not time then
    local clock = call('TIME')
    time = clock[1] * 1000 + math.floor(clock[2] / 1000)
  end
  return time
end
local function split(stored)
  if not stored or string.byte(stored) ~= 64 then return stored end
  local space = string.find(stored, ' ', 1, true)
  return string.sub(stored, space + 1), tonumber(string.sub(stored, 2, space - 1))
end`;

/** Live entries between two bounds, as keys and values in turn, and 1 if their number or size ended them. */
const SCANNING = `
local function scan(from, to, limit)
  local found, bytes = {}, 0
  repeat
    local page = call('ZRANGEBYLEX', keys, from, to, 'LIMIT', 0, limit)
    for _, key in ipairs(page) do
      local text, due = split(call('HGET', entries, key))
      if text and not (due and due <= now()) then
        found[#found + 1], found[#found + 2], bytes = key, text, bytes + #text
        if #found == 2 * limit or bytes > 2000000 then return found, 1 end
      end
      from = '(' .. key
    end
  until #page < limit
  return found, 0
end`;

/** ARGV[1] is the partition's number, and ARGV[2] what the caller knows of its sinks: twice their revision, plus 1 if there are any. */
const STATE = `${NAMES}
local state = call('HMGET', meta, 'sinks', 'k', 'v', 'bell', 'dropped', 'expires')
if state[5] then return redis.error_reply('DROPPED the map has been dropped') end
local sinks = tonumber(state[1]) or 0
if tonumber(ARGV[2]) > sinks then
  -- What earlier sinks left in the log is out of date, since the changes after it were not logged.
  local top = sinks % 2 == 0 and call('XREVRANGE', log, '+', '-', 'COUNT', 1)[1]
  if top then call('HSET', meta, 'since', top[1]) end
  sinks = tonumber(ARGV[2])
  call('HSET', meta, 'sinks', ARGV[2])
end`;

const CHANGING = `${READING}
local level = sinks % 2 == 1 and 'd' or state[3] and tonumber(state[3]) > now() and 'v' or state[2] and tonumber(state[2]) > now() and 'k'
local item, size = {'level', level}, 2
local function note(key, cause, old, new)
  if level == 'k' then old, new = '', '' elseif not level then return end
  item[size + 1], item[size + 2], item[size + 3], item[size + 4] = key, cause, old or '', new
  size = size + 4
end
local function announce()
  if size == 2 then return end
  call('XADD', log, '*', unpack(item))
  if state[4] then
    call('HDEL', meta, 'bell')
    call('PUBLISH', state[4], ARGV[1])
  end
end
local function remove(key, due)
  call('HDEL', entries, key)
  call('ZREM', keys, key)
  if due then call('ZREM', expiry, key) end
end
local function sweep(limit)
  local over = call('ZRANGEBYSCORE', expiry, '-inf', now(), 'LIMIT', 0, limit)
  for _, key in ipairs(over) do
    note(key, 'expire', (split(call('HGET', entries, key))), '')
    remove(key, true)
  end
  return #over == limit
end
local expiring = 0
local function write(key, new, expected, ttl)
  -- Where nothing has had an expiry and nobody wants values, a plain put has no use for the old entry.
  if expected == '*' and ttl == '' and new ~= '' and not state[6] and (not level or level == 'k') then
    if call('HSET', entries, key, new) == 1 then call('ZADD', keys, 0, key) end
    note(key, 'put')
    return 'p'
  end
  local old, due = split(call('HGET', entries, key))
  if due and due <= now() then
    note(key, 'expire', old, '')
    remove(key, due)
    old, due = false, nil
  end
  if expected ~= '*' and expected ~= (old or '') then return 'f' end
  if new ~= '' then
    local at = ttl == '-1' and due or ttl ~= '' and ttl ~= '-1' and now() + ttl
    call('HSET', entries, key, at and string.format('@%d ', at) .. new or new)
    if not old then call('ZADD', keys, 0, key) end
    if at then
      call('ZADD', expiry, at, key)
      expiring = expiring + 1
      state[6] = state[6] or call('HSET', meta, 'expires', 1)
    elseif due then
      call('ZREM', expiry, key)
    end
    note(key, 'put', old, new)
  elseif old then
    remove(key, due)
    note(key, 'delete', old, '')
  end
  return old and 'p' or 'a'
end`;

export interface Script {
  readonly source: string;
  readonly sha: string;
}

export const SCRIPTS: Script[] = [];

function script(source: string): Script {
  const made = { source, sha: createHash("sha1").update(source).digest("hex") };
  SCRIPTS.push(made);
  return made;
}

/**
 * A writer's numbered batch. Its receipt is replicated with it, so a batch that is sent again is made once on
 * whichever node is primary by then. The receipt is always written, since WAIT waits only for its connection's writes.
 * It is the batch's number, and then its outcomes unless they are all (p), which spares most batches a command.
 */
export const WRITE = script(`${STATE}
local receipt = call('SET', KEYS[6], ARGV[3], 'GET', 'PX', '${RECEIPT_MS}') or '0'
local last, outcomes = string.match(receipt, '(%d+)(.*)')
if tonumber(last) >= tonumber(ARGV[3]) then
  call('SET', KEYS[6], receipt, 'KEEPTTL')
  if last ~= ARGV[3] then return redis.error_reply('ERR the batch was given up') end
  return outcomes .. string.rep('p', (#ARGV - 3) / 4 - #outcomes)
end
-- One plain put that nobody follows. Defining the functions below would take as long again.
if #ARGV == 7 and sinks % 2 == 0 and not (state[2] or state[6]) and ARGV[5] ~= '' and ARGV[6] == '*' and ARGV[7] == '' then
  if call('HSET', entries, ARGV[4], ARGV[5]) == 1 then call('ZADD', keys, 0, ARGV[4]) end
  return 'p'
end
${CHANGING}
outcomes = ''
for i = 4, #ARGV, 4 do outcomes = outcomes .. write(ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]) end
-- Where nobody reads the log, writers clear away as much as they add.
if expiring > 0 then sweep(expiring + 1) end
announce()
if string.find(outcomes, '[af]') then call('APPEND', KEYS[6], outcomes) end
return outcomes`);

/** Makes each write that has left no note under this id, and returns all the notes. */
export const WRITE_ONCE = script(`${STATE}${CHANGING}
for i = 3, #ARGV, 5 do
  if call('HEXISTS', KEYS[6], ARGV[i]) == 0 and write(ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]) ~= 'f' then
    call('HSET', KEYS[6], ARGV[i], ARGV[i + 4])
  end
end
announce()
call('PEXPIRE', KEYS[6], ${NOTES_MS})
return call('HGETALL', KEYS[6])`);

/**
 * Reads the log after a mark, at a level, and does the partition's upkeep. With no mark it starts at the end.
 * Returns the next mark, whether anything is missing, whether there is more, and the items. Given two bounds, a read
 * that gets to the end adds some entries between them, which are then as of its mark, and whether there are others.
 */
export const READ_LOG = script(`${STATE}${CHANGING}${SCANNING}
local mark, wanted, channel = ARGV[3], ARGV[4], ARGV[5]
-- A removal comes first, so that a server that is full can still have its log read and trimmed.
call('HDEL', meta, 'bell')
local function before(a, b)
  local am, an = string.match(a, '(%d+)-(%d+)')
  local bm, bn = string.match(b, '(%d+)-(%d+)')
  return tonumber(am) < tonumber(bm) or am == bm and tonumber(an) < tonumber(bn)
end
local marks = call('HMGET', meta, 'floor', 'relayed', 'since')
local floor, relayed, since = marks[1] or '0-0', marks[2] or '0-0', marks[3] or '0-0'
if wanted == 'd' then
  if before(mark, since) then mark = since end
  if before(relayed, mark) then relayed = mark end
  call('HSET', meta, 'relayed', relayed)
else
  -- While nobody asked, writers may not have logged.
  if not (state[2] and tonumber(state[2]) > now()) then call('XADD', log, '*', 'level', 'gap') end
  call('HSET', meta, 'k', now() + ${LEASE_MS}, wanted, now() + ${LEASE_MS})
end
local more = sweep(200)
announce()
call('HSET', meta, 'bell', channel)

local bound = string.format('%d-0', now() - ${KEEP_MS})
if sinks % 2 == 1 and before(relayed, bound) then bound = relayed end
local last = bound ~= '0-0' and call('XREVRANGE', log, bound, '-', 'COUNT', 1)[1]
if last then
  floor = last[1]
  call('XTRIM', log, 'MINID', floor)
  call('XDEL', log, floor)
  call('HSET', meta, 'floor', floor)
end

local items, bytes = {}, 0
local gap = mark ~= '' and before(mark, floor) and (wanted ~= 'd' or before(mark, relayed))
local page = mark ~= '' and call('XRANGE', log, '(' .. mark, '+', 'COUNT', 8) or {}
if #page == 0 and (gap or wanted ~= 'd') then
  local top = call('XREVRANGE', log, '+', '-', 'COUNT', 1)[1]
  top = top and top[1] or floor
  mark, gap = top, mark ~= '' and mark ~= top
end
while #page > 0 and bytes < 2000000 do
  for _, found in ipairs(page) do
    local fields = found[2]
    for i = 3, #fields, 4 do
      if wanted == 'k' then fields[i + 2], fields[i + 3] = '', '' end
      bytes = bytes + 500 + #fields[i + 2] + #fields[i + 3]
    end
    mark, items[#items + 1] = found[1], fields
  end
  page = call('XRANGE', log, '(' .. mark, '+', 'COUNT', 8)
end
local reply = {mark, gap and 1 or 0, (more or #page > 0) and 1 or 0, items}
if ARGV[6] and #page == 0 then reply[5], reply[6] = scan(ARGV[6], ARGV[7], 500) end
return reply`);

/** Takes only `entries`. Returns the time, and then what is stored for each key. */
export const READ = script(`${NAMES}${READING}
return {now(), call('HMGET', entries, unpack(ARGV))}`);

/** The bytes of some keys' values. */
export const WEIGH = script(`${NAMES}
local bytes = 0
for _, key in ipairs(ARGV) do bytes = bytes + call('HSTRLEN', entries, key) end
return bytes`);

/** Up to ARGV[3] live entries between two bounds. */
export const SCAN = script(`${NAMES}${READING}${SCANNING}
return {scan(ARGV[1], ARGV[2], tonumber(ARGV[3]))}`);

/** Counts the live keys between two bounds, and gives about every ARGV[3]th. ARGV[4] is their prefix. */
export const SPLIT = script(`${NAMES}${READING}
local size, bounds = call('ZLEXCOUNT', keys, ARGV[1], ARGV[2]), {}
local first = ARGV[4] == '' and 0 or call('ZLEXCOUNT', keys, '-', '(' .. ARGV[4])
for rank = first + ARGV[3] - 1, first + size - 1, tonumber(ARGV[3]) do bounds[#bounds + 1] = call('ZRANGE', keys, rank, rank)[1] end
for _, key in ipairs(call('ZRANGEBYSCORE', expiry, '-inf', now())) do
  if string.sub(key, 1, #ARGV[4]) == ARGV[4] then size = size - 1 end
end
return {size, bounds}`);

/** What stays tells a process that still has the map open. */
export const DROP = script(`${NAMES}
call('UNLINK', entries, keys, expiry, log, meta)
return call('HSET', meta, 'dropped', 1)`);
