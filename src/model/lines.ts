import type { Place } from './errors.ts';

const LINE_FEED = 0x0a;
const RETURN = 0x0d;

/** The line is remembered once in this many characters, so that a look-up reads no more than that. */
const BLOCK_LENGTH = 512;

/** Gives the line that holds the character, or the byte, at an offset. */
export type Locate = (offset: number) => Required<Place>;

/** Counts the line breaks of a file once, and only as far as it is asked to. */
export function indexLines(file: string, content: string | Buffer): Locate {
  const codeAt = typeof content === 'string' ? (at: number) => content.charCodeAt(at) : (at: number) => content[at];
  const firstLines = [1];

  function countLines(block: number, end: number): number {
    let line = firstLines[block] ?? 1;
    for (let at = block * BLOCK_LENGTH; at < end; at++) {
      const code = codeAt(at);
      if (code === LINE_FEED || (code === RETURN && codeAt(at + 1) !== LINE_FEED)) line++;
    }
    return line;
  }

  return (offset) => {
    const block = Math.floor(offset / BLOCK_LENGTH);
    for (let next = firstLines.length; next <= block; next++) {
      firstLines.push(countLines(next - 1, next * BLOCK_LENGTH));
    }
    return { file, line: countLines(block, offset) };
  };
}
