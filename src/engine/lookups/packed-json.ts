import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

// The Pods of a large cluster are hundreds of megabytes of JSON, of which scripts look into few. Neighbours in a list are
// much alike, so this file compresses them together, to about a seventh.

const BLOCK_BYTES = 64 * 1024;
const FASTEST = { params: { [constants.BROTLI_PARAM_QUALITY]: 0 } };

/** The JSON of one object, as a part of a compressed block. */
export interface PackedJson {
  block: Buffer;
  start: number;
  length: number;
}

interface JsonHolder {
  json: Buffer | PackedJson;
}

function packBlock(holders: readonly JsonHolder[]): void {
  const compressed = brotliCompressSync(Buffer.concat(holders.map(({ json }) => unpackJson(json))), FASTEST);
  // What zlib returns is a view of a larger buffer, all of which it would keep in memory.
  const block = Buffer.allocUnsafeSlow(compressed.length);
  compressed.copy(block);
  let start = 0;
  for (const holder of holders) {
    const { length } = holder.json;
    holder.json = { block, start, length };
    start += length;
  }
}

/** Compresses the JSON of each holder in place. */
export function packJson(holders: readonly JsonHolder[]): void {
  let [first, bytes] = [0, 0];
  for (const [index, { json }] of holders.entries()) {
    bytes += json.length;
    if (bytes < BLOCK_BYTES && index < holders.length - 1) continue;
    packBlock(holders.slice(first, index + 1));
    [first, bytes] = [index + 1, 0];
  }
}

/** A script reads objects in the order of their list, so the next one is usually in the same block. */
let lastOpened: { block: Buffer; bytes: Buffer } | undefined;

export function unpackJson(json: Buffer | PackedJson): Buffer {
  if (Buffer.isBuffer(json)) return json;
  const { block, start, length } = json;
  if (lastOpened?.block !== block) lastOpened = { block, bytes: brotliDecompressSync(block) };
  return lastOpened.bytes.subarray(start, start + length);
}
