import { once } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { describeError } from '../model/errors.ts';
import { MB, type SandboxMessage, type TaskMessage } from './protocol.ts';
import { askParent, receiveAttachment } from './questions.ts';
import { type BudgetMeter, createBudgetMeter } from './watchdog.ts';

// The child's side of a sandbox process. It starts the watchdog thread, then takes tasks from the parent and sends back
// replies.

/** The functions that a task can call inside a sandbox process. */
export interface Sandbox<Note> {
  runWithBudget: BudgetMeter['run'];
  adjustBudget: BudgetMeter['adjust'];
  sendNote(note: Note): void;
  /** Blocks until the parent has answered. */
  ask(question: object): Buffer;
}

export type PerformTask<Task, Note> = (task: Task, sandbox: Sandbox<Note>, attachment: Buffer) => Promise<unknown>;

function send(message: SandboxMessage): void {
  process.send?.(message);
}

/**
 * Runs one task at a time until the parent exits. `load` loads the code that performs tasks while the watchdog
 * starts.
 */
export async function serveTasks<Task, Note>(
  watchdogEntry: string,
  load: () => PerformTask<Task, Note>,
): Promise<void> {
  // A terminal or service manager signals the whole group, and the parent still needs this process while it drains.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
  process.on('disconnect', () => process.exit());

  const meter = createBudgetMeter();
  const watchdog = new Worker(watchdogEntry, { workerData: meter.cells });
  const perform = load();
  await once(watchdog, 'message');
  watchdog.unref();
  // By default garbage may grow to three times the live data, and it would count against the memory limit. The flag is
  // set only now, because a changed V8 flag slows the start of a thread (see workers/sandbox-start.cts).
  setFlagsFromString('--heap-growing-percent=50');
  // By default V8 inlines so much of the Lua VM that a run of a second or two ends before it has been compiled.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=300');

  const sandbox: Sandbox<Note> = {
    runWithBudget: (...run) => meter.run(...run),
    adjustBudget: (change) => meter.adjust(change),
    sendNote: (note) => send({ type: 'note', note }),
    ask: askParent,
  };
  const initialBytes = process.memoryUsage.rss();
  const answer = async ({ task, attachedBytes }: TaskMessage<Task>): Promise<void> => {
    meter.setBusy(true);
    try {
      const reply = await perform(task, sandbox, receiveAttachment(attachedBytes));
      send({ type: 'reply', reply, grownMb: (process.memoryUsage.rss() - initialBytes) / MB });
    } catch (error) {
      send({ type: 'error', message: describeError(error) });
    }
    meter.setBusy(false);
  };
  process.on('message', (message) => void answer(message as TaskMessage<Task>));
  send({ type: 'ready' });
}
