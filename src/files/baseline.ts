import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { resultIdentityFields } from '../model/field-schemas.ts';
import { isJsonObject } from '../model/json.ts';
import { validate } from '../model/validate.ts';
import { parseDocuments, readFileContent } from './documents.ts';

// Reads the file of `select --baseline`, which is what `select` or `status` printed with `-o json`. Only the fields that
// identify a match are read, so a report of any release will do.

const placeSchema = z.object({ file: z.string(), line: z.number() });

const matchSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  message: z.string().optional(),
  health: z.enum(['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown']).optional(),
  source: placeSchema.optional(),
  copies: z.array(placeSchema).optional(),
  owner: z.object({ kind: z.string(), name: z.string() }).optional(),
});

const resultSchema = z
  .object({
    ...resultIdentityFields,
    status: z.enum(['Provisioning', 'Provisioned', 'Failed', 'Removing', 'Removed']),
    matches: z.array(matchSchema).optional(),
  })
  .refine(({ kind, status, matches }) => matches || kind !== 'Selection' || status !== 'Provisioned', {
    path: ['matches'],
    error: 'is required',
  });

const reportSchema = z.object({ results: z.array(resultSchema) });

const EXPECTED = 'a baseline is what select or status prints with -o json';

/** Returns the baseline's results. Throws Invalid, naming the file and the line. */
export async function readBaseline(path: string): Promise<z.output<typeof resultSchema>[]> {
  const content = await readFileContent(path);
  const { file } = content;
  if ('text' in content) {
    const advice =
      'If this command writes to it with >, the shell has emptied it: restore it, and write to another file';
    if (content.text.trim() === '') throw new MoonsieveError('Invalid', `the baseline is empty. ${advice}`, { file });
    throw new MoonsieveError('Invalid', `is not a JSON object: ${EXPECTED}`, { file, line: 1 });
  }
  const [report, second] = await parseDocuments(content);
  if (!isJsonObject(report?.value) || !('results' in report.value)) {
    throw new MoonsieveError('Invalid', `has no "results": ${EXPECTED}`, report?.origin.field([]) ?? { file });
  }
  if (second) throw new MoonsieveError('Invalid', 'a second document follows the baseline', second.origin.field([]));
  return validate(reportSchema, report.value, report.origin).results;
}
