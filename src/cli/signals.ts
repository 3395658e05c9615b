/** SIGINT is Ctrl-C, and SIGHUP is sent when the terminal closes. */
const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'];

/** Resolves to the name of the first stop signal. From this call on, none of them ends the process. */
export function waitForStopSignal(): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.on(signal, resolve);
  });
}

/**
 * Makes a stop signal close these resources before it ends the process. Open clusters need it, because a
 * credential plugin has a process group of its own, and would outlive the command.
 */
export function closeOnStopSignal(...resources: { close(): void }[]): void {
  for (const signal of STOP_SIGNALS) {
    process.once(signal, () => {
      for (const resource of resources) resource.close();
      process.kill(process.pid, signal);
    });
  }
}
