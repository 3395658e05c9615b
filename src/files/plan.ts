import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import { type DryRunResult, dryRunResultsSchema, EXPECTED_PLAN } from '../model/plan.ts';
import { validate } from '../model/validate.ts';
import { parseDocuments, readFileContent } from './documents.ts';

/** Reads the file of `submit --plan`, or stdin for `-`. Throws Invalid, naming the file and the line. */
export async function readPlanFile(path: string): Promise<DryRunResult[]> {
  const content = await readFileContent(path);
  const { file } = content;
  // JSON that was cut short does not parse, whereas YAML would read as a shorter plan.
  if ('text' in content) {
    const fault = content.text.trim() === '' ? 'is empty' : 'is not a JSON object';
    throw new MoonsieveError('Invalid', `${fault}: ${EXPECTED_PLAN}`, { file });
  }
  const [report, second] = await parseDocuments(content, { uniqueKeys: true });
  if (!isJsonObject(report?.value) || !('results' in report.value)) {
    throw new MoonsieveError('Invalid', `has no "results": ${EXPECTED_PLAN}`, report?.origin.field([]) ?? { file });
  }
  if (second) throw new MoonsieveError('Invalid', 'a second document follows the plan', second.origin.field([]));
  return validate(dryRunResultsSchema, report.value.results, report.origin, ['results']);
}
