import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';

// A cursor says where a page of one route has ended. It holds nothing that the page itself did not show.

export interface CursorCodec<Position> {
  encode(position: Position): string;
  /** Returns undefined for the first page. Throws Invalid for anything that this route did not give. */
  decode(cursor: string | undefined): Position | undefined;
}

export function createCursorCodec<Position>(route: string, schema: z.ZodType<Position>): CursorCodec<Position> {
  const taggedSchema = z.tuple([z.literal(route), schema]);
  return {
    encode: (position) => Buffer.from(JSON.stringify([route, position])).toString('base64url'),
    decode(cursor) {
      if (!cursor) return undefined;
      try {
        return taggedSchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()))[1] as Position;
      } catch (cause) {
        throw new MoonsieveError('Invalid', `cursor: is not the \`next\` of a page of /${route}`, { cause });
      }
    },
  };
}

const offsetSchema = z.int().positive().max(1e9);

export function findOffset(route: string, cursor: string | undefined): number {
  return createCursorCodec(route, offsetSchema).decode(cursor) ?? 0;
}

/** Returns one page of a list that is held whole, by its offset. */
export function slicePage<T>(
  route: string,
  items: readonly T[],
  { cursor, limit }: { cursor?: string; limit: number },
): { page: T[]; next?: string } {
  const start = findOffset(route, cursor);
  const end = start + limit;
  return {
    page: items.slice(start, end),
    next: end < items.length ? createCursorCodec(route, offsetSchema).encode(end) : undefined,
  };
}
