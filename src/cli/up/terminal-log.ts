import type { Counts } from '../../model/result.ts';
import type { Logger } from '../../worker/log.ts';
import { createWarnOnce, printNote, printScriptOutput, warn } from '../terminal.ts';

// The console shows every result, so the terminal only says when something goes wrong on a cluster, and when that is over.

/** These are the fields of the worker's log lines that matter here. */
interface LogFields {
  queue?: string;
  definition?: string;
  cluster?: string;
  status?: string;
  reason?: string;
  failureMessage?: string;
  counts?: Counts;
  text?: string;
}

/** These failures are one policy's own. Any other usually hits all the policies of a cluster at once. */
const POLICY_FAULTS = ['LuaError', 'CelError', 'LimitExceeded', 'KindNotServed'];

/** Returns what is wrong with a result. Results with the same `cause` share one warning. */
function describeFault(fields: LogFields): { cause: string; warning: string } | undefined {
  const { definition, cluster, reason, failureMessage = '', counts } = fields;
  if (reason && POLICY_FAULTS.includes(reason)) {
    return { cause: `${reason} ${definition}`, warning: `${definition} on ${cluster}: ${failureMessage}` };
  }
  const prefix = `cluster ${cluster}: `;
  if (reason) return { cause: reason, warning: prefix + failureMessage.replace(prefix, '') };
  if (!counts?.unjudged) return undefined;
  return { cause: 'unjudged', warning: `${prefix}some manifests cannot be judged, and the console names them` };
}

/** Returns a logger for the worker and the server, which falls silent when the signal aborts. */
export function createTerminalLog(signal: AbortSignal): Logger {
  const warnOnce = createWarnOnce();
  /** For each cluster, this has the cause of each definition's fault. */
  const faults = new Map<string, Map<string, string>>();

  function reportResult(fields: LogFields): void {
    const { cluster = '', definition = '' } = fields;
    const causes = faults.get(cluster) ?? new Map<string, string>();
    faults.set(cluster, causes);
    const fault = describeFault(fields);
    if (fault) {
      if (![...causes.values()].includes(fault.cause)) warn(fault.warning);
      causes.set(definition, fault.cause);
    } else if (causes.delete(definition) && causes.size === 0) {
      printNote(`cluster ${cluster}: every result is complete again`);
    }
  }

  const createMethod =
    (isProblem: boolean): Logger['info'] =>
    (fields: LogFields, message) => {
      if (signal.aborted || fields.queue === 'select') return;
      if (fields.definition && fields.status) reportResult(fields);
      else if (fields.definition && fields.text !== undefined) printScriptOutput(fields.definition, fields.text);
      // A cluster's other warnings, such as that of a broken watch, are followed by a failed result if they last.
      else if (isProblem && !fields.cluster) warnOnce(message);
    };
  return { debug: createMethod(false), info: createMethod(false), warn: createMethod(true), error: createMethod(true) };
}
