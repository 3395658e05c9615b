import { remove } from '../../client/definitions.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import { findAction } from '../../store/actions.ts';
import { findDefinition } from '../../store/definitions.ts';
import type { Run } from '../flags.ts';
import { changeOf, withLink } from '../fleet.ts';
import { fleetLines } from '../output/fleet.ts';
import { report } from '../output/results.ts';

export const run: Run = ([name = ''], flags) =>
  withLink(flags, async (link) => {
    const { orphan, forget } = flags;
    const id = await (forget ? findAction : findDefinition)(link.db, name);
    if (!id)
      throw new MoonsieveError(
        'Invalid',
        `no ${forget ? 'Action' : 'definition'} is called ${name}: moonsieve status lists them`,
      );
    const results = (await remove(link, id, { ...changeOf(flags), orphan, forget })) as Result[];
    if (flags.cluster && !forget && results.length === 0) {
      throw new MoonsieveError('UnknownCluster', `${id} does not run on ${flags.cluster.join(' or ')}`);
    }
    return report(results, flags, fleetLines);
  });
