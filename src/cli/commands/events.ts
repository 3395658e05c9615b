import { events } from '../../client/events.ts';
import type { ChangeEvent } from '../../model/change.ts';
import type { Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { describeWritten, itemLines } from '../output/action.ts';
import { changeCounts, changeLines } from '../output/changes.ts';
import { titleOf } from '../output/results.ts';
import { flushStdout } from '../output/stdout.ts';
import { indented } from '../output/table.ts';
import { printJson, printLines } from '../output/terminal.ts';

function detailOf(event: ChangeEvent): string {
  if (event.type === 'Recovered') return '';
  if (event.type === 'Failed') return `: ${event.reason}: ${event.failureMessage}`;
  if (event.action) return `: ${describeWritten(event.action)}`;
  if (event.warnings) return `: ${event.warnings.join('; ')}`;
  // The lists of an event hold matches, and say nothing of the objects that a definition wrote.
  const listsMatches = event.added.length + event.removed.length + event.changed.length > 0;
  if (!listsMatches && /(?:SyncSet|Action)$/.test(event.kind)) return event.type === 'Removed' ? '' : ': Provisioned';
  const verdict =
    event.classification && `, the cluster ${event.classification.matching ? 'matches' : 'does not match'}`;
  return `: ${changeCounts(event)}${verdict ?? ''}${event.partial ? ', PARTIAL' : ''}`;
}

export const run: Run = (_args, flags) =>
  withLink(flags, async (link) => {
    for await (const event of events(link, { since: flags.since, follow: flags.follow ?? false })) {
      if (flags.output === 'json') printJson(event, 0);
      else {
        const line = `${event.time}  ${event.cursor}  ${event.type.padEnd(9)}  ${titleOf(event)}${detailOf(event)}`;
        printLines([line, ...indented(event.action ? itemLines(event.action.items).slice(1) : changeLines(event))]);
      }
      if (!(await flushStdout())) break;
    }
    return 0;
  });
