import type { ActionWrites } from '../../../model/action.ts';
import { toRunEvent } from '../../../model/history.ts';
import { planEndOnRemoval } from '../../../store/history.ts';
import type { Writer } from '../writer.ts';
import { runOnce } from './once.ts';
import { followSchedule } from './scheduled.ts';
import { previewSchedule } from './scheduled-preview.ts';

export const actionWriter: Writer<ActionWrites> = {
  // Only the Action's record knows what the lost workers had sent, and the result has to say that.
  checksLostWorkers: true,

  apply(run) {
    const { definition, lockHolder } = run;
    if (!definition.schedule) return runOnce(run);
    return lockHolder
      ? followSchedule(run, definition.schedule, lockHolder)
      : previewSchedule(run, definition.schedule);
  },

  /** An Action is never undone, and its record and its history stay. A run that the removal has stopped is reported. */
  async remove({ context, lockHolder }) {
    const ended = lockHolder && (await planEndOnRemoval(context.db, lockHolder.target));
    return ended ? { ...toRunEvent(ended.run), commands: ended.commands } : {};
  },
};
