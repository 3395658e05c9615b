import { once } from 'node:events';
import { events } from '../../client/events.ts';
import type { ChangeEvent } from '../../model/change.ts';
import type { Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { changeCounts, changeLines } from '../output/changes.ts';
import { titleOf } from '../output/results.ts';
import { indented } from '../output/table.ts';
import { printJson, printLines } from '../output/terminal.ts';

function detailOf(event: ChangeEvent): string {
  if (event.type === 'Recovered') return '';
  if (event.type === 'Failed') return `: ${event.reason}: ${event.failureMessage}`;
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
        printLines([line, ...indented(changeLines(event))]);
      }
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    }
    return 0;
  });
