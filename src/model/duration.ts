import { z } from 'zod';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
/** Node's timers fire at once beyond 2^31 ms. */
const MAX_MS = 24 * 24 * 3_600_000;

/** A Go duration such as `90s` or `1h30m`, as milliseconds. */
export const durationSchema = z
  .string()
  .regex(new RegExp(`^(?:${PART.source})+$`), {
    error: ({ input }) => `${JSON.stringify(input)} is not a duration such as 500ms, 30s, 5m or 1h30m`,
  })
  .transform((text) =>
    Math.round([...text.matchAll(PART)].reduce((sum, [, n, unit = '']) => sum + Number(n) * (UNIT_MS[unit] ?? 0), 0)),
  )
  .refine((ms) => ms > 0 && ms <= MAX_MS, 'a duration is from 1ms to 576h');
