const STOP_SIGNALS = ['SIGTERM', 'SIGINT'];

/** Resolves to the name of the first SIGTERM or SIGINT. From this call on, neither signal ends the process. */
export function waitForStopSignal(): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.on(signal, resolve);
  });
}

/**
 * Makes SIGTERM and SIGINT close these resources before they end the process. Open clusters need it, because a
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
