/** The characters that one run of one selection may print. */
export const PRINT_ROOM = 64 * 1024;

export const PRINT_NOTICE = 'print: a run may print 1,024 lines or 65,536 characters, so the rest is dropped';

/** A short line costs as much as one of 64 characters, so that the number of lines is bounded too. */
export function printCost(text: string): number {
  return Math.max(text.length, 64);
}
